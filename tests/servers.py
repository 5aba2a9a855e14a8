"""Real servers that tests start for themselves. Standard library only, so that the hosts' environments can use it."""

import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def wait_until(condition, seconds=60, what="the condition"):
    """Polls until the condition gives something true, and returns it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def server_program():
    for folder in (None, str(Path(sys.executable).parent)):
        if program := shutil.which("redis-server", path=folder) or shutil.which("valkey-server", path=folder):
            return program
    raise AssertionError("these tests need redis-server or valkey-server on PATH; `make test` gets one")


class RedisServer:
    """A server on a private socket, with an append-only file in `folder`, so that it can be killed and restarted."""

    def __init__(self, folder, *options):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.options = options
        self._sockets = tempfile.TemporaryDirectory(dir="/tmp")  # pytest's folders are too deep for a socket
        self.socket = Path(self._sockets.name, "redis.sock")
        self.url = f"unix://{self.socket}"
        self.process = None

    def start(self):
        command = [server_program(), "--port", "0", "--unixsocket", self.socket, "--dir", self.folder]
        durable = ["--appendonly", "yes", "--save", ""]
        self.process = subprocess.Popen([*command, *durable, *map(str, self.options)], stdout=subprocess.DEVNULL)
        wait_until(self._answers, what="the server to start")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stall(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def _answers(self):
        assert self.process.poll() is None, "the server exited"
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(str(self.socket))
                connection.sendall(b"PING\r\n")
                return connection.recv(64).startswith((b"+PONG", b"-NOAUTH"))
        except OSError:
            return False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._sockets.cleanup()
