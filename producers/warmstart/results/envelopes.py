"""Takes off what hosts, gateways and terminals put around a result, and keeps what the wrapping said."""

import re
from functools import lru_cache
from typing import Any, Final

from msgspec import Struct
from msgspec.structs import replace

from warmstart.results import error_lines
from warmstart.results.decoding import decoded
from warmstart.results.error_lines import ErrorLine
from warmstart.results.exit_codes import framed_exit_code
from warmstart.results.fields import Fields
from warmstart_schemas.terms import Verdict

_END_CHARS: Final = 4000  # errors are reported at one end or the other
_LONGEST_DECODED: Final = 16 * _END_CHARS
_BRIEF_LINES: Final = 4
_MOST_WRAPPINGS: Final = 5
_LONGEST_REMEMBERED: Final = 500

_PREAMBLE = re.compile(
    r"""\s*+(?:
        <untrusted_tool_result[^>]{0,200}>\n?(?:.{0,400}\bDATA\b.{0,400}\n\n)?
      | OBSERVATION: | EXECUTION\ RESULT\ of\ \[\w{1,80}\]: | \[\w{1,80}(?:\ for\ .{0,400}?)?\]\ Result:
      | \#{1,3}\ Result\n
    )?\s*+""",
    re.VERBOSE,
)
# What Node's `exec` and Python's `subprocess` put above the output. It names the command, and not what went wrong.
_FAILED_COMMAND = re.compile(
    r"(?:\w{0,40}Error: )?Command (?:failed: .*|'.*' returned non-zero exit status (\d{1,10})\.)\n"
)
_STATE_LINE = re.compile(
    r"[(\[](?:Jupyter )?(?:[Cc]urrent (?:working )?directory|Python interpreter|Open file): .*[)\]]|bash-\$"
)
# ECMA-48: control sequences, control strings such as titles and links, and the short escapes.
_ESCAPE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)?|\x1b[ -/]*+[0-~]|[\x07\x0e\x0f]"
)


class Result(Struct, gc=False):
    """What a call returned, and what the wrapping around it said. Its lines are read on first use."""

    text: str
    exit_code: int | None = None
    """From a header, footer or field that only a host writes."""
    stated: Verdict | None = None
    """What its error and status fields say."""
    from_host: bool = False
    """Whether those fields are a host's, so that they cannot be a file's own JSON."""
    error_field: str = ""
    _errors: tuple[ErrorLine, ...] | None = None
    _sounds_bad: bool | None = None

    @property
    def errors(self) -> tuple[ErrorLine, ...]:
        """What a process clearly reported as errors, in order. Of a chain of exceptions, only the last is one."""
        if self._errors is None:
            self._errors = error_lines.reported(self.text)
        return self._errors

    @property
    def sounds_bad(self) -> bool:
        """Whether a process's first or last words speak of trouble, in any wording. It is no proof of a failure."""
        if self._sounds_bad is None:
            self._sounds_bad = error_lines.ends_badly(self.text)
        return self._sounds_bad

    @property
    def complaint(self) -> ErrorLine | None:
        """The error of a process that had little else to say, whatever its exit code."""
        is_brief = self.text.strip().count("\n") < _BRIEF_LINES
        error = error_lines.vague_line(self.text) if is_brief and self.sounds_bad else None
        return ErrorLine(error.text, "complaint") if error else None


def read_result(raw: str) -> Result:
    """Never raises, and reads only the two ends of a long text."""
    return _remembered(raw) if len(raw) <= _LONGEST_REMEMBERED else _unwrapped(raw)


def _unwrapped(raw: str, depth: int = 0) -> Result:
    if len(raw) > _LONGEST_DECODED:
        raw = _ends(raw)
    text = _unframed(_plain(raw))
    if (code := framed_exit_code(text)) is not None:
        return Result(_ends(text), code, from_host=True)
    if header := _FAILED_COMMAND.match(text):
        return Result(_ends(text[header.end() :]), int(header[1] or 1), from_host=True)
    found = decoded(text) if depth < _MOST_WRAPPINGS else None
    if isinstance(found, str):
        return _unwrapped(found, depth + 1)
    return _opened(found, text, depth) if found else Result(_ends(text))


_remembered = lru_cache(maxsize=4096)(_unwrapped)


def _opened(found: dict[str, Any], text: str, depth: int) -> Result:
    """The innermost failure decides: a gateway reports that it delivered the call, not that the call worked."""
    if (fields := Fields(found)).are_all_its_own:
        return Result(_ends(text))
    code, error, inside = fields.exit_code(), fields.error(), fields.wrapped()
    stated = fields.verdict(code, error)
    if isinstance(inside, dict) and depth < _MOST_WRAPPINGS:
        inner = _opened(inside, "", depth + 1)
    elif isinstance(inside, str) and code is None and stated != "failed":
        inner = _unwrapped(inside, depth + 1)
    else:
        inner = Result("")
    said = inner.text if inner.stated == "failed" or (inside and stated != "failed") else ""
    said = said or _plain(fields.text(text, error, failed=stated == "failed" and code is None))
    if stated == "failed" and depth < _MOST_WRAPPINGS and said.startswith(("{", "[")) and said != text:
        said = _unwrapped(said, depth + 1).text
    result = Result(_ends(said or inner.text), code, stated, fields.are_a_hosts or inner.from_host, error)
    if stated in (None, "ok") and (inner.stated or inner.exit_code is not None):
        return replace(result, exit_code=inner.exit_code, stated=inner.stated, error_field=inner.error_field)
    return result


def _plain(text: str) -> str:
    has_escapes = "\x1b" in text or "\x9b" in text or "\x07" in text or "\x0e" in text or "\x0f" in text
    return _ESCAPE.sub("", text) if has_escapes else text


def _ends(text: str) -> str:
    return f"{text[:_END_CHARS]}\n{text[-_END_CHARS:]}" if len(text) > 2 * _END_CHARS else text


def _unframed(text: str) -> str:
    preamble = _PREAMBLE.match(text)
    text = text[preamble.end() if preamble else 0 :].rstrip().removesuffix("</untrusted_tool_result>")
    if text.endswith("</environment_details>"):
        text = text.rpartition("<environment_details>")[0].rstrip()
    end = len(text)
    while len(text) - end < _END_CHARS and (line_break := text.rfind("\n", 0, end)) >= 0:
        if not _STATE_LINE.fullmatch(text, line_break + 1, end):
            break
        end = line_break
    return text[:end].rstrip()
