"""The session files of pi and induscode: trees of entries, of which one branch is the conversation."""

import re
from collections.abc import Iterable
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


class _Tree:
    def __init__(self, host: str) -> None:
        self.session = TranscriptBuilder(host)
        self.entries: dict[str, _Entry] = {}
        self.last: str | None = None

    def add(self, row: Row, parent_key: str, time_key: str) -> None:
        entry_id = name_of(row.get("id")) or f"#{len(self.entries)}"
        parent = name_of(row[parent_key]) if parent_key in row else self.last
        # An entry whose parent's line was damaged most likely followed it, so the history before it is kept.
        if parent is not None and parent not in self.entries:
            parent = self.last
        if entry_id not in self.entries:
            self.entries[entry_id] = _Entry(parent, row_of(row.get("message")), row.get(time_key))
            self.last = entry_id

    def branch(self, leaf: str | None) -> list[str]:
        """From the root to the leaf. A parent is always an earlier entry, so the walk ends."""
        branch = []
        while leaf is not None:
            branch.append(leaf)
            leaf = self.entries[leaf].parent
        return branch[::-1]

    def read(self, leaf: str | None) -> Transcript:
        for entry_id in self.branch(leaf):
            add_message(self.session, self.entries[entry_id].message)
            self.session.seen_at(self.entries[entry_id].time)
        return self.session.finish()


def recognises_pi(row: Row) -> bool:
    kind = word_of(row.get("type"))
    return (kind == "session" and "id" in row) or (kind == "message" and "role" in row_of(row.get("message")))


def read_pi(rows: Iterable[Row]) -> list[Transcript]:
    trees = [_Tree("pi")]
    for row in rows:
        kind = word_of(row.get("type"))
        if kind == "session":
            trees.append(_Tree("pi"))
            session = trees[-1].session
            session.transcript.session_id = name_of(row.get("id"))
            session.transcript.project = session.folder = name_of(row.get("cwd"))
            # A fork names its parent's file, which is named after its time and its id.
            parent = PureWindowsPath(name_of(row.get("parentSession") or row.get("branchedFrom")) or "")
            session.transcript.parent_id = _FILE_TIME.sub("", parent.name.removesuffix(".jsonl")) or None
        # `message_end` is how `pi --mode json` prints a message.
        elif kind in ("message", "message_end") or "parentId" in row:
            trees[-1].add(row, "parentId", "timestamp")
    return [tree.read(tree.last) for tree in trees if tree.entries]


def find_parent(fork: Transcript, path: Path) -> None:
    """Where a user named the parent's file, only its header has its id."""
    with suppress(OSError, ValueError):
        if (file := path.with_name(f"{fork.parent_id}.jsonl")).is_file():
            with file.open(encoding="utf-8-sig") as parent:
                header = row_of(embedded_json(parent.readline(_LONGEST_HEADER)))
            fork.parent_id = name_of(header.get("id")) or fork.parent_id


def recognises_induscode(row: Row) -> bool:
    return word_of(row.get("schema")).startswith("indus/transcript@")


def read_induscode(rows: Iterable[Row]) -> list[Transcript]:
    tree, head = _Tree("induscode"), None
    for row in rows:
        kind = word_of(row.get("kind"))
        if kind == "head":
            tree.session.transcript.session_id, head = name_of(row.get("sessionId")), name_of(row.get("leaf"))
        elif kind == "entry":
            spoken = word_of(row.get("role")) not in ("note", "condense", "system")
            tree.add(row if spoken else {**row, "message": None}, "prev", "at")
    # Appends do not update the head line, so it counts only if the last entry does not descend from it.
    leaf = head if head in tree.entries and head not in tree.branch(tree.last) else tree.last
    return [tree.read(leaf)] if leaf else []
