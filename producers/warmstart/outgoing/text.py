"""Scrubs one string."""

import re

from warmstart.redaction import may_hold_secret, redact
from warmstart.rendering.labels import LABEL_START, without_blocks
from warmstart_schemas.hashing import stable_hash
from warmstart_schemas.limits import MAX_NAME_CHARS
from warmstart_schemas.text import well_formed

CUT_MARKER = "[... cut by warmstart ...]"

MAX_ROUNDS = 8
_LABEL_START = re.compile(re.escape(LABEL_START).encode())  # quicker than `in`
# Strings that may hold something are split into this many parts, until few enough are left to try each.
_PARTS = 12


def scrub_text(text: str, limit: int, extra_patterns: tuple[str, ...] = ()) -> str:
    """Well-formed, without briefings, hints or secrets, and at most `limit` characters long."""
    text = well_formed(text)
    # A cut can make a fragment look like a secret, and a mark can be longer than what it replaces. Going on until
    # nothing changes is what lets a worker scrub again and get the same call.
    for _ in range(MAX_ROUNDS):
        scrubbed = _cap(redact(without_blocks(text), extra_patterns), limit)
        if scrubbed == text:
            break
        text = scrubbed
    return text


def scrub_id(identifier: str, extra_patterns: tuple[str, ...] = ()) -> str:
    """An id as it is published. One that is too long or holds a secret becomes a hash, so ids stay distinct."""
    identifier = well_formed(identifier)
    if len(identifier) <= MAX_NAME_CHARS and redact(identifier, extra_patterns) == identifier:
        return identifier
    if len(identifier) == 31 and identifier.startswith("hashed-") and not identifier[7:].strip("0123456789abcdef"):
        return identifier
    return f"hashed-{stable_hash(identifier, 24)}"


def unclean(texts: list[str]) -> set[str]:
    """Those of these strings that the built-in rules would change. Mostly there are none, and one pass shows it."""
    try:
        data = b"\n".join(map(str.encode, texts))
        if not may_hold_secret(data) and not _LABEL_START.search(data):
            return set()
    except UnicodeEncodeError:
        pass
    if len(texts) <= _PARTS:
        return {text for text in texts if redact(without_blocks(well_formed(text))) != text}
    size = len(texts) // _PARTS + 1
    return set().union(*(unclean(texts[start : start + size]) for start in range(0, len(texts), size)))


def _cap(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = (limit - len(CUT_MARKER) - 2) // 2
    # A line boundary is worth a quarter of each half, and no more.
    slack = half // 4
    head_end = text.rfind("\n", half - slack, half + 1)
    tail_start = text.find("\n", len(text) - half - 1, len(text) - half + slack)
    head = text[: head_end if head_end >= 0 else half]
    tail = text[tail_start + 1 if tail_start >= 0 else len(text) - half :]
    return f"{head}\n{CUT_MARKER}\n{tail}"
