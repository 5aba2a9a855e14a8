"""Finds the lessons that a failed call's result is about.

Mining reads results through `plain_lines` and `bare` too, so a lesson matches the text that it was learnt from.
"""

import json
import re
from collections.abc import Iterable
from functools import lru_cache

from warmstart_schemas.items import Lesson

SLOT = re.compile(r"<\w+>")

_END_CHARS = 4_000
_LINE_CHARS = 400
_TEXT_FIELDS = ("stdout", "output", "content", "result", "text", "stderr", "detail", "reason", "msg", "message")
_ERROR_FIELDS = ("error", "errors", "error_message", "errorMessage")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
_ENVELOPE = re.compile(
    r"</?(?:tool_use_error|output|output_head|output_tail|error|exception|stdout|stderr)>|<returncode>[^<]{0,9}</returncode>"
)
_EXIT_CODE = re.compile(
    r"(?:<returncode>|\(exit_code=|[\"']?(?:exit_?code|return_?code)[\"']?: ?"
    r"|\[?(?:error: )?(?:(?:the )?(?:process|command) )?(?:exit(?:ed)?|finished|completed|failed) (?:with )?"
    r"(?:exit )?(?:code|status):? )(-?\d{1,3})\b",
    re.IGNORECASE,
)
_HOST_NOTE = re.compile(r"(?:Output|Stdout|Stderr):$|(?:Wall time|Chunk ID|Original token count|Total output lines): ")
# Who reported the error, and from which line, differs between hosts and runs.
_REPORTER = re.compile(
    r"(?:[^\s:]{1,200}: line \d+: |-?(?:/[\w/]{0,40}/)?(?:ba|z|da)?sh:(?: ?\d+:)? |\(eval\):\d+: |E "
    r"|MCP error -?\d+: |(?:Error|error|ERROR): |npm (?:error|ERR!) (?:enoent )?"
    r"|Error executing tool \w{1,80}: ){1,4}\"?"
)
_NO_MODULE = re.compile(r"(?:ModuleNotFoundError|ImportError|\S*python[\d.]*): No module named '?([\w.]+)'?")
_EXCEPTION_MODULE = re.compile(r"(?:[a-z_]\w{0,40}\.){1,8}(?=[A-Z]\w{0,60}(?:Error|Exception): )")
# A search hit or a line of source has a place and an opening quote before the error's words.
_QUOTING = re.compile(r"[\"'`]|:(?!\d)")
_MOST_LEADING_WORDS = 3
_STRING_START = re.compile(r'(?:^\{\s*)?"\w{1,40}": ?"')
_FIELD_END = re.compile(r'"?, ?(?=["\n])|"\}$')
_HEAD_LINES = 2


def matching(lessons: Iterable[Lesson], tool: str, error_text: str) -> list[Lesson]:
    """The lessons of this tool whose error the text reports, most specific first. Only the text's ends are read."""
    candidates = [lesson for lesson in lessons if lesson.tool == tool]
    lines = _reporting_lines(error_text) if candidates else []
    text = "\n".join(lines)
    candidates = [lesson for lesson in candidates if max(_fragments(lesson.error), key=len) in text]
    found = [lesson for lesson in candidates if any(fits(lesson.error, line) for line in lines)]
    return sorted(found, key=lambda lesson: -sum(map(len, _fragments(lesson.error))))


def matches(lesson: Lesson, tool: str, error_text: str) -> bool:
    return bool(matching([lesson], tool, error_text))


def covers(wide: Lesson, narrow: Lesson) -> bool:
    """Whether `narrow` is a special case of `wide`: every failure that it is about, `wide` is about too."""
    return wide.tool == narrow.tool and wide.error != narrow.error and fits(wide.error, narrow.error.lower())


def fits(error: str, line: str) -> bool:
    """Whether a lower-cased line starts with this masked error, each slot standing for any text."""
    first, *rest = _fragments(error)
    if not line.startswith(first):
        return False
    end = len(first)
    for fragment in rest:
        start = line.find(fragment, end + 1)
        if start < 0 or (end == 0 and not _could_be_one_value(line[:start], fragment)):
            return False
        end = start + len(fragment)
    edge = line[end - 1 : end + 1]
    return not (edge.isalnum() and edge.isascii() and end < len(line) and not error.endswith(">"))


def _could_be_one_value(opening: str, following: str) -> bool:
    """A name of a few words may open a sentence. What comes before a colon is one word."""
    most_spaces = _MOST_LEADING_WORDS - 1 if following.startswith(" ") else 0
    return opening.count(" ") <= most_spaces and _QUOTING.search(opening) is None


@lru_cache(maxsize=2048)
def _fragments(error: str) -> tuple[str, ...]:
    return tuple(SLOT.split(error.lower()))


def _reporting_lines(text: str) -> list[str]:
    lines, code = plain_lines(text)
    if code == 0:
        return []
    if code is None:
        # With no sign of failure, an error in the middle of the text is something that the call read.
        flush = [line for line in lines if not line[0].isspace()] or lines
        lines = flush[:_HEAD_LINES] + flush[_HEAD_LINES:][-1:]
    return [bare(line).lower() for line in lines]


def plain_lines(text: str) -> tuple[list[str], int | None]:
    """The non-blank lines at a result's two ends, without the host's envelope, and the exit code if it has one."""
    text, code = _unwrapped(text)
    if len(text) > 2 * _END_CHARS:
        text = f"{text[:_END_CHARS]}\n{text[-_END_CHARS:]}"
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    lines = [line[:_LINE_CHARS] for line in text.splitlines() if line and not line.isspace()]
    # Hosts put their own notes before and after the output.
    for at in range(len(lines)) if len(lines) <= 8 else (0, 1, 2, 3, 4, 5, -2, -1):
        if stated := _EXIT_CODE.match(lines[at]):
            code, lines[at] = code or int(stated[1]), ""
        elif _HOST_NOTE.match(lines[at]):
            lines[at] = ""
        elif "<" in lines[at]:
            lines[at] = _ENVELOPE.sub("", lines[at])
    return [line for line in lines if line.strip()], code


def bare(line: str) -> str:
    """A line without its reporter (`bash: line 3: `, `Error: `), with single spaces."""
    line = " ".join(line.split())
    # Python words this one way for `import x` and another for `python -m x`.
    if "No module named" in line and (module := _NO_MODULE.search(line)) and module.start() <= len("E "):
        return f"No module named '{module[1]}'"
    reporter = _REPORTER.match(line)
    rest = line[reporter.end() :] if reporter else line
    if reporter is None or not reporter[0].endswith('"'):
        return rest[module.end() :] if (module := _EXCEPTION_MODULE.match(rest)) else rest
    whole_line_is_quoted = rest.endswith('"') and '"' not in rest[:-1].replace('\\"', "")
    return rest[:-1].replace('\\"', '"') if whole_line_is_quoted else f'"{rest}'


def _unwrapped(text: str) -> tuple[str, int | None]:
    """The text fields of a JSON result. One that states no error and no failing exit code counts as exit code 0."""
    if not text.startswith('{"') and not text.startswith("{\n"):
        return text, None
    if len(text) > 16 * _END_CHARS:
        return _unescaped(text[:_END_CHARS] + text[-_END_CHARS:]), None
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return _unescaped(text), None
    error, metadata = next(filter(None, map(fields.get, _ERROR_FIELDS)), None), fields.get("metadata")
    error = error[0] if isinstance(error, list) else error
    fields = (metadata if isinstance(metadata, dict) else {}) | fields | (error if isinstance(error, dict) else {})
    parts = [part for part in (*map(fields.get, _TEXT_FIELDS), error) if isinstance(part, str)]
    codes = [code for name in ("exit_code", "exitCode", "returncode") if type(code := fields.get(name)) is int]
    if error:
        codes.append(1)
    elif "error" in fields or fields.get("success") is True:
        codes.append(0)
    return "\n".join(parts), max(codes, key=abs, default=None)


def _unescaped(cut_json: str) -> str:
    """JSON whose middle was cut out, with each string's lines and each later field on a line of its own."""
    text = _FIELD_END.sub("\n", _STRING_START.sub("\n", cut_json))
    return text.replace("\\n", "\n").replace('\\"', '"')
