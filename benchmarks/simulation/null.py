"""Fleets on which briefings do nothing, with a look at every interval after every session."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from benchmarks.simulation.report import Report
from warmstart_schemas.hashing import session_fraction
from warmstart_schemas.settings import Settings
from warmstart_schemas.thresholds import ALPHA
from warmstart_worker.voting.lift import Measure, Moments, measure_of, square_of

MEASURES = ("success", "failed_calls", "calls", "tokens")
MOST_FALSE_CLAIMS = 0.05
# The types differ in how common, how hard and how long they are. Each: its name, a power of the base rate, its length.
_TYPES = [("code", 1.0, 1.0)] * 11 + [("file", 0.7, 0.4)] * 5 + [("research", 1.4, 2.0)] * 3 + [("mixed", 1.0, 4.0)]


class Scenario(NamedTuple):
    """Each pair is the value at the first session and at the last. The holdout share changes halfway."""

    name: str
    rates: tuple[float, float]
    lengths: tuple[float, float] = (1.0, 1.0)
    shares: tuple[float, float] = (Settings().holdout, Settings().holdout)


STEADY = [Scenario(f"base rate {rate:.0%}", (rate, rate)) for rate in (0.1, 0.3, 0.5, 0.7, 0.9)]
DRIFTING = Scenario("rate drifts 20% to 80%, holdout cut 50% to 10%", (0.2, 0.8), (1.0, 3.0), (0.5, 0.1))


class Observed(NamedTuple):
    share: float
    held_out: bool
    task_type: str
    values: tuple[int, int, int, int]


def sessions_of(scenario: Scenario, seed: int, count: int) -> Iterator[Observed]:
    """Failed calls come in rare bursts, calls are log-normal, and tokens have a Pareto tail with no finite variance."""
    rng = random.Random(f"{scenario.name} {seed}")
    for number in range(count):
        task_type, hardness, length = rng.choice(_TYPES)
        rate = _between(scenario.rates, number / count) ** hardness
        calls = 1 + int(length * _between(scenario.lengths, number / count) * rng.lognormvariate(2, 0.9))
        failed = int(calls * rng.random()) if rng.random() < 0.15 else 0
        tokens = int(400 * calls * rng.paretovariate(1.5))
        share = scenario.shares[number * 2 >= count]
        held_out = session_fraction("holdout", f"{scenario.name} {seed} {number}") < share
        yield Observed(share, held_out, task_type, (int(rng.random() < rate), failed, calls, tokens))


def _between(ends: tuple[float, float], progress: float) -> float:
    return ends[0] + (ends[1] - ends[0]) * progress


class Watch:
    """The sums that `lift_of` reads from Redis, kept as numbers, since parsing them millions of times is slow."""

    def __init__(self) -> None:
        self.strata: dict[str, dict[float, list[Moments]]] = {
            name: defaultdict(lambda: [Moments(), Moments()]) for name in MEASURES
        }

    def add(self, session: Observed, name: str, value: int, alpha: float) -> Measure:
        strata = self.strata[name]
        arms = strata[session.share]
        n, total, squares, *_ = arms[session.held_out]
        arms[session.held_out] = Moments(n + 1, total + value, squares + square_of(name, value))
        return measure_of(name, strata.values(), alpha)


def looks_at(sessions: Iterable[Observed]) -> Iterator[tuple[str, Measure, Measure]]:
    """After each session, each measure overall and for that session's type. No other type's can have narrowed."""
    overall = Watch()
    by_type: dict[str, Watch] = defaultdict(Watch)
    for session in sessions:
        own = by_type[session.task_type]
        for name, value in zip(MEASURES, session.values, strict=True):
            yield name, overall.add(session, name, value, ALPHA), own.add(session, name, value, ALPHA / len(by_type))


def claims_in(sessions: Iterable[Observed]) -> set[str]:
    """The intervals that ever excluded zero. `z-test` is a control, which shows what looking does to a usual test."""
    claims = set()
    for name, overall, of_type in looks_at(sessions):
        if _excludes_zero(overall):
            claims.add(name)
        if _excludes_zero(of_type):
            claims.add(f"{name} by type")
        if name == "success" and "z-test" not in claims and _z_test_rejects(overall):
            claims.add("z-test")
    return claims


def _excludes_zero(measure: Measure) -> bool:
    return measure.low is not None and measure.high is not None and not measure.low <= 0 <= measure.high


def _z_test_rejects(success: Measure) -> bool:
    served, held = success.served_sessions, success.holdout_sessions
    if success.served is None or success.holdout is None or min(served, held) < 30:
        return False
    rate = (success.served * served + success.holdout * held) / (served + held)
    return abs(success.served - success.holdout) > 1.96 * math.sqrt(rate * (1 - rate) * (1 / served + 1 / held))


def false_claims(scenario: Scenario, seeds: Iterable[int], sessions: int) -> Counter[str]:
    """In how many runs each interval ever excluded zero."""
    return Counter(claim for seed in seeds for claim in claims_in(sessions_of(scenario, seed, sessions)))


def simulate(report: Report, first_seed: int, runs: int = 200, sessions: int = 3000) -> None:
    seeds = range(first_seed, first_seed + runs)
    results = [(one.name, runs, false_claims(one, seeds, sessions)) for one in STEADY]
    results.append(("all base rates", runs * len(STEADY), sum((claims for _, _, claims in results), Counter[str]())))
    results.append((DRIFTING.name, runs, false_claims(DRIFTING, seeds, sessions)))
    intervals = [*MEASURES, *(f"{name} by type" for name in MEASURES)]
    report.table(
        f"No effect: runs of {sessions:,} sessions in which an interval ever excluded zero",
        ["fleet", "runs", *intervals, "z-test (control)"],
        [[name, n, *(f"{claims[one] / n:.1%}" for one in (*intervals, "z-test"))] for name, n, claims in results],
    )
    for name, n, claims in results[-2:]:
        worst = max(claims[one] for one in intervals) / n
        report.target(
            f"{name}: no interval is wrong in over 5% of runs (worst {worst:.1%})", worst <= MOST_FALSE_CLAIMS
        )
