"""Pieces as the steps that agents read."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from itertools import groupby, pairwise
from typing import Any, Final

from msgspec.structs import replace

from warmstart_schemas.claims import COMMAND_MARK, Piece
from warmstart_schemas.items import SLOT, Step
from warmstart_worker.kinds.template.moves import PATH_KEYS

MORE: Final = "<more>"
"""Stands for lines or words that are left out."""

SOME_EDIT: Final = "<edit>"
"""Stands for a command that changed the files after it, where witnesses did so in different ways."""

_LONGEST_INLINE: Final = 60
_DIFF_HEADER_LINES: Final = 3
_NAME_PARTS: Final = 5
_TASK_WORDS: Final = 7
_LONGEST_NAME: Final = 64
_NOT_IN_NAMES = re.compile(r"[^a-z0-9_]+")
_TABLE = re.compile(r"(?i)\b(?:from|join)\s+([a-z_]\w{2,})")


def texts_of(piece: Piece) -> list[str]:
    return [piece.command] if piece.command else [*_leaves(piece.arguments)]


def changed_text(arguments: dict[str, Any]) -> tuple[str, str] | None:
    """The names of an edit's old text and its new one."""
    pairs = ((key, f"new{key[3:]}") for key in arguments if key.startswith("old"))
    return next((keys for keys in pairs if all(isinstance(arguments.get(key), str) for key in keys)), None)


def with_command(value: Any, command: str) -> Any:
    if isinstance(value, dict):
        return {key: with_command(item, command) for key, item in value.items()}
    if isinstance(value, list):
        return [with_command(item, command) for item in value]
    return command if value == COMMAND_MARK else value


def runnable(pieces: Sequence[Piece]) -> list[Piece]:
    """Less any run of a script whose writing is not shown: the next session will not find it there."""
    written = {
        path.rpartition("/")[2] for one in pieces if one.role == "edit" and not is_only_named(one) for path in one.paths
    }
    return [piece for piece in pieces if piece.role != "run" or written.issuperset(piece.paths)]


def only_named(edit: Piece) -> Piece:
    """Without what it wrote."""
    if edit.command:
        return replace(edit, command=f"{SOME_EDIT} {' '.join(edit.paths)}")
    return replace(edit, arguments={next((key for key in PATH_KEYS if key in edit.arguments), "path"): edit.paths[0]})


def is_only_named(edit: Piece) -> bool:
    return edit.command.startswith(SOME_EDIT) if edit.command else [*edit.arguments.values()] == [*edit.paths[:1]]


def steps_of(pieces: Sequence[Piece]) -> list[Step]:
    """A step for each call. One that reaches beyond the workspace is a step of its own, so that it can be left out."""
    steps = []
    for (_, needs_type, _), group in groupby(pieces, _step_key):
        some = list(group)
        while some and some[-1].role == "scene" and some[-1].command:
            some.pop()
        if some:
            steps.append(_step(some, needs_type))
    return steps


def _step_key(piece: Piece) -> tuple[int, bool, object]:
    return piece.call, piece.reach == "beyond", piece.command.startswith(SOME_EDIT) and piece.paths


def name_of(pieces: Sequence[Piece], steps: Sequence[Step]) -> tuple[str, str]:
    """A name to type and a sentence to read, from nothing but what the steps show."""
    shown = "\n".join(step.label for step in steps)
    deeds = [_deed(piece, shown) for piece in pieces if piece.role != "scene"]
    deeds = list(dict.fromkeys(filter(None, deeds))) or ["run a command"]
    name = _NOT_IN_NAMES.sub("-", "-".join(deeds[:_NAME_PARTS]).lower()).strip("-")
    said = ", then ".join(filter(None, (", ".join(deeds[:-1]), deeds[-1])))
    sentence = f"{said[0].upper()}{said[1:]}." if said.startswith(("edit", "query")) else f"Run {said}."
    return name[:_LONGEST_NAME].rstrip("-"), sentence


def name_of_task(task: str) -> str:
    """A whole example is best known by what was asked."""
    words = _NOT_IN_NAMES.sub(" ", SLOT.sub(" ", task.lower())).split()
    return "-".join(words[:_TASK_WORDS])[:_LONGEST_NAME].rstrip("-") if len(words) > 1 else ""


def _deed(piece: Piece, shown: str) -> str:
    if piece.role == "edit":
        names = (path.rpartition("/")[2] for path in piece.paths if path in shown and not SLOT.search(path))
        return f"edit {next(names, '')}".strip()
    if tables := _TABLE.findall(" ".join(texts_of(piece))) if piece.role == "query" else ():
        return f"query {' and '.join(list(dict.fromkeys(tables))[:2])}"
    if not piece.command:
        return piece.tool.rpartition("__")[2]
    return " ".join(word.rpartition("/")[2] for word in piece.action.split() if word in shown)


def _step(pieces: Sequence[Piece], needs_type: bool) -> Step:
    first, main = pieces[0], next((piece for piece in pieces if piece.effect != "read_only"), pieces[-1])
    if first.command:
        label = first.command
        for before, piece in pairwise(pieces):
            needs_a_line = "\n" in before.command or " #" in before.command or piece.operator == "\n"
            label += ("\n" if needs_a_line else " && " if piece.operator == "&&" else "; ") + piece.command
        arguments = with_command(first.arguments, label)
    else:
        label, arguments = _label(first.tool, first.arguments), first.arguments
    result = pieces[-1].result
    return Step(
        first.tool, arguments, result or "<output>", main.effect, label + f"\n-> {result}" * bool(result), needs_type
    )


def _label(tool: str, arguments: dict[str, Any]) -> str:
    """Code and queries are shown as they are, since escapes would make them hard to read and to copy."""
    path = next((arguments[key] for key in PATH_KEYS if isinstance(arguments.get(key), str)), "")
    if keys := changed_text(arguments):
        old, new = (arguments[key].splitlines() for key in keys)
        marked = [*unified_diff(old, new, n=len(old), lineterm="")][_DIFF_HEADER_LINES:]
        return "\n".join([f"{tool} {path}:", *marked]) if marked else f"{tool} {path}"
    texts = [key for key, value in arguments.items() if isinstance(value, str) and " " in value.strip()]
    longest = max(texts, key=lambda key: len(arguments[key]), default=None)
    if longest and len(arguments[longest]) <= _LONGEST_INLINE and "\n" not in arguments[longest]:
        longest = None
    rest = ", ".join(
        f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in arguments.items() if key != longest
    )
    if longest is None:
        return f"{tool}({rest})"
    text: str = arguments[longest].strip("\n")
    return f"{tool}{f'({rest})' * bool(rest)}:" + ("\n" if "\n" in text else " ") + text


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield str(value)
