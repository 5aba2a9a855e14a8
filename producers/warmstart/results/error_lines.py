"""Finds the lines of a result that name an error."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import filterfalse, islice
from typing import Final, Literal, cast

from msgspec import Struct
from msgspec.structs import replace

from warmstart.results.exit_codes import is_exit_line
from warmstart.results.wording import has_complaint, speaks_of_trouble

Kind = Literal["program", "module", "raised", "labelled", "complaint", "signed", "tests", "other"]
"""From the clearest to the vaguest: a missing program or module, an exception, a line that opens with `error:` or
the like, a terser error, a complaint that only a program's name marks as one, a failed test run, and anything else."""

_LINE_CHARS: Final = 400
_MOST_ERRORS: Final = 12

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
# Each comes after words that it needs, so that it is compiled only if it is likely to match.
_MISSING: Final[tuple[tuple[Kind, str, str], ...]] = (
    ("program", "not found", rf"(?:\w+: )?(?P<error>{_NAME}: (?:command )?not found)$"),
    ("program", "command", rf"(?P<error>(?:command not found|Unknown command): {_NAME})$"),
    ("program", "internal", rf"(?P<error>'{_NAME}' is not recognized as an internal or external command)"),
    ("program", "The term", rf"(?:\S+ ?: )?(?P<error>The term '{_NAME}' is not recognized)"),
    (
        "module",
        "No module",
        r"(?:\w+Error: |\S*python[\d.]*(?:\.exe)?: )?(?P<error>No module named '?(?P<name>[\w.]+)'?)",
    ),
    (
        "module",
        "Cannot find",
        r"(?P<error>(?:Error \[\w+\]: )?Cannot find (?:module|package) '(?P<name>[\w@][\w/.-]*)')",
    ),
    ("module", "no package", r"(?:.*: )?(?P<error>there is no package called ['\u2018](?P<name>[\w.]+)['\u2019])"),
)
# Most lines can be passed over at a glance. The rest have a label in their first two words, or open as a test run's
# summary or a crash does. The line break in front lets the search skip from line to line.
_WORTH_READING = re.compile(
    r"""\n((?: [^ \n:]*+(?: :[^ \n]*+(?<=:) | (?<=rror|tion)(?![^:\n]) | \ (?::|fatal|err|Err|ERR|FA|panic|result:) )
             | [ =]*+(?:\d++\ [a-z]|Test) | E | err | fatal | FA | panic | OK | Segm | Abort | No\ mod | '
       ).*)""",
    re.VERBOSE,
)
# Only a test run's summary is ever indented.
_CANDIDATE = re.compile(
    r"""(?!\ ++[^T\d])(?:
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
    )""",
    re.VERBOSE,
)
_SPEAKER = re.compile(r"([\w./-]{1,60}) ?: ")
_TRACEBACK = re.compile(r'\n(?:Traceback \(|(?:  )?File "|E  |[^\S\n]++at )')
# Windows PowerShell gives the place and the source first, and then a message with no label.
_UNPARSED = re.compile(r"\nAt line:\d+ char:\d+\n+(?:\+.*\n+){1,3}([^+\s].*)")
_NOISE = re.compile(
    r"\s|(?:npm )?warn|npm (?:error|ERR!) (?:code|syscall|path|errno) "
    r"|hint:|note:|usage:|help|for more|traceback \(|<ref|[$+>] |\d+[:|]",
    re.IGNORECASE,
)
_WARNING = re.compile(r"(?i)\s*+(?:npm )?warn")
_HEADING = re.compile(r"following (?:issue|error|problem)s?:$")


class ErrorLine(Struct, frozen=True, gc=False):
    """One error: its first sentence, without who reported it."""

    text: str
    kind: Kind = "other"
    name: str = ""
    """The program or module that is missing, or else the program that speaks."""
    outlived: bool = False
    """Whether a test run went on to pass, so that it was only printed along the way."""
    general: str = ""
    """For a missing thing, the text with a slot for its name."""


def reported(text: str) -> tuple[ErrorLine, ...]:
    """The lines that are errors by their form."""
    text = "\n" + _TAG.sub("\n", text).replace("\r", "\n")
    read = [one for line in _WORTH_READING.findall(text) if (one := _read(line[:_LINE_CHARS]))]
    found = _errors_among(read, text) if read else []
    if not found and (unparsed := _UNPARSED.search(text)):
        found = [ErrorLine(_first_sentence(unparsed[1].strip()[:_LINE_CHARS]), "labelled")]
    return tuple(dict.fromkeys(found))[:_MOST_ERRORS] if found else ()


def message_line(text: str) -> ErrorLine | None:
    """A tool's message is its first line, or the one under a bare heading."""
    for line in islice(lines_of(text), 2):
        if line[0] != "#" and not _HEADING.search(line) and (bare := _bare(line)) and (" " in bare or bare[-1] != ":"):
            return _missing(bare) or ErrorLine(_first_sentence(bare))
    return None


def vague_line(text: str) -> ErrorLine | None:
    """The likeliest cause in the output of a process that is known to have failed: a complaint at either end."""
    flush = _ends(text, _NOISE, 3)
    line = next(filter(has_complaint, flush), None)
    if line is None and len(flush) == 1 and " " in flush[0] and len(list(islice(lines_of(text), 2))) == 1:
        line = flush[0]
    return as_error(line) if line else None


def ends_badly(text: str) -> bool:
    """Whether its first two or last three lines speak of trouble, and no tests passed near its end."""
    lines = _ends(text, _WARNING, 5)
    last = {one[0] for line in _WORTH_READING.findall("\n".join(["", *lines[-5:]])) if (one := _read(line))}
    if "passed" in last or "mixed" in last:
        return False
    return "thrown" in last or speaks_of_trouble("\n".join(lines[:2] + lines[2:][-3:]))


def as_error(line: str) -> ErrorLine:
    """For a line that is known to be one."""
    return ErrorLine(_first_sentence(_bare(line)))


def lines_of(text: str) -> Iterator[str]:
    """Those that say something, and are not the host's own."""
    return _worded(_TAG.sub("\n", text).splitlines())


def _errors_among(read: list[tuple[str, ErrorLine]], text: str) -> list[ErrorLine]:
    """What lines mean together: a test run outlives the errors before it, and a traceback ends in its exception."""
    forms = [form for form, _ in read]
    has_traceback = ("raised" in forms or "thrown" in forms) and _TRACEBACK.search(text) is not None
    found: list[ErrorLine] = []
    raised: list[ErrorLine] = []
    last_run = None
    for form, error in reversed(read):
        if form in ("passed", "mixed"):
            last_run = last_run or form
            continue
        if last_run == "passed" and error.kind not in ("program", "module", "signed"):
            error = replace(error, outlived=True)
        if error.kind != "raised":
            found.append(error)
        elif has_traceback:
            raised = raised or [error]
        # Not every exception is called an error, but outside a traceback this is how loggers sign their lines.
        elif form != "thrown":
            found.append(replace(error, kind="labelled"))
    return found[::-1] + raised


@lru_cache(maxsize=8192)
def _read(line: str) -> tuple[str, ErrorLine] | None:
    """Its form, which is a group of `_CANDIDATE`, and its error. A test run in which some failed is `mixed`."""
    candidate = _CANDIDATE.match(line)
    if candidate is None or ((form := candidate.lastgroup or "") == "signed" and not has_complaint(line)):
        return None
    if form == "passed":
        return "mixed" if re.search(r"[1-9]\d* (?:fail|error)", line) else form, ErrorLine(line)
    if form == "thrown":
        return form, ErrorLine(_first_sentence(line[candidate.end() :].strip()), "raised")
    error = None if is_exit_line(line) else _error_in(line, form)
    return (form, error) if error else None


def _error_in(line: str, kind: str) -> ErrorLine | None:
    if kind == "tests":
        return ErrorLine(line.strip("= "), "tests")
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
    for kind, sign, wording in _MISSING:
        if sign in line and (found := re.match(wording, line, re.ASCII)):
            before, after = (
                line[found.start("error") : found.start("name")],
                line[found.end("name") : found.end("error")],
            )
            if before.startswith("No module"):  # Python words it one way for `import x` and another for `python -m x`
                before, after = "No module named '", "'"
            return ErrorLine(before + found["name"] + after, kind, found["name"], general=f"{before}<{kind}>{after}")
    return None


def _ends(text: str, unwanted: re.Pattern[str], last: int) -> list[str]:
    """The first two and the last few of the other lines. Those in between are never looked at."""
    unread = iter(_TAG.sub("\n", text).splitlines())
    first = [*islice(_worded(filterfalse(unwanted.match, unread)), 2)]
    return first + [*islice(_worded(filterfalse(unwanted.match, reversed([*unread]))), last)][::-1]


def _worded(lines: Iterable[str]) -> Iterator[str]:
    return (
        line[:_LINE_CHARS] for line in filter(str.strip, lines) if not (is_exit_line(line) or _HOST_NOTE.match(line))
    )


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
