"""Makes any number of sessions from a few, varied so that merging does not flatter a measurement."""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from warmstart.transcript import Transcript
from warmstart_schemas.events import Call
from warmstart_worker.demo import SAMPLES
from warmstart_worker.operations.sources import Found, Sources

_NUMBER = re.compile(r"\d{2,}")


def read_transcripts(paths: Sequence[Path] = ()) -> list[Transcript]:
    """The given transcripts, or else the bundled samples."""
    found = Sources(paths or [SAMPLES]).read()
    return [one.item for one in found if isinstance(one, Found) and isinstance(one.item, Transcript)]


def varied(originals: Sequence[Transcript], count: int, seed: int, users: int = 0) -> Iterator[Transcript]:
    """Each has its own id, words in its prompt, numbers in its arguments, and order of calls.

    Each is the session of one of that many `users`, picked at random. With none, no session names its user.
    """
    chance = random.Random(seed)
    originals = chance.sample(originals, len(originals))
    for number in range(count):
        original = originals[number % len(originals)]
        words = " ".join(f"w{chance.randrange(50_000):x}" for _ in range(6))
        yield msgspec.structs.replace(
            original,
            session_id=f"{seed}-{number}-{chance.getrandbits(64):016x}",
            user_turns=[f"{turn} {words}" for turn in original.user_turns[:1]] + original.user_turns[1:],
            calls=_reordered([_with_new_values(call, chance) for call in original.calls], chance),
            parent_id=None,
            user=user_name(chance.randrange(users)) if users else None,
            at=None,
        )


def user_name(number: int) -> str:
    return f"user{number}"


def _with_new_values(call: Call, chance: random.Random) -> Call:
    def renumbered(value: Any) -> Any:
        return _NUMBER.sub(str(chance.randrange(10, 10_000)), value, 2) if isinstance(value, str) else value

    arguments = {name: renumbered(value) for name, value in call.arguments.items()}
    return msgspec.structs.replace(call, id=f"call_{chance.getrandbits(48):012x}", arguments=arguments)


def _reordered(calls: list[Call], chance: random.Random) -> list[Call]:
    """A few swaps near the start, where they change the template."""
    for _ in range(min(3, len(calls) // 2)):
        one, other = (chance.randrange(min(len(calls), 12)) for _ in range(2))
        calls[one], calls[other] = calls[other], calls[one]
    return [msgspec.structs.replace(call, turn=turn) for turn, call in enumerate(calls)]
