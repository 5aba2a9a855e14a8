"""What is monitored of every namespace, read in a few calls however many there are."""

import time
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple, get_args

import msgspec

from warmstart_schemas.keys import GROUP, VIEW_SUMMARY, Keys
from warmstart_schemas.terms import Reason
from warmstart_worker.index.connection import Redis, run_script
from warmstart_worker.index.meters import LATENCY_FIELDS
from warmstart_worker.index.streams import Stream
from warmstart_worker.index.views import Summary
from warmstart_worker.index.whole_server import WholeServer

_NAMESPACES_PER_CALL = 100  # a few milliseconds of the server's time
_REASONS: tuple[str, ...] = get_args(Reason)
_FIELDS = msgspec.json.encode(
    [
        ["sessions", *(f"briefings:{reason}" for reason in _REASONS)],
        [VIEW_SUMMARY],
        ["rescored_at", "held_because", "shed_events", "archive_error"],
        LATENCY_FIELDS,
    ]
)


class Vitals(NamedTuple):
    """Where `Status` has a field of the same name, it means the same."""

    namespace: str
    backlog: int
    oldest_pending_seconds: float
    dead: int
    sessions: int
    briefings: dict[str, int]
    view: Summary
    last_rescore: float
    halted: bool
    shed_events: int
    archive_failing: bool
    latency_seconds: float
    latency_buckets: list[int]


def read_vitals(server: Redis, names: Sequence[str]) -> Iterator[Vitals]:
    """A damaged namespace is left out."""
    whole = WholeServer(server)
    stale, halted = whole.stale(), bool(whole.halted())
    for start in range(0, len(names), _NAMESPACES_PER_CALL):
        some = [Keys(name) for name in names[start : start + _NAMESPACES_PER_CALL]]
        read = [key for k in some for key in (k.events, k.control, k.dead, k.index.totals, k.view, k.state, k.meters)]
        rows = msgspec.json.decode(run_script(server, "vitals", read, [GROUP, _FIELDS], bytes))
        for keys, row in zip(some, rows, strict=True):
            if row:
                yield _vitals(server, keys, row, keys.namespace in stale, halted)


def _vitals(server: Redis, keys: Keys, row: list[Any], is_stale: bool, halted: bool) -> Vitals:
    backlog, oldest, dead, totals, (summary,), (rescored_at, held, shed, archive_error), meters, is_uncounted = row
    if is_uncounted:
        events = Stream(server, keys.events)
        backlog += events.unread(events.progress()) - 1
    sessions, *briefings = (int(amount or 0) for amount in totals)
    milliseconds, *buckets = (int(amount or 0) for amount in meters)
    return Vitals(
        namespace=keys.namespace,
        backlog=backlog or int(is_stale),
        oldest_pending_seconds=round(max(0.0, time.time() - oldest / 1000), 3) if oldest else 0.0,
        dead=dead,
        sessions=sessions,
        briefings=dict(zip(_REASONS, briefings, strict=True)),
        view=msgspec.json.decode(summary or "{}", type=Summary),
        last_rescore=float(rescored_at or 0),
        halted=halted or bool(held),
        shed_events=int(shed or 0),
        archive_failing=bool(archive_error),
        latency_seconds=milliseconds / 1000,
        latency_buckets=list(accumulate(buckets)),
    )
