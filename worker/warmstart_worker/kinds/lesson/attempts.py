"""A session as a run of attempts: each command of a shell call, and each other call."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import filterfalse
from operator import attrgetter
from typing import Final

from msgspec import Struct

from warmstart.results import ErrorLine
from warmstart_worker.safety.error_signs import Sign, signs_in
from warmstart_worker.session.blame import Try
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.shell.command_traits import READERS
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import PROGRAMS, SCENE_SETTERS
from warmstart_worker.session.words import name_parts

# Further on, a success says more about the rest of the work than about this error.
LOOKAHEAD: Final = 12

_LOOKERS: Final = frozenset(name for name, traits in PROGRAMS.items() if traits in READERS) - SCENE_SETTERS
_MARKED_VALUE = re.compile(r"(?<![\w\0])\0(?![\w\0])")
_IN_A_VALUE = re.compile(r"[\d/]")


class Attempt(Struct, eq=False, gc=False):
    """One try at something, in call number `index`."""

    index: int
    turn: int
    """The same for the calls that were made together, before any of their results was seen."""
    judged: JudgedCall
    command: Command | None
    worked: bool | None
    error: ErrorLine | None
    doer: str
    """Its program or tool."""
    is_a_look: bool
    """Whether it only prints files or the like. Most attempts do, and none of them is a fix."""
    said: str = ""
    signs: frozenset[Sign] = frozenset()
    missing: str = ""
    """`program` or `module`, if its error is that one is missing."""

    @property
    def edits(self) -> bool:
        return self.judged.edits(self.command)

    @property
    def failed_in_own_code(self) -> bool:
        """Whether it ran as far as a failing test, or a fault in what the agent was writing."""
        if self.error is None or self.missing or not (self.command or self.judged.tool_class == "code"):
            return False
        return self.error.kind == "tests" or "own work" in self.signs

    @property
    def is_rejected(self) -> bool:
        """Whether the program would not take one of its arguments at all."""
        return "unknown" in self.signs and self.command is not None and any(map(self.blames, self.command.arguments))

    def blames(self, name: str, value: object = "") -> bool:
        """Whether its error speaks of this argument, by its name, its value or a word of either."""
        said, value = self.said.lower(), str(value).lower()
        if 1 < len(value) < 200 and value in said and _MARKED_VALUE.search(said.replace(value, "\0")):
            return True
        named = f"{name} {value}" if len(value) < 40 and "/" not in value else name
        return not _stems(said).isdisjoint(_stems(named, 3))

    def did_not_find(self, value: object) -> bool:
        """Whether its error says that the thing which this value names is not there."""
        return "not there" in self.signs and value in self.said.replace("'", " ").split()

    def recurs_in(self, later: "Attempt") -> bool:
        """Whether the later one met the same error, perhaps about other values."""
        if self.error is None or later.error is None:
            return False
        if self.missing or later.missing:
            return self.error.name == later.error.name
        mine, theirs = _without_values(self.error.text), _without_values(later.error.text)
        return 3 * len(mine & theirs) >= 2 * max(len(mine), len(theirs))


@lru_cache(maxsize=1024)
def _without_values(error: str) -> frozenset[str]:
    return frozenset(filterfalse(_IN_A_VALUE.search, error.split()))


def _stems(text: str, shortest: int = 1) -> set[str]:
    return {part.removesuffix("s") for part in name_parts(text) if len(part) >= shortest}


def attempts_of(judged: Sequence[JudgedCall]) -> list[Attempt]:
    """A call that was refused is there too, though it tried nothing."""
    attempts = []
    for index, each in enumerate(judged):
        tries, turn = each.tries or _untold(each), -1 - index if each.call.turn is None else each.call.turn
        for one in tries:
            command, error = one.command, one.error
            doer = command.program if command else each.call.tool
            looks = (
                doer in _LOOKERS and command is not None and not command.prefix and command.traits.effect == "read_only"
            )
            attempts.append(attempt := Attempt(index, turn, each, command, one.worked, error, doer, looks))
            if error:
                attempt.said, attempt.signs = error.text, signs_in(error.text)
                attempt.missing = error.kind if error.kind in ("program", "module") else ""
    return attempts


def _untold(each: JudgedCall) -> list[Try]:
    if each.verdict == "failed":  # it was stopped, perhaps at a question
        return [Try(one, False) for one in each.commands or (None,)]
    is_refused = each.verdict == "denied" and not re.search(r"(?i)sibling|parallel", (each.call.result or "")[:80])
    return [Try(None, None)] * is_refused


def sequel(attempts: Sequence[Attempt], at: int, calls: int = LOOKAHEAD) -> list[Attempt]:
    """What the agent did once it had seen the error."""
    turn, last = attempts[at].turn, attempts[at].index + calls
    end = min(bisect_right(attempts, last, at, key=attrgetter("index")), at + 1 + 20 * LOOKAHEAD)
    return [
        one
        for one in attempts[at + 1 : end]
        if one.turn != turn and (one.command or one.judged.tool_class != "bookkeeping")
    ]
