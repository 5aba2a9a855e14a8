"""Chooses the calls that stand for a session, and finds which of them had to wait for which."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Final

from msgspec import Struct

from warmstart_schemas.limits import MAX_RESULT_CHARS, MAX_TEMPLATE_STEPS
from warmstart_worker.mining.drafting.literals import TOOL_NAME, is_plain_literal
from warmstart_worker.mining.judging.calls import JudgedCall
from warmstart_worker.mining.judging.destructive import SELECTOR_KEYS
from warmstart_worker.mining.judging.tools import TOOL_LOADERS, plain_name
from warmstart_worker.mining.shell.command_traits import SCRIPT, actions_of, shown_commands
from warmstart_worker.mining.shell.parser import Command

_MAX_KINDS: Final = 200
_MAX_TRIES: Final = 8
_MAX_CALLS_BETWEEN: Final = 12
# A result this long has probably lost its middle, and a value with it.
_CUT_RESULT_CHARS: Final = MAX_RESULT_CHARS * 9 // 10
_MAX_VALUES: Final = 16
_OPERATION_WORTH: Final = 0.5


class Choice(Struct, frozen=True, gc=False):
    """A call that can be a step."""

    index: int
    actions: tuple[str, ...]
    commands: Sequence[Command]
    covers: frozenset[str]
    """Its actions, and the operation it selects in a tool that has several."""


def choose_steps(judged: Sequence[JudgedCall]) -> list[Choice]:
    """Up to ten calls, in order, each taken for adding the most of what the session did and the others do not show."""
    kinds: dict[tuple[tuple[str, ...], str], list[int]] = {}
    for index, each in enumerate(judged):
        if each.verdict == "ok" and each.actions:
            kinds.setdefault((each.actions, _operation(each)), []).append(index)
    uses: Counter[str] = Counter()
    for (actions, _), indexes in kinds.items():
        for action in actions:
            uses[action] += len(indexes)
    # What a session did often, others like it will do too; but the tenth use says less than the second.
    worth = {action: count**0.5 * (0.5 if action == SCRIPT else 1) for action, count in uses.items()}
    commonest = sorted(kinds.items(), key=lambda kind: -len(kind[1]))[:_MAX_KINDS]
    waiting = [
        (frozenset((*actions, operation)) - {""}, indexes, operation) for (actions, operation), indexes in commonest
    ]
    worth |= {operation: _OPERATION_WORTH for _, _, operation in waiting if operation}

    chosen: list[Choice] = []
    covered: set[str] = set()
    while len(chosen) < MAX_TEMPLATE_STEPS and (waiting := [kind for kind in waiting if not kind[0] <= covered]):
        best = max(waiting, key=lambda kind: (_gain(kind[0], covered, worth), -kind[1][0]))
        waiting.remove(best)
        choice = _first_usable(judged, best[1], best[2])
        if choice and not choice.covers <= covered:
            chosen.append(choice)
            covered |= choice.covers
    return sorted(chosen, key=lambda choice: choice.index)


def _gain(covers: frozenset[str], covered: set[str], worth: dict[str, float]) -> float:
    # Rounded, because the order of a set, and so of this sum, differs between processes.
    return round(sum([worth[action] for action in covers - covered]), 6)


def _operation(judged: JudgedCall) -> str:
    if judged.shell_input is None:
        for key in SELECTOR_KEYS:
            value = judged.call.arguments.get(key)
            if isinstance(value, str) and is_plain_literal(value, ()):
                return f"{judged.call.tool}={value}"
    return ""


def _first_usable(judged: Sequence[JudgedCall], indexes: list[int], operation: str) -> Choice | None:
    for index in indexes[:_MAX_TRIES]:
        each = judged[index]
        if TOOL_NAME.fullmatch(each.call.tool) and not each.destroys and each.effect != "destructive":
            commands = shown_commands(each.commands)
            actions = actions_of(commands) if commands else each.actions
            if actions:
                return Choice(index, actions, commands, frozenset((*actions, operation)) - {""})
    return None


def latest_dependency(judged: Sequence[JudgedCall], chosen: Sequence[Choice], position: int) -> int:
    """The position of the latest earlier step that this one cannot share a turn with, or -1."""
    step = judged[chosen[position].index]
    if step.effect != "read_only":
        return position - 1
    values = [value for value, _ in zip(_values(step), range(_MAX_VALUES), strict=False)]
    end = chosen[position].index
    for earlier in reversed(range(position)):
        start = chosen[earlier].index
        if chosen[position].index - start > _MAX_CALLS_BETWEEN:
            return earlier
        if any(_must_follow(step, values, judged[index]) for index in range(start, end)):
            return earlier
        end = start
    return -1


def _must_follow(step: JudgedCall, values: list[str], earlier: JudgedCall) -> bool:
    if earlier.tool_class == "bookkeeping":
        return False
    if earlier.effect != "read_only" or plain_name(earlier.call.tool) in TOOL_LOADERS:
        return True
    if step.call.turn is not None and step.call.turn == earlier.call.turn:
        return False
    result = earlier.call.result or ""
    if values and len(result) >= _CUT_RESULT_CHARS:
        return True
    found = [value for value in values if value in result]
    # A value that the earlier call was itself given did not come from its result.
    return bool(found) and not set(_values(earlier)).issuperset(found)


def _values(judged: JudgedCall) -> Iterator[str]:
    """The parts of a call's arguments that it could have learnt from an earlier result."""
    pending: list[object] = [word for command in judged.commands for word in command.arguments if word[:1] != "-"]
    if not judged.shell_input:
        pending = list(judged.call.arguments.values())
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
        elif isinstance(value, str | int) and not isinstance(value, bool):
            name = str(value)[-200:].rstrip("/").rpartition("/")[2]
            if len(name) >= 2:
                yield name
