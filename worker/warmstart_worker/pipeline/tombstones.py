"""Decides which sessions go with one that is forgotten, and what is left of an id that two users shared."""

import time
from collections.abc import Iterator, Sequence

from warmstart_schemas.control import SessionForgotten
from warmstart_schemas.digests import Digest
from warmstart_schemas.events import Event, SessionSettled
from warmstart_schemas.hashing import session_key, user_key
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.mining.work import call_mark
from warmstart_worker.voting.policy import Policy


def new_tombstones(
    sessions: Sessions, key: str, digests: Sequence[Digest], events: Sequence[Event], policy: Policy
) -> Iterator[SessionForgotten]:
    """What must be recorded before the session is touched. Its later events may name no user, parent or first call."""
    settled = [event for event in events if isinstance(event, SessionSettled)]
    users = {*(user for one in digests for user in one.users), *(user_key(one.user) for one in settled if one.user)}
    parents = {*(one.parent_key for one in digests), *(one.parent_id and session_key(one.parent_id) for one in settled)}
    first_calls = (one.calls[0] for one in settled if one.calls and not one.calls[0].position)
    openings = {*(mark for one in digests if one.work for mark in one.work.marks[:1]), *map(call_mark, first_calls)}

    def tombstone(of: str, for_user: bool) -> SessionForgotten:
        return SessionForgotten(version=FORMAT_VERSION, at=time.time(), tombstone=of, for_user=for_user)

    if key in policy.forgotten_sessions:
        # Unmarked forks open with the same call. Where another user has the id too, the call may be theirs.
        is_whole = key not in policy.reusable_ids or users <= policy.forgotten_users
        unmarked = (mark for mark in openings if mark and is_whole and mark not in policy.forgotten_sessions)
        yield from (tombstone(mark, key in policy.reusable_ids) for mark in unmarked)
    elif not policy.forgotten_users.isdisjoint(users):
        yield tombstone(key, True)
    elif any(mark and policy.forgets(mark, min(users, default=None)) for mark in openings):
        yield tombstone(key, False)
    elif gone := [parent for parent in parents if parent and parent in policy.forgotten_sessions]:
        # A parent's id that survives is another user's, and so are the children that name that user.
        kept = {user for one in sessions.digests(gone).values() for user in one.users} - policy.forgotten_users
        if kept.isdisjoint(users) or not policy.reusable_ids.issuperset(gone):
            yield tombstone(key, False)


def is_someone_elses(key: str, event: Event, policy: Policy) -> bool:
    """Whether a forgotten id's event is by a user who has not been forgotten."""
    return isinstance(event, SessionSettled) and not policy.forgets(key, event.user and user_key(event.user))
