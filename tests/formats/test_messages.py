"""Pairing, limits and odd values, and what is particular to each message format."""

import json
from dataclasses import dataclass
from enum import Enum
from types import MappingProxyType, SimpleNamespace
from typing import ClassVar

import pytest

from tests.formats.samples import answer, ask, function_items, tool_result, tool_use, user
from warmstart.formats import read_messages
from warmstart.transcript import Transcript, TranscriptError
from warmstart_schemas.events import Usage
from warmstart_schemas.limits import MAX_CALLS, MAX_NESTING


def results(*messages):
    return [call.result for call in read_messages(messages).calls]


def only_call(*messages):
    [call] = read_messages(messages).calls
    return call


def parallel(*replies):
    return {"role": "assistant", "tool_calls": [reply["tool_calls"][0] for reply in replies]}


def test_an_empty_list_is_an_empty_session():
    assert read_messages([]) == Transcript()


@pytest.mark.parametrize("messages", [[{"speaker": "me"}], [1], ["text"], "text", None, user(), 7])
def test_an_unknown_format_is_refused_with_the_known_ones(messages):
    with pytest.raises(TranscriptError, match=r"OpenAI chat.*Claude Code"):
        read_messages(messages)


@pytest.mark.parametrize("field", ["content", "parts"])
def test_calls_in_an_unknown_spelling_are_refused_and_not_lost(field):
    with pytest.raises(TranscriptError, match="tool calls in no known format"):
        read_messages([user(), {"role": "assistant", field: [{"type": "tool-call", "toolName": "f"}]}])


def test_parallel_results_pair_by_id_and_share_a_turn():
    calls = read_messages([parallel(ask("a"), ask("b")), answer("b", "B"), answer("a", "A"), ask("c")]).calls
    assert [(call.result, call.turn) for call in calls] == [("A", 0), ("B", 0), (None, 1)]


def test_a_repeated_id_is_answered_in_its_latest_turn_and_in_order_within_it():
    messages = (ask("a"), parallel(ask("a"), ask("a")), answer("a", "1"), answer("a", "2"), answer("a", "3"))
    assert results(*messages) == [None, "1", "2"]


def test_calls_without_ids_pair_by_tool():
    asked = parallel(ask(None, tool="x"), ask(None, tool="y"))
    assert results(asked, answer(None, "Y", name="y"), answer(None, "X", name="x")) == ["X", "Y"]


def test_a_result_without_a_call_is_dropped():
    assert results(answer("lost", "?"), ask("a"), answer("other", "?"), answer("a", "A")) == ["A"]


def test_the_legacy_function_call_is_read():
    asked = {"role": "assistant", "function_call": {"name": "f", "arguments": '{"n": 1}'}}
    call = only_call(asked, {"role": "function", "name": "f", "content": "one"})
    assert (call.tool, call.arguments, call.result) == ("f", {"n": 1}, "one")


@pytest.mark.parametrize(("asker", "answerer"), [("Assistant", " TOOL "), ("agent", "ipython")])
def test_roles_may_be_spelt_otherwise(asker, answerer):
    assert results(ask("a") | {"role": asker}, answer("a", "A", role=answerer)) == ["A"]


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ('{"cut": "sho', {}),
        ("[1]", {}),
        ("", {}),
        ('{"n": NaN}', {"n": None}),
        ('{"s": "\\ud800\\u0000"}', {"s": "\ufffd\0"}),
        ('{"s": "raw\nbreak"}', {"s": "raw\nbreak"}),
        (json.dumps('{"twice": 1}'), {"twice": 1}),
    ],
)
def test_odd_arguments_do_not_lose_the_call(text, arguments):
    assert only_call(ask("a", text)).arguments == arguments


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (None, ""),
        (42, "42"),
        ("a\ud800\0", "a\ufffd\0"),
        ({"exit_code": 1}, '{"exit_code": 1}'),
        ([{"type": "file", "name": "a"}], '[{"type": "file", "name": "a"}]'),
        ([{"type": "text", "text": "shot"}, {"type": "image", "source": {"data": "AAAA"}}], "shot"),
        ([{"json": {"n": 1}}, {"image": {"source": {"bytes": b"AAAA"}}}], '{"n": 1}'),
        ("[Old tool result content cleared]", None),
    ],
)
def test_a_result_is_text_without_media(content, text):
    assert results(ask("a"), answer("a", content)) == [text]


@pytest.mark.parametrize(
    ("is_error", "content", "flag"),
    [
        (None, "Error: no", None),
        ("TRUE", "no", "failed"),
        (0, "yes", "ok"),
        (True, "Permission denied, please try again.", "failed"),
        (True, "<tool_use_error>Sibling tool call errored</tool_use_error>", "denied"),
        (True, "The user doesn't want to proceed with this tool use.", "denied"),
        (True, "[Old tool result content cleared]", None),
    ],
)
def test_the_flag_is_only_what_the_host_marked(is_error, content, flag):
    assert only_call(ask("a"), answer("a", content, is_error=is_error)).flag == flag


def test_what_hosts_add_is_no_user_turn():
    added = ["<environment_context>box</environment_context>", "[CONTEXT COMPACTION] earlier", "<command-name>/x"]
    picture = {"type": "image_url", "image_url": {"url": "data:AAAA"}}
    typed = user([{"type": "text", "text": "<system-reminder>box</system-reminder>\nFix <b>it</b>."}, picture])
    assert read_messages([*map(user, added), typed]).user_turns == ["Fix <b>it</b>."]


def test_nesting_is_limited_exactly():
    def nested(levels):
        return ask("a", '{"k":' * levels + "1" + "}" * levels)

    assert only_call(nested(MAX_NESTING)).arguments
    circular = {}
    circular["self"] = circular
    for message in (
        nested(MAX_NESTING + 1),
        nested(100_000),
        {"role": "assistant", "content": [tool_use("a", circular)]},
    ):
        with pytest.raises(TranscriptError, match="nested more than"):
            read_messages([message])


def test_calls_are_limited_exactly():
    assert len(read_messages([ask("a")] * MAX_CALLS).calls) == MAX_CALLS
    with pytest.raises(TranscriptError, match="more than 20,000 calls"):
        read_messages([ask("a")] * (MAX_CALLS + 1))


def test_slotted_objects_with_class_tags_and_enums_are_read():
    class Reason(Enum):
        ERROR = "error"

    @dataclass(slots=True)
    class ToolCall:
        type: ClassVar[str] = "toolCall"
        id: str
        name: str
        arguments: object

    call = ToolCall("a", "bash", MappingProxyType({"lines": (1, 2)}))
    transcript = read_messages([SimpleNamespace(role="assistant", content=(call,), stopReason=Reason.ERROR)])
    assert (transcript.calls[0].arguments, transcript.status) == ({"lines": [1, 2]}, "faulted")


def test_a_named_host_is_passed_on_and_its_tools_are_left_for_the_worker_to_class():
    transcript = read_messages([ask("a", tool="terminal"), ask("b", tool="Read_File")], "hermes")
    assert transcript.host == "hermes"
    assert [(call.tool_class, call.effect) for call in transcript.calls] == [(None, None)] * 2


def test_wrapped_messages_and_bare_prompts_are_read():
    asked, answered = function_items("b", {}, "B")
    completion = {"choices": [{"message": ask("a")}]}
    approval = {"type": "tool_approval_item", "raw_item": asked}
    rows = ["one", ("human", "two"), completion, {"object": "response", "output": [asked]}, approval]
    transcript = read_messages([*rows, SimpleNamespace(raw_item=answered)])
    assert transcript.user_turns == ["one", "two"]
    assert [(call.id, call.result) for call in transcript.calls] == [("a", None), ("b", "B")]


def test_anthropic_server_tools_and_usage():
    search = tool_use("s", {"query": "flour"}, "web_search") | {"type": "server_tool_use"}
    refused = tool_result("s", {"type": "web_search_tool_result_error"}, type="web_search_tool_result")
    usage = {"input_tokens": 1, "cache_read_input_tokens": 10, "output_tokens": "5"}
    reply = {"role": "assistant", "content": [search, refused, tool_use("a")], "model": "m", "usage": usage}
    transcript = read_messages([reply, user([tool_result("a", "A")])])
    assert [(c.flag, c.turn) for c in transcript.calls] == [("failed", 0), (None, 1)]
    assert transcript.calls[0].tool == "web_search"
    assert (transcript.model, transcript.usage) == ("m", Usage(11, 5))


@pytest.mark.parametrize(
    ("output", "flag"),
    [
        ("An error occurred while running the tool.", "failed"),
        ("Tool execution was not approved.", "denied"),
        ({"content": "no", "success": False}, "failed"),
        ("Process exited with code 1", None),
    ],
)
def test_responses_outputs(output, flag):
    assert only_call(*function_items("a", {}, output)).flag == flag


def test_responses_built_in_tools():
    run = {"stdout": "", "stderr": "no such file", "outcome": {"type": "exit", "exit_code": 2}}
    items = [
        {"type": "shell_call", "call_id": "a", "action": {"commands": ["cd x", "ls"], "timeout_ms": None}},
        {"type": "shell_call_output", "call_id": "a", "output": [run]},
        {"type": "web_search_call", "id": "b", "status": "completed", "action": {"query": "flour"}},
        {"type": "mcp_call", "id": "c", "name": "order", "arguments": "{}", "error": "sold out"},
        {"type": "custom_tool_call", "call_id": "d", "name": "apply_patch", "input": "*** Begin Patch"},
    ]
    assert [(c.tool, c.arguments, c.result, c.flag) for c in read_messages(items).calls] == [
        ("shell", {"command": "cd x\nls"}, "Exit code 2\nno such file", "failed"),
        ("web_search", {"query": "flour"}, "", "ok"),
        ("order", {}, "sold out", "failed"),
        ("apply_patch", {"input": "*** Begin Patch"}, None, None),
    ]


@pytest.mark.parametrize(
    ("part", "flag"),
    [
        ({"part_kind": "retry-prompt"}, "failed"),
        ({"part_kind": "tool-return", "outcome": "failed"}, "failed"),
        ({"part_kind": "tool-return", "outcome": "denied"}, "denied"),
        ({"part_kind": "tool-return", "outcome": "skipped"}, "denied"),
    ],
)
def test_pydantic_ai_outcomes(part, flag):
    names = {"tool_name": "f", "tool_call_id": "a"}
    asked = {"kind": "response", "parts": [{"part_kind": "tool-call", **names}]}
    assert only_call(asked, {"kind": "request", "parts": [part | names | {"content": "no"}]}).flag == flag


def test_langchain_serialised_objects_and_invalid_calls():
    fields = {"type": "ai", "content": "", "invalid_tool_calls": [{"id": "a", "name": "f", "args": "{cut"}]}
    call = only_call({"lc": 1, "type": "constructor", "kwargs": fields})
    assert (call.tool, call.arguments) == ("f", {})


def test_gemini_code_execution():
    parts = [
        {"executableCode": {"code": "1/0"}},
        {"codeExecutionResult": {"outcome": "OUTCOME_FAILED", "output": "no"}},
    ]
    call = only_call({"role": "model", "parts": parts})
    assert (call.tool, call.arguments, call.result, call.flag) == ("code_execution", {"code": "1/0"}, "no", "failed")


def test_objects_among_the_arguments_read_alike_in_every_process_and_never_cost_the_session():
    class Unprintable:
        def __str__(self):
            raise RuntimeError

    given = {"tags": {"b", "c", "a"}, "lock": object(), "odd": Unprintable()}
    call = only_call({"role": "assistant", "content": [tool_use("a", given)]})
    assert call.arguments == {"tags": ["a", "b", "c"], "lock": "<object>", "odd": "<Unprintable>"}
