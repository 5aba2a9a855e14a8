"""What goes with failure. `benchmarks/simulation/contrasts.py` measures the same rates over more runs."""

import random

import pytest

from benchmarks.simulation.contrasts import PLANTS, Fleet, SupportFleet
from tests.pipeline.harness import settled
from tests.sessions import tool
from warmstart_schemas.settings import Settings
from warmstart_worker.kinds.insight.contrasts import calls_going_with_failure
from warmstart_worker.kinds.insight.findings import insights_of
from warmstart_worker.kinds.insight.tables import Table, chance_of_so_many, difference
from warmstart_worker.mining.digesting import digest_of
from warmstart_worker.mining.work import mine_work
from warmstart_worker.voting.likeness import Likeness

LOOK, TRANSFER, RESET = map(tool, ("get_line", "transfer_to_human", "reset_apn"))
DATA, PICTURES, SIM = "My phone has no mobile data", "Picture messages will not send", "The SIM card is locked"


def sessions_of(*groups):
    """Each group is a prompt, some calls, and how many such sessions fail and succeed."""
    events = [
        settled(f"{prompt} {number} {outcome} {n}", *calls, prompt=prompt, outcome=outcome)
        for number, (prompt, calls, *counts) in enumerate(groups)
        for outcome, count in zip(("failure", "success"), counts, strict=True)
        for n in range(count)
    ]
    return Fleet([digest_of(one.session_id, [one], mine_work([one], Settings())) for one in events]).sessions


def test_a_call_that_fails_in_two_tasks_and_is_right_in_a_third_is_shown_for_the_two():
    wrong = [(task, *way) for task in (DATA, PICTURES) for way in (([LOOK, TRANSFER], 17, 0), ([LOOK, RESET], 8, 22))]
    sessions = sessions_of(*wrong, (SIM, [LOOK, TRANSFER], 0, 38), (SIM, [LOOK], 20, 2))
    (found,) = insights_of(sessions).contrasts
    counts = found.failed, found.sessions, found.others_failed, found.others
    assert (found.what, counts, 0 < found.low < found.difference < found.high <= 1) == (
        TRANSFER[0],
        (34, 34, 16, 60),
        True,
    )
    avoided = calls_going_with_failure(sessions, Likeness(sessions))
    assert {one.digest.session_id[:4] for one in sessions if avoided.get(one.key) == {TRANSFER[0]}} == {"My p", "Pict"}


def test_a_call_that_only_the_harder_task_makes_is_not_blamed():
    hard = (DATA, [LOOK, RESET], 40, 10), (DATA, [LOOK], 8, 2)
    assert insights_of(sessions_of(*hard, (SIM, [LOOK, RESET], 1, 9), (SIM, [LOOK], 5, 45))).contrasts == []


def test_an_order_and_an_error_are_shown_too():
    locked = ("get_bill", {}, "Error: the account is locked")
    orders = (DATA, [RESET, LOOK], 18, 2), (DATA, [LOOK, RESET], 2, 18)
    found = insights_of(sessions_of(*orders, (SIM, [LOOK, locked], 15, 1), (SIM, [LOOK], 2, 18))).contrasts
    assert [one.what for one in found] == ["reset_apn before get_line", "get_bill: the account is locked"]


def test_chance_is_seldom_shown_and_thirty_points_are_mostly_found():
    fleet = SupportFleet(chance := random.Random(0))
    assert sum(bool(fleet.shuffled(chance)) for _ in range(40)) <= 2
    assert sum(PLANTS["call"] in fleet.dealt(chance, PLANTS["call"]) for _ in range(20)) >= 16


def test_the_statistics_agree_with_published_examples():
    """Fisher's tea tasting, and example (a) of Newcombe's paper of 1998: 56 of 70 against 48 of 80."""
    assert chance_of_so_many([Table(8, 4, 4, 3)]) == pytest.approx(17 / 70)
    assert chance_of_so_many([Table(8, 4, 4, 4)] * 2) == pytest.approx(1 / 70**2)
    assert difference([Table(150, 104, 70, 56)], 0.025) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)
