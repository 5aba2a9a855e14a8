"""What is erased or has expired leaves every place that is ours, whoever runs what."""

import time

import pytest
from msgspec.structs import replace

from tests.pipeline.harness import backdate, index_of, learn, run, settled
from tests.pipeline.test_archive import folder, maintain  # noqa: F401
from tests.sessions import RUN, session, shell, write_sessions
from tests.trust.test_erasure import exported, in_files, saying
from warmstart.home import home
from warmstart.transport.address import resolve_address
from warmstart_schemas.hashing import session_key
from warmstart_schemas.items import Template
from warmstart_schemas.limits import DAY
from warmstart_schemas.settings import Settings
from warmstart_worker import servers
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.connection import connect
from warmstart_worker.index.dead_letters import dead_letters
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.status import read_status
from warmstart_worker.index.views import items_of
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.mining.digesting import digest_of
from warmstart_worker.mining.work import mine_work
from warmstart_worker.operations.archiving import archive_now
from warmstart_worker.operations.diagnosis import diagnose
from warmstart_worker.operations.forgetting import forget_user
from warmstart_worker.pipeline.ingest import Update, update_sessions
from warmstart_worker.pipeline.rebuild import rebuild
from warmstart_worker.pipeline.rescore import rescore, rescore_in_passing


@pytest.fixture
def embedded():
    servers.ensure_embedded()
    yield Namespace(connect(resolve_address(None)), "default")
    servers.stop_embedded()


def add_invalid(space, days_ago, word):
    space.server.xadd(
        space.keys.events, {"json": f"not json: {word}"}, id=f"{(time.time() - days_ago * DAY) * 1000:.0f}-*"
    )


@pytest.mark.parametrize("archive", ["", "off"], ids=["archived", "no archive"])
@pytest.mark.parametrize("command", ["learn", "sync"])
def test_expired_text_goes_for_someone_who_runs_no_process(embedded, tmp_path, monkeypatch, command, archive):
    monkeypatch.setenv("WARMSTART_ARCHIVE", archive)
    add_invalid(embedded, 41, "pumice")
    backdate(embedded, 40, saying("quartz", "old", user="one"))
    add_invalid(embedded, 21, "schist")
    backdate(embedded, 20, saying("basalt", "recent", user="one"))
    file = write_sessions(tmp_path / "f.jsonl", [session("s", RUN)]) if command == "learn" else tmp_path / "AGENTS.md"
    run(command, file, "-n", "default", check=False, cwd=tmp_path)
    kept = in_files(home())
    assert [word in kept for word in (b"pumice", b"About quartz", b"schist", b"basalt")] == [False, False, True, True]
    assert (len(dead_letters(embedded)), read_status(embedded).sessions) == (1, 2 + (command == "learn"))


def chore(word, session_id, days_ago, *more):
    calls = (shell(f"python -m pytest -q tests/test_{word}.py", "1 passed"), *more)
    at = time.time() - days_ago * DAY
    return settled(session_id, *calls, prompt=f"Test the {word} locale", user="one", outcome="success", at=at)


def own_examples(space):
    return {word for word in ("quartz", "basalt") for one in items_of(space, Template) if word in repr(one.steps)}


@pytest.mark.parametrize("archived", [False, True])
def test_examples_go_with_their_events_and_a_rebuild_agrees(embedded, archived):
    backdate(embedded, 40, chore("quartz", "old", 40))
    backdate(embedded, 20, chore("basalt", "an old transcript, learnt later", 50))
    learn(embedded)
    if archived:
        archive_now(embedded)
    assert own_examples(embedded) == {"quartz", "basalt"}
    maintain(rescore, embedded)
    assert own_examples(embedded) == {"basalt"}
    assert b"Test the quartz" not in in_files(home()) + exported(embedded)
    before = index_of(embedded)["digests"]
    maintain(rebuild, embedded)
    assert (index_of(embedded)["digests"], own_examples(embedded)) == (before, {"basalt"})


def test_a_session_that_outlasts_the_log_keeps_no_example_of_its_expired_turns(space):
    first = chore("quartz", "long", 100)
    later = chore("quartz", "long", 1, shell("ls"))
    backdate(space, 100, first)
    backdate(space, 1, replace(later, calls=later.calls[1:], user_turns=(), turn_positions=()))
    learn(space)
    assert own_examples(space) == {"quartz"}
    maintain(rescore, space)
    before = index_of(space)["digests"]
    maintain(rebuild, space)
    assert (index_of(space)["digests"], own_examples(space), read_status(space).calls) == (before, set(), 2)


def test_the_masked_steps_that_an_older_release_stored_do_not_expire(space):
    space.open()
    event = chore("quartz", "old", 40)
    digest = replace(digest_of("old", [event], mine_work([event], Settings())), senders=())
    update_sessions(Sessions(space), {session_key("old"): Update(adopted=digest)})
    maintain(rescore, space)
    assert index_of(space)["digests"][session_key("old")].work.examples


def test_a_pin_keeps_its_copy_of_an_expired_example(space, server):
    backdate(space, 40, chore("quartz", "old", 40))
    learn(space)
    (template,) = (one for one in items_of(space, Template) if "quartz" in repr(one.steps))
    space.set_state(rescored_at=time.time())  # or the command would expire it first
    run("pin", template.id, "--url", server.url)
    maintain(rescore, space)
    assert (space.events.first_id(), own_examples(space)) == (None, {"quartz"})


def test_a_dead_letter_expires_though_the_log_is_empty(space):
    add_invalid(space, 40, "pumice")
    learn(space)
    rescore_in_passing(space)
    assert dead_letters(space) == []


def test_a_command_rescores_once_a_day_and_never_where_processes_run(space):
    backdate(space, 40, saying("quartz", "old"))
    learn(space)
    (whole := WholeServer(space.server)).beat("clock host 1", 60)
    rescore_in_passing(space)
    assert not space.state().rescored_at
    whole.leave("clock host 1")
    rescore_in_passing(space)
    first = space.state().rescored_at
    rescore_in_passing(space)
    assert space.state().rescored_at == first > 0


@pytest.mark.parametrize("refused", [("bgsave",), ("bgrewriteaof",), ("bgsave", "bgrewriteaof")])
def test_forgetting_erases_all_that_is_ours_and_names_what_the_server_refused(space, server, folder, refused):  # noqa: F811
    learn(space, saying("quartz", "a", user="one"), saying("basalt", "b", user="two"))
    archive_now(space)
    space.server.save()
    space.server.execute_command("ACL", "SETUSER", "default", *(f"-{command}" for command in refused))
    with pytest.raises(RefusedError, match="server's own files") as told:
        forget_user(space, "one")
    assert {one for one in ("bgsave", "bgrewriteaof") if one.upper() in str(told.value)} == set(refused)
    for kept in (in_files(folder), exported(space)):
        assert (b"quartz" in kept, b"basalt" in kept) == (False, True)
    assert (b"quartz" in in_files(server.folder / "appendonlydir")) == ("bgrewriteaof" in refused)
    assert "erased" in {finding.check for finding in diagnose(space.server)}


def test_the_socket_folder_of_a_deep_home_goes_with_the_server(tmp_path, monkeypatch):
    monkeypatch.setenv("WARMSTART_HOME", str(tmp_path / ("long" * 40)))
    servers.ensure_embedded()
    servers.stop_embedded()
    assert not servers.server_socket().parent.exists()
    monkeypatch.setattr(servers, "server_program", lambda: None)
    with pytest.raises(RefusedError):
        servers.ensure_embedded()
    assert not servers.server_socket().parent.exists()
