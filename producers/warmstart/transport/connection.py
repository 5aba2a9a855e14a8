"""Connections, and Redis commands on them, under a total deadline.

redis-py is not used here for two reasons. Its timeouts apply to each read, so a slow name lookup or a trickling server
can outlast them. And importing it takes about half the time that a host's hook is given.
"""

import os
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import hiredis

from warmstart.home import check_owner
from warmstart.transport.address import Address

if TYPE_CHECKING:
    import ssl

Command = tuple[str | bytes | int, ...]
T = TypeVar("T")
_Lookup = tuple[threading.Thread, list[Any]]

_DIAL_SECONDS = 5  # for each of a name's addresses, so that a dead IPv6 route leaves time for IPv4


class UnavailableError(Exception):
    """The server is dead, stalled or full, or it refused the command."""


class TooSlowError(UnavailableError):
    """The deadline ran out. With more time, the request might have been met."""


class HungUpError(UnavailableError):
    """A new connection was closed before the answer came."""


class RefusedError(UnavailableError):
    """The server or a proxy will not take this request, however often it is sent."""


class TooLargeError(RefusedError):
    """It may take the same in smaller requests."""


class Deadline:
    """A budget of seconds that only waiting on the network uses up."""

    def __init__(self, seconds: float) -> None:
        self.total = self._seconds = seconds
        self._since: float | None = None

    def left(self) -> float:
        """Raises TimeoutError once the budget is spent."""
        seconds = self._seconds - (0 if self._since is None else time.monotonic() - self._since)
        if seconds <= 0:
            raise TimeoutError("timed out")
        return seconds

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._since = time.monotonic()
        try:
            yield
        finally:
            self._seconds -= time.monotonic() - self._since
            self._since = None


class Pool:
    """Connections to one server. It is safe to share between threads and across a fork."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._idle: list[socket.socket] = []
        self._pid = os.getpid()
        self._lookups: dict[tuple[str, int], _Lookup] = {}

    def run(self, exchange: Callable[[socket.socket], T], deadline: Deadline) -> T:
        """Lends a connection, which the exchange may close. It may be run twice, so it must be safe to repeat."""
        if self._pid != os.getpid():
            self._pid, self._lookups = os.getpid(), {}
            self.close()
        try:
            with deadline.waiting():
                if (connection := self._take_idle()) is not None:
                    try:
                        return self._use(connection, exchange)
                    except TimeoutError:
                        raise
                    except OSError:
                        self.close()  # the server closed it while it was idle, or has moved, and so for the others
                return self._use(self._connect(deadline), exchange)
        except TimeoutError:
            raise TooSlowError("timed out") from None
        except (BrokenPipeError, ConnectionResetError) as error:
            raise HungUpError(str(error)) from None
        except (OSError, hiredis.HiredisError) as error:
            raise UnavailableError(str(error)) from None

    def close(self) -> None:
        while (connection := self._take_idle()) is not None:
            connection.close()

    def __del__(self) -> None:
        self.close()

    def _take_idle(self) -> socket.socket | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _use(self, connection: socket.socket, exchange: Callable[[socket.socket], T]) -> T:
        with closed_on_error(connection):  # its replies would be out of step
            result = exchange(connection)
        if connection.fileno() >= 0:
            self._idle.append(connection)
        return result

    def _connect(self, deadline: Deadline) -> socket.socket:
        return self._open(*self.address.hosts[0], deadline)

    def _open(self, host: str, port: int, deadline: Deadline) -> socket.socket:
        connection = self._reach(host, port, deadline)
        with closed_on_error(connection):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls_context is None:
                return connection
            connection.settimeout(deadline.left())
            return self._tls_context.wrap_socket(connection, server_hostname=host)

    def _reach(self, host: str, port: int, deadline: Deadline) -> socket.socket:
        """A connection that leads to the host, before any TLS."""
        # A lookup that outlasts one call is kept for the next, so that a slow name server costs only the first calls.
        thread, found = self._lookups.get((host, port)) or self._lookups.setdefault((host, port), _look_up(host, port))
        thread.join(deadline.left())
        deadline.left()
        self._lookups.pop((host, port), None)
        failure: OSError = ConnectionError(f"cannot resolve {host}")
        for family, *_, target in found:
            try:
                return _dial(family, target, deadline)
            except OSError as error:
                failure = error
        raise failure

    @cached_property
    def _tls_context(self) -> "ssl.SSLContext | None":
        if (tls := self.address.tls) is None:
            return None
        import ssl

        context = ssl.create_default_context(cafile=tls.ca_certs)
        context.check_hostname = tls.check_hostname
        context.verify_mode = ssl.CERT_REQUIRED if tls.verify else ssl.CERT_NONE
        if tls.certfile:
            context.load_cert_chain(tls.certfile, tls.keyfile)
        return context


class Server(Pool):
    """Connections to Redis."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._hosts = list(address.hosts)

    def call(self, commands: Sequence[Command], deadline: Deadline) -> list[Any]:
        """Sends the commands in one round trip. They may be run twice, so they must be safe to repeat."""
        return self.run(partial(_exchange, commands=commands, deadline=deadline), deadline)

    def _connect(self, deadline: Deadline) -> socket.socket:
        address = self.address
        if address.socket:
            if not hasattr(socket, "AF_UNIX"):
                raise ConnectionError("Windows has no embedded server or Unix sockets, so it needs a server's URL")
            if address.embedded:
                check_owner(Path(address.socket))
            connection = _dial(socket.AF_UNIX, address.socket, deadline)
        else:
            connection = self._open(*(self._ask_sentinels(deadline) if address.service else self._hosts[0]), deadline)
        greeting = _login(address.username, address.password)
        if address.db:
            greeting.append(("SELECT", address.db))
        with closed_on_error(connection):
            _exchange(connection, greeting, deadline)
        return connection

    def _ask_sentinels(self, deadline: Deadline) -> tuple[str, int]:
        question = ("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self.address.service or "")
        commands = [*_login(None, self.address.sentinel_password), question]
        for host, port in list(self._hosts):
            try:
                with self._open(host, port, deadline) as connection:
                    if primary := _exchange(connection, commands, deadline)[-1]:
                        return primary[0].decode(), int(primary[1])
            except (OSError, hiredis.HiredisError):
                # A stalled sentinel uses up the deadline, so it goes to the back for the next call.
                self._hosts = sorted(self._hosts, key=(host, port).__eq__)
                deadline.left()
        raise ConnectionError("no sentinel knows the primary")


def _look_up(host: str, port: int) -> _Lookup:
    """getaddrinfo takes no timeout, so it runs where it can be left behind."""
    found: list[Any] = []

    def run() -> None:
        with suppress(OSError, UnicodeError):
            found.extend(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))

    (thread := threading.Thread(target=run, name="warmstart-lookup", daemon=True)).start()
    return thread, found


@contextmanager
def closed_on_error(connection: socket.socket) -> Iterator[None]:
    try:
        yield
    except BaseException:
        connection.close()
        raise


def _dial(family: int, target: Any, deadline: Deadline) -> socket.socket:
    connection = socket.socket(family, socket.SOCK_STREAM)
    with closed_on_error(connection):
        connection.settimeout(min(deadline.left(), _DIAL_SECONDS))
        connection.connect(target)
    return connection


def _login(username: str | None, password: str | None) -> list[Command]:
    return [("AUTH", username, password or "")] if username else [("AUTH", password)] if password else []


def _exchange(connection: socket.socket, commands: Sequence[Command], deadline: Deadline) -> list[Any]:
    connection.settimeout(deadline.left())
    connection.sendall(b"".join(hiredis.pack_command(command) for command in commands))  # type: ignore[arg-type]
    reader = hiredis.Reader()
    replies: list[Any] = []
    while len(replies) < len(commands):
        connection.settimeout(deadline.left())
        if not (received := connection.recv(65536)):
            raise ConnectionResetError("the server closed the connection")
        reader.feed(received)
        while (reply := reader.gets()) is not False:
            replies.append(reply)
    for reply in replies:
        for part in reply if isinstance(reply, list) else (reply,):  # EXEC reports errors inside its reply
            if isinstance(part, hiredis.ReplyError):
                if str(part).startswith(("READONLY", "MASTERDOWN")):  # a new connection may reach the new primary
                    raise ConnectionError("the server is no longer the primary")
                if str(part).startswith("ERR Protocol error"):  # its last words to a request that is too large
                    raise ConnectionResetError(str(part))
                # The rest of an "unknown command" error quotes the arguments.
                raise hiredis.ReplyError(str(part).partition(", with args")[0])
    return replies
