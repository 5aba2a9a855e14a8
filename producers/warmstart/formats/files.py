"""Reads the sessions of one file."""

from collections.abc import Callable, Iterator
from pathlib import Path

from warmstart.formats import plain_file
from warmstart.formats.json_values import Broken, json_values
from warmstart.formats.values import row_of
from warmstart.transcript import Problem, Transcript, TranscriptError, place


def read_file(path: Path, progress: Callable[[int], None] | None = None) -> Iterator[Transcript | Problem]:
    """Each session of a file, and a Problem for each part that cannot be read. `progress` gets increments of bytes."""
    try:
        with path.open("rb") as stream:
            for line, value in json_values(stream, progress):
                if isinstance(value, Broken):
                    yield Problem(path, line, value.cause)
                elif not plain_file.recognises(row_of(value)):
                    yield Problem(path, line, "not a session: it has no `messages`")
                else:
                    try:
                        transcript = plain_file.read(value)
                    except TranscriptError as error:
                        yield Problem(path, line, str(error))
                    else:
                        transcript.origin = place(path, line)
                        yield transcript
    except OSError as error:
        yield Problem(path, None, error.strerror or "cannot be read")
