"""Session records, and the atomic commit that keeps the index in step with them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from warmstart_schemas.digests import Digest, SessionRecord
from warmstart_schemas.keys import ARCHIVE, GROUP, NOTHING, STALE
from warmstart_schemas.terms import STORE_FORMAT
from warmstart_schemas.thresholds import QUORUM
from warmstart_schemas.wire import pack, unpack
from warmstart_worker.index.cold import ColdRecords
from warmstart_worker.index.connection import Word, run_script
from warmstart_worker.index.leases import Lease
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.postings import Postings, member_of
from warmstart_worker.index.streams import BEGINNING
from warmstart_worker.voting.contribution import (
    READ_WHOLE,
    WITNESSES_OF_ITEM,
    Contribution,
    Posting,
    contribution_of,
    fact_id,
    folded,
    owners_of,
)

_READ_AT_ONCE = 500
_COMMITTED_AT_ONCE = 64  # keeps the script to a few milliseconds
_COLD = "sessions"  # the field of `folded` that counts them
_NO_SHARE = Contribution(set(), {})


class Stored(NamedTuple):
    """A record as it was read. The revision is a hash of its bytes, so it holds across a rebuild's switch."""

    key: str
    revision: str = ""
    record: SessionRecord | None = None
    cold_id: str = ""
    """Its entry in the cold log, if it is there."""

    @property
    def digest(self) -> Digest | None:
        return self.record.digest if self.record else None


@dataclass(slots=True)
class Change:
    """Replaces one session's record, if it is still as it was read. A `record` of None erases the session."""

    before: Stored
    record: SessionRecord | None
    acknowledge: Sequence[str] = ()
    drop: Sequence[str] = ()
    """Entries to delete from the log."""
    mined: bool = False
    erases: bool = False
    """Whether what it removes is being forgotten, so that its bytes must go too."""
    meters: Mapping[str, int] = field(default_factory=dict)
    reminders: Sequence[Posting] = ()
    """Postings that are no part of its contribution: they ask for work after the commit, which then removes them."""
    goes_cold: bool = False
    """Whether the record, unchanged, leaves for the archive. Any other change brings a cold one back."""


class Sessions:
    """The live index's records, or those of an index being rebuilt, whether in Redis or cold."""

    def __init__(self, space: Namespace, *, live: bool = True) -> None:
        self.space = space
        self.live = live
        self.keys = space.keys.index if live else space.keys.staging
        self.postings = Postings(space.server, self.keys)
        self.cold = ColdRecords(space, self.keys)
        self.left_in_redis = 0
        """When this last moved cold ones out. A long job need not look for more until there are many more."""

    def load(self, session_keys: Sequence[str]) -> list[Stored]:
        stored = []
        for start in range(0, len(session_keys), _READ_AT_ONCE):
            found = self.cold.find(some := session_keys[start : start + _READ_AT_ONCE])
            for key in some:
                revision, packed, cold_id = found[key]
                stored.append(Stored(key, revision, unpack(packed, SessionRecord) if packed else None, cold_id))
        return stored

    def digests(self, session_keys: Iterable[str]) -> dict[str, Digest]:
        return {one.key: one.record.digest for one in self.load(list(session_keys)) if one.record}

    def members(self, list_names: Sequence[str]) -> dict[str, set[str]]:
        """Every session of each list that is read whole, and perhaps some that have left it."""
        postings = self.postings
        found = {
            name: {one.session_key for one in (postings.newest_first(name) if listing.size > 1 else listing.latest)}
            for name, listing in zip(list_names, postings.describe(list_names, 1), strict=True)
        }
        # Second, so that none is missed by going cold meanwhile.
        return {name: found[name].union(keys) for name, keys in self.cold.members(list_names).items()}

    def count(self) -> int:
        server = self.space.server
        return int(server.hlen(self.keys.sessions)) + int(server.hget(self.keys.folded, _COLD) or 0)

    def keys_in_redis(self) -> set[str]:
        return {key.decode() for key, _ in self.space.server.hscan_iter(self.keys.sessions, count=_READ_AT_ONCE)}

    def packed_pages(self, cold_after: str = BEGINNING) -> Iterator[dict[str, bytes]]:
        """Every record at least once, in no order, but for those that went cold before that entry."""
        server = self.space.server
        while True:
            last_move = server.hget(self.keys.directory, "cooled")
            for cold_after, records in self.cold.scan(cold_after):  # noqa: B007, B020 - where the next round starts
                yield records
            cursor = None
            while cursor != 0:
                cursor, page = server.hscan(self.keys.sessions, cursor or 0, count=_COMMITTED_AT_ONCE)
                yield {key.decode(): packed for key, packed in page.items()}
            if server.hget(self.keys.directory, "cooled") == last_move:
                return

    def pages(self, cold_after: str = BEGINNING) -> Iterator[dict[str, SessionRecord]]:
        for page in self.packed_pages(cold_after):
            yield {key: unpack(packed, SessionRecord) for key, packed in page.items()}

    def commit(self, changes: Sequence[Change], control_tip: str) -> list[str]:
        """Returns the keys of the sessions that must be read and worked out again."""
        space, keys, conflicts = self.space, self.space.keys, []
        script_keys = [*self.keys.all(), keys.events, keys.control, keys.attempts, keys.state, keys.meters]
        script_keys += [STALE, NOTHING, keys.fresh_copy(keys.events), ARCHIVE, keys.erased]
        for start in range(0, len(changes), _COMMITTED_AT_ONCE):
            some = changes[start : start + _COMMITTED_AT_ONCE]
            plan = {
                "namespace": space.name,
                "group": GROUP,
                "live": self.live,
                "control_tip": control_tip,
                "witnesses": WITNESSES_OF_ITEM,
                "quorum": QUORUM,
                "nonce": os.urandom(6).hex(),
                "changes": [_planned(change) for change in some],
            }
            records = (pack(change.record) if change.record and not change.goes_cold else b"" for change in some)
            arguments = [msgspec.json.encode(plan), *records]
            conflicts += run_script(space.server, "cold+commit", script_keys, arguments, list[bytes])
        return [key.decode() for key in conflicts]

    def clear(self) -> None:
        for file in self.cold.log.segments():
            self.cold.log.delete_files([file.name])
        self.space.server.unlink(*self.keys.all())

    def go_live(self, complete_to: str, lease: Lease) -> bool:
        """Puts this rebuilt index in the live one's place. False, changing nothing, if the lease has been lost."""
        keys = self.space.keys
        script_keys = [
            keys.events,
            keys.state,
            STALE,
            lease.key,
            keys.loose_segments,
            *keys.index.all(),
            *keys.staging.all(),
        ]
        arguments: list[Word] = [self.space.name, GROUP, complete_to, lease.token, STORE_FORMAT]
        return bool(run_script(self.space.server, "switch", script_keys, arguments, int))


def _planned(change: Change) -> dict[str, Any]:
    before, after = change.before.digest, change.record.digest if change.record else None
    changed = before != after
    was_cold, goes_cold = bool(change.before.cold_id), change.goes_cold
    differs = changed or was_cold or goes_cold
    old, new = (contribution_of(one) if one and differs else _NO_SHARE for one in (before, after))
    found_by = [one.list_name for one in new.postings if one.list_name.startswith(READ_WHOLE)] if goes_cold else []
    old, new = _while_cold(old) if was_cold else old, _while_cold(new) if goes_cold else new
    return {
        "key": change.before.key,
        "revision": change.before.revision,
        "cold_id": change.before.cold_id,
        "goes_cold": goes_cold,
        "found_by": found_by,
        "changed": changed,
        "mined": change.mined,
        "erases": change.erases,
        "facts": [fact_id(one, claim) for one in (before, after) if one and one.work for claim in one.work.claims],
        "owners": sorted(owners_of(before) | owners_of(after)) if changed else [],
        "remove": [member_of(posting) for posting in old.postings - new.postings],
        "add": [member_of(posting) for posting in (*(new.postings - old.postings), *change.reminders)],
        "counted": {**new.counters, "meters": change.meters},
        "taken_back": old.counters,
        "acknowledge": change.acknowledge,
        "drop": change.drop,
    }


def _while_cold(share: Contribution) -> Contribution:
    """A cold session has no postings. Counters stand for them."""
    return Contribution(set(), {**share.counters, "folded": {**folded(share.postings), _COLD: 1}})
