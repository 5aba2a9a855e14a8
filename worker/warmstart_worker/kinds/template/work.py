"""Picks the moves that did a request's work: no looks, no wrong guesses, and nothing that was undone or done again."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Final

from warmstart_schemas.limits import MAX_TEMPLATE_STEPS
from warmstart_worker.kinds.command.claims import script_of
from warmstart_worker.kinds.template.moves import Move, writes_files, writes_whole
from warmstart_worker.kinds.template.queries import answering
from warmstart_worker.kinds.template.wording import changed_text
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.tools import TOOL_LOADERS, plain_name

Paths = Mapping[Move, tuple[str, ...]]
"""The files of each edit."""

_SCRATCH_FOLDERS: Final = ("/tmp/", "/var/tmp/", "/private/tmp/")


def working_moves(moves: Sequence[Move], paths: Paths, prompt: str, calls: Sequence[JudgedCall]) -> list[Move]:
    """In order. `calls` are all those of the request."""
    good = [move for move in moves if move.worked]
    scratch = _scratch_files(good, paths, prompt, calls)
    names = {path.rpartition("/")[2] for path in scratch}
    edits = _lasting([move for move in good if move.role == "edit"], paths, scratch)
    runs = [move for move in good if move.role == "run" and not any(name in move.text for name in names)]
    runs = [*{_purpose(move): move for move in runs}.values()]
    last_command = max((move.call for move in runs if move.commands), default=0)
    queries = [move for move in good if move.role == "query" and move.call >= last_command]
    queries = answering(queries, runs, prompt, calls) if queries and not edits else []
    hard_won = {move.action for move in moves if move.role == "run" and not move.worked}
    kept = set(_fewest([*edits, *runs, *queries], paths, hard_won))
    last_of_call = {move.call: at for at, move in enumerate(good) if move in kept}
    tools = " ".join({move.judged.call.tool for move in kept})
    return [
        move
        for at, move in enumerate(good)
        if move in kept or (move.role == "scene" and (at < last_of_call.get(move.call, -1) or _loads(move, tools)))
    ]


def _purpose(move: Move) -> tuple[str, ...]:
    """Runs with the same purpose repeat each other, and the last has the final word."""
    main = move.commands[0] if move.commands else None
    if main and main.traits.is_install:
        return main.words
    return move.action, *(word for word in (main.arguments[:2] if main else ()) if word.isalpha())


def _loads(move: Move, tools: str) -> bool:
    """Whether it is the call that fetched these tools' definitions."""
    call = move.judged.call
    return plain_name(call.tool) in TOOL_LOADERS and any(tool in str(call.arguments) for tool in tools.split())


def _scratch_files(good: Sequence[Move], paths: Paths, prompt: str, calls: Sequence[JudgedCall]) -> set[str]:
    """Those that only served to try something out: they were temporary, removed again, only run, or backups."""
    if not paths:
        return set()
    commands = (command for each in calls for command in each.commands)
    undone = {word for one in commands if one.program == "rm" or _restores(one.words) for word in one.arguments}
    run = {script_of(command).removeprefix("./") for move in good for command in move.commands}
    scratch = {
        path
        for move in good
        for path in paths.get(move, ())
        if path in undone or path.startswith(_SCRATCH_FOLDERS) or (writes_whole(move) and _is_among(path, run))
        if path.rpartition("/")[2] not in prompt and not writes_files(move.text or str(move.judged.call.arguments))
    }
    backups = {command.arguments[-1] for move in good for command in move.commands if _backs_up(command.words)}
    edited = [path for files in paths.values() for path in files if path not in backups]
    # Where the work was to write a script and run it, the last one stays.
    return (scratch - {*edited[-1:]} if scratch.issuperset(edited) else scratch) | backups


def _backs_up(words: tuple[str, ...]) -> bool:
    return len(words) > 2 and words[0] == "cp" and words[-1].startswith(f"{words[-2]}.")


def _is_among(path: str, scripts: set[str]) -> bool:
    return any(script and f"/{path}".endswith(f"/{script}") for script in scripts)


def _restores(words: tuple[str, ...]) -> bool:
    return words[:2] in (("git", "checkout"), ("git", "restore"))


def _lasting(edits: Sequence[Move], paths: Paths, scratch: set[str]) -> list[Move]:
    """Less those whose file was later written anew, or most of whose lines were taken out again."""
    kept, replaced, removed = [], set(scratch), defaultdict[tuple[str, ...], set[str]](set)
    for move in reversed(edits):
        files, (old, new) = paths[move], _lines_changed(move)
        is_undone = 2 * len(new & removed[files]) > len(new)
        if not is_undone and (not files or not replaced.issuperset(files)):
            kept.append(move)
        removed[files] |= old
        if writes_whole(move):
            replaced.update(files)
    return kept[::-1]


def _lines_changed(edit: Move) -> tuple[set[str], set[str]]:
    """Those that it took out and those that it put in, where its arguments say so."""
    arguments = edit.judged.call.arguments
    if not (keys := changed_text(arguments)):
        return set(), set()
    old, new = ({line.strip() for line in arguments[key].splitlines()} - {""} for key in keys)
    return old - new, new - old


def _fewest(moves: list[Move], paths: Paths, hard_won: set[str]) -> list[Move]:
    """Of at most ten calls. A call that got past an error goes first, and a file's second edit last."""
    if len({move.call for move in moves}) <= MAX_TEMPLATE_STEPS:
        return moves
    touched: Counter[object] = Counter()
    ranks: dict[int, tuple[int, int]] = {}
    for move in sorted(moves, key=lambda move: move.call if move.role == "edit" else -move.call):
        sort = paths.get(move) or move.action
        again, turn = touched[sort], touched[move.role]
        touched.update((sort, move.role))
        rank = (0, 0) if move.action in hard_won else (again + 1, turn)
        ranks[move.call] = min(rank, ranks.get(move.call, rank))
    calls = set(sorted(ranks, key=ranks.__getitem__)[:MAX_TEMPLATE_STEPS])
    return [move for move in moves if move.call in calls]
