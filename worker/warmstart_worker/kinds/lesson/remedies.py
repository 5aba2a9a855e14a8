"""The vote on what gets past an error."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Final, NamedTuple, get_args

from warmstart_schemas.claims import Episode, Fix, How
from warmstart_schemas.hashing import item_id
from warmstart_schemas.items import SLOT
from warmstart_schemas.settings import Settings
from warmstart_schemas.thresholds import (
    COMPANION_SHARE,
    KEPT_PER_RECOVERY,
    LEAST_FIX_RATE,
    LEAST_FIX_SHARE,
    MOST_USED,
    NEARLY_AS_COMMON,
)
from warmstart_worker.kinds.lesson.wording import Remedy, can_word
from warmstart_worker.safety.advisable import Trouble, objection
from warmstart_worker.session.tools import declared_rule
from warmstart_worker.voting.jury import Jury, grouped, recent_share, witnesses_in
from warmstart_worker.voting.sample import Sampled

Meeting = tuple[Sampled, Episode]
Runs = Mapping[str, Sequence[tuple[Sampled, bool]]]
"""By command, the sessions that ran it, and whether it worked for them."""

_MOST_REMEDIES: Final = 3
_TELLINGNESS: Final = {how: rank for rank, how in enumerate(get_args(How))}


class Elected(NamedTuple):
    remedy: Remedy
    backers: list[Sampled]
    share: float
    command: str
    objection: str
    """Why it needs a person's approval, if it does."""


def fix_id(lesson_id: str, fixes: Iterable[Fix | Remedy]) -> str:
    """The id under which these wait. It has their words, so that approving one fix approves no other."""
    telling = {one.what: one for one in sorted(fixes, key=lambda one: -_TELLINGNESS[one.how])}
    return item_id("fix", lesson_id, *sorted(f"{one.how} {one.what} {one.to}" for one in telling.values()))


def candidates(met: Sequence[Meeting], runs: Runs, jury: Jury, settings: Settings) -> list[Elected]:
    """Each fix that enough witnesses made, and that works. It is judged in the words that would be served."""
    tries = grouped(((fix.how, fix.what), (session, fix)) for session, episode in met for fix in episode.fixes)
    recovered = [session for session, episode in met if episode.ending != "open"]
    first = met[0][1]
    trouble = Trouble(first.tool, first.error, next((one.subject for _, one in met if one.cause == "program"), ""))
    found = (_standing(votes, recovered, runs, jury, trouble, settings) for _, votes in sorted(tries.items()))
    # Whatever an agent runs next can pass for a stand-in, so many of all who met the error must have run it.
    least = LEAST_FIX_SHARE * witnesses_in(session for session, episode in met if not episode.fixes)
    return [one for one in found if one and (one.remedy.how != "use" or witnesses_in(one.backers) >= least)]


def elect(standing: Sequence[Elected]) -> list[Elected]:
    """The best-supported fix, and those that nearly always came with it."""
    if not standing:
        return []
    most = max(one.share for one in standing)
    standing = sorted(
        standing, key=lambda one: (one.share < NEARLY_AS_COMMON * most, _TELLINGNESS[one.remedy.how], -one.share)
    )
    elected = standing[:1]
    backers = {session.key for session in standing[0].backers}
    for other in standing[1:]:
        with_it = sum(session.key in backers for session in other.backers) >= COMPANION_SHARE * len(backers)
        is_new = all(other.remedy.what != one.remedy.what and other.remedy.to != one.remedy.what for one in elected)
        if with_it and is_new and other.remedy.how not in ("other", "stated", "install"):
            elected.append(other)
    return elected[:_MOST_REMEDIES]


def _standing(
    votes: Sequence[tuple[Sampled, Fix]],
    recovered: Sequence[Sampled],
    runs: Runs,
    jury: Jury,
    trouble: Trouble,
    settings: Settings,
) -> Elected | None:
    good = [(session, fix) for session, fix in votes if fix.worked]
    backers = [session for session, _ in good]
    if not good or not jury.agrees(backers, any(fix.local for _, fix in good)):
        return None
    fix, keys, last_worked = good[0][1], {session.key for session in backers}, max(one.work.at for one in backers)
    # Sessions that follow the advice never meet this error, so a fix that has stopped working shows in their runs.
    voted = {session.key for session, _ in votes}
    since = [run for run in runs.get(fix.command, ()) if run[0].work.at > last_worked and run[0].key not in voted]
    rate = recent_share([*((session, fix.worked) for session, fix in votes), *since])
    lately = recent_share(((one, one.key in keys) for one in recovered), KEPT_PER_RECOVERY)
    share = max(lately, witnesses_in(backers) / max(witnesses_in(recovered), 1) * rate)
    remedy = Remedy(fix.how, fix.what, _outcome(good, jury), rate)
    if rate <= LEAST_FIX_RATE or share < LEAST_FIX_SHARE or not _says_enough(remedy):
        return None
    if remedy.how == "call" and declared_rule(remedy.what, settings).effect == "destructive":
        return None  # even if it was approved before the operator said so
    borne_out = jury.agrees(session for session, fix in good if fix.borne_out)
    why = objection(Fix(remedy.how, remedy.what, remedy.to, borne_out=borne_out), trouble, settings)
    # To be told only that something changed is not worth a person's time.
    return None if why and remedy.how in ("stated", "other") else Elected(remedy, backers, share, fix.command, why)


def _outcome(good: Sequence[tuple[Sampled, Fix]], jury: Jury) -> str:
    """What the thing became. Any shared installer will do, but a value is advised only if most used it."""
    how = good[0][1].how
    if how == "run":
        return jury.command([(session, fix.wording or (fix.what,)) for session, fix in good])
    backers = grouped((fix.to, session) for session, fix in good if fix.to)
    agreed = (to for to in backers if jury.agrees(backers[to]))
    shares = {to: recent_share(((one, fix.to == to) for one, fix in good), KEPT_PER_RECOVERY) for to in agreed}
    best = max(sorted(shares), key=shares.__getitem__, default="")
    return best if best and (how == "install" or shares[best] > MOST_USED) else ""


def _says_enough(remedy: Remedy) -> bool:
    if remedy.how == "run":  # else it was one task's own step, or too little of it can be shown
        slots = set() if " install " in remedy.to else {"<path>", "<value>"}
        return " /" not in remedy.to.partition("=")[0] and slots.issuperset(SLOT.findall(remedy.to))
    return can_word(remedy) and (bool(remedy.to) or remedy.what != "<package>")
