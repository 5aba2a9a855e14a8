"""Turns one session's errors into episodes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Final

from msgspec.structs import replace

from warmstart.results import ErrorLine
from warmstart_schemas.claims import Cause, Episode, Fix
from warmstart_schemas.hashing import item_id
from warmstart_worker.kinds.command.claims import script_of
from warmstart_worker.kinds.lesson.attempts import Attempt, attempts_of
from warmstart_worker.kinds.lesson.difference import Differ
from warmstart_worker.kinds.lesson.holds import Holds
from warmstart_worker.kinds.lesson.masking import flags_of, mask_error, says_enough, shape, shown_action
from warmstart_worker.kinds.lesson.recovery import Recovery
from warmstart_worker.mining.reading import Reading
from warmstart_worker.safety.error_signs import signs_in
from warmstart_worker.safety.options import is_safeguard
from warmstart_worker.safety.showable_words import Screen
from warmstart_worker.session.shell.programs import PROGRAMS

MOST_EPISODES: Final = 16
# These bound the work on a session that fails in a loop.
_MOST_FAILURES: Final = 200
_MOST_REPEATS: Final = 2
_FLAG = re.compile(r"-[\w-]+")


def mine(session: Reading) -> list[Episode]:
    """The errors that could become lessons, at most one for each, the most telling first.

    It also holds back each call that carries out a fix which needs approval, whether or not its error could.
    """
    if not any(each.failed for each in session.judged):
        return []
    attempts, screen = attempts_of(session.judged), session.screen
    differ = Differ(attempts, screen)
    holds = Holds(session, attempts, differ)
    recovery = Recovery(attempts, screen, differ, holds)
    best: dict[str, Episode] = {}
    taught: dict[tuple[str, str], Episode] = {}
    repeats: Counter[tuple[str, str]] = Counter()
    for at, error in [(at, one.error) for at, one in enumerate(attempts) if one.error][:_MOST_FAILURES]:
        key = attempts[at].judged.call.tool, error.text
        if repeats[key] >= _MOST_REPEATS or not _could_teach(attempts[at], screen):
            continue
        found = list(_episodes(attempts[at], error, session, recovery, at))
        # Once an error has a fix that worked, its repeats can add nothing.
        repeats[key] += _MOST_REPEATS if all(_worth(episode)[0] for episode in found) else 1
        for episode in found:
            if episode.lesson_id not in best or _worth(episode) > _worth(best[episode.lesson_id]):
                best[episode.lesson_id] = episode
        if found:
            taught[key] = best[found[0].lesson_id]
    failures = [at for at, attempt in enumerate(attempts) if attempt.worked is False]
    for at in failures[-_MOST_FAILURES:]:
        holds.after(at, taught.get((attempts[at].judged.call.tool, attempts[at].said)))
    return sorted(best.values(), key=_worth, reverse=True)[:MOST_EPISODES]


@lru_cache(maxsize=4096)
def lesson_id(tool: str, error: str) -> str:
    return item_id("lesson", tool, shape(error))


def _worth(episode: Episode) -> tuple[bool, bool, bool]:
    return any(fix.worked for fix in episode.fixes), bool(episode.cause), episode.ending != "open"


def _could_teach(failure: Attempt, screen: Screen) -> bool:
    if not failure.said.isprintable() or not screen.name(failure.judged.call.tool):
        return False
    # The name of a missing thing says nothing of the error: `timeout: command not found` is no timeout.
    if failure.missing:
        return True
    if failure.failed_in_own_code or (failure.command is None and failure.judged.tool_class == "code"):
        return False
    return failure.signs.isdisjoint(("passing", "orders"))


def _episodes(failure: Attempt, error: ErrorLine, session: Reading, recovery: Recovery, at: int) -> Iterator[Episode]:
    tool, command, screen = failure.judged.call.tool, failure.command, session.screen
    action = shown_action(command.traits.actions, screen) if command else ""
    script = path if command and screen.path(path := script_of(command)) else ""

    def episode(masked: str, cause: Cause = "", subject: str = "") -> Episode:
        return Episode(lesson_id(tool, masked), tool, masked, action, fixes, ending, cause, subject, script)

    if error.kind in ("program", "module"):
        fixes, ending = recovery.after(at)
        # Output can hold anyone's text, so a program is named only if it is well known or the call ran it.
        ran = command is not None and error.name in (command.path, *command.wrappers)
        ways = {fix.how for fix in fixes if fix.worked}
        if "syntax" in ways and screen.path(error.name):
            yield episode(error.text)
        elif screen.name(error.name) and (error.kind == "module" or ran or error.name in PROGRAMS):
            is_own = error.kind == "module" and "install" not in ways
            is_own = is_own and ("variable" in ways or session.workspace.has_module(error.name))
            yield episode(error.text) if is_own else episode(error.text, error.kind, error.name)
        # Few things are missed by three witnesses, but how the others came by theirs may serve for this one too.
        fixes, action, script = _for_any(fixes), "", ""
        ending = "passed" if fixes else "open"
        yield episode(error.general, error.kind)
        return
    masked = mask_error(error.text, failure.judged.call, command, screen)
    if not says_enough(masked):
        return
    fixes, ending = recovery.after(at)
    if failure.judged.fetches_pages and error.kind != "signed":
        # A page can say anything. That changing the argument it names got past the error shows it to be the tool's own.
        named = (fix for fix in fixes if fix.how not in ("call", "run", "use") and fix.what in error.text.split())
        fixes = (*named, *(fix for fix in fixes if fix.how in ("quote", "syntax")))
        yield from [episode(masked)] if fixes else []
    elif refused := [flag for flag in flags_of(command) if failure.is_rejected and flag in _FLAG.findall(masked)]:
        yield episode(masked, "unsupported", refused[0])
    else:
        yield episode(masked, "rule" if not command and "rule" in signs_in(masked) and not is_safeguard(masked) else "")


def _for_any(fixes: Sequence[Fix]) -> tuple[Fix, ...]:
    """The fixes that do not depend on which thing is missing."""
    installs = [replace(fix, what="<package>") for fix in fixes if fix.how == "install" and fix.worked][:1]
    ways = [replace(fix, to="", command="") for fix in fixes if fix.how == "launch" and fix.what.endswith("<program>")]
    return *installs, *ways, *(fix for fix in fixes if fix.how == "syntax")
