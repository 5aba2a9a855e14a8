"""Picks the line of a failed result that names the error, and rules out errors that teach nothing."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

import re2

from warmstart.matching import bare, plain_lines

_EXCEPTION = re.compile(r"(?:[a-z_][\w.]*\.)?[A-Z]\w*(?:Error|Exception|Warning|Exit|Interrupt)\b(?::|$)")
_MISSING = re.compile(
    r"command not found|^\S+: not found$|is not recognized as|No module named|Cannot find (?:mod|pack)"
)
_LABELLED = re.compile(
    r"(?:\S{1,200} ){0,2}?(?:(?:fatal|error|Error|ERROR|FATAL|panic|[A-Z]\w+Error|ERR!)(?:\[\w+\]| \[?[A-Z_\d]+\]?)?:"
    r"|ERROR |npm error |npm ERR! )|E: "
)
_COMPLAINT = re.compile(
    r"not (?:found|exist|support|a |recogni|allowed|installed|set|valid)|no such|no rule|cannot |can't |could not"
    r"|unable to|unknown |unrecogni|invalid |illegal |missing |required|requires |denied|must |failed to"
    r"|deprecated|already exists|not (?:logged|authenticated|initiali|running|configured)|please run"
)
_NOISE = re.compile(
    r"(?:npm )?warn|npm (?:error|ERR!) (?:code|syscall|path|errno) "
    r"|hint:|note:|usage:|help|for more|traceback \(|<ref|[$+>] |\d+[:|]",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[a-z)'\"`\d][.!?])\s+(?=[A-Z])|; |\s[(\[]?[Dd]id you mean")
_HEADING = re.compile(r"following (?:issue|error|problem)s?:$")
_LINES_AT_EACH_END = 20

_PASSING = (
    r"timed out|etimedout|timeout(?:error|exception|\W*$| (?:of|after|while|waiting|exceeded|expired|\d))"
    r"|(?:gateway|request|read|connect|connection) timeout|deadline exceeded"
    r"|rate.?limit|too many requests|quota|overloaded|temporar|try again (?:later|in)"
    r"|service unavailable|bad gateway|internal server error|(?:http|status|code|error)\W{0,3}(?:429|5\d\d)\b"
    r"|connection (?:reset|closed|aborted)|econnreset|could not get lock|network is unreachable"
    r"|\bbusy\b|not (?:yet )?ready|still (?:running|starting|processing)|throttl|retry (?:later|after|in)"
    r"|zeitüberschreitung|tiempo de espera|délai|tempo limite|тайм-?аут|超时|タイムアウト"
)
_REFUSED = (
    r"denied|not permitted|forbidden|blocked|want to proceed|(?:user|operator) (?:rejected|declined|refused)"
    r"|approval|sandbox|by (?:\w+ )?policy"
    r"|sibling tool|^cancell?ed|(?:was|call|request) cancell?ed|interrupted by|^aborted"
)
_OWN_WORK = re.compile(
    r"assertion|^assert |^(?:--- )?fail(?:ed)?(?::| \S+::|$)|\btests? (?:\w+ )?fail|\d+ fail|\"test\S*\" exited"
    r"|^(?:syntax|indentation|name|index|key|zerodivision|reference|unboundlocal|type|attribute|value)error"
    r"|keyboardinterrupt|^\S+[:(]\d+[:,]\d+\)?: error(?!: \S+: no such file)"
)
_NO_LESSON = re2.compile(f"{_PASSING}|{_REFUSED}".encode())
# These mean that the process was stopped from outside, so its last words are not why.
_STOPPED = frozenset({-1, -9, -15, 124, 130, 137, 143})
_NOT_EXECUTABLE = re.compile(r"\.{0,2}/\S+: Permission denied|permission denied: \.{0,2}/\S+")


def naming_line(result: str, markers: tuple[str, ...], *, shell: bool) -> str | None:
    """The first sentence of the line that names the error. A command's output may have none."""
    lines, code = plain_lines(result)
    if code in _STOPPED or not lines:
        return None
    if len(lines) > 2 * _LINES_AT_EACH_END:
        lines = lines[:_LINES_AT_EACH_END] + lines[-_LINES_AT_EACH_END:]
    line = (markers and _marked(lines, markers)) or _raised(lines) or (_reported(lines) if shell else _stated(lines))
    return _SENTENCE_END.split(bare(line), maxsplit=1)[0] if line else None


def teaches_nothing(line: str, runs_code: bool) -> bool:
    """Passing outages, refusals, cancelled calls, and faults in the code that the agent was writing."""
    lowered = line.lower()
    if runs_code and _OWN_WORK.search(lowered):
        return True
    return _NO_LESSON.search(lowered.encode(errors="replace")) is not None and not lacks_execute_bit(line)


def opens_with(result: str, line: str) -> bool:
    return any(bare(first).startswith(line) for first in plain_lines(result)[0][:1])


def further_sentence(result: str, line: str) -> str:
    """The sentence after the one that names the error, where a tool often says what to do."""
    message = next((text for text in map(bare, plain_lines(result)[0][:2]) if text.startswith(line)), "")
    return _SENTENCE_END.split(message[len(line) :].strip(), maxsplit=1)[0]


def reached_the_code(result: str) -> bool:
    """Whether a failed run got as far as raising an exception in the program that it ran."""
    return "Traceback (most recent call last)" in result


def lacks_execute_bit(line: str) -> bool:
    return _NOT_EXECUTABLE.fullmatch(line) is not None


def _marked(lines: Sequence[str], markers: tuple[str, ...]) -> str | None:
    return next((line for marker in markers for line in lines if _searcher(marker)(line)), None)


@lru_cache(maxsize=256)
def _searcher(marker: str) -> Callable[[str], object]:
    search: Callable[[str], object] = re2.compile(marker).search
    return lambda line: search(line.encode(errors="replace").decode())


def _raised(lines: Sequence[str]) -> str | None:
    """The exception that ended a traceback."""
    if not any(line.startswith(("Traceback (", '  File "', "E  ")) for line in lines):
        return None
    unmarked = (line[1:].lstrip() if line.startswith("E ") else line for line in reversed(lines))
    return next((line for line in unmarked if _EXCEPTION.match(line)), None)


def _stated(lines: Sequence[str]) -> str | None:
    """A tool's message is its first line, or the one under a bare heading."""
    worded = [line for line in lines[:2] if not bare(line).endswith(":") or " " in bare(line)]
    return next((line for line in worded if bare(line) and line[0] != "#" and not _HEADING.search(line)), None)


def _reported(lines: Sequence[str]) -> str | None:
    """Later errors mostly follow from the first, so the first line of the clearest sort wins."""
    flush = [line for line in lines if not line[0].isspace() and not _NOISE.match(line)]
    return (
        next((line for line in flush if (" not " in line or "module" in line) and _MISSING.search(bare(line))), None)
        or next(filter(_LABELLED.match, flush), None)
        or next((line for line in flush[:2] + flush[2:][-3:] if _COMPLAINT.search(line.lower())), None)
        or (flush[0] if len(lines) == len(flush) == 1 and " " in flush[0] else None)
    )
