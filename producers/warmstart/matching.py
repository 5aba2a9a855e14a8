"""Finds the lessons whose error a call's result reports."""

import re
from collections.abc import Iterable
from functools import lru_cache

from warmstart_schemas.items import SLOT, Lesson

# A search hit or a line of source has a place and an opening quote before the error's words.
_QUOTING = re.compile(r"[\"'`]|:(?!\d)")
_NO_QUOTES = str.maketrans("", "", "'\"`\\")  # programs and hosts quote and escape the same error differently
_MOST_LEADING_WORDS = 3


def matching(lessons: Iterable[Lesson], tool: str, result: str) -> list[Lesson]:
    """The lessons of this tool whose error the result reports, most specific first."""
    candidates = [lesson for lesson in lessons if lesson.tool == tool]
    lines = [line.lower() for line in reported_errors(result)] if candidates else []
    found = [lesson for lesson in candidates if any(fits(lesson.error, line) for line in lines)]
    return sorted(found, key=lambda lesson: -sum(map(len, _fragments(lesson.error))))


def quotes(note: Lesson, tool: str, result: str) -> bool:
    """For a person's note, which quotes any part of an error, in any letter case, perhaps with a slot for a value."""
    if note.tool.casefold() != tool.casefold():
        return False
    text, start = " ".join(result.casefold().translate(_NO_QUOTES).split()), 0
    for fragment in SLOT.split(note.error.casefold().translate(_NO_QUOTES)):
        if (start := text.find(fragment, start)) < 0:
            return False
        start += len(fragment)
    return True


def reported_errors(result: str) -> list[str]:
    """Every line that mining could have taken for the error, whatever the call was."""
    # Their patterns are slow to compile, and a session's start needs none.
    from warmstart.results import read_result
    from warmstart.results.error_lines import message_line, vague_line

    read = read_result(result)
    if read.stated == "ok" and not read.from_host:
        return []
    vague = [read.complaint] if read.exit_code == 0 else [message_line(read.text), vague_line(read.text)]
    return [error.text for error in (*read.errors, *vague) if error and not error.outlived]


def covers(wide: Lesson, narrow: Lesson) -> bool:
    """Whether `narrow` is a special case of `wide`: every failure that it is about, `wide` is about too."""
    return wide.tool == narrow.tool and wide.error != narrow.error and fits(wide.error, narrow.error.lower())


def fits(error: str, line: str) -> bool:
    """Whether a lower-cased line starts with this masked error, each slot standing for any text."""
    first, *rest = _fragments(error)
    if not line.startswith(first):
        return False
    end = len(first)
    for fragment in rest:
        start = line.find(fragment, end + 1)
        if start < 0 or (end == 0 and not _could_be_one_value(line[:start], fragment)):
            return False
        end = start + len(fragment)
    edge = line[end - 1 : end + 1]
    return not (edge.isalnum() and edge.isascii() and end < len(line) and not error.endswith(">"))


def _could_be_one_value(opening: str, following: str) -> bool:
    """A name of a few words may open a sentence. What comes before a colon is one word."""
    most_spaces = _MOST_LEADING_WORDS - 1 if following.startswith(" ") else 0
    return opening.count(" ") <= most_spaces and _QUOTING.search(opening) is None


@lru_cache(maxsize=4096)
def _fragments(error: str) -> tuple[str, ...]:
    return tuple(SLOT.split(error.lower()))
