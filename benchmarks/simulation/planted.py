"""Fleets on which a briefing changes the success rate by 25 points, through the real client and workers."""

import random
from collections import Counter
from typing import NamedTuple

from benchmarks.simulation.live import TASK_TYPE, Live, stack
from benchmarks.simulation.report import Report
from tests.pipeline.harness import run, run_json
from tests.servers import RedisServer
from warmstart_worker.index.status import read_lift

BASE_RATE, EFFECT = 0.5, 0.25
MOST_SESSIONS, SESSIONS_PER_VIEW = 3000, 50


class Called(NamedTuple):
    """What `warmstart lift` said, and what later sessions were told as they started."""

    sessions: int
    verdict: str
    difference: float
    low: float
    high: float
    afterwards: Counter[str]
    after_resume: Counter[str]


def _play_until_view(live: Live, name: str, effect: float) -> Counter[str]:
    rng = random.Random(name)
    reasons: Counter[str] = Counter()
    for number in range(SESSIONS_PER_VIEW):
        briefing = live.client.start(f"{name} {number}", task_type=TASK_TYPE)
        reasons[briefing.reason] += 1
        live.settle(f"{name} {number}", rng.random() < BASE_RATE + (effect if briefing.text else 0))
    live.refresh()
    return reasons


def _decided(live: Live) -> bool:
    lift = read_lift(live.space)
    return lift.paused or lift.verdict != "undecided"


def plant(server: RedisServer, seed: int, effect: float) -> Called:
    """Plays until there is a verdict. After a pause, the harm is removed and serving is resumed."""
    name = f"planted-{'help' if effect > 0 else 'harm'}-{seed}"
    live, sessions = Live(server, name), 0
    after_resume: Counter[str] = Counter()
    with live.client:
        while sessions < MOST_SESSIONS and not _decided(live):
            _play_until_view(live, f"{name} {sessions}", effect)
            sessions += SESSIONS_PER_VIEW
        lift = run_json("lift", *live.options)
        afterwards = _play_until_view(live, f"{name} afterwards", effect)
        if afterwards["paused"]:
            run("resume", *live.options)
            for turn in range(4):
                after_resume += _play_until_view(live, f"{name} resumed {turn}", 0)
    return Called(sessions, lift["verdict"], lift["difference"], lift["low"], lift["high"], afterwards, after_resume)


def _serving(reasons: Counter[str]) -> bool:
    return reasons.keys() <= {"served", "holdout"} and reasons["served"] > 0


def simulate(report: Report, first_seed: int, runs: int = 5) -> None:
    seeds = range(first_seed, first_seed + runs)
    with stack() as server:
        helpful, harmful = ([plant(server, seed, effect) for seed in seeds] for effect in (EFFECT, -EFFECT))
    report.table(
        f"Planted effects on a base rate of {BASE_RATE:.0%}, through the real client and workers",
        ["effect", "seed", "verdict", "after sessions", "estimate", "next sessions", "after resume"],
        [
            [
                f"{effect:+.0%}",
                seed,
                one.verdict,
                one.sessions,
                f"{one.difference:+.0%} ({one.low:+.0%} to {one.high:+.0%})",
                *(", ".join(f"{n} {why}" for why, n in reasons.most_common()) for reasons in one[-2:]),
            ]
            for effect, results in ((EFFECT, helpful), (-EFFECT, harmful))
            for seed, one in zip(seeds, results, strict=True)
        ],
    )
    report.target(
        f"help is called within {MOST_SESSIONS:,} sessions, and serving goes on",
        all(one.verdict == "helps" and _serving(one.afterwards) for one in helpful),
    )
    report.target(
        f"harm is called within {MOST_SESSIONS:,} sessions, and serving pauses",
        all(one.verdict == "hurts" and one.afterwards.keys() == {"paused"} for one in harmful),
    )
    report.target("`resume` serves again, without a new pause", all(_serving(one.after_resume) for one in harmful))
