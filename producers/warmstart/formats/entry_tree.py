"""The session files of pi and induscode: trees of entries, of which one branch is the conversation."""

import re
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.messages import add_message
from warmstart.formats.values import Row, embedded_json, name_of, row_of, word_of
from warmstart.transcript import Transcript

_FILE_TIME = re.compile(r"^\d{4}-\d\d-\d\dT[^_]*_")
_LONGEST_HEADER = 16_384


class _Entry(NamedTuple):
    parent: str | None
    message: Row
    time: Any


class _EntryTree:
    def __init__(self, host: str) -> None:
        self._session = TranscriptBuilder(host)
        self._entries: dict[str, _Entry] = {}
        self._last: str | None = None

    def _add_entry(self, row: Row, parent_key: str, time_key: str) -> None:
        entry_id = name_of(row.get("id")) or f"#{len(self._entries)}"
        parent = name_of(row[parent_key]) if parent_key in row else self._last
        # An entry whose parent's line was damaged most likely followed it, so the history before it is kept.
        if parent is not None and parent not in self._entries:
            parent = self._last
        if entry_id not in self._entries:
            self._entries[entry_id] = _Entry(parent, row_of(row.get("message")), row.get(time_key))
            self._last = entry_id

    def _branch(self, leaf: str | None) -> list[str]:
        """From the root to the leaf. A parent is always an earlier entry, so the walk ends."""
        branch = []
        while leaf is not None:
            branch.append(leaf)
            leaf = self._entries[leaf].parent
        return branch[::-1]

    def _read(self, branch: list[str]) -> list[Transcript]:
        for entry_id in branch:
            add_message(self._session, self._entries[entry_id].message)
            self._session.seen_at(self._entries[entry_id].time)
        return [self._session.finish()] if branch else []


class PiLog(_EntryTree):
    def __init__(self) -> None:
        super().__init__("pi")
        self._earlier: list[Transcript] = []

    @staticmethod
    def recognises(row: Row) -> bool:
        kind = word_of(row.get("type"))
        return (kind == "session" and "id" in row) or (kind == "message" and "role" in row_of(row.get("message")))

    def add(self, row: Row) -> None:
        kind = word_of(row.get("type"))
        if kind == "session":
            self._earlier = self.finish()
            super().__init__("pi")
            self._session.transcript.session_id = name_of(row.get("id"))
            self._session.transcript.project = self._session.folder = name_of(row.get("cwd"))
            # A fork names its parent's file, which is named after its time and its id.
            parent = PureWindowsPath(name_of(row.get("parentSession") or row.get("branchedFrom")) or "")
            self._session.transcript.parent_id = _FILE_TIME.sub("", parent.name.removesuffix(".jsonl")) or None
        # `message_end` is how `pi --mode json` prints a message.
        elif kind in ("message", "message_end") or "parentId" in row:
            self._add_entry(row, "parentId", "timestamp")

    def finish(self) -> list[Transcript]:
        return self._earlier + self._read(self._branch(self._last))


def find_parent(fork: Transcript, path: Path) -> None:
    """Where a user named the parent's file, only its header has its id."""
    with suppress(OSError, ValueError):
        if (file := path.with_name(f"{fork.parent_id}.jsonl")).is_file():
            with file.open(encoding="utf-8-sig") as parent:
                header = row_of(embedded_json(parent.readline(_LONGEST_HEADER)))
            fork.parent_id = name_of(header.get("id")) or fork.parent_id


class InduscodeLog(_EntryTree):
    def __init__(self) -> None:
        super().__init__("induscode")
        self._head: str | None = None

    @staticmethod
    def recognises(row: Row) -> bool:
        return word_of(row.get("schema")).startswith("indus/transcript@")

    def add(self, row: Row) -> None:
        kind = word_of(row.get("kind"))
        if kind == "head":
            self._session.transcript.session_id = name_of(row.get("sessionId"))
            self._head = name_of(row.get("leaf"))
        elif kind == "entry":
            spoken = word_of(row.get("role")) not in ("note", "condense", "system")
            self._add_entry(row if spoken else {**row, "message": None}, "prev", "at")

    def finish(self) -> list[Transcript]:
        # Appends do not update the head line, so it counts only if the last entry does not descend from it.
        branch = self._branch(self._last)
        if self._head in self._entries and self._head not in branch:
            branch = self._branch(self._head)
        return self._read(branch)
