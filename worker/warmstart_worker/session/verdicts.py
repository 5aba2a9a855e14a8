"""Whether a call worked: by the host's flag, then an exit code or error field, then how errors are worded."""

from collections.abc import Sequence
from itertools import repeat
from typing import Final, Literal

from warmstart.results import ErrorLine, Result
from warmstart.results.error_lines import message_line
from warmstart_schemas.events import Call
from warmstart_schemas.terms import Verdict
from warmstart_worker.session import failure_signs
from warmstart_worker.session.blame import Try, tries_of
from warmstart_worker.session.markers import is_marked, marked_line
from warmstart_worker.session.shell.parser import Command, Script

Output = Literal["reply", "document", "process", "checked_process"]
"""What a result holds: a tool's own reply, someone's text, or what a process printed.

A process is `checked` when its host is known to announce every failure, so that silence means success.
"""

# These mean that the process was stopped from outside, so its last words are not why.
_STOPPED: Final = frozenset({-1, -9, -15, 124, 130, 137, 143})
_WORKED: Final = (Try(None, True),)


def flagged_verdict(call: Call, output: Output, script: Script) -> tuple[Verdict, Sequence[Try]] | None:
    """The verdict and tries of a call whose result need not be read, since the host's flag tells the whole story."""
    if call.result is None or call.flag in ("denied", "unknown"):
        return call.flag or "unknown", ()
    if call.flag != "ok" or output == "reply" or script.shape.hides_a_status or failure_signs.is_overflow(call.result):
        return None
    return "ok", [*map(Try, script.commands, repeat(True))] or _WORKED


def verdict_of(
    call: Call, result: Result, output: Output, script: Script, markers: tuple[str, ...]
) -> tuple[Verdict, Sequence[Try]]:
    """The call's verdict, and how each part of it went. `markers` are the namespace's own patterns for errors."""
    verdict = _whole(call, result, output, script, markers)
    if verdict in ("denied", "unknown"):
        return verdict, ()
    if result.exit_code in _STOPPED and output != "document":
        return verdict or "ok", ()
    if script.commands:
        tries = tries_of(script, result, verdict, marked_line(result.text, markers) if markers else None)
        for one in tries:
            # A lesser complaint fails its own command, and overrules no exit code for the whole call.
            if one.error and not (verdict and one.error.kind in ("complaint", "signed")):
                return "failed", tries
        return verdict or "ok", tries
    if verdict == "failed" or failure_signs.is_overflow(result.text):
        return verdict or "ok", (Try(None, False, marked_line(result.text, markers) or _error_of(result, output)),)
    return "ok", _WORKED


def _error_of(result: Result, output: Output) -> ErrorLine | None:
    if "process" not in output and "Traceback" not in result.text:
        return message_line(result.text)
    return next((error for error in result.errors if error.kind in ("program", "module", "raised")), None)


def _whole(call: Call, result: Result, output: Output, script: Script, markers: tuple[str, ...]) -> Verdict | None:
    """What is said of the call as a whole. None where nothing is, and its text does not look like a failure."""
    text, stated = result.text, result.stated
    if stated == "failed" and failure_signs.is_refusal(result.error_field):
        stated = "denied"
    if call.flag == "failed":
        return "denied" if stated == "denied" or failure_signs.is_refusal(text) else "failed"
    if call.flag == "ok":
        # A host flags whether the tool answered, not whether what it wraps succeeded.
        return "failed" if output == "reply" and stated == "failed" else "ok"
    commands, prints = script.commands, script.shape.passes_on_text
    if stated and output != "checked_process" and (result.from_host or not prints):
        return stated
    if result.exit_code is not None and not stated and output != "document":
        return "failed" if result.exit_code else "ok"
    if failure_signs.running_process(text):
        return "unknown"
    if failure_signs.is_refusal(text):
        return "denied"
    if failure_signs.is_host_error(text):
        return "failed"
    # `echo "Exit code: $?"` prints a line that looks like the host's.
    code = failure_signs.stated_exit_code(text) if output == "process" else None
    if code is not None and not any("$?" in word for command in commands for word in command.arguments):
        return "failed" if code else "ok"
    if markers and is_marked(text, markers):
        return "failed"
    if output == "checked_process":
        return "ok"
    is_content = prints and text != (call.result or "").strip() and stated == "failed"
    return "failed" if not is_content and _looks_failed(text, output, commands, prints) else None


def _looks_failed(text: str, output: Output, commands: Sequence[Command], prints: bool) -> bool:
    if output == "reply":
        return failure_signs.is_failed_reply(text)
    if output == "document":
        return failure_signs.is_no_document(text)
    if prints:
        # One line that is nothing but an error is the host's, unless the command was looking for errors.
        searches = ("error" in word.lower() for command in commands for word in command.arguments)
        return text[:6].lower() == "error:" and "\n" not in text and not any(searches)
    # What comes out of a filter such as `tail` says how the command before it went, and not how the call did.
    is_filtered = bool(commands) and commands[-1].operator == "|" and commands[-1].traits.passes_on_text
    return failure_signs.opens_with_error(text) or (not is_filtered and failure_signs.ends_with_crash(text))
