"""Starts Redis or Valkey: the embedded server that keeps data, and throwaway ones that keep nothing."""

import errno
import fcntl
import os
import re
import shlex
import shutil
import socket as sockets
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from warmstart.home import check_owner, private_folder, server_folder, server_socket
from warmstart_worker.append_only import manifest_in, mend_tail
from warmstart_worker.errors import RefusedError
from warmstart_worker.logs import log

INSTALL_LINES = """Install one, or pass --url:
  sudo apt-get install redis-server    # Debian, Ubuntu
  brew install valkey                  # macOS
  conda install -c conda-forge valkey-server"""

_START_SECONDS = 300  # a large append-only file takes a while to load
_STOP_SECONDS = 60
_PROBE_SECONDS = 3


def server_program() -> str | None:
    # An environment that holds a server need not be activated.
    path = os.pathsep.join((os.environ.get("PATH", ""), str(Path(sys.executable).parent)))
    return shutil.which("redis-server", path=path) or shutil.which("valkey-server", path=path)


def ensure_embedded() -> bool:
    """Starts the embedded server unless it is running, and returns whether it had to. It outlives this process.

    A server that has stalled counts as running: its callers' own timeouts decide how long to wait for it.
    """
    socket, folder = server_socket(), private_folder(server_folder())
    with suppress(FileNotFoundError):
        check_owner(socket)
    if _has_started(socket):
        return False
    if (program := server_program()) is None:
        raise RefusedError(
            f"This command keeps data, so it needs redis-server or valkey-server on PATH. {INSTALL_LINES}"
        )
    process: subprocess.Popen[bytes] | None = None
    logged = _log_file().stat().st_size if _log_file().exists() else 0

    def alive() -> bool:
        nonlocal process
        # Two servers would start happily on one folder. The server inherits the lock, and holds it until it dies.
        with _lock() as lock:
            if lock is not None and process is None:
                process = _start_embedded(program, socket, folder, lock)
        return process is None or process.poll() is None

    if not _wait_until_it_starts(socket, alive):
        _tidy_if_stopped()
        raise RefusedError(_why_it_did_not_start(program, logged))
    return process is not None


def revive_embedded() -> None:
    """Starts the embedded server if it has died. It asks the server nothing, so a stalled one cannot hold it up."""
    with _lock() as lock:
        dead = lock is not None
    if dead:
        ensure_embedded()


def stop_embedded() -> bool:
    """Returns whether it was running."""
    if not _is_listening(server_socket()):
        if server_folder().exists():
            _tidy_if_stopped()  # it may have been killed
        return False
    with suppress(redis.ConnectionError, redis.TimeoutError), _probe(server_socket()) as server:
        server.shutdown()
    until = time.monotonic() + _STOP_SECONDS
    while time.monotonic() < until:
        if _tidy_if_stopped():
            return True
        time.sleep(0.02)
    raise RefusedError(f"The embedded server has not stopped. Its log is {_log_file()}")


def _tidy_if_stopped() -> bool:
    """Returns whether it has stopped. Where the home folder is too deep for a socket, that has a folder of its own."""
    with _lock() as lock:
        if lock is not None and server_socket().parent != server_folder():
            shutil.rmtree(server_socket().parent, ignore_errors=True)
        return lock is not None


@contextmanager
def sharing_embedded() -> Iterator[None]:
    """Runs the embedded server. Of the processes that are inside this at once, the last to leave stops it."""
    with (private_folder(server_folder()) / "users.lock").open("ab") as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        try:
            ensure_embedded()
            yield
        finally:
            fcntl.flock(users, fcntl.LOCK_UN)
            try:
                fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                log.info("server.kept", message="Another `warmstart up` is using the embedded server, so it stays up.")
            else:
                stop_embedded()


def _start_embedded(program: str, socket: Path, folder: Path, lock: int) -> "subprocess.Popen[bytes]":
    private_folder(socket.parent)
    check_owner(socket)
    if copy := mend_tail(folder):
        message = "The append-only file ended in an unfinished write, as after a power cut. That write was cut off."
        log.warning("server.mended", message=message, bytes=copy.stat().st_size, copy=str(copy))
    # Whatever `mend_tail` left is worse than a cut write, and the server must not drop it without a copy.
    durable = ["--appendonly", "yes", "--appendfsync", "always", "--aof-load-truncated", "no"]
    with _log_file().open("ab") as output:
        return subprocess.Popen(
            [*_command(program, socket, folder), *durable],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[lock],
            start_new_session=True,
        )


def _why_it_did_not_start(program: str, logged_before: int) -> str:
    with _log_file().open("ab+") as file:
        file.seek(logged_before)
        warnings = re.findall(r"(?m)^\d+:\w .*? # (.+)", file.read().decode(errors="replace"))
    last = warnings[-1].strip() if warnings else "nothing"
    failure = f"The embedded server did not start. Its log, {_log_file()}, says: {last}"
    manifest = manifest_in(server_folder())
    if "RDB format version" in "".join(warnings):
        return f"{failure}\nA newer server wrote its data. Put that one first on PATH."
    if re.search(r"(?i)append.only file|\b(AOF|RDB)\b", last):
        checker = Path(program).name.replace("server", "check-aof")
        return (
            f"{failure}\nIts data is damaged. Copy {manifest.parent} somewhere safe. Then restore a backup, or drop "
            f"everything after the damage with:\n  {checker} --fix {shlex.quote(str(manifest))}"
        )
    return failure


@contextmanager
def throwaway_server() -> Iterator[str]:
    """The URL of a server that keeps nothing: a real one if there is one on PATH, else fakeredis."""
    if (program := server_program()) is None:
        with _fake_server() as url:
            yield url
        return
    # The system's own temporary folder can be too deep for a socket's path.
    with tempfile.TemporaryDirectory(prefix="warmstart-", dir="/tmp") as folder:
        socket = Path(folder, "redis.sock")
        process = subprocess.Popen(_command(program, socket, Path(folder)), stdout=subprocess.DEVNULL)
        try:
            if not _wait_until_it_starts(socket, lambda: process.poll() is None):
                raise RefusedError(f"{program} did not start.")
            yield f"unix://{socket}"
        finally:
            process.kill()
            process.wait()


@contextmanager
def _fake_server() -> Iterator[str]:
    from fakeredis import TcpFakeServer

    with TcpFakeServer(("127.0.0.1", 0)) as server:
        server.daemon_threads, server.block_on_close = True, False
        server.RequestHandlerClass.disable_nagle_algorithm = True  # type: ignore[attr-defined]
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"redis://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def _command(program: str, socket: Path, folder: Path) -> list[str]:
    private = ["--port", "0", "--unixsocket", str(socket), "--unixsocketperm", "600"]
    return [program, *private, "--dir", str(folder), "--save", "", "--maxmemory-policy", "noeviction"]


@contextmanager
def _lock() -> Iterator[int | None]:
    """The locked file's descriptor, or None if a server holds the lock."""
    with (server_folder() / "lock").open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield None
        else:
            yield file.fileno()


def _log_file() -> Path:
    return server_folder() / "server.log"


def _probe(socket: Path) -> redis.Redis:
    once = Retry(NoBackoff(), 0)
    return redis.Redis(unix_socket_path=str(socket), socket_timeout=_PROBE_SECONDS, retry=once, protocol=2)


def _is_listening(socket: Path) -> bool:
    with sockets.socket(sockets.AF_UNIX) as probe:
        probe.setblocking(False)
        # Connections queue up at a stalled server, until Linux answers EAGAIN.
        return probe.connect_ex(str(socket)) in (0, errno.EAGAIN)


def _has_started(socket: Path) -> bool:
    """False while it is loading its data, when it answers with an error."""
    try:
        with _probe(socket) as server:
            return bool(server.ping())
    except redis.TimeoutError:
        return True
    except redis.BusyLoadingError:
        return False
    except redis.ConnectionError as error:
        return isinstance(error.__context__, BlockingIOError)


def _wait_until_it_starts(socket: Path, alive: Callable[[], bool]) -> bool:
    until = time.monotonic() + _START_SECONDS
    while not _has_started(socket):
        if not alive() or time.monotonic() > until:
            return False
        time.sleep(0.02)
    return True
