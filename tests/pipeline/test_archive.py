"""Events leave Redis only for the archive, and everything that reads or erases the log reaches them there."""

import os
import shutil
import time

import pytest

from tests.pipeline.harness import backdate, drained, index_of, learn, namespace_on, publish, run, running, settled
from tests.servers import RedisServer, wait_until
from tests.sessions import READ, shell
from tests.trust.test_erasure import exported, in_files, saying
from warmstart.home import home
from warmstart.transport.address import resolve_address
from warmstart_worker.index.archive import archive_location, open_archive
from warmstart_worker.index.connection import connect
from warmstart_worker.index.status import read_status
from warmstart_worker.index.stores import ArchiveError, WrongArchiveError, store_at
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.operations.archiving import abandon_archive, archive_now
from warmstart_worker.operations.dropping import drop_namespace
from warmstart_worker.operations.forgetting import forget_session, forget_user
from warmstart_worker.pipeline.archiving import archive_if_free
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.pipeline.low_memory import shed_log
from warmstart_worker.pipeline.maintenance import maintenance
from warmstart_worker.pipeline.rebuild import rebuild
from warmstart_worker.pipeline.rescore import rescore

FAILING, PASSING = shell("pytest", "bash: pytest: command not found", 127), shell("python -m pytest", "1 passed")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("WARMSTART_ARCHIVE", str(tmp_path / "archive"))
    return tmp_path / "archive"


def in_redis(space):
    return space.server.xlen(space.keys.events)


def segments(folder):
    return sorted(folder.glob("*/*/*"))


def maintain(job, space):
    with maintenance(space) as turn:
        return job(space, turn)


def test_only_indexed_events_leave_redis_and_the_log_reads_the_same(space, folder):
    for batch in range(2):
        learn(space, *(settled(f"s{batch}-{n}", FAILING, PASSING) for n in range(5)))
        publish(space, settled(f"unread{batch}", READ))
        before, lines = [entry for page in space.events.pages() for entry in page], exported(space)
        assert (archive_now(space), in_redis(space)) == (5 + batch, 1)
        assert [entry for page in space.events.pages(size=2) for entry in page] == before
        assert (space.events.fetch([entry.id for entry in before]), exported(space)) == (before, lines)
    assert [entry for page in space.events.pages(before[1].id, before[7].id) for entry in page] == before[2:8]
    assert {path.stat().st_mode & 0o077 for path in folder.rglob("*")} == {0}


def test_a_session_that_goes_on_is_mined_with_its_archived_calls(server, space, folder):
    first, whole = settled("s", FAILING, at=1e9), settled("s", FAILING, PASSING, at=1e9 + 1)
    learn(plain := namespace_on(server, "plain"), first, whole)
    learn(space, first)
    archive_now(space)
    learn(space, whole, first)
    assert (index_of(space), in_redis(space)) == (index_of(plain), 1)


def test_a_rebuild_from_the_archive_alone_gives_the_same_index(space, folder):
    learn(space, *(settled(f"s{n}", FAILING, PASSING) for n in range(5)))
    before = index_of(space)
    archive_now(space)
    space.server.delete(*space.keys.index.all())
    maintain(rebuild, space)
    assert (index_of(space), in_redis(space)) == (before, 0)


def test_forgetting_reaches_the_archives_bytes_and_spares_a_user_who_shares_the_id(space, folder):
    learn(space, saying("quartz", "chat", user="one"), saying("basalt", "chat", user="two"), saying("gneiss", "alone"))
    archive_now(space)
    assert all(word in in_files(folder) for word in (b"quartz", b"basalt", b"gneiss"))
    forget_user(space, "one")
    forget_session(space, "alone")
    maintain(rebuild, space)
    for kept in (in_files(folder), exported(space)):
        assert [word in kept for word in (b"quartz", b"basalt", b"gneiss")] == [False, True, False]
    assert read_status(space).sessions == 1


def test_a_file_whose_writer_died_loses_nothing_and_is_not_left_behind(space, folder, monkeypatch):
    learn(space, saying("quartz", "a"), saying("basalt", "b"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("warmstart_worker.index.event_log.run_script", lambda *_: 1 / 0)
        archive_now(space)
    assert (in_redis(space), len(segments(folder))) == (2, 1)
    forget_session(space, "a")
    assert b"quartz" not in in_files(folder)


def test_a_writer_that_was_given_up_for_dead_cannot_list_its_deleted_file(space, folder, monkeypatch):
    learn(space, settled("s", READ))
    store = open_archive(space.server).store
    put = store.put
    monkeypatch.setattr(store, "put", lambda *arguments: (put(*arguments), space.events.delete_loose_files()))
    assert (archive_now(space), in_redis(space), segments(folder)) == (0, 1, [])


def test_the_retention_deletes_old_files_and_keeps_their_sessions(space, folder):
    backdate(space, 40, saying("quartz", "old"))
    backdate(space, 2, saying("basalt", "recent"))
    learn(space, saying("gneiss", "new"))
    archive_now(space)
    assert maintain(rescore, space).trimmed == 1
    assert (b"quartz" in in_files(folder), len(segments(folder))) == (False, 2)
    maintain(rebuild, space)
    assert read_status(space).sessions == 3


def test_dropping_a_namespace_deletes_its_files_alone(server, space, folder):
    for one, word in ((space, "quartz"), (namespace_on(server, "Default"), "basalt")):
        learn(one, saying(word, "s"))
        archive_now(one)
    drop_namespace(space)
    assert (b"quartz" in in_files(folder), b"basalt" in in_files(folder)) == (False, True)


@pytest.mark.parametrize("other", ["", "off", "elsewhere"])
def test_a_process_with_another_archive_says_so_and_loses_nothing(space, folder, monkeypatch, other):
    learn(space, settled("s", FAILING))
    archive_now(space)
    publish(space, settled("s", FAILING, PASSING), settled("bystander", READ))
    with monkeypatch.context() as patch:
        patch.setenv("WARMSTART_ARCHIVE", str(folder.with_name(other)) if other == "elsewhere" else other)
        for job in (catch_up, exported, archive_now, drop_namespace, lambda one: maintain(rebuild, one)):
            with pytest.raises(WrongArchiveError, match="WARMSTART_ARCHIVE"):
                job(space)
    assert (read_status(space).sessions, read_status(space).dead) == (2, 0)
    monkeypatch.setenv("WARMSTART_ARCHIVE", str(shutil.move(folder, folder.with_name("moved"))))
    catch_up(space)
    assert read_status(space).calls == 3


def test_events_stay_in_redis_while_the_archive_cannot_be_written_and_the_state_says_why(space, folder):
    learn(space, settled("s", READ))
    folder.write_text("a file is in the way")
    maintain(rescore, space)
    assert (in_redis(space), space.state().archive_error) == (1, None)  # nothing is old enough yet
    assert (archive_if_free(space, 0), in_redis(space)) == (0, 1)
    assert str(folder) in space.state().archive_error
    folder.unlink()
    assert (archive_if_free(space, 0), space.state().archive_error) == (1, None)


def test_a_lost_archive_stops_a_rebuild_until_it_is_abandoned(space, folder):
    learn(space, settled("s", READ))
    archive_now(space)
    shutil.rmtree(folder)
    with pytest.raises(ArchiveError, match="--abandon"):
        maintain(rebuild, space)
    abandon_archive(space.server)
    maintain(rebuild, space)
    assert read_status(space).sessions == 1


@pytest.mark.parametrize("has_archive", [True, False])
def test_a_full_server_sheds_events_only_if_it_has_no_archive(tmp_path, folder, monkeypatch, has_archive):
    if not has_archive:
        monkeypatch.delenv("WARMSTART_ARCHIVE")
    with RedisServer(tmp_path / "redis", "--appendonly", "no") as server:
        (space := namespace_on(server)).open()
        for _ in range(40):
            space.server.xadd(space.keys.events, {"json": os.urandom(200_000)})
        space.events.acknowledge([entry.id for entry in space.events.take_new(40)])
        space.server.config_set("maxmemory", WholeServer(space.server).memory()[0])
        shed_log(WholeServer(space.server), [space])
        state, logged = space.state(), sum(map(len, space.events.pages()))
        assert in_redis(space) < 40
        assert (logged == 40, logged + state.shed_events) == (has_archive, 40)
        assert has_archive or state.shed_at == pytest.approx(time.time(), abs=600)


def test_workers_archive_by_themselves_and_one_without_the_archive_does_not_start(server, space, folder):
    publish(space, settled("s", READ))
    with running(server, WARMSTART_TAIL_SECONDS="0.01", WARMSTART_LEASE_SECONDS="1"):
        drained(space)
        wait_until(lambda: not in_redis(space))
    refused = run("work", "--url", server.url, check=False, env=os.environ | {"WARMSTART_ARCHIVE": ""})
    assert (refused.returncode, "WARMSTART_ARCHIVE" in refused.stderr) == (1, True)


def test_only_the_embedded_server_has_an_archive_by_default(space):
    assert archive_location(connect(resolve_address(None))) == str(home() / "archive")
    assert archive_location(space.server) is None


@pytest.mark.parametrize("location", ["gs://bucket", "s3://", "s3://key:hunter2@bucket/x", "s3://[/"])
def test_a_location_that_is_neither_a_folder_nor_a_bucket_is_refused_unquoted(location):
    with pytest.raises(WrongArchiveError) as refusal:
        store_at(location)
    assert "hunter2" not in str(refusal.value)
