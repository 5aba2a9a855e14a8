"""The messages of pi, and of induscode, which is built on the same model."""

from warmstart.formats.builder import TranscriptBuilder, flag_of
from warmstart.formats.values import Row, count_of, row_of, word_of
from warmstart_schemas.terms import Status

_STATUSES: dict[str, Status] = {"error": "faulted", "aborted": "aborted"}


def recognises(message: Row, blocks: list[Row]) -> bool:
    return "stopReason" in message or any(word_of(block.get("type")) == "toolcall" for block in blocks)


def add_reply(session: TranscriptBuilder, message: Row, blocks: list[Row]) -> None:
    session.model_turn()
    usage = row_of(message.get("usage"))
    spent = count_of(usage.get("input"), usage.get("cacheRead"), usage.get("cacheWrite"))
    session.used(message.get("model"), spent, count_of(usage.get("output")))
    for block in blocks:
        if word_of(block.get("type")) == "toolcall":
            session.call(block.get("id"), block.get("name"), block.get("arguments"))
    session.transcript.status = _STATUSES.get(word_of(message.get("stopReason")), "completed")


def add_result(session: TranscriptBuilder, message: Row) -> None:
    flag = flag_of(message.get("isError"))
    session.result(message.get("toolCallId"), message.get("content"), flag, message.get("toolName"))
