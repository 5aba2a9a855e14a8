"""How often something came up over time, and whether it is new or has come back."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Final, Literal

from msgspec import Struct

from warmstart_schemas.limits import DAY

Mark = Literal["", "new", "back"]

_PERIODS: Final = 30
_MOST_DAYS: Final = 30
_NEWS_DAYS: Final = 7
_SHORTEST_ABSENCE: Final = 3600  # files with no times of their own are learnt within minutes, in any order
_BY_LUCK: Final = 0.01


class Trend(Struct, frozen=True):
    """In each of some equal periods, how many sessions there were, and in how many it came up."""

    start: float
    end: float
    sessions: list[int]
    met: list[int]


def period_bounds(oldest: float, newest: float) -> list[float]:
    """They end with the newest session, so that an idle fleet still has a trend to show."""
    end = newest + 1
    span = min(max(end - oldest + 1, _PERIODS), _MOST_DAYS * DAY)
    return [max(0.0, end - span * before / _PERIODS) for before in range(_PERIODS, -1, -1)]


def counts_in(bounds: Sequence[float], times: Iterable[float]) -> list[int]:
    ordered = sorted(times)
    return [last - first for first, last in pairwise(bisect_left(ordered, bound) for bound in bounds)]


def mark_of(trend: Trend, ever: int) -> Mark:
    """Whether it began lately, after more sessions without it than luck explains. `ever` counts all that met it."""
    length, quiet_from = (trend.end - trend.start) / len(trend.met), 0
    for period in (period for period, met in enumerate(trend.met) if met):
        spared, since, met = (
            sum(trend.sessions[quiet_from:period]),
            sum(trend.sessions[period:]),
            sum(trend.met[period:]),
        )
        is_late = (len(trend.met) - period - 1) * length < _NEWS_DAYS * DAY
        was_absent = spared and (period - quiet_from) * length >= _SHORTEST_ABSENCE
        if is_late and was_absent and (since / (since + spared)) ** met < _BY_LUCK:
            return "new" if met == ever else "back"
        quiet_from = period + 1
    return ""
