from collections import Counter

import pytest

from benchmarks.simulation import null
from warmstart_schemas.digests import Digest, Reported, Work
from warmstart_schemas.events import BriefingServed
from warmstart_schemas.limits import DAY
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_schemas.thresholds import OPEN_DAYS
from warmstart_worker.voting.lift import arm_counts, lift_of
from warmstart_worker.voting.lift_words import verdict_words


def lift_at(counters, day=0, epoch=0, **state):
    return lift_of(counters, epoch, day * DAY, **state)


def one(
    arm,
    success=None,
    *,
    status=None,
    settled=True,
    failed_calls=0,
    calls=5,
    tokens=1000,
    usage=None,
    briefing=0,
    **started,
):
    """The counters of one session."""
    started = {"holdout": 0.1, "task_type": "code", "tokens": briefing} | started
    served = BriefingServed(version=FORMAT_VERSION, session_id="s", at=1, reason=arm or "paused", arm=arm, **started)
    told = Reported(
        status=status and (1, status),
        outcome=None if success is None else (1, "success" if success else "failure"),
        tokens=usage and (1, usage),
    )
    work = Work(1, "", "file", calls, failed_calls, tokens, b"", (), (), (), b"") if settled else None
    return Counter(
        arm_counts(Digest(version=FORMAT_VERSION, session_id="s", told=told, served=served, work=work), served)
    )


def many(count, arm, success=None, **fields):
    return Counter({name: amount * count for name, amount in one(arm, success, **fields).items()})


def arm_with(rate, count, arm, **fields):
    wins = round(rate * count)
    return many(wins, arm, True, **fields) + many(count - wins, arm, False, **fields)


@pytest.mark.parametrize(("rate", "verdict"), [(0.75, "helps"), (0.25, "hurts"), (0.55, "undecided")])
def test_the_verdict_follows_the_interval(rate, verdict):
    lift = lift_at(arm_with(rate, 900, "served") + arm_with(0.5, 100, "holdout"))
    assert (lift.served, lift.holdout, lift.verdict) == (900, 100, verdict)
    assert lift.low < lift.difference == pytest.approx(rate - 0.5)
    assert lift.difference < lift.high


def test_a_few_sessions_decide_nothing():
    lift = lift_at(many(9, "served", True) + one("holdout", False))
    assert (lift.verdict, lift.low, lift.high) == ("undecided", -1, 1)


def test_one_arm_alone_has_no_difference():
    lift = lift_at(many(500, "served", True))
    assert (lift.verdict, lift.difference, lift.measures["success"].served) == ("undecided", None, 1)


def test_without_outcomes_fewer_failed_calls_are_a_help():
    lift = lift_at(many(900, "served", failed_calls=1) + many(100, "holdout", failed_calls=3))
    assert (lift.difference, lift.verdict, lift.basis) == (None, "helps", "failed_calls")
    assert lift.measures["failed_calls"].difference == -2
    assert lift.measures["failed_calls"].high < 0


def test_sessions_that_never_settled_are_counted_in_their_arm():
    lift = lift_at(many(3, "served", settled=False) + one("served", True) + one("holdout", settled=False))
    assert (lift.served, lift.served_unsettled, lift.holdout, lift.holdout_unsettled) == (4, 3, 1, 1)


def test_paused_sessions_are_in_no_arm():
    assert one(None, True) == Counter()


def test_harm_once_shown_stands_when_late_outcomes_blur_it():
    counters = arm_with(0.4, 900, "served") + arm_with(0.5, 100, "holdout")
    assert lift_at(counters, paused=True).verdict == "undecided"
    lift = lift_at(counters, paused=True, harm_shown=True)
    assert (lift.verdict, lift.basis, lift.sessions_needed) == ("hurts", "success", 0)


def test_harm_shown_in_failed_calls_is_not_later_blamed_on_success():
    counters = arm_with(0.52, 900, "served", failed_calls=7) + arm_with(0.5, 100, "holdout", failed_calls=1)
    lift = lift_at(counters, paused=True, harm_shown=True)
    assert verdict_words(lift) == ("Serving hurts.", "Served sessions make more failed calls than held-out ones.")


def test_a_resume_starts_a_new_comparison():
    counters = arm_with(0.2, 900, "served") + arm_with(0.6, 100, "holdout") + one("served", True, epoch=1)
    assert lift_at(counters).verdict == "hurts"
    assert (lift_at(counters, epoch=1).verdict, lift_at(counters, epoch=1).served) == ("undecided", 1)


@pytest.mark.parametrize(
    ("arm", "usage", "tokens"), [("served", None, 1300), ("holdout", None, 1000), ("served", 5000, 5000)]
)
def test_tokens_include_the_briefing_once_and_only_if_it_was_given(arm, usage, tokens):
    measure = lift_at(one(arm, briefing=300, usage=usage)).measures["tokens"]
    assert getattr(measure, arm) == tokens


def test_a_drift_across_a_change_of_holdout_share_is_no_effect():
    early = arm_with(0.2, 1000, "served", holdout=0.5) + arm_with(0.2, 1000, "holdout", holdout=0.5)
    lift = lift_at(early + arm_with(0.8, 1800, "served") + arm_with(0.8, 200, "holdout"))
    assert lift.measures["success"].served - lift.measures["success"].holdout > 0.25
    assert (lift.difference, lift.verdict) == (pytest.approx(0), "undecided")


def test_types_are_compared_apart_with_wider_intervals():
    code = arm_with(0.8, 900, "served") + arm_with(0.4, 100, "holdout")
    other = arm_with(0.5, 900, "served", task_type=None) + arm_with(0.5, 100, "holdout", task_type=None)
    by_type = lift_at(code + other).by_task_type
    assert {name: part.verdict for name, part in by_type.items()} == {"code": "helps", "file": "undecided"}
    assert by_type["code"].low < lift_at(code).low


@pytest.mark.parametrize("usual", [40, 1000])
def test_rounding_does_not_hide_the_variance_of_tokens(usual):
    served = many(450, "served", tokens=usual - 2) + many(450, "served", tokens=usual + 2)
    held = many(51, "holdout", tokens=usual - 2) + many(49, "holdout", tokens=usual + 2)
    tokens = lift_at(served + held).measures["tokens"]
    assert tokens.low < 0 < tokens.high


def test_arms_that_have_not_varied_yet_are_not_certain():
    failed = lift_at(many(270, "served") + many(30, "holdout")).measures["failed_calls"]
    assert failed.low < -0.05 < 0.05 < failed.high


def test_counts_wait_for_enough_sessions_that_can_be_compared():
    apart = many(100, "served", holdout=0.0) + many(100, "holdout", holdout=1.0)
    calls = lift_at(apart + one("served", calls=50) + one("holdout", calls=2)).measures["calls"]
    assert (calls.difference, calls.low, calls.high) == (48, None, None)


def test_the_simulator_looks_at_the_same_intervals_as_the_command():
    sessions, counters = list(null.sessions_of(null.DRIFTING, 0, 600)), Counter()
    for session in sessions:
        success, failed_calls, calls, tokens = session.values
        counts = {"failed_calls": failed_calls, "calls": calls, "tokens": tokens}
        arm = "holdout" if session.held_out else "served"
        counters.update(one(arm, success, holdout=session.share, task_type=session.task_type, **counts))
    lift = lift_at(counters)
    for name, overall, of_type in list(null.looks_at(sessions))[-len(null.MEASURES) :]:
        assert overall.low is not None
        for seen, part in ((overall, lift), (of_type, lift.by_task_type[sessions[-1].task_type])):
            assert (seen.low, seen.high) == pytest.approx((part.measures[name].low, part.measures[name].high))


def test_harm_is_not_taken_for_help_when_served_users_abort_more():
    served = many(4100, "served", True) + many(400, "served", False) + many(5500, "served", status="aborted", calls=2)
    lift = lift_at(served + arm_with(0.5, 2000, "holdout"))
    assert (lift.served, lift.difference, lift.verdict) == (10_000, pytest.approx(-0.09), "hurts")


def test_help_is_not_taken_for_harm_when_held_out_users_abort_more():
    held = many(100, "holdout", True) + many(5, "holdout", False) + many(95, "holdout", status="aborted", calls=1)
    lift = lift_at(arm_with(0.71, 1800, "served") + held)
    assert (lift.difference, lift.verdict) == (pytest.approx(0.21), "helps")


@pytest.mark.parametrize("late_arm", ["served", "holdout"])
@pytest.mark.parametrize("settled", [True, False])
def test_failures_that_are_only_late_decide_nothing(late_arm, settled):
    prompt_arm = "holdout" if late_arm == "served" else "served"
    counters = arm_with(0.5, 1000, prompt_arm) + many(500, late_arm, True) + many(500, late_arm, settled=settled)
    lift = lift_at(counters, day=OPEN_DAYS)
    assert (abs(lift.difference), lift.verdict) == (0.5, "undecided")
    assert lift.low < 0 < lift.high
    lift = lift_at(counters, day=OPEN_DAYS + 1)
    assert (lift.difference, lift.verdict) == (0, "undecided")


def test_sessions_open_for_over_a_week_have_not_succeeded():
    counters = many(200, "served", True) + many(800, "served") + arm_with(0.5, 1000, "holdout")
    assert [lift_at(counters, day).verdict for day in (OPEN_DAYS, OPEN_DAYS + 1)] == ["undecided", "hurts"]


def complained_of(rate, count, arm, **silent):
    return many(round(rate * count), arm, False) + many(count - round(rate * count), arm, **silent)


@pytest.mark.parametrize("praise", [0, 20])
@pytest.mark.parametrize(
    ("served", "held", "verdict"), [(0.45, 0.1, "hurts"), (0.1, 0.45, "helps"), (0.3, 0.3, "undecided")]
)
def test_where_only_failures_are_reported_silence_is_success(served, held, verdict, praise):
    counters = complained_of(served, 900, "served") + complained_of(held, 300, "holdout") + many(praise, "served", True)
    lift = lift_at(counters, OPEN_DAYS + 1)
    assert (lift.verdict, lift.basis) == (verdict, "success")
    assert lift.difference == pytest.approx(held - served, abs=0.01)
    assert lift_at(counters, OPEN_DAYS).verdict == "undecided"  # complaints may still come


def test_sessions_that_vanish_are_no_successes_where_only_failures_are_reported():
    served = many(100, "served", False) + many(400, "served", settled=False) + many(500, "served")
    assert lift_at(served + complained_of(0.5, 1000, "holdout"), OPEN_DAYS + 1).difference == 0


@pytest.mark.parametrize(("measure", "served", "held"), [("failed_calls", 7, 1), ("calls", 12, 8)])
def test_harm_is_called_with_no_outcomes(measure, served, held):
    lift = lift_at(many(270, "served", **{measure: served}) + many(30, "holdout", **{measure: held}))
    assert (lift.verdict, lift.basis, lift.difference) == ("hurts", measure, None)


@pytest.mark.parametrize("day", [0, OPEN_DAYS + 1])
def test_a_stray_outcome_does_not_hide_harm(day):
    counters = many(270, "served", failed_calls=7) + many(30, "holdout", failed_calls=1)
    lift = lift_at(counters + one("served", True) + one("holdout", status="aborted"), day)
    assert (lift.verdict, lift.basis) == ("hurts", "failed_calls")


def test_a_slight_rise_in_calls_is_no_reason_to_pause():
    lift = lift_at(many(9000, "served", calls=21) + many(1000, "holdout", calls=20))
    assert (lift.measures["calls"].verdict, lift.verdict) == ("hurts", "undecided")


@pytest.mark.parametrize(("rate", "verdict"), [(0.55, "undecided"), (0.45, "hurts")])
def test_more_calls_are_harm_unless_success_looks_to_be_up(rate, verdict):
    assert lift_at(arm_with(rate, 900, "served", calls=10) + arm_with(0.5, 100, "holdout")).verdict == verdict


def test_calls_saved_by_giving_up_are_no_help():
    served = many(500, "served", calls=10) + many(500, "served", status="aborted", calls=2)
    lift = lift_at(served + many(1000, "holdout", calls=10))
    assert (lift.measures["calls"].difference, lift.verdict) == (-4, "undecided")


@pytest.mark.parametrize(
    "hundred",
    [
        arm_with(0.6, 90, "served") + arm_with(0.5, 10, "holdout"),
        many(45, "served", calls=2) + many(45, "served", calls=14) + many(10, "holdout", calls=9),
    ],
    ids=["success", "calls"],
)
def test_the_sessions_needed_are_about_those_that_give_a_verdict(hundred):
    def after(sessions):
        return lift_at(Counter({name: amount * round(sessions / 100) for name, amount in hundred.items()}))

    needed = after(500).sessions_needed
    assert f"About {needed:,} more sessions" in verdict_words(after(500))[1]
    assert after(500 + 0.8 * needed).verdict == "undecided"
    assert (after(550 + needed).verdict, after(550 + needed).sessions_needed) == ("helps", 0)


def test_no_number_of_sessions_decides_a_difference_of_nothing():
    lift = lift_at(arm_with(0.5, 900, "served") + arm_with(0.5, 100, "holdout"))
    assert lift.sessions_needed is None
    assert "too small" in verdict_words(lift)[1]
