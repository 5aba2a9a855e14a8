"""Chooses the few lessons that matter most for a session."""

import math
from collections import defaultdict
from collections.abc import Sequence

from warmstart_schemas.items import Lesson
from warmstart_schemas.limits import MAX_BRIEFING_LESSONS
from warmstart_schemas.view import Example, View

_MET_BY_ALL = 8  # how much more a lesson is worth when every similar session met its error
_MOST_OF_A_FAMILY = 3
_AVOID_WORTH = 0.75  # stands in for the fix rate of a lesson that has no fix


def lesson_worth(lesson: Lesson) -> float:
    return (
        math.log1p(lesson.sessions) * lesson.freshness * (_AVOID_WORTH if lesson.fix_rate is None else lesson.fix_rate)
    )


class LessonChooser:
    """Favours errors that sessions with similar prompts met, and then those that they could have met."""

    def __init__(self, view: View) -> None:
        self._rows = [
            (number, lesson, kin, lesson_worth(lesson))
            for number, (lesson, kin) in enumerate(zip(view.lessons, view.lesson_kin, strict=True))
            if kin.family >= 0
        ]

    def choose(self, neighbours: Sequence[tuple[Example, float]], tools: frozenset[str] | None) -> list[Lesson]:
        met: dict[int, float] = defaultdict(float)
        done: set[int] = set()
        total = sum([similarity for _, similarity in neighbours])
        for example, similarity in neighbours:
            done.update(example.actions)
            for number in example.lessons:
                met[number] += _MET_BY_ALL * similarity / total
        ranked = [
            (not lesson.pinned, -worth * (1 + (kin.action in done) + met.get(number, 0)), number, kin.family, lesson)
            for number, lesson, kin, worth in self._rows
            if tools is None or (lesson.tool in tools and tools.issuperset(lesson.needs))
        ]
        families: dict[int, int] = defaultdict(int)
        chosen: list[Lesson] = []
        spare: list[Lesson] = []  # one kind of error fills a briefing only if there is nothing else to say
        for *_, family, lesson in sorted(ranked):
            families[family] += 1
            (chosen if lesson.pinned or families[family] <= _MOST_OF_A_FAMILY else spare).append(lesson)
            if len(chosen) == MAX_BRIEFING_LESSONS:
                break
        return (chosen + spare)[:MAX_BRIEFING_LESSONS]
