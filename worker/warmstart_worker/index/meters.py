"""Counters of throughput and latency. They describe the pipeline, and are no part of the index."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from warmstart_worker.index.connection import named_after, read_counters
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.streams import time_of

LATENCY_BOUNDS = (0.05, 0.25, 1.0, 5.0, 30.0, 300.0, float("inf"))
LATENCY_FIELDS = ("milliseconds", *(f"bucket:{index}" for index in range(len(LATENCY_BOUNDS))))
_MINUTES_KEPT = 24 * 60


def readings(entry_ids: Iterable[str], now: float) -> dict[str, int]:
    """What committing these entries adds to the meters. Latency is from an entry's arrival in the stream."""
    amounts: dict[str, int] = defaultdict(int)
    for entry_id in entry_ids:
        seconds = max(0.0, now - time_of(entry_id))
        amounts[f"minute:{int(now // 60)}"] += 1
        amounts[f"bucket:{bisect_left(LATENCY_BOUNDS, seconds)}"] += 1
        amounts["milliseconds"] += round(seconds * 1000)
    return amounts


def prune_meters(space: Namespace, now: float) -> None:
    minutes = named_after("minute:", read_counters(space.server, space.keys.meters))
    if old := [f"minute:{minute}" for minute in minutes if int(minute) < now // 60 - _MINUTES_KEPT]:
        space.server.hdel(space.keys.meters, *old)
