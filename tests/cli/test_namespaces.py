"""Commands say which namespace they mean, and a mistyped one is not created."""

import re
import shlex

import pytest

from tests.pipeline.harness import learn, namespace_on, settled
from tests.sessions import READ, chat
from warmstart_worker.index.dead_letters import dead_letters
from warmstart_worker.operations import curation


@pytest.fixture
def billing(server, space):
    """It has a dead letter, and so has `default`."""
    for one in (space, billing := namespace_on(server, "billing")):
        one.server.xadd(one.keys.events, {"json": "{"})
        learn(one, settled("s", READ))
    return billing


@pytest.mark.parametrize("command", ["status", "rescore", "rebuild", "dead list", "dead retry", "dead drop --all"])
def test_a_mistyped_namespace_is_refused_and_not_created(cli, billing, command):
    ran = cli(*command.split(), "-n", "biling")
    assert (ran.code, "Did you mean `--namespace billing`?" in ran.err) == (1, True)
    assert billing.server.keys("*biling*") == []
    assert "billing" in cli(*command.split(), "-n", "billing").out


def test_a_script_may_ask_about_a_namespace_before_its_first_event(cli, billing):
    ran = cli("status", "--json", "-n", "new")
    assert (ran.json["sessions"], "no namespace new" in ran.err) == (0, True)


def test_printed_commands_act_on_the_namespace_that_they_were_printed_for(cli, space, billing):
    curation.pause(billing, "a test paused it")
    printed = "".join("".join(cli(*words, "-n", "billing")[1:]) for words in (["status"], ["lift"], ["dead", "list"]))
    for command in re.findall("`warmstart ([^`]+)`", printed):
        cli(*shlex.split(command))
    assert (billing.policy().pause, dead_letters(billing), len(dead_letters(space))) == (None, [], 1)


def test_one_damaged_namespace_leaves_the_others_listed(cli, billing):
    billing.server.set(billing.keys.dead, "not a hash")
    damaged, sound = cli("namespaces", "--json").json
    assert ("wrong type" in damaged["unreadable"], sound["sessions"]) == (True, 1)
    assert "unreadable" in cli("namespaces").out


def test_a_namespace_is_dropped_only_by_its_name_and_with_yes(cli, space, billing, monkeypatch):
    monkeypatch.setenv("WARMSTART_NAMESPACE", "billing")
    assert [cli("drop", *words).code for words in (["billing"], ["biling", "--yes"], ["", "--yes"])] == [1, 1, 1]
    assert len(dead_letters(billing)) == 1
    billing.server.set(billing.keys.state, "damage is no obstacle")
    assert "Deleted namespace billing, with 1 session" in cli("drop", "billing", "--yes").out
    assert (billing.server.keys("*billing*"), len(dead_letters(space))) == ([], 1)


def test_status_tells_of_shed_events_and_an_overdue_rescore(cli, billing):
    billing.count_shed(12, 1_700_000_000)
    billing.set_state(rescored_at=1)
    assert all(words in cli("status", "-n", "billing").out for words in ("12 events left the log early", "OVERDUE"))
    assert cli("status", "--json").json["shed_events"] == 0


def test_events_that_wait_for_a_worker_are_read_on_this_machine_and_named_elsewhere(cli, client, monkeypatch):
    client.settle("waiting", chat(READ))
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("warmstart_worker.cli.place.is_local", lambda _: False)
        assert "has events that no worker has read" in cli("top").err
    cli("lessons")
    assert cli("status", "--json").json["sessions"] == 1
