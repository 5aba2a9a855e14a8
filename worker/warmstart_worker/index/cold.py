"""The records of sessions that no vote reads any more. They are kept in the archive, and cost Redis nothing each.

A commit moves a record to the cold log, a stream that is archived and erased from just as the events are. When the
session next changes, its commit brings the record back and marks the entry as erased. So there is always one copy.

The directory says where each is. A row has the hash of a session's key and its entry's id, or the hash of a list's name
and the key of a cold member. Rows gather in 4,096 buckets in Redis, and move on to pages in the same log. In front is
a Bloom filter of fixed size, which tells nearly every new session that it need not look.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from hashlib import sha1
from typing import NamedTuple

from warmstart_schemas.keys import NOTHING, IndexKeys
from warmstart_schemas.wire import pack, unpack
from warmstart_worker.index.connection import Word, run_script
from warmstart_worker.index.event_log import EventLog, in_any
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.stores import ArchiveError
from warmstart_worker.index.streams import order

_FULL_BUCKET_BYTES = 2048  # so the buckets take at most 8 MB of Redis
_FULL_PAGE_BYTES = 256_000  # up to this, new rows are merged into a bucket's last page
_PAGE = b"page"
_HASH_DIGITS = 16
_AT_ONCE = 128
_END = f"{2**63}-0"


class Found(NamedTuple):
    """A session's record, wherever it is."""

    revision: str
    packed: bytes
    cold_id: str = ""


class ColdLog(EventLog):
    """Nobody consumes its entries, so each is ready for the archive at once."""

    caches_entries = False  # a copy from before it was erased would count its session twice

    def finished_before(self, before: str) -> str:
        return before


class ColdRecords:
    """Those of one index. Reading is safe at any time, and `flush` needs the maintenance lease."""

    def __init__(self, space: Namespace, keys: IndexKeys) -> None:
        self._space, self._keys = space, keys
        self.log = ColdLog(space.server, space.keys, keys.cold)
        self._just_scanned: dict[str, str] = {}

    def find(self, session_keys: Sequence[str]) -> dict[str, Found]:
        """In Redis or the archive. Raises ArchiveError rather than take a session that it cannot read for a new one."""
        asked = self._ask(session_keys)
        found = {key: Found(revision.decode(), packed) for key, (revision, packed, _) in asked.items()}
        if buckets := {key: bucket for key, (_, _, bucket) in asked.items() if bucket}:
            copies, lost = self._copies(buckets)
            moved = [key for key, now in self._ask([*buckets]).items() if now != asked[key]]
            if lost.difference(moved):
                raise self._unreadable()
            found |= {key: Found(found[key].revision, *copy) for key, copy in copies.items()}
            found |= self.find(moved) if moved else {}
        return found

    def members(self, list_names: Sequence[str]) -> dict[str, list[str]]:
        """The sessions that have gone cold while in each list. They may have come back, or left it, since."""
        members: dict[str, list[str]] = {}
        for start in range(0, len(list_names), _AT_ONCE):
            asked = self._ask(list_names[start : start + _AT_ONCE])
            members |= self._rows({name: bucket for name, (_, _, bucket) in asked.items()})
            if unread := [name for name in asked if name not in members]:
                if all(now == asked[name] for name, now in self._ask(unread).items()):
                    raise self._unreadable()
                members |= self.members(unread)  # their pages were replaced just now
        return members

    def scan(self, after: str) -> Iterator[tuple[str, dict[str, bytes]]]:
        """Some records at a time, in the order that they went cold, after the id to carry on from."""
        for page in self.log.pages(after):
            records = [entry for entry in page if _PAGE not in entry.fields]
            self._just_scanned = {entry.fields[b"key"].decode(): entry.id for entry in records}
            yield page[-1].id, {entry.fields[b"key"].decode(): entry.fields[b"record"] for entry in records}

    def flush(self, on_progress: Callable[[], None]) -> None:
        """Moves to the archive whatever the cold log has in Redis."""
        for _ in self.log.archive(_END):
            on_progress()

    def page_out(self, on_progress: Callable[[], None]) -> None:
        """Empties the buckets that are full. Each costs about as much however many sessions there are."""
        space, keys = self._space, self._keys
        script_keys = [keys.directory, keys.cold.events, keys.cold.erased, NOTHING]
        for start in range(0, 16**3, _AT_ONCE):
            names = [f"{number:03x}" for number in range(start, start + _AT_ONCE)]
            held = zip(names, space.server.hmget(keys.directory, names), strict=True)
            full = {name: rows for name, rows in held if rows and len(rows) > _FULL_BUCKET_BYTES}
            if not full:
                continue
            pages = self._pages([one for rows in full.values() for one in _values(rows, _PAGE)[-1:]])
            for name, rows in full.items():
                kept = _values(rows, _PAGE)
                merged = [kept.pop()] if kept and 0 < len(pages.get(kept[-1], b"")) < _FULL_PAGE_BYTES else []
                page = b"".join([*(pages[one] for one in merged), re.sub(rb"\npage \S+", b"", rows)])
                staying = "".join(f"\npage {one}" for one in kept)
                arguments: list[Word] = [name, rows, staying, pack(page), *merged]
                run_script(space.server, "page", script_keys, arguments, int)
            self.flush(on_progress)

    def _ask(self, names: Sequence[str]) -> dict[str, tuple[bytes, bytes, bytes]]:
        keys = [self._keys.sessions, self._keys.filter, self._keys.directory]
        replies = run_script(self._space.server, "cold+find", keys, names, list[tuple[bytes, bytes, bytes]])
        return dict(zip(names, replies, strict=True))

    def _copies(self, buckets: Mapping[str, bytes]) -> tuple[dict[str, tuple[bytes, str]], set[str]]:
        """Each cold session's record and entry id, and the sessions that should have one but cannot be read."""

        def fetch(ids: Collection[str]) -> dict[str, tuple[bytes, str]]:
            return {one.fields[b"key"].decode(): (one.fields[b"record"], one.id) for one in self.log.fetch([*ids])}

        copies = fetch([self._just_scanned[key] for key in buckets if key in self._just_scanned])
        rows = self._rows({key: bucket for key, bucket in buckets.items() if key not in copies})
        latest = {key: max(ids, key=order) for key, ids in rows.items() if ids}
        copies |= fetch(latest.values())
        lost = buckets.keys() - copies.keys() - rows.keys()
        if missing := latest.keys() - copies.keys():
            # Only `forget` takes a record away for good.
            forgotten, damaged = self._space.policy().forgotten_sessions, self.log.damaged()
            lost |= {key for key in missing if key not in forgotten or in_any(damaged, [latest[key]])}
        return copies, lost

    def _rows(self, buckets: Mapping[str, bytes]) -> dict[str, list[str]]:
        """What the directory has for each name. One whose bucket has a page that is not there is left out."""
        page_ids = {name: _values(bucket, _PAGE) for name, bucket in buckets.items()}
        pages, rows = self._pages([*{one for ids in page_ids.values() for one in ids}]), {}
        for name, ids in page_ids.items():
            if all(one in pages for one in ids):
                hashed = sha1(name.encode(), usedforsecurity=False).hexdigest()[:_HASH_DIGITS].encode()
                rows[name] = [
                    value for part in (*map(pages.__getitem__, ids), buckets[name]) for value in _values(part, hashed)
                ]
        return rows

    def _pages(self, ids: Sequence[str]) -> dict[str, bytes]:
        return {entry.id: unpack(entry.fields[_PAGE], bytes) for entry in self.log.fetch(ids)}

    def _unreadable(self) -> ArchiveError:
        return ArchiveError(
            f"The archive has lost digests of namespace {self._space.name}, so what needs them waits. "
            "`warmstart doctor` names the files: restore them, or run `warmstart rebuild --without-damaged`."
        )


def _values(rows: bytes, name: bytes) -> list[str]:
    return [rest.partition(b"\n")[0].decode() for rest in rows.split(b"\n%b " % name)[1:]]
