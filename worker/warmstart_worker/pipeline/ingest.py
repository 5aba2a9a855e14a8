"""Turns stream entries into committed digests."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

import msgspec

from warmstart.outgoing import scrub, scrub_id
from warmstart.recent import ENTRY_BYTES, Recent
from warmstart.transcript import TranscriptError
from warmstart_schemas.control import SessionForgotten
from warmstart_schemas.digests import Digest, SessionRecord
from warmstart_schemas.events import Event, OutcomeReported, SessionSettled
from warmstart_schemas.hashing import session_key
from warmstart_schemas.limits import MEGABYTE
from warmstart_schemas.settings import Settings
from warmstart_schemas.wire import PACKED_FIELD, InvalidEventError, decode_event, encode_event, entry_json, event_in
from warmstart_worker.index.dead_letters import bury, without_secrets
from warmstart_worker.index.event_log import in_any
from warmstart_worker.index.meters import readings
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Change, Sessions, Stored
from warmstart_worker.index.streams import Entry, order
from warmstart_worker.index.subagents import reminders_for
from warmstart_worker.logs import log
from warmstart_worker.mining.digesting import digest_of, merged_digests, with_work
from warmstart_worker.mining.upgrade import upgraded
from warmstart_worker.mining.work import mine_work
from warmstart_worker.pipeline.long_session_delay import end_of_rest, rest_after
from warmstart_worker.pipeline.tombstones import is_someone_elses, new_tombstones
from warmstart_worker.voting.jury import grouped
from warmstart_worker.voting.policy import Policy

_DECODED_AT_ONCE = 16 * MEGABYTE
_TURN_BYTES = 64_000

# A session that grows is mined again from all its events, and scrubbing them costs as much as mining.
_cleaned = Recent[tuple[bytes, tuple[str, ...]], Event](24 * MEGABYTE)


class Arrival(NamedTuple):
    """A decoded entry. `replaces` names the entry that it is a scrubbed copy of."""

    id: str
    event: Event
    replaces: str | None = None

    @property
    def timed(self) -> Event:
        """The event, dated no later than the server received it: a producer's clock may be ahead."""
        milliseconds, sequence = order(self.id)
        received = milliseconds / 1000 + min(sequence, 999) / 1e6
        return msgspec.structs.replace(self.event, at=received) if self.event.at > received + 0.001 else self.event


class Update(NamedTuple):
    """What is to happen to one session."""

    arrivals: Sequence[Arrival] = ()
    remine: bool = False
    adopted: Digest | None = None
    """An account of the session from elsewhere, for events that this log does not have."""
    unread: Sequence[str] = ()
    """Entries of the session that are in a damaged file."""
    expire: bool = False
    """Whether its examples and corrections go. It is mined again, so that events still in the log give theirs."""


def clean(event: Event, settings: Settings) -> Event:
    """Scrubs again, since a producer in another language may not have."""
    if not isinstance(event, SessionSettled):
        return msgspec.structs.replace(event, session_id=scrub_id(event.session_id))
    try:
        return scrub(event, settings.secret_patterns)
    except TranscriptError as error:
        raise InvalidEventError(str(error)) from None


def ingest(sessions: Sessions, entries: Iterable[Entry], rests: Mapping[str, float] | None = None) -> dict[str, float]:
    """Commits the entries and, for the live index, acknowledges them. Doing so twice changes nothing.

    It passes over the entries of sessions in `rests`, and returns when each of those is due.
    """
    settings = sessions.space.policy().settings
    arrivals: dict[str, list[Arrival]] = defaultdict(list)
    due: dict[str, float] = {}
    size = 0
    for entry in entries:
        try:
            sent = event_in(text := entry_json(entry.fields))
            if rests and (end := end_of_rest(rests, sent)):
                due[entry.id] = end
                continue
            arrival = _arrival(sessions, entry, sent, settings)
        except InvalidEventError as error:
            if sessions.live:
                letter = bury(sessions.space, entry, str(error))
                log.warning("entry.invalid", entry=entry.id, session=letter.session_id, cause=letter.cause)
            continue
        arrivals[session_key(arrival.event.session_id)].append(arrival)
        if (size := size + ENTRY_BYTES + len(text)) > _DECODED_AT_ONCE:
            update_sessions(sessions, {key: Update(found) for key, found in arrivals.items()})
            arrivals, size = defaultdict(list), 0
    update_sessions(sessions, {key: Update(found) for key, found in arrivals.items()})
    return due


def update_sessions(sessions: Sessions, updates: Mapping[str, Update]) -> None:
    """Reads, mines and commits until no other writer gets in between. A forgotten session is erased instead."""
    space, keys = sessions.space, list(updates)
    while keys:
        tip, policy = space.policy_at_tip()
        stored = sessions.load(keys)
        suspects = stored if policy.forgotten_users or policy.forgotten_sessions else ()
        if doomed := [each for one in suspects for each in _tombstones(sessions, one, updates[one.key], policy)]:
            space.decide(*doomed)
            continue
        changes = [_change(sessions, one, updates[one.key], policy) for one in stored]
        keys = sessions.commit(changes, tip)
        _log_mined(changes)
        if sessions.live:
            rest_after(space, [change for change in changes if change.acknowledge and change.before.key not in keys])


def _log_mined(changes: Sequence[Change]) -> None:
    debug = log.bind().debug  # looking it up costs far more than calling it
    for digest in (change.record.digest for change in changes if change.mined and change.record):
        debug("session.mined", session=digest.session_id, task_type=digest.task_type)


def _arrival(sessions: Sessions, entry: Entry, sent: Event, settings: Settings) -> Arrival:
    space, event = sessions.space, clean(sent, settings)
    if (
        sessions.live
        and PACKED_FIELD not in entry.fields
        and (event != sent or without_secrets(entry, settings) != entry)
    ):
        # Otherwise the secrets that the producer left in would sit in the log for the whole retention.
        event = Arrival(entry.id, event).timed
        return Arrival(space.events.add_essential(PACKED_FIELD, encode_event(event)), event, entry.id)
    if entry.size <= _TURN_BYTES and isinstance(event, SessionSettled) and event.calls and event.calls[0].position:
        _cleaned.keep(_cache_key(entry, settings), event, _weight(event))  # a later turn, so more are likely
    return Arrival(entry.id, event)


def _weight(event: Event) -> int:
    return ENTRY_BYTES + len(msgspec.msgpack.encode(event))


def _tombstones(sessions: Sessions, stored: Stored, update: Update, policy: Policy) -> Iterator[SessionForgotten]:
    digests = [digest for digest in (stored.digest, update.adopted) if digest]
    return new_tombstones(sessions, stored.key, digests, [arrival.event for arrival in update.arrivals], policy)


def _change(sessions: Sessions, stored: Stored, update: Update, policy: Policy) -> Change:
    known = set(stored.record.entries if stored.record else ())
    new = [arrival for arrival in update.arrivals if arrival.id not in known]
    unseen = update._replace(arrivals=new) if known else update
    if stored.key in policy.forgotten_sessions:
        change = _erased(sessions, stored, unseen, policy)
    else:
        change = _revised(sessions, stored, unseen, policy.settings)
        change.meters = readings((arrival.id for arrival in new), time.time()) if sessions.live else {}
    change.reminders = reminders_for(stored.key, stored.digest, change.record.digest if change.record else None)
    change.drop = [*change.drop, *(arrival.replaces for arrival in update.arrivals if arrival.replaces)]
    change.acknowledge = [arrival.replaces or arrival.id for arrival in update.arrivals] if sessions.live else ()
    return change


def _erased(sessions: Sessions, stored: Stored, update: Update, policy: Policy) -> Change:
    """Nothing is left of a forgotten id but what another user has sent under it."""

    def is_anothers(digest: Digest | None) -> bool:
        return digest is not None and not any(policy.forgets(stored.key, user) for user in digest.users or (None,))

    listed = stored.record.entries if stored.record else ()
    start, arrivals = stored, list(update.arrivals)
    if not is_anothers(stored.digest):
        logged = logged_events(sessions.space, listed, policy.settings) if stored.key in policy.reusable_ids else {}
        start, arrivals = Stored(stored.key), [*(Arrival(*one) for one in logged.items()), *arrivals]
    adopted = update.adopted if is_anothers(update.adopted) else None
    kept = [one for one in arrivals if is_someone_elses(stored.key, one.event, policy)]
    if kept or adopted or start.record:
        kept += [one for one in arrivals if not isinstance(one.event, SessionSettled)]
    change = _revised(sessions, start, update._replace(arrivals=kept, adopted=adopted), policy.settings)
    survivors = set(change.record.entries if change.record else ())
    change.drop = [entry_id for entry_id in (*listed, *(one.id for one in arrivals)) if entry_id not in survivors]
    change.before, change.erases = stored, bool(change.drop or stored.record != change.record)
    return change


def _revised(sessions: Sessions, stored: Stored, update: Update, settings: Settings) -> Change:
    record, earlier = stored.record, stored.digest and upgraded(stored.digest, time.time())
    adopted = update.adopted and upgraded(update.adopted, time.time())
    # A rebuild may have listed an entry that is only now being replaced by its scrubbed copy.
    replaced = {arrival.replaces for arrival in update.arrivals}
    entries = [entry_id for entry_id in record.entries if entry_id not in replaced] if record else []
    entries += set(update.unread).difference(entries)
    partial = bool(record and record.partial)
    if adopted:
        merged = merged_digests(earlier, adopted) if earlier else adopted
        earlier, partial = merged if partial else msgspec.structs.replace(merged, work=adopted.work), True
    if earlier is None and not update.arrivals:
        return Change(stored, None)
    session_id = earlier.session_id if earlier else update.arrivals[0].event.session_id
    work, copies = earlier.work if earlier else None, []
    if work and update.expire:
        noticed = work.noticed and msgspec.structs.replace(work.noticed, corrections=())
        work = msgspec.structs.replace(work, examples=(), noticed=noticed)

    fresh = [one for one in update.arrivals if isinstance(one.event, SessionSettled)]
    must_mine = update.remine or update.expire or update.adopted is not None
    had_failed = bool(earlier and work and earlier.outcome == "failure")  # so no example was looked for
    logged: dict[str, Event] = {}
    if fresh or must_mine or (had_failed and any(isinstance(one.event, OutcomeReported) for one in update.arrivals)):
        logged = logged_events(sessions.space, entries, settings)
        if missing := [entry_id for entry_id in entries if entry_id not in logged]:
            # Those in a damaged file stay listed, or `forget` would not find their bytes.
            entries, partial = [*logged, *in_any(sessions.space.events.damaged(), missing)], True
        copies = _copies(fresh, logged.values())
        logged |= {one.id: one.event for one in fresh if one.id not in copies}

    told = digest_of(session_id, [one.timed for one in update.arrivals if one.id not in copies], None, earlier)
    has_failed = told.outcome == "failure"
    is_due = must_mine or len(copies) < len(fresh) or (had_failed and not has_failed)
    if settled := settled_among(logged) if is_due else []:
        work = mine_work(settled, settings, work if partial else None, has_failed)

    # Only the live index may delete a copy: a rebuild could pick the very entry that the live one kept.
    dropped = copies if sessions.live else []
    entries += [arrival.id for arrival in update.arrivals if arrival.id not in dropped]
    record = SessionRecord(with_work(told, work), tuple(sorted(entries, key=order)), partial)
    return Change(stored, record, drop=dropped, mined=bool(settled))


def _copies(arrivals: Sequence[Arrival], logged: Iterable[Event]) -> list[str]:
    """The ids of those that repeat a logged event, or an earlier one of themselves."""
    by_time, copies = grouped((event.at, event) for event in logged), []
    for entry_id, event, _ in arrivals:
        if event in by_time.setdefault(event.at, []):
            copies.append(entry_id)
        else:
            by_time[event.at].append(event)
    return copies


def logged_events(space: Namespace, entry_ids: Sequence[str], settings: Settings) -> dict[str, Event]:
    """The session's events that are still in the log."""
    events = {}
    for entry in space.events.fetch(entry_ids) if entry_ids else ():
        with suppress(InvalidEventError):  # valid once, but past today's limits: the digest still stands for it
            if (event := _cleaned.get(key := _cache_key(entry, settings))) is None:
                event = clean(decode_event(entry.fields), settings)
                _cleaned.keep(key, event, _weight(event))
            events[entry.id] = event
    return events


def settled_among(events: Mapping[str, Event]) -> list[SessionSettled]:
    """As mining takes them, from what `logged_events` returned."""
    return [one for pair in events.items() if isinstance(one := Arrival(*pair).timed, SessionSettled)]


def _cache_key(entry: Entry, settings: Settings) -> tuple[bytes, tuple[str, ...]]:
    """By content, since an id means nothing once a namespace has been dropped or the server has failed over."""
    return sha256(msgspec.msgpack.encode(entry.fields)).digest(), settings.secret_patterns
