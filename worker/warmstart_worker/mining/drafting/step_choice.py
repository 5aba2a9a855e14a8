"""Chooses the calls that stand for a session, and finds which of them had to wait for which."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final

from msgspec import Struct

from warmstart_schemas.limits import MAX_RESULT_CHARS, MAX_TEMPLATE_STEPS
from warmstart_worker.safety.advisable import asks_of_commands
from warmstart_worker.safety.showing import Screen
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.shell.command_traits import SCRIPT, actions_of, shown_commands
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.tools import TOOL_LOADERS, plain_name

_MAX_KINDS: Final = 200
_MAX_TRIES: Final = 8
_MAX_CALLS_BETWEEN: Final = 12
# A result this long has probably lost its middle, and a value with it.
_CUT_RESULT_CHARS: Final = MAX_RESULT_CHARS * 9 // 10
_MAX_VALUES: Final = 16
SELECTOR_KEYS: Final = ("command", "action", "method", "operation", "op", "subcommand", "verb", "mode", "tool_name")

_Kind = tuple[tuple[str, ...], str]
"""A call's actions, and the operation it selects in a tool that has several."""


class ChosenCall(Struct, frozen=True, gc=False):
    """A call that can be a step."""

    index: int
    actions: tuple[str, ...]
    commands: Sequence[Command]


def choose_steps(judged: Sequence[JudgedCall], screen: Screen) -> list[ChosenCall]:
    """Up to ten calls, in order, each taken for adding the most of what the session did and the others do not show."""
    kinds: dict[_Kind, list[int]] = {}
    for index, each in enumerate(judged):
        if each.actions and each.worked:
            kinds.setdefault((each.actions, "" if each.shell_input else _operation(each, screen)), []).append(index)
    worth = _worth(kinds)
    commonest = sorted(kinds, key=lambda kind: -len(kinds[kind]))[:_MAX_KINDS] if len(kinds) > _MAX_KINDS else kinds
    # A kind's gain only falls as others are chosen, so it is worked out again only when it comes to the top.
    waiting = [(-_gain(kind, worth), kinds[kind][0], kind) for kind in commonest]
    heapq.heapify(waiting)
    chosen: dict[int, ChosenCall] = {}
    while waiting and len(chosen) < MAX_TEMPLATE_STEPS:
        promised, first, kind = heapq.heappop(waiting)
        if not (gain := _gain(kind, worth) if chosen else -promised):
            continue
        if gain < -promised:
            heapq.heappush(waiting, (-gain, first, kind))
        elif (choice := _first_usable(judged, kinds[kind], screen)) and _gain((choice.actions, kind[1]), worth):
            chosen[choice.index] = choice
            for shown in (*choice.actions, kind[1]):
                worth[shown] = 0
    return [chosen[index] for index in sorted(chosen)]


def _worth(kinds: dict[_Kind, list[int]]) -> dict[str, float]:
    """What a session did often, others like it will do too; but the tenth use says less than the second."""
    uses: dict[str, int] = {}
    for (actions, operation), indexes in kinds.items():
        for action in (*actions, operation):
            uses[action] = uses.get(action, 0) + len(indexes)
    return {action: count**0.5 * (0.5 if action == SCRIPT else 1) for action, count in uses.items()} | {"": 0}


def _gain(kind: _Kind, worth: dict[str, float]) -> int:
    """In millionths, so that sums which differ only by rounding tie, and the earlier call wins."""
    actions, operation = kind
    gain = worth[operation]
    for action in actions:
        gain += worth.get(action, 0)
    return round(gain * 1e6)


def _operation(judged: JudgedCall, screen: Screen) -> str:
    arguments = judged.call.arguments
    for key in SELECTOR_KEYS:
        if isinstance(value := arguments.get(key), str) and screen.value("", value) and " " not in value:
            return f"{judged.call.tool}={value}"
    return ""


def _first_usable(judged: Sequence[JudgedCall], indexes: list[int], screen: Screen) -> ChosenCall | None:
    for index in indexes[:_MAX_TRIES]:
        each = judged[index]
        # A template is named after its actions, so they must be fit to show even where the command has a slot.
        names = [word for action in each.actions if each.shell_input and action != SCRIPT for word in action.split()]
        if all(map(screen.name, (each.call.tool, *names))) and not each.destroys and each.effect != "destructive":
            commands = shown_commands(each.commands) if len(each.commands) > 1 else each.commands
            if asks_of_commands(each.commands) is not None:
                return ChosenCall(index, actions_of(commands) if commands else each.actions, commands)
    return None


def latest_dependency(judged: Sequence[JudgedCall], chosen: Sequence[ChosenCall], position: int) -> int:
    """The position of the latest earlier step that this one cannot share a turn with, or -1."""
    step = judged[chosen[position].index]
    if not position or step.effect != "read_only" or judged[chosen[position - 1].index].effect != "read_only":
        return position - 1
    values = list(islice(_values(step), _MAX_VALUES))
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
