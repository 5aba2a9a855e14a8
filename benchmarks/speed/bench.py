"""What the measurements share: a server, processes, and a way to report a figure against its target."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from tests.pipeline.harness import namespace_on, running
from tests.servers import RedisServer, wait_until
from warmstart.outgoing import to_event
from warmstart.transcript import Transcript
from warmstart.transport.event_pieces import encoded_pieces
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.whole_server import WholeServer


class Report:
    """Prints each figure as it is measured, and counts the targets missed."""

    def __init__(self) -> None:
        self.missed = 0

    def figure(self, what: str, measured: str, target: str = "", holds: bool = True) -> None:
        self.missed += not holds
        verdict = f"  [{'holds' if holds else 'SHORT'}: {target}]" if target else ""
        print(f"{what}: {measured}{verdict}", flush=True)


@contextmanager
def fresh_server(*, opened: bool = True) -> Iterator[tuple[RedisServer, Namespace]]:
    """With the append-only file on, as in production."""
    with tempfile.TemporaryDirectory() as folder, RedisServer(folder) as server:
        space = namespace_on(server)
        if opened:
            space.open()
        yield server, space


@contextmanager
def pipeline(server: RedisServer, workers: int = 1, **options: Any) -> Iterator[Sequence["subprocess.Popen[bytes]"]]:
    """A dispatcher and then the workers, all ready."""
    with running(server, "dispatch", *["work"] * workers, **options) as processes:
        fleet = WholeServer(namespace_on(server).server)
        wait_until(
            lambda: {process.pid for process in processes} <= {int(name.split()[2]) for name in fleet.processes()}
        )
        yield processes


def encoded(transcripts: Iterable[Transcript]) -> list[bytes]:
    return [payload for transcript in transcripts for payload in encoded_pieces(to_event(transcript, time.time()))]


def publish_all(space: Namespace, payloads: Sequence[bytes]) -> None:
    for start in range(0, len(payloads), 200):
        space.publish(payloads[start : start + 200])


def wait_for_sessions(space: Namespace, count: int) -> None:
    """Until they are indexed and being served. It polls gently, so as not to take a core from the workers."""
    while int(space.server.hget(space.keys.index.totals, "sessions") or 0) < count or space.is_stale():
        time.sleep(0.02)


def seconds(action: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - started


def bare_get(space: Namespace) -> float:
    """The median time of redis-py's GET of a small value."""
    space.server.set("baseline", "value")
    return median(seconds(space.server.get, "baseline") for _ in range(3000))


def cpu_seconds(pid: int) -> float:
    """Of all its living threads."""
    return sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def megabytes(pid: int, field: str) -> float:
    """VmRSS or VmHWM."""
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024
