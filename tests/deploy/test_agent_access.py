"""What the agent's ACL rule allows, and what it does not, on a real server."""

import json
import re
import time

import pytest
import redis

from tests.deploy.commands import run_each
from tests.deploy.deployment import DEPLOY, SESSIONS
from tests.sessions import MISSING_MODULE, READ, WRITE, chat
from warmstart import Client
from warmstart.transport.address import resolve_address
from warmstart.transport.connection import Deadline, Server
from warmstart_schemas.keys import FORMAT, HALTED, HEARTBEATS, NAMESPACES, QUEUE, STALE, Keys
from warmstart_worker.index.dead_letters import dead_letters
from warmstart_worker.index.status import read_status
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.pipeline.spools import local_spool

AGENT = "agent-default"
OWN, OTHER = Keys("default"), Keys("default-2")  # the other's name starts with the agent's own


def teach(deployment, client):
    for one in SESSIONS:
        client.settle(one["session_id"], one["messages"], outcome="success")
    catch_up(deployment.space(client.namespace))


def spooled(url, namespace="default"):
    return len(local_spool(resolve_address(url), namespace))


@pytest.fixture
def agent(deployment):
    with Client(deployment.url_of(AGENT), deadline=30, holdout=0) as client:
        yield client


def test_an_agent_can_do_all_that_a_client_does(deployment, agent):
    teach(deployment, agent)

    briefing = agent.start("new", "code", "Fix the failing test")
    assert briefing.reason == "served"
    assert agent.top().id == agent.preview("code").template.id == briefing.template.id
    assert agent.hint("bash", MISSING_MODULE, "new")
    agent.settle("new", chat(READ))
    agent.settle("new", chat(READ, WRITE))
    agent.report("new", "failure")

    assert spooled(deployment.url_of(AGENT)) == 0
    catch_up(deployment.space())
    status = read_status(deployment.space())
    assert (status.sessions, status.calls, status.outcomes["failure"]) == (5, 22, 1)
    assert deployment.refusals() == []


def test_an_agent_sends_its_spool_when_the_server_is_back(deployment, agent):
    deployment.kill()
    agent.settle("during", chat(READ))
    assert spooled(deployment.url_of(AGENT)) == 1
    deployment.start()

    assert agent.flush(30)
    assert deployment.login("worker").xlen(OWN.events) == 1
    assert deployment.refusals() == []


def test_an_agent_cannot_read_a_transcript(deployment, agent):
    teach(deployment, agent)
    events, scratch, connection = OWN.events, OWN.sent("scratch"), deployment.login(AGENT)
    script = "return redis.call('XRANGE', KEYS[1], '-', '+')"
    attempts = [
        f"XRANGE {events} - +",
        f"XREVRANGE {events} + -",
        f"XREAD STREAMS {events} 0",
        f"XREADGROUP GROUP indexers me STREAMS {events} 0",
        f"XCLAIM {events} indexers me 0 1-0",
        f"XAUTOCLAIM {events} indexers me 0 0",
        f"XINFO STREAM {events} FULL",
        f"DUMP {events}",
        f"COPY {events} {scratch}",
        f"RENAME {events} {scratch}",
        f"SORT {scratch} BY nosort GET {OWN.dead_payloads}->*",
        f"HGET {OWN.dead_payloads} 1-0",
        f"HGET {OWN.index.sessions} key",
        f"FCALL read 1 {events}",
        "SCAN 0",
        "SLOWLOG GET",
        "MONITOR",
        "SYNC",
    ]
    for command in [*map(str.split, attempts), ["EVAL", script, 1, events], ["EVAL_RO", script, 1, events]]:
        with pytest.raises(redis.exceptions.NoPermissionError):
            connection.execute_command(*command)


def test_of_all_the_servers_commands_each_key_takes_only_those_it_needs(deployment):
    admin = Server(resolve_address(deployment.url_of("default")))

    def ask(commands):
        return admin.call(commands, Deadline(30))

    names = [name.decode() for name in ask([("COMMAND", "LIST")])[0]]
    containers = {name.partition("|")[0] for name in names if "|" in name}
    names = [name for name in names if name not in containers]
    lengths = [abs(info[0][1]) for info in ask([("COMMAND", "INFO", name) for name in names])]

    def allowed(key):
        lines = [(name.split("|") + [key] * length)[:length] for name, length in zip(names, lengths, strict=True)]
        replies = ask([("ACL", "DRYRUN", AGENT, *line) for line in lines])
        return {name for name, reply in zip(names, replies, strict=True) if reply == b"OK"}

    keyless = {"select", "multi", "exec", "info", "auth", "hello", "quit", "reset"}  # no rule can deny the last four
    assert allowed(OWN.events) == keyless | {"xadd"}
    assert allowed(OWN.view) == keyless | {"hget", "hmget"}
    assert allowed(OWN.sent("a")) == keyless | {"getex", "set", "append"}
    private = [key for key in vars(OWN).values() if isinstance(key, str) and key not in (OWN.events, OWN.view)]
    derived = [*OWN.index.all(), *OWN.staging.all(), OWN.lease("maintenance")]
    shared = [FORMAT, NAMESPACES, STALE, HEARTBEATS, HALTED, f"rq:queue:{QUEUE}", "rq:job:warmstart-1"]
    assert {OWN.control, OWN.listings} <= set(private)
    for key in [*private, *derived, *shared, OTHER.events, OTHER.view, OTHER.sent("a")]:
        assert allowed(key) == keyless, key


def test_an_agent_gets_nothing_from_another_namespace_and_puts_nothing_in(deployment):
    with Client(deployment.url, OTHER.namespace, deadline=30) as insider:
        teach(deployment, insider)
        assert insider.top()
    with Client(deployment.url_of(AGENT), OTHER.namespace, deadline=30) as outsider:
        assert outsider.top() is None
        assert outsider.start("new").reason == "unavailable"
        outsider.settle("new", chat(READ))
    assert deployment.login("worker").xlen(OTHER.events) == len(SESSIONS)


def test_an_agent_cannot_curate(deployment, agent):
    teach(deployment, agent)
    template, connection = agent.top(), deployment.login(AGENT)
    deletion = {"json": json.dumps({"type": "item_deleted", "version": 1, "at": time.time(), "item_id": template.id})}

    with pytest.raises(redis.exceptions.NoPermissionError):
        connection.xadd(OWN.control, deletion)
    connection.xadd(OWN.events, deletion)
    catch_up(deployment.space())
    assert len(dead_letters(deployment.space())) == 1
    assert agent.top().id == template.id

    deployment.login("worker").xadd(OWN.control, deletion)  # the same event works from an operator
    catch_up(deployment.space())
    assert agent.top() is None


def test_an_agent_can_truncate_its_own_stream_as_the_manual_warns(deployment, agent):
    teach(deployment, agent)
    deployment.login(AGENT).xadd(OWN.events, {"json": "{}"}, maxlen=0, approximate=False)

    assert deployment.login("worker").xlen(OWN.events) == 0
    assert read_status(deployment.space()).sessions == len(SESSIONS)


def test_the_shipped_users_are_what_the_command_prints():
    printed = run_each(["acl", "admin"], ["acl", "worker"], ["acl", "agent", "default"])
    assert (DEPLOY / "server" / "users.acl").read_text() == "".join(one.stdout for one in printed)


def test_a_new_agent_is_added_without_a_restart(deployment):
    (printed,) = run_each(["acl", "agent", "billing", "--new-password"])
    password = re.search(r"[0-9a-f]{48}", printed.stderr)[0]
    assert password not in printed.stdout
    deployment.acl_file.write_text(deployment.acl_file.read_text() + printed.stdout)
    deployment.login("default").acl_load()
    deployment.passwords["agent-billing"] = password

    with Client(deployment.url_of("agent-billing"), "billing", deadline=30) as client:
        client.settle("first", chat(READ))
    assert deployment.login("worker").xlen(Keys("billing").events) == 1


def test_names_that_would_widen_a_rule_are_refused():
    names = ["agent", "*"], ["agent", ""], ["agent", "a +@all"], ["worker", "--user", "a nopass"]
    for finished in run_each(*(["acl", *words] for words in names), check=False):
        assert (finished.code, finished.stdout) == (1, "")


def test_an_agent_that_jams_its_own_stream_does_not_break_the_operators_commands(deployment):
    highest = 2**64 - 1
    deployment.login(AGENT).xadd(OWN.events, {"json": "{}"}, id=f"{highest}-{highest}")
    with Client(deployment.url, OTHER.namespace, deadline=30) as neighbour:
        neighbour.settle("first", chat(READ))

    _, listed = run_each(["rescore", "--url", deployment.url], ["namespaces", "--json", "--url", deployment.url])
    assert [(one["sessions"], one["backlog"]) for one in json.loads(listed.stdout)] == [(0, 0), (1, 0)]
