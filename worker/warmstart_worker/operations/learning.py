"""Publishes files to their namespaces, and sees them through to the index."""

from collections.abc import Callable

import msgspec

from warmstart.outgoing import scrub_id
from warmstart.transcript import Problem
from warmstart.transport.event_pieces import encoded_pieces
from warmstart_schemas.control import ControlEvent, SettingsChanged
from warmstart_schemas.digests import Digest
from warmstart_schemas.events import Event, SessionSettled
from warmstart_schemas.hashing import session_key
from warmstart_schemas.limits import MEGABYTE
from warmstart_schemas.wire import PACKED_FIELD, InvalidEventError, decode_event, encode_event
from warmstart_worker.index.dead_letters import DeadLetter, dead_letters
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.status import Holdings, read_status
from warmstart_worker.operations.sources import Found, Namesakes
from warmstart_worker.pipeline.carrying_over import carry_over_from_release
from warmstart_worker.pipeline.catch_up import catch_up, take_effect
from warmstart_worker.pipeline.ingest import Update, clean, logged_events, update_sessions
from warmstart_worker.pipeline.maintenance import maintenance
from warmstart_worker.pipeline.rebuild import upgrade
from warmstart_worker.pipeline.rescore import rescore, rescore_in_passing

_SENT_AT_ONCE, _BYTES_AT_ONCE = 200, 2 * MEGABYTE


class LearnSummary(Holdings, frozen=True, kw_only=True):
    """What learning did to one namespace. `read`, `new` and `forgotten` count sessions; the rest are its totals."""

    read: int
    new: int
    forgotten: int
    dead_letters: list[DeadLetter]


class Learner:
    """Takes in what is meant for one namespace."""

    def __init__(self, space: Namespace) -> None:
        space.open()
        upgrade(space)
        self.space = space
        self._before = read_status(space).sessions
        self._dead_before = {letter.id for letter in dead_letters(space)}
        self._decided = {msgspec.json.encode(event) for _, event in space.control_events()}
        self._settings = space.policy().settings
        self._settings_changed = self._has_decisions = False
        self._outdated: dict[str, Digest] = {}
        self._namesakes = Namesakes(self._stored_host)
        self._read: set[str] = set()
        self._payloads: list[bytes] = []
        self._decisions: list[ControlEvent] = []
        self._digests: dict[str, Update] = {}

    def add(self, found: Found) -> Problem | None:
        self._namesakes.part(found.item)
        item = found.scrubbed(self._settings)
        if isinstance(item, Problem):
            return item
        if isinstance(item, Digest):
            self._digests[session_key(item.session_id)] = Update(adopted=item)
            if item.work and item.work.format_2_steps:
                self._outdated[session_key(item.session_id)] = item
        elif isinstance(item, Event):
            try:
                if not isinstance(item, SessionSettled):
                    self._payloads.append(encode_event(item))
                elif found.dated or not self._is_logged(item):
                    self._payloads += list(encoded_pieces(item))
            except InvalidEventError as error:
                return found.problem(error)
        elif (encoded := msgspec.json.encode(item)) not in self._decided:
            self._decided.add(encoded)
            self._decisions.append(item)
            self._has_decisions = True
            self._settings_changed |= isinstance(item, SettingsChanged)
        if isinstance(item, Digest | SessionSettled):
            self._read.add(session_key(item.session_id))
        waiting = len(self._payloads) + len(self._digests) + len(self._decisions)
        if waiting >= _SENT_AT_ONCE or sum(map(len, self._payloads)) >= _BYTES_AT_ONCE:
            self.send()
        return None

    def _stored_host(self, session_id: str) -> str | None:
        (stored,) = Sessions(self.space).load([session_key(scrub_id(session_id))])
        return stored.record.digest.host if stored.record else None

    def _is_logged(self, event: SessionSettled) -> bool:
        """At whatever time. A file that was only touched or copied must not override what was said since."""
        (stored,) = Sessions(self.space).load([session_key(event.session_id)])
        if stored.record is None:
            return False
        events = logged_events(self.space, stored.record.entries, self._settings).values()
        logged = [msgspec.structs.replace(one, at=event.at) for one in events]
        return all(clean(decode_event({PACKED_FIELD: one}), self._settings) in logged for one in encoded_pieces(event))

    def send(self) -> None:
        if self._decisions:
            self.space.decide(*self._decisions)
            self._settings = self.space.policy().settings
        self.space.publish(self._payloads)
        if self._digests:
            # They go straight into the index: in `events`, any agent could forge one. A rebuild must not miss them.
            with maintenance(self.space):
                update_sessions(Sessions(self.space), self._digests)
        self._payloads, self._decisions, self._digests = [], [], {}

    def finish(self, on_progress: Callable[[], None] | None = None) -> LearnSummary:
        """Returns when all is indexed and scored."""
        space = self.space
        self.send()
        catch_up(space, on_progress)
        if self._settings_changed:
            with maintenance(space) as turn:
                rescore(space, turn)
        if self._has_decisions:
            carry_over_from_release(Sessions(space), lambda _: self._outdated)
            take_effect(space)
        rescore_in_passing(space)
        status, forgotten = read_status(space), space.policy().forgotten_sessions
        return LearnSummary(
            **{name: getattr(status, name) for name in Holdings.__struct_fields__},
            read=len(self._read),
            new=min(len(self._read), max(0, status.sessions - self._before)),
            forgotten=len(self._read & forgotten),
            dead_letters=[letter for letter in dead_letters(space) if letter.id not in self._dead_before],
        )
