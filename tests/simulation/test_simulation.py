"""Small seeded versions of `python -m benchmarks.simulation`."""

import pytest

from benchmarks.simulation import __main__ as command
from benchmarks.simulation import null, planted, unfinished
from tests.pipeline.harness import running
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
