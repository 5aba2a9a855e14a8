"""Follows a failure to the attempt that got past that error, and credits what made the difference."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Final, Literal

from msgspec.structs import replace

from warmstart_schemas.claims import Fix, Proposal
from warmstart_schemas.settings import Settings
from warmstart_worker.kinds.command.claims import command_key
from warmstart_worker.kinds.lesson.attempts import Attempt, sequel
from warmstart_worker.kinds.lesson.difference import UNSPEAKABLE, Differ
from warmstart_worker.safety.advisable import SAFE, asks_of_commands, asks_of_tool, is_safeguard
from warmstart_worker.safety.showing import Screen
from warmstart_worker.safety.slots import slot_commands, value_name
from warmstart_worker.session.shell import command_traits as traits
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import INSTALLERS
from warmstart_worker.session.tools import is_known_tool, own_parts
from warmstart_worker.session.verbs import PREPARING

Ending = Literal["open", "passed", "unaided"]

_MOST_STEPS: Final = 3
_MOST_PACKAGES: Final = 4
_REQUIREMENT = re.compile(r"@?[\w./+-]+")
_OTHER_INDEX = re.compile(r"://|^(?:-i|-f|--(?:extra-)?index|--find-links|--registry)")
_NO_SUCH_TOOL = re.compile(r"(?i)(?:no such|unknown|not a valid) tool")
_SIGNS_IN = re.compile(r"login|signin|auth|token|verify")


class Recovery:
    """What one session did about its errors."""

    def __init__(self, attempts: Sequence[Attempt], screen: Screen, settings: Settings) -> None:
        self._attempts = attempts
        self._screen = screen
        self._settings = settings
        self._differ = Differ(attempts, screen)

    def after(self, at: int) -> tuple[tuple[Fix, ...], Ending]:
        """The fixes that worked for the failure at this place, those that were tried in vain, and how it ended."""
        base, later = self._attempts[at], list(sequel(self._attempts, at))
        between: list[Attempt] = []
        in_vain: list[Fix] = []
        for place, attempt in enumerate(later):
            changes = self._differ.between(base, attempt) if attempt.worked is not None else None
            if changes is None:
                between.append(attempt)
            elif base.recurs_in(attempt):
                # What it changed was not enough, so only what changes next can be what removes the error.
                in_vain += [*changes, *self._steps(base, between)]
                base, between = attempt, []
            elif (lasting := self._lasting(base, changes, later[place:])) is None:
                in_vain += changes
            else:
                return self._credit(base, lasting, between, later[place:], in_vain)
        if (other := self._other_tool(base, between)) is not None:
            return _distinct([other], in_vain), "passed"
        failed_installs = [one for one in between if one.worked is False]
        return _distinct([], [*in_vain, *self._installs(base, failed_installs)]), "open"

    def _lasting(self, base: Attempt, changes: list[Fix], rest: Sequence[Attempt]) -> list[Fix] | None:
        """A change that led to another error removed this one only if it was still there when the attempt worked."""
        if not changes:
            return [] if rest[0].worked or rest[0].error else None
        for attempt in rest:
            if (attempt.worked or attempt.failed_in_own_code) and (final := self._differ.between(base, attempt)):
                kept = {(fix.how, fix.what) for fix in final}
                return [fix for fix in changes if (fix.how, fix.what) in kept] or None
        return None

    def _credit(
        self, base: Attempt, changes: list[Fix], between: Sequence[Attempt], rest: Sequence[Attempt], in_vain: list[Fix]
    ) -> tuple[tuple[Fix, ...], Ending]:
        done = [one for one in between if one.worked is not False]
        if any(one.judged.effect == "destructive" for one in (*done, rest[0])) and not base.is_missing_something:
            return (), "passed"
        steps = self._steps(base, between)
        removals = (one.command.arguments for one in rest if one.command and "uninstall" in one.command.arguments)
        uninstalled = {word for arguments in removals for word in arguments}
        undone = [fix for fix in steps if fix.how == "install" and fix.what in uninstalled]
        # After an edit, nothing shows that the rest was needed, unless the error names it.
        if base.command and not base.is_missing_something and any(one.edits for one in done):
            undone = steps
            changes = [fix for fix in changes if fix.what and base.blames(fix.what)] or [UNSPEAKABLE]
        if base.is_missing_something and any(fix.how == "install" for fix in steps):
            changes = []
        worked = [fix for fix in (*changes, *steps) if fix not in undone]
        is_unaided = not worked and not any(map(_acts, between))
        return _distinct(worked, [*in_vain, *undone]), "unaided" if is_unaided else "passed"

    def _steps(self, base: Attempt, between: Sequence[Attempt]) -> list[Fix]:
        """What was done in between that could have mattered. Other sessions settle which did."""
        done = [one for one in between if one.worked is not False]
        # An install that ended in an error may still have put a program there, if nothing else can have.
        is_only_hope = (
            base.error is not None and base.error.kind == "program" and not any(map(_installs_something, done))
        )
        if installs := self._installs(base, between if is_only_hope else done):
            return installs
        steps = (self._run(base, one.command) if one.command else self._call(base, one) for one in done)
        found = [step for step in steps if step]
        if base.error and is_safeguard(base.error.text):
            found = [fix for fix in found if _SIGNS_IN.search(fix.what.lower().replace("_", "")) or fix.what == "chmod"]
        return found[-_MOST_STEPS:]

    def _run(self, base: Attempt, step: Command) -> Fix | None:
        if step.nested or step.heredoc is not None or any(step.words == one.words for one in base.judged.commands):
            return None
        if not traits.sets_scene(step):
            supplies = step.program in INSTALLERS or not {"setup", "bootstrap", "activate"}.isdisjoint(
                own_parts(" ".join(step.words))
            )
            if traits.passes_on_text(step) or (base.is_missing_something and not supplies):
                return None
            if traits.class_of([step]) == "file" and step.program not in traits.MAKES_ROOM:
                return None
        elif step.program == "cd" and base.is_missing_something:
            return None
        is_asked_for = step.program == "export" and base.blames(step.words[-1].partition("=")[0])
        if (asks := asks_of_commands([step])) is None or (asks and not is_asked_for):
            return None
        key, wording = command_key([step], self._screen), slot_commands([replace(step, redirects=())], self._screen)
        if "<" in key.partition("=")[0] or (traits.is_install(step) and any(map(_OTHER_INDEX.search, step.arguments))):
            return None
        local = any(isinstance(piece, Proposal) and piece.local and piece.literal.strip() in key for piece in wording)
        return Fix("run", key, local=local, wording=wording, command=key)

    def _call(self, base: Attempt, step: Attempt) -> Fix | None:
        call, failed = step.judged.call, base.judged.call
        if not step.worked or step.edits or (base.command and is_known_tool(call.tool)) or base.is_missing_something:
            return None
        selectors = (key for key in ("command", "action") if self._screen.value(key, call.arguments.get(key)))
        operation = next((f"{key}={call.arguments[key]}" for key in selectors), "")
        if not self._screen.name(call.tool) or (call.tool == failed.tool and not operation):
            return None
        if asks_of_tool(call.tool, self._settings, operation.partition("=")[2]) != SAFE:
            return None
        texts = {key: value for key, value in call.arguments.items() if isinstance(value, str)}
        shared = [key for key, value in texts.items() if failed.arguments.get(key) == value]
        prepares = not PREPARING.isdisjoint(own_parts(call.tool)) or _SIGNS_IN.search(call.tool.lower())
        if not (shared or prepares or step.judged.effect == "write" or base.blames(" ".join(own_parts(call.tool)[1:]))):
            return None
        same = next((key for key in shared if self._screen.name(key)), "")
        details = (operation and f"`{operation}`", same and f"the same `{same}`")
        return Fix("call", call.tool, " and ".join(filter(None, details)))

    def _installs(self, base: Attempt, between: Sequence[Attempt]) -> list[Fix]:
        """A fix for each package that could have been the one. A name from another index may be a stranger's here."""
        if not (base.error and (base.command or base.is_missing_something)) or is_safeguard(base.error.text):
            return []
        name, found = base.error.name, dict[str, str]()
        for install in (one.command for one in between if one.command and traits.is_install(one.command)):
            if asks_of_commands([install]) != SAFE or any(map(_OTHER_INDEX.search, install.arguments)):
                found = {}
            else:
                found |= dict.fromkeys(_packages(install), self._installer(install))
        same = [package for package in found if package.lower() == name.lower()]
        alike = same or [package for package in found if _resembles(package, name)]
        packages = alike or (list(found) if len(found) <= _MOST_PACKAGES else [])
        named = (one for one in packages if self._screen.name(one.lower()) and "<" not in found[one])
        return [Fix("install", one.lower() if "pip" in found[one] else one, found[one]) for one in named]

    def _installer(self, install: Command) -> str:
        """The command without its packages, after the refresh that it needs if the session made one."""
        if "-m" not in install.prefix:
            install = replace(install, prefix=(), spelt=install.spelt[len(install.prefix) :])
        # Without these, the same words would install elsewhere, or wait for an answer that never comes.
        said = [word for word in install.arguments if re.fullmatch(r"-g|--yes|-q*yq*", word)]
        installer = " ".join([command_key([install], self._screen), *("-g" if one == "-g" else "-y" for one in said)])
        refresh = f"{install.program} update"
        was_refreshed = any(refresh in (one.judged.command or "") for one in self._attempts)
        return f"{refresh} && {installer}" if was_refreshed and refresh.startswith(("apt", "apk")) else installer

    def _other_tool(self, base: Attempt, between: Sequence[Attempt]) -> Fix | None:
        """Another tool, given the same values at once, where the error names one of the two."""
        if base.command or base.error is None or not between or not (other := between[0]).worked or other.command:
            return None
        old, new = base.judged.call, other.judged.call
        is_peer = other.judged.effect == base.judged.effect or _NO_SUCH_TOOL.search(base.error.text)
        is_named = (is_peer and old.tool in base.error.text) or new.tool in (old.result or "")
        same_values = bool(old.arguments) and all(value in new.arguments.values() for value in old.arguments.values())
        is_safe = self._screen.name(new.tool) and asks_of_tool(new.tool, self._settings) == SAFE
        return Fix("use", new.tool, old.tool) if is_named and same_values and is_safe and new.tool != old.tool else None


def _installs_something(attempt: Attempt) -> bool:
    return attempt.command is not None and traits.is_install(attempt.command)


def _acts(attempt: Attempt) -> bool:
    if attempt.command:
        return not traits.passes_on_text(attempt.command) or attempt.edits
    return attempt.judged.effect != "read_only" and {"wait", "sleep"}.isdisjoint(own_parts(attempt.judged.call.tool))


def _packages(install: Command) -> list[str]:
    """What it installs by name, without versions."""
    skipped, words = traits.subcommand_positions(install), install.arguments
    operands = (word for at, word in enumerate(install.arguments) if at not in skipped and word[:1] not in "-./")
    short = ((flag, word) for flag, word in pairwise(words) if flag[:1] == "-" and len(flag) == 2)
    valued = {word for flag, word in short if value_name(install.program, flag)}
    return [name[0] for word in operands if word not in valued and (name := _REQUIREMENT.match(word))]


def _resembles(package: str, name: str) -> bool:
    package, name = (word.lower().replace("_", "-") for word in (package, name.partition(".")[0]))
    return min(len(package), len(name)) > 2 and (name in package or package in name)


def _distinct(worked: Iterable[Fix], in_vain: Iterable[Fix]) -> tuple[Fix, ...]:
    found = {(fix.how, fix.what): replace(fix, worked=False, wording=()) for fix in in_vain}
    found |= {(fix.how, fix.what): fix for fix in worked}
    return tuple(fix for fix in found.values() if (fix.how, fix.what) != (UNSPEAKABLE.how, UNSPEAKABLE.what))
