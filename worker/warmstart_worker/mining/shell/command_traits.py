"""What a shell command does: its class, its effect and its actions."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Final

from warmstart_schemas.terms import Effect, ToolClass
from warmstart_worker.mining.shell.parser import KNOWN_WRAPPERS, Command
from warmstart_worker.mining.shell.programs import (
    COMMAND_GROUPS,
    KNOWN_SUBCOMMANDS,
    NO_OPS,
    PROGRAMS,
    SUBCOMMAND_DEPTH,
    words,
)
from warmstart_worker.mining.words import is_common_word

SCRIPT: Final = "<script>"
"""The action of running a file or a computed name, which is the session's own data."""

PROGRAM_NAME: Final = re.compile(r"[A-Za-z][A-Za-z0-9_+-]{0,31}")
_SUBCOMMAND = re.compile(r"[a-z]{2,16}(?:[:_-][a-z]{1,16}){0,3}")
_SEPARATORS = re.compile(r"[:_-]")
_VALUED_GLOBAL_FLAGS: Final = words("-C -c -n -R -f --namespace --context --repo --prefix --cwd --filter --profile")
_CONTAINER_GROUPS: Final = words("compose image container volume network system")
_UNKNOWN_PROGRAM_DEPTH: Final = 2
_MAX_SHOWN_COMMANDS: Final = 6

_CLASS_RANK: Final[tuple[ToolClass, ...]] = ("code", "research", "file")
_READS: Final = words(
    """status log diff show blame grep ls-files ls-tree rev-parse rev-list cat-file describe shortlog merge-base reflog
    list ls freeze version info ps images logs inspect search policy"""
)
_LISTS_WHEN_BARE: Final = words("branch tag remote")
_CONNECTS: Final = words("clone fetch pull push ls-remote install download publish login")
_WRITING_FLAGS: Final = {
    "sed": ("-i", "--in-place", "-Ei", "-ri", "-ni"),
    "yq": ("-i", "--inplace"),
    "sort": ("-o", "--output"),
    "find": ("-fprint",),
    "xxd": ("-r",),
    "awk": ("-i",),
    "gawk": ("-i",),
}


def subcommand_positions(command: Command) -> list[int]:
    """Which arguments say what the program is to do. They are everyday words; any other word is a value."""
    program, arguments = command.program, command.arguments
    known = program in PROGRAMS
    depth = SUBCOMMAND_DEPTH.get(program, 0) if known else _UNKNOWN_PROGRAM_DEPTH * (not runs_script(command))
    if not depth:
        return []
    groups = _CONTAINER_GROUPS if program in ("docker", "podman") else COMMAND_GROUPS
    positions: list[int] = []
    at = 0
    while known and at < len(arguments) and arguments[at].startswith("-"):
        at += 2 if arguments[at] in _VALUED_GLOBAL_FLAGS else 1
    while len(positions) < depth and at < len(arguments) and _is_subcommand(arguments[at]):
        if not positions and arguments[at] in groups:
            depth = 2
        positions.append(at)
        at += 1
    return positions


@lru_cache(maxsize=4096)
def _is_everyday(word: str) -> bool:
    return _SUBCOMMAND.fullmatch(word) is not None and all(map(is_common_word, _SEPARATORS.split(word)))


def _is_subcommand(word: str) -> bool:
    return word in KNOWN_SUBCOMMANDS or (len(word) <= 40 and _is_everyday(word))


def runs_script(command: Command) -> bool:
    """Whether the program is a file or a variable, not a name on the PATH."""
    return command.program not in PROGRAMS and not PROGRAM_NAME.fullmatch(command.path)


def is_no_op(command: Command) -> bool:
    return not command.program or command.program in NO_OPS


def actions_of(commands: Sequence[Command]) -> tuple[str, ...]:
    """Each program with its subcommand, once. A fleet's own wrapper counts as a program."""
    working = [command for command in commands if not is_no_op(command)]
    actions: dict[str, None] = {}
    for command in [command for command in working if not command.nested] or working:
        for wrapper in command.wrappers:
            if wrapper not in KNOWN_WRAPPERS:
                actions[wrapper if PROGRAM_NAME.fullmatch(wrapper) else SCRIPT] = None
        if runs_script(command):
            actions[SCRIPT] = None
        elif command.program in PROGRAMS and command.program not in SUBCOMMAND_DEPTH:
            actions[command.program] = None
        else:
            actions[" ".join([command.program, *_subcommands(command)])] = None
    return tuple(actions)


def shown_commands(commands: Sequence[Command]) -> list[Command]:
    """The commands worth showing: the first few that the shell itself runs, without repeats, `cd` and `echo`."""
    outer = [command for command in commands if not command.nested]
    if all(map(is_no_op, outer)):
        outer = list(commands)
    if len(outer) == 1:
        return [] if is_no_op(outer[0]) else outer
    pipelines: list[list[Command]] = []
    for command in outer:
        if command.operator != "|" or not pipelines:
            pipelines.append([])
        pipelines[-1].append(command)
    shown: list[Command] = []
    seen: set[str] = set()
    for pipeline in pipelines:
        actions = actions_of(pipeline)
        if not seen.issuperset(actions) and len(shown) < _MAX_SHOWN_COMMANDS:
            seen.update(actions)
            shown += [command for command in pipeline if not is_no_op(command) or command.program in ("echo", "printf")]
            if any(command.heredoc is not None for command in pipeline):
                break  # What follows a here-document is easy to miss, and reads better as a step of its own.
    return shown[:_MAX_SHOWN_COMMANDS]


def _subcommands(command: Command) -> list[str]:
    return [command.arguments[at] for at in subcommand_positions(command)]


def class_of(commands: Sequence[Command]) -> ToolClass:
    """The strongest class among the commands."""
    classes = set(map(_class_of, commands))
    return next((tool_class for tool_class in _CLASS_RANK if tool_class in classes), "other")


def _class_of(command: Command) -> ToolClass:
    if is_no_op(command):
        return "file" if _writes_file(command) else "other"
    if traits := PROGRAMS.get(command.program):
        # In `ps | grep x`, grep reads no file.
        return "other" if command.operator == "|" and traits == ("file", "read_only") else traits[0]
    if runs_script(command) or any(PROGRAMS.get(wrapper, ("",))[0] == "code" for wrapper in command.wrappers):
        return "code"
    return _relative(command.program)[0]


def _relative(program: str) -> tuple[ToolClass, Effect]:
    """A program such as `arm-none-eabi-gcc` or `git-lfs` is like the one it is named after, but may write."""
    for part in (program.rpartition("-")[2], program.partition("-")[0]):
        if part in SUBCOMMAND_DEPTH or PROGRAMS.get(part, ("",))[0] == "code":
            return PROGRAMS[part]
    return "other", "write"


def effect_of(commands: Sequence[Command]) -> Effect:
    """The strongest effect among commands that destroy nothing: network, then write, then read-only."""
    effects = set(map(_effect_of, commands))
    return "network" if "network" in effects else "write" if "write" in effects else "read_only"


def _effect_of(command: Command) -> Effect:
    program = command.program
    effect = (PROGRAMS.get(program) or _relative(program))[1] if program else "read_only"
    if effect == "write" and program in SUBCOMMAND_DEPTH:
        effect = _subcommand_effect(command)
    if effect != "read_only":
        return effect
    flags = _WRITING_FLAGS.get(program)
    writes = _writes_file(command) or (flags and any(word.startswith(flags) for word in command.arguments))
    return "write" if writes or not KNOWN_WRAPPERS.issuperset(command.wrappers) else "read_only"


def _subcommand_effect(command: Command) -> Effect:
    subcommands = _subcommands(command)
    if not subcommands or command.program in ("make", "just") or subcommands[0] == "run":
        return "write"
    if subcommands[-1] in _CONNECTS and subcommands[0] != "stash":
        return "network"
    bare = all(
        word == subcommands[0] or word in ("-a", "-r", "-v", "-vv", "--show-current") for word in command.arguments
    )
    return "read_only" if subcommands[-1] in _READS or (bare and subcommands[0] in _LISTS_WHEN_BARE) else "write"


def _writes_file(command: Command) -> bool:
    return any(
        ">" in operator and not target.startswith("/dev/") and not (operator.endswith("&") and len(target) == 1)
        for operator, target in command.redirects
    )
