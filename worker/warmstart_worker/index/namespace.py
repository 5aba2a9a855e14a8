"""One namespace on one server: its streams, its policy and its state."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from warmstart.redaction import check_patterns
from warmstart_schemas.control import ControlEvent, SettingsChanged
from warmstart_schemas.keys import FORMAT, NAMESPACES, STALE, Keys
from warmstart_schemas.terms import STORE_FORMAT
from warmstart_schemas.wire import PACKED_FIELD, PLAIN_FIELD, InvalidEventError, cause_of, entry_json
from warmstart_worker.index.connection import Redis, Word, server_time, write_essential
from warmstart_worker.index.event_log import EventLog
from warmstart_worker.index.streams import Entry, Stream
from warmstart_worker.voting.policy import Policy, policy_of

_control_events: msgspec.json.Decoder[ControlEvent] = msgspec.json.Decoder(ControlEvent)


class State(msgspec.Struct, frozen=True):
    """The `state` hash."""

    revision: int = 0
    """Rises with each change to the index or the policy."""
    generation: int = 0
    """Rises with each rebuild."""
    view_revision: int = 0
    view_at: float = 0.0
    view_seconds: float = 0.0
    rescored_at: float = 0.0
    rescore_wanted: bool = False
    buried_in_a_row: int = 0
    """Entries dead-lettered for failing their worker since a session was last mined."""
    held_because: str | None = None
    format: int = 1
    """That of the index. A rebuild brings it up to date."""
    holds_erased: bool = False
    """Whether the bytes of something forgotten may still be in the server's memory or files."""
    shed_events: int = 0
    """How many indexed events have left the log ahead of the retention, for lack of memory."""
    shed_at: float = 0.0
    """When the last of them did."""
    archive_error: str | None = None
    """Why events could not be moved to the archive, until some next are."""
    cold_due_after: str = "0-0"
    """Records that went cold before this entry have no events left in the log, so a rescore has nothing to do there."""

    def owes_rescore(self, due_at: float) -> bool:
        return self.rescore_wanted or self.rescored_at < due_at


def decode_control(entry: Entry) -> ControlEvent:
    try:
        event = _control_events.decode(entry_json(entry.fields))
        if isinstance(event, SettingsChanged):
            check_patterns((*event.settings.secret_patterns, *event.settings.error_markers))
    except (msgspec.MsgspecError, ValueError) as error:
        raise InvalidEventError(cause_of(error)) from None
    return event


class Namespace:
    """What every job and command starts from."""

    def __init__(self, server: Redis, name: str) -> None:
        self.server = server
        self.name = name
        self.keys = Keys(name)
        self.events = EventLog(server, self.keys, self.keys)
        self.control = Stream(server, self.keys.control)
        self._policy: tuple[str, Policy] = "", Policy()

    def open(self) -> None:
        """Makes the namespace known to dispatchers and clocks, and its streams ready to read."""
        self.state()  # fails here, rather than in the middle of a dispatcher's round, if the key is of another type
        self.events.ensure_group()
        self.control.ensure_group()
        writes: list[tuple[Word, ...]] = [("SADD", NAMESPACES, self.name)]
        if int(self.server.get(FORMAT) or 0) < STORE_FORMAT:
            writes.append(("SET", FORMAT, STORE_FORMAT))  # which stops an older worker from starting
        if not self.is_outdated():
            writes.append(("HSET", self.keys.state, "format", STORE_FORMAT))
        write_essential(self.server, *writes)

    def exists(self) -> bool:
        return bool(self.server.exists(self.keys.events, self.keys.control, self.keys.state))

    def is_outdated(self) -> bool:
        """Whether an earlier release wrote its index or its view."""
        written = self.keys.index.sessions, *self.keys.of_format_2
        return self.state().format < STORE_FORMAT and bool(self.server.exists(*written))

    def publish(self, payloads: Sequence[bytes]) -> None:
        """Adds encoded events to the log."""
        pipeline = self.server.pipeline(transaction=False)
        for payload in payloads:
            pipeline.xadd(self.keys.events, {PACKED_FIELD: payload})
        pipeline.execute()

    def decide(self, *events: ControlEvent) -> None:
        """Adds control events to the log. They bind every commit and view from now on."""
        adds = [("XADD", self.keys.control, "*", PLAIN_FIELD, msgspec.json.encode(event)) for event in events]
        write_essential(self.server, *adds, ("SADD", NAMESPACES, self.name), *self._staling())

    def mark_stale(self) -> None:
        write_essential(self.server, *self._staling())

    def is_stale(self) -> bool:
        return bool(self.server.sismember(STALE, self.name))

    def control_events(self) -> Iterator[tuple[str, ControlEvent]]:
        """Each with its entry's id. An invalid entry decides nothing, and is on its way to the dead letters."""
        for page in self.control.pages(size=1000):
            for entry in page:
                with suppress(InvalidEventError):
                    yield entry.id, decode_control(entry)

    def policy_at_tip(self) -> tuple[str, Policy]:
        """The policy, after the id of the newest control entry, which a commit checks is still the newest."""
        if (tip := self.control.last_id() or "") != self._policy[0]:
            self._policy = tip, policy_of(event for _, event in self.control_events())
        return self._policy

    def policy(self) -> Policy:
        return self.policy_at_tip()[1]

    def state(self) -> State:
        fields = {name.decode(): value.decode() for name, value in self.server.hgetall(self.keys.state).items()}
        return msgspec.convert(fields, State, strict=False)

    def set_state(self, **fields: Word) -> None:
        write_essential(self.server, *(("HSET", self.keys.state, name, value) for name, value in fields.items()))

    def clear_state(self, field: str) -> None:
        self.server.hdel(self.keys.state, field)

    def now(self) -> float:
        """By the clock that dates its entries."""
        return server_time(self.server)

    def forget_cursor(self, session_key: str) -> None:
        """Deletes what agents have noted of a session, so that it is sent whole if it settles again."""
        self.server.delete(self.keys.sent(session_key))

    def count_buried(self) -> None:
        write_essential(self.server, ("HINCRBY", self.keys.state, "buried_in_a_row", 1))

    def count_shed(self, events: int, now: float) -> None:
        state = self.keys.state
        write_essential(self.server, ("HINCRBY", state, "shed_events", events), ("HSET", state, "shed_at", now))

    def _staling(self) -> list[tuple[Word, ...]]:
        return [("HINCRBY", self.keys.state, "revision", 1), ("SADD", STALE, self.name)]
