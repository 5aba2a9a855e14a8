"""Which of the calls between a failure and its unchanged retry could be what made the difference."""

from collections.abc import Iterable

from warmstart_schemas.episodes import Fix
from warmstart_worker.mining.judging.calls import JudgedCall
from warmstart_worker.mining.judging.tools import TOOL_LOADERS, plain_name
from warmstart_worker.mining.lessons import commands as shell
from warmstart_worker.mining.lessons.arguments import name_words, words_of
from warmstart_worker.mining.lessons.failures import Failure
from warmstart_worker.mining.lessons.safety import PAGE_FETCHERS, overrides_safeguard
from warmstart_worker.mining.shell.command_traits import effect_of
from warmstart_worker.mining.shell.parser import Command
from warmstart_worker.mining.shell.programs import INTERPRETERS, SHELLS, words

_NO_STEPS = PAGE_FETCHERS | words("chmod chown chgrp su sleep wait")
_WAITING = words("wait sleep pause delay poll")
_SIGNING_IN = words("auth authenticate login token session")
_MESSAGE_CHARS = 300
_MOST_STEPS = 3


def could_have_helped(failure: Failure, step: JudgedCall) -> bool:
    """Waiting is an unchanged retry, and a call that only reads changes nothing, unless the error asks for it."""
    tool = step.call.tool
    if not _WAITING.isdisjoint(name_words(tool)):
        return False
    if step.effect != "read_only" or plain_name(tool) in TOOL_LOADERS or not _SIGNING_IN.isdisjoint(name_words(tool)):
        return True
    return not name_words(tool).isdisjoint(words_of((failure.judged.call.result or "")[:_MESSAGE_CHARS]))


def command_steps(failure: Failure, commands: Iterable[Command], *, enough: bool) -> tuple[Fix, ...]:
    """The last few commands that changed something: files, the folder or the environment."""
    found: dict[str, Fix] = {}
    for step in filter(_could_be_a_step, commands):
        brief, full, exact = shell.outlines(step, failure.personal)
        if brief and not any(map(overrides_safeguard, shell.modifiers(step))):
            details = (("outline", full),) * (full != brief) + (("exact", exact),) * (exact != full)
            found[brief] = Fix("run", brief, enough, details)
    return tuple(found.values())[-_MOST_STEPS:]


def _could_be_a_step(command: Command) -> bool:
    if command.nested or command.program in _NO_STEPS or command.heredoc is not None:
        return False
    if command.program in shell.SETS_THE_SCENE:
        return bool(command.arguments)
    if command.program in INTERPRETERS or command.program in SHELLS:
        return any(word.endswith(shell.SCRIPT_ENDINGS) for word in command.arguments[:1])
    return shell.is_working(command) and not shell.edits(command) and effect_of((command,)) != "read_only"
