"""What is particular to the files of Claude Code, Codex, pi, induscode, loom and ATIF."""

import pytest

from tests.formats.samples import (
    SECONDS,
    as_lines,
    atif_document,
    atif_step,
    claude_row,
    codex_item,
    codex_row,
    function_items,
    induscode_entries,
    loom_step,
    pi_entries,
    pi_step,
    read_saved,
    sessions_in,
    tool_result,
    tool_use,
    user,
)
from warmstart.formats import read_messages
from warmstart_schemas.events import Usage


def ids(transcript):
    return [call.id for call in transcript.calls]


def claude_call(call_id, reply=None, **fields):
    return claude_row("assistant", [tool_use(call_id, tool="Read")], reply, **fields)


def codex_turn(prompt, call_id):
    calls = map(codex_item, function_items(call_id, {}, "done", "exec_command"))
    return [codex_item(user(prompt)), codex_row("event_msg", type="user_message", message=prompt), *calls]


def codex_event(kind, **fields):
    return codex_row("event_msg", type=kind, **fields)


def test_claude_code_joins_the_rows_of_one_reply_and_counts_its_tokens_once(tmp_path):
    replies = [claude_call("a", "m1", uuid="u1"), claude_call("b", "m1", uuid="u2")]
    for row in replies:
        row["message"] |= {"usage": {"input_tokens": 7, "output_tokens": 2}, "model": "m"}
    answers = [claude_row("user", [tool_result(c, f"{c}\n<system-reminder>box</system-reminder>")]) for c in "ba"]
    [session] = sessions_in(tmp_path, [*replies, *answers, *replies])
    assert [(c.tool, c.result, c.flag, c.turn) for c in session.calls] == [("Read", c, "ok", 0) for c in "ab"]
    assert (session.usage, session.model, session.at, session.project) == (Usage(7, 2), "m", SECONDS, "/srv/site")


def test_claude_code_keeps_calls_from_before_a_compaction_and_not_its_summary():
    boundary = {"type": "system", "subtype": "compact_boundary", "sessionId": "s1"}
    added = [claude_row("user", "private", **{mark: True}) for mark in ("isCompactSummary", "isMeta")]
    session = read_messages([claude_row("user", "Go."), claude_call("a"), boundary, *added, claude_call("b")])
    assert (ids(session), session.user_turns) == (["a", "b"], ["Go."])


@pytest.mark.parametrize(
    "marks",
    [
        [{"isSidechain": True, "agentId": "x"}] * 2,
        [{"parent_tool_use_id": "x"}] * 2,
        [{"isSidechain": True, "uuid": "x"}, {"isSidechain": True, "uuid": "y", "parentUuid": "x"}],
    ],
)
def test_claude_code_subagents_are_child_sessions(tmp_path, marks):
    compactor = claude_call("a", isSidechain=True, agentId="acompact-1")
    rows = [claude_call("a"), claude_call("b", **marks[0]), claude_call("c", **marks[1]), compactor]
    parent, child = sessions_in(tmp_path, rows)
    assert (ids(parent), ids(child), child.session_id, child.parent_id) == (["a"], ["b", "c"], "s1:x", "s1")
    assert ids(read_messages(rows)) == ["a"]


def test_a_session_resumed_under_a_new_id_settles_whole():
    session = read_messages([claude_call("a"), claude_call("b", sessionId="s2")])
    assert [(call.id, call.turn) for call in session.calls] == [("a", 0), ("b", 1)]


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ([claude_row("assistant", "API Error: 500", isApiErrorMessage=True)], "faulted"),
        ([claude_row("assistant", "API Error: 500", isApiErrorMessage=True), claude_call("b")], "completed"),
        ([claude_row("user", "[Request interrupted by user]")], "aborted"),
        ([{"type": "result", "subtype": "error_max_turns"}], "faulted"),
        ([{"type": "result", "subtype": "success", "is_error": False}], "completed"),
    ],
)
def test_claude_code_status_is_that_of_the_last_turn(ending, status):
    session = read_messages([claude_call("a"), *ending])
    assert (session.status, session.user_turns) == (status, [])


def test_the_streams_last_row_gives_denials_and_totals():
    usage = {"input_tokens": 9, "output_tokens": 4}
    ending = {"type": "result", "permission_denials": [{"tool_use_id": "a"}], "usage": usage}
    session = read_messages([claude_call("a"), claude_row("user", [tool_result("a", "no", is_error=True)]), ending])
    assert (session.calls[0].flag, session.usage) == ("denied", Usage(9, 4))


def test_codex_reads_the_session_and_not_its_context(tmp_path):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}}
    rows = [
        codex_row("session_meta", id="child", cwd="/srv/site", source=source),
        codex_row("session_meta", id="parent"),
        codex_row("turn_context", model="m"),
        codex_item(user("<some_new_context>box</some_new_context>")),
        *codex_turn("# Context from my IDE setup:\nbox\n## My request for Codex:\nGo.", "a"),
        codex_event("token_count", info={"total_token_usage": {"input_tokens": 9, "output_tokens": 4}}),
        codex_event("token_count", info=None),
    ]
    [session] = sessions_in(tmp_path, rows)
    assert (session.session_id, session.parent_id, session.project) == ("child", "parent", "/srv/site")
    assert (session.user_turns, session.model, session.usage) == (["Go."], "m", Usage(9, 4))
    assert (session.host, session.calls[0].tool) == ("codex", "exec_command")


def test_early_codex_names_its_folder_in_the_context_block():
    context = user("<environment_context>\n<cwd>/srv/site</cwd>\n</environment_context>")
    assert read_messages([{"record_type": "state"}, context, user()]).project == "/srv/site"


def test_codex_drops_turns_that_were_rolled_back():
    back = codex_event("thread_rolled_back", num_turns=1)
    session = read_messages([*codex_turn("one", "a"), *codex_turn("two", "b"), back, *codex_turn("three", "c")])
    assert (ids(session), session.user_turns) == (["a", "c"], ["one", "three"])


@pytest.mark.parametrize(
    ("event", "status", "flag"),
    [
        (codex_event("turn_aborted"), "aborted", None),
        (codex_event("error", message="overloaded"), "faulted", None),
        (codex_event("mcp_tool_call_end", call_id="a", result={"Err": "no"}), "completed", "failed"),
        (codex_event("patch_apply_end", call_id="a", success=False, status="declined"), "completed", "denied"),
    ],
)
def test_codex_events_mark_turns_and_calls(event, status, flag):
    session = read_messages([*codex_turn("Go.", "a"), event])
    assert (session.status, session.calls[0].flag) == (status, flag)


def test_files_joined_end_to_end_stay_separate_sessions(tmp_path):
    rollouts = [row for name in "ab" for row in [codex_row("session_meta", id=name), *codex_turn("Go.", name)]]
    pi = [row for name in "ab" for row in [{"type": "session", "id": name}, *pi_entries(pi_step(name, {}, ""))]]
    for rows in (rollouts, pi):
        assert [(s.session_id, ids(s)) for s in sessions_in(tmp_path, rows)] == [("a", ["a"]), ("b", ["b"])]


def forked(entries):
    return entries(pi_step("a", {}, "") + pi_step("b", {}, "")) + entries(pi_step("c", {}, ""), 4, "e1")


def test_pi_reads_the_branch_of_its_last_entry():
    assert ids(read_messages(forked(pi_entries))) == ["a", "c"]


@pytest.mark.parametrize(("leaf", "calls"), [("e1", ["a", "c"]), ("e3", ["a", "b"]), ("gone", ["a", "c"])])
def test_induscode_follows_its_head_unless_appends_passed_it(leaf, calls):
    head = {"schema": "indus/transcript@1", "kind": "head", "sessionId": "s_1", "leaf": leaf}
    assert ids(read_messages([head, *forked(induscode_entries)])) == calls


def test_a_damaged_entry_does_not_cut_off_the_history_before_it(tmp_path):
    rows = induscode_entries(pi_step("a", {}, "A") + pi_step("b", {}, "B"))
    [session], [problem] = read_saved(tmp_path, as_lines(rows[:1]) + "{damaged\n" + as_lines(rows[2:]))
    assert ([call.result for call in session.calls], problem.line) == ([None, "B"], 2)


@pytest.mark.parametrize(("reason", "status"), [("error", "faulted"), ("aborted", "aborted"), ("stop", "completed")])
def test_induscode_takes_its_id_from_the_file_and_its_status_from_the_last_reply(tmp_path, reason, status):
    rows = induscode_entries([user(), {"role": "assistant", "content": [], "stopReason": reason}])
    [session] = sessions_in(tmp_path, rows, "s_abc_def.ndjson")
    assert (session.session_id, session.status) == ("s_abc_def", status)


@pytest.mark.parametrize(
    ("kind", "status"), [("max_iterations_reached", "faulted"), ("execution_cancelled", "aborted")]
)
def test_loom_run_endings(kind, status):
    assert read_messages([{"type": "llm_start"}, {"type": kind, "tool_result": print}]).status == status


def test_loom_tool_events_belong_to_the_run_that_started_last(tmp_path):
    def run(name, status):
        start = {"run_id": "r", "session_id": name, "prompt": "Go."}
        return [start, *loom_step(name, {}, "done"), start | {"result": {"status": status}}]

    sessions = sessions_in(tmp_path, run("a", "success") + run("b", "max_iterations"))
    assert [(s.session_id, ids(s), s.status) for s in sessions] == [("a", ["a"], "completed"), ("b", ["b"], "faulted")]


def test_looms_store_gives_prompts_in_order(tmp_path):
    runs = {
        prompt: {"session_id": "s", "created_at": day, "state": state, "metadata": {"prompt": prompt}}
        for prompt, day, state in [("two", "2030-01-02", "failed"), ("one", "2030-01-01", "completed")]
    }
    [session] = sessions_in(tmp_path, [{"runs": runs, "sessions": {}}])
    assert (session.user_turns, session.status) == (["one", "two"], "faulted")


def test_atif_skips_copied_steps_and_reads_embedded_subagents(tmp_path):
    copied = atif_step("old", {}, "")[0] | {"is_copied_context": True}
    children = [atif_document(atif_step("b", {}, ""), trajectory_id="t"), atif_document(atif_step("c", {}, ""))]
    root = atif_document([copied, *atif_step("a", {}, "")], session_id="s", subagent_trajectories=children)
    sessions = sessions_in(tmp_path, [root])
    assert [(ids(s), s.parent_id) for s in sessions] == [(["a"], None), (["b"], "s"), (["c"], "s")]
    assert len({session.session_id for session in sessions}) == 3


def test_atif_gives_an_unnamed_result_to_the_last_call_of_its_step():
    calls = [{"tool_call_id": name, "function_name": "keys"} for name in "ab"]
    step = {"source": "agent", "tool_calls": calls, "observation": {"results": [{"content": "screen"}]}}
    assert [(c.result, c.flag) for c in read_messages(atif_document([step])).calls] == [(None, None), ("screen", None)]
