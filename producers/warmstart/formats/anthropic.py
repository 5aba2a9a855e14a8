"""Anthropic messages."""

from warmstart.formats.builder import TranscriptBuilder, flag_of
from warmstart.formats.values import Row, count_of, name_of, row_of, truth_of, word_of
from warmstart_schemas.terms import Verdict

_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")


def recognises(message: Row, blocks: list[Row]) -> bool:
    kinds = (word_of(block.get("type")) for block in blocks)
    return "stop_reason" in message or any(kind.endswith(("tool_use", "tool_result")) for kind in kinds)


def add_reply(session: TranscriptBuilder, message: Row, blocks: list[Row], *, split: bool = False) -> None:
    """`split` says that messages with one id are parts of one reply."""
    message_id = name_of(message.get("id")) if split else None
    session.model_turn(message_id)
    session.used(message.get("model"), *tokens(message.get("usage")), key=message_id)
    for block in blocks:
        kind = word_of(block.get("type"))
        if kind in _CALLS:
            session.call(block.get("id"), block.get("name"), block.get("input"))
        elif kind.endswith("_tool_result"):
            content = block.get("content")
            failed = word_of(row_of(content).get("type")).endswith("_error") or truth_of(block.get("is_error"))
            session.hosted_result(block.get("tool_use_id"), content, flag_of(failed or None))


def add_results(session: TranscriptBuilder, blocks: list[Row], unflagged: Verdict | None = None) -> None:
    for block in blocks:
        if word_of(block.get("type")) == "tool_result":
            session.result(block.get("tool_use_id"), block.get("content"), flag_of(block.get("is_error")) or unflagged)


def tokens(usage: object) -> tuple[int, int]:
    counts = row_of(usage)
    read = (counts.get(key) for key in ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"))
    return count_of(*read), count_of(counts.get("output_tokens"))
