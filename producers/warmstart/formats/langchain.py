"""LangChain messages: the objects, and what `messages_to_dict`, `model_dump` and `dumpd` make of them."""

from warmstart.formats import openai_chat
from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.values import Row, row_of, rows_of, word_of
from warmstart_schemas.terms import Verdict

_TYPES = frozenset({"human", "ai", "tool", "function", "system"})


def fields_of(message: Row) -> Row:
    """The message's own fields, or nothing if it is not LangChain's."""
    fields = row_of(message.get("kwargs" if "lc" in message else "data")) or message
    kind = word_of(fields.get("type") or message.get("type")).removesuffix("messagechunk")
    return {**fields, "type": kind} if kind in _TYPES and "content" in fields else {}


def add(session: TranscriptBuilder, message: Row) -> None:
    session.transcript.host = session.transcript.host or "langchain"
    match message["type"]:
        case "human":
            session.user(message["content"])
        case "ai":
            _add_reply(session, message)
        case "tool" | "function":
            # `success` is the default status, and says only that the tool returned.
            flag: Verdict | None = "failed" if word_of(message.get("status")) == "error" else None
            session.result(message.get("tool_call_id"), message["content"], flag, message.get("name"))


def _add_reply(session: TranscriptBuilder, message: Row) -> None:
    session.model_turn()
    metadata, usage = row_of(message.get("response_metadata")), row_of(message.get("usage_metadata"))
    model = metadata.get("model_name") or metadata.get("model")
    session.used(model, usage.get("input_tokens"), usage.get("output_tokens"))
    calls = rows_of(message.get("tool_calls")) + rows_of(message.get("invalid_tool_calls"))
    # Before `tool_calls` existed, LangChain kept the provider's own fields.
    openai_chat.add_calls(session, {"tool_calls": calls} if calls else row_of(message.get("additional_kwargs")))
