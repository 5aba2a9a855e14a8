from collections import Counter

import pytest

from benchmarks.simulation import null
from warmstart_schemas.digests import Digest, Told, Work
from warmstart_schemas.events import BriefingServed
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_worker.scoring.lift import arm_counts, lift_of


def one(arm, success=None, *, settled=True, failed_calls=0, calls=5, tokens=1000, usage=None, briefing=0, **started):
    """The counters of one session."""
    started = {"holdout": 0.1, "task_type": "code", "tokens": briefing} | started
    served = BriefingServed(version=FORMAT_VERSION, session_id="s", at=1, reason=arm or "paused", arm=arm, **started)
    told = Told(
        outcome=None if success is None else (1, "success" if success else "failure"), tokens=usage and (1, usage)
    )
    work = Work(1, "", "file", calls, failed_calls, tokens, b"", (), (), (), b"") if settled else None
    return Counter(arm_counts(Digest(version=FORMAT_VERSION, session_id="s", told=told, work=work), served))


def many(count, arm, success=None, **fields):
    return Counter({name: amount * count for name, amount in one(arm, success, **fields).items()})


def arm_with(rate, count, arm, **fields):
    wins = round(rate * count)
    return many(wins, arm, True, **fields) + many(count - wins, arm, False, **fields)


@pytest.mark.parametrize(("rate", "verdict"), [(0.75, "helps"), (0.25, "hurts"), (0.55, "undecided")])
def test_the_verdict_follows_the_interval(rate, verdict):
    lift = lift_of(arm_with(rate, 900, "served") + arm_with(0.5, 100, "holdout"), 0)
    assert (lift.served, lift.holdout, lift.verdict) == (900, 100, verdict)
    assert lift.low < lift.difference == pytest.approx(rate - 0.5)
    assert lift.difference < lift.high


def test_a_few_sessions_decide_nothing():
    lift = lift_of(many(9, "served", True) + one("holdout", False), 0)
    assert (lift.verdict, lift.low, lift.high) == ("undecided", -1, 1)


def test_one_arm_alone_has_no_difference():
    lift = lift_of(many(500, "served", True), 0)
    assert (lift.verdict, lift.difference, lift.measures["success"].served) == ("undecided", None, 1)


def test_without_outcomes_the_other_measures_are_reported():
    lift = lift_of(many(900, "served", failed_calls=1) + many(100, "holdout", failed_calls=3), 0)
    assert (lift.difference, lift.verdict) == (None, "undecided")
    assert lift.measures["failed_calls"].difference == -2
    assert lift.measures["failed_calls"].high < 0


def test_sessions_that_never_settled_are_counted_in_their_arm():
    lift = lift_of(many(3, "served", settled=False) + one("served", True) + one("holdout", settled=False), 0)
    assert (lift.served, lift.served_unsettled, lift.holdout, lift.holdout_unsettled) == (4, 3, 1, 1)


def test_paused_sessions_are_in_no_arm():
    assert one(None, True) == Counter()


def test_harm_once_shown_stands_when_late_outcomes_blur_it():
    counters = arm_with(0.4, 900, "served") + arm_with(0.5, 100, "holdout")
    assert lift_of(counters, 0, paused=True).verdict == "undecided"
    lift = lift_of(counters, 0, paused=True, harm_shown=True)
    assert (lift.verdict, lift.high, lift.measures["success"].high) == ("hurts", 0, 0)


def test_a_resume_starts_a_new_comparison():
    counters = arm_with(0.2, 900, "served") + arm_with(0.6, 100, "holdout") + one("served", True, epoch=1)
    assert lift_of(counters, 0).verdict == "hurts"
    assert (lift_of(counters, 1).verdict, lift_of(counters, 1).served) == ("undecided", 1)


@pytest.mark.parametrize(
    ("arm", "usage", "tokens"), [("served", None, 1300), ("holdout", None, 1000), ("served", 5000, 5000)]
)
def test_tokens_include_the_briefing_once_and_only_if_it_was_given(arm, usage, tokens):
    measure = lift_of(one(arm, briefing=300, usage=usage), 0).measures["tokens"]
    assert getattr(measure, arm) == tokens


def test_a_drift_across_a_change_of_holdout_share_is_no_effect():
    early = arm_with(0.2, 1000, "served", holdout=0.5) + arm_with(0.2, 1000, "holdout", holdout=0.5)
    lift = lift_of(early + arm_with(0.8, 1800, "served") + arm_with(0.8, 200, "holdout"), 0)
    assert lift.measures["success"].served - lift.measures["success"].holdout > 0.25
    assert (lift.difference, lift.verdict) == (pytest.approx(0), "undecided")


def test_types_are_compared_apart_with_wider_intervals():
    code = arm_with(0.8, 900, "served") + arm_with(0.4, 100, "holdout")
    other = arm_with(0.5, 900, "served", task_type=None) + arm_with(0.5, 100, "holdout", task_type=None)
    by_type = lift_of(code + other, 0).by_task_type
    assert {name: part.verdict for name, part in by_type.items()} == {"code": "helps", "file": "undecided"}
    assert by_type["code"].low < lift_of(code, 0).low


@pytest.mark.parametrize("usual", [40, 1000])
def test_rounding_does_not_hide_the_variance_of_tokens(usual):
    served = many(450, "served", tokens=usual - 2) + many(450, "served", tokens=usual + 2)
    held = many(51, "holdout", tokens=usual - 2) + many(49, "holdout", tokens=usual + 2)
    tokens = lift_of(served + held, 0).measures["tokens"]
    assert tokens.low < 0 < tokens.high


def test_arms_that_have_not_varied_yet_are_not_certain():
    failed = lift_of(many(270, "served") + many(30, "holdout"), 0).measures["failed_calls"]
    assert failed.low < -0.05 < 0.05 < failed.high


def test_counts_wait_for_enough_sessions_that_can_be_compared():
    apart = many(100, "served", holdout=0.0) + many(100, "holdout", holdout=1.0)
    calls = lift_of(apart + one("served", calls=50) + one("holdout", calls=2), 0).measures["calls"]
    assert (calls.difference, calls.low, calls.high) == (48, None, None)


def test_the_simulator_looks_at_the_same_intervals_as_the_command():
    sessions, counters = list(null.sessions_of(null.DRIFTING, 0, 600)), Counter()
    for session in sessions:
        success, failed_calls, calls, tokens = session.values
        counts = {"failed_calls": failed_calls, "calls": calls, "tokens": tokens}
        arm = "holdout" if session.held_out else "served"
        counters.update(one(arm, success, holdout=session.share, task_type=session.task_type, **counts))
    lift = lift_of(counters, 0)
    for name, overall, of_type in list(null.looks_at(sessions))[-len(null.MEASURES) :]:
        assert overall.low is not None
        for seen, part in ((overall, lift), (of_type, lift.by_task_type[sessions[-1].task_type])):
            assert (seen.low, seen.high) == pytest.approx((part.measures[name].low, part.measures[name].high))
