import pytest

from tests.pipeline.harness import learn, settled
from tests.sessions import chat, tool
from warmstart_schemas.limits import DAY
from warmstart_schemas.thresholds import TEMPLATE_HALF_LIFE_DAYS, TEMPLATE_HALF_LIFE_TRIALS
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.voting.contribution import Trial
from warmstart_worker.voting.evidence import (
    Record,
    belief_in,
    is_beaten,
    records_of,
)

NOW = 1000.5 * DAY


def trials(template, tenths, count, rival="", at=NOW):
    """So many tenths of them succeed."""
    return [Trial(template, number % 10 < tenths, rival, at) for number in range(count)]


def belief(served=(), **changes):
    usual = {"successes": 3, "failures": 0, "unknown": 0, "typicality": 1.0, "freshness": 1.0}
    return belief_in(**usual | changes, record=records_of(served, NOW).get("a", Record()))


def test_a_trial_halves_in_weight_with_age():
    month_ago = NOW - TEMPLATE_HALF_LIFE_DAYS * DAY
    record = records_of([Trial("a", False, "", NOW), Trial("a", True, "", month_ago)], NOW)["a"]
    assert (record.failures, record.successes) == pytest.approx((1, 0.5), abs=0.002)
    assert record.last_success == month_ago


def test_age_goes_by_whole_days():
    midnight = NOW // DAY * DAY
    record = records_of([Trial("a", True, "", midnight), Trial("a", False, "", midnight - 1)], NOW)["a"]
    assert record.successes == 1
    assert record.failures < 0.98


def test_only_a_templates_own_later_trials_discount_a_trial():
    old = trials("a", 10, 1)
    assert records_of(trials("a", 0, TEMPLATE_HALF_LIFE_TRIALS) + old, NOW)["a"].successes == pytest.approx(0.5)
    assert records_of(trials("b", 0, TEMPLATE_HALF_LIFE_TRIALS) + old, NOW)["a"].successes == 1


@pytest.mark.parametrize("worse", [{"successes": 1}, {"failures": 2}, {"typicality": 0.3}, {"freshness": 0.5}])
def test_the_score_rises_with_success_typicality_and_recency(worse):
    assert belief(**worse).score < belief().score


def test_an_unknown_outcome_is_worth_less_than_a_success_and_more_than_a_failure():
    assert belief(failures=5).score < belief(unknown=5).score < belief(successes=8).score


def test_trials_outweigh_any_number_of_sources():
    assert belief(trials("a", 2, 60), successes=100_000).mean < 0.4


def test_one_lucky_session_does_not_outrank_a_long_good_record():
    assert belief(successes=1).score < belief(trials("a", 7, 200), successes=1).score


def test_much_use_does_not_make_up_for_failing_more():
    assert belief(trials("a", 6, 5000)).score < belief(trials("a", 8, 50)).score


def test_a_template_that_does_clearly_worse_than_its_rival_is_retired():
    records = records_of(trials("a", 3, 60, rival="b") + trials("b", 8, 200, rival="a"), NOW)
    assert is_beaten("a", records)
    assert not is_beaten("b", records)


@pytest.mark.parametrize(
    "own",
    [[], trials("a", 0, 19, rival="b"), trials("a", 7, 60, rival="b"), trials("a", 3, 60), trials("a", 3, 60, "gone")],
    ids=["untried", "too few trials", "not clearly worse", "never in contest with it", "its rival is gone"],
)
def test_a_template_is_not_retired_without_a_clear_defeat(own):
    assert not is_beaten("a", records_of(own + trials("b", 8, 200), NOW))


def test_a_retired_template_comes_back_when_its_rival_goes_bad():
    history = trials("b", 8, 5000) + trials("a", 4, 60, rival="b")
    assert is_beaten("a", records_of(history, NOW))
    assert not is_beaten("a", records_of(trials("b", 1, 200) + history, NOW))


def test_a_retired_template_comes_back_once_its_defeat_is_old():
    history = trials("b", 8, 500) + trials("a", 4, 60, rival="b", at=NOW - 150 * DAY)
    assert not is_beaten("a", records_of(history, NOW))


def test_being_served_is_counted_but_never_ranks(space, client):
    learn(space, *(settled(f"s{n}", tool("get_order"), outcome="success", task_type="orders") for n in range(3)))
    before = client.top("orders")
    for number in range(30):
        client.settle(f"repeat{number}", _repeat_of(client.start(f"repeat{number}", "orders")), task_type="orders")
    catch_up(space)
    after = client.top("orders")
    assert (before.usage_count, after.usage_count) == (0, 30)
    assert (after.score, after.sessions) == (pytest.approx(before.score, abs=0.02), before.sessions)


def _repeat_of(briefing):
    return chat(*(tool(step.tool) for step in briefing.template.steps))
