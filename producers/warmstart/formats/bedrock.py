"""Amazon Bedrock Converse messages."""

from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.values import Row, row_of, word_of
from warmstart_schemas.terms import Verdict

_FLAGS: dict[str, Verdict] = {"success": "ok", "error": "failed"}


def recognises(blocks: list[Row]) -> bool:
    return any("toolUse" in block or "toolResult" in block for block in blocks)


def add(session: TranscriptBuilder, blocks: list[Row], role: str) -> None:
    if role == "assistant":
        session.model_turn()
    for block in blocks:
        if (use := row_of(block.get("toolUse"))) and role == "assistant":
            session.call(use.get("toolUseId"), use.get("name"), use.get("input"))
        elif answer := row_of(block.get("toolResult")):
            session.result(answer.get("toolUseId"), answer.get("content"), _FLAGS.get(word_of(answer.get("status"))))
    if role == "user":
        session.user(blocks)
