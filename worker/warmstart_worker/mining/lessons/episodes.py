"""Turns one session's failed calls into episodes."""

from collections import Counter
from collections.abc import Iterator, Sequence

from warmstart_schemas.episodes import Episode, Fix
from warmstart_schemas.hashing import item_id
from warmstart_schemas.settings import Settings
from warmstart_worker.mining.judging.calls import JudgedCall
from warmstart_worker.mining.lessons import commands as shell
from warmstart_worker.mining.lessons import missing as absent
from warmstart_worker.mining.lessons.error_lines import naming_line, opens_with, teaches_nothing
from warmstart_worker.mining.lessons.failures import Aftermath, Diagnosis, Failure
from warmstart_worker.mining.lessons.masking import mask_error, says_enough, shape
from warmstart_worker.mining.lessons.names import is_identifier
from warmstart_worker.mining.lessons.safety import (
    fetches_pages,
    is_client_error,
    rejects_arguments,
    shows_content,
    steers,
)
from warmstart_worker.mining.lessons.shell_fixes import shell_aftermath
from warmstart_worker.mining.lessons.tool_fixes import tool_aftermath

MOST_EPISODES = 12
# These bound the work on a session that fails in a loop.
_MOST_FAILURES = 200
_MOST_REPEATS = 2
_SETUP_ENDINGS = (" sync", " setup", " bootstrap", " activate <value>", " use <value>")


def find_episodes(judged: Sequence[JudgedCall], personal: frozenset[str], settings: Settings) -> tuple[Episode, ...]:
    """The session's errors that could become lessons, at most one for each lesson id, the most telling first."""
    best: dict[str, Episode] = {}
    repeats: Counter[tuple[str, str]] = Counter()
    lines: dict[tuple[str, str | None], str | None] = {}
    for index in [index for index, each in enumerate(judged) if each.verdict == "failed"][:_MOST_FAILURES]:
        call = judged[index].call
        if (key := (call.tool, call.result)) not in lines:
            lines[key] = _line_of(judged[index], settings)
        line = lines[key]
        if (
            line is None
            or repeats[call.tool, line] >= _MOST_REPEATS
            or not is_identifier(call.tool.replace(".", "_"), personal)
        ):
            continue
        found = list(_episodes(Failure(judged, index, line, personal)))
        # Once an error has a fix that worked, its repeats can add nothing.
        repeats[call.tool, line] += _MOST_REPEATS if found and all(_worth(episode)[0] for episode in found) else 1
        for episode in found:
            known = best.get(episode.lesson_id)
            if known is None or _worth(episode) > _worth(known):
                best[episode.lesson_id] = episode
    return tuple(sorted(best.values(), key=_worth, reverse=True)[:MOST_EPISODES])


def _worth(episode: Episode) -> tuple[bool, bool, bool]:
    return any(fix.worked for fix in episode.fixes), bool(episode.fixes), bool(episode.cause)


def _line_of(judged: JudgedCall, settings: Settings) -> str | None:
    result = judged.call.result or ""
    runs_code = judged.command is not None or judged.tool_class == "code"
    line = naming_line(result, settings.error_markers, shell=runs_code)
    if line is None or not line.isprintable():
        return None
    # The name of a missing thing says nothing of the error: `timeout: command not found` is no timeout.
    if absent.missing_thing(line) is None and teaches_nothing(line, runs_code):
        return None
    # A client that talks to a service reports its own error first. What follows may be the service's content.
    return None if runs_code and judged.tool_class == "research" and not opens_with(result, line) else line


def _episodes(failure: Failure) -> Iterator[Episode]:
    judged = failure.judged
    missing = absent.missing_thing(failure.line) if judged.commands or judged.tool_class == "code" else None
    if missing is not None:
        if not fetches_pages(judged) or any(command.path == missing.name for command in judged.commands):
            yield from _of_missing(failure, missing)
        return
    if fetches_pages(judged) and not is_client_error(failure.line):
        if not judged.commands and rejects_arguments(judged, failure.line):
            yield from _of_tool(failure, only_named_changes=True)
    elif not judged.commands:
        yield from _of_tool(failure, only_named_changes=False)
    elif (failed := shell.culprit(judged.commands, failure.line)) and not shows_content(failed, failure.line):
        error = mask_error(
            failure.line, {}, shell.terms(judged.commands, failure.line, failure.personal), failure.personal
        )
        if says_enough(error) and not steers(failure.line):
            yield _episode(failure, error, shell.action(failed, failure.personal), shell_aftermath(failure, failed))


def _of_tool(failure: Failure, *, only_named_changes: bool) -> Iterator[Episode]:
    call = failure.judged.call
    error = mask_error(failure.line, call.arguments, frozenset((call.tool,)), failure.personal)
    if not says_enough(error) or steers(failure.line):
        return
    aftermath = tool_aftermath(failure)
    if only_named_changes:
        # That changing the argument it names got past the error shows it to be the tool's own, and not a page's.
        changes = tuple(fix for fix in aftermath.fixes if fix.how in ("change", "add", "drop"))
        if failure.tokens().isdisjoint(fix.what for fix in changes):
            return
        aftermath = Aftermath(changes, aftermath.recovered)
    yield _episode(failure, error, "", aftermath)


def _of_missing(failure: Failure, missing: absent.Missing) -> Iterator[Episode]:
    """One episode that names the thing and one that does not, since few things are missed by three sessions."""
    fixes, recovered = absent.installs_after(missing, failure)
    general = Aftermath(absent.generalised(fixes), recovered, Diagnosis(missing.cause))
    yield _episode(failure, missing.general_error, "", general)
    if not absent.can_be_named(missing, failure):
        return
    commands = failure.judged.commands
    failed = next((each for each in commands if each.path == missing.name), None) or shell.culprit(commands, "Error:")
    installed = bool(fixes)
    if not installed and failed is not None:
        changed = shell_aftermath(failure, failed)
        fixes = tuple(filter(_could_supply, changed.fixes))
    # What turned up without an install was installed all along.
    cause = "" if recovered and not (installed or any(fix.worked for fix in fixes)) else missing.cause
    action = shell.action(failed, failure.personal) if failed else ""
    yield _episode(failure, missing.specific_error, action, Aftermath(fixes, recovered, Diagnosis(cause, missing.name)))


def _could_supply(fix: Fix) -> bool:
    """Short of an install, only another program, launcher or environment brings a missing thing within reach."""
    if fix.how == "run":
        return fix.what.partition(" ")[0] in shell.SETS_THE_SCENE or fix.what.endswith(_SETUP_ENDINGS)
    return fix.how != "call" and not fix.what.startswith("-")


def _episode(failure: Failure, error: str, action: str, aftermath: Aftermath) -> Episode:
    tool = failure.judged.call.tool
    lesson_id = item_id("lesson", tool, shape(error))
    fixes, recovered, found = aftermath.fixes, aftermath.recovered, aftermath.diagnosis
    return Episode(lesson_id, tool, error, action, fixes, recovered, found.cause, found.subject, found.lookup)
