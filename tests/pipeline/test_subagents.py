"""`lift` counts a session with all the sessions below it, whatever the order in which they arrive."""

import random
import time

import pytest

from tests.pipeline.harness import drained, index_of, learn, namespace_on, publish, running, settled
from tests.pipeline.test_archive import FAILING, PASSING, maintain
from warmstart_schemas.events import BriefingServed
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_worker.index.status import read_lift
from warmstart_worker.operations.forgetting import forget_session
from warmstart_worker.pipeline.batches import index_entries
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.pipeline.rebuild import rebuild

AT = time.time() - 60


def started(session_id, arm="served"):
    return BriefingServed(version=FORMAT_VERSION, session_id=session_id, at=AT, reason=arm, arm=arm, holdout=0.5)


FAMILY = [
    started("root"),
    settled("root", PASSING, at=AT),
    settled("child", FAILING, parent_id="root", at=AT),
    settled("child", FAILING, PASSING, parent_id="root", at=AT + 1),
    settled("grandchild", FAILING, FAILING, PASSING, parent_id="child", at=AT),
    settled("orphan", FAILING, parent_id="never arrives", at=AT),
    started("other", "holdout"),
    settled("other", PASSING, at=AT),
]


def counted(space):
    """The served and the held-out mean of calls, then of failed calls."""
    measures = read_lift(space).measures
    return [getattr(measures[name], arm) for name in ("calls", "failed_calls") for arm in ("served", "holdout")]


def test_any_order_and_a_rebuild_give_the_same_index(server, space):
    learn(space, *FAMILY)
    assert counted(space) == [6, 1, 3, 0]
    expected = index_of(space)
    for seed in range(6):
        other = namespace_on(server, f"order{seed}")
        for event in random.Random(seed).sample(FAMILY * 2, 2 * len(FAMILY)):
            learn(other, event)
        assert index_of(other) == expected
    maintain(rebuild, space)
    assert index_of(space) == expected


def test_workers_count_them_too(server, space):
    publish(space, *FAMILY)
    with running(server):
        drained(space)
    assert counted(space) == [6, 1, 3, 0]


def test_a_worker_that_dies_after_its_commit_loses_nothing(space):
    learn(space, *FAMILY[:2])
    publish(space, *FAMILY[2:])
    index_entries(space, space.events.take_new(100))
    assert counted(space) == [1, 1, 0, 0]
    catch_up(space)
    assert counted(space) == [6, 1, 3, 0]


@pytest.mark.parametrize(("gone", "left"), [("grandchild", [0, 1, 2, 3]), ("child", [0, 1])])
def test_forgetting_a_subagent_takes_its_work_back_exactly(server, space, gone, left):
    learn(space, *FAMILY[:5])
    forget_session(space, gone)
    learn(never := namespace_on(server, "never"), *(FAMILY[n] for n in left))
    assert index_of(space) == index_of(never)


def test_work_follows_a_session_that_names_another_parent(space):
    learn(space, *FAMILY)
    learn(space, settled("child", FAILING, PASSING, parent_id="other", at=AT + 2))
    assert counted(space) == [1, 6, 0, 3]


def test_parents_in_a_circle_count_each_other_once(space):
    learn(space, started("a"), settled("a", PASSING, parent_id="b"), settled("b", FAILING, parent_id="a"))
    learn(space, started("c", "holdout"), settled("c", PASSING, parent_id="c"))
    assert counted(space) == [2, 1, 1, 0]


def test_handing_more_work_to_subagents_pauses_serving(space):
    events = []
    for n in range(80):
        arm, calls = ("served", 9) if n % 2 else ("holdout", 3)
        events += [started(f"s{n}", arm), settled(f"s{n}", PASSING)]
        events.append(settled(f"s{n}-child", *[FAILING] * calls, parent_id=f"s{n}"))
    learn(space, *events)
    assert (read_lift(space).verdict, read_lift(space).paused) == ("hurts", True)
