"""Keeps injected text within what a host takes whole. Hosts cut longer text in mid-sentence, so items are dropped."""

from collections.abc import Sequence
from math import inf

from warmstart.briefing import Briefing
from warmstart.rendering import briefing_text, hint_text
from warmstart_schemas.items import Lesson

Room = float
"""Bytes of UTF-8, which are never fewer than the characters that some hosts count."""

UNLIMITED: Room = inf
# Hermes and Claude Code take 10,000 characters. Codex takes 2,500 tokens, which it reckons at four bytes each.
HOOK_ROOM: Room = 9_500


def briefing_within(room: Room, briefing: Briefing) -> str:
    """Keeps each item that still fits: the best lesson, then the template, then the other lessons."""
    template, lessons = briefing.template, _fitting(room, briefing.lessons[:1])
    if not _fits(room, briefing_text(template, lessons)):
        template = None
    for lesson in briefing.lessons[1:]:
        if _fits(room, briefing_text(template, [*lessons, lesson])):
            lessons.append(lesson)
    return briefing_text(template, lessons)


def hint_within(room: Room, lessons: Sequence[Lesson]) -> str:
    kept: list[Lesson] = []
    for lesson in lessons:
        if _fits(room, hint_text([*kept, lesson])):
            kept.append(lesson)
    return hint_text(kept)


def _fitting(room: Room, lessons: Sequence[Lesson]) -> list[Lesson]:
    return [lesson for lesson in lessons if _fits(room, briefing_text(None, [lesson]))]


def _fits(room: Room, text: str) -> bool:
    return len(text.encode(errors="replace")) <= room
