"""Readers that turn any known transcript format into `Transcript`s. Formats are recognised from content."""

from typing import Any

from warmstart.formats.conversation import read_rows
from warmstart.formats.files import read_file
from warmstart.formats.locations import HOSTS, host_paths, walk
from warmstart.transcript import Problem, Transcript

__all__ = ["HOSTS", "Problem", "host_paths", "read_file", "read_messages", "walk"]


def read_messages(messages: Any, host: str | None = None) -> Transcript:
    """Reads one session from dicts or a library's own objects, which it never changes.

    `host` names the host where its messages do not, so that its tools are known.
    Raises TranscriptError for an unknown format and for input past a limit.
    """
    return read_rows(messages, host)
