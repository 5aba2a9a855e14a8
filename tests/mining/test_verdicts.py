import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.mining.judged_calls import DEFAULTS, bash, judge, tool
from warmstart_schemas.settings import Settings
from warmstart_worker.session.calls import judge_calls

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\n    1/0\n    ~^~\nZeroDivisionError: no'


@pytest.mark.parametrize(
    "frame",
    [
        "{text}\n\n(exit_code={code})",
        "<returncode>{code}</returncode>\n<output>\n{text}</output>",
        "Chunk ID: 1f\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{text}",
        "Exit code: {code}\nWall time: 0.1 seconds\nOutput:\n{text}",
        "stdout:\n{text}\n\nstatus: exited with code {code}",
        "{text}\n\nCommand exited with code {code}",
        "{text}\n[The command completed with exit code {code}.]",
        "{text}\n[The command completed with exit code {code}.]\n[Current working directory: /w]",
        "<stdout>{text}</stdout>\n<exit_code>{code}</exit_code>",
        "Command executed in terminal.\nExit code: {code}\nOutput:\n{text}",
        "{{'stdout': {quoted}, 'returncode': {code}}}",
        '[{{"stdout": {quoted}, "outcome": {{"exit_code": "{code}"}}}}]',
        "{text}\n<exited with exit code {code}>",
        "Stdout: {text}\nExit Code: {code}\nSignal: (none)",
        '{{"output": {quoted}, "exit_code": {code}, "error": null}}',
        '{{"output": {quoted}, "exit_code": {code}}}\n\n[Tool loop warning: stop]',
        '{{"output": {quoted}, "metadata": {{"exit_code": {code}}}}}',
        '{{"output": "cut in an escape \\\n[...]\n"u00", "exit_code": {code}, "error": null}}',
    ],
)
def test_an_exit_code_decides_whatever_the_output_says(frame):
    def verdict(text, code):
        return judge(bash("python a.py", frame.format(text=text, quoted=json.dumps(text), code=code))).verdict

    assert (verdict(TRACEBACK, 0), verdict("all fine", 2), verdict("", -1)) == ("ok", "failed", "failed")


@pytest.mark.parametrize(
    "result",
    [
        "Error: gift card expired",
        "<tool_use_error>Nothing to replace</tool_use_error>",
        "An error occurred while running the tool.",
        "Error executing tool build_report",
        "Error invoking tool 'a' with kwargs {} with error:\n b: Field required",
        "Execution error: ZeroDivisionError: division by zero",
        "MCP error -32602: bad parameters",
        "Tool 'x' does not exist. Available tools: y",
        "[Errno 2] No such file or directory: 'a'",
        "ValueError: no such shelf",
        "failed to list orders: bad filter",
        "Shelf 'top: left' not found",
        "unsupported unit 'ell'; use 'metre'",
        "quantity must be positive",
        "404 Not Found",
        "Too many requests",
        "Insufficient funds",
        "Payment declined: card expired",
        "A shipped order cannot be changed",
        "refund() got an unexpected keyword argument 'a'",
        "Fehler: unbekannte Bestellung",
        "\x1b[31mError\x1b[0m: no",
        '"Error: no such shelf"',
        "OBSERVATION:\nERROR:\nno",
        "[build_report for 'a'] Result:\nThe tool execution failed with the following error:\nno",
        "No replacement was performed, old_str `a\nb\nc` did not appear",
        "Your proposed edit has introduced new syntax error(s).\n\nERRORS:\n- E999",
        "File a not found\n(Open file: n/a)\n(Current directory: /w)\nbash-$",
        '{"detail": "Not Found"}',
        '{"status": "not_found"}',
        '{"result": {"error": "no"}}',
        '{"error": "no such order", "order_id": "A1", "request_id": "r", "hint": "ask"}',
        '[{"type": "missing", "loc": ["unit"], "msg": "Field required"}]',
        '{"success": false}',
        '{"content": "", "error": "File not found"}',
        '{"error": {"code": 7}}',
        '{"status": "error", "output": "x"}',
        '{"content": [{"type": "text", "text": "x"}], "isError": true}',
        '[{"type": "text", "text": "Error: no"}]',
        "{'error': 'no'}",
        '<untrusted_tool_result source="x">\n{"error": "no"}\n</untrusted_tool_result>',
    ],
)
def test_a_reply_that_reports_an_error_failed(result):
    assert judge(tool("build_report", result=result)).verdict == "failed"


@pytest.mark.parametrize(
    "result",
    [
        "",
        "[]",
        "No matches found",
        "Error handling is described below.",
        "Errors: 0",
        "Invalid addresses: 0",
        "Training error: 0.12",
        "Order cancelled by user request",
        '{"status": "cancelled", "message": "Order cancelled"}',
        '{"order_id": "A1", "status": "failed", "reason": "card"}',
        '{"code": 415, "city": "Oakland"}',
        "3 jobs ran, none failed",
        '{"error": null, "rows": 3}',
        '{"errors": [], "rows": 3}',
        '{"order_id": "A1", "status": "cancelled", "reason": "late", "total": 3}',
        '{"id": 4, "status": "failed", "error": "disk full", "queue": "mail"}',
        '{"jobs": [{"name": "a"\n[...]\n"b", "error": "disk full"}]}',
        "Error: result is too long. Output has been saved to a file",
    ],
)
def test_a_reply_that_only_mentions_errors_is_ok(result):
    assert judge(tool("get_report", result=result)).verdict == "ok"


@pytest.mark.parametrize("text", [TRACEBACK, "build log\n(exit_code=1)", "a.py:3: the key was not found"])
def test_a_file_that_holds_an_error_was_read_well(text):
    assert judge(tool("read_file", result=text)).verdict == "ok"


@pytest.mark.parametrize(
    ("command", "result", "verdict"),
    [
        ("python a.py", "starting\n" + TRACEBACK, "failed"),
        ("python a.py | tail", TRACEBACK, "failed"),
        ("python a.py && cat out", TRACEBACK, "failed"),
        ("python a.py", 'starting\n  File "a.py", line 1\n    go()\nshop.OutOfStock: none left', "failed"),
        ("cd a && ls", "bash: cd: a: No such file or directory", "failed"),
        ("git push", "To origin\nerror: failed to push\nhint: pull first", "failed"),
        ("npm test", "Tests:  1 failed, 2 passed\nTime: 1s", "failed"),
        ("pytest", "== 2 passed, 1 error in 0.2s ==", "failed"),
        ("make", "[Command timed out after 120 seconds.]", "failed"),
        ("cat reply.json", '{"error": "no"}', "ok"),
        ("cat crash.log", TRACEBACK, "ok"),
        ("cat a", "cat: a: No such file or directory", "failed"),
        ("rg a", "bash: line 1: rg: command not found", "failed"),
        ("make", "Exit code 2\nno rule", "failed"),
        ('make; echo "Exit code: $?"', "built\nExit code: 2", "ok"),
        ("grep a b", '{"output": "", "exit_code": 1, "exit_code_meaning": "No matches (not an error)"}', "ok"),
        ("serve", '{"output": "Background process started", "session_id": "p1", "exit_code": 0}', "unknown"),
        ("make", '{"output": "", "exit_code": -1, "error": "ask first", "status": "pending_approval"}', "denied"),
    ],
)
def test_shell_results(command, result, verdict):
    assert judge(bash(command, result)).verdict == verdict


def test_a_host_that_announces_failures_is_believed_when_it_announces_none():
    calls = [bash("make", "Exit code 2\nno rule"), bash("python a.py", TRACEBACK)]
    assert [each.verdict for each in judge_calls(calls, DEFAULTS)] == ["failed", "ok"]


@pytest.mark.parametrize(("code", "verdict"), [(0, "ok"), (1, "unknown")])
def test_a_running_process_is_ok_only_once_it_has_exited_well(code, verdict):
    started = tool("exec_command", {"cmd": "make"}, "Wall time: 1 seconds\nProcess running with session ID 7\n")
    ended = tool("write_stdin", {"session_id": 7}, f"Wall time: 1 seconds\nProcess exited with code {code}\n")
    assert judge_calls([started, ended], DEFAULTS)[0].verdict == verdict


@pytest.mark.parametrize("flag", [None, "failed"])
@pytest.mark.parametrize(
    "result",
    [
        "The user doesn't want to proceed with this tool use.",
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
        "<tool_use_error>Cancelled: parallel tool call failed</tool_use_error>",
        "[Request interrupted by user]",
        "Permission to use Bash has been denied.",
        "Error: command not allowed by security policy",
        "The tool call was denied.",
        '{"status": "blocked", "error": "not here"}',
    ],
)
def test_refusals_and_cancellations_are_denied(result, flag):
    assert judge(bash("make", result, flag=flag)).verdict == "denied"


def test_the_operating_system_refusing_is_a_failure():
    assert judge(bash("cat a", "cat: a: Permission denied", flag="failed")).verdict == "failed"


def test_the_flag_comes_first_and_no_result_is_unknown():
    calls = [bash("a", "Exit code 1", flag="ok"), bash("a", "fine", flag="failed"), bash("a", None)]
    assert [judge(call).verdict for call in calls] == ["ok", "failed", "unknown"]


def test_a_namespace_adds_markers_and_a_bad_one_is_skipped():
    call = tool("send", result="queued\nNAK 12")
    assert judge(call).verdict == "ok"
    assert judge(call, Settings(error_markers=("(", r"^NAK \d+$"))).verdict == "failed"


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["error", "status", "content", "type", "text", "metadata", "code"]), inner)
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(json_values, st.integers(1, 30))
def test_an_exit_code_at_the_end_survives_any_cut_before_it(output, cut):
    head = '{"a": 1, "output": ' + json.dumps(json.dumps(output))[:cut]
    assert judge(bash("make", head + '\n[...]\n", "exit_code": 3}')).verdict == "failed"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(json_values)
def test_any_json_gets_a_verdict(value):
    assert judge(tool("probe", result=json.dumps(value))).verdict in ("ok", "failed", "denied")
