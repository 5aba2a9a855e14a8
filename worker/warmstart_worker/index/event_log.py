"""A namespace's events, wherever they are: the older ones in the archive, and the rest in the stream.

Redis lists the archive's segments. One script lists a segment and trims its entries, so each is in just one place.
Readers pass over what a damaged or lost file no longer holds, and note the file.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import msgspec

from warmstart.recent import ENTRY_BYTES, Recent
from warmstart_schemas.keys import Keys, LogKeys
from warmstart_schemas.limits import MEGABYTE
from warmstart_worker.index.archive import Archive, has_archive, open_archive
from warmstart_worker.index.connection import Redis, Word, run_script, write_essential
from warmstart_worker.index.segments import DamagedTableError, Place, Segment, segment_of, sortable
from warmstart_worker.index.stores import ArchiveError
from warmstart_worker.index.streams import BEGINNING, PAGE, Entry, Stream, following, order, time_of
from warmstart_worker.index.typed_client import checked
from warmstart_worker.logs import log

_SEGMENT_BYTES, _SEGMENT_ENTRIES = 4 * MEGABYTE, 2000
_SEGMENT_SECONDS = 3600  # a segment expires whole, so this is how far an event can outlast the retention
_READERS = 8
_EXPIRED_AT_ONCE = 100
_PLACE_BYTES = 300

# A long session is mined many times, and asks for the same archived entries each time.
_tables = Recent[str, dict[str, Place]](16 * MEGABYTE)
_fetched = Recent[tuple[str, str], Entry](16 * MEGABYTE)


class EventLog(Stream):
    """Reading is safe at any time. Whatever changes the archive needs the namespace's maintenance lease."""

    caches_entries = True

    def __init__(self, server: Redis, keys: Keys, log_keys: LogKeys) -> None:
        super().__init__(server, log_keys.events)
        self._keys, self._log = keys, log_keys

    def first_id(self) -> str | None:
        in_stream, segment = super().first_id(), self._segment_after(BEGINNING)
        return segment.first if segment else in_stream

    def last_id(self) -> str | None:
        if in_stream := super().last_id():
            return in_stream
        return next(
            (Segment.named(one.decode()).last for one in self._server.zrevrange(self._log.segments, 0, 0)), None
        )

    def pages(self, after: str = BEGINNING, last: str = "+", size: int = PAGE) -> Iterator[list[Entry]]:
        while last == "+" or order(after) < order(last):
            if segment := self._segment_after(after):
                entries = [
                    entry
                    for entry in self.read(segment)
                    if order(after) < order(entry.id) and (last == "+" or order(entry.id) <= order(last))
                ]
                yield from (entries[start : start + size] for start in range(0, len(entries), size))
                after = segment.last
                continue
            page = self.span(f"({after}", last, size)
            if self._segment_after(after):  # the entries that came next were archived just now
                continue
            if not page:
                return
            yield page
            after = page[-1].id

    def fetch(self, ids: Sequence[str]) -> list[Entry]:
        found = {entry.id: entry for entry in super().fetch(ids)}
        if wanted := self._locate(self._unerased([one for one in ids if one not in found])):
            archive = open_archive(self._server)
            with ThreadPoolExecutor(_READERS) as readers:
                for entries in readers.map(lambda pair: self._pick(archive, *pair), wanted.items()):
                    found.update((entry.id, entry) for entry in entries)
        return [found[one] for one in ids if one in found]

    def trim(self, before: str, on_progress: Callable[[], None] = lambda: None) -> int:
        removed = 0
        while names := self._server.zrangebylex(self._log.segments, "-", f"({sortable(before)}", 0, _EXPIRED_AT_ONCE):
            open_archive(self._server)
            removed += sum(Segment.named(name.decode()).entry_count for name in names)
            self.delete_files(names)
            on_progress()
        return removed + super().trim(before)

    def archive(self, before: str) -> Iterator[int]:
        """Moves the finished entries that are older. Gives the number in each segment, once it has left Redis."""
        self.delete_loose_files()
        if not self._has_finished_entries(before):
            return
        # Opened before any entry is read: from then on, whatever is erased is also marked for the archive.
        archive, keys = open_archive(self._server), self._keys
        while entries := self._next_to_archive(self.finished_before(before)):
            if self._segment_after(entries[0].id):
                raise ArchiveError(f"{self.key} has entries older than its archive's newest. Delete or export them.")
            segment, data = segment_of(entries)
            name, path = segment.name, self._path(archive, segment.name)
            # Noted first, so that a file whose writer is killed can be found and deleted.
            write_essential(self._server, ("SADD", keys.loose_segments, name), ("HSET", keys.state, "archiving", name))
            archive.store.put(path, data)
            script_keys = [self.key, self._log.segments, keys.loose_segments, keys.state]
            if not run_script(self._server, "archived", script_keys, [name, following(segment.last)], int):
                archive.store.delete(path)
                return
            yield len(entries)

    def delete_files(self, names: Sequence[Word]) -> None:
        unlisting: list[Sequence[Word]] = [("ZREM", self._log.segments, *names), ("SREM", self._log.damaged, *names)]
        write_essential(self._server, *unlisting, ("SADD", self._keys.loose_segments, *names))
        self.delete_loose_files()

    def delete_loose_files(self) -> None:
        """Those that have expired, or were never listed. A writer that had only stalled can no longer list its own."""
        loose = self._keys.loose_segments
        members = write_essential(self._server, ("HDEL", self._keys.state, "archiving"), ("SMEMBERS", loose))
        if names := checked(members, list[bytes]):
            archive = open_archive(self._server)
            for name in names:
                archive.store.delete(self._path(archive, name.decode()))
                self._server.srem(loose, name)

    def wipe_erased(self, on_progress: Callable[[], None]) -> None:
        """Takes the bytes of erased entries out of the archive."""
        erased = [entry_id.decode() for entry_id in self._server.smembers(self._log.erased)]
        self.delete_loose_files()
        for segment, ids in self._locate(erased).items():
            archive = open_archive(self._server)
            path = self._path(archive, segment.name)
            with self._noting_damage(segment):
                try:
                    data = segment.without(archive.store.get(path), set(ids))
                except DamagedTableError:
                    archive.store.delete(path)  # the erased bytes could be anywhere in it, and the rest is unreadable
                    raise
                on_progress()
                if data[segment.table_bytes :].strip(b"\0") or segment in self.damaged():
                    archive.store.put(path, data)
                else:
                    self.delete_files([segment.name])
        # A backup of a damaged file still holds them, so their marks stay for the day that it is restored.
        if wiped := set(erased).difference(in_any(self.damaged(), erased)):
            self._server.srem(self._log.erased, *wiped)

    def segments(self) -> list[Segment]:
        return [Segment.named(name.decode()) for name in self._server.zrange(self._log.segments, 0, -1)]

    def damaged(self) -> list[Segment]:
        """The files that were damaged or lost when they were last read."""
        return [Segment.named(name.decode()) for name in sorted(self._server.smembers(self._log.damaged))]

    def delete_archived(self) -> None:
        """Every file of the namespace, listed or not."""
        if has_archive(self._server):
            archive = open_archive(self._server)
            archive.store.delete_under(archive.folder(self._keys.namespace))

    def _has_finished_entries(self, before: str) -> bool:
        first = self.next_id(BEGINNING)
        return first is not None and order(first) < order(self.finished_before(before))

    def _next_to_archive(self, before: str) -> list[Entry]:
        entries: list[Entry] = []
        size = 0
        for entry in (entry for page in super().pages(last=before) for entry in page):
            is_full = size >= _SEGMENT_BYTES or len(entries) >= _SEGMENT_ENTRIES
            if (
                entry.id == before
                or is_full
                or (entries and time_of(entry.id) - time_of(entries[0].id) > _SEGMENT_SECONDS)
            ):
                break
            entries.append(entry)
            size += entry.size
        return entries

    def _segment_after(self, entry_id: str) -> Segment | None:
        """The first that ends after the entry."""
        names = self._server.zrangebylex(self._log.segments, f"({sortable(entry_id)}~", "+", 0, 1)
        return Segment.named(names[0].decode()) if names else None

    def _locate(self, ids: Collection[str]) -> dict[Segment, list[str]]:
        located, segment = defaultdict(list), None
        for entry_id in sorted(ids, key=order):
            if segment is None or order(segment.last) < order(entry_id):
                if not (names := self._server.zrangebylex(self._log.segments, f"[{sortable(entry_id)}", "+", 0, 1)):
                    break
                segment = Segment.named(names[0].decode())
            if segment.spans(entry_id):
                located[segment].append(entry_id)
        return located

    def _unerased(self, ids: Sequence[str]) -> list[str]:
        marks = self._server.smismember(self._log.erased, ids) if ids else []
        return [entry_id for entry_id, is_erased in zip(ids, marks, strict=True) if not is_erased]

    def read(self, segment: Segment) -> list[Entry]:
        # The marks are read first, because they are cleared once the file has been wiped.
        erased, archive = self._server.smembers(self._log.erased), open_archive(self._server)
        with self._noting_damage(segment):
            data = archive.store.get(self._path(archive, segment.name))
            found = [(one, place, data[slice(*place.span)]) for one, place in segment.places(data).items()]
            entries, is_sound = self._decoded(segment, found)
            if is_sound and self._server.sismember(self._log.damaged, segment.name):
                self._server.srem(self._log.damaged, segment.name)
            return [entry for entry in entries if entry.id.encode() not in erased]
        return []

    def _pick(self, archive: Archive, segment: Segment, ids: Sequence[str]) -> list[Entry]:
        path = self._path(archive, segment.name)
        found = {one: entry for one in ids if (entry := _fetched.get((path, one)))}
        if len(found) < len(ids):
            with self._noting_damage(segment):
                if (places := _tables.get(path)) is None:
                    places = segment.places(*archive.store.get_spans(path, [(0, segment.table_bytes)]))
                    _tables.keep(path, places, ENTRY_BYTES + len(places) * _PLACE_BYTES)
                unread = [one for one in ids if one in places and one not in found]
                bodies = archive.store.get_spans(path, [places[one].span for one in unread]) if unread else []
                entries, _ = self._decoded(segment, zip(unread, (places[one] for one in unread), bodies, strict=True))
                for entry in entries:
                    found[entry.id] = entry
                    if self.caches_entries:
                        _fetched.keep((path, entry.id), entry, ENTRY_BYTES + entry.size)
        return list(found.values())

    def _path(self, archive: Archive, name: str) -> str:
        return f"{archive.folder(self._keys.namespace)}/{name}"

    def _decoded(self, segment: Segment, found: Iterable[tuple[str, Place, bytes]]) -> tuple[list[Entry], bool]:
        """The entries that are whole, and whether none was damaged."""
        entries, is_sound = [], True
        for entry_id, place, body in found:
            if place.holds(body):
                entries.append(Entry(entry_id, msgspec.msgpack.decode(body, type=dict[bytes, bytes])))
            elif not place.is_erased(body):
                is_sound = False
        if not is_sound:
            self._note_damage(segment)
        return entries, is_sound

    @contextmanager
    def _noting_damage(self, segment: Segment) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, DamagedTableError):
            self._note_damage(segment)

    def _note_damage(self, segment: Segment) -> None:
        has_expired = self._server.zscore(self._log.segments, segment.name) is None
        if not has_expired and write_essential(self._server, ("SADD", self._log.damaged, segment.name)):
            log.error("archive.damaged", namespace=self._keys.namespace, file=segment.name)


def in_any(segments: Sequence[Segment], entry_ids: Iterable[str]) -> list[str]:
    """Those of the entries that belong in one of the files."""
    return [entry_id for entry_id in entry_ids if any(segment.spans(entry_id) for segment in segments)]
