import json
import time

import pytest

from tests.pipeline.harness import (
    backdate,
    everything_stored,
    index_of,
    learn,
    lessons_of,
    namespace_on,
    publish,
    run,
    settled,
)
from tests.sessions import MISSING_MODULE, READ, RECOVERY, RUN, WRITE, chat, shell, tool
from warmstart_schemas.events import OutcomeReported
from warmstart_schemas.settings import Settings
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.status import read_status
from warmstart_worker.operations import curation, forgetting
from warmstart_worker.operations.curation import templates_of
from warmstart_worker.operations.exports import export_lines
from warmstart_worker.operations.settings import apply_settings
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.pipeline.ingest import ingest
from warmstart_worker.pipeline.maintenance import maintenance
from warmstart_worker.pipeline.rebuild import rebuild
from warmstart_worker.pipeline.rescore import rescore

MARKER = "zebraquartz"


def marked(session_id=f"session-{MARKER}", **fields):
    calls = (shell(f"cat {MARKER}.txt", f"the {MARKER} file"), *RECOVERY)
    return settled(session_id, *calls, prompt=f"About {MARKER}", **fields)


def maintain(space):
    with maintenance(space) as turn:
        rescore(space, turn)
        rebuild(space, turn)


def test_a_pinned_template_is_served_whatever_its_score_until_unpinned(space, client):
    learn(space, *(settled(f"s{n}", RUN, outcome="success") for n in range(5)), settled("odd", shell("pytest -x")))
    (best,) = templates_of(space)
    odd = curation.create(space, "odd", "Odd")
    curation.pin(space, odd.id[:6])
    served = [client.top("code"), client.preview(prompt="Fix the failing test").template, client.start("a").template]
    assert [template.id for template in served] == [odd.id] * 3
    assert served[0].steps == odd.steps
    curation.unpin(space, odd.id)
    assert client.top("code").id == best.id


def test_a_deleted_item_is_not_learnt_again_until_restored(space, client):
    learn(space, *(settled(f"s{n}", *RECOVERY) for n in range(3)))
    ids = [client.top().id, *(lesson.id for lesson in lessons_of(space))]
    for item_id in ids:
        curation.delete(space, item_id)
    learn(space, *(settled(f"t{n}", *RECOVERY) for n in range(3)))
    assert client.top() is None
    assert not {lesson.id for lesson in client.hint("bash", MISSING_MODULE)} & set(ids)
    curation.restore(space, ids[0])
    assert client.top().sessions == 6


def test_drafts_that_are_served_alike_are_one_template_and_are_deleted_as_one(space, client):
    learn(space, *(settled(name, tool("get_a"), tool("get_b"), tool(f"get_{name}")) for name in "xyz"))
    (template,) = templates_of(space)
    curation.delete(space, template.id)
    learn(
        space, settled("exact", tool("get_a"), tool("get_b")), settled("w", tool("get_a"), tool("get_b"), tool("get_w"))
    )
    assert client.top() is None
    curation.restore(space, template.id[:5])
    assert [step.tool for step in client.top().steps] == ["get_a", "get_b"]


def test_create_names_a_sessions_first_steps(space):
    learn(
        space,
        settled("s", READ, WRITE, RUN, shell("make test")),
        settled("t", RUN),
        settled("failed", READ, outcome="failure"),
        settled("idle"),
    )
    made = curation.create(space, "s", "Edit a file", "Read, then write", max_calls=2)
    assert (made.name, made.description, made.sources) == ("Edit a file", "Read, then write", ["s"])
    assert [step.tool for step in made.steps] == ["write_file", "execute_code"]
    assert curation.find_item(space, "EDIT A FILE") == made
    refusals = [("nope", "x", "no settled session"), ("failed", "x", "failed"), ("idle", "x", "no call")]
    for session_id, name, cause in [
        *refusals,
        ("t", "edit a file", "already named"),
        ("s", "x" * 101, "1 to 100 characters"),
    ]:
        with pytest.raises(RefusedError, match=cause):
            curation.create(space, session_id, name)


def test_curation_survives_the_retention_a_rebuild_and_a_move(server, space, tmp_path):
    events = [settled(f"s{n}", *RECOVERY, outcome="success") for n in range(4)]
    backdate(space, 40, *events, settled("edit", READ, WRITE, RUN), settled("gone", READ))
    curation.pin(space, curation.create(space, "edit", "Edit", max_calls=2).id)
    curation.delete(space, lessons_of(space)[0].id)
    forgetting.forget_session(space, "gone")
    apply_settings(space, Settings(budget=900))
    learn(space, settled("recent", *RECOVERY), OutcomeReported(version=1, session_id="s0", at=2e9, outcome="failure"))
    pinned, lessons = templates_of(space)[0], lessons_of(space)
    assert (pinned.name, pinned.state) == ("Edit", "pinned")
    space.events.trim(f"{int(time.time() - 86_400)}000-0")
    maintain(space)  # which ends the old sessions' examples, but not what a person kept of one
    kept, before = templates_of(space)[0], index_of(space)
    assert (kept.name, kept.state, kept.steps, lessons_of(space)) == ("Edit", "pinned", pinned.steps, lessons)

    run("export", "--url", server.url, "-o", tmp_path / "all.jsonl")
    moved = namespace_on(server, "moved")
    for _ in range(2):
        run("learn", tmp_path / "all.jsonl", "--url", server.url, "--namespace", "moved")
        assert index_of(moved) == before
    learn(moved, settled("gone", READ))
    assert index_of(moved) == before


@pytest.mark.parametrize("by", ["session", "user"])
def test_after_forget_nothing_of_the_session_is_in_any_key_or_export(space, client, by):
    apply_settings(space, Settings(verbatim=True))
    session_id, user = f"session-{MARKER}", f"user-{MARKER}"
    learn(space, settled("a", *RECOVERY), settled("b", *RECOVERY))
    untouched = index_of(space)
    client.start(session_id)
    client.settle(session_id, chat(shell(f"echo {MARKER}")), user=user)
    learn(space, marked(user=user))
    curation.create(space, session_id, "Mine", f"from {MARKER}")
    invalid = {"type": "session_settled", "session_id": session_id, "user_turns": [MARKER]}
    space.server.xadd(space.keys.events, {"json": json.dumps(invalid)[:-3]})
    ingest(Sessions(space, live=False), space.events.span("-", "+"))  # as a killed rebuild leaves it
    misleading = {"calls": [{"arguments": {"session_id": "db7", "user": "root"}}], **invalid}
    space.server.xadd(space.keys.events, {"json": json.dumps(misleading)})
    client.settle(session_id, [], user="whoever took over" if by == "session" else None)
    client.report(session_id, "success")
    catch_up(space)
    assert lessons_of(space)
    assert MARKER.encode() in everything_stored(space.server)

    assert (forgetting.forget_user(space, user) if by == "user" else forgetting.forget_session(space, session_id)) == 1
    assert MARKER.encode() not in everything_stored(space.server) + b"".join(export_lines(space))
    assert index_of(space) == untouched

    publish(space, marked(), OutcomeReported(version=1, session_id=session_id, at=1, outcome="success"))
    assert MARKER.encode() not in b"".join(export_lines(space))
    space.server.xadd(space.keys.events, {"json": json.dumps(invalid)})
    catch_up(space)
    maintain(space)
    assert MARKER.encode() not in everything_stored(space.server)
    assert index_of(space) == untouched


def test_a_forgotten_users_later_sessions_are_dropped_with_their_other_events(space, client):
    forgetting.forget_user(space, "someone")
    client.start(f"session-{MARKER}")
    catch_up(space)
    learn(space, marked(user="someone"), settled("other", READ, user="someone else"))
    assert MARKER.encode() not in everything_stored(space.server)
    assert read_status(space).sessions == 1


def test_a_user_whose_id_matched_a_secret_pattern_can_be_forgotten(space, client):
    apply_settings(space, Settings(secret_patterns=(r"\S+@example\.org",)))
    client.settle("s", chat(READ), user="someone@example.org")
    assert forgetting.forget_user(space, "someone@example.org") == 1
    assert read_status(space).sessions == 0


def test_a_pause_stops_briefings_and_hints_until_resumed(space, client):
    learn(space, *(settled(f"s{n}", *RECOVERY) for n in range(3)))
    curation.pause(space, "a test")
    maintain(space)
    assert (client.start("a").reason, client.hint("bash", MISSING_MODULE)) == ("paused", [])
    assert (curation.resume(space), curation.resume(space)) == (True, False)
    assert client.start("b").reason == "served"
