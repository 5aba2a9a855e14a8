"""What Redis holds of each namespace's state, read in a few calls however many there are."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import Any, get_args

import msgspec
from redis import ResponseError

from warmstart_schemas.keys import GROUP, HALTED, STALE, VIEW_SUMMARY, Keys
from warmstart_schemas.terms import Reason
from warmstart_worker.index.connection import Redis, run_script
from warmstart_worker.index.meters import LATENCY_FIELDS
from warmstart_worker.index.namespace import State
from warmstart_worker.index.streams import Stream
from warmstart_worker.index.views import Summary

_NAMESPACES_PER_CALL = 100  # a few milliseconds of the server's time


class Vitals(msgspec.Struct):
    """What vitals.lua finds. `unread` and `pending` count the entries of both streams."""

    namespace: str
    unread: int
    pending: int
    is_stale: bool
    has_decisions: bool
    dead: int
    totals: dict[str, int]
    view: Summary
    state: State
    meters: dict[str, int]
    oldest_ms: float = float("inf")
    is_uncounted: bool = False
    halted_because: str | None = None

    @property
    def backlog(self) -> int:
        """At least 1 until what was committed is being served."""
        return self.unread + self.pending or int(self.is_stale)

    @property
    def oldest_pending_seconds(self) -> float:
        return round(max(0.0, time.time() - self.oldest_ms / 1000), 3)

    @property
    def briefings(self) -> dict[str, int]:
        """For every reason."""
        return {reason: self.totals.get(f"briefings:{reason}", 0) for reason in get_args(Reason)}

    @property
    def latency_buckets(self) -> list[int]:
        """How many events took no longer than each of LATENCY_BOUNDS."""
        return list(accumulate(self.meters.get(name, 0) for name in LATENCY_FIELDS[1:]))


def vitals_readers(server: Redis, names: Sequence[str], *, by_minute: bool = False) -> Iterator[Callable[[], Vitals]]:
    """A function for each namespace, which raises if that one is damaged. Counts `by_minute` make the replies long."""
    arguments = [GROUP, VIEW_SUMMARY, msgspec.json.encode(None if by_minute else LATENCY_FIELDS).decode()]
    for start in range(0, len(names), _NAMESPACES_PER_CALL):
        some = [*map(Keys, named := names[start : start + _NAMESPACES_PER_CALL])]
        read = [key for k in some for key in (k.events, k.control, k.dead, k.index.totals, k.view, k.state, k.meters)]
        rows = run_script(server, "vitals", [STALE, HALTED, *read], [*arguments, *named], list[Any])
        yield from (partial(_vitals, server, keys, row) for keys, row in zip(some, rows, strict=True))


def read_vitals(server: Redis, names: Sequence[str]) -> Iterator[Vitals]:
    """A damaged namespace is left out."""
    for read in vitals_readers(server, names):
        with suppress(ResponseError, ValueError, msgspec.MsgspecError):
            yield read()


def _vitals(server: Redis, keys: Keys, row: bytes | ResponseError) -> Vitals:
    if isinstance(row, ResponseError):
        raise row
    vitals = msgspec.json.decode(row, type=Vitals, strict=False)
    if vitals.is_uncounted:
        streams = Stream(server, keys.events), Stream(server, keys.control)
        vitals.unread = sum(stream.unread(stream.progress()) for stream in streams)
    return vitals
