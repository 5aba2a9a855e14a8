"""Chooses the few lessons that matter most for a session."""

import math
from collections import Counter, defaultdict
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


def choose_lessons(
    view: View, neighbours: Sequence[tuple[Example, float]], tools: frozenset[str] | None
) -> list[Lesson]:
    """Favours errors that sessions with similar prompts met, and then those that they could have met."""
    met: dict[int, float] = defaultdict(float)
    done: set[int] = set()
    total = sum(similarity for _, similarity in neighbours)
    for example, similarity in neighbours:
        done.update(example.actions)
        for number in example.lessons:
            met[number] += similarity / total
    ranked = sorted(
        (
            not lesson.pinned,
            -lesson_worth(lesson) * (1 + (kin.action in done) + _MET_BY_ALL * met.get(number, 0)),
            number,
        )
        for number, (lesson, kin) in enumerate(zip(view.lessons, view.lesson_kin, strict=True))
        if kin.family >= 0 and (tools is None or (lesson.tool in tools and tools.issuperset(lesson.needs)))
    )
    families: Counter[int] = Counter()
    order = []
    for place, (unpinned, _, number) in enumerate(ranked):
        families[family := view.lesson_kin[number].family] += 1
        # One kind of error fills a briefing only if there is nothing else to say.
        order.append((unpinned and families[family] > _MOST_OF_A_FAMILY, place, number))
    return [view.lessons[number] for _, _, number in sorted(order)[:MAX_BRIEFING_LESSONS]]
