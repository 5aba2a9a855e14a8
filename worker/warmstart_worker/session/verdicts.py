"""Whether a call worked: by the host's flag, then an exit code or error field, then how errors are worded."""

from collections.abc import Sequence
from typing import Final, Literal

from warmstart.results import (
    ErrorLine,
    Result,
    error_lines,
    exit_codes,
    marked_line,
    message_line,
    read_result,
    wording,
)
from warmstart_schemas.events import Call
from warmstart_schemas.settings import Settings
from warmstart_schemas.terms import Verdict
from warmstart_worker.session import failure_signs
from warmstart_worker.session.blame import Try, hides_a_status, tries_of
from warmstart_worker.session.shell.command_traits import passes_on_text
from warmstart_worker.session.shell.parser import Command

Output = Literal["reply", "document", "process", "checked_process"]
"""What a result holds: a tool's own reply, someone's text, or what a process printed.

A process is `checked` when its host is known to announce every failure, so that silence means success.
"""

_SHORT_DOCUMENT_LINES: Final = 3
# These mean that the process was stopped from outside, so its last words are not why.
_STOPPED: Final = frozenset({-1, -9, -15, 124, 130, 137, 143})
_WORKED: Final = (Try(None, True),)


def verdict_of(
    call: Call, output: Output, commands: Sequence[Command], settings: Settings
) -> tuple[Verdict, Sequence[Try]]:
    """The call's verdict, and how each part of it went."""
    if call.result is None or call.flag in ("denied", "unknown"):
        return call.flag or "unknown", ()
    if (
        call.flag == "ok"
        and output != "reply"
        and not failure_signs.is_overflow(call.result)
        and not hides_a_status(commands)
    ):
        return "ok", [Try(command, True) for command in commands] or _WORKED
    result = read_result(call.result)
    verdict = _whole(call, result, output, commands, settings)
    if verdict in ("denied", "unknown"):
        return verdict, ()
    if result.exit_code in _STOPPED and output != "document":
        return verdict or "ok", ()
    if commands:
        tries = tries_of(commands, result.text, verdict, marked_line(result.text, settings.error_markers))
        # A lesser complaint fails its own command, and overrules no exit code for the whole call.
        kinds = {one.error.kind for one in tries if one.error} - ({"complaint", "signed"} if verdict else set())
        return "failed" if verdict == "failed" or kinds else "ok", tries
    if verdict == "failed" or failure_signs.is_overflow(result.text):
        return verdict or "ok", (Try(None, False, _error_of(result.text, output, settings)),)
    return "ok", _WORKED


def _error_of(text: str, output: Output, settings: Settings) -> ErrorLine | None:
    if marked := marked_line(text, settings.error_markers):
        return marked
    raised = (error for error in error_lines(text) if error.kind in ("program", "module", "raised"))
    return next(raised, None) if "process" in output or "Traceback" in text else message_line(text)


def _whole(
    call: Call, result: Result, output: Output, commands: Sequence[Command], settings: Settings
) -> Verdict | None:
    """What is said of the call as a whole. None where nothing is, and its text does not look like a failure."""
    text = result.text
    if call.flag == "failed":
        return "denied" if result.stated == "denied" or wording.is_refusal(text) else "failed"
    if call.flag == "ok":
        # A host flags whether the tool answered, not whether what it wraps succeeded.
        return "failed" if output == "reply" and result.stated == "failed" else "ok"
    prints = bool(commands) and all(map(passes_on_text, commands))
    if result.stated and output != "checked_process" and (result.from_host or not prints):
        return result.stated
    if result.exit_code is not None and not result.stated and output != "document":
        return "failed" if result.exit_code else "ok"
    if exit_codes.running_process(text):
        return "unknown"
    if wording.is_refusal(text):
        return "denied"
    if failure_signs.is_host_error(text):
        return "failed"
    # `echo "Exit code: $?"` prints a line that looks like the host's.
    has_code = output == "process" and not any("$?" in word for command in commands for word in command.arguments)
    if has_code and (code := exit_codes.stated_exit_code(text)) is not None:
        return "failed" if code else "ok"
    if settings.error_markers and wording.matches_any(settings.error_markers, text):
        return "failed"
    if output == "checked_process":
        return "ok"
    is_content = prints and text != (call.result or "").strip() and result.stated == "failed"
    return "failed" if not is_content and _looks_failed(text, output, commands, prints) else None


def _looks_failed(text: str, output: Output, commands: Sequence[Command], prints: bool) -> bool:
    if output == "reply":
        return (
            failure_signs.opens_with_error(text)
            or wording.is_error_sentence(text)
            or failure_signs.is_edit_refused(text)
        )
    if output == "document":
        # A log may well open with an error; a tool's own complaint is also brief.
        brief = text.count("\n") <= _SHORT_DOCUMENT_LINES or failure_signs.opens_with_file_error(text)
        return (brief and failure_signs.opens_with_error(text)) or wording.is_error_sentence(text)
    if prints:
        # One line that is nothing but an error is the host's, unless the command was looking for errors.
        searched = any("error" in word.lower() for command in commands for word in command.arguments)
        return "\n" not in text and text[:6].lower() == "error:" and not searched
    return failure_signs.opens_with_error(text) or failure_signs.ends_with_crash(text)
