"""A call's arguments as one flat map, so that a tool's and a command's are compared in the same way."""

from typing import Any, Final

from warmstart_worker.session.shell.flags import takes_value
from warmstart_worker.session.shell.parser import Command

_MOST_FIELDS: Final = 60


def fields_of(arguments: dict[str, Any], path: str = "", depth: int = 3) -> dict[str, Any]:
    """By path, as in `cards[].amount`. Under a list, a path has a tuple of values."""
    fields: dict[str, Any] = {}
    for key, value in list(arguments.items())[:_MOST_FIELDS]:
        if isinstance(value, dict) and value and depth:
            fields |= fields_of(value, f"{path}{key}.", depth - 1)
        elif isinstance(value, list) and value and depth and all(isinstance(item, dict) for item in value):
            for item in value[:_MOST_FIELDS]:
                for name, inner in fields_of(item, f"{path}{key}[].", depth - 1).items():
                    fields[name] = (*fields.get(name, ()), inner)
        elif value is not None:
            fields[path + key + "." * (path + key).isdecimal()] = value  # a bare number stands for an operand
    return fields


def key_of(path: str) -> str:
    return "" if path.isdecimal() else path.rpartition(".")[2]


def first_change(old: Any, new: Any) -> tuple[Any, Any]:
    if not (isinstance(old, list | tuple) and isinstance(new, list | tuple)):
        return old, new
    gone = [item for item in old[:_MOST_FIELDS] if item not in new]
    come = [item for item in new[:_MOST_FIELDS] if item not in old]
    return (gone[0], come[0]) if gone and come else (str(old), str(new) + "\n")


def options_of(command: Command, other: Command) -> dict[str, Any]:
    """Flags with their values, or None, and operands by their number. Words that the other lacks belong together."""
    options: dict[str, Any] = {}
    skipped, owner = command.traits.subcommand_positions, ""
    for at, word in enumerate(command.arguments[:_MOST_FIELDS]):
        if at in skipped and word in other.arguments:
            continue
        if word[:1] == "-" and len(word) > 1 and not word[1:].isdecimal():
            flag, equals, value = word.partition("=")
            options[flag] = value if equals else None
            is_new = not equals and word != "--" and set(command.arguments[at : at + 2]).isdisjoint(other.arguments)
            owner = flag if is_new or takes_value(command.program, word) else ""
        else:
            options[owner or str(at)], owner = word, ""
    numbers = iter(range(len(options)))
    return {str(next(numbers)) if name.isdecimal() else name: value for name, value in options.items()}


def aligned(old: dict[str, Any], new: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Without the operands that both have. One may have moved, or been taken for the value of a flag before it."""
    kept = {value for value in old.values() if value} & set(new.values())
    operands = [{value for name, value in side.items() if name.isdecimal()} for side in (old, new)]

    def rest(side: dict[str, Any], other: set[Any]) -> dict[str, Any]:
        left = [value for name, value in side.items() if name.isdecimal() and value not in kept]
        flags = {name: None if value in other else value for name, value in side.items() if not name.isdecimal()}
        return flags | {str(number): value for number, value in enumerate(left)}

    return rest(old, operands[1]), rest(new, operands[0])
