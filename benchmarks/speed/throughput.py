"""Sessions indexed per second."""

import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from rq import Queue

from benchmarks.speed.bench import (
    Report,
    cpu_seconds,
    encoded,
    fresh_server,
    pipeline,
    publish_all,
    seconds,
    wait_for_sessions,
)
from benchmarks.workload import varied
from warmstart.transcript import Transcript
from warmstart_schemas.events import SessionSettled
from warmstart_schemas.settings import Settings
from warmstart_schemas.wire import PACKED_FIELD, decode_event
from warmstart_worker.mining.work import mine_work

_SESSIONS, _EMPTY_JOBS, _ROUNDS = 4000, 500, 3
_STOCK_WORKER = """
import sys, time, redis, rq
worker = rq.Worker(["default"], connection=redis.from_url(sys.argv[1]))
worker.subscribe = lambda: None  # its thread can hang the exit, which would flatter us
started = time.perf_counter()
worker.work(burst=True, logging_level="WARNING")
print(time.perf_counter() - started)
"""


class Run(NamedTuple):
    """Per session, in seconds."""

    wall: float
    worker_cpu: float
    server_cpu: float


def throughput(report: Report, originals: Sequence[Transcript], earlier: Path | None = None) -> None:
    payloads = encoded(varied(originals, _SESSIONS, seed=1))
    rounds = [(_stock_jobs_per_second(), _ingest(payloads, 1), _ingest(payloads, 2)) for _ in range(_ROUNDS)]
    stock = median(jobs for jobs, _, _ in rounds)
    one, two = (sorted(runs)[_ROUNDS // 2] for runs in list(zip(*rounds, strict=True))[1:])
    ratio = 1 / one.wall / stock
    measured = f"{1 / one.wall:.0f} sessions/s, {ratio:.1f}x a stock forking RQ worker's {stock:.0f} empty jobs/s"
    report.figure("One dispatcher and one worker", measured, "at least 7x", ratio >= 7)
    if earlier:
        _report_against(report, payloads, earlier)
    mining = _mining_alone(payloads)
    report.figure(
        "Per session",
        f"{one.wall * 1e3:.2f} ms, mining alone {mining * 1e3:.2f} ms, overhead {(one.wall - mining) * 1e3:.2f} ms",
    )
    report.figure("Two workers", f"{1 / two.wall:.0f} sessions/s, {one.wall / two.wall:.2f}x one worker")
    report.figure(
        "Server CPU per session",
        f"{two.server_cpu * 1e3:.2f} ms, against {two.worker_cpu * 1e3:.2f} ms of worker CPU: "
        f"it saturates at about {two.worker_cpu / two.server_cpu:.0f} workers, {1 / two.server_cpu:.0f} sessions/s",
    )


def _report_against(report: Report, payloads: Sequence[bytes], earlier: Path) -> None:
    pairs = [(_ingest(payloads, 1), _ingest(payloads, 1, earlier)) for _ in range(_ROUNDS)]
    now, before = (sorted(runs)[_ROUNDS // 2] for runs in zip(*pairs, strict=True))
    measured = f"{1 / now.wall:.0f} sessions/s against {1 / before.wall:.0f}, {before.wall / now.wall:.2f}x"
    measured += f" (worker CPU {now.worker_cpu * 1e3:.2f} ms against {before.worker_cpu * 1e3:.2f} ms)"
    report.figure("Against the other release", measured)


def _stock_jobs_per_second() -> float:
    with fresh_server() as (server, space):
        queue = Queue(connection=space.server)
        for _ in range(_EMPTY_JOBS):
            queue.enqueue("os.getpid")
        done = subprocess.run([sys.executable, "-c", _STOCK_WORKER, server.url], capture_output=True, check=True)
        assert queue.finished_job_registry.count == _EMPTY_JOBS
        return _EMPTY_JOBS / float(done.stdout)


def _ingest(payloads: Sequence[bytes], workers: int, program: Path | None = None) -> Run:
    """From a full stream until all is being served. The server's CPU includes taking the events in."""
    options = {"program": program, "PYTHONPATH": ""} if program else {}
    with (
        fresh_server(opened=not program) as (server, space),
        pipeline(server, workers, **options) as (dispatcher, *working),
    ):
        dispatcher.send_signal(signal.SIGSTOP)
        time.sleep(0.2)  # its blocking read must end before there is anything to deliver
        server_before, workers_before = cpu_seconds(server.process.pid), sum(cpu_seconds(one.pid) for one in working)
        publish_all(space, payloads)
        dispatcher.send_signal(signal.SIGCONT)
        wall = seconds(wait_for_sessions, space, _SESSIONS)
        worker_cpu = sum(cpu_seconds(one.pid) for one in working) - workers_before
        return Run(
            wall / _SESSIONS, worker_cpu / _SESSIONS, (cpu_seconds(server.process.pid) - server_before) / _SESSIONS
        )


def _mining_alone(payloads: Sequence[bytes]) -> float:
    events = (decode_event({PACKED_FIELD: payload}) for payload in payloads)
    settled = (event for event in events if isinstance(event, SessionSettled))
    return sum(seconds(mine_work, [one], Settings(), None, one.outcome == "failure") for one in settled) / _SESSIONS
