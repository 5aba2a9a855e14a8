"""Long sessions, many namespaces, and many things to learn."""

import msgspec
import pytest

from tests.pipeline.breadth import errors_without_a_hint, types_without_a_template
from tests.pipeline.harness import index_of, learn, namespace_on, publish, settled
from tests.servers import wait_until
from tests.sessions import READ, RUN, shell
from warmstart_worker.index.monitoring import read_vitals
from warmstart_worker.index.status import read_status
from warmstart_worker.pipeline import batches, ingest, long_session_delay, watched_namespaces
from warmstart_worker.pipeline.batches import index_batch, index_one_by_one
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.pipeline.dispatch import Dispatcher
from warmstart_worker.pipeline.worker import Worker


def turns(count):
    """A session's events, a call in each."""
    whole = settled("long", *(shell(f"cat part{n}.txt", f"part {n}") for n in range(count)))
    calls = (msgspec.structs.replace(call, position=n) for n, call in enumerate(whole.calls))
    return [msgspec.structs.replace(whole, calls=(call,), at=1e9 + n) for n, call in enumerate(calls)]


def deliver(space, event):
    publish(space, event)
    index_batch(space, [entry.id for entry in space.events.take_new(1)])


def work_until(space, condition, dispatcher=None):
    dispatcher, worker = dispatcher or Dispatcher(space.server), Worker(space.server)
    wait_until(lambda: (dispatcher.step(), worker.work(burst=True), condition())[2], 30)


def counting(monkeypatch, name):
    calls, original = [], getattr(ingest, name)
    monkeypatch.setattr(ingest, name, lambda *arguments: calls.append(1) or original(*arguments))
    return calls


def test_a_busy_long_session_is_not_mined_or_scrubbed_again_with_each_call(server, space, monkeypatch):
    monkeypatch.setattr(long_session_delay, "_SECONDS_PER_CALL", 1)
    mined, scrubbed, events = counting(monkeypatch, "mine_work"), counting(monkeypatch, "scrub"), turns(120)
    space.open()
    for event in events:
        deliver(space, event)
    assert (len(mined), read_status(space).backlog) == (50, 70)
    catch_up(space)
    assert (len(mined), len(scrubbed) <= len(events) + 1) == (51, True)
    learn(at_once := namespace_on(server, "other"), *events)
    assert index_of(space) == index_of(at_once)


@pytest.mark.parametrize("is_parking_lost", [False, True])
def test_a_resting_sessions_last_calls_are_served_with_no_further_event(space, monkeypatch, is_parking_lost):
    monkeypatch.setenv("WARMSTART_LEASE_SECONDS", "1" if is_parking_lost else "600")
    events = turns(103)
    learn(space, *events[:100])
    for event in events[100:]:
        deliver(space, event)
    if is_parking_lost:
        space.server.delete(space.keys.parked)
    work_until(space, lambda: read_status(space).backlog == 0)
    assert read_status(space).calls == 103


def test_idle_namespaces_cost_no_commands_of_their_own_and_a_bare_xadd_is_still_found(server, space, monkeypatch):
    monkeypatch.setattr(watched_namespaces, "_BUSY_SECONDS", 0)
    idle = [namespace_on(server, f"idle{n}") for n in range(40)]
    for one in idle:
        one.open()
    dispatcher = Dispatcher(space.server)
    dispatcher.step()
    before = space.server.info("stats")["total_commands_processed"]
    dispatcher.step()
    assert space.server.info("stats")["total_commands_processed"] - before < len(idle)
    for one in (idle[7], namespace_on(server, "new")):
        publish(one, settled("s", RUN))
        work_until(space, lambda one=one: read_status(one).templates, dispatcher)


def test_vitals_agree_with_the_status(server):
    spaces = served, waiting, unopened, damaged = [namespace_on(server, name) for name in "abcd"]
    for one in (served, waiting):
        one.server.xadd(one.keys.events, {"json": "{"})
        learn(one, settled("s", READ))
    for one in (waiting, unopened):
        publish(one, *(settled(f"s{n}", READ) for n in range(5)))
    waiting.events.take_new(1)
    waiting.events.delete(waiting.events.last_id())  # after which Redis has lost count
    damaged.server.set(damaged.keys.state, "text")
    expected = {served: (0, 1), waiting: (4, 1), unopened: (5, 0)}
    for one, vitals in zip(spaces[:3], read_vitals(served.server, "abcd"), strict=True):
        status = read_status(one)
        assert (vitals.backlog, vitals.dead) == (status.backlog, status.dead) == expected[one]
        assert vitals.view.templates == status.templates
        assert bool(vitals.oldest_pending_seconds) == bool(status.backlog)


def test_every_one_of_500_task_types_has_a_template(space, client):
    assert types_without_a_template(space, client, 500) == []


def test_every_one_of_400_errors_with_a_quorum_has_a_hint(space, client):
    assert errors_without_a_hint(space, client, 400) == []


def test_a_reclaimed_entry_is_decoded_before_its_attempt_is_counted_only_to_be_parked(space, monkeypatch):
    monkeypatch.setattr(long_session_delay, "_SECONDS_PER_CALL", 1)
    decoded, decode = [], batches.decode_event
    monkeypatch.setattr(batches, "decode_event", lambda fields: decoded.append(1) or decode(fields))
    space.open()
    for event in turns(51):  # the session begins to rest with its fiftieth call
        publish(space, event)
        index_one_by_one(space, [entry.id for entry in space.events.take_new(1)], may_park=True)
    assert (len(decoded), read_status(space).backlog, space.server.zcard(space.keys.parked)) == (1, 1, 1)
