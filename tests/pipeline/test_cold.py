"""Digests that no vote reads leave Redis for the archive, and everything stays exact. `plain` never moves any."""

import itertools
import random
import shutil
import time

import pytest

from tests.pipeline.harness import backdate, drained, index_of, learn, namespace_on, publish, running, settled
from tests.pipeline.test_archive import FAILING, PASSING, folder, maintain, segments  # noqa: F401
from tests.servers import wait_until
from tests.sessions import READ, RECOVERY, RUN, WRITE
from tests.trust.test_erasure import exported, in_files, saying
from warmstart.transport.address import resolve_address
from warmstart_schemas.control import SettingsChanged
from warmstart_schemas.events import BriefingServed, OutcomeReported
from warmstart_schemas.hashing import session_key
from warmstart_schemas.limits import DAY
from warmstart_schemas.settings import Settings
from warmstart_worker.index import cold, sampling, stores
from warmstart_worker.index.archive_check import damage_in, try_reading
from warmstart_worker.index.connection import Redis
from warmstart_worker.index.postings import Postings
from warmstart_worker.index.sampling import read_own_samples
from warmstart_worker.index.sessions import Change, Sessions
from warmstart_worker.index.status import read_lift, read_status
from warmstart_worker.index.stores import ArchiveError
from warmstart_worker.index.views import read_view
from warmstart_worker.operations.archiving import abandon_archive, archive_now
from warmstart_worker.operations.forgetting import forget_session, forget_user
from warmstart_worker.pipeline import cooling
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.pipeline.maintenance import maintenance
from warmstart_worker.pipeline.rebuild import rebuild
from warmstart_worker.pipeline.refresh import refresh
from warmstart_worker.pipeline.rescore import rescore
from warmstart_worker.voting.contribution import SETTLED
from warmstart_worker.web.backend import Backend
from warmstart_worker.web.problems import RequestError
from warmstart_worker.web.tokens import Grant

pytestmark = pytest.mark.usefixtures("folder")
START = time.time() - 5 * DAY


@pytest.fixture
def all_idle(monkeypatch):
    """No session is in use, and every bucket of the directory is full."""
    monkeypatch.setattr(cooling, "kept_sessions", lambda: 0)
    monkeypatch.setattr(cooling, "sessions_in_use", lambda *_: set())
    monkeypatch.setattr(cold, "_FULL_BUCKET_BYTES", 0)


@pytest.fixture
def plain(server):
    return namespace_on(server, "plain")


def in_redis(space):
    return space.server.hlen(space.keys.index.sessions)


def exact_part(space):
    """All of the index but which postings are in Redis."""
    whole = index_of(space)
    return whole["digests"], whole["counters"], Sessions(space).count(), read_lift(space)


def bring_back(space):
    sessions = Sessions(space)
    stored = sessions.load([key for page in sessions.pages() for key in page])
    assert not sessions.commit([Change(one, one.record) for one in stored], space.policy_at_tip()[0])


def reported(session_id, outcome="failure", at=START + 900):
    return OutcomeReported(version=1, at=at, session_id=session_id, outcome=outcome)


def cold_files(space, archive):
    names = {one.name for one in Sessions(space).cold.log.segments()}
    return [file for file in segments(archive) if file.name in names]


def random_event(chance):
    session, at = chance.choice("abcdefghij"), START + chance.randrange(4 * DAY)
    if (kind := chance.random()) < 0.2:
        return reported(session, chance.choice(["success", "failure"]), at)
    if kind < 0.4:
        arm = chance.choice(["served", "holdout"])
        return BriefingServed(version=1, at=at, session_id=session, reason=arm, arm=arm, holdout=0.5)
    calls = chance.choice([(READ,), (READ, WRITE, RUN), RECOVERY])
    parent = {"c": "a", "d": "c", "e": "b"}.get(session)
    return settled(session, *calls, at=at, user=f"user{ord(session) % 4}", parent_id=parent)


@pytest.mark.parametrize("seed", range(2))
def test_any_history_gives_the_index_that_it_would_with_no_archive(space, plain, all_idle, seed):
    chance = random.Random(seed)
    for step in range(8):
        events, name = [random_event(chance) for _ in range(6)], chance.choice("abcdefghij")
        counts = []
        for one in (space, plain):
            learn(one, *events)
            if step == 5:
                counts.append(forget_user(one, "user1") if seed % 2 else forget_session(one, name))
        assert counts[:1] == counts[1:]
        if step in (2, 6):
            maintain(chance.choice([rebuild, rescore]), space)
        archive_now(space)
        assert (in_redis(space), exact_part(space)) == (0, exact_part(plain))
    bring_back(space)
    assert (index_of(space)["lists"], exact_part(space)) == (index_of(plain)["lists"], exact_part(plain))
    assert not space.server.exists(space.keys.index.folded)


def test_votes_stay_the_same_while_redis_stops_growing(space, plain, monkeypatch):
    monkeypatch.setenv("WARMSTART_KEPT_SESSIONS", "20")
    for bound in ("_LATEST_SESSIONS", "_LATEST_EXAMPLES", "_LATEST_OWN", "_MOST_WITNESSES"):
        monkeypatch.setattr(sampling, bound, 10)
    monkeypatch.setattr(sampling, "_FEW_OWN", 5)
    for one in (space, plain):
        one.decide(SettingsChanged(version=1, at=START, settings=Settings(max_templates=10)))
    sizes, days = [], [START + DAY * n for n in range(-1, 6)]
    for batch in range(3):
        numbers = range(batch * 110, batch * 110 + 110)
        events = [settled(f"s{n}", *RECOVERY, at=START + n * 1000, user=f"user{n % 5}") for n in numbers]
        learn(space, *events), learn(plain, *events)
        archive_now(space)
        sizes.append((in_redis(space), space.server.zcard(space.keys.index.postings)))
    assert sizes[1] == sizes[2] and in_redis(space) < 150
    maintain(rebuild, space)
    assert in_redis(space) < 150
    for one in (space, plain):
        refresh(one, START + 5 * DAY)
    assert read_view(space) == read_view(plain) and read_view(space).items
    owners = sorted({one.owner for one in index_of(plain)["digests"].values()})
    assert [*read_own_samples(Sessions(space), owners)] == [*read_own_samples(Sessions(plain), owners)]
    midnights = [at // DAY * DAY for at in days]
    trends = [Postings(one.server, one.keys.index).counts_between(SETTLED, midnights) for one in (space, plain)]
    assert trends[0] == trends[1] and sum(trends[0]) == 330


def test_a_new_session_does_not_need_the_archive_and_a_cold_one_waits_for_it(server, space, folder, all_idle):  # noqa: F811
    learn(space, settled("old", FAILING))
    archive_now(space)
    folder.rename(away := folder.with_name("away"))
    learn(space, settled("new", READ))
    with pytest.raises(ArchiveError):
        learn(space, reported("old"))
    with pytest.raises(RequestError) as refusal:
        Backend(resolve_address(server.url), server.url).may_report(Grant("agent", sender="user"), space.name, "old")
    assert refusal.value.status == 503
    away.rename(folder)
    catch_up(space)
    status = read_status(space)
    assert (status.sessions, status.dead, index_of(space)["digests"][session_key("old")].outcome) == (2, 0, "failure")


@pytest.mark.parametrize("which", [0, 1], ids=["records", "directory"])
def test_a_lost_file_delays_its_sessions_until_it_is_restored_or_given_up(space, plain, folder, all_idle, which):  # noqa: F811
    events = [settled("s0", FAILING, PASSING)]
    learn(space, *events), learn(plain, *events, reported("s0"))
    archive_now(space)
    cold_files(space, folder)[which].unlink()
    with pytest.raises(ArchiveError, match="lost digests"):
        learn(space, reported("s0"))
    try_reading([space], 10)
    assert damage_in(space)
    with pytest.raises(ArchiveError, match="--without-damaged"):
        maintain(rebuild, space)
    with maintenance(space) as turn:
        rebuild(space, turn, without_damaged=True)
    assert (exact_part(space), damage_in(space)) == (exact_part(plain), None)


def test_a_commit_is_refused_if_its_session_moved_after_it_was_read(space, all_idle):
    space.open()
    sessions, key = Sessions(space), session_key("s")
    reads = sessions.load([key])  # as new
    for event in (settled("s", FAILING), reported("s")):
        learn(space, event)
        reads += sessions.load([key])
        archive_now(space)
        reads += sessions.load([key])
    before = exact_part(space)
    for stale in reads[:-1]:
        assert sessions.commit([Change(stale, reads[1].record)], "") == [key]
    assert exact_part(space) == before


def test_forgetting_erases_a_cold_session_its_children_and_every_older_copy(space, folder, all_idle):  # noqa: F811
    learn(space, saying("quartz", "one", user="ann"), saying("basalt", "child", parent_id="one"))
    learn(space, saying("gneiss", "other", user="bob"))
    archive_now(space)
    learn(space, reported("one"))
    archive_now(space)
    copies = [
        one.fields[b"record"] for page in Sessions(space).cold.log.pages() for one in page if b"key" in one.fields
    ]
    assert (len(copies), forget_user(space, "ann")) == (3, 2)
    raw = b"".join(file.read_bytes() for file in segments(folder))
    assert [raw.count(session_key(one).encode() + b"\xc4\x06record") for one in ("one", "child", "other")] == [0, 0, 1]
    assert [word in in_files(folder) for word in (b"quartz", b"basalt", b"gneiss")] == [False, False, True]
    learn(space, reported("one"))
    assert read_status(space).sessions == Sessions(space).count() == 1


def test_a_cold_sessions_examples_expire_with_its_events_and_it_is_still_exported(space, folder, all_idle):  # noqa: F811
    space.open()
    backdate(space, 400, settled("old", READ, WRITE, RUN, at=time.time() - 400 * DAY, prompt="Mend quartz", user="ann"))
    catch_up(space)
    archive_now(space)
    assert b"quartz" in in_files(folder) and index_of(space)["digests"][session_key("old")].work.examples
    maintain(rescore, space)
    assert (in_redis(space), read_status(space).sessions) == (0, 1)
    assert b"quartz" not in in_files(folder) and b'"session_id":"old"' in exported(space)
    before = exact_part(space)
    maintain(rebuild, space)
    assert exact_part(space) == before
    assert segments(folder) == cold_files(space, folder)


class Killed(BaseException):
    pass


def test_a_move_can_be_killed_before_any_of_its_writes(server, all_idle, monkeypatch):
    events = [settled("a", FAILING, PASSING)]
    learn(plain := namespace_on(server, "plain"), *events, reported("a"))
    writes_left = [-1]

    def mortal(write):
        def wrapped(*arguments, **options):
            writes_left[0] -= 1
            if writes_left[0] == 0:
                writes_left[0] = -1
                raise Killed
            return write(*arguments, **options)

        return wrapped

    monkeypatch.setattr(stores._Folder, "put", mortal(stores._Folder.put))
    monkeypatch.setattr(Redis, "evalsha", mortal(Redis.evalsha))
    monkeypatch.setattr("warmstart_worker.pipeline.maintenance.Maintenance.take", lambda _: True)
    for step in itertools.count(1):
        learn(space := namespace_on(server, f"killed{step}"), *events)
        writes_left[0] = step
        try:
            archive_now(space)
        except Killed:
            pass
        else:
            break
        learn(space, reported("a"))
        archive_now(space)
        assert (in_redis(space), exact_part(space)) == (0, exact_part(plain))
        space.server.delete(space.keys.index.filter)
    assert step > 10


def test_workers_move_digests_by_themselves_and_late_reports_reach_them(server, space):
    space.open()
    publish(space, *(settled(f"s{n}", READ, at=START + n, user="ann") for n in range(700)))
    with running(server, WARMSTART_KEPT_SESSIONS="50", WARMSTART_TAIL_SECONDS="0.2", WARMSTART_LEASE_SECONDS="2"):
        wait_until(lambda: space.server.exists(space.keys.index.cold.segments), 60)
        publish(space, *(reported(f"s{n}") for n in range(700)))
        assert drained(space).sessions == 700
    assert space.server.hget(space.keys.index.totals, "outcome:failure") == b"700"


def test_abandoning_the_archive_takes_its_cold_sessions_out_of_the_totals(server, space, folder, all_idle, monkeypatch):  # noqa: F811
    learn(space, settled("cold", READ))
    archive_now(space)
    learn(space, settled("warm", READ))
    shutil.rmtree(folder)
    monkeypatch.delenv("WARMSTART_ARCHIVE")
    abandon_archive(space.server)
    assert read_status(space).sessions == 1
    learn(space, settled("cold", READ))
    assert read_status(space).sessions == 2
