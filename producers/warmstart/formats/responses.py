"""OpenAI Responses items, which openai-agents and Codex also keep. Their `message` items read as chat messages."""

from typing import Any

from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.values import Row, list_of, name_of, result_text, row_of, rows_of, word_of
from warmstart_schemas.terms import Verdict

# Built-in tools, by the field that holds a call's arguments.
_RUN_BY_THE_AGENT = {
    "local_shell_call": "action",
    "shell_call": "action",
    "computer_call": "action",
    "apply_patch_call": "operation",
    "tool_search_call": "arguments",
}
_RUN_BY_THE_PROVIDER = ("web_search_call", "file_search_call", "code_interpreter_call", "mcp_call")
_CALLS = ("function_call", "custom_tool_call", *_RUN_BY_THE_AGENT)
_OUTPUTS = frozenset({"tool_search_output", *(f"{kind}_output" for kind in _CALLS)})
_TYPES = frozenset({"reasoning", *_CALLS, *_RUN_BY_THE_PROVIDER, *_OUTPUTS})

# openai-agents and Codex have no flag; they put a fixed sentence in place of the result.
_FAILURES = ("An error occurred while running the tool",)
_REFUSALS = (
    "Tool execution was not approved",
    "exec command rejected by user",
    "patch rejected by user",
    "aborted by user",
)


def recognises(kind: str) -> bool:
    return kind in _TYPES


def add(session: TranscriptBuilder, item: Row, kind: str) -> None:
    call_id = item.get("call_id") or item.get("id")
    if kind in _OUTPUTS:
        _add_output(session, call_id, item)
        return
    session.model_item()
    if kind == "function_call":
        session.call(call_id, _tool_name(item), item.get("arguments"))
    elif kind == "custom_tool_call":
        session.call(call_id, item.get("name"), {"input": item.get("input")})
    elif kind in _RUN_BY_THE_AGENT:
        tool = kind.removesuffix("_call")
        session.call(call_id, tool, _action(item.get(_RUN_BY_THE_AGENT[kind])))
    elif kind in _RUN_BY_THE_PROVIDER:
        _add_hosted_call(session, call_id, item, kind.removesuffix("_call"))


def _tool_name(item: Row) -> str | None:
    name, namespace = name_of(item.get("name")), name_of(item.get("namespace")) or ""
    # Codex splits an MCP tool's full name in two.
    return f"{namespace.rstrip('_')}__{name}" if name and namespace.startswith("mcp__") else name


def _action(action: Any) -> Any:
    fields = {key: value for key, value in row_of(action).items() if value is not None and key != "sources"}
    if commands := list_of(fields.pop("commands", None)):
        fields["command"] = "\n".join(command for command in commands if isinstance(command, str))
    return fields or action


def _add_hosted_call(session: TranscriptBuilder, call_id: Any, item: Row, tool: str) -> None:
    if tool == "mcp":
        session.call(call_id, item.get("name"), item.get("arguments"))
    else:
        arguments = _action(item.get("action")) or {key: item[key] for key in ("queries", "code") if key in item}
        session.call(call_id, tool, arguments)
    status = word_of(item.get("status"))
    logs = [output["logs"] for output in rows_of(item.get("outputs")) if isinstance(output.get("logs"), str)]
    output = item.get("error") or item.get("output") or "\n".join(logs)
    if item.get("error") or status == "failed":
        session.hosted_result(call_id, output, "failed")
    elif output or status == "completed":
        session.hosted_result(call_id, output, None if output else "ok")


def _add_output(session: TranscriptBuilder, call_id: Any, item: Row) -> None:
    output = item.get("output")
    runs = [run for run in rows_of(output) if "outcome" in run and "stdout" in run]
    fields = row_of(output)
    if runs:
        text, failed = "\n".join(map(_run_text, runs)), any(map(_run_failed, runs))
    elif fields.keys() == {"content", "success"}:
        # Early Codex rollouts.
        text, failed = result_text(fields["content"]), fields["success"] is False
    else:
        text, failed = result_text(output), False
    flag: Verdict | None = None
    if text.startswith(_REFUSALS) or text == "aborted":
        flag = "denied"
    elif failed or text.startswith(_FAILURES) or word_of(item.get("status")) == "failed":
        flag = "failed"
    session.result(call_id, text, flag)


def _run_text(run: Row) -> str:
    code = name_of(row_of(run["outcome"]).get("exit_code"))
    ending = "Command timed out" if code is None else f"Exit code {code}"
    return "\n".join(filter(None, (ending, result_text(run["stdout"]), result_text(run.get("stderr")))))


def _run_failed(run: Row) -> bool:
    return row_of(run["outcome"]).get("exit_code") != 0
