"""What only a few commands are asked, and so is not among their traits."""

import re
from collections.abc import Sequence
from typing import Final

from warmstart_schemas.terms import Effect
from warmstart_worker.session.shell.flags import takes_value
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.shapes import Shape, shape_of

READERS: Final = (("file", "read_only"), ("other", "read_only"))

_REQUIREMENT = re.compile(r"@?[\w./+-]+")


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


def effect_of(commands: Sequence[Command]) -> Effect:
    """The strongest effect among commands that destroy nothing: network, then write, then read-only."""
    return commands[0].traits.effect if len(commands) == 1 else _shape(commands).effect


def _shape(commands: Sequence[Command]) -> Shape:
    return shape_of(tuple([command.traits for command in commands]))
