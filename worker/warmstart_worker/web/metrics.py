"""Prometheus metrics. They are read at each scrape, so every replica reports the same figures for the server.

The text is written here, because prometheus_client takes most of a second over thousands of namespaces.
"""

from collections.abc import Callable, Iterable, Iterator

from anyio.to_thread import run_sync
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
_MEDIA_TYPE = "text/plain; version=0.0.4"
_BOUNDS = [str(bound).replace("inf", "+Inf") for bound in LATENCY_BOUNDS]
_ROLES = ("dispatch", "work", "clock")
_OF_A_NAMESPACE: dict[str, tuple[str, Callable[[Vitals], float]]] = {
    "backlog": ("Events not yet indexed and served: unread plus pending.", lambda v: v.backlog),
    "oldest_pending_age_seconds": ("How long the oldest of them has waited.", lambda v: v.oldest_pending_seconds),
    "dead_letters": ("Entries set aside because they could not be processed.", lambda v: v.dead),
    "sessions": ("Sessions in the index.", lambda v: v.totals.get("sessions", 0)),
    "templates": ("Templates in the index.", lambda v: v.view.templates),
    "lessons": ("Lessons in the index.", lambda v: v.view.lessons),
    "commands": ("Commands in the index.", lambda v: v.view.commands),
    "waiting_fixes": ("Fixes that wait in `review`.", lambda v: v.view.waiting_fixes),
    "waiting_fix_sessions": ("Sessions that met the errors of those fixes.", lambda v: v.view.waiting_sessions),
    "last_rescore_timestamp_seconds": ("When a rescore last completed, or 0.", lambda v: v.state.rescored_at),
    "paused": ("1 while serving is paused.", lambda v: v.view.paused),
    "halted": ("1 while workers hold entries back because every session fails.", lambda v: bool(v.halted_because)),
    "archive_failing": ("1 while events cannot be moved to the archive.", lambda v: bool(v.state.archive_error)),
    "events_total": ("Events committed to the index.", lambda v: v.latency_buckets[-1]),
    "shed_events_total": ("Indexed events dropped before their time, to free memory.", lambda v: v.state.shed_events),
}


async def metrics(backend: Backend, request: Request) -> Response:
    """With Redis down it still answers 200, so that an alert can tell that from this process being down."""
    require(request, METRICS)
    try:
        from_redis = await backend.run(lambda: "".join(_from_redis(backend)), _SCRAPE_SECONDS)
    except RequestError:
        from_redis = ""
    up = _metric("redis_up", "1 if Redis answered this scrape.", [("", bool(from_redis))])
    return Response(up + await run_sync(_from_spools, backend.address) + from_redis, media_type=_MEDIA_TYPE)


def _metric(name: str, meaning: str, samples: Iterable[tuple[str, float]], kind: str = "") -> str:
    """Each sample has what follows the name, such as its labels, and its value. No label needs escaping."""
    name, kind = f"warmstart_{name}", kind or ("counter" if name.endswith("_total") else "gauge")
    lines = "".join(f"{name}{labels} {float(value)}\n" for labels, value in samples)
    return f"# HELP {name} {meaning}\n# TYPE {name} {kind}\n{lines}"


def _from_redis(backend: Backend) -> Iterator[str]:
    whole = WholeServer(backend.server)
    vitals = {f'{LABEL}="{one.namespace}"': one for one in read_vitals(backend.server, whole.namespaces())}
    for name, (meaning, value_of) in _OF_A_NAMESPACE.items():
        yield _metric(name, meaning, ((f"{{{label}}}", value_of(one)) for label, one in vitals.items()))
    # Not a counter: `forget` lowers it, which `rate` would take for a restart and show as a burst.
    briefings = ((f'{{reason="{why}",{label}}}', n) for label in vitals for why, n in vitals[label].briefings.items())
    yield _metric("briefings", "Sessions started, by reason.", briefings)
    latency = (sample for label, one in vitals.items() for sample in _latency(label, one))
    yield _metric("event_latency_seconds", "From an event's arrival in the stream to its commit.", latency, "histogram")
    roles, (used, limit) = whole.roles(), whole.memory()
    yield _metric("processes", "Live processes.", ((f'{{role="{role}"}}', roles[role]) for role in _ROLES))
    if used:
        yield _metric("redis_memory_used_bytes", "Memory that Redis is using.", [("", used)])
        yield _metric("redis_memory_limit_bytes", "Its maxmemory, or 0 for no limit.", [("", limit)])


def _latency(label: str, vitals: Vitals) -> Iterator[tuple[str, float]]:
    for bound, count in zip(_BOUNDS, vitals.latency_buckets, strict=True):
        yield f'_bucket{{le="{bound}",{label}}}', count
    yield f"_count{{{label}}}", vitals.latency_buckets[-1]
    yield f"_sum{{{label}}}", vitals.meters.get("milliseconds", 0) / 1000


def _from_spools(address: Address) -> str:
    """With no label, so that the count of drops exists at 0 before the first, and `increase` sees that one."""
    spools = [local_spool(address, name) for name in file_names(client_folder(address))]
    waiting, dropped = sum(map(len, spools)), sum(spool.dropped_in_all() for spool in spools)
    text = _metric("spooled_events", "Events on this machine, waiting for Redis.", [("", waiting)])
    return text + _metric("dropped_events_total", "Events this machine could neither send nor spool.", [("", dropped)])
