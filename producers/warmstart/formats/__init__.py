"""Readers that turn any known transcript format into `Transcript`s. Formats are recognised from content."""

from collections.abc import Iterable, Mapping
from typing import Any

from warmstart.formats.conversation import as_one, read_rows
from warmstart.formats.documents import is_document, read_document
from warmstart.formats.files import read_file
from warmstart.formats.locations import HOSTS, host_paths, walk
from warmstart.formats.messages import KNOWN_FORMATS
from warmstart.formats.session import checked
from warmstart.formats.values import row_of
from warmstart.transcript import Problem, Transcript, TranscriptError

__all__ = ["HOSTS", "Problem", "host_paths", "read_file", "read_messages", "walk"]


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
