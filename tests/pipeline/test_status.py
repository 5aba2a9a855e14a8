from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.pipeline.harness import backdate, learn, namespace_on, publish, settled
from tests.sessions import READ
from warmstart_worker.index import dead_letters as dead
from warmstart_worker.index import monitoring, status
from warmstart_worker.index.streams import Entry
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.operations import curation


def test_each_of_many_namespaces_has_its_own_status(server, monkeypatch):
    monkeypatch.setattr(monitoring, "_NAMESPACES_PER_CALL", 4)
    spaces = [namespace_on(server, name) for name in ("idle", "unread", "pending", "paused", "old", "unopened")]
    idle, unread, pending, paused, old, unopened = spaces
    backdate(old, 3, settled("older", READ))
    for space in spaces[:-1]:
        learn(space, settled("s", READ))
    for space in (unread, pending, unopened):
        publish(space, settled("t", READ))
    pending.events.take_new(1)
    curation.pause(paused, "a test paused it")
    dead.bury(idle, Entry("1-1", {b"json": b"{"}), "invalid")

    found = status.read_statuses(WholeServer(idle.server), spaces, by_minute := Counter())
    assert [one.namespace for one in found] == [space.name for space in spaces]
    waiting = {one.namespace: (one.unread, one.pending) for one in found if one.backlog}
    assert waiting == {"unread": (1, 0), "pending": (0, 1), "unopened": (1, 0)}
    assert [one.namespace for one in found if one.oldest_pending_seconds] == [*waiting]
    assert [(one.namespace, one.paused_because) for one in found if one.paused] == [("paused", "a test paused it")]
    assert [(one.dead, one.sessions) for one in found] == [(1, 1), (0, 1), (0, 1), (0, 1), (0, 2), (0, 0)]
    assert [one.namespace for one in found if one.rescore_overdue] == ["old"]
    assert by_minute.total() == 6


@pytest.mark.parametrize("key", ["events", "control", "dead", "state", "meters"])
def test_a_damaged_namespace_is_set_apart(server, space, key):
    learn(space, settled("s", READ))
    damaged = namespace_on(server, "damaged")
    space.server.set(getattr(damaged.keys, key), "text")
    unreadable, sound = status.read_statuses(WholeServer(space.server), [damaged, space])
    assert (unreadable, sound.sessions) == (status.Unreadable("damaged", "one of its keys has the wrong type"), 1)


def test_letters_retried_by_several_callers_at_once_go_back_once(space):
    space.open()
    letters = [dead.bury(space, Entry(f"1-{number}", {b"json": b"{"}), "invalid") for number in range(60)]
    with ThreadPoolExecutor(4) as threads:
        moved = [one for ids in threads.map(lambda _: dead.retry(space, letters), range(4)) for one in ids]
    assert (len(moved), space.server.xlen(space.keys.events), dead.drop(space, letters)) == (60, 60, 0)
    space.server.xadd(space.keys.events, {"json": "a newcomer"})
    learn(space)
    assert (len(dead.failed_again(space, moved)), len(dead.dead_letters(space))) == (60, 61)
