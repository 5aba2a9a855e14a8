"""A long-running process's signs of life, and the loop that keeps it going through outages."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from redis import RedisError

from warmstart_worker.index.connection import Redis
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.logs import log

_BEAT_SECONDS = 1.0
_LISTED_SECONDS = 15
_LONGEST_BACKOFF = 5.0


class Pulse:
    """Beats come from the process's own loop, so they stop when it hangs."""

    def __init__(self, server: Redis, role: str) -> None:
        self._server = server
        self._whole = WholeServer(server)
        self._role = role
        self._name = f"{role} {socket.gethostname()} {os.getpid()}"
        self._last = -_BEAT_SECONDS
        self.stopping = threading.Event()

    def beat(self) -> None:
        if time.monotonic() - self._last >= _BEAT_SECONDS:
            self._last = time.monotonic()
            touch_liveness_file()
            self._whole.beat(self._name, _LISTED_SECONDS)

    def stop_on_signals(self) -> None:
        """SIGTERM and SIGINT let the step in hand finish."""
        for number in (signal.SIGTERM, signal.SIGINT):
            # The signal may come while this very thread holds the event's lock.
            signal.signal(number, lambda *_: threading.Thread(target=self.stopping.set).start())

    def run(self, step: Callable[[], None]) -> None:
        """Repeats the step until told to stop, backing off while the server is away."""
        log.info("process.started", role=self._role)
        backoff = 0.0
        try:
            while not self.stopping.is_set():
                try:
                    self.beat()
                    step()
                except RedisError as error:
                    backoff = min(max(2 * backoff, 0.1), _LONGEST_BACKOFF)
                    log.warning("server.unavailable", cause=server_error(error), retry_in=backoff)
                    self._server.connection_pool.disconnect()  # its address may lead to another server by now
                    self.stopping.wait(backoff)
                else:
                    backoff = 0.0
        finally:
            with suppress(RedisError):
                self._whole.leave(self._name)
            log.info("process.stopped", role=self._role)


def touch_liveness_file() -> None:
    """Needs no server: a process that is waiting out an outage is alive, and restarting it would not help."""
    if file := os.environ.get("WARMSTART_LIVENESS_FILE"):
        Path(file).touch()


def server_error(error: RedisError) -> str:
    """redis-py puts a failed pipeline's command, arguments and all, ahead of the cause."""
    return str(error).rpartition("caused error: ")[2].partition(", with args")[0][:200]
