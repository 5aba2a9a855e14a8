"""The nightly job, the log's retention and the rebuild."""

import time
from datetime import UTC, datetime
from datetime import time as time_of_day

import pytest

from tests.pipeline.harness import backdate, index_of, learn, lessons_of, publish, settled
from tests.sessions import READ, RECOVERY, RUN, SEARCH, WRITE, tool
from warmstart_schemas.events import OutcomeReported
from warmstart_schemas.hashing import session_key
from warmstart_schemas.settings import Settings
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.status import read_status
from warmstart_worker.mining import work
from warmstart_worker.operations.curation import templates_of
from warmstart_worker.operations.settings import apply_settings
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.pipeline.clock import Clock, last_due
from warmstart_worker.pipeline.jobs import JobQueue
from warmstart_worker.pipeline.maintenance import maintenance
from warmstart_worker.pipeline.rebuild import rebuild
from warmstart_worker.pipeline.rescore import rescore
from warmstart_worker.pipeline.worker import Worker

DAY = 86_400
THREE = time_of_day(3)


def run(job, space, now=None, on_progress=None):
    with maintenance(space, on_progress) as turn:
        return job(space, turn, now)


def log_length(space):
    return space.server.xlen(space.keys.events)


def test_scores_decay_with_age(space):
    learn(space, settled("s", RUN, outcome="success"))
    (fresh,) = templates_of(space)
    run(rescore, space, time.time() + 30 * DAY)
    (aged,) = templates_of(space)
    assert (aged.evidence.recency, aged.score < fresh.score, log_length(space)) == (0.5, True, 1)


def test_the_index_is_pruned_to_its_bound_without_losing_a_rare_type(space):
    apply_settings(space, Settings(max_templates=6))
    things = [a + b for a in "abcde" for b in "wxyz"]
    busy = (settled(f"{one}{n}", tool(f"get_{one}"), prompt=one, outcome="success") for one in things for n in range(3))
    learn(space, *busy)
    learn(space, *(settled(f"r{n}", SEARCH, at=n + 1) for n in range(3)))
    assert sorted(template.task_type for template in templates_of(space)) == ["mixed"] * 5 + ["research"]


def test_digests_outlive_the_trim_and_a_rebuild(space):
    backdate(space, 40, *(settled(f"old{n}", *RECOVERY) for n in range(3)))
    learn(space, settled("new", *RECOVERY))
    totals, lessons = space.server.hgetall(space.keys.index.totals), read_status(space).lessons
    assert (run(rescore, space).trimmed, log_length(space)) == (3, 1)
    assert (space.server.hgetall(space.keys.index.totals), read_status(space).lessons) == (totals, lessons)
    before = index_of(space)
    run(rebuild, space)
    assert index_of(space) == before


def test_the_trim_spares_unprocessed_entries_and_active_sessions(space):
    backdate(space, 50, settled("finished", READ))
    backdate(space, 45, settled("active", READ))
    catch_up(space)
    backdate(space, 40, settled("unread", READ))
    assert run(rescore, space).trimmed == 2
    catch_up(space)
    assert read_status(space).sessions == 3

    space.server.flushall()
    backdate(space, 50, settled("finished", READ))
    backdate(space, 45, settled("active", READ))
    learn(space, settled("active", READ, WRITE))
    assert (run(rescore, space).trimmed, log_length(space)) == (1, 2)


@pytest.mark.parametrize("resent", [(READ, WRITE, RUN), (SEARCH,)])
def test_a_session_that_returns_after_the_trim_keeps_its_calls_and_counts_each_once(space, resent):
    backdate(space, 40, settled("s", READ, WRITE))
    catch_up(space)
    run(rescore, space)
    learn(space, settled("s", *resent))
    learn(space, OutcomeReported(version=1, session_id="s", at=time.time(), outcome="success"), settled("s", *resent))
    status, before = read_status(space), index_of(space)
    assert (status.sessions, status.calls, status.outcomes) == (1, 3, {"success": 1})
    assert {"read_file", "write_file"} < set(before["digests"][session_key("s")].work.actions)
    run(rebuild, space)
    assert index_of(space) == before


def test_a_rebuild_needs_only_the_log(space):
    learn(space, *(settled(f"s{n}", *RECOVERY) for n in range(4)))
    before = index_of(space)
    space.server.delete(space.keys.index.postings, space.keys.view, space.keys.state)
    space.server.hset(space.keys.index.sessions, next(iter(before["digests"])), b"damaged")
    space.server.hset(space.keys.index.totals, "sessions", 99)
    run(rebuild, space)
    assert index_of(space) == before


def test_better_mining_improves_old_sessions_while_agents_are_served(space, client, monkeypatch):
    learn(space, *(settled(f"s{n}", RUN) for n in range(70)))
    monkeypatch.setattr(work, "task_type", lambda _: "research")
    seen, late = [], iter(range(3))

    def meanwhile():
        seen.append(client.top("code") or client.top("research"))
        if (number := next(late, None)) is not None:
            learn(space, settled(f"late{number}", RUN))

    run(rebuild, space, on_progress=meanwhile)
    assert min(template.sessions for template in seen) == 70
    assert (client.top("code"), client.top("research").sessions, read_status(space).sessions) == (None, 73, 73)


def test_a_rebuild_that_dies_leaves_the_live_index_alone(space):
    learn(space, *(settled(f"s{n}", RUN) for n in range(70)))
    before = index_of(space)

    def die_halfway():
        if space.server.exists(Sessions(space, live=False).keys.sessions):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(rebuild, space, on_progress=die_halfway)
    assert (index_of(space), space.server.exists(*space.keys.staging.all())) == (before, 0)


def test_sessions_committed_during_a_rescore_are_kept(space):
    learn(space, settled("s", *RECOVERY))
    late = iter(range(2))
    run(rescore, space, on_progress=lambda: learn(space, settled(f"late{next(late)}", *RECOVERY)))
    assert (read_status(space).sessions, lessons_of(space)[0].sessions) == (3, 3)


@pytest.mark.parametrize(
    ("now", "due"), [("2027-01-02T02:59", "2027-01-01T03:00"), ("2027-01-02T03:00", "2027-01-02T03:00")]
)
def test_the_night_that_is_due(now, due):
    now, due = (datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() for text in (now, due))
    assert last_due(THREE, now) == due


def test_several_clocks_rescore_once_a_night_and_make_up_for_downtime(space):
    learn(space, settled("s", RUN))
    space.set_state(rescored_at=time.time() - 5 * DAY)
    clocks, jobs = [Clock(space.server, THREE) for _ in range(3)], JobQueue(space.server)

    def tick():
        for clock in clocks:
            clock.tick(time.time())
        return len(jobs)

    assert tick() == 1
    space.server.delete(space.keys.lease("nightly"))  # as if that job had been lost, and its lease had run out
    assert tick() == 2
    publish(space, settled("t", RUN))
    worker = Worker(space.server)
    worker.perform(jobs.queue.jobs[0])
    rescored_at = space.state().rescored_at
    worker.work(burst=True)
    assert time.time() - DAY < rescored_at == space.state().rescored_at
    space.server.delete(space.keys.lease("nightly"))
    assert tick() == 0


def test_jobs_that_killed_workers_left_are_swept(space):
    jobs = JobQueue(space.server)
    jobs.add("refresh", "default", ["token"])
    assert (jobs.sweep(time.time()), jobs.sweep(time.time() + DAY)) == (0, 1)
