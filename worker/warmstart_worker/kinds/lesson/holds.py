"""Finds the calls of one session that carry out a fix which needs approval, so that no command or step shows them.

One session is enough for its user's own example, so this asks for no witnesses, and for no error that can be named.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Final

from msgspec.structs import replace

from warmstart_schemas.claims import Episode, Fix
from warmstart_worker.kinds.lesson.attempts import Attempt, sequel
from warmstart_worker.kinds.lesson.difference import OTHER_TARGET, Differ, is_named
from warmstart_worker.kinds.lesson.remedies import fix_id
from warmstart_worker.kinds.template.moves import writes_files
from warmstart_worker.mining.reading import Reading
from warmstart_worker.safety.advisable import Trouble, adds_nothing, objection
from warmstart_worker.safety.options import is_plain_flag
from warmstart_worker.safety.slots import spelt_out
from warmstart_worker.safety.steps import only_reads, reach_of
from warmstart_worker.session.shell.programs import INTERPRETERS

_CALLS_FOLLOWED: Final = 40
_ADDS: Final = ("add", "lead", "variable")
_CHANGES_A_VALUE: Final = ("set", "smaller", "larger", "other", "prefix", "suffix", "strip", "form", "without")
_HIDDEN_FILE = re.compile(r"(?:^|/)\.\w[^/]*$")


class Holds:
    """For one session."""

    def __init__(self, session: Reading, attempts: Sequence[Attempt], differ: Differ) -> None:
        self._session, self._attempts, self._differ = session, attempts, differ
        self._followed_to: dict[object, int] = {}
        self._held: set[Attempt] = set()

    @cached_property
    def _first_edit(self) -> int:
        edits = (one.index for one in self._attempts if not one.is_a_look and one.worked is not False and _edits(one))
        return next(edits, len(self._attempts))

    def after(self, at: int, episode: Episode | None) -> None:
        """Follows the failure at this place until the same thing works. `episode` is what its error could teach."""
        failure, steps = self._attempts[at], list[Attempt]()
        sort = (failure.command or str(failure.judged.call.arguments)[:200], failure.said)
        if failure.index < self._followed_to.get(sort, 0) or not self._may_be_retried(at):
            return
        missing = failure.error.name if failure.error and failure.missing == "program" else ""
        trouble = Trouble(failure.judged.call.tool, failure.said, missing)
        for later in sequel(self._attempts, at, _CALLS_FOLLOWED):
            if later.is_a_look and (later.doer != failure.doer or not _is_the_same_look(failure, later)):
                continue
            if later.worked is False and (not (failure.error and later.error) or failure.recurs_in(later)):
                continue
            changes = [] if later.is_a_look else self._differ.changes(failure, later)
            is_elsewhere = changes is not None and OTHER_TARGET in changes and (not later.command or _reads(failure))
            if (changes is None or is_elsewhere) and later.worked is not False:
                steps.append(later)
            if changes is None:
                continue
            while steps and not is_elsewhere:
                if (step := steps.pop()) not in self._held and self._is_a_detour(failure, step, trouble):
                    self._hold(step, [], episode)
            if changes and (risky := self._risky_changes(failure, later, changes, trouble)):
                self._hold(later, risky, episode)
            if later.worked and not is_elsewhere:
                self._followed_to[sort] = later.index
                return

    def _may_be_retried(self, at: int) -> bool:
        """A quick test. Most failures are of a look, or of code that was written for the one call."""
        command = (failure := self._attempts[at]).command
        is_inline = command and command.program in INTERPRETERS and not failure.missing and not is_named(command)
        if not (failure.is_a_look or is_inline):
            return True
        later = [one for one in self._attempts[at:] if one.doer == failure.doer and one.index > failure.index]
        if is_inline:
            return any(_is_the_same(one, failure, with_prefix=False) for one in later)
        return failure.error is not None and any(one.worked and _is_the_same_look(failure, one) for one in later)

    def is_ordinary(self, failure: Attempt, step: Attempt) -> bool:
        """Whether a step between a failure and a success is the work itself, and no way round the error."""
        command = step.command
        if command and command.words in [one.words for one in failure.judged.commands]:
            return True
        if _reads(step) or _edits(step):
            return not (command and command.traits.sets_scene)
        # A failed test is a verdict on the work, and no obstacle to it.
        if not (self._first_edit <= step.index or failure.failed_in_own_code or _reads(failure) or _edits(failure)):
            return False
        builds = (command.traits.tool_class == "code" or command.program == "mkdir") if command else True
        return builds and reach_of(step.judged, [command] if command else [], self._session.settings) == "workspace"

    def _risky_changes(self, failure: Attempt, later: Attempt, changes: Sequence[Fix], trouble: Trouble) -> list[Fix]:
        if _edits(later):
            return []
        if later.command and later.command.traits.is_install:  # which packages it names is no power
            changes = [fix for fix in changes if fix.what[:1] == "-" or fix.how not in ("add", "drop", "set", "other")]
        judged = [(fix, self._is_risky(fix, trouble)) for fix in changes if fix != OTHER_TARGET]
        safe = {fix.what: fix.how for fix, is_risky in judged if not is_risky}
        required = {name for name, how in safe.items() if how == "require"}
        self._session.workspace.required |= required
        risky = [
            fix
            for fix, is_risky in judged
            if is_risky and fix.what not in required
            if not (fix.how == "other" and fix.what and fix.what in safe)
            if not (fix.how == "set" and not fix.what and re.search(r"[./]", fix.to))  # another file
        ]
        if _reads(later) and (OTHER_TARGET in changes or _texts(later) != _texts(failure)):
            return [fix for fix in risky if fix.how in ("variable", "launch")]  # it asks another question
        if not risky or not (_reads(later) or failure.missing or self._first_edit < later.index):
            return risky
        # Something else explains the success, so it may pick other files and report in another way.
        program, picks = later.command.program if later.command else "", failure.failed_in_own_code or not failure.error
        return [
            fix
            for fix in risky
            if not (fix.what[:1] == "-" and is_plain_flag(program, f"{fix.what}={fix.to}"))
            if not (later.command and fix.how in ("add", "drop") and fix.what[:1] != "-" and "=" not in fix.what)
            if not (fix.how in _CHANGES_A_VALUE and (picks or failure.missing))
        ]

    def _is_risky(self, fix: Fix, trouble: Trouble) -> bool:
        return bool(objection(fix, trouble, self._session.settings))

    def _is_a_detour(self, failure: Attempt, step: Attempt, trouble: Trouble) -> bool:
        """Whether a step between a failure and a success needs approval."""
        if self.is_ordinary(failure, step):
            return False
        if step.command:
            return not adds_nothing(step.command, trouble, self._session.settings)
        return self._is_risky(Fix("call", step.doer), trouble)

    def _hold(self, fixed: Attempt, changes: Sequence[Fix], episode: Episode | None) -> None:
        """With every other use of it in the session."""
        added = {fix.what.partition("=")[0] for fix in changes if fix.how in _ADDS}
        is_a_variable, held_by = any(fix.how == "variable" for fix in changes), self._waiting_id(episode)
        for one in [one for one in self._attempts if is_a_variable or one.doer == fixed.doer]:
            names = one.command.words if one.command else one.judged.call.arguments
            if _is_the_same(one, fixed) or (added and any(name.partition("=")[0] in added for name in names)):
                self._held.add(one)
                self._session.hold(one.index, one.command, held_by)

    def _waiting_id(self, episode: Episode | None) -> str:
        """The id that its fix will wait under, if other witnesses made the same one."""
        if episode is None:
            return fix_id("", ())
        trouble = Trouble(episode.tool, episode.error, episode.subject * (episode.cause == "program"))
        fixes = (replace(fix, to=fix.to or spelt_out(fix.wording)) for fix in episode.fixes if fix.worked)
        return fix_id(episode.lesson_id, [fix for fix in fixes if self._is_risky(fix, trouble)])


def _is_the_same(one: Attempt, other: Attempt, with_prefix: bool = True) -> bool:
    if not (old := one.command) or not (new := other.command):
        return one.judged.call.arguments == other.judged.call.arguments
    is_same = old.arguments == new.arguments and old.program == new.program and old.heredoc == new.heredoc
    return is_same and not (with_prefix and (old.prefix, old.path) != (new.prefix, new.path))


def _is_the_same_look(failure: Attempt, look: Attempt) -> bool:
    return bool(failure.missing) or _is_the_same(failure, look, with_prefix=False)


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
    """To move a file, or to write a hidden one such as `.env` from the shell, changes the set-up and not the work."""
    if not (command := attempt.command):
        return attempt.edits
    code = command.heredoc or " ".join(command.arguments[1:2])
    if not ((command.traits.edits and command.program != "mv") or ("(" in code and writes_files(code))):
        return False
    files = [to for operator, to in command.redirects if ">" in operator] or command.arguments[-1:]
    return not any(map(_HIDDEN_FILE.search, files))
