"""How far a step goes, which decides in whose template it may stand."""

from collections.abc import Sequence
from typing import Final

from warmstart_schemas.claims import Piece
from warmstart_schemas.settings import Settings
from warmstart_schemas.terms import Reach
from warmstart_worker.safety.advisable import Asks, asks_of_commands, asks_of_text, asks_of_tool
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.shell.command_traits import runs_script
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import INTERPRETERS, PROGRAMS
from warmstart_worker.session.tools import declared_rule
from warmstart_worker.session.verbs import FAR_REACHING

SELECTOR_KEYS: Final = ("command", "action", "method", "operation", "op", "subcommand", "verb", "mode", "tool_name")


def reach_of(call: JudgedCall, commands: Sequence[Command], settings: Settings) -> Reach:
    """For some of a shell call's commands, or for the whole of any other call."""
    if commands:
        reach = _reach(asks_of_commands(commands))
        known = [one.program for one in commands if one.program in PROGRAMS.keys() - INTERPRETERS]
        if reach == "unknown" and any(runs_script(one) or one.program in INTERPRETERS for one in commands):
            return "workspace"
        return "beyond" if reach == "unknown" and "git" in known else reach
    if call.destroys or call.effect == "destructive":
        return "never"
    arguments = call.call.arguments
    operation = next((arguments[key] for key in SELECTOR_KEYS if isinstance(arguments.get(key), str)), "")
    return "workspace" if call.query else _reach(asks_of_tool(call.call.tool, settings, operation[:60]))


def reach_now(piece: Piece, settings: Settings) -> Reach:
    """The operator's word on a tool applies at once, and to sessions that cannot be mined again."""
    if (declared := declared_rule(piece.tool, settings).effect) == "destructive":
        return "never"
    return "workspace" if declared and not piece.command and piece.reach != "never" else piece.reach


def does_harm(command: str) -> bool:
    """For a command as it is shown, with slots."""
    return asks_of_text(command) is None


def _reach(asks: Asks) -> Reach:
    if asks is None:
        return "never"
    return "workspace" if not asks else "unknown" if FAR_REACHING.isdisjoint(asks) else "beyond"
