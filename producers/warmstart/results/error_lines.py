"""Finds the lines of a result that name an error."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Final, Literal, NamedTuple, cast

from warmstart.results.exit_codes import is_exit_line
from warmstart.results.wording import has_complaint, matches_any

Kind = Literal["program", "module", "raised", "labelled", "complaint", "signed", "tests", "other"]
"""From the clearest to the vaguest: a missing program or module, an exception, a line that opens with `error:` or
the like, a terser error, a complaint that only a program's name marks as one, a failed test run, and anything else."""

_LINE_CHARS: Final = 400
_BRIEF_LINES: Final = 4
_MOST_ERRORS: Final = 12
_MOST_CANDIDATES: Final = 200

_TAG = re.compile(r"</?(?:tool_use_error|tool_error|output(?:_head|_tail)?|error|exception|stdout|stderr)>")
_HOST_NOTE = re.compile(r"(?:Output|Stdout|Stderr):$|(?:Wall time|Chunk ID|Original token count|Total output lines): ")
# Who reported the error, and from which line, differs between hosts and runs.
_REPORTER = re.compile(
    r"(?:(?:Std(?:out|err)|Output): |[^\s:]{1,200}: line \d+: |-?(?:/[\w/]{0,40}/)?(?:ba|z|da|fi)?sh:(?: ?\d+:)? "
    r"|\(eval\):\d+: |E:? |MCP error -?\d+: |(?:Error|error|ERROR): |npm (?:error|ERR!) (?:enoent )?"
    r"|Error executing tool \w{1,80}: ){1,4}\"?"
)
_EXCEPTION_MODULE = re.compile(r"(?:[a-z_]\w{0,40}\.){1,8}(?=[A-Z]\w{0,60}(?:Error|Exception): )")
_SENTENCE_END = re.compile(r"(?<=[a-z)'\"`\d][.!?])\s+(?=[A-Z])|; |\s[(\[]?[Dd]id you mean")

_NAME = r"(?P<name>[\w.+-]{1,60})"
_MISSING: Final[tuple[tuple[Kind, str], ...]] = (
    ("program", rf"(?:\w+: )?(?P<error>{_NAME}: (?:command )?not found)$"),
    ("program", rf"(?P<error>(?:command not found|Unknown command): {_NAME})$"),
    ("program", rf"(?P<error>'{_NAME}' is not recognized as an internal or external command)"),
    ("program", rf"(?:\S+ ?: )?(?P<error>The term '{_NAME}' is not recognized)"),
    ("module", r"(?:\w+Error: |\S*python[\d.]*(?:\.exe)?: )?(?P<error>No module named '?(?P<name>[\w.]+)'?)"),
    ("module", r"(?P<error>(?:Error \[\w+\]: )?Cannot find (?:module|package) '(?P<name>[\w@][\w/.-]*)')"),
    ("module", r"(?:.*: )?(?P<error>there is no package called ['\u2018](?P<name>[\w.]+)['\u2019])"),
)
# The line break in front lets the search skip from line to line. Only a test run's summary is ever indented.
_CANDIDATE = re.compile(
    r"""\n(?!\ ++[^T\d])(?:
        (?P<tests>(?:=+\ )?(?:\d+\ \w+,\ ){0,6}[1-9]\d*\ (?:failed|errors?)\b.*\ in\ [\d.]+s
          | \ *+Tests?:?\ ++[1-9]\d*+\ failed | \ *+[1-9]\d*\ fail(?:ing)?$ | FAIL(?:ED)?(?:$|\t|\ \(|\ \S+::)
          | ---\ FAIL: | test\ result:\ FAILED)
      | (?P<passed>(?:=+\ )?[1-9]\d*\ passed\b | \ *+0\ fail\b | \ *+Tests?:?\ ++\d++\ passed | OK(?:$|\ \()
          | test\ result:\ ok)
      | (?P<raised>(?:E\ +)?(?:[\w.]{0,80}\.)?[A-Z]\w{0,60}(?:Error|Exception)(?::|$))
      | (?P<thrown>(?:E\ +)?(?:[a-z_]\w{0,40}+\.){1,8}(?=[A-Z]\w{0,60}:\ ))
      | (?P<labelled>(?:[\w-]{1,30}+\ )?(?:fatal|error|Error|ERROR|FATAL|panic)(?:\[\w+\]|\ \[?[A-Z_\d]+\]?)?:
                         (?!:|\ ?(?:0|\d*\.\d\S*|[Nn]one|null)(?!\S))
          | npm\ (?:error|ERR!)\ (?!code|syscall|path|errno))
      | (?P<complaint>(?:[\w./-]{1,200}+|\S{1,200}[:(]\d+[:,]\d+\)?):\ (?:fatal\ error|fatal|error|ERROR)\b | E:[ ]
          | make(?:\[\d+\])?:\ \*\*\*\ | (?:Segmentation\ fault|Aborted)(?:\ \(core\ dumped\))?$)
      | (?P<signed>[\w./()\\-]{1,200}+\ ?:(?:\d+:)?\ |'[\w.+-]{1,60}'\ is\ not|No\ module|Error\ )
    ).*""",
    re.VERBOSE | re.MULTILINE,
)
_SPEAKER = re.compile(r"([\w./-]{1,60}) ?: ")
_TRACEBACK = re.compile(r'\n(?:Traceback \(|(?:  )?File "|E  |[^\S\n]++at )')
# Windows PowerShell gives the place and the source first, and then a message with no label.
_UNPARSED = re.compile(r"\nAt line:\d+ char:\d+\n+(?:\+.*\n+){1,3}([^+\s].*)")
_NOISE = re.compile(
    r"(?:npm )?warn|npm (?:error|ERR!) (?:code|syscall|path|errno) "
    r"|hint:|note:|usage:|help|for more|traceback \(|<ref|[$+>] |\d+[:|]",
    re.IGNORECASE,
)
_TROUBLE = re.compile(
    r"(?i)(?<![\w/.-])(?:err(?:or)?s?|fail(?:ed|ures?)?|aborted|usage:|wrong|nothing to be)(?![a-z/-])"
    r"|with (?:exit )?code [1-9]|n't (?:find|know)|\bno (?:\w+ ){1,3}found|not defined|(?-i:[a-z]Error)"
)
_ALL_CLEAR = re.compile(
    r"(?i)\b(?:0|no|without) (?:\w+ )?(?:err|fail|issue|problem|warning|offen|vulnerab|change)\w*(?: found)?"
    r"|(?:err|fail)\w*[:=] ?0\b"
)
_HEADING = re.compile(r"following (?:issue|error|problem)s?:$")


class ErrorLine(NamedTuple):
    """One error: its first sentence, without who reported it."""

    text: str
    kind: Kind = "other"
    name: str = ""
    """The program or module that is missing, or else the program that speaks."""
    outlived: bool = False
    """Whether a test run went on to pass, so that it was only printed along the way."""
    general: str = ""
    """For a missing thing, the text with a slot for its name."""


def error_lines(text: str) -> list[ErrorLine]:
    """What a process clearly reported as errors, in order. Of a chain of exceptions, the last comes first."""
    text = "\n" + _TAG.sub("\n", text).replace("\r", "\n")
    found: list[ErrorLine] = []
    candidates = list(islice(_CANDIDATE.finditer(text), _MOST_CANDIDATES + 1))
    has_traceback = bool(candidates) and _TRACEBACK.search(text) is not None
    for match in candidates:
        if match["passed"]:
            passed = re.search(r"[1-9]\d* (?:fail|error)", match[0]) is None
            found = [one._replace(outlived=passed and one.kind not in ("program", "module", "signed")) for one in found]
        elif match["thrown"]:
            # Not every exception is called an error, but outside a traceback this is how loggers sign their lines.
            line = match[0][len(match["thrown"]) + 1 : _LINE_CHARS]
            found += [ErrorLine(_first_sentence(line.strip()), "raised")] if has_traceback else []
        elif (error := _error_in(line := match[0][1:_LINE_CHARS], match.lastgroup or "")) and not is_exit_line(line):
            found.append(error)
    raised = [error for error in found if error.kind == "raised"]
    if raised and not has_traceback:
        found = [error._replace(kind="labelled") if error.kind == "raised" else error for error in found]
    elif raised:
        found = [*(error for error in found if error.kind != "raised"), raised[-1]]
    elif not found and (unparsed := _UNPARSED.search(text)):
        found = [ErrorLine(_first_sentence(unparsed[1].strip()[:_LINE_CHARS]), "labelled")]
    return list(dict.fromkeys(found))[:_MOST_ERRORS]


def message_line(text: str) -> ErrorLine | None:
    """A tool's message is its first line, or the one under a bare heading."""
    worded = (line for line in islice(_lines(text), 2) if line[0] != "#" and not _HEADING.search(line))
    line = next((bare for bare in map(_bare, worded) if bare and (" " in bare or not bare.endswith(":"))), None)
    return None if line is None else _missing(line) or ErrorLine(_first_sentence(line))


def vague_line(text: str) -> ErrorLine | None:
    """The likeliest cause in the output of a process that is known to have failed: a complaint at either end."""
    flush = _ends(text, lambda line: not line[0].isspace() and not _NOISE.match(line))
    line = next((line for line in flush[:2] + flush[2:][-3:] if has_complaint(line)), None)
    if line is None and len(flush) == 1 and " " in flush[0] and len(list(islice(_lines(text), 2))) == 1:
        line = flush[0]
    return ErrorLine(_first_sentence(_bare(line))) if line else None


def brief_complaint(text: str) -> ErrorLine | None:
    """The error of a process that had little else to say, whatever its exit code."""
    error = vague_line(text) if text.strip().count("\n") < _BRIEF_LINES and sounds_bad(text) else None
    return error._replace(kind="complaint") if error else None


def sounds_bad(text: str) -> bool:
    """Whether a process's first or last words speak of trouble, in any wording. It is no proof of a failure."""
    lines = _ends(text, lambda line: not line.lstrip().lower().startswith(("warn", "npm warn")))
    ends = _ALL_CLEAR.sub("", "\n".join(lines[:2] + lines[2:][-3:]))
    last = {match.lastgroup for match in _CANDIDATE.finditer("\n" + "\n".join(lines[-5:]))}
    return "passed" not in last and ("thrown" in last or has_complaint(ends) or _TROUBLE.search(ends) is not None)


def marked_line(text: str, markers: Sequence[str]) -> ErrorLine | None:
    """The first line that one of a namespace's own patterns matches."""
    if not (markers and matches_any(tuple(markers), text)):
        return None
    line = next((line for line in _lines(text) if matches_any(tuple(markers), line)), None)
    return ErrorLine(_first_sentence(_bare(line))) if line else None


def _error_in(line: str, kind: str) -> ErrorLine | None:
    if kind == "tests":
        return ErrorLine(line.strip("= "), "tests")
    if kind == "signed" and not has_complaint(line):
        return None
    bare = _bare(line)
    if missing := _missing(bare):
        return missing
    speaker = _SPEAKER.match(bare) if kind != "raised" else None
    name = speaker[1].rpartition("/")[2] if speaker else ""
    # What the shell itself says needs no signature.
    if kind == "signed" and not (line.startswith(("zsh", "(eval)", "fish")) or (not name and bare != line.strip())):
        return ErrorLine(_first_sentence(bare), "signed", name)
    return ErrorLine(_first_sentence(bare), cast(Kind, kind.replace("signed", "labelled")), name) if bare else None


def _missing(line: str) -> ErrorLine | None:
    for kind, wording in _missing_wordings():
        if found := wording.match(line):
            before, after = (
                line[found.start("error") : found.start("name")],
                line[found.end("name") : found.end("error")],
            )
            if before.startswith("No module"):  # Python words it one way for `import x` and another for `python -m x`
                before, after = "No module named '", "'"
            return ErrorLine(before + found["name"] + after, kind, found["name"], general=f"{before}<{kind}>{after}")
    return None


@cache
def _missing_wordings() -> list[tuple[Kind, re.Pattern[str]]]:
    """Compiled on first use, which most runs of a hook never come to."""
    return [(kind, re.compile(wording, re.ASCII)) for kind, wording in _MISSING]


def _lines(text: str) -> Iterator[str]:
    return _worded(_TAG.sub("\n", text).splitlines())


def _ends(text: str, wanted: Callable[[str], bool]) -> list[str]:
    """The first two and the last five of the wanted lines. Those in between are never looked at."""
    unread = iter(_TAG.sub("\n", text).splitlines())
    first = list(islice(filter(wanted, _worded(unread)), 2))
    return first + list(islice(filter(wanted, _worded(reversed(list(unread)))), 5))[::-1]


def _worded(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if line.strip() and not is_exit_line(line) and not _HOST_NOTE.match(line):
            yield line[:_LINE_CHARS]


def _bare(line: str) -> str:
    """A line without its reporter (`bash: line 3: `, `Error: `), with single spaces."""
    line = " ".join(line.split())
    reporter = _REPORTER.match(f"{line} ")
    rest = line[reporter.end() :] if reporter else line
    if reporter is None or not reporter[0].endswith('"'):
        return rest[module.end() :] if (module := _EXCEPTION_MODULE.match(rest)) else rest
    whole_line_is_quoted = rest.endswith('"') and '"' not in rest[:-1].replace('\\"', "")
    return rest[:-1].replace('\\"', '"') if whole_line_is_quoted else f'"{rest}'


def _first_sentence(line: str) -> str:
    return _SENTENCE_END.split(line, maxsplit=1)[0]
