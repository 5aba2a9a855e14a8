"""Whether sampling finds the best of twenty templates, and lets go of it when it goes bad."""

import copy
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple

from benchmarks.simulation.advisors import AtRandom, InMemory, MostRecent, MostUsed
from benchmarks.simulation.fleet import (
    EDGE,
    WORKFLOWS,
    Advisor,
    Fleet,
    Stretch,
    best_workflow,
    introduce,
    play,
    rates_with,
)
from benchmarks.simulation.report import Report

LEARNING, LAST_OF_LEARNING, LEAST_SHARE = 5000, 1000, 0.70
UNLEARNING, LAST_OF_UNLEARNING, MOST_SHARE = 3000, 500, 0.25
FAR_BELOW = 0.02
OUTAGE = 500
FLEETS = [Fleet(0.5, repeats=True), Fleet(0.25, repeats=False), Fleet(0.75, repeats=True)]
BASELINES: dict[str, Callable[[], Advisor]] = {"most-used": MostUsed, "most-recent": MostRecent, "random": AtRandom}


class Run(NamedTuple):
    """One seed. `below` and `far_below` are two different sequels to `good`."""

    best: int
    good: Stretch
    below: Stretch
    far_below: Stretch


def learn(advisor: Advisor, fleet: Fleet, seed: int, sessions: int = LEARNING) -> Stretch:
    introduce(advisor)
    rates = rates_with(fleet, best_workflow(seed), fleet.base_rate + EDGE)
    return play(advisor, fleet, rates, f"{fleet} {seed} good", sessions)


def go_bad(advisor: Advisor, fleet: Fleet, seed: int, rate: float, sessions: int = UNLEARNING) -> Stretch:
    return play(advisor, fleet, rates_with(fleet, best_workflow(seed), rate), f"{fleet} {seed} bad", sessions)


def _baseline(advisor: Advisor, fleet: Fleet, seed: int) -> Run:
    good = learn(advisor, fleet, seed)
    below = go_bad(copy.deepcopy(advisor), fleet, seed, fleet.base_rate - EDGE)
    return Run(best_workflow(seed), good, below, go_bad(advisor, fleet, seed, FAR_BELOW))


def _share_after_outage(advisor: Advisor, fleet: Fleet, seed: int) -> float:
    """Every session fails for a while, whatever it is served, and then the best is the best again."""
    best = best_workflow(seed)
    play(advisor, fleet._replace(base_rate=0), [0.0] * WORKFLOWS, f"{seed} outage", OUTAGE)
    after = play(advisor, fleet, rates_with(fleet, best, fleet.base_rate + EDGE), f"{seed} recovery", UNLEARNING)
    return after.share(best, LAST_OF_UNLEARNING)


def _simulate_fleet(report: Report, fleet: Fleet, seeds: Sequence[int], with_outage: bool) -> None:
    runs, after_outage, retired, returned = [], [], 0, 0
    for seed in seeds:
        advisor = InMemory()
        good = learn(advisor, fleet, seed)
        if with_outage:
            after_outage.append(_share_after_outage(advisor.fork(), fleet, seed))
        far_below, was_retired = go_bad(advisor.fork(), fleet, seed, FAR_BELOW), advisor.retired()
        runs.append(Run(best_workflow(seed), good, go_bad(advisor, fleet, seed, fleet.base_rate - EDGE), far_below))
        retired, returned = retired + len(was_retired), returned + len(was_retired - advisor.retired())
    others = {name: [_baseline(make(), fleet, seed) for seed in seeds] for name, make in BASELINES.items()}
    sequels = [f"{sequel}: {what}" for sequel in ("15 below", "far below") for what in ("share", "regret")]
    report.table(
        f"Twenty templates, {fleet}: medians of {len(seeds)} seeds",
        ["rule", "best: share", "best: regret", *sequels],
        [_row(name, results) for name, results in {"warmstart": runs, **others}.items()],
    )
    shares = [run.good.share(run.best, LAST_OF_LEARNING) for run in runs]
    report.target(
        f"the best takes at least 70% of sessions 4,001 to 5,000 (in {sum(s >= LEAST_SHARE for s in shares)} seeds)",
        median(shares) >= LEAST_SHARE,
    )
    _judge_letting_go(report, "15 points below", [(run.best, run.below) for run in runs])
    _judge_letting_go(report, "far below", [(run.best, run.far_below) for run in runs])
    report.target(
        f"retired templates come back when their rival goes bad ({returned:,} of {retired:,})", returned * 2 > retired
    )
    if after_outage:
        print(
            f"no target: {UNLEARNING:,} sessions after {OUTAGE} that all failed, the best has a median "
            f"{median(after_outage):.0%}, and under 25% in {sum(s < MOST_SHARE for s in after_outage)} seeds"
        )


def _row(name: str, runs: Sequence[Run]) -> list[str]:
    row = [name]
    for stretches, last in (
        ([run.good for run in runs], LAST_OF_LEARNING),
        ([run.below for run in runs], LAST_OF_UNLEARNING),
        ([run.far_below for run in runs], LAST_OF_UNLEARNING),
    ):
        share = median(one.share(run.best, last) for one, run in zip(stretches, runs, strict=True))
        row += [f"{share:.1%}", f"{median(one.regret for one in stretches):,.0f}"]
    return row


def _judge_letting_go(report: Report, how: str, sequels: Sequence[tuple[int, Stretch]]) -> None:
    took = median(stretch.falls_under(MOST_SHARE, best) or float("inf") for best, stretch in sequels)
    shares = [stretch.share(best, LAST_OF_UNLEARNING) for best, stretch in sequels]
    report.target(
        f"gone {how}, it takes under 25% of sessions 2,501 to 3,000 (in {sum(s < MOST_SHARE for s in shares)} seeds; "
        f"first under it after a median {took:,.0f})",
        median(shares) < MOST_SHARE,
    )


def simulate(report: Report, first_seed: int, runs: int = 100) -> None:
    for fleet in FLEETS:
        _simulate_fleet(report, fleet, range(first_seed, first_seed + runs), with_outage=fleet is FLEETS[0])
