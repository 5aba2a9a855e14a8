"""The SQLite files of Hermes, opencode, gloamy and openai-agents. They are only read, and may be in use."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from warmstart.formats import gloamy, hermes, opencode
from warmstart.formats.builder import checked
from warmstart.formats.conversation import read_rows
from warmstart.formats.unknown_formats import KNOWN_FORMATS
from warmstart.formats.values import Row, embedded_json, name_of, seconds_of
from warmstart.transcript import Problem, Transcript, TranscriptError

_WAL_VERSION_OFFSET = 18


class _Layout(NamedTuple):
    """A table of sessions, and a table of their parts."""

    sessions: str
    key: str
    parts: str
    reference: str
    telling_column: str
    order: str
    read: Callable[[Row, list[Row]], Transcript]
    selection: str | None = None
    """What to select in place of the parts' own rows."""


def _read_agents_session(record: Row, rows: list[Row]) -> Transcript:
    transcript = read_rows((embedded_json(row["message_data"]) for row in rows), "openai-agents")
    transcript.session_id = name_of(record["session_id"])
    # SQLite's CURRENT_TIMESTAMP is in UTC, and does not say so.
    transcript.at = seconds_of(f"{record.get('updated_at')}Z")
    return transcript


_LAYOUTS = (
    _Layout("sessions", "id", "messages", "session_id", "tool_call_id", "rowid", hermes.read),
    _Layout(
        "task_records", "task_id", "task_checkpoints", "task_id", "items_json", "step_index, rowid", gloamy.read_task
    ),
    _Layout(
        "agent_sessions", "session_id", "agent_messages", "session_id", "message_data", "rowid", _read_agents_session
    ),
    _Layout(
        "session",
        "id",
        "message",
        "session_id",
        "data",
        "message.time_created, message.id, part.id",
        opencode.read_record,
        "message.id, message.data AS message, part.data AS part FROM message LEFT JOIN part ON message_id = message.id",
    ),
)


def read_database(path: Path, header: bytes) -> Iterator[Transcript | Problem]:
    try:
        with closing(_connect(path, header)) as database:
            layout = next((layout for layout in _LAYOUTS if _has(database, layout)), None)
            if layout is None:
                yield Problem(path, None, f"not a database of sessions; {KNOWN_FORMATS}", stray=True)
            else:
                yield from _sessions(database, layout, path)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        # SQLite's own message can quote the file's schema.
        cause = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        yield Problem(path, None, f"the database is damaged, locked or out of reach ({cause})")


def _connect(path: Path, header: bytes) -> sqlite3.Connection:
    real = path.resolve()
    # Even a read-only connection creates the -wal and -shm files, and fails in a folder where it cannot.
    # A WAL database without them is closed and complete, so it can be read as it is.
    is_closed = header[_WAL_VERSION_OFFSET:].startswith(b"\2") and not Path(f"{real}-wal").exists()
    database = sqlite3.connect(f"{real.as_uri()}?{'immutable=1' if is_closed else 'mode=ro'}", uri=True)
    database.text_factory = lambda raw: raw.decode(errors="replace")
    database.row_factory = sqlite3.Row
    return database


def _select(database: sqlite3.Connection, query: str, *parameters: Any) -> list[Row]:
    return [dict(row) for row in database.execute(query, parameters)]


def _has(database: sqlite3.Connection, layout: _Layout) -> bool:
    def columns(table: str) -> set[str]:
        return {column["name"] for column in _select(database, "SELECT name FROM pragma_table_info(?)", table)}

    return layout.key in columns(layout.sessions) and {layout.reference, layout.telling_column} <= columns(layout.parts)


def _sessions(database: sqlite3.Connection, layout: _Layout, path: Path) -> Iterator[Transcript | Problem]:
    # Each query ends before anything is yielded, so a slow consumer never holds a lock that the host waits for.
    keys = _select(database, f"SELECT {layout.key} FROM {layout.sessions} ORDER BY rowid")
    selection = layout.selection or f"* FROM {layout.parts}"
    parts = f"SELECT {selection} WHERE {layout.parts}.{layout.reference} = ? ORDER BY {layout.order}"
    projects: dict[str | None, str] = {}
    for number, key in enumerate((row[layout.key] for row in keys), 1):
        for record in _select(database, f"SELECT * FROM {layout.sessions} WHERE {layout.key} = ?", key):
            try:
                transcript = checked(layout.read(record, _select(database, parts, key)))
            except TranscriptError as error:
                yield Problem(path, None, f"row {number} of {layout.sessions}: {error}")
                continue
            transcript.origin = str(path)
            # Hermes records no folder for a subagent, which works in its parent's.
            if project := transcript.project or projects.get(transcript.parent_id):
                transcript.project = projects[str(key)] = project
            if transcript.calls or transcript.user_turns:
                yield transcript
