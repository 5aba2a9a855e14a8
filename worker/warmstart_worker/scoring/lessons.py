"""Turns the episodes in a sample into ranked lessons."""

import math
from collections.abc import Iterable, Sequence

import msgspec

from warmstart.choosing.lessons import lesson_worth
from warmstart.matching import covers
from warmstart_schemas.items import Lesson
from warmstart_worker.mining.lessons import Witness, merge_lesson, without_contradictions
from warmstart_worker.scoring.evidence import DAY
from warmstart_worker.scoring.policy import Policy
from warmstart_worker.scoring.sample import SOURCES_SHOWN, Members, Sample, Session, iso_time, unrelated

HALF_LIFE_DAYS = 14
_FADED = 0.1
_SAME_EVIDENCE = 0.8


def rank_lessons(sample: Sample, policy: Policy, now: float) -> list[Lesson]:
    """Best first, without the faded ones and those that contradict a better one."""
    latest, lessons = sample.among(sample.latest), []
    found = (_merged(one, members, sample) for one, members in sample.witnesses.items() if one not in policy.deleted)
    merged = {lesson.id: lesson for lesson in found if lesson}
    for lesson_id, lesson in merged.items():
        members = sample.witnesses[lesson_id]
        lesson = msgspec.structs.replace(
            lesson,
            freshness=_freshness(lesson, merged.values(), members.newest, latest, now),
            last_seen=iso_time(members.newest),
            usage_count=sample.count(lesson_id, "served"),
            served_successes=sample.count(lesson_id, "served_success"),
            served_failures=sample.count(lesson_id, "served_failure"),
            pinned=lesson_id in policy.pinned,
        )
        if lesson.pinned or lesson.freshness >= _FADED:
            lessons.append(lesson)
    return without_contradictions(sorted(lessons, key=lambda one: (not one.pinned, -lesson_worth(one), one.id)))


def family_of(lesson: Lesson, lessons: Sequence[Lesson]) -> int:
    """The place of the lesson's most general form, or -1 if nearly all its sessions met one particular form."""
    peers = [(place, other) for place, other in enumerate(lessons) if other.tool == lesson.tool]
    particular = (other for _, other in peers if other.sessions >= _SAME_EVIDENCE * lesson.sessions)
    if not lesson.pinned and any(covers(lesson, other) and not covers(other, lesson) for other in particular):
        return -1
    wider = [(other.sessions, -place) for place, other in peers if other is lesson or covers(other, lesson)]
    return -max(wider)[1]


def _merged(lesson_id: str, members: Members, sample: Sample) -> Lesson | None:
    sessions = {session.digest.session_id: session for session in sample.among(members.session_keys)}
    witnesses = [
        Witness(session_id, episode)
        for session_id, session in sessions.items()
        for episode in session.work.episodes
        if episode.lesson_id == lesson_id
    ]
    lesson = (
        merge_lesson(witnesses, lambda some: unrelated(sessions[w.session_id] for w in some)) if witnesses else None
    )
    if lesson is None:
        return None
    return msgspec.structs.replace(
        lesson,
        sessions=round(lesson.sessions * members.size / len(witnesses)),
        sources=(lesson.sources or [witness.session_id for witness in witnesses])[:SOURCES_SHOWN],
    )


def _freshness(
    lesson: Lesson, lessons: Iterable[Lesson], last_seen: float, latest: Sequence[Session], now: float
) -> float:
    """Quiet days count only as far as sessions had the chance to meet the error without the lesson.

    So a lesson does not fade because serving it works, nor while the whole fleet is idle.
    """
    since = [session for session in latest if session.work.at > last_seen + 0.001]  # lists keep whole milliseconds
    quiet_days = (min(now, since[0].work.at) - last_seen) // DAY if since else 0
    if quiet_days <= 0:
        return 1.0
    warnings = {lesson.id, *(other.id for other in lessons if covers(lesson, other) or covers(other, lesson))}
    warned = unwarned = 0
    for session in since:
        served = session.digest.served
        if served and served.reason == "served" and not warnings.isdisjoint(served.lesson_ids):
            warned += 1
        elif (lesson.action or lesson.tool) in session.work.actions:
            unwarned += 1
    exposure = unwarned / (warned + unwarned) if warned else 1.0
    return round(math.pow(0.5, quiet_days * exposure / HALF_LIFE_DAYS), 4)
