"""Finds the calls of one session that carry out a fix which needs approval, so that no command or step shows them.

One session is enough for its user's own example, so this asks for no witnesses, and for no error that can be named.
"""

import re
from collections.abc import Sequence
from typing import Final

from warmstart_schemas.claims import Fix
from warmstart_worker.kinds.lesson.attempts import Attempt, sequel
from warmstart_worker.kinds.lesson.difference import OTHER_TARGET, Differ, is_named
from warmstart_worker.kinds.template.moves import writes_files
from warmstart_worker.mining.reading import Reading
from warmstart_worker.safety.advisable import Trouble, objection
from warmstart_worker.safety.options import is_plain_flag
from warmstart_worker.safety.steps import only_reads, reach_of
from warmstart_worker.session.shell import command_traits as traits
from warmstart_worker.session.shell.parser import Command, remembered
from warmstart_worker.session.shell.programs import INTERPRETERS
from warmstart_worker.voting.jury import grouped

_CALLS_FOLLOWED: Final = 40
_ADDS: Final = ("add", "lead", "variable")
_CHANGES_A_VALUE: Final = ("set", "smaller", "larger", "other", "prefix", "suffix", "strip", "form", "without")
_HIDDEN_FILE = re.compile(r"(?:^|/)\.\w[^/]*$")


class Holds:
    """For one session."""

    def __init__(self, session: Reading, attempts: Sequence[Attempt], differ: Differ) -> None:
        self._session, self._attempts, self._differ = session, attempts, differ
        self._by_doer = grouped((_doer(one), one) for one in attempts)
        edits = (one.index for one in attempts if not one.is_a_look and one.worked is not False and _edits(one))
        self._first_edit = next(edits, len(attempts))
        self._followed_to: dict[object, int] = {}
        self._held: set[int] = set()

    def after(self, at: int, fix_id: str) -> None:
        """Follows the failure at this place until the same thing works."""
        failure, steps = self._attempts[at], list[Attempt]()
        sort = (failure.command or str(failure.judged.call.arguments)[:200], failure.said)
        if failure.index < self._followed_to.get(sort, 0) or not self._may_be_retried(failure):
            return
        missing = failure.error.name if failure.error and failure.error.kind == "program" else ""
        trouble, is_a_look = Trouble(failure.judged.call.tool, failure.said, missing), _reads(failure)
        for later in sequel(self._attempts, at, _CALLS_FOLLOWED):
            if later.worked is False and (not (failure.error and later.error) or failure.recurs_in(later)):
                continue
            if not later.is_a_look:
                changes = self._differ.changes(failure, later)
            elif _is_the_same_look(failure, later):
                changes = []
            else:
                continue
            is_elsewhere = changes is not None and OTHER_TARGET in changes and (is_a_look or not later.command)
            if (changes is None or is_elsewhere) and later.worked is not False:
                steps.append(later)
            if changes is None:
                continue
            while steps and not is_elsewhere:
                is_open = id(step := steps.pop()) not in self._held and not self.is_ordinary(failure, step)
                if is_open and self._is_risky(_as_a_fix(step), trouble):
                    self._hold(step, [], fix_id)
            if changes and (risky := self._risky_changes(failure, later, changes, trouble)):
                self._hold(later, risky, fix_id)
            if later.worked and not is_elsewhere:
                self._followed_to[sort] = later.index
                return

    def _may_be_retried(self, failure: Attempt) -> bool:
        """A quick test. Most failures are of a look, or of code that was written for the one call."""
        command = failure.command
        if failure.is_a_look:
            later = (one for one in self._by_doer[_doer(failure)] if one.index > failure.index and one.worked)
            return failure.error is not None and any(_is_the_same_look(failure, one) for one in later)
        if command and command.program in INTERPRETERS and not is_named(command) and not failure.is_missing_something:
            later = (one for one in self._by_doer[command.program] if one.index > failure.index)
            return any(_is_the_same(one, failure, with_prefix=False) for one in later)
        return True

    def is_ordinary(self, failure: Attempt, step: Attempt) -> bool:
        """Whether a step between a failure and a success is the work itself, and no way round the error."""
        command = step.command
        if command and any(command.words == one.words for one in failure.judged.commands):
            return True
        if _reads(step) or _edits(step):
            return not (command and traits.sets_scene(command))
        # A failed test is a verdict on the work, and no obstacle to it.
        if not (self._first_edit <= step.index or failure.failed_in_own_code or _reads(failure) or _edits(failure)):
            return False
        builds = (traits.class_of([command]) == "code" or command.program == "mkdir") if command else True
        return builds and reach_of(step.judged, [command] if command else [], self._session.settings) == "workspace"

    def _risky_changes(self, failure: Attempt, later: Attempt, changes: Sequence[Fix], trouble: Trouble) -> list[Fix]:
        if _edits(later):
            return []
        if later.command and traits.is_install(later.command):  # which packages it names is no power
            changes = [fix for fix in changes if fix.what[:1] == "-" or fix.how not in ("add", "drop", "set", "other")]
        safe = {fix.what: fix.how for fix in changes if fix != OTHER_TARGET and not self._is_risky(fix, trouble)}
        required = {name for name, how in safe.items() if how == "require"}
        self._session.workspace.required |= required
        risky = [
            fix
            for fix in changes
            if fix != OTHER_TARGET and fix.what not in required and self._is_risky(fix, trouble)
            if not (fix.how == "other" and fix.what and fix.what in safe)
            if not (fix.how == "set" and not fix.what and re.search(r"[./]", fix.to))  # another file
        ]
        if _reads(later) and (OTHER_TARGET in changes or _texts(later) != _texts(failure)):
            return [fix for fix in risky if fix.how in ("variable", "launch")]  # it asks another question
        if not (_reads(later) or failure.is_missing_something or self._first_edit < later.index):
            return risky
        # Something else explains the success, so it may pick other files and report in another way.
        program, picks = later.command.program if later.command else "", failure.failed_in_own_code or not failure.error
        return [
            fix
            for fix in risky
            if not (fix.what[:1] == "-" and is_plain_flag(program, f"{fix.what}={fix.to}"))
            if not (later.command and fix.how in ("add", "drop") and fix.what[:1] != "-" and "=" not in fix.what)
            if not (fix.how in _CHANGES_A_VALUE and (picks or failure.is_missing_something))
        ]

    def _is_risky(self, fix: Fix, trouble: Trouble) -> bool:
        return bool(objection(fix, trouble, self._session.settings))

    def _hold(self, fixed: Attempt, changes: Sequence[Fix], fix_id: str) -> None:
        """With every other use of it in the session."""
        added = {fix.what.partition("=")[0] for fix in changes if fix.how in _ADDS}
        is_a_variable = any(fix.how == "variable" for fix in changes)
        for one in self._attempts if is_a_variable else self._by_doer[_doer(fixed)]:
            names = (one.command.words if one.command else one.judged.call.arguments) if added else ()
            if _is_the_same(one, fixed) or any(name.partition("=")[0] in added for name in names):
                self._held.add(id(one))
                self._session.hold(one.index, one.command, fix_id)


def _is_the_same(one: Attempt, other: Attempt, with_prefix: bool = True) -> bool:
    if not (old := one.command) or not (new := other.command):
        return one.judged.call.arguments == other.judged.call.arguments
    is_same = old.arguments == new.arguments and old.program == new.program and old.heredoc == new.heredoc
    return is_same and not (with_prefix and (old.prefix, old.path) != (new.prefix, new.path))


def _is_the_same_look(failure: Attempt, look: Attempt) -> bool:
    return _doer(look) == _doer(failure) and (failure.is_missing_something or _is_the_same(failure, look, False))


def _doer(attempt: Attempt) -> str:
    return attempt.command.program if attempt.command else attempt.judged.call.tool


def _as_a_fix(step: Attempt) -> Fix:
    return Fix("run", " ".join(step.command.spelt) or "?") if step.command else Fix("call", step.judged.call.tool)


def _texts(attempt: Attempt) -> list[str]:
    """Its queries, filters and other free text."""
    command = attempt.command
    values = (*command.arguments, command.heredoc) if command else attempt.judged.call.arguments.values()
    return [value for value in values if isinstance(value, str) and not re.fullmatch(r"[\w=-]*", value)]


def _reads(attempt: Attempt) -> bool:
    if attempt.command:
        return attempt.is_a_look or only_reads(attempt.command)
    return attempt.judged.effect == "read_only" or bool(attempt.judged.query)


def _edits(attempt: Attempt) -> bool:
    return _edits_the_work(attempt.command) if attempt.command else attempt.edits


@remembered
def _edits_the_work(command: Command) -> bool:
    """To move a file, or to write a hidden one such as `.env` from the shell, changes the set-up and not the work."""
    files = [to for operator, to in command.redirects if ">" in operator] or command.arguments[-1:]
    code = command.heredoc or " ".join(command.arguments[1:2])
    is_an_edit = (traits.edits(command) and command.program != "mv") or writes_files(code)
    return is_an_edit and not any(map(_HIDDEN_FILE.search, files))
