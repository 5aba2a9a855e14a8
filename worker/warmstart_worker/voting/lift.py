"""Compares served sessions with held-out ones, with intervals that stay valid however often someone looks."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Final, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from warmstart_schemas.digests import Digest
from warmstart_schemas.events import BriefingServed
from warmstart_schemas.limits import DAY
from warmstart_schemas.thresholds import ALPHA, CLEAR_HARM, OPEN_DAYS, STRAY_OUTCOMES

# The intervals are tightest at about eight times this many held-out sessions.
_MIXTURE_SESSIONS: Final = 30
# Counts have no bound to lean on, so their intervals use the observed variance, which needs some sessions first.
_FEWEST_FOR_VARIANCE: Final = 30
# A fleet reports only failures once it has told this many outcomes, of which at most this share were successes.
_FEWEST_COMPLAINTS: Final = 20
_MOST_PRAISE: Final = 0.2
# Tokens are squared in hundreds, and capped, so that the sums stay inside Redis's 64-bit counters.
_UNITS: Final = {"success": 1, "failed_calls": 1, "calls": 1, "tokens": 100}
_COUNTS: Final = ("failed_calls", "calls")
_MOST_TOKENS: Final = 10**8
_MOST_FORESEEN: Final = 10**7

LiftVerdict = Literal["helps", "hurts", "undecided"]
_Stratum = Mapping[str, int]
Effort = tuple[int, int, int]  # failed calls, calls and tokens
NO_WORK: Final[Effort] = (0, 0, 0)


class Moments(NamedTuple):
    """The sums of one measure over one arm's sessions."""

    n: int = 0
    sum: int = 0
    squares: int = 0
    open: int = 0
    """Sessions that have no value yet."""
    cut: int = 0
    """Of the `n`, those that were cut short, so that a count of theirs is only what they had reached."""


class Measure(Struct, frozen=True):
    """A mean for each arm, and served minus held out. Figures are null until both arms have enough sessions.

    The interval allows for however the sessions that are still open turn out.
    """

    served: float | None
    holdout: float | None
    served_sessions: int
    holdout_sessions: int
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: LiftVerdict = "undecided"
    sessions_needed: int | None = None
    """About how many more would give a verdict, if the difference is what it seems. Null if no number would."""


class Comparison(Struct, frozen=True, kw_only=True):
    """The two arms as assigned. `difference`, `low` and `high` are about the success rate."""

    served: int
    holdout: int
    served_unsettled: int
    holdout_unsettled: int
    difference: float | None
    low: float | None
    high: float | None
    verdict: LiftVerdict
    basis: str
    """The measure that the verdict rests on, or that is nearest to giving one."""
    sessions_needed: int | None
    measures: dict[str, Measure]


class Lift(Comparison, frozen=True, kw_only=True):
    """The comparison since serving was last resumed, overall and for each task type."""

    by_task_type: dict[str, Comparison]
    epoch: int
    paused: bool


def arm_counts(digest: Digest, served: BriefingServed) -> dict[str, int]:
    """One session's share of the counters that `lift_of` reads. A session that was given up did not succeed."""
    if served.arm is None:
        return {}
    is_open = digest.outcome == "unknown" and not digest.cut_short
    values = {} if is_open else {"success": int(digest.outcome == "success")}
    if work := digest.work:
        failed_calls, calls, tokens = summed([work_of(digest), digest.subagents])
        values |= {"failed_calls": failed_calls, "calls": calls, "tokens": min(tokens, _MOST_TOKENS)}
    counts = {"assigned": 1, "cut": int(digest.cut_short), "told": int(digest.told.outcome is not None)}
    counts[f"open@{served.at // DAY:.0f}"] = int(is_open)
    for name, value in values.items():
        counts |= {f"{name}.n": 1, f"{name}.sum": value, f"{name}.squares": square_of(name, value)}
    # A type named at the start cannot have been changed by the briefing, so it is preferred.
    task_type = served.task_type or (digest.task_type if work else "unknown")
    return {f"{served.epoch}|{served.holdout:g}|{task_type}|{served.arm}.{name}": n for name, n in counts.items() if n}


def work_of(digest: Digest) -> Effort:
    """Without that of its subagents."""
    if not (work := digest.work):
        return NO_WORK
    # Reported usage already includes the briefing, which the model read. The estimate does not.
    estimate = work.tokens + (digest.served.tokens if digest.served and digest.served.reason == "served" else 0)
    return work.failed_calls, work.calls, min(digest.told.tokens[1] if digest.told.tokens else estimate, _MOST_TOKENS)


def summed(efforts: Iterable[Effort]) -> Effort:
    failed_calls, calls, tokens = map(sum, zip(NO_WORK, *efforts, strict=True))
    return failed_calls, calls, tokens


def square_of(name: str, value: int) -> int:
    """Rounded up, because rounding down would hide the variance of small or similar values."""
    return -(-value * value // (_UNITS[name] * _UNITS[name]))


def lift_of(
    counters: Mapping[str, int], epoch: int, now: float, paused: bool = False, harm_shown: bool = False
) -> Lift:
    """`harm_shown` says that an earlier look in this epoch found harm. That finding stands.

    The intervals hold all at once, so what one has ruled out stays ruled out, even if the sessions that were still
    running at the pause bring the latest one back across zero.
    """
    overall: dict[str, Counter[str]] = defaultdict(Counter)
    by_type: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for field, amount in sorted(counters.items()):
        field_epoch, share, task_type, name = field.split("|")
        name, _, day = name.partition("@")
        if day and int(day) < now // DAY - OPEN_DAYS:
            name = name.replace("open", "silent")
        if int(field_epoch) == epoch:
            overall[share][name] += amount
            by_type[task_type][share][name] += amount
    whole = compare(list(overall.values()), ALPHA)
    if harm_shown and whole.verdict == "undecided":
        basis = next((name for name in _COUNTS if whole.measures[name].verdict == "hurts"), whole.basis)
        whole = replace(whole, verdict="hurts", basis=basis, sessions_needed=0)
    return Lift(
        **{name: getattr(whole, name) for name in whole.__struct_fields__},
        # The types share the error rate, or looking at enough of them would always find an effect.
        by_task_type={name: compare(list(part.values()), ALPHA / len(by_type)) for name, part in by_type.items()},
        epoch=epoch,
        paused=paused,
    )


def compare(strata: Sequence[_Stratum], alpha: float) -> Comparison:
    served, holdout = _total(strata, "served.assigned"), _total(strata, "holdout.assigned")
    told = _total(strata, "served.told") + _total(strata, "holdout.told")
    successes = _total(strata, "served.success.sum") + _total(strata, "holdout.success.sum")
    # Silence stands for the outcome that a fleet does not report, as where a thumbs-down is the only signal.
    is_silence_success = (
        told >= _FEWEST_COMPLAINTS
        and successes <= _MOST_PRAISE * told
        and successes <= STRAY_OUTCOMES * (served + holdout)
    )
    strata = [_with_silence_judged(one, is_silence_success) for one in strata]
    measures = {name: measure_of(name, [_arms(one, name) for one in strata], alpha) for name in _UNITS}
    if not told:
        measures["success"] = Measure(None, None, 0, 0)  # a fleet that reports no outcomes has only its aborts here
    success, (basis, verdict) = measures["success"], _verdict(measures, told > STRAY_OUTCOMES * (served + holdout))
    return Comparison(
        served=served,
        holdout=holdout,
        served_unsettled=served - measures["calls"].served_sessions,
        holdout_unsettled=holdout - measures["calls"].holdout_sessions,
        difference=success.difference,
        low=success.low,
        high=success.high,
        verdict=verdict,
        basis=basis,
        sessions_needed=(measures[basis].sessions_needed or None) if verdict == "undecided" else 0,
        measures=measures,
    )


def _with_silence_judged(stratum: _Stratum, is_success: bool) -> _Stratum:
    """Closes the sessions that are too old to tell an outcome. One that never settled did not succeed in any fleet."""
    judged = Counter(stratum)
    for arm in ("served", "holdout"):
        silent, unsettled = stratum[f"{arm}.silent"], stratum[f"{arm}.assigned"] - stratum[f"{arm}.calls.n"]
        judged[f"{arm}.success.n"] += silent
        judged[f"{arm}.success.sum"] += max(0, silent - unsettled) if is_success else 0
    return judged


def _verdict(measures: Mapping[str, Measure], has_outcomes: bool) -> tuple[str, LiftVerdict]:
    """Success decides. Wasted calls do where there are no outcomes, and show harm unless success looks to be up."""
    success, counts = measures["success"], {name: measures[name] for name in _COUNTS}
    if success.verdict != "undecided":
        return "success", success.verdict
    harmed = [name for name, one in counts.items() if (one.low or 0) > CLEAR_HARM * (one.holdout or 0)]
    helped = [name for name, one in counts.items() if one.verdict == "helps"]
    if harmed and not helped and not (has_outcomes and (success.difference or 0) > 0):
        return harmed[0], "hurts"
    if has_outcomes:
        return "success", "undecided"
    if helped and not any(one.verdict == "hurts" for one in counts.values()):
        return helped[0], "helps"
    return min(counts, key=lambda name: counts[name].sessions_needed or _MOST_FORESEEN), "undecided"


def _arms(stratum: _Stratum, name: str) -> tuple[Moments, Moments]:
    def moments(arm: str) -> Moments:
        n, total, squares = (stratum[f"{arm}.{name}.{part}"] for part in ("n", "sum", "squares"))
        return Moments(
            n, total, squares, stratum[f"{arm}.assigned"] - n, 0 if name == "success" else stratum[f"{arm}.cut"]
        )

    return moments("served"), moments("holdout")


def measure_of(name: str, strata: Iterable[Sequence[Moments]], alpha: float) -> Measure:
    """Each stratum is the served and the held-out sessions that started under one holdout share.

    Pooling across a change of share would mistake a drift in the fleet for an effect.
    """
    n_served = n_held = sum_served = sum_held = compared = 0
    weight = gap = least = most = variance = 0.0
    for served, held in strata:
        n_served, sum_served = n_served + served.n, sum_served + served.sum
        n_held, sum_held = n_held + held.n, sum_held + held.sum
        if served.n and held.n:
            share = served.n * held.n / (served.n + held.n)
            # A success rate's variance is taken as the most it can be, so that the verdict leans on no estimate.
            spread = 0.25 if name == "success" else _variance(served, held, _UNITS[name])
            bounds = _success_bounds(served, held) if name == "success" else _count_bounds(served, held, spread)
            compared, weight, variance = compared + min(served.n, held.n), weight + share, variance + share * spread
            gap += share * (served.sum / served.n - held.sum / held.n)
            least, most = least + share * bounds[0], most + share * bounds[1]
    means = sum_served / n_served if n_served else None, sum_held / n_held if n_held else None
    if not weight:
        return Measure(*means, n_served, n_held)
    least, most, variance, sessions = least / weight, most / weight, variance / weight, n_served + n_held
    growth = _growth_needed(max(least, -most), variance, weight, alpha)
    if name != "success" and compared < _FEWEST_FOR_VARIANCE:
        growth = max(growth or 0, _FEWEST_FOR_VARIANCE / compared)
        return Measure(*means, n_served, n_held, gap / weight, sessions_needed=math.ceil(sessions * (growth - 1)))
    radius = _radius(variance, weight, alpha)
    low, high = (
        (max(least - radius, -1.0), min(most + radius, 1.0)) if name == "success" else (least - radius, most + radius)
    )
    verdict: LiftVerdict = "undecided" if low <= 0 <= high else "helps" if (low > 0) == (name == "success") else "hurts"
    needed = math.ceil(sessions * (growth - 1)) if growth else None
    return Measure(*means, n_served, n_held, gap / weight, low, high, verdict, needed)


def _success_bounds(served: Moments, held: Moments) -> tuple[float, float]:
    """The difference if one arm's open sessions all fail and the other's all succeed, and the other way about."""
    (s_least, s_most), (h_least, h_most) = (
        (x.sum / (x.n + x.open), (x.sum + x.open) / (x.n + x.open)) for x in (served, held)
    )
    return s_least - h_most, s_most - h_least


def _count_bounds(served: Moments, held: Moments, variance: float) -> tuple[float, float]:
    """Where one arm has more unfinished sessions, the surplus could have been very short or very long."""
    gap, longer = served.sum / served.n - held.sum / held.n, max(served.sum / served.n, held.sum / held.n)
    surplus = abs((served.open + served.cut) / (served.n + served.open) - (held.open + held.cut) / (held.n + held.open))
    doubt = surplus * (longer + 2 * math.sqrt(variance))
    return gap - doubt, gap + doubt


def _variance(served: Moments, held: Moments, unit: int) -> float:
    """That of the more varied arm, since the smaller one has often not yet met the rare, very long session.

    One more session that differs by a unit is allowed for: arms that have not varied so far still may.
    """
    scale = unit * unit
    spreads = (arm.squares * scale / arm.n - (arm.sum / arm.n) ** 2 for arm in (served, held))
    return scale / min(served.n, held.n) + max(0.0, *spreads)


def _radius(variance: float, sessions: float, alpha: float) -> float:
    """Robbins's normal-mixture boundary, which holds at every sample size at once."""
    mixed = sessions + _MIXTURE_SESSIONS
    return math.sqrt(variance * mixed * math.log(mixed / (_MIXTURE_SESSIONS * alpha**2))) / sessions


def _growth_needed(effect: float, variance: float, sessions: float, alpha: float) -> float | None:
    """By what factor the comparison must grow for the interval to be narrower than the effect."""
    growth = 1.0
    while effect > 0 and sessions * growth < _MOST_FORESEEN:
        if (excess := _radius(variance, sessions * growth, alpha) / effect) < 1:
            return growth
        growth *= max(excess, 1.05)
    return None


def _total(strata: Iterable[_Stratum], name: str) -> int:
    return sum(stratum[name] for stratum in strata)
