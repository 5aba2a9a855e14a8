"""The labels and ids that mark text and calls as warmstart's own.

Stored conversations carry them for as long as they live, so a change here must keep recognising the old ones.
They use no character that JSON or HTML escapes, which lets them survive whatever a host wraps them in.
"""

import re

from warmstart_schemas.hashing import stable_hash

LABEL_START = "[warmstart "
# The first words belong to the opening, so that someone who only mentions a label keeps the rest of their prompt.
BRIEFING_OPENING = "[warmstart briefing] From earlier sessions here"
_FORMAT_1_OPENING = "[warmstart briefing] Notes from earlier sessions"
EXAMPLE_OPENING = "[warmstart briefing] A replay of notes from earlier sessions"
HINT_OPENING = "[warmstart hint] Earlier sessions met"
BRIEFING_CLOSING = "[end of warmstart briefing]"
HINT_CLOSING = "[end of warmstart hint]"
EXAMPLE_RESULT = "[warmstart example]"

_OPENING = "|".join(map(re.escape, (BRIEFING_OPENING, _FORMAT_1_OPENING, EXAMPLE_OPENING, HINT_OPENING)))
_CLOSING = "|".join(map(re.escape, (BRIEFING_CLOSING, HINT_CLOSING)))
# A block holds no blank line, so one ends a block whose closing a host has cut off.
_BLANK_LINE = r"\r?\n\r?\n|\\n\\n"
# Gemini wraps a result in an object, and other hosts in a list of parts.
_EXAMPLE_RESULT = r"""[\[{"'\s]*(?:\w+["']:\s*["'])?""" + re.escape(EXAMPLE_RESULT)

_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def call_id(template_id: str, index: int) -> str:
    """Nine alphanumerics, the only ids that Mistral takes: `w`, three for the step, and five of checksum."""
    stem = "w" + _base62(_number(template_id) + index, 3)
    return stem + _checksum(stem)


def is_example_call(identifier: object, result: object) -> bool:
    """A random nine-character id passes once in 62**6. The result's label covers hosts that drop or rewrite ids."""
    if isinstance(identifier, str) and len(identifier) == 9 and identifier[4:] == _checksum(identifier[:4]):
        return identifier[0] == "w"
    return (
        isinstance(result, str) and EXAMPLE_RESULT in result[:64] and re.match(_EXAMPLE_RESULT, result[:64]) is not None
    )


def holds_briefing(text: str) -> bool:
    return BRIEFING_OPENING in text or EXAMPLE_OPENING in text or _FORMAT_1_OPENING in text


def without_blocks(text: str) -> str:
    """The text without any briefing or hint, or the line breaks that set them off."""
    if LABEL_START not in text:
        return text
    first, *opened = re.split(_OPENING, text)
    return _rejoin([first, *map(_after_block, opened)])


def defuse(text: str) -> str:
    """Keeps text that goes inside a block from opening or closing one."""
    return text.replace(LABEL_START, "(warmstart ").replace("[end of warmstart ", "(end of warmstart ")


def _after_block(opened: str) -> str:
    if closing := re.search(_CLOSING, opened):
        return opened[closing.end() :]
    return opened[blank.start() :] if (blank := re.search(_BLANK_LINE, opened)) else ""


def _rejoin(pieces: list[str]) -> str:
    joined: list[str] = []
    gap = ""
    for index, piece in enumerate(pieces):
        rest = piece.removeprefix("\n").removeprefix("\n") if index else piece
        core = rest.removesuffix("\n").removesuffix("\n") if index + 1 < len(pieces) else rest
        gap = gap or piece[: len(piece) - len(rest)]
        if core:
            joined += [gap, core] if joined else [core]
            gap = rest[len(core) :]
    return "".join(joined)


def _checksum(stem: str) -> str:
    return _base62(_number(f"warmstart call\0{stem}"), 5)


def _number(text: str) -> int:
    return int(stable_hash(text, 16), 16)


def _base62(number: int, width: int) -> str:
    return "".join(_DIGITS[number // 62**place % 62] for place in range(width))
