"""Fleets whose sessions are given up, tell their outcomes late, or tell none."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Final, NamedTuple

from benchmarks.simulation.null import MOST_FALSE_CLAIMS
from benchmarks.simulation.report import Report
from warmstart_schemas.digests import Digest, Reported, Work
from warmstart_schemas.events import BriefingServed
from warmstart_schemas.limits import DAY
from warmstart_schemas.settings import Settings
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_worker.voting.lift import Lift, arm_counts, lift_of

HOLDOUT, TASK_TYPE = Settings().holdout, "orders"

SESSIONS_PER_DAY = 200
SESSIONS_PER_LOOK = 10
LEAST_CALLED = 0.9


class Arm(NamedTuple):
    """How one arm's sessions go. Only one that would have failed is given up, a third of the way through."""

    success: float = 0.5
    gives_up: float = 0.0
    """The share of those that would have failed."""
    failure_days: float = 0.0
    """The longest that a failure takes to be told. So too `success_days`."""
    success_days: float = 0.0
    failed_calls: float = 0.1
    """The share of calls that fail, on average."""


class Scenario(NamedTuple):
    name: str
    served: Arm
    holdout: Arm = Arm()
    truth: str = "undecided"
    """The only verdict, other than none, that is not a false claim."""
    is_called: bool = False
    """Whether the effect is large enough that a run should find it."""
    tells: float = 1.0
    """The share of finished sessions that tell an outcome."""
    tells_success: float = 1.0
    """The share of those successes that are really told."""
    vanishes: bool = False
    """Whether a session that is given up never settles, instead of settling as aborted."""


LATE_FAILURES = Scenario("no effect; held-out failures are told up to 5 days late", Arm(), Arm(failure_days=5))
SCENARIOS = [
    Scenario("no effect; served users abort 80% of failures", Arm(gives_up=0.8)),
    Scenario("no effect; held-out users abort 80% of failures", Arm(), Arm(gives_up=0.8)),
    Scenario("no effect; 80% of served failures never settle", Arm(gives_up=0.8), vanishes=True),
    LATE_FAILURES,
    Scenario("no effect; served successes are told up to 5 days late", Arm(success_days=5)),
    Scenario("no effect; no outcomes", Arm(), tells=0),
    Scenario("no effect; no outcomes; held-out users abort", Arm(), Arm(gives_up=0.8), tells=0),
    Scenario("-9 points; served users abort 90% of failures", Arm(0.41, gives_up=0.9), truth="hurts"),
    Scenario("+21 points; held-out users abort 90% of failures", Arm(0.71), Arm(gives_up=0.9), "helps"),
    Scenario("failed calls x8; no outcomes", Arm(failed_calls=0.4), Arm(failed_calls=0.05), "hurts", True, tells=0),
    Scenario("failed calls x8; 1% tell outcomes", Arm(failed_calls=0.4), Arm(failed_calls=0.05), "hurts", True, 0.01),
    Scenario("failed calls /8; no outcomes", Arm(failed_calls=0.05), Arm(failed_calls=0.4), "helps", True, tells=0),
    Scenario("no effect; only failures are told", Arm(), tells_success=0),
    Scenario("no effect; only failures are told, held-out ones late", Arm(), Arm(failure_days=5), tells_success=0),
    Scenario("no effect; only failures are told; served users abort", Arm(gives_up=0.8), tells_success=0),
    Scenario(
        "no effect; only failures are told; served ones vanish", Arm(gives_up=0.8), tells_success=0, vanishes=True
    ),
    Scenario("no effect; failures and a tenth of successes are told", Arm(), tells_success=0.1),
    Scenario("45% fail against 10%; only failures are told", Arm(0.55), Arm(0.9), "hurts", tells_success=0),
]


class Run(NamedTuple):
    is_false: bool
    """Whether any look gave a verdict that is not the truth."""
    called_after: int | None
    """The sessions that had started when a look first gave the true one."""


def _session(scenario: Scenario, rng: random.Random, at: float) -> tuple[dict[str, int], dict[str, int], float]:
    """Its counters as it ends and once its outcome is told, and the days between the two."""
    is_held = rng.random() < HOLDOUT
    arm = scenario.holdout if is_held else scenario.served
    name: Final = "holdout" if is_held else "served"
    served = BriefingServed(
        version=FORMAT_VERSION, session_id="s", at=at, reason=name, arm=name, holdout=HOLDOUT, task_type=TASK_TYPE
    )
    succeeds = rng.random() < arm.success
    is_given_up = not succeeds and rng.random() < arm.gives_up
    calls = 1 + int(rng.lognormvariate(2, 0.9) / (3 if is_given_up else 1))
    failed = int(calls * 2 * arm.failed_calls * rng.random() + rng.random())
    work = Work(at, "", TASK_TYPE, calls, failed, 400 * calls, b"", (), (), (), b"")

    def counts(told: Reported, work: Work | None) -> dict[str, int]:
        return arm_counts(Digest(version=FORMAT_VERSION, session_id="s", told=told, work=work), served)

    if is_given_up:
        return {}, counts(Reported(), None) if scenario.vanishes else counts(Reported((at, "aborted")), work), 0
    if rng.random() >= scenario.tells * (scenario.tells_success if succeeds else 1):
        return {}, counts(Reported(), work), 0
    days = rng.random() * (arm.success_days if succeeds else arm.failure_days)
    told = Reported(outcome=(at + days * DAY, "success" if succeeds else "failure"))
    return counts(Reported(), work) if days else {}, counts(told, work), days


def looks_at(scenario: Scenario, seed: int, sessions: int) -> Iterator[tuple[int, Lift]]:
    """What `warmstart lift` would say as the sessions go by. Serving goes on whatever it says."""
    rng = random.Random(f"{scenario.name} {seed}")
    counters: Counter[str] = Counter()
    due = defaultdict(list)
    for number in range(1, sessions + 1):
        now = number * DAY / SESSIONS_PER_DAY
        untold, told, days = _session(scenario, rng, now)
        counters.update(untold)
        due[number + int(days * SESSIONS_PER_DAY)].append((untold, told))
        for before, after in due.pop(number, ()):
            counters.subtract(before)
            counters.update(after)
        if number % SESSIONS_PER_LOOK == 0:
            yield number, lift_of(counters, 0, now)


def watch(scenario: Scenario, seed: int, sessions: int) -> Run:
    verdicts = [(n, lift.verdict) for n, lift in looks_at(scenario, seed, sessions) if lift.verdict != "undecided"]
    return Run(
        any(verdict != scenario.truth for _, verdict in verdicts),
        next((number for number, verdict in verdicts if verdict == scenario.truth), None),
    )


def simulate(report: Report, first_seed: int, runs: int = 100, sessions: int = 3000) -> None:
    rows, false_shares, called_shares = [], [], []
    for scenario in SCENARIOS:
        results = [watch(scenario, seed, sessions) for seed in range(first_seed, first_seed + runs)]
        called = [run.called_after for run in results if run.called_after]
        false_shares.append(sum(run.is_false for run in results) / runs)
        called_shares += [len(called) / runs] if scenario.is_called else []
        found = [f"{len(called) / runs:.0%}", f"{median(called):,.0f}"] if called else ["-", "-"]
        rows.append([scenario.name, f"{false_shares[-1]:.0%}", *found])
    report.table(
        f"Aborted, late and outcome-free sessions: {runs} runs of {sessions:,}, at {SESSIONS_PER_DAY} a day",
        ["fleet", "runs with a false verdict", "runs with the true one", "after a median of"],
        rows,
    )
    worst = max(false_shares)
    report.target(f"no fleet gets a false verdict in 5% of runs (worst {worst:.0%})", worst < MOST_FALSE_CLAIMS)
    report.target("a large change in failed calls is called without outcomes", min(called_shares) >= LEAST_CALLED)
