"""Rewrites a call's arguments with a named slot in place of every value."""

import re
from collections.abc import Collection
from typing import Any, Final

from warmstart_worker.safety.showing import Screen, slot_for
from warmstart_worker.session.shell.programs import words
from warmstart_worker.session.words import name_parts

MAX_ARGUMENTS: Final = 16
_MAX_ITEMS: Final = 4
_MAX_DEPTH: Final = 4
# Enough for a real tool's arguments, and too few for a sentence.
_PROVISIONAL_NAME_WORDS, _PROVISIONAL_WORDS = 2, 8
_EDITOR_OPERATIONS: Final = words("view create str_replace insert undo_edit")
_TOOL_SELECTION = re.compile(r"select:[A-Za-z][\w,-]{0,200}", re.ASCII)


def draft_arguments(
    arguments: dict[str, Any], screen: Screen, tools: Collection[str] = ()
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A slot for each argument, and by argument what may be shown instead if other witnesses share it.

    A null in the first is for a name that always needs them. `tools` are those that the session called.
    """
    slots: dict[str, Any] = {}
    proposals: dict[str, Any] = {}
    allowance = _PROVISIONAL_WORDS
    for name, value in list(arguments.items())[:MAX_ARGUMENTS]:
        if value is None or not screen.name(name):
            continue
        if name == "command" and isinstance(value, str) and value in _EDITOR_OPERATIONS:
            slots[name] = value
            continue
        slot = [slot_for(name)] if isinstance(value, list) else slot_for(name)
        proposal = _propose(name, value, screen, tools)
        allowance -= (size := len(name_parts(name)))
        if size <= _PROVISIONAL_NAME_WORDS and allowance >= 0:
            slots[name] = slot
        else:
            slots[name], proposal = None, slot if proposal is None else proposal
        if proposal is not None:
            proposals[name] = proposal
    return slots, proposals


def _propose(name: str, value: Any, screen: Screen, tools: Collection[str]) -> Any:
    if isinstance(value, str) and _TOOL_SELECTION.fullmatch(value):
        named = value.removeprefix("select:").split(",")
        return value if all(tool in tools and screen.name(tool) for tool in named) else None
    if not isinstance(value, (dict, list)):
        return value if _is_literal(name, value, screen) else None
    if isinstance(value, dict) or (value and isinstance(value[0], dict)):
        shape = _shape(name, value, screen, 0)
        return None if isinstance(shape, str) or shape == [slot_for(name)] else shape
    return value if len(value) <= _MAX_ITEMS and all(_is_literal(name, item, screen) for item in value) else None


def _is_literal(name: str, value: object, screen: Screen) -> bool:
    """Words with spaces between are the task's own, unless an error shows them to be a choice."""
    return screen.value(name, value) and " " not in str(value)


def _shape(name: str, value: Any, screen: Screen, depth: int) -> Any:
    """Nested values are always slots, so that sessions which used the same fields propose the same thing."""
    if depth < _MAX_DEPTH and isinstance(value, list) and value:
        return [_shape(name, value[0], screen, depth + 1)]
    is_struct = isinstance(value, dict) and 0 < len(value) <= MAX_ARGUMENTS
    if depth < _MAX_DEPTH and is_struct and all(map(screen.field, value)):
        # Only the first few fields go deeper, which bounds a draft's size.
        fields = enumerate(sorted(value.items()))
        return {
            key: _shape(key, one, screen, depth + 1 if at < _MAX_ITEMS else _MAX_DEPTH) for at, (key, one) in fields
        }
    return slot_for(name)
