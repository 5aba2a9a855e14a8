"""What is erased or has expired leaves every place that is ours, whoever runs what."""

import time

import pytest

from tests.pipeline.harness import backdate, learn, run
from tests.pipeline.test_archive import folder  # noqa: F401
from tests.sessions import RUN, session, write_sessions
from tests.trust.test_erasure import exported, in_files, saying
from warmstart.home import home
from warmstart.transport.address import resolve_address
from warmstart_schemas.limits import DAY
from warmstart_worker import servers
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.connection import connect
from warmstart_worker.index.dead_letters import dead_letters
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.status import read_status
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.operations.archiving import archive_now
from warmstart_worker.operations.diagnosis import diagnose
from warmstart_worker.operations.forgetting import forget_user
from warmstart_worker.pipeline.rescore import rescore_in_passing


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
