"""One made-up session in every format: `make` fails, then `make all` works."""

import json
import sqlite3
from contextlib import closing

from warmstart.formats import read_file
from warmstart.transcript import Problem, Transcript

PROMPT = "Bake the café's site."
STEPS = [("c1", {"command": "make"}, "no rule for target", True), ("c2", {"command": "make all"}, "baked", False)]
TIME, SECONDS = "2030-01-02T03:04:05Z", 1893553445.0


def user(text=PROMPT):
    return {"role": "user", "content": text}


def ask(call_id, arguments=None, tool="bash"):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": text}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def answer(call_id, content, **fields):
    return {"role": "tool", "tool_call_id": call_id, "content": content, **fields}


def tool_use(call_id, arguments=None, tool="bash"):
    return {"type": "tool_use", "id": call_id, "name": tool, "input": arguments or {}}


def tool_result(call_id, content, **fields):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **fields}


def claude_row(role, content, reply=None, **fields):
    message = {"role": role, "content": content, "id": reply}
    return {"type": role, "sessionId": "s1", "cwd": "/srv/site", "timestamp": TIME, "message": message, **fields}


def codex_row(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def codex_item(item):
    return codex_row("response_item", **item)


def function_items(call_id, arguments, output, tool="bash"):
    return [
        {"type": "function_call", "call_id": call_id, "name": tool, "arguments": json.dumps(arguments)},
        {"type": "function_call_output", "call_id": call_id, "output": output},
    ]


def _chat(call_id, arguments, result, failed):
    return [ask(call_id, arguments), answer(call_id, result, is_error=failed)]


def _anthropic(call_id, arguments, result, failed):
    thinking = {"type": "thinking", "thinking": "private"}
    return [
        {"role": "assistant", "content": [thinking, tool_use(call_id, arguments)]},
        {"role": "user", "content": [tool_result(call_id, [{"type": "text", "text": result}], is_error=failed)]},
    ]


def _responses(call_id, arguments, result, failed):
    return [{"type": "reasoning", "summary": []}, *function_items(call_id, arguments, result)]


def _gemini(call_id, arguments, result, failed):
    response = {"name": "bash", "response": {"error" if failed else "output": result}}
    return [
        {"role": "model", "parts": [{"functionCall": {"name": "bash", "args": arguments}}]},
        {"role": "user", "parts": [{"function_response": response}]},
    ]


def _bedrock(call_id, arguments, result, failed):
    outcome = {"toolUseId": call_id, "content": [{"text": result}], "status": "error" if failed else "success"}
    return [
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": call_id, "name": "bash", "input": arguments}}]},
        {"role": "user", "content": [{"toolResult": outcome}]},
    ]


def _pydantic_ai(call_id, arguments, result, failed):
    names = {"tool_name": "bash", "tool_call_id": call_id}
    returned = {"part_kind": "tool-return", "content": result, "outcome": "retried" if failed else "success"}
    return [
        {"kind": "response", "parts": [{"part_kind": "tool-call", "args": arguments, **names}]},
        {"kind": "request", "parts": [returned | names], "instructions": "private"},
    ]


def _langchain(call_id, arguments, result, failed):
    status = "error" if failed else "success"
    return [
        {"type": "ai", "data": {"content": "", "tool_calls": [{"id": call_id, "name": "bash", "args": arguments}]}},
        {"type": "tool", "data": {"content": result, "tool_call_id": call_id, "status": status}},
    ]


def pi_step(call_id, arguments, result, failed=False):
    call = {"type": "toolCall", "id": call_id, "name": "bash", "arguments": arguments}
    content = [{"type": "text", "text": result}]
    return [
        {"role": "assistant", "content": [call], "stopReason": "toolUse"},
        {"role": "toolResult", "toolCallId": call_id, "content": content, "isError": failed},
    ]


def _loom_agent_events(call_id, arguments, result, failed):
    outcome = {"tool_call_id": call_id, "content": result, "is_error": failed}
    return [
        {"type": "llm_start"},
        {"type": "tool_execution_start", "tool_call": {"id": call_id, "name": "bash", "arguments": arguments}},
        {"type": "tool_error" if failed else "tool_result", "tool_result": outcome},
    ]


def loom_step(call_id, arguments, result, failed=False):
    names = {"tool_name": "bash", "tool_call_id": call_id}
    ending = {"result": result, "success": not failed, **names}
    return [{"arguments": arguments, **names}, ending, ending]


def gloamy_step(call_id, arguments, result, failed):
    return [{"tool_name": "bash", "arguments": arguments, "success": not failed, "output": result}]


def atif_step(call_id, arguments, result, failed=False):
    call = {"tool_call_id": call_id, "function_name": "bash", "arguments": arguments}
    observation = {"results": [{"source_call_id": call_id, "content": result}]}
    extra = {"tool_result_is_error": failed}
    return [{"source": "agent", "tool_calls": [call], "observation": observation, "extra": extra}]


def atif_document(steps, **fields):
    return {"schema_version": "ATIF-v1.8", "agent": {"name": "baker"}, "steps": steps, **fields}


def _steps(write):
    return [row for step in STEPS for row in write(*step)]


def induscode_entries(messages, first=0, parent=None):
    ids = [f"e{number}" for number in range(first, first + len(messages))]
    return [
        {"schema": "indus/transcript@1", "kind": "entry", "id": own, "prev": prev, "role": "user", "message": message}
        for own, prev, message in zip(ids, [parent, *ids], messages, strict=False)
    ]


def pi_entries(messages, first=0, parent=None):
    entries = induscode_entries(messages, first, parent)
    return [{"type": "message", "id": e["id"], "parentId": e["prev"], "message": e["message"]} for e in entries]


CHAT = [{"role": "system", "content": "private"}, user(), *_steps(_chat)]

# Each sample's rows, and the flags that its format gives the two calls.
SAMPLES = {
    "openai": (CHAT, ["failed", "ok"]),
    "anthropic": ([user(), *_steps(_anthropic)], ["failed", "ok"]),
    "responses": ([user([{"type": "input_text", "text": PROMPT}]), *_steps(_responses)], [None, None]),
    "gemini": ([{"role": "user", "parts": [{"text": PROMPT}]}, *_steps(_gemini)], ["failed", None]),
    "bedrock": ([user([{"text": PROMPT}]), *_steps(_bedrock)], ["failed", "ok"]),
    "pydantic-ai": (
        [{"kind": "request", "parts": [{"part_kind": "user-prompt", "content": PROMPT}]}, *_steps(_pydantic_ai)],
        ["failed", None],
    ),
    "langchain": ([{"type": "human", "data": {"content": PROMPT}}, *_steps(_langchain)], ["failed", None]),
    "pi messages": ([user(), *_steps(pi_step)], ["failed", "ok"]),
    "pi": ([{"type": "session", "id": "s1"}, *pi_entries([user(), *_steps(pi_step)])], ["failed", "ok"]),
    "induscode": (induscode_entries([user(), *_steps(pi_step)]), ["failed", "ok"]),
    "loom 0.0.3": ([user(), *_steps(_loom_agent_events)], ["failed", None]),
    "loom 0.8": ([{"run_id": "r", "session_id": "s1", "prompt": PROMPT}, *_steps(loom_step)], ["failed", None]),
    "gloamy": ([user(), *_steps(gloamy_step)], ["failed", "ok"]),
    "claude-code": ([claude_row(m["role"], m["content"]) for m in [user(), *_steps(_anthropic)]], ["failed", "ok"]),
    "codex": ([codex_row("session_meta", id="s1"), *map(codex_item, [user(), *_steps(_responses)])], [None, None]),
    "early codex": (
        [{"id": "s1", "timestamp": TIME, "instructions": None}, {"record_type": "state"}, user(), *_steps(_responses)],
        [None, None],
    ),
}

DOCUMENTS = {
    "plain": {"session_id": "s1", "outcome": "success", "messages": CHAT},
    "atif": atif_document([{"source": "user", "message": PROMPT}, *_steps(atif_step)], session_id="s1"),
    "hermes export": {"id": "s1", "source": "cli", "started_at": SECONDS, "messages": CHAT},
    "hermes log": {"session_id": "s1", "platform": "cli", "session_start": TIME, "messages": CHAT},
}


def assert_is_the_sample(transcript, flags=("failed", "ok")):
    assert transcript.user_turns == [PROMPT]
    assert [(call.tool, call.arguments, call.result, call.flag, call.turn) for call in transcript.calls] == [
        ("bash", arguments, result, flag, turn)
        for turn, ((_, arguments, result, _), flag) in enumerate(zip(STEPS, flags, strict=True))
    ]


def as_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def read_all(path):
    items = list(read_file(path))
    return [[item for item in items if isinstance(item, kind)] for kind in (Transcript, Problem)]


def read_saved(folder, content, name="saved.jsonl"):
    """The sessions and problems of a file with these rows, this text or these bytes."""
    content = as_lines(content) if isinstance(content, list) else content
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_all(folder / name)


def sessions_in(folder, content, name="saved.jsonl"):
    sessions, problems = read_saved(folder, content, name)
    assert problems == []
    return sessions


def write_database(path, **tables):
    """Each table is a list of rows. Its columns are their keys, and lists are stored as JSON."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        for table, rows in tables.items():
            columns = list(dict.fromkeys(key for row in rows for key in row))
            database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            for row in rows:
                values = [json.dumps(value) if isinstance(value, list) else value for value in map(row.get, columns)]
                database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", values)
    return path
