"""Which of a user's own words go with their example."""

import re
from collections.abc import Sequence
from typing import Final

from warmstart_worker.safety.options import overrides
from warmstart_worker.session.verbs import DESTROYING, PUBLISHING

_MOST_CHARS: Final = 240
_LEAD_IN = re.compile(r"(?:[^.]{0,60}:|.*>)?")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_IN_GENERAL = re.compile(r"(?i)\b(?:always|never(?! ?mind)|ever|from now on|here,? we|we\b.{1,60}\bhere)\b")
_OPTION = re.compile(r"(?<![\w-])--?[a-zA-Z]|\w=")


def opening_of(prompt: str) -> str:
    """All of a short one, or else its first paragraph, on one line. A lead-in such as "Solve this:" is left out."""
    lines = [line.strip() for line in prompt[: 8 * _MOST_CHARS].splitlines()]
    start = next((at for at, line in enumerate(lines) if not _LEAD_IN.fullmatch(line)), 0)
    paragraphs = [" ".join(one.split()) for one in "\n".join(lines[start:]).lstrip("# ").split("\n\n") if one.strip()]
    opening = whole if len(whole := " ".join(paragraphs)) <= _MOST_CHARS else paragraphs[0]
    return opening if len(opening) <= _MOST_CHARS else f"{opening[:_MOST_CHARS].rpartition(' ')[0]} ..."


def rule_among(corrections: Sequence[str]) -> str:
    """Their last sentence that speaks in general, as "we use pnpm here" does and "no, the other file" does not.

    An agent may obey it while it reads a result, so that no call shows it.
    """
    sentences = (one.strip() for text in corrections for one in _SENTENCE_END.split(text[: 8 * _MOST_CHARS]))
    rules = [one for one in sentences if len(one) <= _MOST_CHARS and _IN_GENERAL.search(one) and _is_harmless(one)]
    return " ".join(rules[-1].split()) if rules else ""


def _is_harmless(rule: str) -> bool:
    """Leave to force, skip, delete or publish was given to one session, and is not passed on to the next."""
    words = re.findall(r"[a-z]+", rule.lower())
    return not (_OPTION.search(rule) or any(word in DESTROYING | PUBLISHING or overrides(word) for word in words))
