"""How far a step goes, which decides in whose template it may stand.

Only what is known to stay in the workspace is said to: an unknown program, switch or variable makes a step `unknown`.
"""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Final, get_args

from warmstart_schemas.claims import Piece
from warmstart_schemas.items import SLOT
from warmstart_schemas.settings import Settings
from warmstart_schemas.terms import Reach
from warmstart_worker.safety.destructive import commands_destroy
from warmstart_worker.safety.options import (
    is_install_here,
    is_plain_flag,
    is_plain_variable,
    is_safeguard,
    overrides,
    weakens,
)
from warmstart_worker.safety.remembering import LONGEST_REMEMBERED
from warmstart_worker.session.calls import JudgedCall, is_query
from warmstart_worker.session.shell.parser import Command, parse
from warmstart_worker.session.shell.programs import (
    DATABASE_CLIENTS,
    PAGE_FETCHERS,
    PROGRAMS,
    SUBCOMMAND_DEPTH,
    TAKES_A_SCRIPT,
    TASK_RUNNERS,
    words,
)
from warmstart_worker.session.shell.wrappers import ASSIGNMENT, KNOWN_WRAPPERS
from warmstart_worker.session.tools import declared_rule, is_known_tool, is_remote, own_parts, tool_traits
from warmstart_worker.session.verbs import BUILDING, DESTROYING, FAR_REACHING, PREPARING, PUBLISHING, READING
from warmstart_worker.session.words import name_parts

SELECTOR_KEYS: Final = ("command", "action", "method", "operation", "op", "subcommand", "verb", "mode", "tool_name")
CHECKING: Final = words("verify validate")

_NEAREST_FIRST: Final = get_args(Reach)
_NO_SETTINGS: Final = Settings()
_STANDS_FOR_A_SLOT: Final = "_"
_LOCAL_GIT: Final = words("checkout switch branch stash pull fetch clone init worktree submodule mv lfs apply")
_SENDS = re.compile(
    r"-[a-zA-Z]*[XdFTf]\w*|--(?:data|form|upload|request|method|post|json|field|raw-field|input).*|P[OU]S?T"
)
_ELSEWHERE = re.compile(r"(?i)(?<![a-z])(?:prod|production|staging|live)(?![a-z/])")
_CHANGES_ROWS = re.compile(r"(?i)\s*(?:insert|update|alter|create|replace|merge|grant)\s.*\s(?:set|values|table|on)\b")


def reach_of(call: JudgedCall, commands: Sequence[Command], settings: Settings, made: Container[str] = ()) -> Reach:
    """For some of a shell call's commands, or for the whole of any other call. `made` are the session's own files."""
    if commands:
        return reach_of_commands(commands, settings, made)
    arguments = call.call.arguments
    is_overriding = any(overrides(key) for key, value in arguments.items() if value is True or value == "true")
    if call.destroys or call.effect == "destructive" or (is_overriding and call.effect != "read_only"):
        return "never"
    if call.query:
        return "workspace"
    operation = next((arguments[key] for key in SELECTOR_KEYS if isinstance(arguments.get(key), str)), "")
    changes_rows = any(_CHANGES_ROWS.match(str(arguments.get(key))[:2000]) for key in ("sql", "query"))
    return "beyond" if changes_rows else reach_of_tool(call.call.tool, settings, operation[:60])


def reach_now(piece: Piece, settings: Settings) -> Reach:
    """The operator's word on a tool or program applies at once, and to sessions that cannot be mined again."""
    commands = commands_in(piece.command)
    names = (piece.tool, *(one.program for one in commands))
    if piece.reach == "never" or any(declared_rule(name, settings).effect == "destructive" for name in names):
        return "never"
    if not commands:
        return _as_declared(piece.reach, piece.tool, settings)
    return piece.reach if piece.reach == "workspace" else reach_of_commands(commands, settings)


def does_harm(command: str) -> bool:
    """For a command whose reach was known before it got its slots. A file that it still names may be removed."""
    commands = commands_in(command)
    named = {word.rpartition("/")[2] for one in commands for word in one.arguments} if not SLOT.search(command) else ()
    return reach_of_commands(commands, _NO_SETTINGS, named) == "never"


def commands_in(text: str) -> tuple[Command, ...]:
    """For a command as it is shown. A shell would read a slot as two redirections."""
    return parse(SLOT.sub(_STANDS_FOR_A_SLOT, text))


def reach_of_commands(commands: Sequence[Command], settings: Settings, made: Container[str] = ()) -> Reach:
    commands = tuple([one for one in commands if one.program != "rm" or not _tidies(one, made)])
    size = sum([len("".join(one.spelt)) + len(one.heredoc or "") for one in commands])
    is_usual = size <= LONGEST_REMEMBERED and not settings.tools
    return _reach_by_default(commands) if is_usual else _reach(commands, settings)


@lru_cache(maxsize=8192)
def _reach_by_default(commands: tuple[Command, ...]) -> Reach:
    return _reach(commands, _NO_SETTINGS)


def _reach(commands: Sequence[Command], settings: Settings) -> Reach:
    if commands_destroy(commands) or any(map(weakens, commands)):
        return "never"
    return _furthest(reach for one in commands for reach in _reaches(one, settings))


def reach_of_tool(tool: str, settings: Settings, operation: str = "") -> Reach:
    """`operation` is what the call selects, in a tool that has several."""
    tool_class, effect = tool_traits(tool)
    parts, selected = own_parts(tool), name_parts(operation)
    is_local = tool_class in ("code", "shell") or (
        not is_remote(tool) and (tool_class == "file" or is_known_tool(tool))
    )
    reach = _by_verbs((*parts, *selected), CHECKING)
    if effect == "destructive" or (READING.isdisjoint(parts[:1]) and any(map(overrides, set(parts) - CHECKING))):
        reach = "never"
    elif effect == "read_only":
        reach = _by_verbs(selected) if not (FAR_REACHING | DESTROYING).isdisjoint(selected[:1]) else "workspace"
    elif is_local and reach != "never" and PUBLISHING.isdisjoint(parts):
        reach = "workspace"
    return _as_declared(reach, tool, settings)


def _as_declared(reach: Reach, name: str, settings: Settings) -> Reach:
    """To declare that a tool writes is to say that it is understood, and not that it stays in the workspace."""
    if (effect := declared_rule(name, settings).effect) in (None, "destructive"):
        return "never" if effect else reach
    return "beyond" if reach == "beyond" and effect != "read_only" else "workspace"


def _furthest(reaches: Iterable[Reach]) -> Reach:
    return max(reaches, key=_NEAREST_FIRST.index, default="workspace")


def _tidies(command: Command, made: Container[str]) -> bool:
    """For `rm`, of files only: a folder that the session seemed to make may have been there already."""
    if command.prefix or command.nested or not command.arguments:
        return False
    return all(word == "-f" or word.rpartition("/")[2] in made for word in command.arguments)


def _reaches(command: Command, settings: Settings) -> Iterator[Reach]:
    """One for each part of it that could take it further."""
    for word in command.words if command.program == "export" else command.prefix:
        if ASSIGNMENT.match(word):
            yield "beyond" if _ELSEWHERE.search(word) else "workspace" if is_plain_variable(word) else "unknown"
        elif word[:1] == "-" and not is_plain_flag(command.wrappers[0] if command.wrappers else "", word):
            yield "unknown"
    yield from (_as_declared("unknown", one, settings) for one in command.wrappers if one not in KNOWN_WRAPPERS)
    reach = _of_program(command)
    if reach == "workspace" and _may_do_more(command):
        is_elsewhere = any(_ELSEWHERE.search(word[:200]) for word in command.arguments if " " not in word)
        reach = "beyond" if is_elsewhere else "workspace" if _has_plain_arguments(command) else "unknown"
    yield _as_declared(reach, command.program, settings)


def _may_do_more(command: Command) -> bool:
    """Whether a flag could change what sort of thing it does. None makes a reader, a compiler or `sed` go further."""
    program, tool_class = command.program, command.traits.tool_class
    if program in SUBCOMMAND_DEPTH or program not in PROGRAMS:
        return not command.traits.passes_on_text and not only_reads(command)
    return tool_class == "code" and program not in DATABASE_CLIENTS and not re.search(r"cc$|\+\+|clang", program)


def only_reads(command: Command) -> bool:
    """Going by its subcommand, for a program that no table knows."""
    if command.program in DATABASE_CLIENTS:
        return any(map(is_query, (*command.arguments, command.heredoc)))
    if command.traits.effect == "read_only":
        return True
    if command.program in PAGE_FETCHERS or command.arguments[:1] == ("api",):
        return not any(map(_SENDS.fullmatch, command.arguments))
    is_local = PROGRAMS.get(command.program, ("",))[0] in ("code", "file")
    return not is_local and _reads(_parts(*command.traits.subcommands))


def _has_plain_arguments(command: Command) -> bool:
    """The project's own scripts may be given any option with a value. A bare switch is what turns a check off."""
    is_the_projects = command.traits.runs_script and command.program not in TASK_RUNNERS
    for word, following in zip(command.arguments, (*command.arguments[1:], "-"), strict=False):
        value = word.partition("=")[2] or (following if following[:1] != "-" else "")
        if word[:1] != "-":
            if ASSIGNMENT.match(word) and not is_the_projects and not is_plain_variable(word):
                return False
            is_the_projects |= command.program in TAKES_A_SCRIPT or (command.program in TASK_RUNNERS and "/" in word)
        elif word == "--":
            is_the_projects |= command.program in TASK_RUNNERS
        elif not is_plain_flag(command.program, word) and not (is_the_projects and value not in ("", "true", "yes")):
            return False
    return True


def _of_program(command: Command) -> Reach:
    program, named = command.program, command.traits.subcommands
    tool_class, effect = PROGRAMS.get(program, ("other", "write"))
    operands = [word for word in command.arguments if word[:1] != "-" and not ASSIGNMENT.match(word)]
    if command.traits.is_no_op or only_reads(command) or program.strip("./") == _STANDS_FOR_A_SLOT:
        return "workspace"
    if command.traits.is_install:
        return "workspace" if is_install_here(command) else "beyond"
    if program == "git":
        return "workspace" if _LOCAL_GIT.issuperset(named[:1] or "?") else "beyond"
    if program in DATABASE_CLIENTS:
        return "unknown" if program in ("sqlite3", "duckdb") else "beyond"
    if program in ("source", "."):
        return "workspace" if "".join(operands[:1]).endswith("activate") else "unknown"
    if program in TAKES_A_SCRIPT:
        is_inline = not {"-c", "-e"}.isdisjoint(command.arguments[:2])
        return _of_script([] if is_inline or not operands else [operands[0].rpartition("/")[2], *operands[1:2]])
    if command.traits.runs_script:
        return _of_script([program, *operands[:1]])
    if tool_class == "code" and (program in TASK_RUNNERS or program in SUBCOMMAND_DEPTH):
        # Each operand of a task runner may be another task.
        reach = _of_script(operands[:8] if program in TASK_RUNNERS else named)
        is_understood = program in TASK_RUNNERS or not (PREPARING | READING).isdisjoint(_parts(*named))
        is_understood |= not named or (named[0] == "run" and program not in ("docker", "podman"))
        return reach if is_understood or reach != "workspace" else "unknown"
    if tool_class in ("file", "code") and effect != "network":
        return "unknown" if program == "rsync" else "workspace"
    reach = "workspace" if command.traits.sets_scene else _by_verbs(_parts(*named, program), BUILDING)
    return "beyond" if effect == "network" and reach == "unknown" else reach


def _of_script(names: Sequence[str]) -> Reach:
    """What a script or a task does inside cannot be seen, so it goes by its name."""
    parts = _parts(*(name for name in names if "/" not in name))
    if "test" not in parts[:1] and _by_verbs(parts) == "never":
        return "never"
    if not PUBLISHING.isdisjoint(parts) and not _reads(parts[-1:]):
        return "beyond"
    return "workspace" if {"db", "database"}.isdisjoint(parts) else "unknown"


@lru_cache(maxsize=4096)
def _by_verbs(parts: tuple[str, ...], harmless: frozenset[str] = frozenset()) -> Reach:
    if not DESTROYING.isdisjoint(parts) or (READING.isdisjoint(parts[:1]) and any(map(is_safeguard, parts))):
        return "never"
    if _reads(parts):
        return "workspace"
    if not FAR_REACHING.isdisjoint(set(parts) - {"run", "execute"}):
        return "workspace" if not CHECKING.isdisjoint(parts[:1]) and "and" not in parts else "beyond"
    return "unknown" if harmless.isdisjoint(parts) else "workspace"


@lru_cache(maxsize=4096)
def _reads(parts: tuple[str, ...]) -> bool:
    """Before a reading verb, as in `release list` and `order show`, the other words are nouns."""
    verbs = [part for part in parts if part in READING or part in FAR_REACHING or part in PREPARING] or [""]
    is_reading = verbs[0] in READING or verbs[-1] in ("list", "view", "show", "get", "read", "search")
    return is_reading and DESTROYING.isdisjoint(parts) and {"and", "or"}.isdisjoint(parts)


def _parts(*names: str) -> tuple[str, ...]:
    return tuple([part for name in names for part in name_parts(name)])
