"""What a shell command does: its class, its effect and its actions."""

import re
from collections.abc import Sequence
from typing import Final

from warmstart_schemas.terms import Effect, ToolClass
from warmstart_worker.session.shell.flags import takes_value
from warmstart_worker.session.shell.parser import KNOWN_WRAPPERS, Command, remembered
from warmstart_worker.session.shell.programs import (
    COMMAND_GROUPS,
    INSTALLERS,
    KNOWN_SUBCOMMANDS,
    LAUNCHERS,
    NO_OPS,
    PROGRAMS,
    SCENE_SETTERS,
    SUBCOMMAND_DEPTH,
    words,
)
from warmstart_worker.session.words import is_common_word

SCRIPT: Final = "<script>"
"""The action of running a file or a computed name, which is the session's own data."""

PROGRAM_NAME: Final = re.compile(r"[A-Za-z][A-Za-z0-9_+-]{0,31}")
_SUBCOMMAND = re.compile(r"[a-z]{2,16}(?:[:_-][a-z]{1,16}){0,3}")
_REQUIREMENT = re.compile(r"@?[\w./+-]+")
_SEPARATORS = re.compile(r"[:_-]")
_VALUED_GLOBAL_FLAGS: Final = words(
    "-C -c -n -R -f -F --namespace --context --repo --prefix --cwd --dir --filter --workspace --profile"
)
_CONTAINER_GROUPS: Final = words("compose image container volume network system")
_UNKNOWN_PROGRAM_DEPTH: Final = 2

MAKES_ROOM: Final = words("mkdir touch chmod cp ln git")
_IDLE: Final = NO_OPS | {""}
READERS: Final = (("file", "read_only"), ("other", "read_only"))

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


@remembered
def subcommand_positions(command: Command) -> tuple[int, ...]:
    """Which arguments say what the program is to do. They are everyday words; any other word is a value."""
    program, arguments = command.program, command.arguments
    known = program in PROGRAMS
    depth = SUBCOMMAND_DEPTH.get(program, 0) if known else _UNKNOWN_PROGRAM_DEPTH * (not runs_script(command))
    groups = _CONTAINER_GROUPS if program in ("docker", "podman") else COMMAND_GROUPS
    positions: list[int] = []
    at = after_global_flags(command) if known else 0
    while len(positions) < depth and at < len(arguments) and _is_subcommand(arguments[at]):
        if not positions and arguments[at] in groups:
            depth = 2
        positions.append(at)
        at += 1
    return tuple(positions)


def after_global_flags(command: Command) -> int:
    at, arguments = 0, command.arguments
    while at < len(arguments) and arguments[at].startswith("-"):
        at += 2 if arguments[at] in _VALUED_GLOBAL_FLAGS else 1
    return at


def _is_subcommand(word: str) -> bool:
    is_everyday = len(word) <= 40 and _SUBCOMMAND.fullmatch(word) and all(map(is_common_word, _SEPARATORS.split(word)))
    return word in KNOWN_SUBCOMMANDS or bool(is_everyday)


def runs_script(command: Command) -> bool:
    """Whether the program is a file or a variable, not a name on the PATH."""
    return command.program not in PROGRAMS and not PROGRAM_NAME.fullmatch(command.path)


def is_no_op(command: Command) -> bool:
    return command.program in _IDLE


def actions_of(commands: Sequence[Command]) -> tuple[str, ...]:
    """Each program with its subcommand, once. A fleet's own wrapper counts as a program."""
    outer: dict[str, None] = {}
    nested: dict[str, None] = {}
    for command in commands:
        if (program := command.program) in _IDLE:
            continue
        actions = nested if command.nested else outer
        for wrapper in command.wrappers:
            if wrapper not in KNOWN_WRAPPERS:
                actions[wrapper if PROGRAM_NAME.fullmatch(wrapper) else SCRIPT] = None
        actions[SCRIPT if runs_script(command) else " ".join([program, *subcommands(command)])] = None
    return tuple(outer or nested)


@remembered
def subcommands(command: Command) -> tuple[str, ...]:
    return tuple(map(command.arguments.__getitem__, subcommand_positions(command)))


def asks_for_help(command: Command) -> bool:
    return not {"--help", "--version"}.isdisjoint(command.arguments) or command.arguments[:1] in (("-h",), ("help",))


def is_install(command: Command) -> bool:
    return command.program in INSTALLERS and not {"install", "add", "ci"}.isdisjoint(subcommands(command)[-1:])


def packages_of(install: Command) -> list[str]:
    """What it installs by name, without versions."""
    skipped, before = subcommand_positions(install), ("", *install.arguments)
    return [
        name[0]
        for at, word in enumerate(install.arguments)
        if at not in skipped and word[:1] not in "-./" and (name := _REQUIREMENT.match(word))
        if not (len(before[at]) == 2 and takes_value(install.program, before[at]))
    ]


def sets_scene(command: Command) -> bool:
    return command.program in SCENE_SETTERS or switches_environment(command)


def switches_environment(command: Command) -> bool:
    """Whether other programs may be found after it, as after `source`, `conda activate` or `nvm use`."""
    is_switch = command.program in LAUNCHERS and command.arguments[:1] in (("activate",), ("use",))
    return is_switch or command.program in ("source", ".")


@remembered
def edits(command: Command) -> bool:
    """Whether it changes what a file says. Making room for the work, as `mkdir` does, is a step and not an edit."""
    return command.program not in MAKES_ROOM and (class_of([command]), effect_of([command])) == ("file", "write")


@remembered
def passes_on_text(command: Command) -> bool:
    """Whether what it prints is somebody's text, such as a file, a log or a page, in which an error is only content."""
    tool_class, effect = PROGRAMS.get(command.program) or _relative(command.program)
    if command.program in SUBCOMMAND_DEPTH:
        effect = _subcommand_effect(command)
    return command.program in _IDLE or tool_class == "research" or effect == "read_only"


def class_of(commands: Sequence[Command]) -> ToolClass:
    """The strongest class among the commands: code, then research, then file."""
    strongest: ToolClass = "other"
    for command in commands:
        if (tool_class := _class_of(command)) == "code":
            return tool_class
        if tool_class != "other" and strongest != "research":
            strongest = tool_class
    return strongest


@remembered
def _class_of(command: Command) -> ToolClass:
    if command.program in _IDLE:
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
    if len(commands) == 1 and (effect := _effect_of(commands[0])) != "destructive":
        return effect
    effects = set(map(_effect_of, commands))
    return "network" if "network" in effects else "write" if effects - {"read_only"} else "read_only"


@remembered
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
    named = subcommands(command)
    if not named or command.program in ("make", "just") or named[0] == "run":
        return "write"
    if named[-1] in _CONNECTS and named[0] != "stash":
        return "network"
    bare = all(word == named[0] or word in ("-a", "-r", "-v", "-vv", "--show-current") for word in command.arguments)
    return "read_only" if named[-1] in _READS or (bare and named[0] in _LISTS_WHEN_BARE) else "write"


def _writes_file(command: Command) -> bool:
    for operator, target in command.redirects:
        if ">" in operator and not target.startswith("/dev/") and not (operator.endswith("&") and len(target) == 1):
            return True
    return False
