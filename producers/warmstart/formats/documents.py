"""Hands an object that holds whole sessions, or a list of messages, to the reader of its format."""

from collections.abc import Iterable, Mapping
from typing import Any

from warmstart.formats import atif, gemini_cli, hermes, loom, opencode, plain_file, request_logs
from warmstart.formats.builder import checked
from warmstart.formats.conversation import as_one, read_rows
from warmstart.formats.unknown_formats import KNOWN_FORMATS
from warmstart.formats.values import Row, row_of, rows_of
from warmstart.transcript import Transcript, TranscriptError


def read_messages(messages: Any, host: str | None = None) -> Transcript:
    """Reads one session from dicts or a library's own objects, which it never changes.

    `host` names the host where its messages do not, so that its tools are known.
    Raises TranscriptError for an unknown format and for input past a limit.
    """
    if not isinstance(messages, list | tuple):
        if is_document(document := row_of(messages)):
            return checked(as_one(read_document(document)))
        # A pydantic model iterates over its fields.
        is_model = hasattr(messages, "__pydantic_fields__")
        if not isinstance(messages, Iterable) or isinstance(messages, str | bytes | Mapping) or is_model:
            raise TranscriptError(f"expected a list of messages, not {type(messages).__name__}; {KNOWN_FORMATS}")
    return checked(read_rows(messages, host))


def is_document(document: Row) -> bool:
    if request_logs.recognises(document):  # some gateways' rows have `messages` too
        return False
    return plain_file.recognises(document) or atif.recognises(document) or loom.is_store(document)


def read_document(document: Row) -> list[Transcript]:
    if atif.recognises(document):
        return atif.read(document)
    if gemini_cli.recognises(document):
        return gemini_cli.read([document])
    if opencode.recognises(document):
        return [opencode.read(document)]
    if hermes.recognises(document):
        return [hermes.read(document, rows_of(document["messages"]))]
    return [plain_file.read(document)] if plain_file.recognises(document) else loom.read_store(document)
