"""Where a value ends, and whether it is a secret or only stands for one.

RE2 does the searching. The patterns here run anchored at a place that it found, and are possessive or bounded.
"""

import re
from typing import NamedTuple

from warmstart.redaction.names import Kind

REDACTED = "[REDACTED]"
MARK = REDACTED.encode()

_QUOTE = rb"""(\\{0,15})(["'`])"""
# An unquoted value runs to white space, a quote, an escaped line break, or the next `&name=` of a query.
_BARE = rb"""(?:[^\s"'`\\&;,]|\\(?![nrt"'\\])|[&;,](?![\w.-]++[=:]|&))*+"""
_PLACEHOLDER = (
    rb"(?s)\\*+\$[{(].*|\$(?:[A-Z_][A-Z0-9_]*+|[a-z_][A-Za-z_:]*+|[0-9])(?:[/.:$].*)?|\{\{.*|#?\{[\w.\[\]]*+\}?"
    rb"|<[\w -]*+>?|%[a-z]|%\(.*|%\w++%|\+.*\+|[*xX.]{3,}+|\W*+|(?i:null|none|nil|true|false|undefined)"
)
_ORDINARY_WORDS = (
    rb"(?i)str|string|int|bool|boolean|bytes|text|any|number|object|unknown|optional|required|secretstr|varchar"
    rb"|await|new|not|yes|no|set|unset|empty|missing|invalid|incorrect|expired|denied|hidden|redacted|write|read|inherit"
)


class Value(NamedTuple):
    start: int
    end: int
    text: bytes
    quoted: bool


def read_value(data: bytes, position: int) -> Value:
    """The value at this position, without its quotes, which may be escaped as in JSON inside JSON."""
    if opening := re.compile(_QUOTE).match(data, position):
        position = opening.end()
        end = _closing_quote(data, position, len(opening[1]), opening[2])
        if end is not None:
            return Value(position, end, data[position:end], quoted=True)
    if data.startswith(MARK, position):
        return Value(position, position + len(MARK), MARK, quoted=False)
    bare = re.compile(_BARE).match(data, position)
    text = bare[0].rstrip(b",;)]}") if bare else b""
    return Value(position, position + len(text), text, quoted=False)


def is_placeholder(text: bytes) -> bool:
    """Whether this refers to a value, as `$TOKEN`, `<password>` and `null` do."""
    return text == MARK or re.fullmatch(_PLACEHOLDER, text) is not None


def is_ordinary_word(text: bytes) -> bool:
    return re.fullmatch(_ORDINARY_WORDS, text) is not None


def looks_random(text: bytes) -> bool:
    """Whether this is more like a generated value or a chosen password than a word, a number or a path."""
    if len(text) < 6 or text.startswith((b"/", b"./", b"../", b"~/", b"http://", b"https://")) or b" " in text:
        return False
    if re.search(rb"[0-9]", text):
        return len(text) >= 12 or re.search(rb"[A-Za-z]", text) is not None
    return len(text) >= 16 and re.fullmatch(rb"[a-z]++(?:[A-Z][a-z]{2,}+)++|\w*?[_.-].*", text) is None


def is_secret_text(text: bytes, kind: Kind) -> bool:
    """For a value that is known to be a literal, not a piece of code."""
    if is_placeholder(text) or is_ordinary_word(text):
        return False
    return (
        kind == "sure"
        or looks_random(text)
        or re.match(rb"(?i)(?:bearer|basic|token) [^\s$<{\[]|[\w.-]++=\S", text) is not None
    )


def is_secret_literal(text: str, kind: Kind) -> bool:
    """Whether a string under a name of this kind is a secret."""
    return is_secret_text(text.encode(errors="replace"), kind)


def _closing_quote(data: bytes, start: int, depth: int, quote: bytes) -> int | None:
    """`depth` is how many backslashes the opening quote had. Each level of escaping doubles those inside it."""
    for found in re.compile(rb"(?<!\\)(\\*+)" + quote + rb"|\n").finditer(data, start):
        if found[1] is None or len(found[1]) < depth:
            return None
        if len(found[1]) % (2 * depth + 2) == depth:
            return found.end() - 1 - depth
    return None
