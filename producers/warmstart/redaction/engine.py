"""Runs the rules. One pass says which of them match, and most text goes no further."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache

from warmstart.redaction.finders import Hit
from warmstart.redaction.matchers import Patterns, Span, compile_patterns
from warmstart.redaction.rules import RULES
from warmstart.redaction.values import MARK

# A mark changes the text around it, which can uncover another match. Real text settles in one round.
_MAX_ROUNDS = 8
_BREAKS_A_WORD = bytes.maketrans(b" \t\r\n\"'`\\;&|,", b"_" * 12)
# JSON writers often escape every character beyond ASCII, and JSON inside JSON doubles the backslash.
_ESCAPED = re.compile(rb"\\(?<!\\\\)\\*+u(?!00[0-7]|[dD][89a-fA-F])([0-9a-fA-F]{4})")


def redact(text: str, extra_patterns: tuple[str, ...] = ()) -> str:
    """The text with each secret, and each match of the extra RE2 patterns, replaced by `[REDACTED]`.

    Redacting the result changes nothing. An invalid pattern raises ValueError.
    """
    original = data = text.encode(errors="surrogatepass")
    if not extra_patterns and not may_hold_secret(data):
        return text
    for _ in range(_MAX_ROUNDS):
        spans = [*_built_in_spans(data), *_extra_spans(data, extra_patterns)]
        redacted = _replace(data, spans) if spans else data
        if redacted == data:
            break
        data = redacted
    return text if data is original else _decode(data)


def redact_argv(words: Sequence[str]) -> list[str]:
    """Redacts what is secret only because of the words before it, as in `["--token", "x"]`."""
    encoded = [word.encode(errors="surrogatepass") for word in words]
    # Each word stays one word of the same length, so offsets in the line are offsets in the words.
    line = b" ".join(word if word == MARK else word.translate(_BREAKS_A_WORD) for word in encoded)
    spans = sorted(_built_in_spans(line), reverse=True)
    redacted = []
    offset = 0
    for word in encoded:
        starts = []
        while spans and spans[-1][0] < offset + len(word):
            starts.append(spans.pop()[0] - offset)
        # The secret is the rest of its word. Any other lead makes the word a script or prose, which is for `redact`.
        lead = next((word[:start] for start in starts if start >= 0), None)
        is_value = lead is not None and re.fullmatch(rb"|-\S*+|[^\s:]++:", lead)
        redacted.append(_decode(lead + MARK if lead is not None and is_value else word))
        offset += len(word) + 1
    return redacted


def secrets_in(text: str) -> list[str]:
    """What the built-in rules would take out of this text."""
    data = text.encode(errors="surrogatepass")
    return [_decode(data[start:end]) for start, end in _built_in_spans(data)]


def may_hold_secret(data: bytes) -> bool:
    """False if no built-in rule can match this UTF-8, or any run of its lines."""
    try:
        return _built_in().any_matches(_unescaped(data))
    except TimeoutError:
        return True


def check_patterns(patterns: tuple[str, ...]) -> None:
    """Raises ValueError, naming the first pattern that is not valid RE2."""
    _extra_rules(patterns)


def _built_in_spans(data: bytes) -> Iterable[Span]:
    """The rules read escaped characters as themselves. The spans are of the text as it was given."""
    spans = _all_if_slow(_found_spans(plain := _unescaped(data)), plain)
    if not spans or len(plain) == len(data):
        return spans
    ends, shifts = [], [0]
    for escape in _ESCAPED.finditer(data):
        shifts.append(shifts[-1] + len(escape[0]) - len(_character(escape)))
        ends.append(escape.end() - shifts[-1])
    return [(start + shifts[bisect_right(ends, start)], end + shifts[bisect_right(ends, end)]) for start, end in spans]


def _unescaped(data: bytes) -> bytes:
    return _ESCAPED.sub(_character, data)


def _character(escape: re.Match[bytes]) -> bytes:
    return chr(int(escape[1], 16)).encode()


def _found_spans(data: bytes) -> Iterator[Span]:
    for index, search in _built_in().searches(data):
        finder, position = RULES[index][1], 0
        while match := search(position):
            finding = finder(Hit(data, position, *match.span(), *match.span(match.re.groups)))
            if finding.secret and finding.end > finding.start:
                yield finding.start, finding.end
            position = max(finding.end, match.start() + 1)


def _extra_spans(data: bytes, patterns: tuple[str, ...]) -> list[Span]:
    spans = _all_if_slow(_extra_rules(patterns).spans(data), data) if patterns else []
    return [(start, end) for start, end in spans if end > start]


def _all_if_slow(spans: Iterator[Span], data: bytes) -> list[Span]:
    """Text that could not be searched in its time may hold anything, so all of it goes."""
    try:
        return list(spans)
    except TimeoutError:
        return [(0, len(data))]


def _replace(data: bytes, spans: list[Span]) -> bytes:
    # Earlier marks count as spans, so a match inside one, or across its edge, merges with it.
    mark = data.find(MARK)
    while mark >= 0:
        spans.append((mark, mark + len(MARK)))
        mark = data.find(MARK, mark + len(MARK))
    pieces: list[bytes] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not pieces:
            pieces += [data[position:start], MARK]
        position = max(position, end)
    return b"".join([*pieces, data[position:]])


def _decode(data: bytes) -> str:
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:  # A pattern that counts bytes has split a character.
        return data.decode(errors="replace")


@cache
def _built_in() -> Patterns:
    return compile_patterns([pattern for pattern, _ in RULES], built_in=True)


_extra_rules = lru_cache(maxsize=64)(compile_patterns)
