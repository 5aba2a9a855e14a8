"""Failures are seen wherever they are, and what failed is never proposed as having worked."""

import json

import pytest

from tests.mining.judged_calls import bash, judge, mine, tool
from warmstart.results import read_result

NO_MODULE = "Traceback (most recent call last):\n  File \"x.py\", line 1\nModuleNotFoundError: No module named 'kiln'"
NO_JUST = "bash: line 1: just: command not found"
LOCKED = "Shelf is locked for stocktaking"
ERROR_BLOCK = {"content": [{"type": "text", "text": LOCKED}], "isError": True}


def parts(call):
    return [(one.command.program, one.worked) for one in judge(call).tries]


def errors(call):
    return [one.error.text for one in judge(call).tries if one.error]


def assert_counted_and_not_proposed(call):
    work = mine(call)
    assert (work.failed_calls, work.examples) == (1, ())
    assert not any(claim.holds for claim in work.claims)


@pytest.mark.parametrize(
    ("frame", "flag"),
    [
        ("{}", None),
        ("{}", "ok"),
        ("{}\n(exit_code=0)", None),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\n{}", None),
    ],
)
@pytest.mark.parametrize(
    "line", ["{} 2>&1 | tail -20", "{} 2>&1 | tee log | head", "{}; echo finished", "{} || true", "ls; {}\ngit status"]
)
@pytest.mark.parametrize(
    ("command", "output", "error"),
    [
        ("just test", NO_JUST, "just: command not found"),
        ("pytest -q", NO_MODULE, "No module named 'kiln'"),
        ("cargo build", "error: could not find `Cargo.toml` in `/w`", "could not find `Cargo.toml` in `/w`"),
        ("npm run lint", 'npm error Missing script: "lint"', 'Missing script: "lint"'),
    ],
)
def test_a_failure_behind_exit_code_0_is_blamed_on_its_own_command(command, output, error, line, frame, flag):
    call = bash(line.format(command), frame.format(output), flag=flag)
    assert (judge(call).verdict, errors(call)) == ("failed", [error])
    assert [program for program, worked in parts(call) if worked is False] == [command.split()[0]]
    assert_counted_and_not_proposed(call)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("apt-get install kiln 2>&1 | tail", "E: Unable to locate package kiln"),
        ("make docs 2>&1 | tail", "make: *** No rule to make target 'docs'.  Stop."),
        ("ls vendor; pwd", "ls: cannot access 'vendor': No such file or directory\n/w"),
    ],
)
def test_a_lesser_complaint_fails_its_command_and_overrules_no_exit_code(command, output):
    call = bash(command, f"{output}\n(exit_code=0)")
    assert (judge(call).verdict, [worked for _, worked in parts(call)]) == ("ok", [False, True])
    assert_counted_and_not_proposed(call)


@pytest.mark.parametrize(
    ("command", "output", "code", "worked"),
    [
        ("make lint && just test && make docs", NO_JUST, 127, [True, False, None]),
        ("just test; make docs", NO_JUST, 0, [False, True]),
        ("just test && make docs; ls", NO_JUST, 0, [False, None, True]),
        ("make lint && make docs", "something is off", 2, [None, False]),
        ("make lint || make docs", "", 0, [True, None]),
        ("make lint 2>/dev/null; ls", "a", 0, [None, True]),
        ("make lint > log 2>&1; ls", "a", 0, [None, True]),
        ("make lint 2>&1 | grep ok", "ok", 0, [None, True]),
        ("make lint & ls", "a", 0, [None, True]),
    ],
)
def test_a_command_worked_only_if_it_ran_and_its_errors_would_have_shown(command, output, code, worked):
    assert [each for _, each in parts(bash(command, f"{output}\n(exit_code={code})"))] == worked


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cat crash.log | tail", NO_MODULE),
        ("grep -rh 'not found' logs | head", NO_JUST),
        ("git log | head", "commit 1\nerror: was printed twice"),
        ("curl -s example.test/faq | head; python a.py", "error: this is how it looks"),
        ("pytest -s 2>&1 | tail", "ValueError: logged on purpose\n4 passed in 0.1s"),
        ("make lint 2>&1 | tail", "warning: unused name\nerrors: 0"),
    ],
)
def test_an_error_that_a_command_only_passes_on_is_no_failure(command, output):
    assert judge(bash(command, f"{output}\n(exit_code=0)")).worked


@pytest.mark.parametrize("flag", [None, "ok"])
@pytest.mark.parametrize(
    "result",
    [
        json.dumps(ERROR_BLOCK),
        json.dumps(ERROR_BLOCK, indent=2),
        json.dumps(json.dumps(ERROR_BLOCK)),
        repr(ERROR_BLOCK),
        f"meta=None content=[TextContent(type='text', text='{LOCKED}', annotations=None)] isError=True",
        f"CallToolResult(content=[TextContent(type='text', text='{LOCKED}')], is_error=True)",
        json.dumps({"jsonrpc": "2.0", "id": 4, "result": ERROR_BLOCK}),
        json.dumps({"jsonrpc": "2.0", "id": 4, "error": {"code": -32000, "message": LOCKED}}),
        json.dumps({"status": "ok", "request_id": "r", "result": ERROR_BLOCK}),
        json.dumps({"success": True, "data": json.dumps(ERROR_BLOCK)}),
        json.dumps({"statusCode": 200, "body": json.dumps({"error": LOCKED})}),
        json.dumps({"content": [{"type": "text", "text": json.dumps({"error": LOCKED})}], "isError": False}),
        json.dumps([{"type": "text", "text": json.dumps({"ok": False, "message": LOCKED})}]),
    ],
)
def test_a_failure_is_read_through_any_wrapping(result, flag):
    call = tool("mcp__depot__get_shelf", result=result, flag=flag)
    assert (judge(call).verdict, errors(call)) == ("failed", [LOCKED])
    assert_counted_and_not_proposed(call)


@pytest.mark.parametrize("write", [json.dumps, repr])
@pytest.mark.parametrize(
    "fields",
    [
        *(
            {key: LOCKED}
            for key in ("err", "Error", "errorMessage", "error_description", "exception", "failure_reason")
        ),
        {"errors": [{"message": LOCKED}]},
        {"fault": {"faultstring": LOCKED}},
        {"ok": False, "reason": LOCKED},
        {"succeeded": False, "msg": LOCKED},
        {"has_error": True, "detail": LOCKED},
        {"Status": "FAILED", "Message": LOCKED},
        {"status_code": 423, "message": LOCKED},
        {"errcode": 40001, "errmsg": LOCKED},
    ],
)
def test_an_error_is_found_under_any_usual_key(fields, write):
    call = tool("get_shelf", result=write(fields))
    assert (judge(call).verdict, errors(call)) == ("failed", [LOCKED])


@pytest.mark.parametrize(
    "result",
    [
        json.dumps(ERROR_BLOCK | {"isError": False}),
        "meta=None content=[TextContent(type='text', text='3 shelves')] isError=False",
        json.dumps({"status": "ok", "result": {"job_id": 4, "queue": "mail", "error": "disk full"}}),
        json.dumps({"errcode": 0, "errmsg": "fine"}),
        json.dumps({"errors": 2, "warnings": 5}),
        repr({"error": None, "shelves": 3}),
    ],
)
def test_a_wrapped_success_or_a_record_of_a_failure_worked(result):
    assert judge(tool("mcp__depot__get_shelf", result=result)).worked


@pytest.mark.parametrize(
    "output",
    [
        "zsh: command not found: just",
        "zsh:1: command not found: just",
        "(eval):1: command not found: just",
        "/bin/sh: 1: just: not found",
        "fish: Unknown command: just",
        "just : The term 'just' is not recognized as the name of a cmdlet, function, script file, or operable program.",
        "just: The term 'just' is not recognized as a name of a cmdlet, function, script file, or executable program.",
        "'just' is not recognized as an internal or external command,\r\noperable program or batch file.",
    ],
)
def test_every_shell_has_its_words_for_a_missing_program(output):
    call = bash("just test; git status", f"{output}\nOn branch main")
    missing, other = judge(call).tries
    assert (missing.error.kind, missing.error.name, other.worked) == ("program", "just", True)
    assert_counted_and_not_proposed(call)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("pip install kiln[dev] | tail", "zsh: no matches found: kiln[dev]"),
        ("./check.sh | tail", "zsh: permission denied: ./check.sh"),
        ("./check.sh | tail", "zsh: no such file or directory: ./check.sh"),
        ("ls *.toml | head", "(eval):1: no matches found: *.toml"),
        ("Get-Content a.txt; pwd", "Get-Content : Cannot find path 'C:\\w\\a.txt' because it does not exist."),
        ("Get-Content a.txt; pwd", "Get-Content: Cannot find path 'C:\\w\\a.txt' because it does not exist."),
    ],
)
def test_other_complaints_of_zsh_and_powershell(command, output):
    assert [worked for _, worked in parts(bash(command, output, flag="ok"))] == [False, True]


@pytest.mark.parametrize(
    "escape",
    [
        "\x1b[1;31m",
        "\x1b[38:2::200:0:0m",
        "\x1b[2K\x1b[?25l",
        "\x9b0m",
        "\x1b(B",
        "\x1b]0;title\x07",
        "\x1b]8;;x\x1b\\",
    ],
)
@pytest.mark.parametrize("frame", [str, lambda text: json.dumps({"stdout": text, "exit_code": 0})])
def test_terminal_escapes_hide_nothing(escape, frame):
    result = frame(f"{escape}error{escape}: no {escape}kiln{escape} here")
    assert read_result(result).text == "error: no kiln here"
    assert errors(bash("cargo build 2>&1 | tail", result)) == ["no kiln here"]


OVERFLOWS = [
    "Error: result (91,204 characters) exceeds maximum allowed tokens. Output has been saved to /tmp/r.txt",
    'MCP tool "list_shelves" response (61000 tokens) exceeds maximum allowed tokens (25000). Use pagination.',
    "<persisted-output>\nOutput too large (88KB). Full output saved to: /tmp/r.txt\n\nPreview:\n" + "row\n" * 300,
]


@pytest.mark.parametrize("flag", [None, "ok"])
@pytest.mark.parametrize("notice", OVERFLOWS)
def test_a_result_that_overflowed_was_a_wasted_call(notice, flag):
    call = tool("mcp__depot__list_shelves", result=notice, flag=flag)
    assert judge(call).verdict == "ok"
    assert_counted_and_not_proposed(call)


@pytest.mark.parametrize("command", ["just test", "just lint; just test 2>&1 | cat"])
@pytest.mark.parametrize("notice", OVERFLOWS)
def test_a_command_whose_output_overflowed_was_wasted_too_and_gets_no_vote(notice, command):
    call = bash(command, notice, flag="ok")
    assert (judge(call).verdict, mine(call).claims) == ("ok", ())
    assert_counted_and_not_proposed(call)


def test_a_text_that_speaks_of_large_outputs_did_not_overflow():
    assert judge(tool("read_file", result="The output is too large for one page, so\n" + "we split it.\n" * 80)).worked


@pytest.mark.parametrize(
    "command",
    ["just test 2>/dev/null || true", "just test > log 2>&1; ls", "just test 2>&1 | grep -c ok", "ls || just test"],
)
def test_a_command_whose_failure_could_not_have_been_seen_is_no_command_that_works(command):
    assert mine(bash(command, "1\n(exit_code=0)")).claims == ()


def test_a_figure_that_is_labelled_error_is_no_crash():
    assert judge(bash("python fit.py", "Fitting...\nError: 0.0412")).worked


def test_a_crash_that_came_through_a_filter_is_not_laid_on_an_earlier_command():
    judged = judge(bash("make clean && make all 2>&1 | tail", "cc a.c\nmake: *** [all] Error 1"))
    assert [one.worked for one in judged.tries] == [True, False, True]


def test_a_result_is_read_once_and_stays_with_its_call():
    judged = judge(bash("just build | tail", "x\n" * 400 + NO_JUST))
    assert judged.tries[0].error is judged.result.errors[0]
