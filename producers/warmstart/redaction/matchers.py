"""Finds RE2 patterns in bytes, in linear time.

RE2 is linear by design, and is used where it is installed. It has no wheel for Alpine or older macOS, and a requirement
cannot tell Alpine from other Linux, so outside Windows the base install has `regex`. That engine backtracks, so it gets
time in proportion to the text, and raises TimeoutError when that is spent.
"""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, Protocol

from warmstart.redaction.rules import SIGNS

Span = tuple[int, int]
Search = Callable[[int], Any]
"""Gives the first match from a position on, as `re.Pattern.search` does."""

_SET_MEMORY = 32 << 20
# Processor time for one pattern on one text. The slowest built-in rule needs about a thirtieth of it on real text.
_SECONDS_PER_TEXT, _SECONDS_PER_BYTE = 0.1, 1e-5
# Braces that are plain text to RE2. To `regex`, `x{,2}` is a count and `x{e}` a loose match.
_READ_OTHERWISE = re.compile(r"(?<![\\pP])\{[,deis]")


class Patterns(Protocol):
    """The built-in patterns read each byte as a character. An operator's read UTF-8."""

    def searches(self, data: bytes) -> Iterator[tuple[int, Search]]:
        """The index of each built-in pattern that may match, and a search for it in this text."""

    def any_matches(self, data: bytes) -> bool:
        """Whether any built-in pattern may."""

    def spans(self, data: bytes) -> Iterator[Span]:
        """Every match of an operator's patterns."""


@cache
def has_re2() -> bool:
    try:
        import re2
    except ImportError:
        return False
    return hasattr(re2, "Set")  # other bindings install under the same name


def compile_patterns(patterns: Sequence[str], *, built_in: bool = False) -> Patterns:
    """With RE2, an invalid pattern raises ValueError."""
    return _Re2(patterns, built_in) if has_re2() else _Timed(patterns, built_in)


class _Re2:
    def __init__(self, patterns: Sequence[str], built_in: bool) -> None:
        import re2

        self._options = options = re2.Options()
        options.log_errors = False
        options.max_mem = _SET_MEMORY
        if built_in:  # it makes a much smaller automaton
            options.encoding = re2.Options.Encoding.LATIN1
        self._sources = patterns
        self._compiled: dict[int, Any] = {}
        self._set = re2.Set.SearchSet(options)
        try:
            for index, pattern in enumerate(patterns):
                if not built_in:
                    self._pattern(index)  # a set does not say what is wrong with one
                self._set.Add(SIGNS.get(pattern, pattern) if built_in else pattern)
            self._set.Compile()
        except re2.error:
            raise ValueError("the secret patterns are too large to compile together") from None

    def searches(self, data: bytes) -> Iterator[tuple[int, Search]]:
        return ((index, partial(self._pattern(index).search, data)) for index in self._set.Match(data) or ())

    def any_matches(self, data: bytes) -> bool:
        return bool(self._set.Match(data))

    def spans(self, data: bytes) -> Iterator[Span]:
        for index in self._set.Match(data) or ():
            yield from (match.span() for match in self._pattern(index).finditer(data))

    def _pattern(self, index: int) -> Any:
        if index not in self._compiled:
            import re2

            try:
                self._compiled[index] = re2.compile(self._sources[index].encode(), self._options)
            except re2.error as error:
                cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
                raise ValueError(f"secret pattern {index + 1} is not valid RE2: {cause}") from None
        return self._compiled[index]


class _Timed:
    def __init__(self, patterns: Sequence[str], built_in: bool) -> None:
        import regex

        if built_in:
            self._compiled = [regex.compile(pattern.encode()) for pattern in patterns]
        else:
            self._compiled = [one for number, pattern in enumerate(patterns, 1) for one in _readings(pattern, number)]

    def searches(self, data: bytes) -> Iterator[tuple[int, Search]]:
        for index, pattern in enumerate(self._compiled):
            yield index, partial(_search, pattern, data, time.thread_time() + _allowance(data))

    def any_matches(self, data: bytes) -> bool:
        return any(search(0) for _, search in self.searches(data))

    def spans(self, data: bytes) -> Iterator[Span]:
        text = data.decode(errors="surrogateescape")
        for pattern in self._compiled:
            characters = size = 0
            for match in pattern.finditer(text, concurrent=False, timeout=_allowance(data)):
                start = size + len(text[characters : match.start()].encode(errors="surrogateescape"))
                characters, size = match.end(), start + len(match[0].encode(errors="surrogateescape"))
                yield start, size


def _allowance(data: bytes) -> float:
    return _SECONDS_PER_TEXT + _SECONDS_PER_BYTE * len(data)


def _search(pattern: Any, data: bytes, until: float, position: int) -> Any:
    if (left := until - time.thread_time()) <= 0:
        raise TimeoutError
    # `regex` counts the whole process's time, so other threads are kept from spending it.
    return pattern.search(data, position, concurrent=False, timeout=left)


def _readings(pattern: str, number: int) -> list[Any]:
    """A pattern that cannot be read as RE2 reads it is taken to match everything, and that is logged."""
    import logging

    import regex

    with suppress(regex.error):
        if not _READ_OTHERWISE.search(pattern):
            # RE2's `\w` and `\b` are ASCII, while its letter case and scripts are Unicode's. Here one flag sets all.
            modes = (regex.ASCII, regex.UNICODE) if re.search(r"\(\?\w*i|\\[pP]", pattern) else (regex.ASCII,)
            return [regex.compile(pattern, mode) for mode in modes]
    logging.getLogger("warmstart").error(
        "warmstart cannot read secret pattern %d without RE2, so it redacts all text. "
        "Install warmstart's `re2` extra, or write the pattern in syntax that Python's `re` shares.",
        number,
    )
    return [regex.compile("(?s).+")]
