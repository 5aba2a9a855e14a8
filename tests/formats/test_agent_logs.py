"""What is particular to Codex's code mode, Gemini CLI, opencode and OpenHands, and to compressed files."""

import gzip
import json

import pytest
import zstandard

from tests.formats.samples import (
    PROMPT,
    as_lines,
    codex_item,
    codex_row,
    function_items,
    read_all,
    read_saved,
    sessions_in,
    user,
    write_database,
)
from warmstart.formats import host_paths, read_messages, walk
from warmstart.hosts.projects import remote_project

FAILED, WORKED = "Exit code: 2\nOutput:\nno rule", "Exit code: 0\nOutput:\nbaked"


def seen(transcript):
    return [(call.tool, call.arguments, call.result, call.flag) for call in transcript.calls]


def completed(kind, item_id, **fields):
    return codex_row("event_msg", type="item_completed", item={"type": kind, "id": item_id, **fields})


def command(item_id, text, output, code, **fields):
    fields = {"cwd": "file:///my%20shop", "status": "failed" if code else "completed"} | fields
    words = ["/bin/bash", "-lc", text]
    return completed("CommandExecution", item_id, command=words, aggregated_output=output, exit_code=code, **fields)


def script(call_id, *items):
    call = {"type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": "const r = await tools.x();"}
    output = {"type": "custom_tool_call_output", "call_id": call_id, "output": "Script completed"}
    return [codex_item(call), *items, codex_item(output)]


CODEX = [codex_row("session_meta", id="s1", cwd="/my shop"), codex_item(user())]


def test_a_codex_script_is_read_as_the_calls_that_it_made(tmp_path):
    patch = completed("FileChange", "e3", changes={"a": {"type": "add", "content": "x\n"}}, status="completed")
    search = {"server": "docs", "tool": "find", "arguments": {"q": 1}, "error": {"message": "down"}, "status": "failed"}
    rows = [
        *script("c1", command("e1", "make", "no rule", 2)),
        *script("c2", command("e2", "make all", "baked", 0, cwd="file:///web"), patch),
        *script("c3", completed("McpToolCall", "e4", **search), command("e5", "rm x", "", None, status="declined")),
        *script("c4"),
        command("e6", "whoami", "me", 0, source="user_shell"),
    ]
    (transcript,) = sessions_in(tmp_path, CODEX + rows)
    assert seen(transcript) == [
        ("exec_command", {"cmd": "make"}, FAILED, None),
        ("exec_command", {"cmd": "make all", "workdir": "/web"}, WORKED, None),
        ("apply_patch", {"input": "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch"}, "", "ok"),
        ("mcp__docs__find", {"q": 1}, "down", "failed"),
        ("exec_command", {"cmd": "rm x"}, "", "denied"),
    ]
    assert [call.turn for call in transcript.calls] == [0, 1, 1, 2, 2]


def test_a_codex_call_with_an_item_counts_once(tmp_path):
    call, output = map(codex_item, function_items("c1", {"cmd": "make"}, "no rule", "exec_command"))
    (transcript,) = sessions_in(tmp_path, [*CODEX, call, command("c1", "make", "no rule", 2), output])
    assert [call.result for call in transcript.calls] == ["no rule"]


def test_a_codex_worktree_that_is_gone_is_known_by_its_remote(tmp_path):
    git = {"repository_url": "https://me:hunter2@git.example/team/shop"}
    headers = [codex_row("session_meta", id="s1", cwd=str(tmp_path / name), git=git) for name in ("gone", "")]
    projects = [sessions_in(tmp_path, [header, codex_item(user())])[0].project for header in headers]
    assert projects == [remote_project("git@git.example:team/shop.git"), str(tmp_path)]


@pytest.mark.parametrize(("suffix", "pack"), [("zst", zstandard.compress), ("gz", gzip.compress)])
def test_a_compressed_file_is_found_and_read_and_a_damaged_one_reported(tmp_path, suffix, pack):
    name, halves = f"rollout.jsonl.{suffix}", (CODEX, script("c1", command("e1", "make", "no rule", 2)))
    packed = b"".join(pack(as_lines(rows).encode()) for rows in halves)
    assert [call.result for call in sessions_in(tmp_path, packed, name)[0].calls] == [FAILED]
    assert list(walk([tmp_path])) == [tmp_path / name]
    for damaged in (packed[:30], packed[:-20], packed[:12] + b"x" * 99):
        assert [problem.stray for problem in read_saved(tmp_path, damaged, name)[1]] == [False]


def gemini_reply(message_id, text, output, status="success", key="output"):
    result = [{"functionResponse": {"response": {key: output}}}]
    call = {"id": message_id, "name": "run_shell_command", "args": {"command": text}, "result": result}
    return {"id": message_id, "type": "gemini", "toolCalls": [call | {"status": status}]}


GEMINI_HEADER = {"sessionId": "s1", "projectHash": "0"}
GEMINI = [
    {"id": "0", "type": "user", "content": [{"text": "<session_context>Today</session_context>"}]},
    {"id": "1", "type": "user", "content": [{"text": PROMPT}, {"text": "<hook_context>Briefed</hook_context>"}]},
    gemini_reply(
        "2",
        "make",
        "<untrusted_context>\nOutput: no rule\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>"
        "\n\n<hook_context>A hint</hook_context>",
    ),
    gemini_reply("3", "make all", "Output: baked\nProcess Group PGID: 8"),
    gemini_reply("4", "rm x", "Tool execution denied by policy.", "error", "error"),
]


@pytest.mark.parametrize(
    "rows",
    [
        [GEMINI_HEADER | {"messages": GEMINI}],
        [GEMINI_HEADER, {"$set": {"messages": GEMINI[:1]}}, GEMINI[1], {"id": "2", "type": "gemini"}, *GEMINI[2:]],
        [GEMINI_HEADER, *GEMINI, gemini_reply("5", "ls", "Output: a"), {"$rewindTo": "5"}],
        [GEMINI_HEADER, *GEMINI, {"$patch": {"removeIds": ["2"]}}, {"$set": {"messages": GEMINI[3:]}}],
    ],
    ids=["whole", "growing", "rewound", "compressed"],
)
def test_a_gemini_cli_chat(tmp_path, rows):
    (transcript,) = sessions_in(tmp_path, rows)
    assert (transcript.session_id, transcript.host, transcript.user_turns) == ("s1", "gemini-cli", [PROMPT])
    assert [(call.result, call.flag) for call in transcript.calls] == [
        (FAILED, None),
        (WORKED, None),
        ("Tool execution denied by policy.", "denied"),
    ]


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ([], "faulted"),
        ([{"id": "6", "type": "info", "content": "Request cancelled."}], "aborted"),
        (
            [{"id": "6", "type": "gemini", "content": "Baked."}, {"id": "7", "type": "user", "content": "/quit"}],
            "completed",
        ),
    ],
)
def test_how_a_gemini_cli_chat_ended(tmp_path, ending, status):
    results = {"id": "5", "type": "user", "content": [{"functionResponse": {}}]}
    (transcript,) = sessions_in(tmp_path, [GEMINI_HEADER, *GEMINI[:4], results, *ending])
    assert (transcript.status, transcript.user_turns) == (status, [PROMPT])


def test_a_gemini_cli_files_place_tells_its_project_and_parent(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    (chats := tmp_path / ".gemini" / "tmp" / "shop" / "chats").joinpath("root").mkdir(parents=True)
    chats.with_name(".project_root").write_text("/shop\n")
    found = [sessions_in(folder, [GEMINI_HEADER, *GEMINI])[0] for folder in (chats, chats / "root")]
    assert [(one.project, one.parent_id) for one in found] == [("/shop", None), ("/shop", "root")]
    assert host_paths("gemini-cli") == [chats]


def opencode_reply(message_id, tool, state, **info):
    part = {"type": "tool", "tool": tool, "callID": message_id, "state": {"input": {"a": 1}} | state}
    return {"info": {"id": message_id, "role": "assistant", **info}, "parts": [{"type": "step-start"}, part]}


OPENCODE = [
    {
        "info": {"id": "m1", "role": "user"},
        "parts": [{"type": "text", "text": PROMPT}, {"type": "text", "text": "A file", "synthetic": True}],
    },
    opencode_reply("m2", "bash", {"status": "completed", "output": "no rule", "metadata": {"exit": 2}}),
    opencode_reply("m3", "read", {"status": "error", "error": "File not found"}),
    opencode_reply("m4", "read", {"status": "running"}, error={"name": "MessageAbortedError"}),
    opencode_reply("m5", "read", {"status": "completed", "output": "undone"}),
]


def test_opencodes_export_and_database_agree(tmp_path):
    revert = {"messageID": "m5"}
    info = {"id": "s1", "directory": "/shop", "parentID": "s0", "revert": revert}
    exported = read_messages({"info": info, "messages": OPENCODE})
    messages = [{"id": one["info"]["id"], "data": json.dumps(one["info"])} for one in OPENCODE]
    parts = [(one["info"]["id"], json.dumps(part)) for one in OPENCODE for part in one["parts"]]
    database = write_database(
        tmp_path / "opencode.db",
        session=[{"id": "s1", "directory": "/shop", "parent_id": "s0", "revert": json.dumps(revert)}],
        message=[row | {"session_id": "s1", "time_created": 1} for row in reversed(messages)],
        part=[
            {"id": n, "message_id": owner, "session_id": "s1", "data": data} for n, (owner, data) in enumerate(parts)
        ],
    )
    for one in (exported, *read_all(database)[0]):
        assert (one.parent_id, one.project, one.user_turns, one.status) == ("s0", "/shop", [PROMPT], "aborted")
        assert [(call.result, call.flag) for call in one.calls] == [
            (FAILED, None),
            ("File not found", "failed"),
            (None, None),
        ]
    assert len(read_all(database)[0]) == 1


def _sdk_step(call_id, text, output, code):
    arguments = json.dumps({"command": text, "security_risk": "LOW", "summary": "Bake"})
    shared = {"id": call_id, "tool_name": "terminal", "tool_call_id": call_id}
    observation = {"content": [{"type": "text", "text": output}], "is_error": False, "metadata": {"exit_code": code}}
    return [
        shared | {"kind": "ActionEvent", "source": "agent", "tool_call": {"arguments": arguments}},
        shared | {"kind": "ObservationEvent", "source": "environment", "observation": observation},
    ]


def _early_step(number, text, output, code):
    call = {"id": f"c{number}", "function": {"arguments": json.dumps({"command": text})}}
    response = {"choices": [{"message": {"tool_calls": [call]}}]}
    origin = {"function_name": "terminal", "tool_call_id": call["id"], "model_response": response}
    extras = {"metadata": {"exit_code": code}}
    return [
        {"id": number, "source": "agent", "action": "run", "args": {"hidden": False}, "tool_call_metadata": origin},
        {
            "id": number + 1,
            "source": "agent",
            "cause": number,
            "observation": "run",
            "content": output,
            "extras": extras,
        },
    ]


OPENHANDS = {
    "event-{:05}-9f.json": [
        {"id": "0", "kind": "MessageEvent", "source": "user", "llm_message": {"content": [{"text": PROMPT}]}},
        *_sdk_step("c1", "make", "no rule", 2),
        *_sdk_step("c2", "make all", "baked", 0),
    ],
    "{}.json": [
        {"id": 0, "source": "user", "action": "message", "args": {"content": PROMPT}},
        *_early_step(1, "make", "no rule", 2),
        *_early_step(3, "make all", "baked", 0),
    ],
}


@pytest.mark.parametrize(("name", "events"), OPENHANDS.items(), ids=["sdk", "early"])
def test_openhands_events_as_a_list_or_a_file_each(tmp_path, name, events):
    (folder := tmp_path / "events").mkdir()
    for number, event in enumerate(events):
        (folder / name.format(number * 4)).write_text(json.dumps(event, indent=1))
    assert list(walk([tmp_path])) == [folder]
    for transcript in (read_messages(events), read_all(folder)[0][0]):
        assert (transcript.host, transcript.user_turns) == ("openhands", [PROMPT])
        assert seen(transcript) == [
            ("terminal", {"command": "make"}, FAILED, None),
            ("terminal", {"command": "make all"}, WORKED, None),
        ]


def test_hermes_lives_under_localappdata_on_windows(tmp_path, monkeypatch):
    monkeypatch.delenv("HERMES_HOME", raising=False)
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    monkeypatch.setattr("sys.platform", "win32")
    assert host_paths("hermes") == [tmp_path / "hermes" / "state.db"]


@pytest.mark.parametrize("code", [-1, -1.0, "-1"])
def test_an_openhands_command_that_is_still_running_has_no_exit_code(code):
    names = {"id": "e", "source": "agent", "tool_call_id": "c", "tool_name": "terminal"}
    seen = {"kind": "ObservationEvent", "observation": {"output": "waiting", "metadata": {"exit_code": code}}}
    assert read_messages([names | {"kind": "ActionEvent"}, names | seen]).calls[0].result == "waiting"
