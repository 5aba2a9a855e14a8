"""The geometry of the plots, in percentages, so that they stretch with the window and their labels do not."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from warmstart_schemas.limits import DAY
from warmstart_worker.kinds.insight.findings import Contrast
from warmstart_worker.kinds.insight.trends import Trend
from warmstart_worker.voting.lift import Measure

_SLIVER = 2.0  # a bar for anything at all stays visible beside a tall one


class Bar(NamedTuple):
    """`height` is None where there was nothing to measure, which is not the same as measuring zero."""

    height: float | None
    title: str


class Bars(NamedTuple):
    """A bar chart over time."""

    bars: list[Bar]
    top: float
    total: int
    start: str
    end: str


class Interval(NamedTuple):
    """An estimate and its bounds, on an axis from `-reach` at 0 to `reach` at 100."""

    low: float
    point: float
    high: float
    reach: float


def throughput(by_minute: Mapping[int, int], now: float, whole_day: bool) -> Bars:
    width, count = (15, 96) if whole_day else (1, 60)
    last = int(now // 60) // width * width
    starts = range(last - (count - 1) * width, last + 1, width)
    amounts = [sum(by_minute.get(start + offset, 0) for offset in range(width)) for start in starts]
    top = _round_up(max(*amounts, 2))
    bars = [
        Bar(_height(amount, top), f"{_moment(start * 60, '%H:%M')} UTC: {amount:,}")
        for start, amount in zip(starts, amounts, strict=True)
    ]
    return Bars(bars, top, sum(amounts), "24 hours ago" if whole_day else "an hour ago", "now")


def trend(found: Trend) -> Bars:
    """The share of each period's sessions in which it came up. A count would only follow the fleet's traffic."""
    shares = [min(1.0, some / every) if every else None for some, every in zip(found.met, found.sessions, strict=True)]
    top, length = max((share for share in shares if share), default=0.0), (found.end - found.start) / len(shares)
    bars = [
        Bar(
            None if share is None else _height(share, top),
            f"{_moment(found.start + at * length)} UTC: {found.met[at]:,} of {found.sessions[at]:,} sessions",
        )
        for at, share in enumerate(shares)
    ]
    form = "%d %b" if found.end - found.start > DAY else "%H:%M UTC"
    return Bars(bars, top, sum(found.met), _moment(found.start, form), _moment(found.end, form))


def interval(measure: Measure | Contrast) -> Interval | None:
    if measure.low is None or measure.high is None or measure.difference is None:
        return None
    reach = _round_up(max(abs(measure.low), abs(measure.high), 0.01))
    low, point, high = (round(50 + 50 * value / reach, 2) for value in (measure.low, measure.difference, measure.high))
    return Interval(low, point, high, reach)


def _height(amount: float, top: float) -> float:
    return round(max(100 * amount / top, _SLIVER), 1) if amount else 0.0


def _round_up(value: float) -> float:
    """To a figure that is easy to read on an axis, as is its half."""
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 4, 6, 8, 10, 20) if step * unit >= value)


def _moment(at: float, form: str = "%d %b %H:%M") -> str:
    return datetime.fromtimestamp(at, UTC).strftime(form)
