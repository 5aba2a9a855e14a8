import time

import pytest

from tests.pipeline.harness import learn, namespace_on, publish, settled
from tests.servers import wait_until
from tests.sessions import READ, RUN
from warmstart_schemas.keys import GROUP, Keys
from warmstart_worker.index.status import read_status
from warmstart_worker.pipeline import dispatch
from warmstart_worker.pipeline.batches import BATCH_ENTRIES
from warmstart_worker.pipeline.dispatch import Dispatcher
from warmstart_worker.pipeline.jobs import JobQueue
from warmstart_worker.pipeline.watched_namespaces import Roster
from warmstart_worker.pipeline.worker import Worker

DAMAGE = {
    "its group is deleted": lambda space: space.server.xgroup_destroy(space.keys.events, GROUP),
    "its stream is deleted": lambda space: space.server.delete(space.keys.events),
    "its stream is overwritten": lambda space: space.server.set(space.keys.events, "text"),
    "its state is overwritten": lambda space: space.server.set(space.keys.state, "text"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_namespace_does_not_stop_the_others(server, space, damage):
    dispatcher, worker, other = Dispatcher(space.server), Worker(space.server), namespace_on(server, "other")
    learn(space, settled("s", READ))
    dispatcher.step()
    space.mark_stale()
    DAMAGE[damage](space)
    publish(other, settled("s", RUN))

    def served():
        dispatcher.step()
        worker.work(burst=True)
        return read_status(other).templates

    assert wait_until(served, 20) == 1


@pytest.mark.parametrize(("backlog", "is_refreshed"), [(1, True), (10 * BATCH_ENTRIES, False)])
def test_workers_that_are_behind_catch_up_before_they_refresh_the_view(space, monkeypatch, backlog, is_refreshed):
    monkeypatch.setattr(dispatch, "_BEHIND_SECONDS", 3600)
    learn(space, settled("s", READ))
    publish(space, *(settled(f"s{n}", READ) for n in range(backlog)))
    dispatcher = Dispatcher(space.server)
    for _ in range(10):
        dispatcher.step()
    space.set_state(view_seconds=1000, view_at=time.time() - 20_000)
    space.mark_stale()
    dispatcher.step()
    assert ("refresh" in [job.args[0] for job in JobQueue(space.server).queue.jobs]) == is_refreshed


def test_a_new_stream_is_found_though_another_key_goes_at_the_same_moment(server, space):
    space.open()
    space.server.set("a job", "")
    roster = Roster(space.server, lambda _: None)
    roster.search(lambda: None)
    space.server.delete("a job")
    space.server.xadd(Keys("new").events, {"json": "{}"})
    roster.search(lambda: None)
    assert "new" in roster.spaces
