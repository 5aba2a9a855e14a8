"""A session as a run of attempts: each command of a shell call, and each other call."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import filterfalse
from typing import Final

from msgspec import Struct

from warmstart.results import ErrorLine
from warmstart_worker.safety.advisable import CALLS_UNKNOWN
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.shell.command_traits import READERS, effect_of
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import PROGRAMS, SCENE_SETTERS
from warmstart_worker.session.words import name_parts

# Further on, a success says more about the rest of the work than about this error.
LOOKAHEAD: Final = 12

_OWN_WORK = re.compile(
    r"assertion|^assert |^(?:--- )?fail(?:ed)?(?::| \S+::|$)|\btests? (?:\w+ )?fail|\d+ fail"
    r"|exit(?:ed with)? (?:code|status)|returned an error code|^make\S*: \*\*\* \["
    r"|^(?:syntax|indentation|name|index|key|zerodivision|reference|unboundlocal|type|attribute|value)error"
    r"|keyboardinterrupt|^\S+[:(]\d+[:,]\d+\)?: (?:fatal )?error(?!: \S+: no such file)"
)
_ABSENT = re.compile(r"(?i)not found|does not exist|no such")
_IN_A_VALUE = re.compile(r"[\d/]")


class Attempt(Struct, frozen=True, gc=False):
    """One try at something, in call number `index`."""

    index: int
    judged: JudgedCall
    command: Command | None
    worked: bool | None
    error: ErrorLine | None
    is_a_look: bool = False
    """Whether it only prints files or the like. Most attempts do, and none of them is a fix."""

    @property
    def edits(self) -> bool:
        return self.judged.edits(self.command)

    @property
    def said(self) -> str:
        return self.error.text if self.error else ""

    @property
    def found_nothing(self) -> bool:
        return _ABSENT.search(self.said) is not None

    @property
    def is_missing_something(self) -> bool:
        return self.error is not None and self.error.kind in ("program", "module")

    @property
    def failed_in_own_code(self) -> bool:
        """Whether it ran as far as a failing test, or a fault in what the agent was writing."""
        runs_code = self.command is not None or self.judged.tool_class == "code"
        if not runs_code or self.error is None or self.is_missing_something:
            return False
        return self.error.kind == "tests" or _OWN_WORK.search(self.error.text.lower()) is not None

    @property
    def is_rejected(self) -> bool:
        """Whether the program would not take one of its arguments at all."""
        rejects = CALLS_UNKNOWN.search(self.said) is not None
        return rejects and self.command is not None and any(map(self.blames, self.command.arguments))

    def blames(self, name: str, value: object = "") -> bool:
        """Whether its error speaks of this argument, by its name, its value or a word of either."""
        said, value = self.said.lower(), str(value).lower()
        if 1 < len(value) < 200 and value in said and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", said):
            return True
        spoken = {part.removesuffix("s") for part in name_parts(said)}
        named = name_parts(f"{name} {value if len(value) < 40 and '/' not in value else ''}")
        return any(part.removesuffix("s") in spoken for part in named if len(part) > 2)

    def did_not_find(self, value: object) -> bool:
        """Whether its error says that the thing which this value names is not there."""
        return isinstance(value, str) and value in self.said.replace("'", " ").split() and self.found_nothing

    def recurs_in(self, later: "Attempt") -> bool:
        """Whether the later one met the same error, perhaps about other values."""
        if self.error is None or later.error is None:
            return False
        if self.is_missing_something or later.is_missing_something:
            return self.error.name == later.error.name
        mine, theirs = _without_values(self.error.text), _without_values(later.error.text)
        return 3 * len(mine & theirs) >= 2 * max(len(mine), len(theirs))


@lru_cache(maxsize=1024)
def _without_values(error: str) -> frozenset[str]:
    return frozenset(filterfalse(_IN_A_VALUE.search, error.split()))


def attempts_of(judged: Sequence[JudgedCall]) -> list[Attempt]:
    """A call that was refused is there too, though it tried nothing."""
    attempts = []
    for index, each in enumerate(judged):
        attempts += [
            Attempt(index, each, one.command, one.worked, one.error, _looks(one.command)) for one in each.tries
        ]
        if each.verdict == "failed" and not each.tries:  # it was stopped, perhaps at a question
            attempts += [Attempt(index, each, one, False, None) for one in each.commands or (None,)]
        if each.verdict == "denied" and not re.search(r"(?i)sibling|parallel", (each.call.result or "")[:80]):
            attempts.append(Attempt(index, each, None, None, None))
    return attempts


def _looks(command: Command | None) -> bool:
    if command is None or command.prefix or PROGRAMS.get(command.program) not in READERS:
        return False
    return command.program not in SCENE_SETTERS and effect_of([command]) == "read_only"


def sequel(attempts: Sequence[Attempt], at: int, calls: int = LOOKAHEAD) -> Iterator[Attempt]:
    """What the agent did once it had seen the error."""
    failure = attempts[at]
    turn = failure.judged.call.turn
    for later in attempts[at + 1 : at + 1 + 20 * LOOKAHEAD]:
        if later.index > failure.index + calls:
            return
        same_turn = later.index == failure.index or (turn is not None and later.judged.call.turn == turn)
        if not same_turn and (later.command or later.judged.tool_class != "bookkeeping"):
            yield later
