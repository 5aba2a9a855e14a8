"""Which server a URL names."""

import os
from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec import Struct

from warmstart.home import server_socket

_FORMS = "redis://HOST:PORT/DB, rediss://HOST:PORT/DB, unix:///PATH or redis+sentinel://HOST:PORT,HOST:PORT/SERVICE/DB"
_REDIS_PORT, _SENTINEL_PORT = 6379, 26379


class Tls(Struct, frozen=True):
    """The `ssl_*` options of a `rediss` URL, spelt as redis-py spells them."""

    ca_certs: str | None = None
    certfile: str | None = None
    keyfile: str | None = None
    verify: bool = True
    check_hostname: bool = True


class Address(Struct, frozen=True, kw_only=True):
    """A parsed URL. Printing it never shows a password."""

    socket: str | None = None
    hosts: tuple[tuple[str, int], ...] = ()
    service: str | None = None
    """The name that Sentinel knows the primary by. `hosts` are then the sentinels."""
    db: int = 0
    username: str | None = None
    password: str | None = None
    sentinel_password: str | None = None
    tls: Tls | None = None
    embedded: bool = False

    def __repr__(self) -> str:
        if self.socket:
            return f"unix://{self.socket}" + (f"?db={self.db}" if self.db else "")
        hosts = ",".join(f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.hosts)
        scheme = "rediss" if self.tls else "redis"
        if self.service:
            return f"{scheme}+sentinel://{hosts}/{self.service}/{self.db}"
        return f"{scheme}://{hosts}/{self.db}"


def resolve_address(url: str | None) -> Address:
    """The given URL, else WARMSTART_URL, else the embedded server."""
    url = (url or os.environ.get("WARMSTART_URL", "")).strip()
    if not url:
        return Address(socket=str(server_socket()), embedded=True)
    try:
        return _parse(url)
    except ValueError:
        # The cause would quote part of the URL, which may hold a password.
        raise ValueError(f"the server's URL is not of the form {_FORMS}, with any password percent-encoded") from None


def _parse(url: str) -> Address:
    parts = urlsplit(url)
    # An unescaped "/", "#" or "?" in a password would turn part of it into the address, which gets logged.
    if parts.fragment or (parts.netloc and "@" not in parts.netloc and "@" in parts.path):
        raise ValueError
    query = dict(parse_qsl(parts.query, strict_parsing=bool(parts.query)))
    scheme, _, variant = parts.scheme.partition("+")
    if scheme not in ("redis", "rediss", "valkey", "valkeys", "unix") or variant not in ("", "sentinel"):
        raise ValueError
    socket = service = None
    hosts: tuple[tuple[str, int], ...] = ()
    if scheme == "unix":
        socket, path = unquote(parts.path), []
    else:
        port = _SENTINEL_PORT if variant else _REDIS_PORT
        hosts = tuple(_host(host, port) for host in parts.netloc.rpartition("@")[2].split(","))
        path = [unquote(part) for part in parts.path.split("/") if part]
        service = path.pop(0) if variant and path else None
    if socket == "" or len(path) > 1 or (not service if variant else len(hosts) > 1):
        raise ValueError
    return Address(
        socket=socket,
        hosts=hosts,
        service=service,
        db=int(query.get("db", path[0] if path else 0)),
        username=unquote(parts.username or "") or query.get("username"),
        password=unquote(parts.password or "") or query.get("password"),
        sentinel_password=query.get("sentinel_password"),
        tls=_tls(query) if scheme in ("rediss", "valkeys") else None,
    )


def _host(text: str, default_port: int) -> tuple[str, int]:
    parts = urlsplit(f"//{text}")
    return parts.hostname or "localhost", parts.port or default_port


def _tls(query: dict[str, str]) -> Tls:
    verify = query.get("ssl_cert_reqs", "").lower() != "none"
    return Tls(
        ca_certs=query.get("ssl_ca_certs"),
        certfile=query.get("ssl_certfile"),
        keyfile=query.get("ssl_keyfile"),
        verify=verify,
        check_hostname=verify and query.get("ssl_check_hostname", "").lower() not in ("false", "no", "0"),
    )
