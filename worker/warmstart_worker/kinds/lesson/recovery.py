"""Follows a failure to the attempt that got past that error, and credits what made the difference."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from typing import Final, Literal

from msgspec.structs import replace

from warmstart_schemas.claims import Fix, Proposal
from warmstart_worker.kinds.command.claims import command_key
from warmstart_worker.kinds.lesson.attempts import Attempt, sequel
from warmstart_worker.kinds.lesson.difference import UNSPEAKABLE, Differ
from warmstart_worker.kinds.lesson.holds import Holds
from warmstart_worker.safety.options import is_install_here, is_plain_flag
from warmstart_worker.safety.showable_words import Screen
from warmstart_worker.safety.slots import slot_commands
from warmstart_worker.session.shell.command_traits import packages_of
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import INSTALLERS, SYSTEM_CHANGERS, words
from warmstart_worker.session.tools import is_known_tool, own_parts
from warmstart_worker.session.verbs import PREPARING, READING

Ending = Literal["open", "passed", "unaided"]

_MOST_STEPS: Final = 3
_MOST_PACKAGES: Final = 4
_SUPPLIES: Final = words("setup bootstrap activate")
_ASSENTS = re.compile(r"-q*yq*")
_SIGNS_IN = re.compile(r"login|signin|auth|token|verify")


class Recovery:
    """What one session did about its errors."""

    def __init__(self, attempts: Sequence[Attempt], screen: Screen, differ: Differ, holds: Holds) -> None:
        self._attempts = attempts
        self._screen = screen
        self._differ = differ
        self._holds = holds

    def after(self, at: int) -> tuple[tuple[Fix, ...], Ending]:
        """The fixes that worked for the failure at this place, those that were tried in vain, and how it ended."""
        base = self._attempts[at]
        # What follows a denial may be a way round it.
        later = list(takewhile(lambda one: one.judged.verdict != "denied", sequel(self._attempts, at)))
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
        steps = self._steps(base, between)
        removals = (one.command.arguments for one in rest if one.command and "uninstall" in one.command.arguments)
        uninstalled = {word for arguments in removals for word in arguments}
        undone = [fix for fix in steps if fix.how == "install" and fix.what in uninstalled]
        # After an edit, nothing shows that the rest was needed, unless the error names it.
        if base.command and not base.missing and any(one.edits for one in done):
            undone = steps
            changes = [fix for fix in changes if fix.how == "syntax" or base.blames(fix.what)] or [UNSPEAKABLE]
        if base.missing and any(fix.how == "install" for fix in steps):
            changes = []
        worked = [fix for fix in (*changes, *steps) if fix not in undone]
        is_unaided = not worked and not any(map(_acts, between))
        return _distinct(worked, [*in_vain, *undone]), "unaided" if is_unaided else "passed"

    def _steps(self, base: Attempt, between: Sequence[Attempt]) -> list[Fix]:
        """What was done in between that could have mattered. Other sessions settle which did."""
        done = [one for one in between if one.worked is not False]
        # An install that ended in an error may still have put a program there, if nothing else can have.
        is_only_hope = base.missing == "program" and not _installs_among(done)
        if installs := self._installs(base, between if is_only_hope else done):
            return installs
        acts = (one for one in reversed(done) if not one.is_a_look)
        steps = (self._run(base, one, one.command) if one.command else self._call(base, one) for one in acts)
        return [*islice(filter(None, steps), _MOST_STEPS)][::-1]

    def _run(self, base: Attempt, attempt: Attempt, step: Command) -> Fix | None:
        if step.nested or step.heredoc is not None or step.words in [one.words for one in base.judged.commands]:
            return None
        if not step.traits.sets_scene:
            supplies = step.program in INSTALLERS or not _SUPPLIES.isdisjoint(own_parts(" ".join(step.words)))
            if step.traits.passes_on_text or (
                not supplies and (base.missing or self._holds.is_ordinary(base, attempt))
            ):
                return None
        elif step.program == "cd" and base.missing:
            return None
        key = command_key(step, self._screen)
        if "<" in key.partition("=")[0] or (step.redirects and step.traits.edits):
            return None
        wording = slot_commands([step], self._screen)
        local = any(isinstance(piece, Proposal) and piece.local and piece.literal.strip() in key for piece in wording)
        return Fix("run", key, local=local, wording=wording, command=key)

    def _call(self, base: Attempt, step: Attempt) -> Fix | None:
        call, failed = step.judged.call, base.judged.call
        if not step.worked or step.edits or (base.command and is_known_tool(call.tool)) or base.missing:
            return None
        selectors = (key for key in ("command", "action") if self._screen.value(key, call.arguments.get(key)))
        operation = next((f"{key}={call.arguments[key]}" for key in selectors), "")
        if not self._screen.name(call.tool) or (call.tool == failed.tool and not operation):
            return None
        texts = {key: value for key, value in call.arguments.items() if isinstance(value, str)}
        shared = [key for key, value in texts.items() if failed.arguments.get(key) == value]
        prepares = not PREPARING.isdisjoint(own_parts(call.tool)) or _SIGNS_IN.search(call.tool.lower())
        if not (
            shared or prepares or step.judged.effect != "read_only" or base.blames(" ".join(own_parts(call.tool)[1:]))
        ):
            return None
        same = next((key for key in shared if self._screen.name(key)), "")
        details = (operation and f"`{operation}`", same and f"the same `{same}`")
        return Fix("call", call.tool, " and ".join(filter(None, details)))

    def _installs(self, base: Attempt, between: Sequence[Attempt]) -> list[Fix]:
        """A fix for each package that could have been the one. An install with options of its own is a step."""
        if not (base.error and (base.command or base.missing)):
            return []
        name, found = base.error.name, dict[str, str]()
        for install in _installs_among(between):
            if _is_plain(install):
                found |= dict.fromkeys(packages_of(install), self._installer(install))
            else:
                found = {}
        same = [package for package in found if package.lower() == name.lower()]
        alike = same or [package for package in found if _resembles(package, name)]
        packages = alike or (list(found) if len(found) <= _MOST_PACKAGES else [])
        named = (one for one in packages if self._screen.name(one.lower()) and "<" not in found[one])
        return [Fix("install", one.lower() if "pip" in found[one] else one, found[one]) for one in named]

    def _installer(self, install: Command) -> str:
        """The command without its packages, after the refresh that it needs if the session made one."""
        if install.prefix and "-m" not in install.prefix:
            install = install.changed(prefix=(), spelt=install.spelt[len(install.prefix) :])
        # Without it, the same words would wait for an answer that never comes.
        assent = " -y" * any(map(_ASSENTS.fullmatch, install.arguments))
        installer = command_key(install, self._screen) + assent
        refresh = f"{install.program} update"
        is_needed = refresh.startswith(("apt", "apk")) and any(
            refresh in (one.judged.command or "") for one in self._attempts
        )
        return f"{refresh} && {installer}" if is_needed else installer

    def _other_tool(self, base: Attempt, between: Sequence[Attempt]) -> Fix | None:
        """The next tool that it called: a peer that the error names, or a look-up of the same thing by another key."""
        old = base.judged.call
        other = next((one for one in between if one.judged.call.tool != old.tool or one.worked), None)
        if base.command or other is None or not other.worked or other.command:
            return None
        new = other.judged.call
        if new.tool == old.tool or not self._screen.name(new.tool):
            return None
        is_peer = other.judged.effect == base.judged.effect or "unknown" in base.signs
        is_named = (is_peer and old.tool in base.said) or new.tool in (old.result or "")
        if is_named and old.arguments and all(value in new.arguments.values() for value in old.arguments.values()):
            return Fix("use", new.tool, old.tool)
        was, now = (
            [part.removesuffix("s") for part in own_parts(one.tool) if part not in READING] for one in (old, new)
        )
        is_sister = was[:1] == now[:1] != [] and other.judged.effect == base.judged.effect == "read_only"
        keys = " and ".join(
            f"`{key}`" for key in sorted(new.arguments.keys() - old.arguments.keys()) if self._screen.name(key)
        )
        return Fix("fallback", new.tool, keys) if is_sister and keys and "absent" in base.signs else None


def _is_plain(install: Command) -> bool:
    """Whether its installer and packages say all that it did."""
    has_options = not all(is_plain_flag(install.program, word) for word in install.arguments if word[:1] == "-")
    is_elsewhere = any("://" in word for word in install.arguments) or not is_install_here(install)
    return not (has_options or is_elsewhere or not SYSTEM_CHANGERS.isdisjoint(install.wrappers))


def _installs_among(attempts: Sequence[Attempt]) -> list[Command]:
    return [one.command for one in attempts if one.command and one.command.traits.is_install]


def _acts(attempt: Attempt) -> bool:
    if attempt.command:
        return not attempt.command.traits.passes_on_text or attempt.edits
    return attempt.judged.effect != "read_only" and {"wait", "sleep"}.isdisjoint(own_parts(attempt.judged.call.tool))


def _resembles(package: str, name: str) -> bool:
    package, name = (word.lower().replace("_", "-") for word in (package, name.partition(".")[0]))
    return min(len(package), len(name)) > 2 and (name in package or package in name)


def _distinct(worked: Iterable[Fix], in_vain: Iterable[Fix]) -> tuple[Fix, ...]:
    found = {(fix.how, fix.what): replace(fix, worked=False, wording=()) for fix in in_vain}
    found |= {(fix.how, fix.what): fix for fix in worked}
    return tuple(fix for fix in found.values() if (fix.how, fix.what) != (UNSPEAKABLE.how, UNSPEAKABLE.what))
