"""A session's votes on how its project is built, tested, linted and run."""

import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Final, NamedTuple

from warmstart_schemas.claims import Claim
from warmstart_schemas.items import SLOT
from warmstart_worker.mining.reading import Reading
from warmstart_worker.safety.error_signs import signs_in
from warmstart_worker.safety.showable_words import Screen
from warmstart_worker.safety.slots import slot_commands, slot_words, spelt_out
from warmstart_worker.safety.steps import reach_of_commands
from warmstart_worker.session.blame import Try
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.folders import moved
from warmstart_worker.session.shell.command_traits import asks_for_help
from warmstart_worker.session.shell.parser import Command, parse
from warmstart_worker.session.shell.programs import INTERPRETERS, LAUNCHERS, PROGRAMS, TAKES_A_SCRIPT, TASK_RUNNERS
from warmstart_worker.session.shell.traits import Traits, after_flags
from warmstart_worker.session.verbs import BUILDING, PREPARING
from warmstart_worker.session.words import name_parts
from warmstart_worker.voting.jury import grouped

KIND: Final = "command"

_MOST_CLAIMS: Final = 12
_MOST_PROGRAMS: Final = 32
_BEFORE_A_TASK: Final = (("run", 1), ("exec", 1), ("workspace", 2))  # `npm run TASK`, `yarn workspace NAME TASK`
_OF_A_CHORE: Final = PREPARING | {"run", "check", "main"}
_IMPORT = re.compile(r"(?m)(?:^|; ?)(?:import|from) (\w+)")


class _Run(NamedTuple):
    """A command after those that set its scene, and whether it worked as it stands."""

    key: str
    commands: list[Command]
    holds: bool
    held_by: str


def head_of(command: Command, as_spelt: bool = False) -> tuple[str, ...]:
    """The words that say what it runs: its start, its subcommands, and a script, target or variable."""
    words, start = command.spelt if as_spelt else command.words, len(command.words) - len(command.arguments)
    return *words[:start], *[words[start + at] for at in head_places(command)]


def head_places(command: Command) -> tuple[int, ...]:
    """Which of its arguments are in its head."""
    kept, program, runs_script = command.traits.subcommand_positions, command.program, command.traits.runs_script
    names_a_task = program in TASK_RUNNERS and (not kept or (command.arguments[kept[0]], len(kept)) in _BEFORE_A_TASK)
    if not (names_a_task or program in TAKES_A_SCRIPT or program == "export" or runs_script):
        return kept
    after = kept[-1] + 1 if kept else after_flags(command.arguments) if names_a_task and program in LAUNCHERS else 0
    if after >= len(command.arguments) or (word := command.arguments[after])[:1] == "-":
        return kept
    return (*kept, after) if not runs_script or word.isalpha() else kept


def script_of(command: Command) -> str:
    if command.program in TAKES_A_SCRIPT:
        return "" if (script := "".join(command.arguments[:1]))[:1] == "-" else script
    return command.path if command.traits.runs_script else ""


def command_key(command: Command, screen: Screen) -> str:
    """What sessions that ran it have in common."""
    return spelt_out(slot_words(command, head_of(command), head_of(command, as_spelt=True), screen))


def mine(session: Reading) -> list[Claim]:
    """The first try of each command decides whether it works. Its most general run gives its wording."""
    claims = []
    for key, some in grouped((run.key, run) for run in _deciding_runs(session) if not SLOT.search(run.key)).items():
        alike = (run for run in some if run.holds == some[0].holds)
        reaches = [(reach_of_commands(run.commands, session.settings), run) for run in alike]
        reach, best = min(reaches, key=lambda pair: (pair[0] != "workspace", pair[1].held_by, _narrowness(pair[1])))
        if reach in ("workspace", "unknown"):
            wording = slot_commands(best.commands, session.screen) if best.holds else ()
            claims.append(Claim(KIND, key, best.holds, wording, best.held_by))
        if len(claims) == _MOST_CLAIMS:
            break
    return claims


def _narrowness(run: _Run) -> int:
    return sum(word[:1] != "-" and word not in (".", "./...") for word in run.commands[-1].arguments)


def programs_found(judged: Sequence[JudgedCall], screen: Screen) -> tuple[str, ...]:
    """The programs that ran by name, and the modules that loaded, before anything was installed or activated."""
    found: dict[str, None] = {}
    for one in (one for each in judged for one in each.tries):
        if (command := one.command) and (command.traits.is_install or command.traits.switches_environment):
            break
        if command and one.worked:
            found[command.wrappers[0] if command.wrappers else command.path] = None
            if command.program in INTERPRETERS or "-m" in command.prefix:
                code = f"import {command.path}" if command.wrappers else command.heredoc or "\n".join(command.arguments)
                found.update(dict.fromkeys(_IMPORT.findall(code[:1000])))
    return tuple(name for name in found if "/" not in name and screen.name(name))[:_MOST_PROGRAMS]


def _deciding_runs(session: Reading) -> Iterator[_Run]:
    seen: set[tuple[tuple[str, ...], ...]] = set()
    unmended: set[tuple[tuple[str, ...], ...]] = set()  # failed since the last edit, so a later success needed a step
    for at, each in enumerate(session.judged):
        scene: list[Command] = []
        for one in each.tries:
            if unmended and each.edits(one.command):
                unmended.clear()
            if (command := one.command) is None or command.nested:
                continue
            if command.traits.sets_scene:
                scene.append(command)
                continue
            if one.worked is None or not _does_project_work(command):
                continue
            if SLOT.search(key := command_key(command, session.screen)):
                continue
            run = [*_from_the_top(scene, session.folders[at], session.root), command]
            words = tuple(part.words for part in run)
            # A run that fails on the agent's own code says nothing against the command.
            holds = one.worked or (False if is_misuse(one) else None)
            if holds is None and (one.error is None or one.error.kind != "tests"):  # red tests did run
                unmended.add(words)
            elif holds is not None and words not in seen and not (holds and words in unmended):
                seen.add(words)
                is_given = not session.workspace.required.isdisjoint(
                    word.partition("=")[0] for word in command.arguments
                )
                held_by = (session.held_by(at, part) for part in (*scene, command))
                key = f"{spelt_out(slot_commands(run[:-1], session.screen))} && {key}" if run[1:] else key
                yield _Run(key, run, holds, next(filter(None, held_by), "required" * is_given))


def _from_the_top(scene: Sequence[Command], folder: str, root: str) -> list[Command]:
    """The scene as set from the session's own folder, wherever an earlier call had left the shell."""
    while scene and scene[0].program == "cd":
        folder, scene = moved(folder, "".join(scene[0].arguments[:1]), root), scene[1:]
    return [*parse(f"cd {shlex.quote(folder)}"), *scene] if folder else [*scene]


def is_misuse(one: Try) -> bool:
    """Whether it failed because something that it runs is missing or refused."""
    return one.error is not None and (one.error.kind in ("program", "module") or "misuse" in signs_in(one.error.text))


def _does_project_work(command: Command) -> bool:
    """Whether it builds, tests, lints or runs the project, and so is voted on."""
    if not _may_do_work(command.traits) or command.heredoc is not None:
        return False
    if command.program in TAKES_A_SCRIPT and (
        not script_of(command) or _OF_A_CHORE.isdisjoint(name_parts(" ".join(command.arguments[:2])))
    ):
        return False
    return not asks_for_help(command) and {"<", "<<"}.isdisjoint(dict(command.redirects))


@lru_cache(maxsize=1024)
def _may_do_work(traits: Traits) -> bool:
    if traits.operator == "|" or traits.is_install:
        return False
    if traits.program in PROGRAMS:
        return PROGRAMS[traits.program][0] == "code" and not traits.passes_on_text
    return traits.runs_script or not BUILDING.isdisjoint(name_parts(" ".join((traits.program, *traits.subcommands))))
