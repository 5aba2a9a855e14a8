"""Recognises a harmless-sounding tool that its arguments ask to destroy something."""

import shlex
from functools import lru_cache
from typing import Any, Final, Literal

from warmstart_worker.safety.destructive import commands_destroy
from warmstart_worker.safety.destructive_text import code_destroys, patch_destroys, query_destroys
from warmstart_worker.session.shell.parser import parse
from warmstart_worker.session.shell.programs import SUBCOMMAND_DEPTH, words
from warmstart_worker.session.tools import plain_name
from warmstart_worker.session.verbs import DESTROYING
from warmstart_worker.session.words import name_parts

_Role = Literal["selector", "command", "query", "code", "patch", "switch"]

_NOUNS: Final[dict[_Role, frozenset[str]]] = {
    "command": words("command commands cmd subcommand keystrokes chars"),
    "query": words("sql query q statement statements queries cypher"),
    "selector": words("action method operation op verb mode type tool function"),
    "code": words("code script"),
    "patch": words("patch diff"),
}
_PROGRAM_TEXT_NOUNS: Final = words("source input program cell data text expression")
_FEEDS_INPUT: Final = words("writestdin process bgprocess computer")
_MAX_DEPTH: Final = 6


def arguments_destroy(tool: str, runs_code: bool, arguments: dict[str, Any], depth: int = 0) -> bool:
    """Looks at every argument, in any letter case and in nested objects, by what its name says that it holds."""
    name = plain_name(tool)
    for key, value in arguments.items():
        role = _role(name, runs_code, key[:100])
        if isinstance(value, (dict, list)) and depth < _MAX_DEPTH:
            for item in value if isinstance(value, list) else (value,):
                if isinstance(item, dict) and arguments_destroy(tool, runs_code, item, depth + 1):
                    return True
        if role and _destroys(name, role, value):
            return True
    return False


@lru_cache(maxsize=8192)
def _role(tool: str, runs_code: bool, key: str) -> _Role | None:
    parts = list(name_parts(key))
    if len(parts) > 1 and parts[-1] in ("name", "line", "text"):  # as in `tool_name` and `command_line`
        parts.pop()
    noun = parts[-1] if parts else ""
    if parts == ["force"] or not DESTROYING.isdisjoint(parts[:1]):
        return "switch"
    if noun == "name" and "tool" in tool:
        return "selector"
    if noun == "args" and tool in SUBCOMMAND_DEPTH:
        return "command"
    if noun in _PROGRAM_TEXT_NOUNS:
        return "code" if runs_code or tool in _FEEDS_INPUT else "patch" if "patch" in tool else None
    role = next((role for role, nouns in _NOUNS.items() if noun in nouns), None)
    return None if role == "query" and "search" in tool else role


def _destroys(tool: str, role: _Role, value: object) -> bool:
    if role == "switch":
        return value is True or value == "true"
    if isinstance(value, list):
        items = [item for item in value if isinstance(item, str)]
        return _destroys(tool, role, "\n".join(items)) or (role == "command" and _runs(tool, shlex.join(items)))
    if not isinstance(value, str):
        return False
    if role == "selector":
        return not DESTROYING.isdisjoint(name_parts(value))
    if role == "command":
        return _runs(tool, value) or code_destroys(value)
    return {"query": query_destroys, "code": code_destroys, "patch": patch_destroys}[role](value)


def _runs(tool: str, command: str) -> bool:
    """A tool named after a program, such as `git`, is handed the rest of its command line."""
    return commands_destroy(parse(f"{tool} {command}\n{command}" if tool in SUBCOMMAND_DEPTH else command))
