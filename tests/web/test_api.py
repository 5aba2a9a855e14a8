import json
import re

import jsonschema
import openapi_spec_validator

from tests.pipeline.harness import namespace_on
from tests.servers import wait_until
from tests.sessions import MISSING_MODULE, READ, RECOVERY, chat, session
from tests.web.site import AGENT_TOKEN, API, COMMAND, bearer, teach, teach_command
from warmstart.rendering import INJECT_FORMATS
from warmstart.transport.spool import Spool
from warmstart_schemas.items import Fact
from warmstart_schemas.wire import entry_json
from warmstart_worker.index.status import read_status
from warmstart_worker.index.views import items_of
from warmstart_worker.pipeline.catch_up import catch_up

ANTHROPIC = [
    {"role": "user", "content": "Read it"},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "read_file", "input": {"path": "a"}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": "text"}]},
]
GEMINI = [
    {"role": "model", "parts": [{"functionCall": {"name": "read_file", "args": {"path": "a"}}}]},
    {"role": "user", "parts": [{"functionResponse": {"name": "read_file", "response": {"output": "text"}}}]},
]


def indexed(space):
    catch_up(space)
    return read_status(space)


def test_sessions_in_any_format_count_once_and_in_their_own_namespace(site, server, space):
    for name, messages in enumerate([chat(READ), ANTHROPIC, GEMINI, {"messages": chat(READ)}] * 2):
        answer = site.post(f"{API}/settle", json={"session_id": f"s{name % 4}", "messages": messages, "extra": 1})
        assert (answer.status_code, answer.json()) == (202, {"accepted": True})
    assert site.post(f"{API}/report", json={"session_id": "s0", "outcome": "failure"}).status_code == 202
    site.post("/v1/namespaces/other/settle", json=session("s9", READ, outcome="success"))

    status = indexed(space)
    assert (status.sessions, status.calls, status.outcomes) == (4, 4, {"failure": 1, "unknown": 3})
    assert indexed(namespace_on(server, "other")).outcomes == {"success": 1}


def test_start_and_hint_give_what_the_python_client_gives(site, space, client):
    teach(space)
    expected = client.start("new", task_type="code")
    assert expected.template.steps
    for form in INJECT_FORMATS:
        answer = site.post(f"{API}/start", json={"session_id": "new", "task_type": "code", "format": form})
        assert answer.json()["text"] == expected.text
        assert answer.json()["messages"] == expected.inject([], form)
        assert "past-" not in answer.text

    other_tools = site.post(f"{API}/start", json={"session_id": "n2", "tools": [{"function": {"name": "search"}}]})
    empty = {"reason": "empty", "text": "", "messages": None, "template": None, "lessons": [], "facts": []}
    assert other_tools.json() == empty
    hint = site.post(f"{API}/hint", json={"tool": "bash", "error_text": MISSING_MODULE, "session_id": "new"})
    assert "pip install pytz" in hint.json()["text"]
    assert "past-" not in hint.text
    assert indexed(space).briefings == {"served": 1, "empty": 1}


def test_an_agent_gets_its_own_projects_commands_and_no_session_ids(locked_site, space):
    teach_command(space, project="shop")
    assert "past-run-0" in items_of(space, Fact)[0].sources

    def start(project):
        asked = {"session_id": project, "task_type": "code", "project": project, "format": "openai"}
        return locked_site.post(f"{API}/start", json=asked, headers=bearer(AGENT_TOKEN))

    answer = start("shop")
    assert COMMAND in answer.json()["text"]
    assert answer.json()["template"]["sources"] == []
    assert not re.search("past-|user-", answer.text)
    assert COMMAND not in start("blog").text


def test_secrets_are_redacted_before_the_stream(site, space):
    secret = "ghp_" + "a1B2c3" * 6
    site.post(f"{API}/settle", json=session("s", ("bash", {"command": f"login {secret}"}, secret)))
    (entry,) = space.events.span("-", "+")
    assert b"login" in entry_json(entry.fields)
    assert secret.encode() not in entry_json(entry.fields)


def test_lone_surrogates_nan_and_stray_bytes_lose_no_session(site, space):
    teach(space)
    cut = "half an emoji \ud83d"
    line = session(cut, (cut, {cut: cut, "n": float("nan")}, cut), prompt=cut, user=cut, host=cut, model=cut)
    bodies = [
        ("start", {"session_id": cut, "prompt": cut, "tools": [cut, "bash"], cut: cut}),
        ("hint", {"session_id": cut, "tool": "bash", "error_text": f"{cut}\n{MISSING_MODULE} {cut}"}),
        ("settle", line | {"parent_id": cut + "!", "correlation_id": cut, cut: cut}),
        ("report", {"session_id": cut, "outcome": "failure"}),
    ]
    for call, body in bodies:
        content = json.dumps(body).encode().replace(b"emoji", b"emoji\xff")
        answer = site.post(f"{API}/{call}", content=content, headers={"Content-Type": "application/json"})
        assert answer.is_success, (call, answer.text)
    status = indexed(space)
    assert (status.sessions, status.outcomes["failure"], status.dead) == (4, 1, 0)


def test_what_is_accepted_during_an_outage_arrives_with_no_further_request(site, server, space):
    server.kill()
    assert site.post(f"{API}/start", json={"session_id": "s"}).json()["reason"] == "unavailable"
    assert site.post(f"{API}/hint", json={"tool": "bash", "error_text": "x"}).json() == {"text": "", "lessons": []}
    assert site.post(f"{API}/settle", json=session("s", *RECOVERY)).status_code == 202
    assert "warmstart_spooled_events 2.0" in site.get("/metrics").text
    server.start()
    wait_until(lambda: indexed(space).calls == 3, what="the spool to drain")


def test_an_event_that_neither_redis_nor_the_spool_took_is_not_acknowledged(site, server, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    server.kill()
    assert site.post(f"{API}/settle", json=session("kept", READ)).status_code == 202
    monkeypatch.setattr(Spool, "_write", full_disk)
    for call in ("settle", "report", "start"):
        answer = site.post(f"{API}/{call}", json=session("s", READ, outcome="success"))
        assert (answer.status_code, answer.json()["error"]) == (503, "not_stored")
        assert answer.headers["Retry-After"]
    assert "warmstart_dropped_events_total 3.0" in site.get("/metrics").text


def test_the_openapi_document_is_valid_and_describes_real_exchanges(site, space):
    teach(space)
    document = site.get("/v1/openapi.json").json()
    openapi_spec_validator.validate(document)

    def check(described, value):
        schema = described["content"]["application/json"]["schema"] | {"components": document["components"]}
        jsonschema.Draft202012Validator(schema).validate(value)

    body = session("s", READ, outcome="success", format="openai", tool="bash", error_text=MISSING_MODULE)
    body["prompt"] = "Go"
    assert len(document["paths"]) == 5
    for path, item in document["paths"].items():
        check(item["post"]["requestBody"], body)
        for sent in (body, {}):
            answer = site.post(path.format(namespace="default"), json=sent)
            assert answer.is_success == bool(sent)
            check(item["post"]["responses"][str(answer.status_code)], answer.json())


def test_report_takes_true_and_false(site, space):
    for name, outcome in (("a", True), ("b", False), ("c", False)):
        site.post(f"{API}/settle", json=session(name, READ))
        assert site.post(f"{API}/report", json={"session_id": name, "outcome": outcome}).status_code == 202
    assert indexed(space).outcomes == {"success": 1, "failure": 2}


def test_a_callers_folder_is_not_looked_up_on_the_server(site, space, tmp_path):
    (tmp_path / ".git").mkdir()
    for name in ("one", "other"):
        site.post(f"{API}/settle", json=session(name, READ, project=str(tmp_path / name)))
    projects = {json.loads(entry_json(fields))["project"] for _, fields in space.server.xrange(space.keys.events)}
    assert len(projects) == 2
