"""How a result that states no verdict shows how its call went. Each sign is at its start or its end."""

import re
from typing import Final

from warmstart.results.error_lines import reported
from warmstart.results.exit_codes import STATEMENT
from warmstart.results.wording import is_error_sentence

_HEAD_CHARS: Final = 400
_TAIL_CHARS: Final = 600
_SHORT_DOCUMENT_LINES: Final = 3


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_STILL_RUNNING = re.compile(r"(?:(?:Chunk ID|Wall time): .*+\n){0,3}Process running with session ID (\d{1,20})")
_CODE_IN_FRONT = re.compile(rf"(?i)(?:(?:command(?: executed in|:)|cwd:|directory:|status:) .*+\n){{0,3}}{STATEMENT}")
_CODE_AT_THE_END = re.compile(
    rf"(?i)\n{STATEMENT}[.)\]]?(?:\n(?:signal|background pids|process group pgid|duration|elapsed|cwd): .*+)*+"
    r"(?:\n</\w++>)?\Z"
)
_LABELS = r"(?i:(?:<\w{1,30}>|\[?error\]?:?|tool error:)\s{0,3}){0,3}"
_REFUSAL = re.compile(
    _LABELS
    + r"""(?ix:\[?(?:
        (?:the\ )?user\ (?:has\ )?(?:doesn.t\ want|does\ not\ want|denied|rejected|declined|refused|cancell?ed|aborted
                                    |interrupted|skipped|did\ not\ approve|chose\ not)
      | (?:[\w`'"-]{1,40}\ ){0,5}(?:denied|rejected|declined|cancell?ed|aborted|interrupted|blocked|skipped)
          \ by\ (?:the\ |a\ |your\ )?(?:[\w-]{1,20}\ )?(?:user|operator|policy|hook|guardrail|approval|administrator)
          (?!\ request|'s)
      | (?:the\ |this\ )?(?:tool(?:\ call|\ use|\ execution)?|command|execution|operation|request)\ (?:was\ )?
          (?:has\ been\ )?(?:denied|rejected|cancell?ed|aborted|interrupted|blocked|skipped|not\ approved)
          (?=[.:;\]<\n]|\ [-\u2014]|\Z)
      | aborted\Z | sibling\ tool\ call | cancell?ed:\ parallel | (?-i:BLOCKED|DENIED):
      | permission\ (?:to\ use|for\ this)\ .{0,300}?denied
      | .{0,30}?requested\ permissions?\ to\ .{0,300}?granted
      | (?:this\ )?(?:\w{1,20}\ )?(?:command|tool|action|operation)\ (?:requires|needs)\ (?:\w{1,20}\ )?approval
      | (?:\w{1,20}\ ){0,2}not\ allowed\ by\ (?:the\ )?(?:\w{1,20}\ )?policy
      | PreToolUse:\S{1,80}\ hook\ (?:blocking\ )?error | hook\ PreToolUse:\S{1,80}\ denied
      | exec(?:_command|\ command)?\ (?:failed|error).{0,200}?rejected
    ))"""
)
# The host speaking, so these hold even for a tool that returns someone's text.
_HOST_ERROR = _any_of(
    r"<(?:tool_use_error|tool_error|exception|error)>",
    r"<system>ERROR",
    r"MCP error -?\d",
    r"An error occurred while (?:running|executing|parsing|calling)",
    r"Error (?:executing|invoking|calling|running) (?:the )?(?:MCP )?tool",
    r"(?:The t|T)ool (?:execution|call) (?:failed|error)",
    r"\[There was an error during",
    r"<file>\s?<path>[^<]{0,300}</path>\s?<error>",
    r"(?:failed in sandbox|failed to parse function arguments|execution error:|unsupported call:|write_stdin failed)",
    r"(?:Invalid (?:arguments|parameters|input) for|Input validation error|InputValidationError)",
    r"\[?Your proposed edit has introduced",
    r"Tool ['\"`]?[\w.:-]{1,80}['\"`]? (?:does not exist|not found|failed|is not available)",
    r"(?:Unknown|No such) tool\b",
    r"\w{1,40} (?:verification failed|failed to parse)",
    r"File content \([^)]{1,30}\) exceeds",
    r"\[?(?:The )?(?i:command|execution|tool) timed out",
    r"The command '.{0,300}' was cancelled because it took",
)
_HOST_ERROR_FOOTERS: Final = ("[error] tool reported failure", "Fix the errors and try again.")
# The call ran, but the host would not pass on so much output.
_OVERFLOW = re.compile(
    r"(?i)(?:<persisted-output>\s*)?(?:error: )?(?:\S{1,80}+ ){0,4}?(?:result|output|response|content)\b.{0,80}?"
    r"(?:exceeds (?:the )?max|too (?:large|long|big))"
)
_SPILLED = re.compile(r"<persisted-output>|.{0,120}?\b[Oo]utput (?:has been |was )?saved to")
_ERROR_OPENING = _any_of(
    r"(?i:(?:[\u274c\u2717\u26a0\ufe0f]{1,2} ?|\*\*|#{1,3} )?(?:[a-z]{1,20} )?(?:error|exception|fatal|failure|failed)"
    r"(?:\*\*)?(?: ?\[[\w-]{1,20}\]| \(?\d{3}\)?| code)?(?::(?!:| ?(?:0|\d*\.\d\S*|none|null|false|\(none\))(?!\S))"
    r"|!|\n|\Z| - ))",
    r"(?i:\[error\]|error (?:while|during|when|occurred|from|in (?:call|tool)|(?!handling|logging|reporting)\w+ing)\b)",
    r"(?:[\w.]{0,80}\.)?[A-Z]\w{0,60}(?:Error|Exception)(?::|\(|\Z)",
    r"Traceback \(most recent call last\)|At line:\d+ char:\d",
    r"\[(?:Errno|WinError) -?\d+\]",
    r"E(?:NOENT|ACCES|ISDIR|NOTDIR|PERM|EXIST|CONN[A-Z]+|TIMEDOUT|NOSPC|MFILE)\b",
    r"(?i:failed to|unable to|could not|couldn't) [a-z]",
    r"An? (?:\w{1,20} )?(?:error|exception) (?:has )?occurred",
    r"(?i:(?:code |script |command )?execution failed|(?:request|command|validation) failed)",
    r"\d+ validation errors? (?:for|:)",
    r"""\[\s{0,9}\{\s{0,9}["']type["']: ?["']\w{1,40}["'],\s{0,9}["']loc["']:""",
    r"\{'(?:error': (?!None|''|False)|success': False|status': 'error')",
    r"[\w.]{1,80}\(\) (?:missing \d+ required|got an unexpected keyword|takes \d+ positional)",
    r"(?:File|Directory|Path) not found: ",
    # The word for "error" in a few other languages.
    "(?:\u9519\u8bef|\u30a8\u30e9\u30fc|\uc624\ub958|\u041e\u0448\u0438\u0431\u043a\u0430"
    "|Erreur|Fehler|Errore|Erro) ?[:\uff1a]",
    r"(?:HTTP(?:/[\d.]+| [Ee]rror)?:? )[45]\d\d\b|[45]\d\d (?:Client Error|Server Error|Bad |Not Found|Unauth|Forbid)",
)
# An editor goes on to quote the text that it could not place, so these are not held to one short sentence.
_EDIT_REFUSED = re.compile(
    r"""(?ix) no\ replacement\ was\ performed | (?:your|the)\ (?:edit|patch|changes?)\ (?:was|were)\ not\ applied
    | (?:the\ )?(?:string|text)\ to\ replace\ (?:was\ )?not\ found | .{0,20}SEARCH/REPLACE\ blocks?\ failed
    """
)
_FILE_ERROR = re.compile(r"Error: E[A-Z]{4,6}: |ERROR:\n|(?:File|Directory|Path) not found: ")
# These end in lines that are no errors by themselves: an exception of any name, a test run's timings, git's advice.
_CRASH_ENDING = re.compile(
    r"""^(?:\ \ File\ ".*+\n(?:\ .*+\n){0,4}[A-Za-z][\w.]*+(?::.*+)?
       | \ *+Tests?:?\ ++[1-9]\d*+\ failed.*+(?:\n.*+){0,5}
       | (?:error|fatal):\ .*+(?:\nhint:.*+)++
       | Killed | Node\.js\ v\d.*+
    )\Z""",
    re.VERBOSE | re.MULTILINE,
)


def running_process(text: str) -> str | None:
    """The handle of a process whose exit code will come with a later call."""
    running = _STILL_RUNNING.match(text, 0, _HEAD_CHARS)
    return running[1] if running else None


def stated_exit_code(text: str) -> int | None:
    """A code on a plain first or last line, which the command itself could have printed."""
    line = _CODE_IN_FRONT.match(text, 0, _HEAD_CHARS) or _CODE_AT_THE_END.search(text[-_TAIL_CHARS:].rstrip())
    return int(line[1]) if line else None


def is_refusal(text: str) -> bool:
    """Whether a person or a policy refused the call, or it was cancelled."""
    return _REFUSAL.match(text, 0, _HEAD_CHARS) is not None


def is_host_error(text: str) -> bool:
    return _HOST_ERROR.match(text, 0, _HEAD_CHARS) is not None or text.endswith(_HOST_ERROR_FOOTERS)


def is_failed_reply(text: str) -> bool:
    """For a tool's own words."""
    return opens_with_error(text) or is_error_sentence(text) or _EDIT_REFUSED.match(text, 0, _HEAD_CHARS) is not None


def is_no_document(text: str) -> bool:
    """A log may well open with an error. A tool's own complaint is also brief, or says that it could not read."""
    is_the_tools = opens_with_error(text) and (text.count("\n") <= _SHORT_DOCUMENT_LINES or _FILE_ERROR.match(text))
    return bool(is_the_tools) or is_error_sentence(text)


def ends_with_crash(text: str) -> bool:
    tail = text[-_TAIL_CHARS:].rstrip()
    last_words = reported(tail.rpartition("\n")[2])
    return any(one.kind not in ("program", "signed") for one in last_words) or _CRASH_ENDING.search(tail) is not None


def is_overflow(text: str) -> bool:
    head = text[:_HEAD_CHARS]
    if "too " not in (lowered := head.lower()) and "exceeds " not in lowered:
        return False
    return _OVERFLOW.match(head) is not None and (len(text) <= _TAIL_CHARS or _SPILLED.match(head) is not None)


def opens_with_error(text: str) -> bool:
    return _ERROR_OPENING.match(text, 0, _HEAD_CHARS) is not None and not _SPILLED.match(text, 0, _HEAD_CHARS)
