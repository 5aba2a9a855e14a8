"""A client's requests as POSTs to `warmstart serve`, which passes them on to Redis.

Each body is the request's arguments as a MessagePack array, and each answer is its result.
"""

import io
import socket
import time
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse
from ssl import SSLEOFError
from typing import Any, cast
from urllib.parse import unquote_to_bytes, urlsplit

import msgspec

from warmstart.transport.address import Address, host_and_port, proxy_for
from warmstart.transport.channel import Progress, Tags, Views
from warmstart.transport.connection import (
    Deadline,
    Pool,
    RefusedError,
    TooLargeError,
    UnavailableError,
    closed_on_error,
)
from warmstart_schemas.limits import MAX_EVENT_BYTES

MEDIA_TYPE = "application/vnd.msgpack"

_USUAL_REST_SECONDS, _LONGEST_REST_SECONDS = 1, 60
# The answer's own words are never logged: a proxy's error page may quote the request's headers.
_CAUSES: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "the token is missing or unknown; set WARMSTART_TOKEN",
    HTTPStatus.FORBIDDEN: "it takes an agent token for this namespace",
    HTTPStatus.NOT_FOUND: "this is not the address of `warmstart serve`, or that needs upgrading",
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "the request is too large for the server or a proxy",
    HTTPStatus.TOO_MANY_REQUESTS: "the token is over its rate limit",
    HTTPStatus.SERVICE_UNAVAILABLE: "the server is busy, or its Redis is away or full",
    **dict.fromkeys(range(300, 400), "redirects are not followed, so give the final URL"),
}
# The answers that may be about one request, and not about the server or the token.
_REFUSALS: dict[int, type[UnavailableError]] = {
    HTTPStatus.BAD_REQUEST: RefusedError,
    HTTPStatus.FORBIDDEN: RefusedError,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: TooLargeError,
    HTTPStatus.UNPROCESSABLE_ENTITY: RefusedError,
}


def request_path(namespace: str, request: str) -> str:
    return f"/v1/namespaces/{namespace}/client/{request}"


class HttpChannel:
    """A `Channel` through `warmstart serve`."""

    def __init__(self, address: Address, namespace: str) -> None:
        self.address = address
        self._namespace = namespace
        self._pool = _Tunnels(address, proxy) if (proxy := proxy_for(address)) else Pool(address)
        self._resting_until = 0.0
        self._headers = {"Content-Type": MEDIA_TYPE, "User-Agent": "warmstart"}
        if address.token:
            self._headers["Authorization"] = f"Bearer {address.token}"

    def views(self, user_key: str | None, known_tags: Tags, deadline: Deadline) -> Views:
        return cast(Views, self._ask("views", (user_key, known_tags), Views, deadline))

    def top(self, task_type: str | None, deadline: Deadline) -> bytes | None:
        return cast(bytes | None, self._ask("top", (task_type,), bytes | None, deadline))

    def progress(self, session_keys: Sequence[str], deadline: Deadline) -> Progress:
        return cast(Progress, self._ask("progress", (session_keys,), Progress, deadline))

    def publish(self, payloads: Sequence[bytes], marks: Mapping[str, bytes], deadline: Deadline) -> None:
        self._ask("publish", (payloads, marks), None, deadline)

    def close(self) -> None:
        self._pool.close()

    def _ask(self, request: str, arguments: tuple[object, ...], result: Any, deadline: Deadline) -> object:
        if time.monotonic() < self._resting_until:
            raise UnavailableError("the server asked for a pause")
        post = partial(self._post, request_path(self._namespace, request), msgspec.msgpack.encode(arguments), deadline)
        try:
            answer, body = self._pool.run(post, deadline)
            if answer.status != HTTPStatus.OK:
                raise self._refusal(answer)
            # A sign-in page answers 200 too, and must not be taken for a receipt.
            if answer.getheader("Content-Type") == MEDIA_TYPE:
                return msgspec.msgpack.decode(body, type=result)
        except (HTTPException, msgspec.DecodeError):
            pass
        raise UnavailableError("the answer is not a whole one from `warmstart serve`")

    def _post(self, path: str, body: bytes, deadline: Deadline, peer: socket.socket) -> tuple[HTTPResponse, bytes]:
        http = HTTPConnection(*self.address.hosts[0])
        http.default_port = 443 if self.address.tls else 80  # which `Host` leaves out
        http.sock = _Timed(peer, deadline)
        with suppress(ConnectionError, SSLEOFError):  # a proxy may answer and hang up before the body's end
            http.request("POST", self.address.path + path, body, self._headers)
        with http.getresponse() as answer:
            content = answer.read(MAX_EVENT_BYTES)
            if answer.will_close or not answer.isclosed():
                peer.close()
        return answer, content

    def _refusal(self, answer: HTTPResponse) -> UnavailableError:
        if answer.status == HTTPStatus.TOO_MANY_REQUESTS:
            asked = answer.getheader("Retry-After", "")[:9]
            seconds = int(asked) if asked.isdecimal() else _USUAL_REST_SECONDS
            self._resting_until = time.monotonic() + min(seconds, _LONGEST_REST_SECONDS)
        kind = _REFUSALS.get(answer.status, UnavailableError)
        return kind(f"HTTP {answer.status}: {_CAUSES.get(answer.status, 'the request failed')}")


class _Tunnels(Pool):
    """Connections through an HTTP proxy, which learns the server's name and sees only TLS."""

    def __init__(self, address: Address, proxy: str) -> None:
        super().__init__(address)
        self._proxy = proxy if "://" in proxy else f"http://{proxy}"

    def _reach(self, host: str, port: int, deadline: Deadline) -> socket.socket:
        try:
            proxy = urlsplit(self._proxy)
            if proxy.scheme != "http" or not proxy.hostname or "@" in proxy.path + proxy.query + proxy.fragment:
                raise ValueError
            connection = super()._reach(proxy.hostname, proxy.port or 80, deadline)
        except ValueError:  # its words may quote a password
            raise ConnectionError("HTTPS_PROXY is not of the form http://USER:PASSWORD@HOST:PORT") from None
        headers = {"Host": host_and_port(host, port)}
        if proxy.username:
            login = unquote_to_bytes(f"{proxy.username}:{proxy.password or ''}")
            headers["Proxy-Authorization"] = f"Basic {b64encode(login).decode()}"
        with closed_on_error(connection):
            # `set_tunnel` would dial by itself, outside the deadline.
            http = HTTPConnection(host, port)
            http.sock = _Timed(connection, deadline)
            http.request("CONNECT", headers["Host"], headers=headers)
            with http.getresponse() as answer:
                if answer.status != HTTPStatus.OK:
                    raise ConnectionError(f"the proxy answered HTTP {answer.status}")
        return connection


class _Timed(io.RawIOBase):
    """A socket as `http.client` uses one, with one deadline for all its reads. Closing it leaves the socket open."""

    def __init__(self, peer: socket.socket, deadline: Deadline) -> None:
        self._peer, self._deadline = peer, deadline

    def sendall(self, data: bytes) -> None:
        self._peer.settimeout(self._deadline.left())
        self._peer.sendall(data)

    def makefile(self, _mode: str) -> io.BufferedReader:
        return io.BufferedReader(_Timed(self._peer, self._deadline))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._peer.settimeout(self._deadline.left())
        return self._peer.recv_into(buffer)
