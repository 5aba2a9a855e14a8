"""How many tokens a briefing takes."""

from functools import cache
from zlib import adler32

from warmstart.rendering import blocks, labels
from warmstart.rendering.blocks import Said
from warmstart.rendering.example import tool_names
from warmstart_schemas.items import Template

# What a provider adds: role markers around a message, and for a call its id (twice), name and wrapping.
_MESSAGE_TOKENS = 6
_CALL_TOKENS = 36


def estimate_tokens(text: str) -> int:
    """An estimate that errs on the high side, from the kinds of bytes in the text."""
    tenths = text.encode(errors="replace").translate(_byte_weights())
    # Adler-32's low half is one plus the sum of the bytes, at C speed. In pieces of this size it cannot wrap.
    total = sum((adler32(tenths[start : start + 4000]) & 0xFFFF) - 1 for start in range(0, len(tenths), 4000))
    return -(-total // 10)


def briefing_tokens(template: Template | None, said: Said) -> int:
    """An estimate that covers both the text and the injected form."""
    items = _template_tokens(template) + text_tokens(said)
    return items and items + _frame_tokens()


def text_tokens(said: Said) -> int:
    return estimate_tokens("".join(f"{line}\n" for line in blocks.lines_of(said)))


@cache
def text_frame_tokens() -> int:
    """What it costs to say anything at all."""
    return estimate_tokens(f"{blocks.TEXT_INTRO}\n{labels.BRIEFING_CLOSING}")


def _template_tokens(template: Template | None) -> int:
    if template is None or not template.steps:
        return 0
    pieces = [template.heading, blocks.TURNS_HEADING]
    pieces += [f"{step.tool} {blocks.arguments_json(step)} {blocks.example_result(step)}" for step in template.steps]
    pieces += [blocks.alias_line(tool, name) for tool, name in tool_names(template.steps).items() if tool != name]
    injected = estimate_tokens("\n".join(pieces)) + _CALL_TOKENS * len(template.steps)
    return max(injected, estimate_tokens(blocks.template_text(template)))


@cache
def _frame_tokens() -> int:
    frame = (blocks.EXAMPLE_INTRO, labels.BRIEFING_CLOSING, blocks.EXAMPLE_REPLY)
    return estimate_tokens("\n".join(frame)) + 2 * _MESSAGE_TOKENS


@cache
def _byte_weights() -> bytes:
    """Tenths of a token for each byte of UTF-8."""
    weights = bytearray(_ascii_weight(chr(byte)) for byte in range(0x80))
    # By its first byte, a character of two bytes costs 1 token, of three 1.5, and of four (emoji) 4.
    weights += bytes([0] * 0x40 + [10] * 0x20 + [15] * 0x10 + [40] * 0x10)
    # Symbols, and scripts such as Ethiopic and Khmer, are often spelt byte by byte.
    weights[0xE1] = weights[0xE2] = 31
    return bytes(weights)


def _ascii_weight(character: str) -> int:
    if character.islower():
        # Letters that are rare in English suggest a language that tokenizers split more finely.
        return 7 if character in "jkqwxyz" else 4 if character in "aiu" else 3
    if character.isalnum():
        return 12 if character.isdigit() else 7
    return 3 if character == " " else 8 if character.isprintable() else 10
