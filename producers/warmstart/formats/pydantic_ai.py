"""pydantic-ai messages."""

from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.values import Row, name_of, row_of, rows_of, word_of
from warmstart_schemas.terms import Verdict

# `success` is left out: it is the default, and says only that the tool returned.
_FLAGS: dict[str, Verdict] = {
    "failed": "failed",
    "retried": "failed",
    "denied": "denied",
    "interrupted": "denied",
    "skipped": "denied",
}


def recognises(message: Row) -> bool:
    return "parts" in message and word_of(message.get("kind")) in ("request", "response")


def add(session: TranscriptBuilder, message: Row) -> None:
    transcript = session.transcript
    transcript.host = transcript.host or "pydantic-ai"
    transcript.session_id = transcript.session_id or name_of(message.get("conversation_id"))
    if word_of(message["kind"]) == "response":
        session.model_turn()
        usage = row_of(message.get("usage"))
        spent = usage.get("input_tokens", usage.get("request_tokens"))
        session.used(message.get("model_name"), spent, usage.get("output_tokens", usage.get("response_tokens")))
    for part in rows_of(message["parts"]):
        _add_part(session, part)
    if word_of(message.get("state")) == "interrupted":
        transcript.status = "aborted"
    elif word_of(message.get("finish_reason")) == "error":
        transcript.status = "faulted"


def _add_part(session: TranscriptBuilder, part: Row) -> None:
    call_id, tool, content = part.get("tool_call_id"), part.get("tool_name"), part.get("content")
    match word_of(part.get("part_kind")):
        case "user-prompt":
            session.user(content)
        case "tool-call" | "builtin-tool-call":
            session.model_item()
            session.call(call_id, tool, part.get("args"))
        case "tool-return":
            session.result(call_id, content, _FLAGS.get(word_of(part.get("outcome"))), tool)
        case "builtin-tool-return":
            session.hosted_result(call_id, content, _FLAGS.get(word_of(part.get("outcome"))))
        # Without a tool's name, a retry is about the model's final answer.
        case "retry-prompt" if tool:
            session.result(call_id, content, "failed", tool)
