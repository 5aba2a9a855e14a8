"""What follows from which programs a script runs and how they are joined. Scripts differ, but their shapes recur."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Final

from msgspec import Struct

from warmstart_schemas.terms import Effect, ToolClass
from warmstart_worker.session.shell.programs import DATABASE_CLIENTS, FILTERS, PAGE_FETCHERS
from warmstart_worker.session.shell.traits import Traits

_STRONGEST_FIRST: Final[tuple[ToolClass, ...]] = ("code", "research", "file")
_PASSES_ERRORS_ON: Final = FILTERS - {"wc", "cut"} | {"tee"}
_MOST_JUDGED: Final = 200
_LONGEST_REMEMBERED: Final = 12


class Shape(Struct, frozen=True, gc=False):
    """Of a long script, only the first 200 commands have a place in `decides` and `unless_blamed`."""

    programs: frozenset[str]
    actions: tuple[str, ...]
    """Each program with its subcommand, once."""
    tool_class: ToolClass
    effect: Effect
    fetches_pages: bool
    asks_a_database: bool
    passes_on_text: bool
    """Whether all of its commands do."""
    hides_a_status: bool
    """Whether a command could fail and the script still exit with 0."""
    decides: tuple[bool, ...]
    """For each command, whether its failure would be the script's: it ends a pipeline in the closing `&&` run."""
    unless_blamed: tuple[bool | None, ...]
    """For each command, True, or None if it may not have run or its errors could have gone unseen."""
    hidden_code: tuple[int, ...]
    """The commands that run code, and do not decide."""
    runners: tuple[int, ...]
    """The commands that are not mere readers, and whose errors are in sight."""


def shape_of(commands: tuple[Traits, ...]) -> Shape:
    return _remembered(commands) if len(commands) <= _LONGEST_REMEMBERED else _shape(commands)


def _shape(commands: tuple[Traits, ...]) -> Shape:
    programs, effects = frozenset([one.program for one in commands]), {one.effect for one in commands}
    outer = [action for one in commands if not one.nested for action in one.actions]
    classes = {one.tool_class for one in commands}
    judged = commands[:_MOST_JUDGED]
    decides, seen = _statuses(judged)
    return Shape(
        programs,
        tuple(dict.fromkeys(outer or [action for one in commands for action in one.actions])),
        next((one for one in _STRONGEST_FIRST if one in classes), "other"),
        "network" if "network" in effects else "write" if "write" in effects else "read_only",
        not PAGE_FETCHERS.isdisjoint(programs),
        not DATABASE_CLIENTS.isdisjoint(programs),
        bool(commands) and all(one.passes_on_text for one in commands),
        any(one.nested or one.operator not in ("", "&&") for one in commands),
        decides,
        seen,
        tuple([at for at, one in enumerate(judged) if not (decides[at] or one.nested) and _runs_code(one)]),
        tuple([at for at, one in enumerate(judged) if _can_be_heard(one)]),
    )


_remembered = lru_cache(maxsize=4096)(_shape)


def _runs_code(command: Traits) -> bool:
    return command.tool_class == "code" or command.runs_script


def _can_be_heard(command: Traits) -> bool:
    return not (command.passes_on_text or command.discards_errors or command.program == "tee")


def _statuses(commands: Sequence[Traits]) -> tuple[tuple[bool, ...], tuple[bool | None, ...]]:
    """`decides` and `unless_blamed`. Both go by what comes after a command, so this reads from the end."""
    decides: list[bool] = []
    seen: list[bool | None] = []
    reaches, following = True, "&&"
    # Errors go unseen into a file, through a filter such as `grep`, or to the background.
    in_background = lost_down_the_pipe = False
    for one in reversed(commands):
        reaches = reaches and (one.nested or following in ("&&", "|"))
        decides.append(reaches and not one.nested and following == "&&")
        is_silenced = one.discards_errors or (lost_down_the_pipe if one.merges_errors else in_background)
        seen.append(None if one.operator == "||" or (is_silenced and not decides[-1]) else True)
        following = following if one.nested else one.operator
        in_background = one.operator == "&"
        is_lost = lost_down_the_pipe or one.program not in _PASSES_ERRORS_ON
        lost_down_the_pipe = is_lost if one.operator == "|" else in_background
    return tuple(decides[::-1]), tuple(seen[::-1])
