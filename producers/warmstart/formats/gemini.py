"""Gemini contents, in the REST spelling or the Python SDK's."""

from typing import Any

from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.values import Row, list_of, row_of, rows_of, word_of


def recognises(message: Row) -> bool:
    return isinstance(message.get("parts"), list | tuple) and not message.get("content")


def add(session: TranscriptBuilder, message: Row, role: str) -> None:
    if role in ("model", "assistant"):
        session.model_turn()
    for part in rows_of(message["parts"]):
        if call := _field(part, "functionCall", "function_call"):
            session.model_item()
            session.call(call.get("id"), call.get("name"), call.get("args"))
        elif answer := _field(part, "functionResponse", "function_response"):
            _add_response(session, answer)
        elif code := _field(part, "executableCode", "executable_code"):
            session.model_item()
            session.call(None, "code_execution", {"code": code.get("code")})
        elif run := _field(part, "codeExecutionResult", "code_execution_result"):
            ran = word_of(run.get("outcome")) == "outcome_ok"
            session.hosted_result(None, run.get("output"), "ok" if ran else "failed")
    if role in ("user", ""):
        session.user(list_of(message["parts"]))


def _field(part: Row, rest_name: str, sdk_name: str) -> Row:
    return row_of(part.get(rest_name) or part.get(sdk_name))


def _add_response(session: TranscriptBuilder, answer: Row) -> None:
    content: Any = answer.get("response")
    response = row_of(content)
    # The API's convention: a response is an object, with the tool's own result under `output` or `error`.
    if len(response) == 1 and response.keys() <= {"output", "result", "error"}:
        [content] = response.values()
    session.result(answer.get("id"), content, "failed" if response.get("error") else None, answer.get("name"))
