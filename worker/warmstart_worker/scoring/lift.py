"""Compares served sessions with held-out ones, with intervals that stay valid however often someone looks."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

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
        counts |= {f"{name}.n": 1, f"{name}.sum": value, f"{name}.squares": round(value**2 / _UNITS[name] ** 2)}
    # A type named at the start cannot have been changed by the briefing, so it is preferred.
    task_type = served.task_type or (digest.task_type if work else "unknown")
    return {f"{served.epoch}|{served.holdout:g}|{task_type}|{served.arm}.{name}": n for name, n in counts.items()}


def lift_of(counters: Mapping[str, int], epoch: int, paused: bool = False) -> Lift:
    overall: dict[str, Counter[str]] = defaultdict(Counter)
    by_type: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for field, amount in sorted(counters.items()):
        field_epoch, share, task_type, name = field.split("|")
        if int(field_epoch) == epoch:
            overall[share][name] += amount
            by_type[task_type][share][name] += amount
    whole = _compare(list(overall.values()), ALPHA)
    return Lift(
        **{name: getattr(whole, name) for name in whole.__struct_fields__},
        # The types share the error rate, or looking at enough of them would always find an effect.
        by_task_type={name: _compare(list(part.values()), ALPHA / len(by_type)) for name, part in by_type.items()},
        epoch=epoch,
        paused=paused,
    )


def _compare(strata: Sequence[_Stratum], alpha: float) -> Comparison:
    measures = {name: _measure(strata, name, alpha) for name in _UNITS}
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


def _measure(strata: Sequence[_Stratum], name: str, alpha: float) -> Measure:
    """Sessions are compared only with those that started under the same holdout share.

    Pooling across a change of share would mistake a drift in the fleet for an effect.
    """
    sessions = [_total(strata, f"{arm}.{name}.n") for arm in ("served", "holdout")]
    sums = [_total(strata, f"{arm}.{name}.sum") for arm in ("served", "holdout")]
    means = [total / n if n else None for total, n in zip(sums, sessions, strict=True)]
    weight = gap = variance = 0.0
    for stratum in strata:
        n_served, n_held = stratum[f"served.{name}.n"], stratum[f"holdout.{name}.n"]
        if n_served and n_held:
            share = n_served * n_held / (n_served + n_held)
            weight += share
            gap += share * (stratum[f"served.{name}.sum"] / n_served - stratum[f"holdout.{name}.sum"] / n_held)
            variance += share * _variance(stratum, name)
    difference = gap / weight if weight else None
    low = high = None
    if difference is not None and (name == "success" or min(sessions) >= _FEWEST_FOR_VARIANCE):
        radius = _radius(variance / weight, weight, alpha)
        bound = 1.0 if name == "success" else math.inf
        low, high = max(difference - radius, -bound), min(difference + radius, bound)
    return Measure(means[0], means[1], sessions[0], sessions[1], difference, low, high)


def _variance(stratum: _Stratum, name: str) -> float:
    """For success, the most that it can be. For a count, that of the more varied arm."""
    if name == "success":
        return 0.25
    variances = []
    for arm in ("served", "holdout"):
        n, total, squares = (stratum[f"{arm}.{name}.{part}"] for part in ("n", "sum", "squares"))
        variances.append(squares * _UNITS[name] ** 2 / n - (total / n) ** 2)
    return max(0.0, *variances)


def _radius(variance: float, sessions: float, alpha: float) -> float:
    """Robbins's normal-mixture boundary, which holds at every sample size at once."""
    mixed = sessions + _MIXTURE_SESSIONS
    return math.sqrt(variance * mixed * math.log(mixed / (_MIXTURE_SESSIONS * alpha**2))) / sessions


def _total(strata: Iterable[_Stratum], name: str) -> int:
    return sum(stratum[name] for stratum in strata)
