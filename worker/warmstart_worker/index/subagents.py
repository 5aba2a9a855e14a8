"""Keeps, in the digest of each session that is in an arm of `lift`, the work of all the sessions below it.

A commit changes one session, so it only leaves a reminder for those above. Their sums are later worked out afresh
from the digests, which is why order, repetition and crashes make no difference to them.
"""

import os
from collections.abc import Iterable, Iterator
from functools import cache

from msgspec.structs import replace

from warmstart_schemas.digests import Digest
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.postings import member_of
from warmstart_worker.index.sessions import Change, Sessions, Stored
from warmstart_worker.voting.contribution import KIN_OF, Posting
from warmstart_worker.voting.lift import NO_WORK, Effort, summed, work_of

_REMINDERS = "r!"  # the name of their list
_AT_ONCE = 2000
# Most reminders are for a session that has just joined an arm, and has nothing below it. Those are not even read.
_IF_A_PARENT = "?"


def reminders_for(key: str, before: Digest | None, after: Digest | None) -> list[Posting]:
    """What must be committed together with this change to a session."""
    if _bearing(before) == _bearing(after):
        return []
    digests = [digest for digest in (before, after) if digest]
    notes = {digest.parent_key: "" for digest in digests if digest.parent_key}
    notes.setdefault(key, "" if any(digest.subagents != NO_WORK for digest in digests) else _IF_A_PARENT)
    # Each is unique, so that removing one that was dealt with cannot remove a later one.
    return [Posting(_REMINDERS, 0, session, note + os.urandom(4).hex()) for session, note in notes.items()]


def has_reminders(space: Namespace) -> bool:
    return any(Sessions(space).postings.newest_first(_REMINDERS, 1))


def count_subagents(space: Namespace) -> None:
    """Deals with the reminders that there are. It does not wait for a pause in new ones."""
    sessions = Sessions(space)
    while reminders := list(sessions.postings.newest_first(_REMINDERS, _AT_ONCE)):
        children = sessions.members([KIN_OF + one.session_key for one in reminders])
        keys = {
            one.session_key
            for one in reminders
            if children[KIN_OF + one.session_key] or not one.note.startswith(_IF_A_PARENT)
        }
        if sessions.commit(list(_corrections(sessions, keys)), space.policy_at_tip()[0]):
            continue  # one of them had changed meanwhile
        space.server.zrem(sessions.keys.postings, *map(member_of, reminders))
        if len(reminders) < _AT_ONCE:
            return


def _corrections(sessions: Sessions, keys: Iterable[str]) -> Iterator[Change]:
    """For these sessions and all above them. Parents come from producers, so they may be missing or form a circle."""
    line: dict[str, Stored] = {}
    while keys := [key for key in keys if key not in line]:
        line |= {one.key: one for one in sessions.load(keys)}
        keys = {one.parent_key for key in keys if (one := line[key].digest) and one.parent_key}

    @cache
    def children_of(key: str) -> dict[str, Effort]:
        found = sessions.digests(sessions.members([KIN_OF + key])[KIN_OF + key])
        return {child: work_of(digest) for child, digest in found.items() if digest.parent_key == key}

    for key, stored in line.items():
        if stored.record and _is_in_an_arm(stored.record.digest):
            digest = stored.record.digest
            below, parents = {key: NO_WORK}, [key]
            while parents:
                children = {child: work for child, work in children_of(parents.pop()).items() if child not in below}
                below |= children
                parents += children
            if (total := summed(below.values())) != digest.subagents:
                record = replace(stored.record, digest=replace(digest, subagents=total))
                # The reminder has it checked once more, in case a worker that read newer digests found nothing to do.
                yield Change(stored, record, reminders=reminders_for(key, digest, record.digest))


def _is_in_an_arm(digest: Digest) -> bool:
    return bool(digest.served and digest.served.arm)


def _bearing(digest: Digest | None) -> object:
    """All of a digest that bears on any sum."""
    if digest and (digest.parent_key or _is_in_an_arm(digest)):
        return digest.parent_key, digest.parent_key and work_of(digest), _is_in_an_arm(digest), digest.subagents
    return None
