"""How many tokens a briefing takes, and which items stay when it takes too many."""

from collections.abc import Sequence
from functools import cache
from string import ascii_lowercase, ascii_uppercase, digits, punctuation
from zlib import adler32

from warmstart.rendering import blocks, labels
from warmstart.rendering.example import tool_names
from warmstart_schemas.items import Lesson, Template
from warmstart_schemas.limits import MAX_BRIEFING_LESSONS

# What a provider adds: role markers around a message, and for a call its id (twice), name and wrapping.
_MESSAGE_TOKENS = 6
_CALL_TOKENS = 36


def estimate_tokens(text: str) -> int:
    """An estimate that errs on the high side, from the kinds of bytes in the text."""
    tenths = text.encode(errors="replace").translate(_byte_weights())
    # Adler-32's low half is one plus the sum of the bytes, at C speed. In pieces of this size it cannot wrap.
    total = sum((adler32(tenths[start : start + 4000]) & 0xFFFF) - 1 for start in range(0, len(tenths), 4000))
    return -(-total // 10)


def briefing_tokens(template: Template | None, lessons: Sequence[Lesson]) -> int:
    """An estimate that covers both the text and the injected form."""
    items = _template_tokens(template) + sum(map(_lesson_tokens, lessons))
    return items and items + _frame_tokens()


def fit_budget(template: Template | None, lessons: list[Lesson], budget: int) -> tuple[Template | None, list[Lesson]]:
    """Keeps each item that still fits: first the best lesson, then the template, then the other lessons in order."""
    room = budget - _frame_tokens()

    def take(tokens: int) -> bool:
        nonlocal room
        if tokens > room:
            return False
        room -= tokens
        return True

    kept = [lesson for lesson in lessons[:1] if take(_lesson_tokens(lesson))]
    if not take(_template_tokens(template)):
        template = None
    for lesson in lessons[1:]:
        if len(kept) < MAX_BRIEFING_LESSONS and take(_lesson_tokens(lesson)):
            kept.append(lesson)
    return template, kept


def _lesson_tokens(lesson: Lesson) -> int:
    return estimate_tokens(blocks.lesson_line(lesson)) + 1


def _template_tokens(template: Template | None) -> int:
    if template is None or not template.steps:
        return 0
    # The pieces as they are injected, which is never shorter than as lines of text.
    pieces = [blocks.STEPS_HEADING]
    pieces += [f"{step.tool} {blocks.arguments_json(step)} {blocks.example_result(step)}" for step in template.steps]
    pieces += [blocks.alias_line(tool, name) for tool, name in tool_names(template.steps).items() if tool != name]
    return estimate_tokens("\n".join(pieces)) + _CALL_TOKENS * len(template.steps)


@cache
def _frame_tokens() -> int:
    frame = (blocks.EXAMPLE_INTRO, blocks.LESSONS_HEADING, labels.BRIEFING_CLOSING, blocks.EXAMPLE_REPLY)
    return estimate_tokens("\n".join(frame)) + 2 * _MESSAGE_TOKENS


@cache
def _byte_weights() -> bytes:
    """Tenths of a token for each byte of UTF-8."""
    weights = bytearray([10]) * 256
    # Letters that are rare in English suggest a language that tokenizers split more finely.
    letters = ((ascii_lowercase, 3), ("aiu", 4), ("jkqwxyz", 7), (ascii_uppercase, 7))
    for characters, weight in (*letters, (digits, 12), (punctuation, 8), (" ", 3)):
        for byte in characters.encode():
            weights[byte] = weight
    # By its first byte, a character of two bytes costs 1 token, of three 1.5, and of four (emoji) 4.
    weights[0x80:] = bytes([0] * 0x40 + [10] * 0x20 + [15] * 0x10 + [40] * 0x10)
    # Symbols, and scripts such as Ethiopic and Khmer, are often spelt byte by byte.
    weights[0xE1] = weights[0xE2] = 31
    return bytes(weights)
