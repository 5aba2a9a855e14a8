"""A namespace with ten times the sessions, against itself at a tenth."""

import signal
import time
from collections.abc import Iterator, Sequence
from itertools import count, cycle, islice
from statistics import median, quantiles
from typing import NamedTuple

from benchmarks.speed.bench import (
    Report,
    bare_get,
    encoded,
    fresh_server,
    megabytes,
    pipeline,
    publish_all,
    seconds,
    wait_for_sessions,
)
from benchmarks.speed.calls import settle_to_served
from benchmarks.workload import varied
from warmstart import Client
from warmstart.transcript import Transcript
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.pipeline.maintenance import maintenance
from warmstart_worker.pipeline.rescore import rescore

_STAGES = 10


class Stage(NamedTuple):
    """The cost of one tenth, and the worker's memory after it."""

    seconds: float
    worker_megabytes: float


def scale(report: Report, originals: Sequence[Transcript], sessions: int) -> None:
    tenth = sessions // _STAGES
    workload = varied(originals, sessions + tenth, seed=3)
    prompts = cycle([one.user_turns[0] for one in varied(originals, 2000, seed=4) if one.user_turns])
    with fresh_server() as (server, space), pipeline(server) as (dispatcher, worker):
        space.server.config_set("slowlog-log-slower-than", 2000, "slowlog-max-len", 100_000)

        def load_a_tenth() -> None:
            payloads = encoded(islice(workload, tenth))
            dispatcher.send_signal(signal.SIGSTOP)
            time.sleep(0.2)
            publish_all(space, payloads)
            dispatcher.send_signal(signal.SIGCONT)

        stages, rescores = [], []
        for stage in range(1, _STAGES + 1):
            load_a_tenth()
            stages.append(Stage(seconds(wait_for_sessions, space, stage * tenth), megabytes(worker.pid, "VmRSS")))
            _report_stage(report, space, stages[-1], stage * tenth, tenth)
            if stage in (1, _STAGES):
                with maintenance(space) as turn:
                    rescores.append(seconds(rescore, space, turn))
        _report_growth(report, stages, rescores, tenth, megabytes(worker.pid, "VmHWM"))

        report.figure("Server memory", _server_memory(space, sessions))

        settle_to_served(report, server.url, f"{sessions:,} sessions learnt")
        client, ids = Client(server.url, holdout=0), map("start{}".format, count())
        assert client.top(prompt=next(prompts))  # which also fetches the view
        dispatcher.send_signal(signal.SIGSTOP)  # the median is the client's own cost, with nothing else running
        took, get = median(islice(_starts(client, ids, prompts), 3000)), bare_get(space)
        measured = f"median {took * 1e6:.0f} us, {took / get:.1f}x a bare GET's {get * 1e6:.0f} us"
        report.figure(f"start(prompt), {sessions:,} sessions learnt", measured, "at most 12x", took <= 12 * get)

        load_a_tenth()
        _report_under_ingest(report, space, _starts(client, ids, prompts), sessions + tenth)
        scripts = [one["duration"] / 1000 for one in space.server.slowlog_get(-1) if one["command"].startswith(b"EVAL")]
        slowest = max(scripts, default=2.0)
        report.figure("Slowest script", f"{slowest:.0f} ms", "at most 50 ms", slowest <= 50)


def _starts(client: Client, ids: Iterator[str], prompts: Iterator[str]) -> Iterator[float]:
    while True:
        yield seconds(client.start, next(ids), prompt=next(prompts))


def _report_stage(report: Report, space: Namespace, stage: Stage, learnt: int, tenth: int) -> None:
    measured = f"{stage.seconds / tenth * 1e3:.2f} ms a session, worker {stage.worker_megabytes:.0f} MB"
    report.figure(f"At {learnt:,} sessions", f"{measured}, server {_server_memory(space, learnt)}")


def _server_memory(space: Namespace, sessions: int) -> str:
    used, logged = WholeServer(space.server).memory()[0], space.events.bytes_in_memory()
    return f"{used / 1e6:,.0f} MB, {used / sessions / 1000:.2f} KB a session, of which the log {logged / 1e6:,.0f} MB"


def _report_growth(report: Report, stages: Sequence[Stage], rescores: Sequence[float], tenth: int, peak: float) -> None:
    first, overall = stages[0].seconds / tenth, sum(stage.seconds for stage in stages) / (tenth * _STAGES)
    sizes = f"{tenth * _STAGES:,} sessions against {tenth:,}"
    measured = f"{overall * 1e3:.2f} ms against {first * 1e3:.2f} ms, {overall / first:.2f}x"
    measured += f" (the last tenth {stages[-1].seconds / stages[0].seconds:.2f}x)"
    report.figure(f"Time per session, {sizes}", measured, "within 1.3x", overall <= 1.3 * first)
    low, high = stages[0].worker_megabytes, stages[-1].worker_megabytes
    measured = f"{high:.0f} MB against {low:.0f} MB, peak {peak:.0f} MB"
    report.figure("Worker memory", measured, "flat, at most 200 MB", peak <= 200 and high <= 1.3 * low)
    small, large = rescores
    holds = large <= 300 and large <= 1.3 * _STAGES * small
    report.figure("Rescore", f"{large:.1f} s against {small:.1f} s", "linear, at most 5 minutes", holds)


def _report_under_ingest(report: Report, space: Namespace, starts: Iterator[float], until: int) -> None:
    times = []
    while int(space.server.hget(space.keys.index.totals, "sessions")) < until or len(times) < 2:
        times.append(next(starts))
        time.sleep(0.005)
    worst = quantiles(times, n=100)[-1]
    measured = f"p99 {worst * 1e3:.1f} ms over {len(times):,} calls"
    report.figure("start(prompt) under full ingest", measured, "at most 20 ms", worst <= 0.02)
