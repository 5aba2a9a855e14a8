"""Hands a message to the reader of its format. Each is recognised by itself, so one list may mix formats."""

from warmstart.formats import content_blocks, gemini, gloamy, langchain, openai_chat, pydantic_ai, responses, vercel
from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.unknown_formats import refuse_foreign_calls
from warmstart.formats.values import Row, row_of, rows_of, word_of


def add_message(session: TranscriptBuilder, message: Row) -> bool:
    """Adds a message in any format, and says whether it was one."""
    role = word_of(message.get("role"))
    if vercel.recognises(message):
        vercel.add(session, message, role)
    elif gemini.recognises(message) and "kind" not in message:
        refuse_foreign_calls(rows_of(message["parts"]))
        gemini.add(session, message, role)
    elif role in content_blocks.ROLES:
        content_blocks.add(session, message, role)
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
