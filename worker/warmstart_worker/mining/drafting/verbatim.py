"""Real values in place of slots, for namespaces that set `verbatim`."""

import re
from collections.abc import Sequence
from typing import Any, Final

from warmstart_schemas.claims import Verbatim
from warmstart_worker.mining.drafting.argument_slots import MAX_ARGUMENTS
from warmstart_worker.mining.drafting.result_shapes import is_fetched
from warmstart_worker.safety.destructive_text import code_destroys
from warmstart_worker.safety.showing import Screen
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.shell.command_traits import actions_of, effect_of
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import words
from warmstart_worker.session.tools import DELEGATES, is_remote, plain_name
from warmstart_worker.session.words import name_parts

_VALUE_CHARS: Final = 400
# Once a session has fetched text, it may have copied it into anything that can hold a sentence or an address.
_ONE_TOKEN = re.compile(r"(?:(?!://|www\.)[\w./~-]){1,80}")
_REACHES_OUT = re.compile(r"://|www\.|\b(?:requests|httpx|urllib|urlopen|aiohttp|axios|imaplib|socket)\b|\bfetch\(")
_WRITTEN_BY_OTHERS: Final = words(
    "mail email inbox message comment issue ticket review post page feed slack thread download attachment"
)
_PREVIEW_CHARS: Final = 200


def fetches(judged: JudgedCall) -> bool:
    """Whether the result may hold text from outside. In doubt it does, since all that is lost is a preview."""
    tool = judged.call.tool
    return (
        is_fetched(judged)
        or is_remote(tool)
        or plain_name(tool) in DELEGATES
        or any(part.removesuffix("s") in _WRITTEN_BY_OTHERS for part in name_parts(tool))
        or effect_of(judged.commands) == "network"
        or (judged.tool_class != "file" and _REACHES_OUT.search(str(judged.call.arguments)) is not None)
    )


def draft_verbatim(judged: JudgedCall, shown: Sequence[Command], after_fetch: bool) -> Verbatim:
    """The arguments that are short enough to keep, and a preview unless the session has fetched text."""
    arguments: dict[str, Any] = {}
    for name, value in list(judged.call.arguments.items())[:MAX_ARGUMENTS]:
        if judged.shell_input and name in (judged.shell_input.path[0], "args"):
            value = None if name == "args" or after_fetch else _plain_command(judged, shown)
        if value is None or not Screen().name(name) or len(text := str(value)) > _VALUE_CHARS:
            continue
        if _ONE_TOKEN.fullmatch(text) if after_fetch else not code_destroys(text):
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
    is_one_string = judged.shell_input.form == "script" and len(judged.shell_input.path) == 1
    if "#" not in text:
        return text if is_one_string else judged.call.arguments[judged.shell_input.path[0]]
    if not is_one_string or any(command.nested or command.redirects for command in judged.commands):
        return None
    return "".join(
        (f" {one.operator or ';'} " if at else "") + " ".join(one.spelt) for at, one in enumerate(judged.commands)
    )
