"""The Vercel AI SDK's messages: those for the model (`content`) and those for the interface (`parts`), from version 4.

`recognises(message)` claims only a message with a call or a result in it, and has to be asked before the Gemini and
chat readers, which read the SDK's other messages. `add(session, message, role)` reads it.
"""

from typing import Any

from warmstart.formats.builder import TranscriptBuilder, flag_of
from warmstart.formats.values import Row, row_of, rows_of, word_of
from warmstart_schemas.terms import Verdict

_OUTPUT_FLAGS: dict[str, Verdict | None] = {
    "text": None,
    "json": None,
    "content": None,
    "error-text": "failed",
    "error-json": "failed",
    "execution-denied": "denied",
}


def recognises(message: Row) -> bool:
    return any(
        word_of(part.get("type")).startswith(("tool-", "dynamic-tool"))
        and not part.keys().isdisjoint(("toolCallId", "toolInvocation", "approvalId"))
        for part in _parts(message)
    )


def add(session: TranscriptBuilder, message: Row, role: str) -> None:
    if role == "assistant":
        session.model_turn()
    # In an interface's message, a call holds its own result, and is answered only when its step is over.
    step: list[Row] = []
    for part in _parts(message):
        kind = word_of(part.get("type"))
        if kind == "step-start":
            _add_step(session, step)
            step = []
        elif "state" in part and "toolCallId" in part:
            step.append({"toolName": str(part.get("type")).removeprefix("tool-"), **part})
        elif kind == "tool-invocation":
            step.append(row_of(part.get("toolInvocation")))
        elif kind == "tool-call":
            session.model_item()
            _add_call(session, part)
        elif kind == "tool-result":
            session.result(part.get("toolCallId"), *_answer(part), part.get("toolName"))
    _add_step(session, step)


def _parts(message: Row) -> list[Row]:
    return rows_of(message.get("parts") or message.get("content")) or [
        {"type": "tool-invocation", "toolInvocation": one} for one in rows_of(message.get("toolInvocations"))
    ]


def _add_call(session: TranscriptBuilder, part: Row) -> None:
    arguments = part.get("input", part.get("args", part.get("rawInput")))
    session.call(part.get("toolCallId"), part.get("toolName"), arguments)


def _answer(part: Row) -> tuple[Any, Verdict | None]:
    output = row_of(part.get("output"))
    if (kind := word_of(output.get("type"))) in _OUTPUT_FLAGS:
        return output.get("value", output.get("reason")), _OUTPUT_FLAGS[kind]
    return part.get("output", part.get("result")), flag_of(part.get("isError") or None)


def _add_step(session: TranscriptBuilder, parts: list[Row]) -> None:
    # Arguments that are still streaming would read as another call once they were whole.
    parts = [part for part in parts if word_of(part.get("state")) not in ("input-streaming", "partial-call")]
    for part in parts:
        session.model_item()
        _add_call(session, part)
    for part in parts:
        call_id = part.get("toolCallId")
        match word_of(part.get("state")):
            case "output-available" | "result":
                session.result(call_id, part.get("output", part.get("result")))
            case "output-error":
                session.result(call_id, part.get("errorText"), "failed")
            case "output-denied":
                session.result(call_id, row_of(part.get("approval")).get("reason"), "denied")
