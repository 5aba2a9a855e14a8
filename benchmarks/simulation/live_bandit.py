"""The twenty templates again, through the real client and workers, to confirm the runs made in memory."""

from benchmarks.simulation import bandit
from benchmarks.simulation.fleet import EDGE, Fleet, best_workflow
from benchmarks.simulation.live import OWN_TOOLS, SAME_TOOLS, Live, stack
from benchmarks.simulation.report import Report

# Real sessions are slow, so these runs get a third of the time that the target allows for letting go.
_UNLEARNING = 1000
_CASES = [(by_prompt, Fleet(0.5, repeats)) for by_prompt in (False, True) for repeats in (True, False)]


def simulate(report: Report, first_seed: int, runs: int = 1) -> None:
    rows, found, dropped = [], [], []
    with stack() as server:
        for seed, (by_prompt, fleet) in enumerate(_CASES * runs, first_seed):
            live = Live(server, f"bandit-{seed}", SAME_TOOLS if by_prompt else OWN_TOOLS, by_prompt)
            with live.client:
                good = bandit.learn(live, fleet, seed)
                bad = bandit.go_bad(live, fleet, seed, fleet.base_rate - EDGE, _UNLEARNING)
            best = best_workflow(seed)
            found.append(good.share(best, bandit.LAST_OF_LEARNING))
            dropped.append(bad.share(best, bandit.LAST_OF_UNLEARNING))
            given = "prompt" if by_prompt else "task_type"
            rows.append([given, fleet, seed, f"{found[-1]:.1%}", f"{good.regret:,.0f}", f"{dropped[-1]:.1%}"])
    report.table(
        "Twenty templates, through the real client and workers",
        ["start is given", "fleet", "seed", "best: share", "best: regret", "15 below: share of sessions 501 to 1,000"],
        rows,
    )
    report.target("in every real run, the best takes at least 70%", min(found) >= bandit.LEAST_SHARE)
    report.target("in every real run, it falls under 25% once it is bad", max(dropped) < bandit.MOST_SHARE)
