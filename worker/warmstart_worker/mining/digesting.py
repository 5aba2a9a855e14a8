"""Folds a session's events into its digest. Order and repetition make no difference."""

from collections.abc import Sequence
from typing import Any

import msgspec

from warmstart.arguments import host_name
from warmstart_schemas.digests import Digest, Reported, Work
from warmstart_schemas.events import BriefingServed, Event, HintServed, OutcomeReported, SessionSettled
from warmstart_schemas.hashing import name_key, session_key, user_key
from warmstart_schemas.terms import FORMAT_VERSION

_MOST_HINTS = 50
_LATEST_HINTS = 3


def digest_of(session_id: str, events: Sequence[Event], work: Work | None, earlier: Digest | None = None) -> Digest:
    """Adds what the events say to `earlier`, around work that is already mined."""
    earlier = earlier or Digest(version=FORMAT_VERSION, session_id=session_id)
    told: dict[str, Any] = msgspec.structs.asdict(earlier.told)
    for event in events:
        for name, value in _reports(event).items():
            if value is not None and (told[name] is None or (event.at, value) > told[name]):
                told[name] = event.at, value
    servings = [event for event in (earlier.served, *events) if isinstance(event, BriefingServed)]
    hinted = {lesson for event in events if isinstance(event, HintServed) for lesson in event.lesson_ids}
    followed = {(one.template_id, one.owner) for one in events if isinstance(one, HintServed) and one.template_id}
    digest = msgspec.structs.replace(
        earlier,
        told=Reported(**told),
        served=min(servings, key=_serving_order, default=None),
        hinted=tuple(sorted(hinted.union(earlier.hinted))[:_MOST_HINTS]),
        users=tuple(
            sorted({*earlier.users, *(user_key(e.user) for e in events if isinstance(e, SessionSettled) and e.user)})
        ),
        followed=tuple(sorted(followed.union(earlier.followed))[:_MOST_HINTS]),
        senders=tuple(sorted({*earlier.senders, *(_sender(e) for e in events if isinstance(e, SessionSettled))})),
        latest_hints=_latest_hints([*earlier.latest_hints, *events]),
    )
    return with_work(digest, work)


def with_work(digest: Digest, work: Work | None) -> Digest:
    """A failed session keeps no example, whether its outcome came before it was mined or after."""
    if work and work.examples and digest.outcome == "failure":
        work = msgspec.structs.replace(work, examples=())
    return msgspec.structs.replace(digest, work=work)


def merged_digests(one: Digest, other: Digest) -> Digest:
    """Two accounts of one session, as when an export is learnt by a namespace that already knows it."""
    pairs = zip(msgspec.structs.astuple(one.told), msgspec.structs.astuple(other.told), strict=True)
    works = [work for work in (one.work, other.work) if work]
    return msgspec.structs.replace(
        one,
        told=Reported(*(max(filter(None, pair), default=None) for pair in pairs)),
        served=min(filter(None, (one.served, other.served)), key=_serving_order, default=None),
        hinted=tuple(sorted({*one.hinted, *other.hinted})[:_MOST_HINTS]),
        users=tuple(sorted({*one.users, *other.users})),
        work=max(works, key=lambda work: (work.calls, work.at), default=None),
        followed=tuple(sorted({*one.followed, *other.followed})[:_MOST_HINTS]),
        senders=tuple(sorted({*one.senders, *other.senders})),
        latest_hints=_latest_hints([*one.latest_hints, *other.latest_hints]),
    )


def _latest_hints(events: Sequence[Event]) -> tuple[HintServed, ...]:
    hints = {event for event in events if isinstance(event, HintServed)}
    return tuple(sorted(hints, key=lambda hint: (hint.at, msgspec.msgpack.encode(hint)))[-_LATEST_HINTS:])


def _sender(event: SessionSettled) -> str:
    return "unnamed" if event.sender == "trusted" and not event.user else event.sender


def _reports(event: Event) -> dict[str, Any]:
    if isinstance(event, OutcomeReported):
        return {"outcome": event.outcome}
    if not isinstance(event, SessionSettled):
        return {}
    return {
        "status": event.status,
        # A host that settles without knowing the outcome does not take back one that was reported.
        "outcome": None if event.outcome == "unknown" else event.outcome,
        "task_type": event.task_type and event.task_type.lower(),
        "user_key": event.user and user_key(event.user),
        "user": event.user,
        "parent_key": event.parent_id and session_key(event.parent_id),
        "tokens": event.usage and event.usage.input_tokens + event.usage.output_tokens,
        "host": event.host and host_name(event.host),
        "project_key": event.project and name_key(event.project),
    }


def _serving_order(served: BriefingServed) -> tuple[bool, float, bytes]:
    """A session is what its first real briefing made it."""
    return served.reason == "unavailable", served.at, msgspec.msgpack.encode(served)
