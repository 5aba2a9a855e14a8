"""The template that a session proposes."""

from collections.abc import Sequence
from typing import Any, Final

from warmstart_schemas.claims import DraftStep
from warmstart_schemas.hashing import item_id
from warmstart_schemas.settings import Settings
from warmstart_worker.kinds.command import Workspace
from warmstart_worker.mining.drafting.argument_slots import draft_arguments
from warmstart_worker.mining.drafting.result_shapes import draft_result
from warmstart_worker.mining.drafting.step_choice import choose_steps, latest_dependency
from warmstart_worker.mining.drafting.verbatim import draft_verbatim, fetches
from warmstart_worker.safety.showing import Screen
from warmstart_worker.safety.slots import slot_commands
from warmstart_worker.session.calls import JudgedCall, ShellInput

COMMAND_MARK: Final = "<$command>"
"""Where a draft's arguments hold the command. No argument's slot has a `$` in it."""


def draft_steps(
    judged: Sequence[JudgedCall], screen: Screen, workspace: Workspace, settings: Settings
) -> tuple[DraftStep, ...]:
    """Up to ten calls that worked and may be advised, in order, covering as much as they can of what was done."""
    chosen = choose_steps(judged, screen)
    tools = {each.call.tool for each in judged}
    first_fetch = next((i for i, each in enumerate(judged) if fetches(each)), len(judged)) if settings.verbatim else 0
    steps = []
    for position, choice in enumerate(chosen):
        each = judged[choice.index]
        arguments, proposals = draft_arguments(each.call.arguments, screen, tools)
        if each.shell_input:
            _mark_command(arguments, proposals, each.shell_input)
        steps.append(
            DraftStep(
                tool=each.call.tool,
                actions=choice.actions,
                effect=each.effect,
                arguments=arguments,
                proposals=proposals,
                command=slot_commands([one for one in choice.commands if not workspace.goes_home(one)], screen),
                result=draft_result(each, screen),
                position=position,
                after=latest_dependency(judged, chosen, position),
                verbatim=draft_verbatim(each, choice.commands, choice.index > first_fetch)
                if settings.verbatim
                else None,
            )
        )
    return tuple(steps)


def _mark_command(arguments: dict[str, Any], proposals: dict[str, Any], shell_input: ShellInput) -> None:
    mark: Any = {"script": COMMAND_MARK, "argv": ["bash", "-lc", COMMAND_MARK], "scripts": [COMMAND_MARK]}[
        shell_input.form
    ]
    for key in reversed(shell_input.path[1:]):
        mark = {key: mark}
    for key in (shell_input.path[0], "args"):
        proposals.pop(key, None)
    arguments.pop("args", None)
    arguments[shell_input.path[0]] = mark


def template_id(task_type: str, steps: Sequence[DraftStep]) -> str:
    """Hashes the sequence of tools, programs and subcommands, and nothing of slots or wording."""
    return item_id("template", task_type, *dict.fromkeys("\t".join((step.tool, *step.actions)) for step in steps))
