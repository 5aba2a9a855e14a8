"""Keeps a set of lessons from contradicting or repeating itself."""

from collections import defaultdict
from collections.abc import Sequence

from warmstart.matching import covers
from warmstart_schemas.items import Lesson


def without_contradictions(lessons: Sequence[Lesson]) -> list[Lesson]:
    """The lessons, given best first, less each that goes against a better one or only repeats a wider one."""
    kept: list[Lesson] = []
    adopted: set[tuple[str, str]] = set()
    dropped: set[tuple[str, str]] = set()
    for lesson in lessons:
        adopts = {(lesson.tool, usage) for usage in lesson.adopts}
        drops = {(lesson.tool, usage) for usage in lesson.drops}
        if adopts.isdisjoint(dropped) and drops.isdisjoint(adopted):
            kept.append(lesson)
            adopted |= adopts
            dropped |= drops
    return _without_repeats(kept)


def _without_repeats(lessons: list[Lesson]) -> list[Lesson]:
    """Of two with the same advice, the one whose error covers the other's stays, so that no hint is lost."""
    alike: defaultdict[tuple[str, str], list[Lesson]] = defaultdict(list)
    for lesson in lessons:
        group = alike[lesson.tool, lesson.advice]
        if not any(covers(other, lesson) for other in group):
            group[:] = [*(other for other in group if not covers(lesson, other)), lesson]
    return [lesson for lesson in lessons if any(lesson is other for other in alike[lesson.tool, lesson.advice])]
