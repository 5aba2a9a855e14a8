"""Readers that turn any known transcript format into `Transcript`s. Formats are recognised from content."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from warmstart._lazy import load_on_use
from warmstart.transcript import Problem, Transcript, TranscriptError

if TYPE_CHECKING:
    from warmstart.formats.files import read_file
    from warmstart.formats.locations import HOSTS, host_paths, walk

__all__ = ["HOSTS", "Problem", "host_paths", "read_file", "read_messages", "walk"]

__getattr__ = load_on_use(
    globals(),
    {"warmstart.formats.files": ("read_file",), "warmstart.formats.locations": ("HOSTS", "host_paths", "walk")},
)


def read_messages(messages: Any, host: str | None = None) -> Transcript:
    """Reads one session from dicts or a library's own objects, which it never changes.

    `host` names the host where its messages do not, so that its tools are known.
    Raises TranscriptError for an unknown format and for input past a limit.
    """
    # Imported late, because a briefing needs no reader.
    from warmstart.formats.builder import checked
    from warmstart.formats.conversation import as_one, read_rows
    from warmstart.formats.documents import is_document, read_document
    from warmstart.formats.messages import KNOWN_FORMATS
    from warmstart.formats.values import row_of

    if not isinstance(messages, list | tuple):
        if is_document(document := row_of(messages)):
            return checked(as_one(read_document(document)))
        # A pydantic model iterates over its fields.
        is_model = hasattr(messages, "__pydantic_fields__")
        if not isinstance(messages, Iterable) or isinstance(messages, str | bytes | Mapping) or is_model:
            raise TranscriptError(f"expected a list of messages, not {type(messages).__name__}; {KNOWN_FORMATS}")
    return checked(read_rows(messages, host))
