"""Messages with a `role` and a `content`, which may be blocks in Anthropic's, Bedrock Converse's or pi's spelling.

Each block says what it is, so the message's format need not be known. Any other content reads as OpenAI chat.
"""

from warmstart.formats import openai_chat
from warmstart.formats.builder import TranscriptBuilder, flag_of
from warmstart.formats.unknown_formats import refuse_foreign_calls
from warmstart.formats.values import Row, count_of, field_at, row_of, rows_of, truth_of, word_of
from warmstart_schemas.terms import Status, Verdict

ROLES = openai_chat.ROLES | {"toolresult"}

_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "toolcall")
_BEDROCK_FLAGS: dict[str, Verdict] = {"success": "ok", "error": "failed"}
_PI_STATUSES: dict[str, Status] = {"error": "faulted", "aborted": "aborted"}
# Anthropic and pi count what was cached apart from the rest of the input.
_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "input", "cacheRead", "cacheWrite")


def add(session: TranscriptBuilder, message: Row, role: str) -> None:
    # Gateways that translate between providers fill `tool_calls` as well as the blocks.
    blocks = [] if message.get("tool_calls") else rows_of(message.get("content"))
    if role == "assistant":
        earlier = len(session.transcript.calls)
        add_reply(session, message, blocks)
        add_results(session, blocks)
        # A reply that says why it stopped is in a known format, whatever new blocks that has gained.
        if len(session.transcript.calls) == earlier and message.keys().isdisjoint(("stop_reason", "stopReason")):
            refuse_foreign_calls(blocks)
        openai_chat.add_calls(session, message)
    elif role == "toolresult":
        flag = flag_of(message.get("isError"))
        session.result(message.get("toolCallId"), message.get("content"), flag, message.get("toolName"))
    elif not add_results(session, blocks) or role == "user":
        openai_chat.add(session, message, role)


def add_reply(session: TranscriptBuilder, message: Row, blocks: list[Row], reply_id: str | None = None) -> None:
    """Messages with the same `reply_id` are parts of one reply."""
    session.model_turn(reply_id)
    session.used(message.get("model"), *tokens(message.get("usage")), key=reply_id)
    for block in blocks:
        kind = word_of(block.get("type"))
        if kind in _CALLS:
            session.call(block.get("id"), block.get("name"), block.get("input", block.get("arguments")))
        elif use := row_of(block.get("toolUse")):
            session.call(use.get("toolUseId"), use.get("name"), use.get("input"))
        elif kind.endswith("_tool_result"):
            failed = word_of(field_at(block, "content", "type")).endswith("_error") or truth_of(block.get("is_error"))
            session.hosted_result(block.get("tool_use_id"), block.get("content"), "failed" if failed else None)
    session.transcript.status = _PI_STATUSES.get(word_of(message.get("stopReason")), "completed")


def add_results(session: TranscriptBuilder, blocks: list[Row], unflagged: Verdict | None = None) -> bool:
    """Says whether any of the blocks was a result."""
    found = False
    for block in blocks:
        if word_of(block.get("type")) == "tool_result":
            session.result(block.get("tool_use_id"), block.get("content"), flag_of(block.get("is_error")) or unflagged)
        elif answer := row_of(block.get("toolResult")):
            flag = _BEDROCK_FLAGS.get(word_of(answer.get("status")))
            session.result(answer.get("toolUseId"), answer.get("content"), flag)
        else:
            continue
        found = True
    return found


def tokens(usage: object) -> tuple[int, int]:
    if not (counts := row_of(usage)):
        return 0, 0
    return count_of(*map(counts.get, _INPUT)), count_of(counts.get("output_tokens"), counts.get("output"))
