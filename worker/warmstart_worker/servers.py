"""Starts Redis or Valkey: the embedded server that keeps data, and throwaway ones that keep nothing."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import redis

from warmstart.home import check_owner, private_folder, server_folder, server_socket
from warmstart.transport.address import Address
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.connection import connect

INSTALL_LINES = """Install one, or pass --url:
  sudo apt-get install redis-server    # Debian, Ubuntu
  brew install valkey                  # macOS
  conda install -c conda-forge valkey-server"""

_START_SECONDS = 300  # a large append-only file takes a while to load
_STOP_SECONDS = 60


def server_program() -> str | None:
    # An environment that holds a server need not be activated.
    path = os.pathsep.join((os.environ.get("PATH", ""), str(Path(sys.executable).parent)))
    return shutil.which("redis-server", path=path) or shutil.which("valkey-server", path=path)


def ensure_embedded() -> bool:
    """Starts the embedded server unless it is running, and returns whether it had to. It outlives this process."""
    socket, folder = server_socket(), private_folder(server_folder())
    private_folder(socket.parent)
    check_owner(socket)
    if _answers(socket):
        return False
    if (program := server_program()) is None:
        raise RefusedError(
            f"This command keeps data, so it needs redis-server or valkey-server on PATH. {INSTALL_LINES}"
        )
    log_file = folder / "server.log"
    process: subprocess.Popen[bytes] | None = None

    def alive() -> bool:
        nonlocal process
        # Two servers would start happily on one folder. The server inherits the lock, and holds it until it dies.
        with _lock() as lock:
            if lock is not None and process is None:
                durable = ["--appendonly", "yes", "--appendfsync", "always"]
                with log_file.open("ab") as output:
                    process = subprocess.Popen(
                        [*_command(program, socket, folder), *durable],
                        stdin=subprocess.DEVNULL,
                        stdout=output,
                        stderr=output,
                        pass_fds=[lock],
                        start_new_session=True,
                    )
        return process is None or process.poll() is None

    _wait_until_it_answers(socket, alive, f"The embedded server did not start. Its log is {log_file}")
    return process is not None


def stop_embedded() -> bool:
    """Returns whether it was running."""
    if not _answers(server_socket()):
        return False
    with suppress(redis.ConnectionError):
        connect(Address(socket=str(server_socket()))).shutdown()
    until = time.monotonic() + _STOP_SECONDS
    while time.monotonic() < until:
        with _lock() as lock:
            if lock is not None:
                return True
        time.sleep(0.02)
    raise RefusedError(f"The embedded server has not stopped. Its log is {server_folder() / 'server.log'}")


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
            _wait_until_it_answers(socket, lambda: process.poll() is None, f"{program} did not start.")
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


def _answers(socket: Path) -> bool:
    try:
        with connect(Address(socket=str(socket))) as server:
            return bool(server.ping())
    except redis.ConnectionError:
        return False


def _wait_until_it_answers(socket: Path, alive: Callable[[], bool], failure: str) -> None:
    until = time.monotonic() + _START_SECONDS
    while not _answers(socket):
        if not alive() or time.monotonic() > until:
            raise RefusedError(failure)
        time.sleep(0.02)
