"""How errors and trouble are worded in plain text."""

import re
from typing import Final

_SHORT_CHARS: Final = 300

# A hook is a new process each time, so patterns that few of its runs need are left for `re` to compile on first use.
_ERROR_SENTENCE = r"""(?ix)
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
# Searched in lower-cased text, with a letter to open each choice: `re` is several times as slow otherwise.
_COMPLAINT = re.compile(
    r"not (?:found|exist|support|a |recogni|allowed|installed|set|valid)|no (?:such|rule|module|matches found|package)"
    r"|cannot |can't |could not|unable to|unknown |unrecogni|invalid |illegal |missing |required|requires |denied"
    r"|must |failed to|already exists|not (?:logged|authenticated|initiali|running|configured)|please run"
    r"|is a directory|syntax error|parse error|bad (?:option|substitution|pattern|interpreter)"
)
_END = r"(?![a-z/-])"
# What stands before a word is checked after its first letter, for the same reason.
_TROUBLE = (
    rf"{_COMPLAINT.pattern}|e(?<![\w/.-].)rr(?:or)?s?{_END}|f(?<![\w/.-].)ail(?:ed|ures?)?{_END}"
    rf"|a(?<![\w/.-].)borted{_END}|u(?<![\w/.-].)sage:{_END}|w(?<![\w/.-].)rong{_END}|nothing to be{_END}"
    r"|with (?:exit )?code [1-9]|n't (?:find|know)|n(?<!\w.)o (?:\w+ ){1,3}found|not defined"
)
_EXCEPTION = re.compile(r"Error(?<=[a-z]Error)")
_ALL_CLEAR = (
    r"(?i)\b(?:0|no|without) (?:\w+ )?(?:err|fail|issue|problem|warning|offen|vulnerab|change)\w*(?: found)?"
    r"|(?:err|fail)\w*[:=] ?0\b"
)


def has_complaint(text: str) -> bool:
    return _COMPLAINT.search(text.lower()) is not None


def speaks_of_trouble(text: str) -> bool:
    """In any wording, unless only to say that there was none."""
    return _has_trouble(text) and _has_trouble(re.sub(_ALL_CLEAR, "", text))


def _has_trouble(text: str) -> bool:
    return bool(_EXCEPTION.search(text) or re.search(_TROUBLE, text.lower()))


def is_error_sentence(text: str) -> bool:
    """Whether the whole result is one short complaint, such as `Order 17 not found`."""
    return len(text) <= _SHORT_CHARS and text.count("\n") <= 1 and re.match(_ERROR_SENTENCE, text) is not None
