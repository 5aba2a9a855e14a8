"""The workers' connection to Redis, and the Lua scripts that they run on it."""

from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha1
from importlib.resources import files
from typing import Any, cast

import redis
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError, Sentinel

from warmstart.transport.address import Address
from warmstart_schemas.keys import NOTHING
from warmstart_worker.index.typed_client import Redis as Redis
from warmstart_worker.index.typed_client import T, checked
from warmstart_worker.index.typed_client import Word as Word

_SOCKET_SECONDS = 30
_SENTINEL_SECONDS = 1


class _Sentinels(Sentinel):
    def discover_master(self, service_name: str) -> Any:
        try:
            return super().discover_master(service_name)
        except MasterNotFoundError:
            # redis-py's own message quotes each sentinel's settings, in some releases with the password.
            message = f"no sentinel knows the primary of {service_name!r}, or none accepts sentinel_password"
            raise MasterNotFoundError(message) from None


def connect(address: Address) -> Redis:
    """A client that reconnects once and then fails, so that the caller's own loop decides what to do."""
    # After a failover behind one address, an open connection still leads to the old primary, which is now read-only.
    retry = Retry(NoBackoff(), 1, (redis.ConnectionError, redis.ReadOnlyError))
    transport: dict[str, Any] = {"retry": retry, "protocol": 2}
    if tls := address.tls:
        transport |= {
            "ssl": True,
            "ssl_ca_certs": tls.ca_certs,
            "ssl_certfile": tls.certfile,
            "ssl_keyfile": tls.keyfile,
            "ssl_cert_reqs": "required" if tls.verify else "none",
            "ssl_check_hostname": tls.check_hostname,
        }
    options: dict[str, Any] = transport | {
        "db": address.db,
        "username": address.username,
        "password": address.password,
        "socket_timeout": _SOCKET_SECONDS,
        "socket_connect_timeout": 5,
    }
    if address.socket:
        return Redis(unix_socket_path=address.socket, **options)
    if address.service:
        asking = transport | {"password": address.sentinel_password, "socket_timeout": _SENTINEL_SECONDS}
        sentinel: Any = _Sentinels(list(address.hosts), sentinel_kwargs=asking)
        return cast(Redis, sentinel.master_for(address.service, redis_class=Redis, **options))
    return Redis(host=address.hosts[0][0], port=address.hosts[0][1], **options)


def run_script(server: Redis, name: str, keys: Sequence[str], arguments: Sequence[Word], reply: type[T]) -> T:
    source, digest = _script(name)
    try:
        return checked(server.evalsha(digest, len(keys), *keys, *arguments), reply)
    except NoScriptError:
        return checked(server.eval(source.decode(), len(keys), *keys, *arguments), reply)


def write_essential(server: Redis, *commands: Sequence[Word]) -> object:
    """Runs the commands as one, even on a full server, and returns the last reply."""
    keys = dict.fromkeys(str(command[2 if command[0] == "XGROUP" else 1]) for command in commands)
    words = [word for command in commands for word in (len(command), *command)]
    return run_script(server, "essential", [NOTHING, *keys], words, object)


def server_time(server: Redis) -> float:
    """The only clock that all machines share."""
    seconds, microseconds = server.time()
    return float(seconds + microseconds / 1e6)


def read_counters(server: Redis, key: str) -> dict[str, int]:
    return {field.decode(): int(amount) for field, amount in server.hgetall(key).items()}


def named_after(prefix: str, counters: Mapping[str, int]) -> dict[str, int]:
    """Those whose names start with the prefix, by the rest of their names."""
    return {name.removeprefix(prefix): n for name, n in sorted(counters.items()) if name.startswith(prefix)}


@cache
def _script(name: str) -> tuple[bytes, str]:
    """Several files can be joined with a "+", since a script cannot import another."""
    source = b"".join(
        files("warmstart_worker.index").joinpath("lua", f"{one}.lua").read_bytes() for one in name.split("+")
    )
    return source, sha1(source, usedforsecurity=False).hexdigest()
