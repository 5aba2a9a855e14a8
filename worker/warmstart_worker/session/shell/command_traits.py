"""What shell commands do."""

import re
from collections.abc import Sequence
from typing import Final

from warmstart_schemas.terms import Effect, ToolClass
from warmstart_worker.session.shell.flags import takes_value
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.shapes import Shape, shape_of
from warmstart_worker.session.shell.traits import MAKES_ROOM as MAKES_ROOM
from warmstart_worker.session.shell.traits import PROGRAM_NAME as PROGRAM_NAME
from warmstart_worker.session.shell.traits import SCRIPT as SCRIPT
from warmstart_worker.session.shell.traits import after_flags

READERS: Final = (("file", "read_only"), ("other", "read_only"))

_REQUIREMENT = re.compile(r"@?[\w./+-]+")


def subcommand_positions(command: Command) -> tuple[int, ...]:
    return command.traits.subcommand_positions


def subcommands(command: Command) -> tuple[str, ...]:
    return command.traits.subcommands


def runs_script(command: Command) -> bool:
    return command.traits.runs_script


def is_no_op(command: Command) -> bool:
    return command.traits.is_no_op


def is_install(command: Command) -> bool:
    return command.traits.is_install


def sets_scene(command: Command) -> bool:
    return command.traits.sets_scene


def switches_environment(command: Command) -> bool:
    return command.traits.switches_environment


def edits(command: Command) -> bool:
    return command.traits.edits


def passes_on_text(command: Command) -> bool:
    return command.traits.passes_on_text


def after_global_flags(command: Command) -> int:
    return after_flags(command.arguments)


def asks_for_help(command: Command) -> bool:
    arguments = command.arguments
    return "--help" in arguments or "--version" in arguments or arguments[:1] in (("-h",), ("help",))


def packages_of(install: Command) -> list[str]:
    """What it installs by name, without versions."""
    skipped, before = install.traits.subcommand_positions, ("", *install.arguments)
    return [
        name[0]
        for at, word in enumerate(install.arguments)
        if at not in skipped and word[:1] not in "-./" and (name := _REQUIREMENT.match(word))
        if not (len(before[at]) == 2 and takes_value(install.program, before[at]))
    ]


def actions_of(commands: Sequence[Command]) -> tuple[str, ...]:
    """Each program with its subcommand, once."""
    return _shape(commands).actions


def class_of(commands: Sequence[Command]) -> ToolClass:
    """The strongest class among the commands: code, then research, then file."""
    return commands[0].traits.tool_class if len(commands) == 1 else _shape(commands).tool_class


def effect_of(commands: Sequence[Command]) -> Effect:
    """The strongest effect among commands that destroy nothing: network, then write, then read-only."""
    if len(commands) == 1 and commands[0].prefix and not commands[0].wrappers:  # they may have been taken off
        return commands[0].changed().traits.effect
    return commands[0].traits.effect if len(commands) == 1 else _shape(commands).effect


def _shape(commands: Sequence[Command]) -> Shape:
    return shape_of(tuple([command.traits for command in commands]))
