"""From a session's calls to a draft, and from a draft to the template that is served."""

import re
from collections.abc import Collection, Container, Iterable, Sequence
from typing import Any, Final

import msgspec

from warmstart_schemas.drafts import DraftStep, Proposal
from warmstart_schemas.hashing import item_id
from warmstart_schemas.items import Step
from warmstart_schemas.settings import Settings
from warmstart_worker.mining.drafting.argument_slots import USUAL_NAMES, draft_arguments
from warmstart_worker.mining.drafting.command_slots import draft_command
from warmstart_worker.mining.drafting.result_shapes import draft_result
from warmstart_worker.mining.drafting.step_choice import choose_steps, latest_dependency
from warmstart_worker.mining.drafting.verbatim import draft_verbatim, fetches
from warmstart_worker.mining.judging.calls import COMMAND_KEYS, JudgedCall, ShellInput
from warmstart_worker.mining.shell.command_traits import SCRIPT, actions_of
from warmstart_worker.mining.shell.parser import parse
from warmstart_worker.mining.shell.programs import PROGRAMS

_COMMAND: Final = "<$command>"
"""Marks where a draft's arguments hold the command. No argument's slot has a `$` in it."""
_SLOT = re.compile(r"<\w+>")
_NOT_IN_NAMES = re.compile(r"[^a-z0-9_]+")
_NAMED_ACTIONS: Final = 4
_MAX_NAME_CHARS: Final = 64

_canonical = msgspec.json.Encoder(order="sorted").encode


def draft_steps(judged: Sequence[JudgedCall], personal: Collection[str], settings: Settings) -> tuple[DraftStep, ...]:
    """Up to ten calls that worked and destroy nothing, in order, covering as much as they can of what was done."""
    chosen = choose_steps(judged, personal)
    tools = {each.call.tool for each in judged}
    first_fetch = next((i for i, each in enumerate(judged) if fetches(each)), len(judged)) if settings.verbatim else 0
    steps = []
    for position, choice in enumerate(chosen):
        each = judged[choice.index]
        arguments, proposals = draft_arguments(each.call.arguments, personal, tools)
        if each.shell_input:
            _mark_command(arguments, proposals, each.shell_input)
        steps.append(
            DraftStep(
                tool=each.call.tool,
                actions=choice.actions,
                effect=each.effect,
                arguments=arguments,
                proposals=proposals,
                command=draft_command(choice.commands, personal) if choice.commands else (),
                result=draft_result(each, personal),
                position=position,
                after=latest_dependency(judged, chosen, position),
                verbatim=draft_verbatim(each, choice.commands, choice.index > first_fetch)
                if settings.verbatim
                else None,
            )
        )
    return tuple(steps)


def _mark_command(arguments: dict[str, Any], proposals: dict[str, Any], shell_input: ShellInput) -> None:
    mark: Any = {"script": _COMMAND, "argv": ["bash", "-lc", _COMMAND], "scripts": [_COMMAND]}[shell_input.form]
    for key in reversed(shell_input.path[1:]):
        mark = {key: mark}
    for key in (shell_input.path[0], "args"):
        proposals.pop(key, None)
    arguments.pop("args", None)
    arguments[shell_input.path[0]] = mark


def template_id(task_type: str, steps: Sequence[DraftStep]) -> str:
    """Hashes the sequence of tools, programs and subcommands, and nothing of slots or wording."""
    return item_id("template", task_type, *dict.fromkeys("\t".join((step.tool, *step.actions)) for step in steps))


def candidate_literals(steps: Iterable[DraftStep]) -> Iterable[str]:
    """A key, once each, for everything that the steps would show if three unrelated sessions proposed it."""
    found: dict[str, None] = {}
    for step in steps:
        found[step.tool] = None
        for name in step.arguments:
            if name not in USUAL_NAMES:
                found[_name_candidate(step, name)] = None
        for name in step.proposals:
            found[_argument_candidate(step, name)] = None
        for piece in step.command:
            if isinstance(piece, Proposal):
                found[_word_candidate(step, piece)] = None
        if isinstance(step.result, Proposal):
            found[_result_candidate(step, step.result)] = None
    return list(found)


def _name_candidate(step: DraftStep, name: str) -> str:
    return f"{step.tool} name {name}"


def _argument_candidate(step: DraftStep, name: str) -> str:
    return f"{step.tool} argument {name} {_canonical(step.proposals[name]).decode()}"


def _word_candidate(step: DraftStep, proposal: Proposal) -> str:
    kind = proposal.slot.strip("<>'_0123456789")
    return f"{step.tool} word {kind}\n{proposal.literal}"


def _result_candidate(step: DraftStep, proposal: Proposal) -> str:
    return f"{step.tool} result {proposal.literal}"


def render_steps(steps: Iterable[DraftStep], shared: Container[str], verbatim: bool) -> list[Step]:
    """The steps as they are served. Any may have been dropped from the draft; `shared` are the candidates to show."""
    rendered: list[Step] = []
    turn_start = 0
    for draft in steps:
        arguments, result = _arguments(draft, shared), _result(draft, shared)
        if verbatim and draft.verbatim:
            arguments |= draft.verbatim.arguments
            result = draft.verbatim.result or result
        if any(step.tool == draft.tool and step.arguments == arguments for step in rendered):
            continue
        reads = bool(rendered) and rendered[-1].effect == draft.effect == "read_only"
        parallel = reads and draft.after < turn_start
        if not parallel:
            turn_start = draft.position
        rendered.append(Step(draft.tool, arguments, result, draft.effect, parallel))
    return rendered


def _arguments(step: DraftStep, shared: Container[str]) -> dict[str, Any]:
    # Names are taken on trust only until enough sessions have used the tool to show which ones it really has.
    on_trust = step.tool not in shared
    command = ""
    for piece in step.command:
        if isinstance(piece, str):
            command += piece
        else:
            shown = (piece.provisional and on_trust) or _word_candidate(step, piece) in shared
            command += piece.literal if shown else piece.slot
    arguments = {}
    for name, value in step.arguments.items():
        if name in step.proposals and _argument_candidate(step, name) in shared:
            value = step.proposals[name]
        if value is not None and (on_trust or name in USUAL_NAMES or _name_candidate(step, name) in shared):
            arguments[name] = _with_command(value, command.strip())
    return arguments


def _with_command(value: Any, command: str) -> Any:
    if isinstance(value, str):
        return command if value == _COMMAND else value
    if isinstance(value, list):
        return [_with_command(item, command) for item in value]
    return {key: _with_command(item, command) for key, item in value.items()} if isinstance(value, dict) else value


def _result(step: DraftStep, shared: Container[str]) -> str:
    if isinstance(step.result, str):
        return step.result
    return step.result.literal if _result_candidate(step, step.result) in shared else step.result.slot


def describe(task_type: str, steps: Sequence[Step]) -> tuple[str, str]:
    """A name to type and a sentence to read, from nothing but what the steps already show."""
    labels = list(dict.fromkeys(map(_label, steps)))
    name = task_type
    for label in labels[:_NAMED_ACTIONS]:
        longer = f"{name}-{_NOT_IN_NAMES.sub('-', label.lower()).strip('-')}"
        if len(longer) > _MAX_NAME_CHARS:
            break
        name = longer
    kind = f"{'An' if task_type[:1].lower() in tuple('aeiou') else 'A'} {task_type} task"
    if len(labels) < 2:
        return name, f"{kind} done with {labels[0]}." if labels else f"{kind} with no steps."
    return name, f"{kind} in {len(steps)} steps: {', '.join(labels[:-1])}, then {labels[-1]}."


def _label(step: Step) -> str:
    for key in COMMAND_KEYS:
        command = step.arguments.get(key)
        if isinstance(command, list) and command:
            command = command[-1]
        # A single word is an editor's operation.
        if isinstance(command, str) and (" " in command or step.result == "<output>"):
            return _main_action(command)
    return step.tool.rpartition("__")[2] or step.tool


def _main_action(command: str) -> str:
    """The first action that does more than read, else the first."""
    label = ""
    for action in actions_of(parse(_SLOT.sub("./_", command))):  # a slot would be read as two redirections
        if action in PROGRAMS and PROGRAMS[action][1] == "read_only":
            label = label or action
        elif action != SCRIPT:
            return action
    return label or "a script"
