"""The archive's files. Each holds consecutive entries: a table of their ids, sizes and checksums, then their fields.

An erased entry is overwritten with zeros. Nothing moves, so a table stays true, and one entry can be read alone.
"""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple
from zlib import crc32

import msgspec

from warmstart_worker.index.stores import Span
from warmstart_worker.index.streams import Entry, order

_RANDOM_BYTES = 6


class DamagedTableError(Exception):
    """None of a file's entries can be found."""


class Place(NamedTuple):
    """Where an entry is in its segment."""

    span: Span
    checksum: int

    def holds(self, body: bytes) -> bool:
        """Whether these are the entry's bytes, and so neither erased nor damaged."""
        return crc32(body) == self.checksum

    def is_erased(self, body: bytes) -> bool:
        return body == bytes(self.span[1] - self.span[0])


class Segment(NamedTuple):
    """What a file's name says of it. Names sort in the order of the log."""

    last: str
    first: str
    entry_count: int
    table_bytes: int
    nonce: str
    """Two writers of the same entries never share a file. Since 0.3.0, it ends in the table's checksum."""

    @classmethod
    def named(cls, name: str) -> "Segment":
        last, first, entry_count, table_bytes, nonce = name.split("_")
        return cls("{}-{}".format(*order(last)), first, int(entry_count), int(table_bytes), nonce)

    @property
    def name(self) -> str:
        return f"{sortable(self.last)}_{self.first}_{self.entry_count}_{self.table_bytes}_{self.nonce}"

    def spans(self, entry_id: str) -> bool:
        return order(self.first) <= order(entry_id) <= order(self.last)

    def places(self, data: bytes) -> dict[str, Place]:
        """By entry id, from the start of the file."""
        table, expected = data[: self.table_bytes], self.nonce[2 * _RANDOM_BYTES :]
        try:
            rows = msgspec.msgpack.decode(table, type=list[tuple[str, int, int]])
            is_in_range = all(self.spans(entry_id) for entry_id, _, _ in rows)
        except (msgspec.DecodeError, ValueError):
            raise DamagedTableError from None
        if not is_in_range or (expected and int(expected, 16) != crc32(table)):
            raise DamagedTableError
        places, start = {}, self.table_bytes
        for entry_id, size, checksum in rows:
            places[entry_id] = Place((start, start + size), checksum)
            start += size
        return places

    def without(self, data: bytes, entry_ids: Collection[str]) -> bytes:
        left = bytearray(data)
        for entry_id, ((start, end), _) in self.places(data).items():
            if entry_id in entry_ids:
                left[start:end] = bytes(len(left[start:end]))  # the file may have been cut short
        return bytes(left)


def segment_of(entries: Sequence[Entry]) -> tuple[Segment, bytes]:
    bodies = [msgspec.msgpack.encode(entry.fields) for entry in entries]
    table = msgspec.msgpack.encode(
        [(one.id, len(body), crc32(body)) for one, body in zip(entries, bodies, strict=True)]
    )
    nonce = f"{os.urandom(_RANDOM_BYTES).hex()}{crc32(table):08x}"
    return Segment(entries[-1].id, entries[0].id, len(entries), len(table), nonce), b"".join([table, *bodies])


def sortable(entry_id: str) -> str:
    return "{:020}-{:020}".format(*order(entry_id))
