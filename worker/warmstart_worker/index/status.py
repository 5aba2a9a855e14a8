"""A namespace's state of affairs, for commands, the dashboard and metrics."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import msgspec
from redis import ResponseError
from zstandard import ZstdError

from warmstart_schemas.limits import DAY
from warmstart_worker.index.connection import named_after, read_counters
from warmstart_worker.index.monitoring import Vitals, vitals_readers
from warmstart_worker.index.namespace import Namespace, State
from warmstart_worker.index.streams import time_of
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.voting.lift import Lift, lift_of

OVERDUE_SECONDS = 1.5 * DAY
_SHED_NEWS_SECONDS = 7 * DAY

T = TypeVar("T")


class Holdings(msgspec.Struct, frozen=True, kw_only=True):
    """What a namespace holds."""

    namespace: str
    sessions: int
    calls: int
    failed_calls: int
    task_types: dict[str, int]
    templates: int
    lessons: int
    commands: int
    awaiting_review: int
    waiting_fixes: int
    """Those of the items awaiting review that are fixes. `waiting_sessions` have met their errors."""
    waiting_sessions: int


class Status(Holdings, frozen=True, kw_only=True):
    """That, and its health. `backlog` is unread plus pending entries, and at least 1 until all is being served."""

    notes: int
    named_sessions: int
    """Those that name a user, subagents aside. So too `unnamed_sessions`."""
    unnamed_sessions: int
    outcomes: dict[str, int]
    briefings: dict[str, int]
    backlog: int
    unread: int
    pending: int
    oldest_pending_seconds: float
    dead: int
    paused: bool
    paused_because: str | None
    halted_because: str | None
    last_rescore: float | None
    rescore_overdue: bool
    shed_events: int
    """How many left the log ahead of the retention, for lack of memory. The last did at `shed_at`."""
    shed_at: float | None
    dispatchers: int
    workers: int
    clocks: int

    @property
    def shed_lately(self) -> bool:
        return time.time() - (self.shed_at or 0) < _SHED_NEWS_SECONDS


class Unreadable(msgspec.Struct, frozen=True):
    """Stands in for a namespace whose keys do not hold what warmstart put there."""

    namespace: str
    unreadable: str


def read_status(space: Namespace) -> Status:
    whole, (read,) = WholeServer(space.server), vitals_readers(space.server, [space.name])
    return _status(read, space, whole.roles())


def read_statuses(
    whole: WholeServer, spaces: Sequence[Namespace], by_minute: Counter[int] | None = None
) -> list[Status | Unreadable]:
    """In their order. It adds to `by_minute` the events that they committed.

    Only a namespace with control events, or with no rescore yet, takes round trips of its own.
    """
    readers = vitals_readers(whole.server, [space.name for space in spaces], by_minute=by_minute is not None)
    status = partial(_status, roles=whole.roles(), by_minute=by_minute)
    return [guarded(partial(status, read), space) for space, read in zip(spaces, readers, strict=True)]


def _status(
    read: Callable[[], Vitals], space: Namespace, roles: Counter[str], by_minute: Counter[int] | None = None
) -> Status:
    vitals = read()
    totals, state, view = vitals.totals, vitals.state, vitals.view
    pause = space.policy().pause if vitals.has_decisions else None
    if by_minute is not None:
        by_minute.update({int(minute): n for minute, n in named_after("minute:", vitals.meters).items()})
    return Status(
        namespace=space.name,
        sessions=totals.get("sessions", 0),
        calls=totals.get("calls", 0),
        failed_calls=totals.get("failed_calls", 0),
        task_types=named_after("type:", totals),
        templates=view.templates,
        lessons=view.lessons,
        commands=view.commands,
        awaiting_review=view.waiting,
        waiting_fixes=view.waiting_fixes,
        waiting_sessions=view.waiting_sessions,
        notes=view.notes,
        named_sessions=totals.get("roots:named", 0),
        unnamed_sessions=totals.get("roots:unnamed", 0),
        outcomes=named_after("outcome:", totals),
        briefings=named_after("briefings:", totals),
        backlog=vitals.backlog,
        unread=vitals.unread,
        pending=vitals.pending,
        oldest_pending_seconds=vitals.oldest_pending_seconds,
        dead=vitals.dead,
        paused=pause is not None,
        paused_because=pause,
        halted_because=vitals.halted_because,
        last_rescore=state.rescored_at or None,
        rescore_overdue=seconds_unrescored(space, state) > OVERDUE_SECONDS,
        shed_events=state.shed_events,
        shed_at=state.shed_at or None,
        dispatchers=roles["dispatch"],
        workers=roles["work"],
        clocks=roles["clock"],
    )


def guarded(read: Callable[[Namespace], T], space: Namespace) -> T | Unreadable:
    """Keeps one namespace's damage from hiding the others. An outage still raises."""
    try:
        return read(space)
    except ResponseError as error:
        is_mistyped = "WRONGTYPE" in str(error)
        return Unreadable(
            space.name, "one of its keys has the wrong type" if is_mistyped else "Redis refuses to read it"
        )
    except (msgspec.MsgspecError, ZstdError, ValueError):
        return Unreadable(space.name, "one of its keys holds something that warmstart did not write")


def seconds_unrescored(space: Namespace, state: State) -> float:
    """A namespace that was never rescored has been waiting since its first event."""
    since = state.rescored_at or (time_of(first) if (first := space.events.first_id()) else None)
    return time.time() - since if since else 0


def read_lift(space: Namespace) -> Lift:
    policy = space.policy()
    counters, harm_shown = read_counters(space.server, space.keys.index.arms), policy.epoch in policy.harmful_epochs
    return lift_of(counters, policy.epoch, time.time(), policy.pause is not None, harm_shown=harm_shown)
