"""Whether a call worked: by the host's flag, then an exit code or error field, then error markers."""

import re
from collections.abc import Sequence
from typing import Final, Literal

from warmstart_schemas.events import Call
from warmstart_schemas.terms import Verdict
from warmstart_worker.mining.judging import envelopes, error_markers, exit_codes
from warmstart_worker.mining.shell.parser import Command
from warmstart_worker.mining.shell.programs import NO_OPS, PROGRAMS, SHELLS

Output = Literal["reply", "document", "process", "checked_process"]
"""What a result holds: a tool's own reply, someone's text, or what a process printed.

A process is `checked` when its host is known to announce every failure, so that silence means success.
"""

_WRAPPING = re.compile(r"\s*+(?:<untrusted_tool_result[^>]{0,200}>\n?(?:.{0,400}\bDATA\b.{0,400}\n\n)?\s*+)?")
_JSON_OPENINGS: Final = ("{", '[{"type"')
_MAX_WRAPPINGS: Final = 3
_SHORT_DOCUMENT_LINES: Final = 3


def verdict_of(
    call: Call, output: Output = "reply", commands: Sequence[Command] = (), markers: tuple[str, ...] = ()
) -> Verdict:
    """`commands` are what a shell call ran, and `markers` the namespace's own RE2 patterns."""
    if call.result is None:
        return call.flag or "unknown"
    if call.flag is not None and call.flag != "failed":
        return call.flag
    text = _unwrap(call.result)
    if call.flag == "failed":
        structured = text.startswith(_JSON_OPENINGS) and _read(text, "reply", (), (), 0) == "denied"
        return "denied" if structured or error_markers.is_refusal(text) else "failed"
    return _read(text, output, commands, markers, 0)


def _unwrap(text: str) -> str:
    wrapping = _WRAPPING.match(text)
    return text[wrapping.end() if wrapping else 0 :].removesuffix("</untrusted_tool_result>")


def _read(text: str, output: Output, commands: Sequence[Command], markers: tuple[str, ...], depth: int) -> Verdict:
    if output != "document" and (code := exit_codes.framed_exit_code(text)) is not None:
        return "failed" if code else "ok"
    if text.startswith(_JSON_OPENINGS) and output != "checked_process":
        fields = envelopes.top_fields(text.removeprefix("["))
        if verdict := envelopes.exit_verdict(fields) or envelopes.field_verdict(fields):
            refused = verdict == "failed" and error_markers.is_refusal(envelopes.error_text(fields))
            return "denied" if refused else verdict
        if depth < _MAX_WRAPPINGS and (inner := envelopes.inner_text(fields)) is not None:
            return _read(_unwrap(inner), output, commands, markers, depth + 1)
    if exit_codes.running_process(text):
        return "unknown"
    if error_markers.is_refusal(text):
        return "denied"
    if error_markers.is_host_error(text):
        return "failed"
    # `echo "Exit code: $?"` prints a line that looks like the host's.
    stated = output == "process" and not any("$?" in word for command in commands for word in command.arguments)
    if stated and (code := exit_codes.stated_exit_code(text)) is not None:
        return "failed" if code else "ok"
    if markers and error_markers.matches_any(markers, text):
        return "failed"
    return "failed" if _looks_failed(text, output, commands) else "ok"


def _looks_failed(text: str, output: Output, commands: Sequence[Command]) -> bool:
    if output == "reply":
        return error_markers.opens_with_error(text) or error_markers.is_error_sentence(text)
    if output == "document":
        # A log may well open with an error; a tool's own complaint is also brief.
        brief = text.count("\n") <= _SHORT_DOCUMENT_LINES
        return (brief and error_markers.opens_with_error(text)) or error_markers.is_error_sentence(text)
    if output == "checked_process":
        return False
    last = next((command.program for command in reversed(commands) if not command.nested), None)
    speaker = error_markers.complaining_program(text)
    if last in NO_OPS or PROGRAMS.get(last or "") == ("file", "read_only"):
        # The last program sets the exit code, and this one only passes text along.
        return speaker in (last, "Error") or (speaker in SHELLS and f" {last}: " in text)
    return speaker is not None or error_markers.opens_with_error(text) or error_markers.ends_with_crash(text)
