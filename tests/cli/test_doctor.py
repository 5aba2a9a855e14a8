"""`doctor` says that all is well only when it is."""

import json

import pytest

from tests.pipeline.harness import backdate, learn, settled
from tests.sessions import READ, shell
from warmstart.transport.address import resolve_address
from warmstart_schemas.settings import Settings
from warmstart_schemas.wire import encode_event
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.operations.settings import apply_settings
from warmstart_worker.pipeline.spools import local_spool


@pytest.fixture
def found(cli, space):
    """Each finding's severity, on a server where all was well."""
    learn(space, settled("s", READ, user="one"))
    for role in ("work", "dispatch", "clock"):
        WholeServer(space.server).beat(f"{role} host 1", 600)
    assert "all is well" in cli("doctor").out
    return lambda: {finding["check"]: finding["severity"] for finding in json.loads(cli("doctor", "--json").out)}


@pytest.mark.parametrize(
    "command", [("CONFIG", "SET", "min-replicas-to-write", 1), ("ACL", "SETUSER", "default", "-@write")]
)
def test_it_proves_a_write(space, found, command):
    keys = set(space.server.keys())
    assert (found(), set(space.server.keys())) == ({}, keys)
    space.server.execute_command(*command)
    assert found() == {"writes": "problem"}


def test_no_clock_is_a_problem_unless_something_else_rescores(space, found):
    WholeServer(space.server).leave("clock host 1")
    assert found() == {"clock": "problem"}
    space.set_state(rescored_at=space.now())
    assert found() == {"clock": "notice"}


def test_a_spool_is_a_problem_only_if_it_cannot_be_sent(server, space, found):
    spool, event = local_spool(resolve_address(server.url), space.name), encode_event(settled("t", READ))
    spool.keep([event])
    assert (found(), len(spool)) == ({}, 0)
    spool.keep([event])
    space.server.execute_command("ACL", "SETUSER", "default", "-xadd")
    assert found() == {"spool": "problem"}


def test_dropped_events_are_a_problem_even_for_a_namespace_that_never_arrived(server, found, monkeypatch):
    spool = local_spool(resolve_address(server.url), "other")
    spool.keep([b"kept"])
    with monkeypatch.context() as patch:
        patch.setattr(spool, "_limit", 0)
        spool.keep([b"dropped"])
    assert found()["dropped"] == "problem"


def test_events_that_were_set_aside_are_shown_until_they_are_forgotten(cli, server, space, found):
    spool = local_spool(resolve_address(server.url), space.name)
    for user in ("one", "two"):
        spool.set_aside(encode_event(settled(f"of {user}", READ, user=user)), user, OSError("too large"))
    assert (found(), cli("status", "--json").json["set_aside"]) == ({"set_aside": "problem"}, 2)
    WholeServer(space.server).leave("work host 1")
    cli("forget", "--user", "one")
    assert [file.name[:3] for file in spool.set_aside_folder.iterdir()] == ["two"]


def test_a_backlog_that_live_workers_leave_is_a_problem(server, space, found):
    backdate(type(space)(space.server, "stuck"), 0.1, settled("t", READ))
    assert found() == {"backlog": "problem"}


def test_an_unreadable_namespace_hides_no_other_finding(space, found):
    space.server.set(space.keys.dead, "not a hash")
    space.server.config_set("maxmemory-policy", "allkeys-lru")
    assert found() == {"unreadable": "problem", "eviction": "problem"}


def test_status_and_doctor_say_when_sessions_name_nobody(cli, space, found):
    WholeServer(space.server).leave("work host 1")
    learn(space, settled("subagent", READ, parent_id="s"))
    assert "nobody" not in cli("status").out
    learn(space, settled("a", READ), settled("b", READ))
    assert "nobody is named in 2 sessions" in cli("status").out
    assert (cli("status", "--json").json["unnamed_sessions"], found()["users"]) == (2, "notice")


def test_status_says_how_many_fixes_wait_and_what_their_errors_cost(cli, space):
    assert "review" not in cli("status").out
    apply_settings(space, Settings(review=True))
    refused, forced = shell("shopctl sync", "error: the catalogue is out of date", 1), shell("shopctl sync --refresh")
    learn(space, *(settled(f"s{n}", refused, forced, user=f"user{n}") for n in range(4)))
    assert "1 fix, for errors met in 4 sessions" in cli("status").out
