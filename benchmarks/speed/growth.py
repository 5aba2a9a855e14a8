"""The server's memory as a namespace with an archive and many users grows, against the target that it stops growing."""

import os
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from benchmarks.speed.bench import Report, cpu_seconds, encoded, fresh_server, megabytes, pipeline, publish_all
from benchmarks.workload import varied
from warmstart.transcript import Transcript
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.views import some_owners
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.pipeline.refresh import refresh

_USERS = 10_000
_FLAT_FROM = 250_000  # by when the latest sessions, and each user's, have filled their places
_READINGS = 40
_AT_ONCE, _MOST_BACKLOG = 500, 3000


def growth(report: Report, originals: Sequence[Transcript], sessions: int, archive: Path) -> None:
    """Sessions arrive as fast as one worker takes them. Each reading is the peak since the one before."""
    os.environ.update(WARMSTART_ARCHIVE=str(archive), WARMSTART_TAIL_SECONDS="5")
    workload, peaks, sent = varied(originals, sessions, seed=3, users=_USERS), [], 0
    with fresh_server() as (server, space), pipeline(server) as (_, worker):
        for reading in range(1, _READINGS + 1):
            peak, until, spent = 0, sessions * reading // _READINGS, cpu_seconds(worker.pid)
            while (indexed := _indexed(space)) < until:
                peak = max(peak, WholeServer(space.server).memory()[0])
                if sent < sessions and sent - indexed < _MOST_BACKLOG:
                    publish_all(space, encoded(some := list(islice(workload, _AT_ONCE))))
                    sent += len(some)
                else:
                    time.sleep(0.1)
            peaks.append(peak / 1e6)
            each = (cpu_seconds(worker.pid) - spent) / (sessions / _READINGS)
            work = f"worker {each * 1e3:.2f} ms a session and {megabytes(worker.pid, 'VmRSS'):.0f} MB"
            report.figure(f"Up to {until:,} sessions", f"server {peaks[-1]:.0f} MB ({_parts(space)}); {work}")
        # Own views wait while the worker is behind, so their full size shows only now.
        before = _megabytes(space, [space.keys.view, space.keys.listings])
        refresh(space)
        most = max(peaks) + max(0, _megabytes(space, [space.keys.view, space.keys.listings]) - before)
    report.figure("Server memory, with every user's view", f"at most {most:.0f} MB", "at most 600 MB", most <= 600)
    if sessions < _FLAT_FROM * 2:
        return
    half, whole = max(peaks[: _READINGS // 2]), max(peaks)
    report.figure("Its growth over the second half", f"{whole / half - 1:.1%}", "at most 3%", whole <= 1.03 * half)


def _indexed(space: Namespace) -> int:
    return int(space.server.hget(space.keys.index.totals, "sessions") or 0)


def _megabytes(space: Namespace, keys: Sequence[str]) -> float:
    return sum(space.server.memory_usage(key, samples=2000) or 0 for key in keys) / 1e6


def _parts(space: Namespace) -> str:
    keys, index = space.keys, space.keys.index
    parts = {
        "digests": [index.sessions],
        "lists": [index.postings],
        "counters": [index.folded, index.tallies],
        "directory": [index.filter, index.directory, index.cold.segments],
        "views": [keys.view, keys.listings],
        "log": [keys.events, keys.segments],
    }
    sizes = (f"{name} {_megabytes(space, some):.0f}" for name, some in parts.items())
    sessions, views = space.server.hlen(index.sessions), len(some_owners(space, _USERS))
    return f"{sessions:,} sessions and {views:,} users' views in Redis; now {', '.join(sizes)}"
