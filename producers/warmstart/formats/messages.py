"""Hands a message to the reader of its format. Each is recognised by itself, so one list may mix formats."""

from warmstart.formats import (
    anthropic,
    bedrock,
    gemini,
    gloamy,
    langchain,
    openai_chat,
    pi_messages,
    pydantic_ai,
    responses,
    vercel,
)
from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.values import Row, row_of, rows_of, word_of
from warmstart.transcript import TranscriptError

KNOWN_FORMATS = (
    "the formats read are warmstart's plain JSONL, OpenAI chat, OpenAI Responses, openai-agents, Anthropic, Gemini, "
    "Bedrock Converse, Vercel AI SDK, pydantic-ai, LangChain, OpenTelemetry, gateways' request logs, ATIF, Hermes, "
    "Claude Code, Codex, Gemini CLI, opencode, OpenHands, induscode, pi, loom-agent and gloamy"
)


def add_message(session: TranscriptBuilder, message: Row) -> bool:
    """Adds a message in any format, and says whether it was one."""
    role = word_of(message.get("role"))
    if vercel.recognises(message):
        vercel.add(session, message, role)
    elif gemini.recognises(message) and "kind" not in message:
        _refuse_foreign_calls(rows_of(message["parts"]))
        gemini.add(session, message, role)
    elif role in openai_chat.ROLES:
        _add_chat_message(session, message, role)
    elif role == "toolresult":
        pi_messages.add_result(session, message)
    elif responses.recognises(kind := word_of(message.get("type"))):
        responses.add(session, message, kind)
    elif pydantic_ai.recognises(message):
        pydantic_ai.add(session, message)
    elif fields := langchain.fields_of(message):
        langchain.add(session, fields)
    elif gloamy.is_outcome(message):
        gloamy.add_step(session, [message])
    elif "role" in message and (implied := openai_chat.implied_role(message)):
        openai_chat.add(session, message, implied)
    else:
        return False
    session.seen_at(message.get("timestamp"))
    return True


def unwrapped(row: Row) -> list[Row]:
    """The messages inside an openai-agents run item or a provider's whole response. Any other row stands for itself."""
    if "raw_item" in row:
        # An approval item repeats the call that it asks about.
        return [] if row.get("type") == "tool_approval_item" else [row_of(row["raw_item"])]
    if row.get("object") == "response":
        return rows_of(row.get("output"))
    for answers, field in (("choices", "message"), ("candidates", "content")):
        if (first := rows_of(row.get(answers))[:1]) and field in first[0]:
            return [row_of(first[0][field])]
    return [row]


def _add_chat_message(session: TranscriptBuilder, message: Row, role: str) -> None:
    """Four formats share `role` and `content`, and differ in the content's blocks."""
    # Gateways that translate between providers fill `tool_calls` as well as the blocks.
    blocks = [] if message.get("tool_calls") else rows_of(message.get("content"))
    if role == "assistant" and pi_messages.recognises(message, blocks):
        pi_messages.add_reply(session, message, blocks)
    elif bedrock.recognises(blocks):
        bedrock.add(session, blocks, role)
    elif not blocks or not anthropic.recognises(message, blocks):
        _refuse_foreign_calls(blocks if role == "assistant" else [])
        openai_chat.add(session, message, role)
    elif role == "assistant":
        anthropic.add_reply(session, message, blocks)
    else:
        anthropic.add_results(session, blocks)
        if role == "user":
            session.user(blocks)


def _refuse_foreign_calls(blocks: list[Row]) -> None:
    """Other formats share the roles but spell calls their own way. Reading on would silently lose every call."""
    if any(word_of(block.get("type")).startswith(("tool", "function")) for block in blocks):
        raise TranscriptError(f"a message holds tool calls in no known format; {KNOWN_FORMATS}")
