"""The SQLite files of Hermes, gloamy and openai-agents, and what else is particular to Hermes."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.formats.samples import (
    CHAT,
    PROMPT,
    SAMPLES,
    SECONDS,
    STEPS,
    answer,
    ask,
    assert_is_the_sample,
    gloamy_step,
    read_all,
    sessions_in,
    user,
    write_database,
)
from warmstart.formats import read_messages
from warmstart_schemas.events import Usage

DONE = {"role": "assistant", "content": "Done."}


def state_db(folder, messages, **record):
    rows = [{"session_id": "s1", "tool_call_id": None, "timestamp": SECONDS, **message} for message in messages]
    return write_database(folder / "state ?#.db", sessions=[{"id": "s1", **record}, {"id": "empty"}], messages=rows)


def only_session(path):
    [session], problems = read_all(path)
    assert problems == []
    return session


def test_hermes_sessions_are_read_without_leaving_a_trace(tmp_path):
    record = {"cwd": "/srv/site", "parent_session_id": "s0", "user_id": 7, "input_tokens": 1, "cache_read_tokens": 2}
    path = state_db(tmp_path, [*CHAT, DONE], **record)
    session = only_session(path)
    assert_is_the_sample(session)
    assert (session.session_id, session.parent_id, session.user, session.host) == ("s1", "s0", "7", "hermes")
    assert (session.project, session.at, session.usage) == ("/srv/site", SECONDS, Usage(3, 0))
    assert list(tmp_path.iterdir()) == [path]


def test_a_hermes_subagent_belongs_to_its_parents_project(tmp_path):
    sessions = [{"id": "a", "cwd": "/srv/site"}, {"id": "b", "parent_session_id": "a"}, {"id": "c"}]
    rows = [{"session_id": one["id"], "tool_call_id": None, **user()} for one in sessions]
    found, _ = read_all(write_database(tmp_path / "state.db", sessions=sessions, messages=rows))
    assert [session.project for session in found] == ["/srv/site", "/srv/site", None]


def test_rows_that_are_only_in_the_wal_are_read(tmp_path):
    path = state_db(tmp_path, [user("one")])
    with closing(sqlite3.connect(path)) as host:
        host.execute("INSERT INTO messages (session_id, role, content) VALUES ('s1', 'user', 'two')")
        host.commit()
        assert only_session(path).user_turns == ["one", "two"]


def test_compacted_rows_count_once_and_rewound_rows_not_at_all(tmp_path):
    old = [user(), ask("a", {"n": 1}), answer("a", "A"), ask("b", {"text": "long text"}), answer("b", "B")]
    copies = [user("[CONTEXT COMPACTION] ..."), *old[:3], ask("b", {"text": "long...[truncated]"}), answer("b", "?")]
    rewound = [user("Oops."), ask("c"), answer("c", "C")]
    groups = [(old, 0, 1), (copies, 1, 0), (rewound, 0, 0), ([ask("a", {"n": 2}), answer("a", "A2")], 1, 0)]
    rows = [row | {"active": active, "compacted": compacted} for group, active, compacted in groups for row in group]
    session = only_session(state_db(tmp_path, rows))
    assert ([call.result for call in session.calls], session.user_turns) == (["A", "B", "A2"], [PROMPT])


def test_the_same_words_count_again_before_and_after_a_compaction(tmp_path):
    old = [user("yes"), ask("a"), user("yes"), ask("b")]
    later = [user("yes"), user("[CONTEXT COMPACTION] ..."), ask("b"), ask("c"), user("yes"), ask("d")]
    rows = [row | {"active": 0, "compacted": 1} for row in old] + [row | {"active": 1, "compacted": 0} for row in later]
    session = only_session(state_db(tmp_path, rows))
    assert (session.user_turns, session.turn_positions) == (["yes"] * 3, [0, 1, 3])


def test_structured_content_is_decoded(tmp_path):
    blocks = [{"type": "text", "text": "Look."}, {"type": "image_url", "image_url": {"url": "data:AAAA"}}]
    assert only_session(state_db(tmp_path, [user("\0json:" + json.dumps(blocks))])).user_turns == ["Look."]


@pytest.mark.parametrize(
    ("ending", "reason", "status"),
    [
        ([answer("a", "A"), DONE], None, "completed"),
        ([answer("a", "A")], "agent_close", "faulted"),
        ([answer("a", "A")], "compression", "completed"),
        ([answer("a", "[Tool execution cancelled — bash was skipped due to user interrupt]")], None, "aborted"),
        ([], None, "aborted"),
    ],
)
def test_hermes_status_follows_from_the_last_message(tmp_path, ending, reason, status):
    assert only_session(state_db(tmp_path, [user(), ask("a"), *ending], end_reason=reason)).status == status


@pytest.mark.parametrize(
    ("content", "result", "flag"),
    [
        ("[terminal] ran `make` -> exit 2, 40 lines output", None, None),
        ("[Duplicate tool output — same content as a more recent call]", None, None),
        (
            "[Tool execution skipped — terminal was not started]",
            "[Tool execution skipped — terminal was not started]",
            "denied",
        ),
    ],
)
def test_hermes_placeholders_are_not_results(content, result, flag):
    [call] = read_messages([ask("a", tool="terminal"), answer("a", content, _db_persisted=True)]).calls
    assert (call.result, call.flag) == (result, flag)


def test_a_hermes_gateway_log_is_named_after_its_file(tmp_path):
    [session] = sessions_in(tmp_path, [{"role": "session_meta", "model": "m"}, *CHAT], "20300102_030405_ab12cd34.jsonl")
    assert (session.session_id, session.model) == ("20300102_030405_ab12cd34", "m")


def test_gloamy_tasks_are_read_in_step_order_and_a_damaged_one_is_reported(tmp_path):
    history = [user(f"[Lessons learned]\n- one\n\n[Memory context]\n- two\n\n{PROMPT}"), user("[Tool results]\nbaked")]
    task = {"task_id": "t1", "status": "timed_out", "execution_history_json": history, "resumable_history_json": []}
    steps = [{"task_id": "t1", "step_index": i, "items_json": gloamy_step(*STEPS[i])} for i in (1, 0)]
    checkpoints = [*steps, {"task_id": "t0", "items_json": "[{private"}]
    path = write_database(tmp_path / "tasks.db", task_records=[{"task_id": "t0"}, task], task_checkpoints=checkpoints)
    [session], [problem] = read_all(path)
    assert_is_the_sample(session)
    assert (session.session_id, session.status) == ("t1", "faulted")
    assert problem.cause == "row 1 of task_records: a checkpoint's `items_json` is not a JSON list"


def test_an_openai_agents_session_is_read(tmp_path):
    items, flags = SAMPLES["responses"]
    path = write_database(
        tmp_path / "session.db",
        agent_sessions=[{"session_id": "s1", "updated_at": "2030-01-02 03:04:05"}],
        agent_messages=[{"session_id": "s1", "message_data": json.dumps(item)} for item in items],
    )
    session = only_session(path)
    assert_is_the_sample(session, flags)
    assert (session.session_id, session.at) == ("s1", SECONDS)


def test_another_programs_database_is_a_stray_and_a_damaged_one_is_not(tmp_path):
    _, [stray] = read_all(write_database(tmp_path / "other.db", sessions=[{"id": 1}]))
    path = state_db(tmp_path, CHAT)
    path.write_bytes(path.read_bytes()[:200])
    _, [damaged] = read_all(path)
    assert (stray.stray, damaged.stray) == (True, False)
    assert "damaged" in damaged.cause
