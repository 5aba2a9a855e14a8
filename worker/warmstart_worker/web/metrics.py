"""Prometheus metrics. They are read at each scrape, so every replica reports the same figures for the server."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from anyio.to_thread import run_sync
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from warmstart.transport.address import Address
from warmstart.transport.spool import client_folder, file_names
from warmstart_worker.index.meters import LATENCY_BOUNDS
from warmstart_worker.index.monitoring import Vitals, read_vitals
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.pipeline.spools import local_spool
from warmstart_worker.web.backend import Backend
from warmstart_worker.web.guard import require
from warmstart_worker.web.problems import RequestError
from warmstart_worker.web.tokens import METRICS

# Prometheus Operator sets `namespace` on whatever it scrapes, and would rename ours to `exported_namespace`.
LABEL = "warmstart_namespace"

_SCRAPE_SECONDS = 7  # with the ping, inside Prometheus's default timeout of ten
_ROLES = ("dispatch", "work", "clock")
_GAUGES: dict[str, tuple[str, Callable[[Vitals], float]]] = {
    "backlog": ("Events not yet indexed and served: unread plus pending.", lambda v: v.backlog),
    "oldest_pending_age_seconds": ("How long the oldest of them has waited.", lambda v: v.oldest_pending_seconds),
    "dead_letters": ("Entries set aside because they could not be processed.", lambda v: v.dead),
    "sessions": ("Sessions in the index.", lambda v: v.sessions),
    "templates": ("Templates in the index.", lambda v: v.view.templates),
    "lessons": ("Lessons in the index.", lambda v: v.view.lessons),
    "commands": ("Commands in the index.", lambda v: v.view.commands),
    "waiting_fixes": ("Fixes that wait in `review`.", lambda v: v.view.waiting_fixes),
    "waiting_fix_sessions": ("Sessions that met the errors of those fixes.", lambda v: v.view.waiting_sessions),
    "last_rescore_timestamp_seconds": ("When a rescore last completed, or 0.", lambda v: v.last_rescore),
    "paused": ("1 while serving is paused.", lambda v: v.view.paused),
    "halted": ("1 while workers hold entries back because every session fails.", lambda v: v.halted),
    "archive_failing": ("1 while events cannot be moved to the archive.", lambda v: v.archive_failing),
}
_COUNTERS: dict[str, tuple[str, Callable[[Vitals], float]]] = {
    "events_total": ("Events committed to the index.", lambda v: v.latency_buckets[-1]),
    "shed_events_total": (
        "Indexed events thrown away ahead of the retention, to free memory.",
        lambda v: v.shed_events,
    ),
}


class _Scrape(Collector):
    def __init__(self, families: Sequence[Metric]) -> None:
        self._families = families

    def collect(self) -> Sequence[Metric]:
        return self._families


async def metrics(backend: Backend, request: Request) -> Response:
    """With Redis down it still answers 200, so that an alert can tell that from this process being down."""
    require(request, METRICS)
    try:
        from_redis = await backend.run(partial(_from_redis, backend), _SCRAPE_SECONDS)
    except RequestError:
        from_redis = b""
    up = GaugeMetricFamily("warmstart_redis_up", "1 if Redis answered this scrape.", bool(from_redis))
    scrape = _Scrape([up, *await run_sync(_from_spools, backend.address)])
    return Response(generate_latest(scrape) + from_redis, media_type="text/plain; version=0.0.4")


def _from_redis(backend: Backend) -> bytes:
    vitals = list(read_vitals(backend.server, WholeServer(backend.server).namespaces()))
    return "".join(_of_namespaces(vitals)).encode() + generate_latest(_Scrape(list(_of_fleet(backend))))


def _of_namespaces(vitals: Sequence[Vitals]) -> Iterator[str]:
    """Written here, because prometheus_client takes most of a second over thousands. No name needs escaping."""
    labelled = [(f'{LABEL}="{one.namespace}"', one) for one in vitals]
    for kind, table in (("gauge", _GAUGES), ("counter", _COUNTERS)):
        for name, (meaning, value_of) in table.items():
            yield _heading(name, kind, meaning)
            yield from (f"warmstart_{name}{{{label}}} {float(value_of(one))}\n" for label, one in labelled)
    # Not a counter: `forget` lowers it, which `rate` would take for a restart and show as a burst.
    yield _heading("briefings", "gauge", "Sessions started, by reason.")
    for label, one in labelled:
        yield from (f'warmstart_briefings{{reason="{why}",{label}}} {n}.0\n' for why, n in one.briefings.items())
    name, bounds = "event_latency_seconds", [str(bound).replace("inf", "+Inf") for bound in LATENCY_BOUNDS]
    yield _heading(name, "histogram", "From an event's arrival in the stream to its commit.")
    for label, one in labelled:
        for bound, count in zip(bounds, one.latency_buckets, strict=True):
            yield f'warmstart_{name}_bucket{{le="{bound}",{label}}} {count}.0\n'
        yield f"warmstart_{name}_count{{{label}}} {one.latency_buckets[-1]}.0\n"
        yield f"warmstart_{name}_sum{{{label}}} {one.latency_seconds}\n"


def _heading(name: str, kind: str, meaning: str) -> str:
    return f"# HELP warmstart_{name} {meaning}\n# TYPE warmstart_{name} {kind}\n"


def _of_fleet(backend: Backend) -> Iterator[Metric]:
    whole = WholeServer(backend.server)
    processes, roles = GaugeMetricFamily("warmstart_processes", "Live processes.", labels=["role"]), whole.roles()
    for role in _ROLES:
        processes.add_metric([role], roles[role])
    yield processes
    used, limit = whole.memory()
    if used:
        yield GaugeMetricFamily("warmstart_redis_memory_used_bytes", "Memory that Redis is using.", used)
        yield GaugeMetricFamily("warmstart_redis_memory_limit_bytes", "Its maxmemory, or 0 for no limit.", limit)


def _from_spools(address: Address) -> list[Metric]:
    """With no label, so that the count of drops exists at 0 before the first, and `increase` sees that one."""
    spools = [local_spool(address, name) for name in file_names(client_folder(address))]
    waiting, dropped = sum(map(len, spools)), sum(spool.dropped_in_all() for spool in spools)
    return [
        GaugeMetricFamily("warmstart_spooled_events", "Events on this machine, waiting for Redis.", waiting),
        CounterMetricFamily("warmstart_dropped_events", "Events this machine could neither send nor spool.", dropped),
    ]
