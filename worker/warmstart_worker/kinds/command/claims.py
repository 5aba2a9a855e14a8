"""A session's votes on how its project is built, tested, linted and run."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from msgspec.structs import replace

from warmstart_schemas.claims import Claim
from warmstart_schemas.items import SLOT
from warmstart_worker.mining.reading import Reading
from warmstart_worker.safety.advisable import SAFE, asks_of_commands
from warmstart_worker.safety.showing import Screen
from warmstart_worker.safety.slots import slot_commands, spelt_out
from warmstart_worker.session.blame import Try
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.shell import command_traits as traits
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import INTERPRETERS, PROGRAMS, SHELLS, TASK_RUNNERS
from warmstart_worker.session.verbs import PREPARING
from warmstart_worker.session.words import name_parts
from warmstart_worker.session.workspace import Workspace

KIND: Final = "command"

_MOST_CLAIMS: Final = 12
_MOST_PROGRAMS: Final = 32
_TAKES_A_SCRIPT: Final = INTERPRETERS | SHELLS | {"tsx", "ts-node", "source", "."}
_BEFORE_A_TASK: Final = (("run", 1), ("workspace", 2))  # `npm run TASK`, `yarn workspace NAME TASK`
_IMPORT = re.compile(r"(?m)(?:^|; ?)(?:import|from) (\w+)")
_MISUSE = re.compile(
    r"(?i)unknown (?:sub)?command|unrecognized|missing script|no rule to make|not found|no such (?:file|task|command)"
)


def head_of(command: Command) -> Command:
    """The words that say what it runs: its start, its subcommands, and a script, target or variable."""
    kept, program = traits.subcommand_positions(command), command.program
    names_a_task = program in TASK_RUNNERS and (not kept or (command.arguments[kept[0]], len(kept)) in _BEFORE_A_TASK)
    if names_a_task or program in _TAKES_A_SCRIPT or program == "export" or (traits.runs_script(command) and not kept):
        after = kept[-1] + 1 if kept else 0
        if command.arguments[after : after + 1] and (word := command.arguments[after])[:1] != "-":
            kept = [*kept, after] if not traits.runs_script(command) or word.isalpha() else kept
    start = len(command.words) - len(command.arguments)
    spelt = (*command.spelt[:start], *(command.spelt[start + at] for at in kept))
    return replace(command, arguments=tuple(command.arguments[at] for at in kept), spelt=spelt, redirects=())


def script_of(command: Command) -> str:
    if command.program in _TAKES_A_SCRIPT:
        return "".join(head_of(command).arguments)
    return command.path if traits.runs_script(command) else ""


def command_key(commands: Sequence[Command], screen: Screen) -> str:
    """What sessions that ran the last of these, after the others, have in common."""
    return spelt_out(slot_commands([*commands[:-1], head_of(commands[-1])], screen))


def mine(session: Reading) -> tuple[Claim, ...]:
    judged, screen, workspace = session.judged, session.screen, session.workspace
    claims: dict[str, Claim] = {}
    for run, holds in _deciding_runs(judged, workspace):
        key = command_key(run, screen)
        if key not in claims and not SLOT.search(key) and asks_of_commands(run) == SAFE:
            claims[key] = Claim(KIND, key, holds, slot_commands(run, screen) if holds else ())
        if len(claims) == _MOST_CLAIMS:
            break
    return tuple(claims.values())


def programs_found(judged: Sequence[JudgedCall], screen: Screen) -> tuple[str, ...]:
    """The programs that ran by name, and the modules that loaded, before anything was installed or activated."""
    found: dict[str, None] = {}
    for one in (one for each in judged for one in each.tries):
        if (command := one.command) and (traits.is_install(command) or traits.switches_environment(command)):
            break
        if command and one.worked:
            found[command.wrappers[0] if command.wrappers else command.path] = None
            if command.program in INTERPRETERS or "-m" in command.prefix:
                code = f"import {command.path}" if command.wrappers else command.heredoc or "\n".join(command.arguments)
                found.update(dict.fromkeys(_IMPORT.findall(code[:1000])))
    return tuple(name for name in found if "/" not in name and screen.name(name))[:_MOST_PROGRAMS]


def _deciding_runs(judged: Sequence[JudgedCall], workspace: Workspace) -> Iterator[tuple[list[Command], bool]]:
    """Each command after those that set its scene, and whether it works as it stands, which its first try decides."""
    seen: set[tuple[tuple[str, ...], ...]] = set()
    unmended: set[tuple[tuple[str, ...], ...]] = set()  # failed since the last edit, so a later success needed a step
    for each in judged:
        scene: list[Command] = []
        for one in each.tries:
            if unmended and each.edits(one.command):
                unmended.clear()
            if (command := one.command) is None or command.nested:
                continue
            if traits.sets_scene(command):
                scene += [] if workspace.goes_home(command) else [replace(command, operator="&&", redirects=())]
                continue
            if one.worked is None or not _does_project_work(command):
                continue
            run = [*scene, replace(command, operator="&&", redirects=())]
            words, holds = tuple(part.words for part in run), _holds(one)
            if holds is None and (one.error is None or one.error.kind != "tests"):  # red tests did run
                unmended.add(words)
            elif holds is not None and words not in seen and not (holds and words in unmended):
                seen.add(words)
                yield run, holds


def _holds(one: Try) -> bool | None:
    """A run that fails on the agent's own code says nothing against the command."""
    if one.worked is not False:
        return one.worked
    return False if is_misuse(one) else None


def is_misuse(one: Try) -> bool:
    """Whether it failed because something that it runs is missing or refused."""
    return one.error is not None and (one.error.kind in ("program", "module") or bool(_MISUSE.search(one.error.text)))


def _does_project_work(command: Command) -> bool:
    if command.operator == "|" or command.heredoc is not None or traits.is_install(command):
        return False
    if any(operator in ("<", "<<") for operator, _ in command.redirects) or traits.asks_for_help(command):
        return False
    if command.program in _TAKES_A_SCRIPT:
        return not PREPARING.union(("run", "check", "main")).isdisjoint(
            name_parts(" ".join(command.arguments[:2]))
        ) and bool(head_of(command).arguments)
    if command.program in PROGRAMS:
        return PROGRAMS[command.program][0] == "code" and not traits.passes_on_text(command)
    named = " ".join((command.program, *traits.subcommands(command)))
    return traits.runs_script(command) or not PREPARING.isdisjoint(name_parts(named))
