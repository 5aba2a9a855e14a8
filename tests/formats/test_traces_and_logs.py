"""The readers of spans, of gateways' logs and of the Vercel AI SDK's messages."""

import json

import pytest

from tests.formats.samples import function_items, pi_entries, sessions_in, user
from tests.sessions import RECOVERY, chat
from tests.spans import agent_run, export, hex_id, span, tool_attributes
from warmstart.formats import otel, read_messages, request_logs, vercel
from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.conversation import is_known_row
from warmstart.transcript import TranscriptError


def read(kind, *rows):
    assert all(map(is_known_row, rows))
    return kind.read(rows)


def calls(transcript):
    return tuple((call.tool, call.arguments, call.result) for call in transcript.calls)


def test_traces_are_grouped_by_conversation_or_else_stand_alone():
    talk = {"gen_ai.conversation.id": "talk"}
    spans = [*agent_run("a", RECOVERY[0], on_root=talk), *agent_run("b", *RECOVERY[1:], on_root=talk)]
    found = read(otel, *map(export, [*spans, *spans, *reversed(agent_run("c", *RECOVERY))]))
    assert {one.session_id: len(one.calls) for one in found} == {"talk": 3, hex_id("c"): 3}
    assert (calls(found[1]), found[1].user_turns) == (RECOVERY, ["Fix it"])


def test_a_subagent_with_a_conversation_of_its_own_is_a_child():
    delegated = span("a", 9, tool_attributes("c", *RECOVERY[0]) | {"gen_ai.conversation.id": "inner"})
    found = read(otel, export(delegated, *agent_run("a", *RECOVERY, on_all={"gen_ai.conversation.id": "outer"})))
    assert {one.session_id: one.parent_id for one in found} == {"outer": None, "inner": "outer"}


def test_a_tools_span_gives_its_verdict_to_the_call_that_the_model_made():
    asked, _, answered, _ = agent_run("a", ("find", {"id": "7"}, "Nothing. Try again."))
    failed = span("a", 2, tool_attributes("a-0", "find", {"id": 7, "limit": 10}, "Nothing."), error="Nothing.")
    [call] = read(otel, export(asked, failed, answered))[0].calls
    assert (call.arguments, call.result, call.flag) == ({"id": "7"}, "Nothing. Try again.", "failed")


def test_openinference_tool_spans_with_no_ids_answer_repeated_calls_in_order():
    spans = []
    for number in range(3):
        call = {"id": f"c{number}", "function.name": "poll", "function.arguments": "{}"}
        asked = {f"llm.output_messages.0.message.tool_calls.0.tool_call.{key}": value for key, value in call.items()}
        ran = {"openinference.span.kind": "TOOL", "tool.name": "poll", "input.value": "{}", "output.value": f"{number}"}
        spans += span("a", 2 * number + 1, asked | {"openinference.span.kind": "LLM"}), span("a", 2 * number + 2, ran)
    [found] = read(otel, export(*reversed(spans)))
    assert [(call.id, call.result, call.turn) for call in found.calls] == [(f"c{n}", f"{n}", n) for n in range(3)]


def test_the_python_sdks_and_tempos_shapes_read_as_otlp_does():
    attributes = tool_attributes("c", *RECOVERY[0])
    sdk = {"context": {"trace_id": int(hex_id("a"), 16), "span_id": 5}, "attributes": attributes}
    console = sdk | {"context": {"trace_id": f"0x{hex_id('a')}", "span_id": "0x05"}, "end_time": "2026-01-01T00:00:00Z"}
    tempo = {"batches": [{"instrumentationLibrarySpans": [{"spans": [span("a", 1, attributes)]}]}]}
    for row in ({"spans": [sdk]}, console, tempo, {"trace": tempo}):
        assert [(one.session_id, calls(one)) for one in read(otel, row)] == [(hex_id("a"), RECOVERY[:1])]


def test_an_export_with_no_content_names_the_setting():
    hidden = {"openinference.span.kind": "TOOL", "tool.name": "bash", "input.value": "__REDACTED__"}
    with pytest.raises(TranscriptError, match="OPENINFERENCE_HIDE_INPUTS"):
        read(otel, export(span("a", 1, hidden)))


def test_a_gateways_requests_fold_into_their_sessions():
    def requests(user):
        messages = [*chat(*RECOVERY), {"role": "assistant", "content": "Done"}]
        for end in range(1, len(messages), 2):
            request = json.dumps({"messages": messages[:end], "user": user})
            yield {"request": request, "response": {"choices": [{"message": messages[end]}]}}

    found = read(request_logs, *requests("ann"), *reversed([*requests("bob")]))
    assert [(one.user, calls(one)) for one in found] == [("ann", RECOVERY), ("bob", RECOVERY)]


def test_a_request_may_name_the_response_that_it_follows():
    call = {"type": "function_call", "call_id": "c", "name": "find", "arguments": "{}"}
    first = {"request": {"input": "Find it"}, "response": {"object": "response", "id": "r", "output": [call]}}
    answer = {"type": "function_call_output", "call_id": "c", "output": "here"}
    second = {"request": {"input": [answer], "previous_response_id": "r"}, "response": None}
    assert list(map(calls, read(request_logs, first, second))) == [(("find", {}, "here"),)]


def test_each_of_the_ai_sdks_shapes_reads_alike():
    named = {"toolCallId": "c", "toolName": "myTool"}
    asked = {"role": "assistant", "content": [{"type": "tool-call", **named, "input": {"a": 1}}]}
    shown = {"toolCallId": "c", "state": "output-error", "input": {"a": 1}, "errorText": "no"}
    streaming = {"type": "tool-other", "toolCallId": "d", "state": "input-streaming"}
    for messages in (
        [asked, {"content": [{"type": "tool-result", **named, "output": {"type": "error-text", "value": "no"}}]}],
        [asked, {"content": [{"type": "tool-result", **named, "result": "no", "isError": True}]}],
        [{"role": "assistant", "parts": [{"type": "step-start"}, {"type": "tool-myTool", **shown}, streaming]}],
        [{"role": "assistant", "parts": [{"type": "dynamic-tool", **named, **shown}]}],
    ):
        session = TranscriptBuilder()
        for message in messages:
            assert vercel.recognises(message)
            vercel.add(session, message, message.get("role", "tool"))
        assert (calls(found := session.finish()), found.calls[0].flag) == ((("myTool", {"a": 1}, "no"),), "failed")


@pytest.mark.parametrize(
    ("user", "session"),
    [
        ("ai.telemetry.metadata.userId", "ai.telemetry.metadata.sessionId"),
        ("ai.settings.context.userId", "ai.settings.context.sessionId"),
        ("ai.settings.context.user.id", "ai.settings.context.conversationId"),
        ("traceloop.association.properties.user_id", "traceloop.association.properties.session_id"),
        ("gen_ai.user", "traceloop.association.properties.thread_id"),
        ("llm.user", "gen_ai.conversation.id"),
        ("langfuse.user.id", "langfuse.session.id"),
        ("langsmith.metadata.user_id", "langsmith.metadata.thread_id"),
        ("user.id", "session.id"),
    ],
)
def test_each_convention_names_the_user_and_the_session(user, session):
    spans = [*agent_run("a", *RECOVERY)[:-1], span("a", 0, {user: "ann", session: "talk"})]
    assert [(one.user, one.session_id) for one in read(otel, export(*spans))] == [("ann", "talk")]


def responses_log(link, seconds=1):
    said = [{"role": "user", "content": "Go"}]
    said += [{"type": "function_call_output", "call_id": f"c{n}", "output": f"result {n}"} for n in range(3)]
    made = [[{"type": "function_call", "call_id": f"c{n}", "name": "find", "arguments": "{}"}] for n in range(3)]
    return [
        {
            "request": {"input": [item], **link(n)},
            "response": {"id": f"r{n}", "object": "response", "created_at": 1.7e9 + n * seconds, "output": output},
        }
        for n, (item, output) in enumerate(zip(said, [*made, []], strict=True))
    ]


@pytest.mark.parametrize(("seconds", "order"), [(1, "0123"), (1, "3210"), (1, "2031"), (0, "0123"), (0, "3210")])
@pytest.mark.parametrize(
    "link",
    [
        lambda n: {"previous_response_id": f"r{n - 1}"} if n else {},
        lambda _: {"conversation": "c"},
        lambda _: {"conversation": {"id": "c"}},
    ],
)
def test_a_responses_log_keeps_its_results_in_any_order(link, seconds, order):
    rows = responses_log(link, seconds)
    [session] = read(request_logs, *(rows[int(n)] for n in order))
    assert ([call.result for call in session.calls], session.user_turns) == ([f"result {n}" for n in range(3)], ["Go"])


def test_a_failed_request_does_not_say_its_prompt_twice():
    rows = responses_log(lambda _: {"conversation": "c"})
    [session] = read(request_logs, rows[0] | {"response": {"error": {"code": "server_error"}}}, *rows)
    assert session.user_turns == ["Go"]


def test_responses_that_follow_each_other_in_a_circle_end():
    rows = responses_log(lambda n: {"previous_response_id": f"r{n - 1}" if n else "r2"})
    assert len(read(request_logs, *rows)) == 1


def test_a_bare_request_is_a_session(tmp_path):
    asked, ran = function_items("c", {"command": "ls"}, "done")
    request = {"model": "m", "input": [user(), asked, ran]}
    answered = {"input": [user()], "output": [asked]}
    assert calls(read_messages(request)) == (("bash", {"command": "ls"}, "done"),)
    assert [len(one.calls) for rows in ([request], [answered]) for one in sessions_in(tmp_path, rows)] == [1, 1]
    with pytest.raises(TranscriptError):
        read_messages({"input": [1, 2]})


@pytest.mark.parametrize("folder", ["/home/ann/.pi/", "C:\\Users\\ann\\.pi\\"])
@pytest.mark.parametrize("name", ["2026-01-02T03-04-05-678Z_first_id.jsonl", "mine.jsonl"])
def test_a_fork_of_a_pi_session_names_its_parent(tmp_path, folder, name):
    if name == "mine.jsonl":
        sessions_in(tmp_path, [{"type": "session", "id": "first_id"}, *pi_entries([user()])], name)
    header = {"type": "session", "id": "fork", "parentSession": folder + name}
    assert [one.parent_id for one in sessions_in(tmp_path, [header, *pi_entries([user()])])] == ["first_id"]
