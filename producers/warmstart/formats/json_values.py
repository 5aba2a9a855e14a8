"""Splits a stream into its JSON values, whether they come one a line or pretty-printed."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from json import JSONDecodeError
from typing import IO, Any, NamedTuple

from warmstart.formats.values import LENIENT_JSON, TOO_DEEP, parse_json
from warmstart_schemas.limits import MAX_TRANSCRIPT_BYTES, MEGABYTE

NOT_UTF8 = "not UTF-8 text; save the file as UTF-8"

_TOO_LARGE = f"is larger than {MAX_TRANSCRIPT_BYTES // MEGABYTE} MB"
_BETWEEN_VALUES = re.compile(r"[\s,\0\x1a\x1e]*")


class Broken(NamedTuple):
    """Stands for a value that could not be read."""

    cause: str
    resembles_json: bool = True


Line = tuple[int, str | Broken]
Value = tuple[int, Any]


def json_values(stream: IO[bytes], progress: Callable[[int], None] | None) -> Iterator[Value]:
    """Each top-level value, or a `Broken` in its place, with its line number."""
    lines = _lines(stream, progress)
    for number, line in lines:
        # A comment or a title says nothing about the layout of what follows.
        if isinstance(line, str) and line.lstrip().startswith(("{", "[")):
            ahead = list(islice(lines, 2))
            rest = chain([(number, line)], ahead, lines)
            yield from _document_values(rest) if _opens_document(line, ahead) else _line_values(rest)
            return
        yield from [(number, line)] if isinstance(line, Broken) else _text_values(line.rstrip(), number)


def _lines(stream: IO[bytes], progress: Callable[[int], None] | None) -> Iterator[Line]:
    def read_line(limit: int) -> bytes:
        raw = stream.readline(limit)
        if progress and raw:
            progress(len(raw))
        return raw

    for number, raw in enumerate(iter(lambda: read_line(MAX_TRANSCRIPT_BYTES + 1), b""), 1):
        if len(raw) > MAX_TRANSCRIPT_BYTES:
            while raw and not raw.endswith(b"\n"):
                raw = read_line(MEGABYTE)
            yield number, Broken(f"the line {_TOO_LARGE}")
            continue
        try:
            yield number, raw.decode("utf-8-sig", "surrogatepass")
        except UnicodeDecodeError:
            yield number, Broken(NOT_UTF8)


def _opens_document(line: str, ahead: list[Line]) -> bool:
    """Tells the first line of a pretty-printed value from the first of many lines, even if that one is cut short."""
    opening = line.strip()
    following = next((text for _, text in ahead if isinstance(text, str) and text.strip()), "")
    continues = opening[0] == "[" or opening[-1] == "[" or not following.startswith(("{", "["))
    return bool(following) and continues and not _is_whole(opening)


def _is_whole(line: str) -> bool:
    try:
        parse_json(line.rstrip().removesuffix(","))
    except ValueError:
        return False
    return True


def _line_values(lines: Iterator[Line]) -> Iterator[Value]:
    for number, line in lines:
        if isinstance(line, Broken):
            yield number, line
            continue
        try:
            yield number, parse_json(line)
        except ValueError:
            yield from _text_values(line.rstrip(), number)


def _document_values(lines: Iterator[Line]) -> Iterator[Value]:
    first, size, texts = 0, 0, []
    for number, line in lines:
        first = first or number
        size += len(line)
        if isinstance(line, Broken) or size > MAX_TRANSCRIPT_BYTES:
            too_large = Broken(f"the document {_TOO_LARGE}; write one session a line instead")
            yield (number, line) if isinstance(line, Broken) else (first, too_large)
            return
        texts.append(line)
    yield from _text_values("".join(texts).rstrip(), first)


def _text_values(text: str, line: int) -> Iterator[Value]:
    """The values in a text that starts at the given line. After a broken one, the next unindented object follows."""
    counted = position = 0
    while (gap := _BETWEEN_VALUES.match(text, position)) and (start := gap.end()) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            if text[start] not in "{[":
                raise JSONDecodeError("Expecting an object or an array", text, start)
            value, position = LENIENT_JSON.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            yield _diagnosis(error, text, start, line)
            if (position := text.find("\n{", start)) < 0:
                return
        else:
            yield line, value


def _diagnosis(error: Exception, text: str, start: int, line: int) -> Value:
    if isinstance(error, RecursionError):
        return line, Broken(TOO_DEEP)
    if not isinstance(error, JSONDecodeError):
        return line, Broken("not valid JSON: a number has too many digits")
    cut = error.pos >= len(text) or error.msg.startswith("Unterminated string")
    detail = "it is cut short" if cut else f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return line + text.count("\n", start, error.pos), Broken(f"not valid JSON: {detail}", text[start] in "{[")
