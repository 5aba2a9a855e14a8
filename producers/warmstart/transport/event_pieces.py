"""Cuts a settled session down to what is new, in pieces that each fit a deadline."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from warmstart_schemas.events import SessionSettled
from warmstart_schemas.wire import encode_event

_MARK_BYTES = 8
_CALLS_PER_EVENT = 100


def unsent(event: SessionSettled, cursor: bytes) -> tuple[SessionSettled, bytes]:
    """The event less the calls and turns that the cursor lists, and what to add to the cursor once it is sent."""
    sent = {cursor[start : start + _MARK_BYTES] for start in range(0, len(cursor), _MARK_BYTES)}
    calls = {mark: call for call in event.calls if (mark := _mark(call, event.user)) not in sent}
    # Turns in one place go together, since they may be alike. They go again with the call that follows them, which
    # tells a worker where they belong even after a compaction has renumbered the calls.
    is_placed = len(event.turn_positions) == len(event.user_turns)
    places = event.turn_positions if is_placed else (None,) * len(event.user_turns)
    together: dict[int | None, list[str]] = {}
    for place, turn in zip(places, event.user_turns, strict=True):
        together.setdefault(place, []).append(turn)
    turns = {mark: place for place, said in together.items() if (mark := _mark((place, said), event.user)) not in sent}
    due = {*turns.values(), *(call.position for call in calls.values() if is_placed)}
    delta = replace(
        event,
        calls=tuple(calls.values()),
        user_turns=tuple(turn for place, turn in zip(places, event.user_turns, strict=True) if place in due),
        turn_positions=tuple(place for place in places if place in due and place is not None),
    )
    return delta, b"".join((*calls, *turns))


def encoded_pieces(event: SessionSettled) -> Iterator[bytes]:
    """Encoded events whose union is this one. Its calls must have their positions."""
    for start in range(0, len(event.calls) or 1, _CALLS_PER_EVENT):
        yield encode_event(replace(event, calls=event.calls[start : start + _CALLS_PER_EVENT]))
        event = replace(event, user_turns=(), turn_positions=())


def halves(event: SessionSettled) -> list[SessionSettled]:
    """Two events whose union is this one. Of a single call or turn, it gives one event that leaves that out."""
    calls, turns, places = event.calls, event.user_turns, event.turn_positions
    bare = replace(event, calls=(), user_turns=(), turn_positions=())
    if calls and turns:
        return [replace(event, calls=()), replace(bare, calls=calls)]
    if not (middle := len(calls or turns) // 2):
        return [bare]
    # Turns in one place stay together if they can, since those that are alike are counted within an event.
    cuts = (at for at in range(1, len(places)) if places[at - 1] != places[at])
    cut = min(cuts, key=lambda at: abs(at - middle), default=middle)
    parts = slice(cut), slice(cut, None)
    return [replace(bare, calls=calls[part], user_turns=turns[part], turn_positions=places[part]) for part in parts]


def _mark(value: object, user: str | None) -> bytes:
    """Two users may share a session id, and what one has sent must not stand in for the other's."""
    import hashlib  # it loads OpenSSL, which a briefing does not need

    return hashlib.sha256(msgspec.msgpack.encode((value, user))).digest()[:_MARK_BYTES]
