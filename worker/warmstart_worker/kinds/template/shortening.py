"""Cuts an example down to size. Of a long patch, the files' names and a few lines will do."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, Final

from msgspec.structs import replace

from warmstart.rendering import briefing_tokens
from warmstart_schemas.claims import Piece
from warmstart_schemas.items import Step, Template
from warmstart_schemas.limits import MAX_TEMPLATE_CHARS, MAX_TEMPLATE_STEPS
from warmstart_worker.kinds.template.wording import MORE, changed_text, runnable, steps_of, texts_of

_SHORTEST: Final = 100
_LEAST_ROOM: Final = 400
_LEFT_FOR_LINES: Final = 150  # tokens, for lessons and commands
_OVERHEAD: Final = 12  # of a piece: its number, its tool's name and the like
_MOST_ITEMS: Final = 4


def without_what_stays(arguments: dict[str, Any]) -> dict[str, Any]:
    """An edit's old and new text, less the lines that both open or close with, but for one that shows the place."""
    if not (keys := changed_text(arguments)):
        return arguments
    old, new = (arguments[key].split("\n") for key in keys)
    start = max(_alike(old, new) - 1, 0)
    end = max(_alike(old[:start:-1], new[:start:-1]) - 1, 0)
    return arguments | {
        key: "\n".join(text[start : len(text) - end]) for key, text in zip(keys, (old, new), strict=True)
    }


def _alike(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def steps_within(pieces: Sequence[Piece], heading: str, budget: int) -> list[Step]:
    """Cut to fit a briefing here, where it is known what matters. The client could only drop the last steps."""
    room, most = MAX_TEMPLATE_CHARS, budget - _LEFT_FOR_LINES if budget > 4 * _LEFT_FOR_LINES else budget
    while True:
        steps = steps_of(runnable(shortened(pieces, room)))[:MAX_TEMPLATE_STEPS]
        template = Template(id="", name="", description="", task_type="", steps=steps, heading=heading)
        if (tokens := briefing_tokens(template, [])) <= most or room <= _LEAST_ROOM:
            return steps
        room = max(_LEAST_ROOM, min(room, sum(len(step.label) for step in steps)) * most // tokens - _SHORTEST)


def shortened(pieces: Sequence[Piece], room: int) -> tuple[Piece, ...]:
    """Edits give way first, the longest most. If their shortest forms do not fit, the last of them go."""
    pieces = list(pieces)
    while True:
        sizes = [(len(text), piece.role == "edit") for piece in pieces for text in texts_of(piece)]
        left = room - sum(_OVERHEAD + len(piece.result) for piece in pieces)
        if sum(size for size, _ in sizes) <= left:
            return tuple(pieces)
        edits, others = ([size for size, is_edit in sizes if is_edit == wanted] for wanted in (True, False))
        most = _longest(others, left - min(sum(edits), left // 2))
        most_of_an_edit = _longest(edits, left - sum(min(size, most) for size in others))
        if min(most, most_of_an_edit) >= _SHORTEST or len(pieces) == 1:
            return tuple(_cut(piece, most_of_an_edit if piece.role == "edit" else most) for piece in pieces)
        is_of_edits = most_of_an_edit < _SHORTEST
        places = [at for at, piece in enumerate(pieces) if (piece.role == "edit") == is_of_edits]
        del pieces[places[-1 if is_of_edits else 0] if places else 0]


def _longest(sizes: Sequence[int], room: int) -> int:
    """The length to which the longer texts must be cut, for all to fit."""
    for number, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - number) > room:
            return room // (len(sizes) - number)
        room -= size
    return max([*sizes, _SHORTEST])


def _cut(piece: Piece, most: int) -> Piece:
    def cut(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cut(item) for key, item in value.items()}
        if isinstance(value, list):
            return [cut(item) for item in value[:_MOST_ITEMS]] + [MORE] * (len(value) > _MOST_ITEMS)
        return _lines_within(value, max(most, 20), piece.paths) if isinstance(value, str) else value

    return replace(piece, command=cut(piece.command), arguments=cut(piece.arguments))


def _lines_within(text: str, most: int, paths: Sequence[str]) -> str:
    """The first and last lines, those that name the files, and then as many as fit from the top."""
    if len(text) <= most:
        return text
    lines = text.split("\n")
    if len(lines[0]) + len(MORE) > most:
        return f"{text[: most * 2 // 3]}{MORE}{text[len(text) - most // 3 + len(MORE) :]}"
    naming = [at for at, line in enumerate(lines) if any(path in line for path in paths)]
    kept, room = set[int](), most
    for at in (0, len(lines) - 1, *naming):
        if at not in kept and (cost := len(lines[at]) + len(MORE) + 2) <= room:
            kept.add(at)
            room -= cost
    for at, line in enumerate(lines):
        if at not in kept and (room := room - len(line) - 1) < 0:
            break
        kept.add(at)
    return "\n".join(
        line if at in kept else MORE for at, line in enumerate(lines) if at in kept or at - 1 in kept or not at
    )
