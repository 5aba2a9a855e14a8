"""Reads the rows of one conversation, whichever format they turn out to be in."""

from collections.abc import Iterable
from typing import Any

from warmstart.formats.messages import add_message
from warmstart.formats.session import Session
from warmstart.formats.values import row_of
from warmstart.transcript import Transcript, TranscriptError

KNOWN_FORMATS = "the formats read are OpenAI chat and warmstart's plain JSONL"


def read_rows(rows: Iterable[Any], host: str | None = None) -> Transcript:
    session = Session(host)
    known = [add_message(session, row_of(row)) for row in rows]
    if known and not any(known):
        raise TranscriptError(f"the messages are in no known format; {KNOWN_FORMATS}")
    return session.finish()
