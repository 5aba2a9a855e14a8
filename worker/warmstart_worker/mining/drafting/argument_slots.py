"""Rewrites a call's arguments with a named slot in place of every value."""

import re
from collections.abc import Collection
from typing import Any, Final

from warmstart_worker.mining.drafting import literals
from warmstart_worker.mining.shell.programs import words

USUAL_NAMES: Final = words(
    """command cmd commands CommandLine script keystrokes input code action description timeout workdir cwd path
    file_path filePath content file_text old_string new_string old_str new_str pattern glob offset limit query url"""
)
"""Argument names so widespread that they need no other session's word."""

_EDITOR_OPERATIONS: Final = words("view create str_replace insert undo_edit")

MAX_ARGUMENTS: Final = 16
_MAX_ITEMS: Final = 4
_MAX_DEPTH: Final = 4
# A longer name could be a sentence, so it waits for other sessions.
_UNVOUCHED_NAME_WORDS: Final = 3
_UNVOUCHED_NAME_CHARS: Final = 24
_TOOL_SELECTION = re.compile(r"select:[A-Za-z][\w,-]{0,200}", re.ASCII)


def draft_arguments(
    arguments: dict[str, Any], personal: Collection[str], tools: Collection[str] = ()
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What may be shown at once, and by argument what may be shown if other sessions share it.

    A null in the first keeps an argument's place until then. `tools` are those that the session called.
    """
    safe: dict[str, Any] = {}
    proposals: dict[str, Any] = {}
    for name, value in arguments.items():
        read = literals.read_name(name)
        if value is None or not read.is_identifier or (read.rare_parts and literals.is_private_name(name, personal)):
            continue
        if name == "command" and isinstance(value, str) and value in _EDITOR_OPERATIONS:
            safe[name] = value
            continue
        plain = [read.slot] if isinstance(value, list) else read.slot
        proposal = _propose(name, value, personal, tools)
        if len(name) <= _UNVOUCHED_NAME_CHARS and len(read.parts) <= _UNVOUCHED_NAME_WORDS:
            safe[name] = plain
        else:
            safe[name], proposal = None, plain if proposal is None else proposal
        if proposal is not None:
            proposals[name] = proposal
        if len(safe) >= MAX_ARGUMENTS:
            break
    return safe, proposals


def is_schema_key(key: str, personal: Collection[str]) -> bool:
    """Whether a nested key names a field. In a map, the keys are data: names, codes, ids."""
    return literals.read_name(key).is_field and key.lower() not in personal


def _propose(name: str, value: Any, personal: Collection[str], tools: Collection[str]) -> Any:
    if isinstance(value, str) and _TOOL_SELECTION.fullmatch(value):
        return value if all(tool in tools for tool in value.removeprefix("select:").split(",")) else None
    if not isinstance(value, (dict, list)):
        return value if _is_literal(name, value, personal) else None
    if isinstance(value, dict) or (value and isinstance(value[0], dict)):
        shape = _shape(name, value, personal, 0)
        return None if isinstance(shape, str) or shape == [literals.read_name(name).slot] else shape
    return value if len(value) <= _MAX_ITEMS and all(_is_literal(name, item, personal) for item in value) else None


def _is_literal(name: str, value: object, personal: Collection[str]) -> bool:
    if isinstance(value, str):
        return not literals.read_name(name).holds_data and literals.is_plain_literal(value, personal)
    return isinstance(value, bool) or (isinstance(value, int) and literals.is_setting(name, value))


def _shape(name: str, value: Any, personal: Collection[str], depth: int) -> Any:
    """Nested values are always slots, so that sessions which used the same fields propose the same thing."""
    if depth < _MAX_DEPTH and isinstance(value, list) and value:
        return [_shape(name, value[0], personal, depth + 1)]
    is_struct = isinstance(value, dict) and 0 < len(value) <= MAX_ARGUMENTS
    if depth < _MAX_DEPTH and is_struct and all(is_schema_key(key, personal) for key in value):
        # Only the first few fields go deeper, which bounds a draft's size.
        return {
            key: _shape(key, item, personal, depth + 1 if at < _MAX_ITEMS else _MAX_DEPTH)
            for at, (key, item) in enumerate(sorted(value.items()))
        }
    return literals.read_name(name).slot
