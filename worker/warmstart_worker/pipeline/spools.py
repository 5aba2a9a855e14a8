"""Sends what clients on this machine have spooled."""

from collections.abc import Callable
from contextlib import suppress

from warmstart.transport.address import Address
from warmstart.transport.connection import Deadline, Server
from warmstart.transport.outbox import Outbox
from warmstart.transport.over_redis import RedisChannel
from warmstart.transport.refusals import settled_in
from warmstart.transport.spool import Spool, client_folder, file_names, namespace_folders
from warmstart_schemas.events import SessionSettled
from warmstart_schemas.keys import Keys


def drain_spools(address: Address, seconds: float) -> None:
    folder, server, deadline = client_folder(address), Server(address), Deadline(seconds)
    for name in file_names(folder):
        with suppress(ValueError):  # a stray file, not a namespace
            Outbox(RedisChannel(server, Keys(name)), folder / name).flush(deadline)
    server.close()


def erase_set_aside(namespace: str, is_forgotten: Callable[[SessionSettled], bool]) -> None:
    """These never reach a worker, which drops any other late event. Clients that use HTTP have folders of their own."""
    for client in namespace_folders(namespace):
        folder = Spool(client).set_aside_folder
        for file in (folder / name for name in file_names(folder)):
            if (event := settled_in(file.read_bytes())) and is_forgotten(event):
                file.unlink()


def local_spool(address: Address, namespace: str) -> Spool:
    return Spool(client_folder(address) / namespace)
