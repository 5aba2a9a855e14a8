"""A session's calls, from events that overlap because it grew, was compacted or was sent again."""

import re
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Callable, Sequence
from hashlib import sha256
from itertools import accumulate, count, islice
from math import inf
from operator import attrgetter
from typing import Any

import msgspec

from warmstart_schemas.events import Call, SessionSettled

KEY_BYTES = 6
_LONGEST_PLACEHOLDER = 200
_SAME_OPENING = 40
_PLACEHOLDER = re.compile(r"^\W*$|\b(?:omitted|truncated|cleared|removed|pruned|elided|compacted)\b", re.IGNORECASE)
_WHEN_MADE: Callable[["Seen"], tuple[Any, ...]] = attrgetter("first_at", "position", "key")

canonical = msgspec.msgpack.Encoder(order="sorted").encode


class Seen(msgspec.Struct, gc=False):
    """A call, with the time and the position at which it was first seen."""

    first_at: float
    position: int
    key: bytes
    size: int
    call: Call
    sightings: list[tuple[float, int]]
    """The time of each event that held it, and its position there."""


def union_of(events: Sequence[SessionSettled]) -> list[Seen]:
    """Each call once, placed where it was first seen, with the latest real result it was given."""
    union: dict[bytes, Seen] = {}
    answers: dict[tuple[bytes, str | None], bytes] = {}
    unused: dict[bytes, int] = {}
    tries: dict[bytes, dict[tuple[float, float], int]] = {}
    for event in _oldest_first(events):
        repeats: dict[bytes, int] = {}
        for index, call in enumerate(event.calls):
            identity = canonical((call.id, call.tool, call.arguments))
            # A producer that sends whole transcripts need not number its repeats.
            occurrence = max(call.occurrence, repeats[identity] + 1) if identity in repeats else call.occurrence
            repeats[identity] = occurrence
            if call.ran:
                occurrence = _number_of_try(call.ran, occurrence, tries.setdefault(identity, {}))
            key, position = _key(identity, occurrence), index if call.position is None else call.position
            if before := union.get(key):
                # A model's span recounts a call that was tried several times with the result of only the last.
                is_recounted = not call.ran and len(tries.get(identity, ())) > 1
                if (is_recounted and before.call.flag) or _only_shortens(call.result, before.call.result):
                    call = msgspec.structs.replace(before.call, folder=before.call.folder or call.folder)
                elif not call.id and before.call.result not in (None, call.result):
                    # With no id to go by, another answer is another call, which a compaction has renumbered.
                    if (identity, call.result) in answers:
                        union[answers[identity, call.result]].sightings.append((event.at, position))
                        continue
                    occurrence = unused[identity]
                    before, key = None, _key(identity, occurrence)
            if before:
                before.sightings.append((event.at, position))
                before.call = _updated(before.call, call)
            else:
                union[key] = Seen(event.at, position, key, len(identity), call, [(event.at, position)])
            if not call.id:
                answers[identity, call.result] = key
                unused[identity] = max(unused.get(identity, 0), occurrence + 1)
    return sorted(union.values(), key=_WHEN_MADE)


def turns_of(events: Sequence[SessionSettled], seen: Sequence[Seen]) -> list[tuple[int | None, str]]:
    """What the user said, in order, each after the number of these calls that came before it, if that is known.

    A turn is one already heard if the same words are known between the same two calls. A compaction only widens
    that gap.
    """
    sightings = sorted([(position, at, index) for index, one in enumerate(seen) for at, position in one.sightings])
    turns: list[tuple[int | None, str]] = []
    places: dict[str, list[int]] = {}
    unplaced: dict[str, list[int]] = {}
    for event in _oldest_first([event for event in events if event.user_turns]):
        is_placed = len(event.turn_positions) == len(event.user_turns)
        repeats: dict[tuple[str, int | None], int] = {}
        for number, text in enumerate(event.user_turns):
            position = event.turn_positions[number] if is_placed else None
            known, waiting = places.setdefault(text, []), unplaced.setdefault(text, [])
            repeats[text, position] = repeats.get((text, position), 0) + 1
            if position is None:
                if len(known) + len(waiting) < repeats[text, None]:
                    waiting.append(len(turns))
                    turns.append((None, text))
                continue
            _, previous = _latest(sightings, position - 1, event.at)
            at, following = _latest(sightings, position, event.at)
            low = previous + 1
            high = max(low, following if at == event.at else bisect_left(seen, (event.at, position), key=_WHEN_MADE))
            if bisect_right(known, high) - bisect_left(known, low) >= repeats[text, position]:
                continue
            # A turn with no call on either side is the latest thing in its session, unless it was heard before.
            index = low if at != event.at and (low or waiting) else high
            insort(known, index)
            if waiting:
                turns[waiting.pop(0)] = index, text
            else:
                turns.append((index, text))
    if len(turns) < 2:
        return turns
    # A turn with no place stays behind the one that was heard before it.
    ranks = accumulate((index for index, _ in turns), lambda last, index: last if index is None else index, initial=0)
    return [turn for _, _, turn in sorted(zip(islice(ranks, 1, None), count(), turns, strict=False))]


def _latest(sightings: list[tuple[int, float, int]], position: int, at: float) -> tuple[float | None, int]:
    """When a position was last filled by this time, and the index of the call that filled it."""
    end = bisect_right(sightings, (position, at, inf))
    return sightings[end - 1][1:] if end and sightings[end - 1][0] == position else (None, -1)


def _number_of_try(ran: tuple[float, float], occurrence: int, tries: dict[tuple[float, float], int]) -> int:
    """Batches of spans cannot number a call's tries. Runs that overlap are one, told by two instrumentations."""
    if ran not in tries:
        (start, end), last = next(reversed(tries.items()), ((0, 0), -1))
        tries[ran] = last if ran[0] < end and start < ran[1] else max(occurrence, last + 1)
    return tries[ran]


def _updated(earlier: Call, later: Call) -> Call:
    if later.flag is None and earlier.flag and earlier.result and earlier.result in (later.result or ""):
        # A model's span recounts a result, but only the tool's span knew whether it failed.
        later = msgspec.structs.replace(later, flag=earlier.flag)
    return msgspec.structs.replace(later, folder=earlier.folder) if earlier.folder and not later.folder else later


def _key(identity: bytes, occurrence: int) -> bytes:
    return sha256(b"%d %b" % (occurrence, identity)).digest()[:KEY_BYTES]


def _only_shortens(later: str | None, earlier: str | None) -> bool:
    """Whether a result is what compaction left of an earlier one: nothing, a placeholder, or its start."""
    if earlier is None or later is None:
        return earlier is not None
    is_start = len(later) < len(earlier) and earlier.startswith(later[:_SAME_OPENING])
    return is_start or (len(later) <= _LONGEST_PLACEHOLDER and _PLACEHOLDER.search(later) is not None)


def _oldest_first(events: Sequence[SessionSettled]) -> Sequence[SessionSettled]:
    if len(events) < 2:
        return events
    times = Counter(event.at for event in events)
    return sorted(events, key=lambda e: (e.at, sha256(canonical(e)).digest() if times[e.at] > 1 else b""))
