"""What release 0.2.0 stored opens whole. `write_format_2.py` says what the fixture holds."""

import json
from base64 import b64decode
from pathlib import Path

import pytest

from tests.pipeline.harness import (
    drained,
    everything_stored,
    index_of,
    learn,
    lessons_of,
    namespace_on,
    run,
    running,
    settled,
)
from tests.servers import wait_until
from tests.sessions import MISSING_MODULE, READ, shell
from warmstart import Client
from warmstart.transport.address import resolve_address
from warmstart.transport.spool import client_folder
from warmstart_worker.index.status import read_status
from warmstart_worker.index.views import read_items
from warmstart_worker.operations import curation
from warmstart_worker.operations.exports import export_lines
from warmstart_worker.operations.forgetting import forget_session
from warmstart_worker.pipeline.rebuild import upgrade

FOLDER = Path(__file__).parent
STORED = json.loads((FOLDER / "format_2.json").read_text())
SESSIONS = 37


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b64decode(content))


@pytest.fixture
def restored(space, tmp_path, monkeypatch):
    monkeypatch.setenv("WARMSTART_ARCHIVE", str(tmp_path / "archive"))
    write_files(tmp_path / "archive", STORED["archive"])
    for key, dump in STORED["keys"].items():
        space.server.restore(key, 0, b64decode(dump))
    return space


def opened(how, name, request):
    server = request.getfixturevalue("server")
    space = namespace_on(server, name)
    if how == "an export":
        run("learn", FOLDER / f"format_2_{name}.jsonl", "--namespace", name, "--url", server.url)
        return space
    request.getfixturevalue("restored")
    if how == "workers":
        with running(server):
            wait_until(lambda: not space.is_outdated() and not space.is_stale())
            drained(space)
    else:
        upgrade(space)
    return space


def calls_in(templates):
    return {step.label for template in templates for step in template.steps}


def hinted(client, program, error="bash: {}: command not found"):
    return [one.advice for one in client.hint("bash", error.format(program))]


def stale_index(client, program):
    return " ".join(hinted(client, program, "error: {} found a stale index"))


@pytest.mark.parametrize("how", ["workers", "a command", "an export"])
def test_sessions_settings_and_decisions_carry_over(how, request, client):
    space = opened(how, "default", request)
    assert (read_status(space).sessions, space.policy().settings.budget) == (SESSIONS, 900)
    assert "pip install pytz" in client.hint("bash", MISSING_MODULE)[0].advice  # from digests alone
    assert hinted(client, "ruff") == ["Run `make lint` instead."]
    assert [one for one in lessons_of(space) if "tree" in one.error] == []

    assert sorted(one.id for one in read_items(space) if one.pinned) == STORED["pinned"]
    assert client.top("orders").name == "Look up an order"
    for prompt, call in (("Publish the manual", "make docs"), ("Fix the failing test", "pytest -q")):
        template = client.preview(prompt=prompt).template
        assert template.pinned
        assert call in template.steps[-1].label
    created = curation.find_item(space, "Update the schema")
    assert (created.state, created.sources) == ("unconfirmed", ["archived0"])

    own = client.top(prompt="Dump our database layout", user="bob")  # mined again from the archive
    assert calls_in([own]) == {"make schema"}
    assert curation.find_item(space, own.id).user == "bob"

    prompt = "Tidy every style warning"
    learn(space, *(settled(f"again{n}", READ, shell("make lint"), prompt=prompt, user=f"u{n}") for n in range(3)))
    templates = [one for one in curation.templates_of(space) if one.user not in ("u0", "u1", "u2")]
    assert calls_in(templates).isdisjoint({"make lint", "make proto"})


@pytest.mark.parametrize("how", ["a command", "an export"])
def test_a_fix_that_now_needs_approval_is_withdrawn_unless_a_person_stood_behind_it(how, request, client):
    space = opened(how, "default", request)
    pinned, edited, neither = (stale_index(client, program) for program in ("cargo", "yarn", "gradle"))
    assert ("--offline" in pinned, "mirror" in edited, "--offline" in neither) == (True, True, False)
    assert "gradle found a stale index" in [one.error for one in lessons_of(space) if one.awaiting_review]
    served = [one for one in read_items(space) if not one.awaiting_review]
    assert [one for one in map(curation.summary_of, served) if "gradle" in one and "--offline" in one] == []


@pytest.mark.parametrize("how", ["a command", "an export"])
def test_what_was_approved_is_served_and_the_rest_still_waits(how, request):
    space = opened(how, "reviewed", request)
    served = [one for one in curation.templates_of(space) if not one.awaiting_review]
    assert calls_in(served) == {"make docs"}
    assert sorted(one.user for one in served) == ["", "ada", "bob", "cat"]
    approved = [one.error for one in lessons_of(space) if not one.awaiting_review]
    assert sorted(approved) == ["cargo found a stale index", "jq: command not found"]


def test_carrying_over_again_changes_nothing_and_later_decisions_stand(restored, server, tmp_path):
    upgrade(restored)
    deleted = next(one for one in curation.deleted_items(restored) if "make lint" in one.text)
    curation.restore(restored, deleted.id)
    curation.unpin(restored, "Look up an order")
    before, decisions = index_of(restored), [*restored.control_events()]
    (tmp_path / "export.jsonl").write_bytes(b"".join(export_lines(restored)))
    run("rebuild", "--url", server.url)
    run("learn", tmp_path / "export.jsonl", "--url", server.url)
    assert [*restored.control_events()] == decisions
    assert index_of(restored)["view"] == before["view"]
    assert "make lint" in calls_in(curation.templates_of(restored))


def test_the_old_view_goes_and_forgetting_reaches_what_was_kept_of_it(restored):
    upgrade(restored)
    assert not restored.server.exists(*restored.keys.of_format_2)
    assert [one for one in restored.server.hkeys(restored.keys.view) if one.startswith((b"items", b"best:"))] == []
    for session_id in ("order0", "kept0"):
        forget_session(restored, session_id)
        assert session_id.encode() not in everything_stored(restored.server)


def test_before_the_rebuild_agents_are_served_and_nothing_is_lost(restored, client):
    assert client.start("early", prompt="Fix the failing test").reason == "empty"
    learn(restored, settled("early", shell("make early"), user="ada"))
    client.report("gone0", "success")
    client.report("noisy0", "success")
    forget_session(restored, "ruff0")
    assert restored.is_outdated()
    assert "Not installed: `jq`" in client.preview().text

    upgrade(restored)
    assert read_status(restored).sessions == SESSIONS
    assert sorted(one.id for one in read_items(restored) if one.pinned) == STORED["pinned"]
    calls = calls_in(one for one in curation.templates_of(restored) if one.user in ("", "ada"))
    assert calls & {"make early", "make lint", "make proto"} == {"make early"}


def test_a_namespace_with_only_notes_is_served_again(restored, server):
    upgrade(namespace_on(server, "notes"))
    with Client(server.url, "notes", deadline=30) as client:
        assert client.preview().notes == ["Deploys go through CI."]


def test_a_spool_is_delivered_and_a_running_session_keeps_its_briefing(restored, server, client):
    write_files(client_folder(resolve_address(server.url)), STORED["client"])
    run("list", "--url", server.url)
    again = client.start("running", prompt="Dump our database layout").text
    assert set(STORED["told"].splitlines()) <= set(again.splitlines())
    assert "make schema" not in again
    learn(restored)
    assert "make spooled" in calls_in(one for one in curation.templates_of(restored) if one.user == "ada")
