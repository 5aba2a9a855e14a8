"""Session records, and the atomic commit that keeps the index in step with them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha1
from typing import Any, NamedTuple

import msgspec

from warmstart_schemas.digests import Digest, SessionRecord
from warmstart_schemas.keys import ARCHIVE, GROUP, NOTHING, STALE
from warmstart_schemas.terms import STORE_FORMAT
from warmstart_schemas.thresholds import QUORUM
from warmstart_schemas.wire import pack, unpack
from warmstart_worker.index.connection import Word, run_script
from warmstart_worker.index.leases import Lease
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.postings import member_of
from warmstart_worker.voting.contribution import WITNESSES_OF_ITEM, Posting, contribution_of, fact_id, owners_of

_READ_AT_ONCE = 500
_COMMITTED_AT_ONCE = 64  # keeps the script to a few milliseconds


class Stored(NamedTuple):
    """A record as it was read. The revision is a hash of its bytes, so it holds across a rebuild's switch."""

    key: str
    revision: str = ""
    record: SessionRecord | None = None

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


class Sessions:
    """The live index's records, or those of an index being rebuilt."""

    def __init__(self, space: Namespace, *, live: bool = True) -> None:
        self.space = space
        self.live = live
        self.keys = space.keys.index if live else space.keys.staging

    def load(self, session_keys: Sequence[str]) -> list[Stored]:
        return [_stored(key, packed) for key, packed in self._packed(session_keys)]

    def digests(self, session_keys: Iterable[str]) -> dict[str, Digest]:
        found = self._packed(list(session_keys))
        return {key: unpack(packed, SessionRecord).digest for key, packed in found if packed}

    def packed_pages(self) -> Iterator[dict[str, bytes]]:
        """Every record at least once, in no order."""
        cursor = None
        while cursor != 0:
            cursor, page = self.space.server.hscan(self.keys.sessions, cursor or 0, count=_COMMITTED_AT_ONCE)
            yield {key.decode(): packed for key, packed in page.items()}

    def pages(self) -> Iterator[dict[str, SessionRecord]]:
        for page in self.packed_pages():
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
                "changes": [_planned(change) for change in some],
            }
            arguments = [msgspec.json.encode(plan), *(pack(change.record) if change.record else b"" for change in some)]
            conflicts += run_script(space.server, "commit", script_keys, arguments, list[bytes])
        return [key.decode() for key in conflicts]

    def clear(self) -> None:
        self.space.server.unlink(*self.keys.all())

    def go_live(self, complete_to: str, lease: Lease) -> bool:
        """Puts this rebuilt index in the live one's place. False, changing nothing, if the lease has been lost."""
        keys = self.space.keys
        script_keys = [keys.events, keys.state, STALE, lease.key, *keys.index.all(), *keys.staging.all()]
        arguments: list[Word] = [self.space.name, GROUP, complete_to, lease.token, STORE_FORMAT]
        return bool(run_script(self.space.server, "switch", script_keys, arguments, int))

    def _packed(self, session_keys: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
        for start in range(0, len(session_keys), _READ_AT_ONCE):
            some = session_keys[start : start + _READ_AT_ONCE]
            yield from zip(some, self.space.server.hmget(self.keys.sessions, some), strict=True)


def _stored(key: str, packed: bytes | None) -> Stored:
    if packed is None:
        return Stored(key)
    return Stored(key, sha1(packed, usedforsecurity=False).hexdigest(), unpack(packed, SessionRecord))


def _planned(change: Change) -> dict[str, Any]:
    before, after = change.before.digest, change.record.digest if change.record else None
    changed = before != after
    old, new = contribution_of(before if changed else None), contribution_of(after if changed else None)
    return {
        "key": change.before.key,
        "revision": change.before.revision,
        "changed": changed,
        "mined": change.mined,
        "erases": change.erases,
        "facts": [fact_id(one, claim) for one in (before, after) if one and one.work for claim in one.work.claims],
        "owners": sorted(owners_of(before) | owners_of(after)) if changed else [],
        "remove": [member_of(posting) for posting in old.postings - new.postings],
        "add": [member_of(posting) for posting in (*(new.postings - old.postings), *change.reminders)],
        "counters": {
            "totals": _difference(old.totals, new.totals),
            "tallies": _difference(old.tallies, new.tallies),
            "arms": _difference(old.arms, new.arms),
            "meters": change.meters,
        },
        "acknowledge": change.acknowledge,
        "drop": change.drop,
    }


def _difference(old: Counter[str], new: Counter[str]) -> dict[str, int]:
    return {name: amount for name in (*old, *new) if (amount := new[name] - old[name])}
