"""Small seeded versions of `python -m benchmarks.simulation`."""

import pytest

from benchmarks.simulation import __main__ as command
from benchmarks.simulation import bandit, null, planted, unfinished
from benchmarks.simulation.advisors import AtRandom, InMemory
from benchmarks.simulation.fleet import Fleet, best_workflow, introduce, play
from benchmarks.simulation.live import OWN_TOOLS, Live
from tests.pipeline.harness import running
from warmstart_schemas.items import Template
from warmstart_worker.index.views import items_of
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.voting import lift


@pytest.mark.parametrize("scenario", [null.STEADY[2], null.DRIFTING], ids=["steady", "drifting"])
def test_constant_looking_fools_a_z_test_but_not_lift(scenario):
    claims = null.false_claims(scenario, range(20), 1000)
    assert claims.pop("z-test") >= 3
    assert max(claims.values(), default=0) <= 1


def test_the_simulator_fails_when_intervals_are_too_narrow(monkeypatch, capsys):
    real = lift._radius
    monkeypatch.setattr(lift, "_radius", lambda *arguments: real(*arguments) / 4)
    monkeypatch.setattr(null.simulate, "__defaults__", (2, 400))
    monkeypatch.setattr("sys.argv", ["simulation", "null"])
    assert command.main() == 1
    assert "MISSED" in capsys.readouterr().out


@pytest.mark.parametrize("scenario", unfinished.SCENARIOS, ids=lambda scenario: scenario.name)
def test_aborted_late_and_outcome_free_sessions_mislead_no_verdict(scenario):
    runs = [unfinished.watch(scenario, seed, 2000) for seed in range(3)]
    assert [run.is_false for run in runs] == [False] * 3
    assert not scenario.is_called or all(run.called_after for run in runs)


def test_the_simulator_fails_when_open_sessions_are_ignored(monkeypatch):
    monkeypatch.setattr(lift, "_success_bounds", lambda served, held: [served.sum / served.n - held.sum / held.n] * 2)
    assert unfinished.watch(unfinished.LATE_FAILURES, 0, 2000).is_false


def test_harm_pauses_serving_until_it_is_resumed(server):
    with running(server):
        called = planted.plant(server, seed=1, effect=-0.45)
    assert called.verdict == "hurts"
    assert called.low <= -0.45 <= called.high < 0
    assert called.afterwards.keys() == {"paused"}
    assert called.after_resume.keys() == {"served", "holdout"}


def test_the_best_of_twenty_wins_until_it_goes_bad():
    fleet, advisor, best = Fleet(0.5, repeats=True), InMemory(), best_workflow(0)
    good = bandit.learn(advisor, fleet, seed=0)
    assert good.share(best, 1000) >= 0.7
    assert good.regret < bandit.learn(AtRandom(), fleet, seed=0).regret / 2
    assert bandit.go_bad(advisor, fleet, seed=0, rate=0.35, sessions=1500).share(best, 500) < 0.25


def test_a_retired_template_takes_over_when_its_rival_goes_bad():
    fleet, advisor = Fleet(0.5, repeats=True), InMemory()
    introduce(advisor, workflows=2)
    play(advisor, fleet, [0.8, 0.4], "good", 1000)
    assert advisor.retired() == {1}
    assert play(advisor, fleet, [0.1, 0.4], "bad", 1500).share(1, 500) > 0.9


class Mirrored(InMemory):
    """Records in memory whatever the real client was served."""

    def __init__(self, live):
        super().__init__()
        self.live = live

    def start(self, session_id):
        if (served := self.live.start(session_id)) is not None:
            self._served = served, ""
        return served

    def settle(self, *session):
        self.live.settle(*session)
        super().settle(*session)

    def refresh(self):
        catch_up(self.live.space)
        super().refresh()


@pytest.mark.parametrize("repeats", [True, False])
def test_the_model_in_memory_believes_what_the_real_pipeline_does(server, repeats):
    advisor = Mirrored(Live(server, "default"))
    with advisor.live.client:
        bandit.learn(advisor, Fleet(0.5, repeats), seed=0, sessions=150)
    advisor.refresh()
    real = {tuple(step.tool for step in one.steps): one.evidence for one in items_of(advisor.live.space, Template)}
    assert len(real) == len(advisor.view.items) == 20
    for one in advisor.view.items:
        evidence = real[OWN_TOOLS[int(one.id)]]
        # The margin is for a run that crosses midnight, which ages the real evidence by a day.
        assert (one.standing.mean, one.standing.spread) == pytest.approx((evidence.mean, evidence.spread), abs=0.005)
