"""Picks the kind of channel that an address calls for."""

from warmstart.transport.address import Address
from warmstart.transport.channel import Channel
from warmstart.transport.connection import Server
from warmstart.transport.over_redis import RedisChannel
from warmstart_schemas.keys import Keys


def open_channel(address: Address, namespace: str) -> Channel:
    """Connects on first use. Raises ValueError for a name that is not a namespace."""
    keys = Keys(namespace)
    if address.is_http:
        from warmstart.transport.over_http import HttpChannel  # slow to import

        return HttpChannel(address, namespace)
    return RedisChannel(Server(address), keys)
