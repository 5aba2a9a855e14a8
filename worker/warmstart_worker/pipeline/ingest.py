"""Turns stream entries into committed digests."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
from structlog.contextvars import bound_contextvars

from warmstart.scrubbing import scrub, scrub_id
from warmstart.transcript import TranscriptError
from warmstart_schemas.control import SessionForgotten
from warmstart_schemas.digests import Digest, SessionRecord
from warmstart_schemas.events import Event, SessionSettled
from warmstart_schemas.hashing import session_key, user_key
from warmstart_schemas.limits import MEGABYTE
from warmstart_schemas.settings import Settings
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_schemas.wire import PACKED_FIELD, InvalidEventError, decode_event, encode_event
from warmstart_worker.index.connection import write_essential
from warmstart_worker.index.dead_letters import bury, without_secrets
from warmstart_worker.index.meters import readings
from warmstart_worker.index.sessions import Change, Sessions, Stored
from warmstart_worker.index.streams import Entry, order
from warmstart_worker.logs import log
from warmstart_worker.mining.digesting import digest_of, merged_digests
from warmstart_worker.mining.work import mine_work
from warmstart_worker.scoring.policy import Policy

_DECODED_AT_ONCE = 16 * MEGABYTE


class Arrival(NamedTuple):
    """A decoded entry. `replaces` names the entry that it is a scrubbed copy of."""

    id: str
    event: Event
    replaces: str | None = None


class Update(NamedTuple):
    """What is to happen to one session."""

    arrivals: Sequence[Arrival] = ()
    remine: bool = False
    adopted: Digest | None = None
    """An account of the session from elsewhere, for events that this log does not have."""


def clean(event: Event, settings: Settings) -> Event:
    """Scrubs again, since a producer in another language may not have."""
    if not isinstance(event, SessionSettled):
        return msgspec.structs.replace(event, session_id=scrub_id(event.session_id))
    try:
        return scrub(event, settings.secret_patterns)
    except TranscriptError as error:
        raise InvalidEventError(str(error)) from None


def ingest(sessions: Sessions, entries: Iterable[Entry]) -> None:
    """Commits the entries and, for the live index, acknowledges them. Doing so twice changes nothing."""
    settings = sessions.space.policy().settings
    arrivals: dict[str, list[Arrival]] = defaultdict(list)
    size = 0
    for entry in entries:
        if arrival := _arrival(sessions, entry, settings):
            arrivals[session_key(arrival.event.session_id)].append(arrival)
            size += _weight(arrival.event)
        if size > _DECODED_AT_ONCE:
            update_sessions(sessions, {key: Update(found) for key, found in arrivals.items()})
            arrivals, size = defaultdict(list), 0
    update_sessions(sessions, {key: Update(found) for key, found in arrivals.items()})


def update_sessions(sessions: Sessions, updates: Mapping[str, Update]) -> None:
    """Reads, mines and commits until no other writer gets in between. A forgotten session is erased instead."""
    space, keys = sessions.space, list(updates)
    while keys:
        tip, policy = space.policy_at_tip()
        stored = sessions.load(keys)
        # Their later events may not name the user, so each such session needs a tombstone of its own.
        if doomed := [one.key for one in stored if _of_forgotten_user(one, updates[one.key], policy)]:
            space.decide(*(SessionForgotten(version=FORMAT_VERSION, at=time.time(), tombstone=key) for key in doomed))
            continue
        changes = [_change(sessions, one, updates[one.key], policy) for one in stored]
        keys = sessions.commit(changes, tip)


def _arrival(sessions: Sessions, entry: Entry, settings: Settings) -> Arrival | None:
    space = sessions.space
    try:
        event = clean(sent := decode_event(entry.fields), settings)
    except InvalidEventError as error:
        if sessions.live:
            letter = bury(space, entry, str(error))
            log.warning("entry.invalid", entry=entry.id, session=letter.session_id, cause=letter.cause)
        return None
    if (
        sessions.live
        and PACKED_FIELD not in entry.fields
        and (event != sent or without_secrets(entry, settings) != entry)
    ):
        # Otherwise the secrets that the producer left in would sit in the log for the whole retention.
        copy = write_essential(space.server, ("XADD", space.keys.events, "*", PACKED_FIELD, encode_event(event)))
        return Arrival(copy.decode(), event, entry.id)
    return Arrival(entry.id, event)


def _weight(event: Event) -> int:
    return len(msgspec.msgpack.encode(event))


def _of_forgotten_user(stored: Stored, update: Update, policy: Policy) -> bool:
    if not policy.forgotten_users or stored.key in policy.forgotten_sessions:
        return False
    named = [a.event.user for a in update.arrivals if isinstance(a.event, SessionSettled) and a.event.user]
    known = [key for digest in (stored.digest, update.adopted) if digest for key in digest.users]
    return not policy.forgotten_users.isdisjoint([*map(user_key, named), *known])


def _change(sessions: Sessions, stored: Stored, update: Update, policy: Policy) -> Change:
    listed = stored.record.entries if stored.record else ()
    delivered = [arrival.replaces or arrival.id for arrival in update.arrivals]
    if stored.key in policy.forgotten_sessions:
        change = Change(stored, None, drop=[*listed, *delivered, *(arrival.id for arrival in update.arrivals)])
    else:
        known = set(listed)
        new = [arrival for arrival in update.arrivals if arrival.id not in known]
        change = _revised(sessions, stored, update._replace(arrivals=new), policy.settings)
        change.drop = [*change.drop, *(arrival.replaces for arrival in update.arrivals if arrival.replaces)]
        change.meters = readings((arrival.id for arrival in new), time.time()) if sessions.live else {}
    change.acknowledge = delivered if sessions.live else ()
    return change


def _revised(sessions: Sessions, stored: Stored, update: Update, settings: Settings) -> Change:
    record, earlier = stored.record, stored.digest
    # A rebuild may have listed an entry that is only now being replaced by its scrubbed copy.
    replaced = {arrival.replaces for arrival in update.arrivals}
    entries = [entry_id for entry_id in record.entries if entry_id not in replaced] if record else []
    partial = bool(record and record.partial)
    if update.adopted:
        merged = merged_digests(earlier, update.adopted) if earlier else update.adopted
        earlier, partial = merged if partial else msgspec.structs.replace(merged, work=update.adopted.work), True
    if earlier is None and not update.arrivals:
        return Change(stored, None)
    session_id = earlier.session_id if earlier else update.arrivals[0].event.session_id
    work, copies = earlier.work if earlier else None, []

    fresh = [(one.id, one.event) for one in update.arrivals if isinstance(one.event, SessionSettled)]
    must_mine = update.remine or update.adopted is not None
    if fresh or must_mine:
        logged = _logged(sessions, entries, settings)
        entries, partial = list(logged), partial or len(logged) < len(entries)
        settled = [event for event in logged.values() if isinstance(event, SessionSettled)]
        for entry_id, event in fresh:
            if event in settled:
                copies.append(entry_id)
            else:
                settled.append(event)
                must_mine = True
        if must_mine := must_mine and bool(settled):
            with bound_contextvars(session=session_id):
                work = mine_work(settled, settings, work if partial else None)
                log.info("session.mined", calls=work.calls, task_type=work.task_type)

    # Only the live index may delete a copy: a rebuild could pick the very entry that the live one kept.
    dropped = copies if sessions.live else []
    entries += [arrival.id for arrival in update.arrivals if arrival.id not in dropped]
    digest = digest_of(session_id, [arrival.event for arrival in update.arrivals], work, earlier)
    return Change(
        stored, SessionRecord(digest, tuple(sorted(entries, key=order)), partial), drop=dropped, mined=must_mine
    )


def _logged(sessions: Sessions, entry_ids: Sequence[str], settings: Settings) -> dict[str, Event]:
    """The session's events that are still in the log."""
    events = {}
    for entry in sessions.space.events.fetch(entry_ids) if entry_ids else ():
        with suppress(InvalidEventError):  # valid once, but past today's limits: the digest still stands for it
            events[entry.id] = clean(decode_event(entry.fields), settings)
    return events
