"""Walks the timeline: assesses each session, and only then lets the index learn it."""

from collections.abc import Callable

from msgspec.structs import replace

from warmstart.transport.event_pieces import encoded_pieces
from warmstart_schemas.events import SessionSettled
from warmstart_schemas.settings import Settings
from warmstart_schemas.wire import InvalidEventError, encode_event
from warmstart_worker.evaluation.assessing import Assessor
from warmstart_worker.evaluation.history import History, Moment
from warmstart_worker.evaluation.report import Report
from warmstart_worker.index.dead_letters import dead_letters
from warmstart_worker.index.streams import BEGINNING
from warmstart_worker.operations.settings import apply_settings
from warmstart_worker.pipeline.batches import BATCH_ENTRIES, index_entries
from warmstart_worker.pipeline.refresh import refresh
from warmstart_worker.sandbox import Sandbox

# A view costs far more than a session, so refreshing after each would make a long replay crawl.
_GROWTH_BETWEEN_REFRESHES = 0.04
_MOST_BETWEEN_REFRESHES = 100


class Replay:
    """One run, on an empty sandbox. `problems` names the sessions that could not be learnt."""

    def __init__(self, box: Sandbox, history: History, settings: Settings) -> None:
        apply_settings(box.space, replace(settings, review=False))  # nobody is there to approve
        self.timeline = history.timeline()
        self.problems: list[str] = []
        self._space = box.space
        self._history = history
        self._assessor = Assessor(box.client, settings, len(self.timeline.of_session))
        self._unserved: dict[str, None] = {}
        """The sessions with events that the view does not know of yet, in order."""
        self._open: dict[str, str] = {}
        """The sessions with events still to come, each with an entry id from before its first."""
        self._started = self._refreshes = 0

    def run(self, on_event: Callable[[], None] = lambda: None) -> Report:
        now = 0.0
        for moment in self.timeline.moments:
            family = self.timeline.family_of[moment.session_id]
            if moment is self.timeline.of_session[family[0]][0]:
                due = min(max(1, int(_GROWTH_BETWEEN_REFRESHES * self._started)), _MOST_BETWEEN_REFRESHES)
                if len(self._unserved) >= due:
                    self._refresh(now)
                self._assess(family)
            self._publish(moment)
            now = moment.at
            on_event()
        self._index()
        self.problems += (f"session {letter.session_id}: {letter.cause}" for letter in dead_letters(self._space))
        report = self._assessor.report()
        report.refreshes = self._refreshes
        return report

    def _assess(self, family: list[str]) -> None:
        """All at once, before any of them is learnt, so that none is credited for what another of them taught."""
        calls: set[bytes] = set()
        for session_id in family:
            events = [self._history.event(moment) for moment in self.timeline.of_session[session_id]]
            self._assessor.assess(events, calls, related=session_id != family[0])

    def _publish(self, moment: Moment) -> None:
        event, session_id = self._history.event(moment), moment.session_id
        own = self.timeline.of_session[session_id]
        self._started += moment is own[0]
        if moment is own[-1]:
            self._open.pop(session_id, None)
        elif moment is own[0]:
            self._open[session_id] = self._space.events.last_id() or BEGINNING
        try:
            self._space.publish(
                list(encoded_pieces(event)) if isinstance(event, SessionSettled) else [encode_event(event)]
            )
        except InvalidEventError as error:
            self.problems.append(f"session {session_id}: {error}")
        self._unserved[session_id] = None
        if len(self._unserved) % _MOST_BETWEEN_REFRESHES == 0:
            self._index()

    def _index(self) -> None:
        events = self._space.events
        while entries := events.take_new(BATCH_ENTRIES):
            index_entries(self._space, entries)
        # Digests stand for finished sessions, so the server need not hold every transcript.
        if horizon := next(iter(self._open.values()), None) or events.last_id():
            events.trim(horizon)

    def _refresh(self, now: float) -> None:
        self._index()
        refresh(self._space, now)
        self._unserved = {}
        self._refreshes += 1
