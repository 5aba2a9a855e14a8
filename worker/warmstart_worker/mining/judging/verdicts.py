"""Whether a call worked: by the host's flag, then an exit code or error field, then error markers."""

from collections.abc import Sequence
from typing import Final, Literal

from warmstart_schemas.events import Call
from warmstart_schemas.terms import Verdict
from warmstart_worker.mining.judging import envelopes, error_markers, exit_codes
from warmstart_worker.mining.judging.framing import unframe
from warmstart_worker.mining.shell.parser import Command
from warmstart_worker.mining.shell.programs import NO_OPS, PROGRAMS, SHELLS

Output = Literal["reply", "document", "process", "checked_process"]
"""What a result holds: a tool's own reply, someone's text, or what a process printed.

A process is `checked` when its host is known to announce every failure, so that silence means success.
"""

_JSON_OPENINGS: Final = ("{", '[{"type"', '[{"stdout"')
_HOST_FIELDS: Final = ("output", "stdout", "stderr", "isError", "is_error", "success", "status")
_MAX_WRAPPINGS: Final = 3
_MAX_DECIDING: Final = 8
_SHORT_DOCUMENT_LINES: Final = 3


def verdict_of(
    call: Call, output: Output = "reply", commands: Sequence[Command] = (), markers: tuple[str, ...] = ()
) -> Verdict:
    """`commands` are what a shell call ran, and `markers` the namespace's own RE2 patterns."""
    if call.result is None:
        return call.flag or "unknown"
    if call.flag is not None and call.flag != "failed":
        return call.flag
    text = unframe(call.result)
    if call.flag == "failed":
        structured = text.startswith(_JSON_OPENINGS) and _read(text, "reply", (), (), 0) == "denied"
        return "denied" if structured or error_markers.is_refusal(text) else "failed"
    return _read(text, output, commands, markers, 0)


def _read(text: str, output: Output, commands: Sequence[Command], markers: tuple[str, ...], depth: int) -> Verdict:
    if output != "document" and (code := exit_codes.framed_exit_code(text)) is not None:
        return "failed" if code else "ok"
    if text.startswith(_JSON_OPENINGS) and output != "checked_process":
        fields = envelopes.top_fields(text.removeprefix("["))
        # What `cat` prints is a file's JSON, unless it has the fields that a host gives a process.
        printed = bool(commands) and _only_passes_text(_deciding(commands)) and fields.keys().isdisjoint(_HOST_FIELDS)
        if verdict := envelopes.exit_verdict(fields) or (None if printed else envelopes.field_verdict(fields)):
            refused = verdict == "failed" and error_markers.is_refusal(envelopes.error_text(fields))
            return "denied" if refused else verdict
        if depth < _MAX_WRAPPINGS and (inner := envelopes.inner_text(fields)) is not None:
            return _read(unframe(inner), output, commands, markers, depth + 1)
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
        return (
            error_markers.opens_with_error(text)
            or error_markers.is_error_sentence(text)
            or error_markers.is_edit_refused(text)
        )
    if output == "document":
        # A log may well open with an error; a tool's own complaint is also brief.
        brief = text.count("\n") <= _SHORT_DOCUMENT_LINES or error_markers.opens_with_file_error(text)
        return (brief and error_markers.opens_with_error(text)) or error_markers.is_error_sentence(text)
    if output == "checked_process":
        return False
    deciding, speaker = _deciding(commands), error_markers.complaining_program(text)
    if deciding and _only_passes_text(deciding):
        return speaker in (*deciding, "Error") or (speaker in SHELLS and any(f" {name}: " in text for name in deciding))
    return speaker is not None or error_markers.opens_with_error(text) or error_markers.ends_with_crash(text)


def _deciding(commands: Sequence[Command]) -> list[str]:
    """The programs that could have set the exit code: the last of each pipeline in the closing run of `&&`."""
    programs: list[str] = []
    for command in commands:
        if not command.nested:
            kept = programs if command.operator == "&&" else programs[:-1] if command.operator == "|" else []
            programs = [*kept[-_MAX_DECIDING:], command.program]
    return programs


def _only_passes_text(programs: Sequence[str]) -> bool:
    return all(program in NO_OPS or PROGRAMS.get(program) == ("file", "read_only") for program in programs)
