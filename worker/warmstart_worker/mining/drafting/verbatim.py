"""The real values that a namespace of one team's own work may opt in to."""

import re
import shlex
from collections.abc import Sequence
from typing import Any, Final

from warmstart_schemas.drafts import Verbatim
from warmstart_worker.mining.drafting.argument_slots import MAX_ARGUMENTS
from warmstart_worker.mining.drafting.literals import ARGUMENT_NAME
from warmstart_worker.mining.drafting.result_shapes import is_fetched
from warmstart_worker.mining.judging.calls import JudgedCall
from warmstart_worker.mining.judging.tools import is_remote
from warmstart_worker.mining.shell.command_traits import actions_of
from warmstart_worker.mining.shell.parser import Command

_VALUE_CHARS: Final = 400
# Once a session has fetched text, it may have copied it into anything long enough to hold a sentence.
_VALUE_CHARS_AFTER_FETCH: Final = 80
_PREVIEW_CHARS: Final = 200
_NEEDS_QUOTES = re.compile(r"""[\s'"\\;&|<>()#]|\A\Z""")


def fetches(judged: JudgedCall) -> bool:
    return is_fetched(judged) or is_remote(judged.call.tool)


def draft_verbatim(judged: JudgedCall, shown: Sequence[Command], after_fetch: bool) -> Verbatim:
    """The arguments that are short enough to keep, and a preview unless the session has fetched text."""
    longest = _VALUE_CHARS_AFTER_FETCH if after_fetch else _VALUE_CHARS
    arguments: dict[str, Any] = {}
    for name, value in list(judged.call.arguments.items())[:MAX_ARGUMENTS]:
        if judged.shell_input and name == judged.shell_input.path[0]:
            value = _plain_command(judged, shown)
        if value is not None and ARGUMENT_NAME.fullmatch(name) and len(str(value)) <= longest:
            arguments[name] = value
    if after_fetch or fetches(judged):
        return Verbatim(arguments)
    text = (judged.call.result or "").strip()
    return Verbatim(arguments, text if len(text) <= _PREVIEW_CHARS else text[:_PREVIEW_CHARS] + "...")


def _plain_command(judged: JudgedCall, shown: Sequence[Command]) -> Any:
    """The command as it was given, or without its comments. None where only the slots can be shown."""
    assert judged.shell_input is not None
    text = judged.shell_input.text
    # Other sessions vouch only for the programs among the step's actions.
    vouched = set(actions_of(shown))
    if any(command.heredoc is not None or not vouched.issuperset(actions_of([command])) for command in judged.commands):
        return None
    if "#" not in text:
        return judged.call.arguments[judged.shell_input.path[0]]
    if judged.shell_input.form != "script" or len(judged.shell_input.path) > 1:
        return None
    if any(command.nested for command in judged.commands):
        return None
    return "".join(
        (f" {command.operator or ';'} " if at else "") + _spell(command) for at, command in enumerate(judged.commands)
    )


def _spell(command: Command) -> str:
    redirects = [operator + _quote(target) for operator, target in command.redirects]
    return " ".join([*map(_quote, command.words), *redirects])


def _quote(word: str) -> str:
    return shlex.quote(word) if _NEEDS_QUOTES.search(word) else word
