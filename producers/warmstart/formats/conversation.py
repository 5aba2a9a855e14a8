"""Reads the rows of one conversation, whichever format they turn out to be in."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import Any

from msgspec.structs import replace

from warmstart.formats import (
    claude_code,
    codex,
    entry_tree,
    gemini_cli,
    hermes,
    loom,
    openai_chat,
    openhands,
    otel,
    request_logs,
)
from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.messages import add_message, unwrapped
from warmstart.formats.otel_spans import holds_spans
from warmstart.formats.unknown_formats import KNOWN_FORMATS
from warmstart.formats.values import Row, row_of
from warmstart.transcript import Transcript, TranscriptError

LogReader = Callable[[Iterable[Row]], list[Transcript]]
"""Reads a format whose rows make sense only together. It skips rows of types that it does not know."""

_LOGS: tuple[tuple[Callable[[Row], bool], LogReader], ...] = (
    (claude_code.recognises, claude_code.read),
    (codex.recognises, codex.read),
    (gemini_cli.recognises, gemini_cli.read),
    (openhands.recognises, openhands.read),
    (entry_tree.recognises_induscode, entry_tree.read_induscode),
    (entry_tree.recognises_pi, entry_tree.read_pi),
    (holds_spans, otel.read),
    (request_logs.recognises, request_logs.read),
)


def read_conversation(items: Iterable[Any], host: str | None = None) -> list[Transcript] | None:
    """Takes rows as messages, until one shows that they are a host's log. None if there are only unknown rows."""
    session, rest, known = TranscriptBuilder(host), iter(items), set[bool]()
    for item in rest:
        # Most of what is settled is plain chat, which needs none of the recognition.
        if type(item) is dict and item.keys() <= openai_chat.PLAIN_FIELDS:
            role, content = item.get("role"), item.get("content")
            if type(role) is str and role in openai_chat.ROLES and (content is None or type(content) is str):
                openai_chat.add(session, item, role)
                known.add(True)
                continue
        if read_log := _log_reader(row := _row(item), session):
            return read_log(chain([row], map(_row, rest)))
        if is_hermes := hermes.marks(row):
            session.transcript.host = session.transcript.host or "hermes"
            session.used(row.get("model"))
        added = sum(add_message(session, message) for message in unwrapped(row))
        # Bare text alone is no sign of a format.
        known.add(is_hermes or (added > 0 and type(item) is not str))
    if known == {False}:
        return None
    transcript = session.finish()
    return [hermes.tidied(transcript) if transcript.host == "hermes" else transcript]


def is_known_row(row: Row) -> bool:
    try:
        return bool(_log_reader(row, TranscriptBuilder()) or read_conversation([row]))
    except TranscriptError:
        return True


def _row(item: Any) -> Row:
    """Gemini and LangChain take bare text for a prompt, and LangChain a pair of role and text for a message."""
    item = ("user", item) if type(item) is str else item
    return dict(zip(("role", "content"), item, strict=False)) if type(item) is tuple else row_of(item)


def _log_reader(row: Row, session: TranscriptBuilder) -> LogReader | None:
    if "role" in row and "schema" not in row:
        return None
    found = next((read for recognises, read in _LOGS if recognises(row)), None)
    return found or (partial(loom.read, session) if loom.recognises(row) else None)


def read_rows(rows: Iterable[Any], host: str | None = None) -> Transcript:
    """Reads rows that are known to be one session's."""
    if (transcripts := read_conversation(rows, host)) is None:
        raise TranscriptError(f"the messages are in no known format; {KNOWN_FORMATS}")
    return as_one(transcripts)


def as_one(transcripts: list[Transcript]) -> Transcript:
    """Joins the parts of a session that was resumed under a new id, and leaves out its subagents."""
    ids = {transcript.session_id for transcript in transcripts} - {None}
    *earlier, whole = [part for part in transcripts if part.parent_id not in ids] or transcripts or [Transcript()]
    for part in reversed(earlier):
        turns = max((call.turn or 0 for call in part.calls), default=-1) + 1
        whole.calls = part.calls + [replace(call, turn=(call.turn or 0) + turns) for call in whole.calls]
        whole.user_turns = part.user_turns + whole.user_turns
        whole.turn_positions = part.turn_positions + [len(part.calls) + position for position in whole.turn_positions]
    return whole
