"""Reads the sessions of one file."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from warmstart.formats import entry_tree, gemini_cli
from warmstart.formats.builder import checked
from warmstart.formats.conversation import is_known_row, read_conversation, read_rows
from warmstart.formats.documents import is_document, read_document
from warmstart.formats.json_values import NOT_UTF8, Broken, Value, json_values
from warmstart.formats.locations import DATABASE_SUFFIXES
from warmstart.formats.openhands import event_files
from warmstart.formats.session_ids import SessionNamer
from warmstart.formats.unknown_formats import KNOWN_FORMATS, resembles_session
from warmstart.formats.values import Row, list_of, row_of
from warmstart.transcript import Problem, Transcript, TranscriptError, place

Reading = Iterator[Transcript | Problem]

_SQLITE_HEADER = b"SQLite format 3\0"
_ZSTD_HEADER, _GZIP_HEADER = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"
_NO_SESSION = "not a session: expected an object with `messages`"
# A file that opens with this many unknown lines is no transcript, and is not read to its end.
_MOST_UNKNOWN_LINES = 10_000


def read_file(path: Path, progress: Callable[[int], None] | None = None) -> Reading:
    """Each session of a file, and a Problem for each part that cannot be read. `progress` gets increments of bytes."""
    try:
        if files := event_files(path):
            yield from _JsonFile(path).read(_event_values(files))
            return
        with path.open("rb") as stream:
            header = stream.peek(len(_SQLITE_HEADER))
            if header.startswith((_ZSTD_HEADER, _GZIP_HEADER)):
                from warmstart.formats.compressed import compressed_values

                yield from _JsonFile(path).read(compressed_values(stream, header.startswith(_GZIP_HEADER)))
            elif not header.startswith(_SQLITE_HEADER):
                yield from _JsonFile(path).read(json_values(stream, progress))
                return
        # Only now: closing any descriptor of a database drops the process's locks on it.
        if header.startswith(_SQLITE_HEADER):
            from warmstart.formats.databases import read_database

            yield from read_database(path, header)
        if progress:
            progress(path.stat().st_size)
    except OSError as error:
        yield Problem(path, None, error.strerror or "cannot be read")


def _event_values(files: list[Path]) -> Iterator[Value]:
    """A file stands for a line, so the line of a problem is the number of a file."""
    for number, file in enumerate(files, 1):
        with file.open("rb") as stream:
            yield from ((number, value) for _, value in json_values(stream, None))


class _JsonFile:
    """Its values are whole sessions, arrays, or the rows of one conversation."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._namer = SessionNamer(path)
        self._has_sessions = False
        # Until the file's kind is known, neither is whether these are errors, skipped rows or a stray file.
        self._unknown: list[Problem] = []
        self._broken: list[Problem] = []
        self._resembles_json = False
        self._resembles_session = False

    def read(self, values: Iterator[Value]) -> Reading:
        for line, value in values:
            if not self._has_sessions and not is_document(row := row_of(value)) and is_known_row(row):
                yield from self._read_rows(line, chain([(line, row)], values))
                return
            yield from self._add(line, value)
            if self._has_sessions:
                yield from self._held_problems()
            elif len(self._unknown) + len(self._broken) > _MOST_UNKNOWN_LINES:
                break
        if not self._has_sessions:
            yield from self._unrecognised()

    def _read_rows(self, first: int, values: Iterator[Value]) -> Reading:
        """The rest of the file is one conversation. Whatever cannot be a row of it is read on the side."""
        yield from self._held_problems()
        aside: list[Transcript | Problem] = []
        line = first

        def rows() -> Iterator[Row]:
            nonlocal line
            for line, value in values:
                if isinstance(value, Broken | list) or _is_session(value):
                    aside.extend(self._add(line, value))
                else:
                    yield row_of(value)
            line = first

        try:
            transcripts = read_conversation(rest := rows()) or []
        except TranscriptError as error:
            aside.append(Problem(self._path, line, str(error)))
            deque(rest, maxlen=0)  # what follows may still hold whole sessions
            yield from self._held_problems() + aside
        else:
            yield from aside
            yield from self._named(first, lambda: transcripts, required=not self._has_sessions)

    def _add(self, line: int, value: Any) -> Reading:
        items = list_of(value)
        if isinstance(value, Broken):
            self._resembles_json |= value.resembles_json
            self._broken.append(Problem(self._path, line, value.cause))
        elif is_document(row_of(value)):
            self._has_sessions = True
            yield from self._named(line, lambda: read_document(value))
        elif any(map(_is_session, items)) or _holds_lists(items):
            self._has_sessions = True
            for number, item in enumerate(items, 1):
                yield from self._named(line, partial(_read_item, item), f"item {number} of the array: ")
        elif any(map(is_known_row, map(row_of, items))):
            self._has_sessions = True
            yield from self._named(line, lambda: read_conversation(items) or [], required=True)
        else:
            self._resembles_session = self._resembles_session or resembles_session(value)
            self._unknown.append(Problem(self._path, line, _NO_SESSION))

    def _named(
        self, line: int, read: Callable[[], list[Transcript]], prefix: str = "", required: bool = False
    ) -> Reading:
        yield from self._held_problems()
        try:
            transcripts = read()
            for transcript in transcripts:
                transcript.session_id = transcript.session_id or self._namer.name(transcript)
                if transcript.host == gemini_cli.HOST and not transcript.project:
                    gemini_cli.locate(transcript, self._path)
                elif transcript.host == "pi" and transcript.parent_id:
                    entry_tree.find_parent(transcript, self._path)
                transcript.origin = place(self._path, line)
                yield checked(transcript)
        except TranscriptError as error:
            yield Problem(self._path, line, f"{prefix}{error}")
        else:
            if required and not transcripts:
                yield Problem(self._path, None, "the session has no prompt and no calls", stray=True)

    def _held_problems(self) -> list[Problem]:
        # Among sessions an unknown line is a mistake. Among a conversation's rows it is one of a newer type.
        problems = self._broken + (self._unknown if self._has_sessions else [])
        self._broken, self._unknown = [], []
        return sorted(problems, key=lambda problem: problem.line or 0)

    def _unrecognised(self) -> Reading:
        damaged = self._resembles_json and self._path.suffix.lower() not in DATABASE_SUFFIXES
        if damaged:
            # A wrong encoding spoils every line, so it is reported once.
            problems = self._broken[:1] if self._broken[0].cause == NOT_UTF8 else self._broken
            yield from (replace(problem, stray=bool(self._unknown)) for problem in problems)
        if self._resembles_session:
            yield replace(self._unknown[0], cause=f"a session in a format that warmstart lacks; {KNOWN_FORMATS}")
        elif self._unknown:
            cause = f"not a transcript: it has no `messages` and no rows of a known format; {KNOWN_FORMATS}"
            yield replace(self._unknown[0], cause=cause, stray=True)
        elif not damaged:
            cause = f"not a transcript; {KNOWN_FORMATS}" if self._broken else "the file is empty"
            yield Problem(self._path, None, cause, stray=True)


def _is_session(item: Any) -> bool:
    """A host's event may have a `messages` field too."""
    return is_document(row_of(item)) and ("type" not in item or "session_id" in item)


def _holds_lists(items: Iterable[Any]) -> bool:
    """Whether the array has a list of messages for each session."""
    return any(isinstance(item, list) and item and "role" in row_of(item[0]) for item in items)


def _read_item(item: Any) -> list[Transcript]:
    if isinstance(item, list):
        return [read_rows(item)]
    if not is_document(row_of(item)):
        raise TranscriptError(_NO_SESSION)
    return read_document(item)
