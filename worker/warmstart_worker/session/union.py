"""A session's calls, from events that overlap because it grew, was compacted or was sent again."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec

from warmstart_schemas.events import Call, SessionSettled

KEY_BYTES = 6
_LONGEST_PLACEHOLDER = 200
_SAME_OPENING = 40
_PLACEHOLDER = re.compile(r"^\W*$|\b(?:omitted|truncated|cleared|removed|pruned|elided|compacted)\b", re.IGNORECASE)

canonical = msgspec.msgpack.Encoder(order="sorted").encode


class Seen(NamedTuple):
    """Sorts into the order that the calls were made in."""

    first_at: float
    position: int
    key: bytes
    size: int
    call: Call


def union_of(events: Sequence[SessionSettled]) -> list[Seen]:
    """Each call once, placed where it was first seen, with the latest real result it was given."""
    union: dict[bytes, Seen] = {}
    answers: set[tuple[bytes, str | None]] = set()
    unused: dict[bytes, int] = {}
    for event in _oldest_first(events):
        repeats: dict[bytes, int] = {}
        for index, call in enumerate(event.calls):
            identity = canonical((call.id, call.tool, call.arguments))
            # A producer that sends whole transcripts need not number its repeats.
            occurrence = repeats[identity] = max(call.occurrence, repeats.get(identity, -1) + 1)
            before = union.get(key := _key(identity, occurrence))
            if before and _only_shortens(call.result, before.call.result):
                continue
            if before and not call.id and before.call.result not in (None, call.result):
                # With no id to go by, another answer is another call, which a compaction has renumbered.
                if (identity, call.result) in answers:
                    continue
                occurrence = unused[identity]
                before, key = None, _key(identity, occurrence)
            if before and call.flag is None and before.call.result and before.call.result in (call.result or ""):
                # A model's span recounts a result, but only the tool's span knew whether it failed.
                call = msgspec.structs.replace(call, flag=before.call.flag)
            position = index if call.position is None else call.position
            union[key] = before._replace(call=call) if before else Seen(event.at, position, key, len(identity), call)
            if not call.id:
                answers.add((identity, call.result))
                unused[identity] = max(unused.get(identity, 0), occurrence + 1)
    return sorted(union.values())


def turns_of(events: Sequence[SessionSettled], seen: Sequence[Seen]) -> list[tuple[int | None, str]]:
    """What the user said, in order, each after the number of these calls that came before it, if that is known."""
    turns: dict[tuple[str, int | None], int | None] = {}
    for event in _oldest_first(events):
        is_placed = len(event.turn_positions) == len(event.user_turns)
        for number, text in enumerate(event.user_turns):
            position = event.turn_positions[number] if is_placed else None
            turns.setdefault((text, position), None if position is None else bisect_left(seen, (event.at, position)))
    return [(index, text) for (text, _), index in turns.items()]


def _key(identity: bytes, occurrence: int) -> bytes:
    return sha256(b"%d %b" % (occurrence, identity)).digest()[:KEY_BYTES]


def _only_shortens(later: str | None, earlier: str | None) -> bool:
    """Whether a result is what compaction left of an earlier one: nothing, a placeholder, or its start."""
    if earlier is None or later is None:
        return earlier is not None
    is_start = len(later) < len(earlier) and earlier.startswith(later[:_SAME_OPENING])
    return is_start or (len(later) <= _LONGEST_PLACEHOLDER and _PLACEHOLDER.search(later) is not None)


def _oldest_first(events: Sequence[SessionSettled]) -> list[SessionSettled]:
    times = Counter(event.at for event in events)
    return sorted(events, key=lambda e: (e.at, sha256(canonical(e)).digest() if times[e.at] > 1 else b""))
