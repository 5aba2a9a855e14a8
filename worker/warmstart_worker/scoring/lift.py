"""Compares served sessions with held-out ones, with intervals that stay valid however often someone looks."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from warmstart_schemas.digests import Digest
from warmstart_schemas.events import BriefingServed

ALPHA = 0.05
# The intervals are tightest at about eight times this many held-out sessions.
_MIXTURE_SESSIONS = 30
# Counts have no bound to lean on, so their intervals use the observed variance, which needs some sessions first.
_FEWEST_FOR_VARIANCE = 30
# Tokens are squared in hundreds, and capped, so that the sums stay inside Redis's 64-bit counters.
_UNITS = {"success": 1, "failed_calls": 1, "calls": 1, "tokens": 100}
_MOST_TOKENS = 10**8

LiftVerdict = Literal["helps", "hurts", "undecided"]
_Stratum = Mapping[str, int]


class Moments(NamedTuple):
    """The sums of one measure over one arm's sessions."""

    n: int = 0
    sum: int = 0
    squares: int = 0


class Measure(Struct, frozen=True):
    """A mean for each arm, and served minus held out. Figures are null until both arms have enough sessions."""

    served: float | None
    holdout: float | None
    served_sessions: int
    holdout_sessions: int
    difference: float | None = None
    low: float | None = None
    high: float | None = None


class Comparison(Struct, frozen=True, kw_only=True):
    """The two arms as assigned. `difference`, `low`, `high` and `verdict` are about the success rate."""

    served: int
    holdout: int
    served_unsettled: int
    holdout_unsettled: int
    difference: float | None
    low: float | None
    high: float | None
    verdict: LiftVerdict
    measures: dict[str, Measure]


class Lift(Comparison, frozen=True, kw_only=True):
    """The comparison since serving was last resumed, overall and for each task type."""

    by_task_type: dict[str, Comparison]
    epoch: int
    paused: bool


def arm_counts(digest: Digest, served: BriefingServed) -> dict[str, int]:
    """One session's share of the counters that `lift_of` reads."""
    if served.arm is None:
        return {}
    values = {} if digest.outcome == "unknown" else {"success": int(digest.outcome == "success")}
    if work := digest.work:
        # Reported usage already includes the briefing, which the model read. The estimate does not.
        estimate = work.tokens + (served.tokens if served.reason == "served" else 0)
        tokens = min(digest.told.tokens[1] if digest.told.tokens else estimate, _MOST_TOKENS)
        values |= {"failed_calls": work.failed_calls, "calls": work.calls, "tokens": tokens}
    counts = {"assigned": 1}
    for name, value in values.items():
        counts |= {f"{name}.n": 1, f"{name}.sum": value, f"{name}.squares": square_of(name, value)}
    # A type named at the start cannot have been changed by the briefing, so it is preferred.
    task_type = served.task_type or (digest.task_type if work else "unknown")
    return {f"{served.epoch}|{served.holdout:g}|{task_type}|{served.arm}.{name}": n for name, n in counts.items()}


def square_of(name: str, value: int) -> int:
    """Rounded up, because rounding down would hide the variance of small or similar values."""
    return -(-value * value // (_UNITS[name] * _UNITS[name]))


def lift_of(counters: Mapping[str, int], epoch: int, paused: bool = False, harm_shown: bool = False) -> Lift:
    """`harm_shown` says that an earlier look in this epoch found harm. That finding stands.

    The intervals hold all at once, so what one has ruled out stays ruled out, even if the sessions that were still
    running at the pause bring the latest one back across zero.
    """
    overall: dict[str, Counter[str]] = defaultdict(Counter)
    by_type: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for field, amount in sorted(counters.items()):
        field_epoch, share, task_type, name = field.split("|")
        if int(field_epoch) == epoch:
            overall[share][name] += amount
            by_type[task_type][share][name] += amount
    whole = _compare(list(overall.values()), ALPHA)
    if harm_shown and whole.verdict == "undecided" and whole.high is not None:
        measures = whole.measures | {"success": replace(whole.measures["success"], high=0.0)}
        whole = replace(whole, verdict="hurts", high=0.0, measures=measures)
    return Lift(
        **{name: getattr(whole, name) for name in whole.__struct_fields__},
        # The types share the error rate, or looking at enough of them would always find an effect.
        by_task_type={name: _compare(list(part.values()), ALPHA / len(by_type)) for name, part in by_type.items()},
        epoch=epoch,
        paused=paused,
    )


def _compare(strata: Sequence[_Stratum], alpha: float) -> Comparison:
    measures = {name: measure_of(name, [_arms(one, name) for one in strata], alpha) for name in _UNITS}
    success = measures["success"]
    served, holdout = _total(strata, "served.assigned"), _total(strata, "holdout.assigned")
    return Comparison(
        served=served,
        holdout=holdout,
        served_unsettled=served - measures["calls"].served_sessions,
        holdout_unsettled=holdout - measures["calls"].holdout_sessions,
        difference=success.difference,
        low=success.low,
        high=success.high,
        verdict="helps" if (success.low or 0) > 0 else "hurts" if (success.high or 0) < 0 else "undecided",
        measures=measures,
    )


def _arms(stratum: _Stratum, name: str) -> tuple[Moments, Moments]:
    served, held = (
        Moments(*(stratum[f"{arm}.{name}.{part}"] for part in Moments._fields)) for arm in ("served", "holdout")
    )
    return served, held


def measure_of(name: str, strata: Iterable[Sequence[Moments]], alpha: float) -> Measure:
    """Each stratum is the served and the held-out sessions that started under one holdout share.

    Pooling across a change of share would mistake a drift in the fleet for an effect.
    """
    n_served = n_held = sum_served = sum_held = compared = 0
    weight = gap = variance = 0.0
    for served, held in strata:
        n_served, sum_served = n_served + served.n, sum_served + served.sum
        n_held, sum_held = n_held + held.n, sum_held + held.sum
        if served.n and held.n:
            share = served.n * held.n / (served.n + held.n)
            compared += min(served.n, held.n)
            weight += share
            gap += share * (served.sum / served.n - held.sum / held.n)
            # A success rate's variance is taken as the most it can be, so that the verdict leans on no estimate.
            variance += share * (0.25 if name == "success" else _variance(served, held, _UNITS[name]))
    difference = gap / weight if weight else None
    low = high = None
    if difference is not None and (name == "success" or compared >= _FEWEST_FOR_VARIANCE):
        radius = _radius(variance / weight, weight, alpha)
        low, high = difference - radius, difference + radius
        if name == "success":
            low, high = max(low, -1.0), min(high, 1.0)
    means = sum_served / n_served if n_served else None, sum_held / n_held if n_held else None
    return Measure(means[0], means[1], n_served, n_held, difference, low, high)


def _variance(served: Moments, held: Moments, unit: int) -> float:
    """That of the more varied arm, since the smaller one has often not yet met the rare, very long session.

    One more session that differs by a unit is allowed for: arms that have not varied so far still may.
    """
    scale = unit * unit
    return scale / min(served.n, held.n) + max(
        served.squares * scale / served.n - (served.sum / served.n) ** 2,
        held.squares * scale / held.n - (held.sum / held.n) ** 2,
        0.0,
    )


def _radius(variance: float, sessions: float, alpha: float) -> float:
    """Robbins's normal-mixture boundary, which holds at every sample size at once."""
    mixed = sessions + _MIXTURE_SESSIONS
    return math.sqrt(variance * mixed * math.log(mixed / (_MIXTURE_SESSIONS * alpha**2))) / sessions


def _total(strata: Iterable[_Stratum], name: str) -> int:
    return sum(stratum[name] for stratum in strata)
