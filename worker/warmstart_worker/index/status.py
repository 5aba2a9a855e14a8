"""A namespace's state of affairs, for commands, the dashboard and metrics."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import msgspec
from redis import ResponseError
from zstandard import ZstdError

from warmstart_schemas.keys import GROUP
from warmstart_schemas.limits import DAY
from warmstart_worker.index.connection import read_counters
from warmstart_worker.index.namespace import Namespace, State
from warmstart_worker.index.streams import time_of
from warmstart_worker.index.views import read_summary
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.voting.lift import Lift, lift_of

OVERDUE_SECONDS = 1.5 * DAY
_SHED_NEWS_SECONDS = 7 * DAY
_BATCH = 200

T = TypeVar("T")


class Health(msgspec.Struct, frozen=True, kw_only=True):
    """The part of a status that is cheap enough to read for every namespace.

    `backlog` is unread plus pending entries, and at least 1 until what was committed is being served.
    """

    namespace: str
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

    @property
    def shed_lately(self) -> bool:
        return time.time() - (self.shed_at or 0) < _SHED_NEWS_SECONDS


class Status(Health, frozen=True, kw_only=True):
    """A namespace's health, and what it holds."""

    sessions: int
    calls: int
    failed_calls: int
    templates: int
    lessons: int
    commands: int
    notes: int
    awaiting_review: int
    waiting_fixes: int
    """Those of the items awaiting review that are fixes. `waiting_sessions` have met their errors."""
    waiting_sessions: int
    named_sessions: int
    """Those that name a user, subagents aside. So too `unnamed_sessions`."""
    unnamed_sessions: int
    task_types: dict[str, int]
    outcomes: dict[str, int]
    briefings: dict[str, int]
    dispatchers: int
    workers: int
    clocks: int


class Unreadable(msgspec.Struct, frozen=True):
    """Stands in for a namespace whose keys do not hold what warmstart put there."""

    namespace: str
    unreadable: str


class _Waiting(NamedTuple):
    unread: int = 0
    pending: int = 0
    seconds: float = 0.0


class Survey(NamedTuple):
    """Many namespaces at once. `by_minute` counts the events that they committed."""

    readable: list[Health]
    unreadable: list[Unreadable]
    by_minute: Counter[int]


def exists(space: Namespace) -> bool:
    return bool(space.server.exists(space.keys.events, space.keys.control))


def read_status(space: Namespace) -> Status:
    whole = WholeServer(space.server)
    # Read in the order that work flows, so that "no backlog" never comes with old totals.
    waiting, stale = _waiting(space), space.is_stale()
    dead = space.server.hlen(space.keys.dead)
    health = _health(space, waiting, space.state(), dead, stale=stale, pause=space.policy().pause, halt=whole.halted())
    return _status(health, whole.roles(), space)


def read_statuses(whole: WholeServer, spaces: Sequence[Namespace]) -> list[Status | Unreadable]:
    """In their order. It adds two round trips a namespace to a survey."""
    found, roles = survey(whole, spaces), whole.roles()
    every: list[Health | Unreadable] = [*found.readable, *found.unreadable]
    by_name = {one.namespace: one for one in every}
    return [
        one if isinstance(one := by_name[space.name], Unreadable) else guarded(partial(_status, one, roles), space)
        for space in spaces
    ]


def _status(health: Health, roles: Counter[str], space: Namespace) -> Status:
    totals, summary = read_counters(space.server, space.keys.index.totals), read_summary(space)

    def group(prefix: str) -> dict[str, int]:
        return {name.removeprefix(prefix): n for name, n in sorted(totals.items()) if name.startswith(prefix)}

    return Status(
        **msgspec.structs.asdict(health),
        sessions=totals.get("sessions", 0),
        calls=totals.get("calls", 0),
        failed_calls=totals.get("failed_calls", 0),
        templates=summary.templates,
        lessons=summary.lessons,
        commands=summary.commands,
        notes=summary.notes,
        awaiting_review=summary.waiting,
        waiting_fixes=summary.waiting_fixes,
        waiting_sessions=summary.waiting_sessions,
        named_sessions=totals.get("roots:named", 0),
        unnamed_sessions=totals.get("roots:unnamed", 0),
        task_types=group("type:"),
        outcomes=group("outcome:"),
        briefings=group("briefings:"),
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


def survey(whole: WholeServer, spaces: Sequence[Namespace]) -> Survey:
    """Three round trips a batch, and more only for a namespace with a backlog, control events or no rescore."""
    found, halt = Survey([], [], Counter()), whole.halted()

    def health_of(space: Namespace) -> Health:
        glance = glances[space]
        if failure := next((reply for reply in glance.replies if isinstance(reply, ResponseError)), None):
            raise failure
        dead, decisions, state_fields, meters = glance.replies
        minutes = ((name.removeprefix(b"minute:"), n) for name, n in meters.items() if name.startswith(b"minute:"))
        found.by_minute.update({int(minute): int(n) for minute, n in minutes})
        state = msgspec.convert({name.decode(): v.decode() for name, v in state_fields.items()}, State, strict=False)
        waiting, pause = _Waiting() if glance.is_idle else _waiting(space), space.policy().pause if decisions else None
        return _health(space, waiting, state, dead, stale=space.name in stale, pause=pause, halt=halt)

    for start in range(0, len(spaces), _BATCH):
        glances, stale = _glance(whole, spaces[start : start + _BATCH]), whole.stale()
        for space in glances:
            if isinstance(health := guarded(health_of, space), Unreadable):
                found.unreadable.append(health)
            else:
                found.readable.append(health)
    return found


class _Glance(NamedTuple):
    is_idle: bool
    replies: list[Any]


def _glance(whole: WholeServer, spaces: Sequence[Namespace]) -> dict[Namespace, _Glance]:
    pipeline = whole.server.pipeline(transaction=False)
    for space in spaces:
        pipeline.xinfo_groups(space.keys.events).xinfo_groups(space.keys.control)
    progress, busy = iter(pipeline.execute(raise_on_error=False)), set()
    for space in spaces:
        for stream in (space.keys.events, space.keys.control):
            groups = next(progress)  # an error where there is no such stream
            ours = [] if isinstance(groups, ResponseError) else [g for g in groups if g["name"].decode() == GROUP]
            if ours and ours[0]["pending"]:
                busy.add(space)
            pipeline.xrange(stream, b"(" + ours[0]["last-delivered-id"] if ours else "-", "+", count=1)
        pipeline.hlen(space.keys.dead).xlen(space.keys.control).hgetall(space.keys.state).hgetall(space.keys.meters)
    replies = pipeline.execute(raise_on_error=False)
    rows = zip(*[iter(replies)] * (len(replies) // len(spaces)), strict=True)
    return {
        space: _Glance(not (space in busy or unread_event or unread_decision), rest)
        for space, (unread_event, unread_decision, *rest) in zip(spaces, rows, strict=True)
    }


def _waiting(space: Namespace) -> _Waiting:
    unread = pending = 0
    oldest = now = time.time()
    for stream in (space.events, space.control):
        progress = stream.progress()
        unread, pending = unread + stream.unread(progress), pending + progress.pending
        if entry_id := stream.oldest_unfinished():
            oldest = min(oldest, time_of(entry_id))
    return _Waiting(unread, pending, round(now - oldest, 3))


def _health(
    space: Namespace, waiting: _Waiting, state: State, dead: int, *, stale: bool, pause: str | None, halt: str | None
) -> Health:
    return Health(
        namespace=space.name,
        backlog=waiting.unread + waiting.pending or int(stale),
        unread=waiting.unread,
        pending=waiting.pending,
        oldest_pending_seconds=waiting.seconds,
        dead=dead,
        paused=pause is not None,
        paused_because=pause,
        halted_because=halt or state.held_because,
        last_rescore=state.rescored_at or None,
        rescore_overdue=seconds_unrescored(space, state) > OVERDUE_SECONDS,
        shed_events=state.shed_events,
        shed_at=state.shed_at or None,
    )


def seconds_unrescored(space: Namespace, state: State) -> float:
    """A namespace that was never rescored has been waiting since its first event."""
    since = state.rescored_at or (time_of(first) if (first := space.events.first_id()) else None)
    return time.time() - since if since else 0


def read_lift(space: Namespace) -> Lift:
    policy = space.policy()
    counters, harm_shown = read_counters(space.server, space.keys.index.arms), policy.epoch in policy.harmful_epochs
    return lift_of(counters, policy.epoch, time.time(), policy.pause is not None, harm_shown=harm_shown)
