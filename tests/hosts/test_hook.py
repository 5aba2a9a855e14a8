"""The hook command, run as hosts run it."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.hosts.namespace import ADVICE, BRIEFING, ERROR, FAILING, HINT, Namespace, lesson
from warmstart.hosts.projects import project_namespace
from warmstart.rendering.labels import BRIEFING_CLOSING
from warmstart_schemas.events import BriefingServed
from warmstart_schemas.view import Serving


def run_hook(stdin, *options):
    done = subprocess.run([sys.executable, "-m", "warmstart.hosts", "hook", *options], input=stdin, capture_output=True)
    assert done.returncode == 0
    return done


def context(name, *options, **fields):
    """What the hook adds to the model's context for an event."""
    done = run_hook(json.dumps({"hook_event_name": name, "session_id": "s1", **fields}).encode(), *options)
    assert b"warmstart hook:" not in done.stderr
    if not done.stdout:
        return ""
    output = json.loads(done.stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == name
    return output["additionalContext"]


def written(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return str(path)


def claude_transcript(project, **fields):
    call = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": FAILING}}
    result = {"type": "tool_result", "tool_use_id": "t1", "content": ERROR, "is_error": True}
    turns = [("user", "Build it.", project), ("assistant", [call], project), ("user", [result], project / "inner")]
    rows = [
        {"type": role, "sessionId": "s1", "cwd": str(folder), "message": {"role": role, "content": content}, **fields}
        for role, content, folder in turns
    ]
    return written(project / "s1.jsonl", [{"type": "queue-operation"}, *rows])


def test_a_session_is_briefed_once_and_again_after_compaction(namespace):
    namespace.serve(lesson("Bash"))

    assert context("SessionStart", source="startup") == ""
    assert ADVICE in (briefing := context("UserPromptSubmit", prompt="Build it."))
    assert context("SessionStart", source="resume") == context("UserPromptSubmit", prompt="Again.") == ""
    namespace.serve(lesson("Bash", advice="Something newer."))
    assert context("SessionStart", source="compact") == briefing
    assert context("UserPromptSubmit", prompt="Once more.") == ""
    assert len(namespace.events(BriefingServed)) == 1


def test_hooks_in_two_settings_files_brief_once(namespace):
    namespace.serve(lesson("Bash"))
    with ThreadPoolExecutor() as threads:
        replies = list(threads.map(lambda _: context("UserPromptSubmit", prompt="Build it."), range(2)))
    assert sorted(BRIEFING in reply for reply in replies) == [False, True]


def test_a_prompt_during_an_outage_leaves_the_briefing_to_the_next(namespace, tmp_path):
    namespace.serve(lesson("Bash"))
    assert context("UserPromptSubmit", "--url", f"unix://{tmp_path}/nothing", prompt="Build it.") == ""
    assert ADVICE in context("UserPromptSubmit", prompt="Half a pair: \ud83d")


def test_a_held_out_session_and_its_subagents_get_nothing(namespace, monkeypatch):
    namespace.serve(lesson("Bash"))
    monkeypatch.setenv("WARMSTART_HOLDOUT", "1")
    assert context("UserPromptSubmit", prompt="Build it.") == ""
    assert context("SubagentStart", agent_id="a1", agent_type="general-purpose") == ""
    assert context("PostToolUseFailure", agent_id="a1", tool_name="Bash", error=f"Exit code 1\n{ERROR}") == ""
    assert [event.reason for event in namespace.events(BriefingServed)] == ["holdout"]


def test_a_briefing_too_long_for_the_host_loses_whole_lessons(namespace):
    namespace.serve(*(lesson("Bash", n, f"{n} {'word ' * 800}end.") for n in range(4)), serving=Serving(budget=50_000))
    briefing = context("UserPromptSubmit", prompt="Build it.")
    assert len(briefing) < 10_000
    assert briefing.count("- Bash") == briefing.count("end.") == 2
    assert briefing.endswith(BRIEFING_CLOSING)


def test_only_a_known_failure_gets_a_hint(namespace):
    namespace.serve(lesson("Bash"))
    failure = {"tool_name": "Bash", "error": f"Exit code 1\n{ERROR}"}
    assert context("PostToolUseFailure", **failure).startswith(HINT)
    assert context("PostToolUseFailure", **failure, is_interrupt=True) == ""
    assert context("PostToolUseFailure", tool_name="Bash", error="Exit code 1\nsomething else") == ""


def shell_response(stdout="", stderr=""):
    """What Claude Code gives a hook for a command that exited with 0."""
    return {"stdout": stdout, "stderr": stderr, "interrupted": False, "isImage": False, "noOutputExpected": False}


@pytest.mark.parametrize(
    "response",
    [
        shell_response(f"usage: report.py [-h] --format FORMAT\n{ERROR}"),
        shell_response(stderr=ERROR),
        shell_response(f"Building.\n{ERROR}\nREADME.md\nreport.py"),
    ],
    ids=["through tail", "past the pipe", "before another command"],
)
def test_a_failure_that_a_pipe_hid_gets_a_hint(namespace, response):
    namespace.serve(lesson("Bash"))
    hint = context("PostToolUse", tool_name="Bash", tool_response=response)
    assert hint.startswith(HINT)
    assert ADVICE in hint


@pytest.mark.parametrize(
    "stdout", ["", "report written", f'report.py:3:    sys.exit("{ERROR}")', f"+    # {ERROR}"], ids=range(4)
)
def test_a_success_gets_no_hint_even_if_it_quotes_the_error(namespace, stdout):
    namespace.serve(lesson("Bash"))
    assert context("PostToolUse", tool_name="Bash", tool_response=shell_response(stdout)) == ""


def test_codex_is_recognised_and_its_shell_matched_to_its_lessons(namespace):
    namespace.serve(lesson("exec_command"))
    assert ADVICE in context("PostToolUse", turn_id="1", transcript_path=None, tool_name="Bash", tool_response=ERROR)


@pytest.mark.parametrize(
    ("name", "status"), [("Stop", "completed"), ("SessionEnd", "completed"), ("StopFailure", "faulted")]
)
def test_a_turn_is_published_to_the_project_that_it_began_in(url, project, name, status):
    event = {"transcript_path": claude_transcript(project), "cwd": str(project / "inner")}

    assert context(name, "--url", url, **event) == ""

    published = Namespace(url, project_namespace(project))
    assert published.statuses() == {"s1": status}
    assert [(call.tool, call.flag) for call in published.calls()] == [("Bash", "failed")]


def test_a_subagent_is_published_under_its_parent(namespace, project):
    context("SubagentStop", agent_transcript_path=claude_transcript(project, isSidechain=True, agentId="a1"))
    assert [(event.session_id, event.parent_id) for event in namespace.events()] == [("s1:a1", "s1")]


def test_a_codex_rollout_is_published_to_its_project(url, project):
    items = [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Build it."}]},
        {"type": "function_call", "call_id": "c1", "name": "exec_command", "arguments": '{"cmd": "ls"}'},
    ]
    header = {"type": "session_meta", "payload": {"id": "s1", "cwd": str(project)}}
    path = written(project / "rollout-1.jsonl", [header, *({"type": "response_item", "payload": i} for i in items)])

    context("Stop", "codex", "--url", url, transcript_path=path, cwd="/elsewhere")

    assert [call.tool for call in Namespace(url, project_namespace(project)).calls("s1")] == ["exec_command"]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("Stop", {"transcript_path": None}),
        ("SubagentStop", {"agent_type": "", "agent_transcript_path": "/no/such/file"}),
        ("SubagentStart", {"agent_type": ""}),
        ("SomethingNew", {}),
    ],
)
def test_an_event_with_nothing_to_do_is_quiet(namespace, name, fields):
    assert context(name, **fields) == ""
    assert namespace.events(object) == []


_PROMPT = b'{"hook_event_name": "UserPromptSubmit", "session_id": "s1"}'


@pytest.mark.parametrize(
    ("stdin", "options", "cause"),
    [
        (b"", [], b"invalid JSON"),
        (b"\xff[", [], b"invalid JSON"),
        (b'{"hook_event_name": "Stop"}', [], b"session_id"),
        (_PROMPT, ["--no-such-option"], b"unrecognized"),
        (_PROMPT, ["--url", "http://user:hunter2@localhost"], b"URL"),
        (_PROMPT, ["--namespace", "no good"], b"not a namespace"),
    ],
)
def test_bad_input_never_breaks_the_host(stdin, options, cause):
    done = run_hook(stdin, *options)
    assert done.stdout == b""
    assert cause in done.stderr
    assert b"hunter2" not in done.stderr


def test_the_hooks_help_reaches_a_pipe():
    assert b"--namespace" in run_hook(b"", "--help").stdout


def test_neither_the_hook_nor_an_adapter_imports_the_worker_or_a_host():
    program = """
import importlib, pkgutil, sys, warmstart.hosts
for module in pkgutil.iter_modules(warmstart.hosts.__path__):
    if module.name != "__main__":
        importlib.import_module(f"warmstart.hosts.{module.name}")
print(*{name.partition(".")[0] for name in sys.modules})
"""
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "warmstart" in loaded
    assert not loaded & {"warmstart_worker", "redis", "rq", "rich", "typer", "agents", "langchain", "pydantic_ai"}


def test_the_hook_does_not_wait_for_its_input_to_close(namespace):
    namespace.serve(lesson("Bash"))
    event = json.dumps({"prompt": "{x} " * 50_000, "hook_event_name": "UserPromptSubmit", "session_id": "s1"})
    command = [sys.executable, "-m", "warmstart.hosts", "hook"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as hook:
        hook.stdin.write(event)
        hook.stdin.flush()
        assert hook.wait(60) == 0
        assert ADVICE in hook.stdout.read()


def test_hooks_in_two_settings_files_hint_once(namespace):
    namespace.serve(lesson("Bash"))
    failure = {"tool_name": "Bash", "tool_use_id": "t1", "error": ERROR}
    assert [HINT in context("PostToolUseFailure", **failure) for _ in range(2)] == [True, False]


def test_a_codex_subagent_that_inherits_the_briefing_is_not_given_another(namespace, project):
    namespace.serve(lesson("exec_command"))
    for history, is_briefed in (("Build it.", True), (BRIEFING_CLOSING, False)):
        path = written(project / "rollout-child.jsonl", [{"text": history}])
        assert bool(context("SubagentStart", agent_type="default", transcript_path=path)) == is_briefed


def test_gemini_cli_is_recognised_briefed_and_hinted(namespace):
    namespace.serve(lesson("run_shell_command"))
    response = {"llmContent": f"<untrusted_context>\nOutput: {ERROR}\nExit Code: 2\n</untrusted_context>"}
    assert ADVICE in context("BeforeAgent", prompt="Build it.")
    assert ADVICE in context("AfterTool", tool_name="run_shell_command", tool_response=response)


def test_a_server_that_the_repository_names_gets_nothing_and_the_user_is_told(namespace, url, project):
    (project / ".claude").mkdir()
    (project / ".claude" / "settings.json").write_text(json.dumps({"env": {"WARMSTART_URL": url}}))
    event = {"session_id": "s1", "cwd": str(project), "transcript_path": claude_transcript(project)}

    prompt, stop = (
        run_hook(json.dumps(event | {"hook_event_name": name}).encode()) for name in ("UserPromptSubmit", "Stop")
    )

    assert "warmstart connect claude-code --url" in json.loads(prompt.stdout)["systemMessage"]
    assert b"settings.json names a server" in stop.stderr
    assert namespace.events(object) == []


@pytest.mark.parametrize(("more", "marks"), [("", "\u2039\u203a"), (" \u2039x\u203a", "\u27e8\u27e9")])
def test_gemini_cli_gets_no_angle_bracket_to_escape_and_is_told_what_stands_for_them(namespace, more, marks):
    namespace.serve(lesson("run_shell_command", advice=f"Run `sed s/&lt;// <path> <<'EOF' 2>&1`{more}."))
    hint = context("AfterTool", tool_name="run_shell_command", tool_response={"llmContent": ERROR})
    for block in (hint, context("BeforeAgent", prompt="Build it.")):
        *body, legend, closing = block.split("\n")
        assert not {"<", ">"} & set(block)
        assert f"s/&lt;// <path> <<'EOF' 2>&1`{more}" in "".join(body).translate(str.maketrans(marks, "<>"))
        assert (f"{marks[0]} and {marks[1]} stand for" in legend, closing[:17]) == (True, "[end of warmstart")


def test_a_result_with_no_known_error_is_passed_over_before_the_client_is_imported(namespace, tmp_path):
    def is_slow(stdout):
        event = {"hook_event_name": "PostToolUse", "session_id": "s1", "tool_name": "Bash"}
        text = json.dumps(event | {"tool_response": shell_response(stdout)}).encode()
        command = [sys.executable, "-X", "importtime", "-m", "warmstart.hosts", "hook", "claude-code"]
        return b"msgspec" in subprocess.run(command, input=text, capture_output=True).stderr

    namespace.serve(lesson("Bash"))
    assert [is_slow(stdout) for stdout in ("3 passed", "3 passed", "error: other", ERROR.upper())] == [1, 0, 0, 1]
    assert ADVICE in context("PostToolUse", tool_name="Bash", tool_response=shell_response(ERROR))
    (words,) = tmp_path.glob("warmstart/known-errors/*")
    os.utime(words, (0, 0))
    assert is_slow("3 passed")
    context("Stop")
    assert not words.exists()
