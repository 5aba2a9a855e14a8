"""Merges the episodes of one error into a lesson, keeping only what three unrelated sessions share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from msgspec import Struct

from warmstart.matching import SLOT
from warmstart_schemas.episodes import Cause, Episode, How
from warmstart_schemas.items import Lesson
from warmstart_worker.mining.lessons.advice import Remedy, advise_avoiding, advise_fixing
from warmstart_worker.mining.lessons.failures import Diagnosis

QUORUM = 3
# A fix must be how most sessions that got past the error did so, and must work about as often as not.
_LEAST_SHARE_OF_RECOVERIES = 0.4
_LEAST_FIX_RATE = 0.4
_COMPANION_SHARE = 0.75
_MOST_COMPANIONS = 2

_Key = TypeVar("_Key", bound=str | tuple[str, str])


class Witness(Struct, frozen=True, gc=False):
    """One session's episode."""

    session_id: str
    episode: Episode


Unrelated = Callable[[Iterable[Witness]], int]


def merge_lesson(witnesses: Sequence[Witness], unrelated: Unrelated) -> Lesson | None:
    """The lesson that these witnesses of one lesson id bear out, if any. Their order does not matter.

    `unrelated` counts how many of the given witnesses are unrelated to each other. The caller fills in the lesson's
    sources, dates and usage.
    """
    if len(witnesses) < QUORUM or unrelated(witnesses) < QUORUM:
        return None
    first = witnesses[0].episode
    half = len(witnesses) / 2
    cause: Cause = _agreed(((w.episode.cause, w) for w in witnesses if w.episode.cause), unrelated, half) or ""
    subject = _agreed(((w.episode.subject, w) for w in witnesses if w.episode.cause == cause), unrelated, half) or ""
    # Sessions often get on without the lookup, so those that used one need only agree on it.
    looked_up = [(w.episode.lookup, w) for w in witnesses if w.episode.lookup and w.episode.subject == subject]
    diagnosis = Diagnosis(cause, subject, _agreed(looked_up, unrelated, _COMPANION_SHARE * len(looked_up)) or "")
    remedies, backers, fix_rate = _remedies(witnesses, unrelated)
    backers = backers or witnesses
    action = _agreed(((w.episode.action, w) for w in backers), unrelated, _COMPANION_SHARE * len(backers)) or ""
    fixing = advise_fixing(first.tool, action, remedies, diagnosis, fix_rate) if remedies else None
    advice = fixing or advise_avoiding(first.tool, action, diagnosis, _futile_install(witnesses, unrelated))
    if advice is None:
        return None
    return Lesson(
        id=first.lesson_id,
        tool=first.tool,
        error=_error(witnesses, unrelated),
        advice=advice.text,
        kind=advice.kind,
        action=action or first.tool,
        needs=list(advice.needs),
        adopts=list(advice.adopts),
        drops=list(advice.drops),
        fix_rate=fix_rate if fixing else None,
        sessions=len(witnesses),
    )


def _ranked(votes: Iterable[tuple[_Key, Witness]]) -> list[tuple[_Key, list[Witness]]]:
    groups: defaultdict[_Key, list[Witness]] = defaultdict(list)
    for key, witness in votes:
        groups[key].append(witness)
    return sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))


def _agreed(votes: Iterable[tuple[_Key, Witness]], unrelated: Unrelated, least: float = 0) -> _Key | None:
    """The commonest value that has a quorum, and at least `least` votes."""
    least = max(least, QUORUM)
    return next((key for key, group in _ranked(votes) if len(group) >= least and unrelated(group) >= QUORUM), None)


def _error(witnesses: Sequence[Witness], unrelated: Unrelated) -> str:
    """Witnesses share the error's words. Its letter case and the names of its slots need a quorum of their own."""
    agreed = _agreed(((w.episode.error, w) for w in witnesses), unrelated)
    return agreed or SLOT.sub("<value>", witnesses[0].episode.error).lower().rstrip(".")


def _remedies(witnesses: Sequence[Witness], unrelated: Unrelated) -> tuple[list[Remedy], Sequence[Witness], float]:
    """The best-supported fix and those that mostly came with it; who it worked for; and its rate of success."""
    tries = [((fix.how, fix.what), w, fix.worked) for w in witnesses for fix in w.episode.fixes]
    ranked = _ranked((key, w) for key, w, worked in tries if worked)
    recoveries = sum(w.episode.recovered for w in witnesses)
    # An address is never served, so an install that needs none comes first.
    for key, backers in sorted(ranked, key=lambda entry: entry[0][1].endswith("<url>")):
        if len(backers) < max(QUORUM, _LEAST_SHARE_OF_RECOVERIES * recoveries):
            continue
        fix_rate = len(backers) / sum(tried == key for tried, _, _ in tries)
        if fix_rate < _LEAST_FIX_RATE or unrelated(backers) < QUORUM:
            continue
        remedies = [_remedy(*key, backers, unrelated)]
        sessions = {w.session_id for w in backers}
        for other, group in ranked:
            both = [w for w in group if w.session_id in sessions]
            if other != key and len(both) >= _COMPANION_SHARE * len(backers) and unrelated(both) >= QUORUM:
                remedies.append(_remedy(*other, both, unrelated))
        return remedies[: 1 + _MOST_COMPANIONS], backers, round(fix_rate, 2)
    return [], (), 0.0


def _futile_install(witnesses: Sequence[Witness], unrelated: Unrelated) -> str:
    """A package that sessions installed in vain, which the next one would try first."""
    installs = [
        (fix, w) for w in witnesses for fix in w.episode.fixes if fix.how == "install" and fix.what[:1].isalpha()
    ]
    worked = {fix.what for fix, _ in installs if fix.worked}
    return (
        _agreed(((fix.what, w) for fix, w in installs if fix.what not in worked and "<" not in fix.what), unrelated)
        or ""
    )


def _remedy(how: How, what: str, backers: Sequence[Witness], unrelated: Unrelated) -> Remedy:
    votes = (
        (detail, w)
        for w in backers
        for fix in w.episode.fixes
        if fix.worked and (fix.how, fix.what) == (how, what)
        for detail in fix.details
    )
    # Any shared installer will do. Other details are claims about the fix, so most sessions must bear them out.
    agreed = [
        (name, value)
        for (name, value), group in _ranked(votes)
        if (name == "installer" or 2 * len(group) > len(backers))
        and len(group) >= QUORUM
        and unrelated(group) >= QUORUM
    ]
    return Remedy(how, what, dict(reversed(agreed)))
