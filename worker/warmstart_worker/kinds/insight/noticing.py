"""What one session adds to the insights: each of its errors with what it cost, and its user's corrections."""

import re
from collections.abc import Iterable, Iterator
from typing import Final

from msgspec.structs import replace

from warmstart_schemas.digests import Failure, Noticed, Work
from warmstart_schemas.hashing import item_id
from warmstart_schemas.thresholds import CHEAPEST_CALL_TOKENS
from warmstart_worker.kinds.lesson.masking import mask_error, shape, shown_action
from warmstart_worker.mining.reading import Reading
from warmstart_worker.safety.personal import Masker
from warmstart_worker.session.blame import Try
from warmstart_worker.session.calls import CHARS_PER_TOKEN
from warmstart_worker.session.requests import is_correction
from warmstart_worker.session.shell.command_traits import actions_of

# What stands for an error that has no words of its own, or only counts.
TESTS_FAILED: Final = "(tests failed)"
STOPPED: Final = "(stopped, as by a timeout)"
SILENT: Final = "(failed, with no line that names an error)"
UNWORDED: Final = (TESTS_FAILED, STOPPED, SILENT)

_FAREWELL = re.compile(r"(?i)\bthank|bye\b|\bthat.{1,3}s (?:all|it|everything)\b")
_MOST_ERRORS: Final = 16
_MOST_TOOLS: Final = 16
_MOST_CORRECTIONS: Final = 4
_CORRECTION_CHARS: Final = 200


def mine(session: Reading) -> list[Noticed]:
    tools = {each.call.tool for each in session.judged if each.commands or not each.actions or each.verdict != "ok"}
    corrections = _corrections(session) if len(session.said) > 1 else ()
    return [Noticed(_summed(_failures(session)), corrections, tuple(sorted(tools)[:_MOST_TOOLS]))]


def continued(earlier: Work, later: Work) -> Noticed | None:
    """For a session whose first calls have left the log, and were mined apart from the rest."""
    if not (earlier.noticed and later.noticed):
        return earlier.noticed
    failures = (replace(one, first_call=earlier.calls + one.first_call) for one in later.noticed.failures)
    corrections = later.noticed.corrections or earlier.noticed.corrections
    return Noticed(_summed((*earlier.noticed.failures, *failures)), corrections, earlier.noticed.tools)


def _failures(session: Reading) -> Iterator[Failure]:
    """One for each failed call, so that the errors add up to them."""
    for at, each in enumerate(session.judged):
        if not each.failed:
            continue
        failed = [one for one in each.tries if one.worked is False] or [Try(None, False)]
        blamed, call = next((one for one in failed if one.error), failed[0]), each.call
        command, line = blamed.command, blamed.error
        actions = (
            command.traits.actions if command else actions_of([one for one in each.commands if one.operator != "|"])
        )
        action = shown_action(actions, session.screen)
        if line is None or line.kind == "tests":
            error = TESTS_FAILED if line else SILENT if each.tries else STOPPED
        elif line.general:
            error = line.text if session.screen.name(line.name) else line.general
        else:
            error = mask_error(line.text, call, command, session.screen)
        # Where the words say little, it is the program that tells one error from another.
        key = item_id("error", call.tool, shape(error), action if error in UNWORDED else "")
        yield Failure(key, call.tool, action, error, at, 1, max(each.size // CHARS_PER_TOKEN, CHEAPEST_CALL_TOKENS))


def _summed(failures: Iterable[Failure]) -> tuple[Failure, ...]:
    sums: dict[str, Failure] = {}
    for one in failures:
        first = sums.get(one.id)
        sums[one.id] = replace(first, calls=first.calls + one.calls, tokens=first.tokens + one.tokens) if first else one
    return tuple(sorted(sums.values(), key=lambda one: -one.tokens)[:_MOST_ERRORS])


def _corrections(session: Reading) -> tuple[tuple[int, str], ...]:
    """Where it is not known between which calls a turn fell, its words alone must show it to be one."""
    found = [(request.standing.start, text) for request in session.requests for text in request.corrections]
    if len(session.requests) == 1 and not session.requests[0].prompt and session.judged:
        found = [(0, text) for text in session.said[1:] if is_correction(text, session.judged)]
    found = [(at, text) for at, text in found if 0 < at < len(session.judged) or not _FAREWELL.search(text)]
    mask = Masker(session.screen.personal, session.root).prose if found else str
    return tuple(
        (at, " ".join(mask(text[: 2 * _CORRECTION_CHARS]).split())[:_CORRECTION_CHARS])
        for at, text in found[-_MOST_CORRECTIONS:]
    )
