"""A stream and its consumer group. Nothing but the group knows what is still to be done."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from redis import ResponseError

from warmstart_schemas.keys import GROUP, namespace_of
from warmstart_worker.index.connection import Redis, write_essential
from warmstart_worker.index.typed_client import checked

# Every dispatcher reads under one name: entries are reclaimed by idle time, and dead consumers need no tidying.
CONSUMER = "dispatcher"
BEGINNING = "0-0"
_LARGEST = 2**64 - 1  # of either half of an id
PAGE = 64
_MOST_COUNTED = 5000


class Entry(NamedTuple):
    """One entry of a stream."""

    id: str
    fields: dict[bytes, bytes]

    @property
    def size(self) -> int:
        return sum(map(len, self.fields.values()))


class GroupProgress(NamedTuple):
    """How far the group has got."""

    delivered: str
    pending: int
    oldest_pending: str | None
    lag: int | None


def order(entry_id: str) -> tuple[int, int]:
    milliseconds, _, sequence = entry_id.partition("-")
    return int(milliseconds), int(sequence)


def following(entry_id: str) -> str:
    milliseconds, sequence = order(entry_id)
    return f"{milliseconds}-{sequence + 1}" if sequence < _LARGEST else f"{min(milliseconds + 1, _LARGEST)}-0"


def time_of(entry_id: str) -> float:
    return order(entry_id)[0] / 1000


def id_at(at: float) -> str:
    return f"{max(0, int(at * 1000))}-0"


def entries_of(reply: Iterable[Any]) -> list[Entry]:
    return [Entry(entry_id.decode(), fields) for entry_id, fields in reply if entry_id]


def take_new_from(server: Redis, keys: Iterable[str], count: int, seconds: float) -> list[tuple[str, str, list[Entry]]]:
    """Waits for any of the streams to have new entries. Returns each that has, after its namespace's name."""
    reply = server.xreadgroup(GROUP, CONSUMER, dict.fromkeys(keys, ">"), count, block=int(seconds * 1000) or None)
    return [(namespace_of(key.decode()) or "", key.decode(), entries_of(found)) for key, found in reply or ()]


class Stream:
    """The `events` or `control` stream of one namespace."""

    def __init__(self, server: Redis, key: str) -> None:
        self._server = server
        self.key = key

    def ensure_group(self) -> None:
        """A new group starts at the beginning: what was already committed is delivered again and changes nothing."""
        try:
            write_essential(self._server, ("XGROUP", "CREATE", self.key, GROUP, BEGINNING, "MKSTREAM"))
        except ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise

    def span(self, first: str, last: str, count: int | None = None) -> list[Entry]:
        if first == f"({_LARGEST}-{_LARGEST}":  # a writer can choose that id, and Redis refuses to look past it
            return []
        return entries_of(self._server.xrange(self.key, first, last, count=count))

    def pages(self, after: str = BEGINNING, last: str = "+", size: int = PAGE) -> Iterator[list[Entry]]:
        while page := self.span(f"({after}", last, size):
            yield page
            after = page[-1].id

    def fetch(self, ids: Sequence[str]) -> list[Entry]:
        """Those of the entries that are still there."""
        pipeline = self._server.pipeline(transaction=False)
        for entry_id in ids:
            pipeline.xrange(self.key, entry_id, entry_id)
        return [entry for reply in pipeline.execute() for entry in entries_of(reply)]

    def first_id(self) -> str | None:
        return self.next_id(BEGINNING)

    def next_id(self, after: str) -> str | None:
        return next((entry.id for entry in self.span(f"({after}", "+", 1)), None)

    def last_id(self) -> str | None:
        return next((entry.id for entry in entries_of(self._server.xrevrange(self.key, count=1))), None)

    def take_new(self, count: int) -> list[Entry]:
        reply = self._server.xreadgroup(GROUP, CONSUMER, {self.key: ">"}, count=count)
        return entries_of(reply[0][1]) if reply else []

    def pending(self, count: int, *, idle_seconds: float = 0, first: str = "-", last: str = "+") -> list[str]:
        idle = int(idle_seconds * 1000) or None
        found = self._server.xpending_range(self.key, GROUP, first, last, count, idle=idle)
        return [entry["message_id"].decode() for entry in found]

    def reclaim(self, idle_seconds: float, count: int) -> list[str]:
        """Takes over entries whose lease has run out, and starts it again."""
        if not (ids := self.pending(count, idle_seconds=idle_seconds)):
            return []
        claimed = self._server.xclaim(self.key, GROUP, CONSUMER, int(idle_seconds * 1000), ids, justid=True)
        return [entry_id.decode() for entry_id in claimed]

    def renew(self, ids: Sequence[str]) -> None:
        """Starts pending entries' leases again."""
        self._server.xclaim(self.key, GROUP, CONSUMER, 0, ids, justid=True)

    def add_essential(self, field: bytes, value: bytes) -> str:
        """Even on a full server. Returns the entry's id."""
        return checked(write_essential(self._server, ("XADD", self.key, "*", field, value)), bytes).decode()

    def delete(self, entry_id: str) -> None:
        self._server.xdel(self.key, entry_id)

    def bytes_in_memory(self) -> int:
        return int(self._server.memory_usage(self.key, samples=200) or 0)

    def acknowledge(self, ids: Sequence[str]) -> None:
        if ids:
            self._server.xack(self.key, GROUP, *ids)

    def progress(self) -> GroupProgress:
        groups = self._server.xinfo_groups(self.key) if self._server.exists(self.key) else []
        for group in groups:
            if group["name"].decode() == GROUP:
                oldest = self.pending(1) if group["pending"] else []
                return GroupProgress(
                    group["last-delivered-id"].decode(), group["pending"], min(oldest, default=None), group["lag"]
                )
        return GroupProgress(BEGINNING, 0, None, self._server.xlen(self.key))

    def oldest_unfinished(self) -> str | None:
        progress = self.progress()
        return min(filter(None, (progress.oldest_pending, self.next_id(progress.delivered))), key=order, default=None)

    def unread(self, progress: GroupProgress) -> int:
        """Redis's own count can be missing or wrong after deletions, so it is never trusted to say "none"."""
        if self.next_id(progress.delivered) is None:
            return 0
        if progress.lag:
            return progress.lag
        counted = 0
        for page in Stream.pages(self, progress.delivered):
            if (counted := counted + len(page)) >= _MOST_COUNTED:
                break
        return counted

    def finished_before(self, limit: str) -> str:
        """An id, no later than the limit, before which every entry is acknowledged."""
        undelivered = following(self.progress().delivered)  # an entry added from now on is no earlier than this
        return min(filter(None, (limit, undelivered, self.oldest_unfinished())), key=order)

    def trim(self, before: str) -> int:
        """Removes older entries, a few at a time so as not to hold up the server. It never passes unfinished work."""
        horizon, removed = self.finished_before(before), 0
        while count := self._server.xtrim(self.key, minid=horizon, approximate=True, limit=2000):
            removed += count
        return removed + int(self._server.xtrim(self.key, minid=horizon, approximate=False))
