"""How errors and refusals look in plain text. Each marker is anchored to the start of a result."""

import re
from functools import lru_cache
from typing import Any, Final

_HEAD_CHARS: Final = 400
_SHORT_CHARS: Final = 300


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

_ERROR_SENTENCE = re.compile(
    r"""(?ix)
      (?:invalid|unsupported|unknown|unrecognized|unexpected\ (?:keyword|argument|parameter|field)
        |missing\ required|cannot|can't|unauthorized|forbidden)\b[ :]
      (?!\w+:\ 0\Z)
    | insufficient\  | not\ enough\  | no\ such\ \w+: | sorry,\ (?:I\ |we\ )?(?:could|can)(?:\ ?not|n?'t)
    | (?:too\ many\ requests|service\ unavailable|internal\ server\ error|bad\ (?:request|gateway)|unauthorized)\.?\Z
    | (?:\w{1,20}\ ){1,2}(?:was\ )?(?:declined|rejected)[:.]
    | (?!no\ )(?:(?:[\w/.\#-]{1,120}+|[`'"][^`'"]{1,120}+[`'"])\ ){0,6}
      (?:not\ found|does\ not\ exist|doesn't\ exist|already\ exists|timed\ out|(?:cannot|could\ not)\ be
        |is\ required|is\ not\ (?:a\ )?(?:valid|defined|allowed|supported|function|directory|an\ absolute))\b
    | (?:.{0,160}:\ )?(?:no\ such\ file|permission\ denied|access\ denied|connection\ refused|rate\ limit\ exceeded)
    | nothing\ readable | you\ must\ (?:first\ )?read | file\ has\ (?:not\ been\ read|been\ (?:\w+\ )?modified)
    | found\ (?:\d+|multiple)\ (?:matches|occurrences)\ (?:of|for)\ (?:the\ (?:string|text)|old)
    | no\ (?:file\ (?:is\ )?open|edit\ history) | (?!I\ |we\ )(?:[\w`'".-]{1,40}\ ){1,3}must\ (?:be|not|have)\b
    """
)
# Searched in lower-cased text, with a letter to open each choice: `re` is several times as slow otherwise.
_COMPLAINT = re.compile(
    r"not (?:found|exist|support|a |recogni|allowed|installed|set|valid)|no (?:such|rule|module|matches found|package)"
    r"|cannot |can't |could not|unable to|unknown |unrecogni|invalid |illegal |missing |required|requires |denied"
    r"|must |failed to|already exists|not (?:logged|authenticated|initiali|running|configured)|please run"
    r"|is a directory|syntax error|parse error|bad (?:option|substitution|pattern|interpreter)"
)


def has_complaint(text: str) -> bool:
    return _COMPLAINT.search(text.lower()) is not None


def is_refusal(text: str) -> bool:
    """Whether a person or a policy refused the call, or it was cancelled."""
    return _REFUSAL.match(text, 0, _HEAD_CHARS) is not None


def is_error_sentence(text: str) -> bool:
    """Whether the whole result is one short complaint, such as `Order 17 not found`."""
    return len(text) <= _SHORT_CHARS and text.count("\n") <= 1 and _ERROR_SENTENCE.match(text) is not None


def matches_any(patterns: tuple[str, ...], text: str) -> bool:
    """Whether one of a namespace's own RE2 markers occurs. `^` and `$` match at every line."""
    encoded = text.encode(errors="replace")
    return any(marker.search(encoded) for marker in _compile(patterns))


@lru_cache(maxsize=64)
def _compile(patterns: tuple[str, ...]) -> list[Any]:
    import re2  # only a worker has patterns to match

    options = re2.Options()
    options.log_errors = False
    markers = []
    for pattern in patterns:
        try:
            markers.append(re2.compile(b"(?m)" + pattern.encode(errors="replace"), options))
        except re2.error:
            continue  # Settings are checked when applied; a bad one in the log must not stop all mining.
    return markers
