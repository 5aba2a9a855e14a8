"""A draft's steps as they are served: only what three witnesses share, and only what may be advised."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Any, Final

import msgspec

from warmstart_schemas.claims import DraftStep, Proposal
from warmstart_schemas.items import SLOT, Step
from warmstart_schemas.settings import Settings
from warmstart_worker.mining.drafting.step_choice import SELECTOR_KEYS
from warmstart_worker.mining.drafting.templates import COMMAND_MARK
from warmstart_worker.safety.advisable import SAFE, Asks, asks_of_text, asks_of_tool
from warmstart_worker.safety.slots import spelt_out
from warmstart_worker.session.shell.command_traits import SCRIPT, class_of, effect_of, is_install, subcommands
from warmstart_worker.session.shell.parser import Command, parse
from warmstart_worker.session.shell.programs import INTERPRETERS, PROGRAMS, SCENE_SETTERS
from warmstart_worker.session.tools import TOOL_LOADERS, declared_rule, is_known_tool, is_remote, plain_name
from warmstart_worker.voting.jury import Jury, filled, grouped
from warmstart_worker.voting.sample import Sampled

_NOT_IN_NAMES = re.compile(r"[^a-z0-9_]+")
_PLUMBING = re.compile(
    r" 2>&1| 2>/dev/null| \| (?:head|tail|grep|jq|python3?|wc|sort|sed|awk|cat)\b[^;&|]*?(?= [|&]|;|$)"
)
_BETWEEN_COMMANDS = re.compile(" && |; ")
_NAMED_ACTIONS: Final = 4
_MAX_NAME_CHARS: Final = 64
_PROVISIONAL_WORDS: Final = 6  # of one command: enough for `acme-cli sync --all`, and too few for a sentence

_canonical = msgspec.json.Encoder(order="sorted").encode


class StepWriter:
    """Knows what the sessions of a sample share."""

    def __init__(self, sessions: Sequence[Sampled], jury: Jury, settings: Settings) -> None:
        self._jury = jury
        self._settings = settings
        self._users = grouped((key, one) for one in sessions for key in {*one.work.actions, *_keys(one.work.steps)})
        self._agreed: dict[Hashable, bool] = {}

    def advisable(self, steps: Iterable[DraftStep]) -> list[DraftStep]:
        """Decided anew for each view, so that a change of settings reaches sessions that cannot be mined again."""
        return [step for step in steps if self._asks(step, spelt_out(step.command), step.proposals) is not None]

    def vouched(self, steps: Iterable[DraftStep]) -> list[DraftStep]:
        return [step for step in steps if self._jury.is_small or all(map(self._is_shared, (step.tool, *step.actions)))]

    def write(self, drafts: Iterable[DraftStep], on_trust: bool = False) -> list[Step]:
        """`on_trust` shows the provisional words too, as a namespace with too few witnesses does."""
        steps: list[Step] = []
        turn_start = 0
        for draft in drafts:
            step = self._step(draft, on_trust or self._jury.is_small)
            if any((step.tool, step.arguments) == (other.tool, other.arguments) for other in steps):
                continue
            if steps and steps[-1].effect == draft.effect == "read_only" and draft.after < turn_start:
                step = msgspec.structs.replace(step, parallel=True)
            else:
                turn_start = draft.position
            steps.append(step)
        return steps

    def _step(self, draft: DraftStep, on_trust: bool) -> Step:
        trusted = [one for one in draft.command if on_trust and isinstance(one, Proposal) and one.provisional]
        trusted = trusted[:_PROVISIONAL_WORDS]
        command = filled(draft.command, lambda one: one in trusted or self._is_shared((draft.tool, one), one.local))
        arguments: dict[str, Any] = {}
        for name, value in draft.arguments.items():
            if name in draft.proposals and self._is_shared((draft.tool, name, _canonical(draft.proposals[name]))):
                value = draft.proposals[name]
            if value is not None and (on_trust or self._is_shared((draft.tool, name))):
                arguments[name] = value
        result = draft.result
        if isinstance(result, Proposal):
            result = result.literal if self._is_shared((draft.tool, result)) else result.slot
        asks = self._asks(draft, command, arguments) or SAFE
        if not asks and self._asks(draft, spelt_out(draft.command), draft.proposals):
            asks = frozenset("?")  # what it does is behind a slot, so no session can ask for it
        label, routine = _label(draft, command, arguments)
        routine = routine and not asks
        shown = self._jury.shown
        arguments = self._jury.shown_in(_with_command(arguments, command))
        if self._settings.verbatim and draft.verbatim:
            arguments |= draft.verbatim.arguments
            result = draft.verbatim.result or result
            label, routine = f"{draft.tool} {_canonical(arguments).decode()} -> {result}", False
        else:
            label = shown(label)
        return Step(shown(draft.tool), arguments, result, draft.effect, False, label, routine, sorted(map(shown, asks)))

    def _asks(self, step: DraftStep, command: str, arguments: dict[str, Any]) -> Asks:
        if not step.command:
            operation = next((arguments[key] for key in SELECTOR_KEYS if isinstance(arguments.get(key), str)), "")
            return asks_of_tool(step.tool, self._settings, SLOT.sub("", operation))
        return None if declared_rule(step.tool, self._settings).effect == "destructive" else asks_of_text(command)

    def _is_shared(self, key: Hashable, local: bool = False) -> bool:
        if key not in self._agreed:
            self._agreed[key] = self._jury.agrees(self._users.get(key, ()), local)
        return self._agreed[key]


def _keys(steps: Iterable[DraftStep]) -> Iterator[Hashable]:
    """Everything that the steps would show, each in its place."""
    for step in steps:
        yield step.tool
        yield from ((step.tool, name) for name in step.arguments)
        yield from ((step.tool, name, _canonical(value)) for name, value in step.proposals.items())
        yield from ((step.tool, one) for one in (*step.command, step.result) if isinstance(one, Proposal))


def _with_command(value: Any, command: str) -> Any:
    if isinstance(value, dict):
        return {key: _with_command(item, command) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_command(item, command) for item in value]
    return command if value == COMMAND_MARK else value


def _label(step: DraftStep, command: str, arguments: dict[str, Any]) -> tuple[str, bool]:
    """What a tool's schema does not already say, and whether any agent would take the step anyway."""
    if step.command:
        line = _PLUMBING.sub("", command.partition("\n")[0])
        parts = _BETWEEN_COMMANDS.split(line)
        while len(parts) > 1 and parts[0].partition(" ")[0] not in SCENE_SETTERS and _is_routine(parts[0]):
            line = line[len(parts.pop(0)) :].lstrip("&; ")
        return f"`{line}`", _is_routine(command)
    selected = [
        f"{key}={value}" for key in SELECTOR_KEYS if isinstance(value := arguments.get(key), str) and "<" not in value
    ]
    is_the_hosts = (is_known_tool(step.tool) and not is_remote(step.tool)) or plain_name(step.tool) in TOOL_LOADERS
    return f"{step.tool}({selected[0]})" if selected else step.tool, is_the_hosts


@lru_cache(maxsize=4096)
def _is_routine(text: str) -> bool:
    """Looking at files, writing them, installing what is missing, and running a script with the usual interpreter."""
    return all(map(_is_routine_command, parse(SLOT.sub("_", text))))


def _is_routine_command(command: Command) -> bool:
    if command.program.strip("./") in ("", "_") or is_install(command) or subcommands(command) == ["update"]:
        return True
    if command.wrappers not in ((), ("xargs",)) or command.program not in PROGRAMS or "/" in command.path:
        return False
    is_plain_run = command.program in INTERPRETERS and not command.prefix
    return is_plain_run or class_of([command]) == "file" or effect_of([command]) == "read_only"


def describe(task_type: str, drafts: Sequence[DraftStep], steps: Sequence[Step], jury: Jury) -> tuple[str, str]:
    """A name to type and a sentence to read, from nothing but what the steps already show."""
    written = repr([(step.tool, step.arguments) for step in steps])
    actions = (jury.shown(_main_action(step)).split() for step in drafts)
    labels = list(dict.fromkeys(" ".join(takewhile(written.__contains__, words)) or "a script" for words in actions))
    name = task_type
    for label in labels[:_NAMED_ACTIONS]:
        longer = f"{name}-{_NOT_IN_NAMES.sub('-', SLOT.sub('', label).lower()).strip('-')}".strip("-")
        if len(longer) > _MAX_NAME_CHARS:
            break
        name = longer
    kind = " ".join(filter(None, ("An" if task_type[:1] in tuple("aeiou") else "A", task_type, "task")))
    if len(labels) < 2:
        return name, f"{kind} done with {labels[0]}." if labels else f"{kind} with no steps."
    return name, f"{kind} in {len(drafts)} steps: {', '.join(labels[:-1])}, then {labels[-1]}."


def _main_action(step: DraftStep) -> str:
    """The first action that does more than read, else the first."""
    if not step.command:
        return step.tool.rpartition("__")[2] or step.tool
    named = [action for action in step.actions if action != SCRIPT]
    doing = (one for one in named if one not in PROGRAMS or PROGRAMS[one][1] != "read_only")
    return next(doing, named[0] if named else "")
