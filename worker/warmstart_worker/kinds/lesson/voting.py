"""Turns the episodes in a sample into ranked lessons."""

import math
from collections.abc import Iterable, Sequence
from typing import Final

from msgspec.structs import replace

from warmstart.matching import covers
from warmstart_schemas.hashing import stable_hash
from warmstart_schemas.items import SLOT, Learnt, Lesson
from warmstart_schemas.limits import DAY
from warmstart_schemas.thresholds import (
    FADED,
    GONE_BY_LUCK,
    LESSON_HALF_LIFE_DAYS,
    MOST_USED,
    OUTAGE_SECONDS,
    QUORUM,
    RULE_WORTH,
    SIDE_BY_SIDE_SECONDS,
)
from warmstart_worker.kinds.command.claims import KIND as COMMAND
from warmstart_worker.kinds.lesson.remedies import Elected, Meeting, candidates, elect, fix_id
from warmstart_worker.kinds.lesson.wording import Remedy, Subject, lesson_words
from warmstart_worker.safety.error_signs import names
from warmstart_worker.safety.showable_words import uncommon_words
from warmstart_worker.safety.steps import reach_of_tool
from warmstart_worker.voting.ballot import Ballot, Offer
from warmstart_worker.voting.jury import HIDDEN, grouped, witnesses_in
from warmstart_worker.voting.policy import wording_of
from warmstart_worker.voting.sample import Members, Sampled, iso_time, source_ids

KIND: Final = "lesson"

_WORDED: Final = ("tool", "error", "advice", "action", "needs", "adopts", "drops", "heading", "brief")


def offers(ballot: Ballot) -> list[Offer]:
    """Best first, without the faded ones and those that contradict a better one."""
    # A fix's id has its words, so one that was approved for anyone is released in a user's own example too.
    ballot.released.update(ballot.policy.pinned, (item_id for item_id, _ in ballot.policy.approved))
    ballot.released -= ballot.policy.deleted
    scorer = _Scorer(ballot)
    found = (offer for item in ballot.sample.witnesses.items() for offer in scorer.offers(*item) if offer)
    kept, adopted, dropped = [], set[str](), set[str]()
    lessons = [(one.body, one) for one in found if isinstance(one.body, Lesson)]
    for lesson, offer in sorted(lessons, key=lambda pair: _order(pair[0])):
        if lesson.why_held:
            kept.append(offer)
        elif lesson.pinned or (adopted.isdisjoint(lesson.drops) and dropped.isdisjoint(lesson.adopts)):
            kept.append(offer)
            adopted.update(lesson.adopts)
            dropped.update(lesson.drops)
    served = [one.body for one in kept if not one.body.why_held]
    general = [one for one in served if isinstance(one, Lesson) and "<program>" in one.error]
    return [_with_general_advice(offer, general) for offer in kept]


def _with_general_advice(offer: Offer, others: Sequence[Lesson]) -> Offer:
    """For a program that nobody has installed, how others were. Not so for a module, whose name may be made up."""
    lesson = offer.body
    if not isinstance(lesson, Lesson) or lesson.is_hint:
        return offer
    general = next((one for one in others if one.kind == "step_first" and covers(one, lesson)), None)
    return offer._replace(body=replace(lesson, advice=f"{lesson.advice} {general.advice}")) if general else offer


def _is_about_one_program(elected: Sequence[Elected]) -> bool:
    """That `pytest` ran as `python -m pytest` says nothing of how the next missing program can be run."""
    if not elected or elected[0].remedy.how != "launch":
        return False
    episodes = (episode for one in elected[0].backers for episode in one.work.episodes if episode.subject)
    return len({one.subject for one in episodes if any(fix.how == "launch" for fix in one.fixes)}) < 2


def _telltales(remedy: Remedy, action: str) -> set[str]:
    """The words by which a command that carries out this fix is known."""
    said = remedy.what if remedy.how in ("use", "launch") else f"{remedy.what} {remedy.to}"
    said = remedy.to if remedy.how in ("run", "variable", "rename") else said
    words = {word for word in said.split() if "<" not in word and word != "&&"}
    if not words or remedy.how in ("drop", "without", "unwrap", "call"):
        return set()
    is_a_mere_word = remedy.how not in ("run", "install", "use", "launch") and "=" not in said
    return words | {*action.split()[:1]} if is_a_mere_word else words


def _order(lesson: Lesson) -> tuple[bool, float, str]:
    worth = math.log1p(lesson.sessions) * lesson.freshness * (lesson.fix_rate or RULE_WORTH)
    return not lesson.pinned, -worth, lesson.id


class _Scorer:
    def __init__(self, ballot: Ballot) -> None:
        self._ballot, sample = ballot, ballot.sample
        self._sample, self._jury, self._policy, self._now = sample, ballot.jury, ballot.policy, ballot.now
        everyone = sample.sessions.values()
        self._runs = grouped((c.key, (one, c.holds)) for one in everyone for c in one.work.claims if c.kind == COMMAND)
        self._met = grouped((episode.lesson_id, (one, episode)) for one in everyone for episode in one.work.episodes)
        self._doers = grouped((action, one) for one in sample.typical for action in one.work.actions)
        self._finders = grouped((program, one) for one in sample.typical for program in one.work.programs)

    def offers(self, lesson_id: str, members: Members) -> list[Offer | None]:
        """The lesson. If its fix needs approval: that, under an id of its own, and whatever can be said without it."""
        met = sorted(self._met.get(lesson_id, ()), key=lambda pair: (pair[0].work.at, pair[0].key), reverse=True)
        policy, is_deleted = self._policy, lesson_id in self._policy.deleted
        if not self._jury.agrees(one for one, _ in met) or reach_of_tool(met[0][1].tool, policy.settings) == "never":
            return []
        standing = candidates(met, self._runs, self._jury, policy.settings)
        elected = elect(standing)
        whole = None if is_deleted else self._offer(lesson_id, met, members, elected)
        if not (risky := [one for one in elected if one.objection]):
            return [whole]
        own_id = fix_id(lesson_id, [one.remedy for one in risky])
        waiting = None if is_deleted or self._ballot.is_deleted(own_id) else self._offer(own_id, met, members, elected)
        # Earlier releases served such a fix under the lesson's id, so a person's word on that counts too.
        vouched = next((one for one in (waiting, whole) if one and self._is_vouched_for(one.body, own_id)), None)
        if vouched and vouched.body.id not in policy.edits:  # an edit may well say not to
            self._ballot.released.add(own_id)
            return [vouched]
        telltales = [_telltales(one.remedy, self._subject(met, elected).action or met[0][1].tool) for one in risky]
        for words in filter(None, telltales):
            self._ballot.hold_back(words)
        if vouched or is_deleted:
            return [vouched]
        # A harmless change that always came with the other would not have been enough.
        needed = [] if met[0][1].cause in ("program", "module") else elected
        rest = self._offer(
            lesson_id, met, members, elect([one for one in standing if not one.objection and one not in needed])
        )
        if isinstance(warning := rest and rest.body, Lesson) and not warning.is_hint:
            gives_it_away = any(one.remedy.how != "drop" and names(warning.error, one.remedy.what) for one in risky)
            rest = None if gives_it_away and not warning.heading else rest
        if waiting is None or (rest and wording_of(rest.body) == wording_of(waiting.body)):
            return [rest]
        count, rate = witnesses_in(risky[0].backers), risky[0].remedy.rate
        why = f"{risky[0].objection} It worked for {count} witnesses, in {rate:.0%} of recent tries."
        return [waiting._replace(body=replace(waiting.body, why_held=why)), rest]

    def _is_vouched_for(self, lesson: Learnt, own_id: str) -> bool:
        """A pin on the warning alone is no word on a fix that it did not show."""
        was_read = lesson.id == own_id or lesson.id in self._policy.vouched_by_pin
        return (lesson.pinned and was_read) or self._ballot.is_approved(lesson)

    def _offer(
        self, lesson_id: str, met: Sequence[Meeting], members: Members, elected: Sequence[Elected]
    ) -> Offer | None:
        sessions, pinned = [session for session, _ in met], lesson_id in self._policy.pinned
        subject = self._subject(met, elected)
        if not subject.name and subject.cause and not pinned and _is_about_one_program(elected):
            return None
        spared = self._spared(lesson_id, subject, sessions, elected)
        share = witnesses_in(sessions) / (witnesses_in(sessions) + witnesses_in(spared))
        if not pinned and self._is_over(subject, met, members, spared, elected):
            return None
        words = lesson_words(subject._replace(share=share), [one.remedy for one in elected])
        if words is None and pinned:
            words = lesson_words(subject._replace(cause="rule"), [])
        freshness = self._freshness(lesson_id, members.newest, spared)
        if words is None or (freshness < FADED and not pinned):
            return None
        lesson = Lesson(
            id=lesson_id,
            tool=subject.tool,
            error=subject.error,
            action=subject.runs or subject.tool,
            sessions=members.size,
            sources=source_ids(sessions),
            last_seen=iso_time(members.newest),
            freshness=freshness,
            usage_count=self._sample.count(lesson_id, "served"),
            served_successes=self._sample.count(lesson_id, "served_success"),
            served_failures=self._sample.count(lesson_id, "served_failure"),
            pinned=pinned,
            **words,
        )
        worth = freshness * (1.0 if subject.cause in ("program", "module") else lesson.fix_rate or RULE_WORTH)
        if pinned and not lesson.brief:
            lesson = replace(lesson, brief=f"{lesson.error}: {lesson.advice}")
        lesson = replace(lesson, **{name: self._jury.shown_in(getattr(lesson, name)) for name in _WORDED})
        # With its name hidden, the fix for one missing module would be given for any.
        is_for_any = HIDDEN in lesson.error and lesson.kind == "step_first" and not lesson.needs
        if is_for_any or HIDDEN in f"{lesson.advice} {lesson.tool}":
            return None
        # A step is the same advice whatever failed without it. A change is one to the call that failed.
        changed = lesson.action * (lesson.kind != "step_first" or bool(lesson.needs))
        fix_key = f"{lesson.tool} {changed} {[one.remedy[:3] for one in elected]}" if elected else ""
        lesson = replace(
            lesson, fix_key=fix_key and stable_hash(fix_key, 12), brief="" if HIDDEN in lesson.brief else lesson.brief
        )
        # What a shell can do is the same from any host.
        is_of_a_shell = any(episode.action for _, episode in met)
        return Offer(
            KIND, lesson, sessions, worth * bool(lesson.brief), (lesson.tool, *lesson.needs), not is_of_a_shell, share
        )

    def _subject(self, met: Sequence[Meeting], elected: Sequence[Elected]) -> Subject:
        """The error's letter case and the names of its slots need a quorum of their own, as does all else."""
        first, backers = met[0][1], {one.key for one in elected[0].backers} if elected else None
        error = (
            self._agreed(((episode.error, one) for one, episode in met), 0) or SLOT.sub("<value>", first.error).lower()
        )
        backed = [(one, episode) for one, episode in met if backers is None or one.key in backers]
        action = self._agreed(((episode.action, one) for one, episode in backed), MOST_USED * len(backed))
        script = self._agreed(((episode.script, one) for one, episode in backed), MOST_USED * len(backed), is_path=True)
        cause = self._agreed(((f"{episode.cause} {episode.subject}", one) for one, episode in met), len(met) / 2)
        agreeing = next((episode for _, episode in met if f"{episode.cause} {episode.subject}" == cause), None)
        cause_and_name = (agreeing.cause, agreeing.subject) if agreeing else ("", "")
        return Subject(first.tool, error, action, f"{action} {script}".strip(), *cause_and_name)

    def _agreed(self, votes: Iterable[tuple[str, Sampled]], least: float, is_path: bool = False) -> str:
        for text, some in sorted(grouped(votes).items(), key=lambda group: (-len(group[1]), group[0])):
            if len(some) >= least and self._jury.agrees(some, local=is_path and bool(uncommon_words(text))):
                return text
        return ""

    def _spared(
        self, lesson_id: str, subject: Subject, met: Sequence[Sampled], elected: Sequence[Elected]
    ) -> list[Sampled]:
        """The sessions that could have met the error and did not, without the lesson or its fix."""
        is_missing = subject.cause in ("program", "module")
        exposed = (
            self._finders.get(subject.name, ()) if is_missing else self._doers.get(subject.action or subject.tool, ())
        )
        excused = {one.key for one in met} | {one.key for fix in elected for one, _ in self._runs.get(fix.command, ())}
        steps = {fix.remedy.what for fix in elected if fix.remedy.how in ("call", "run")}
        unwarned = (one for one in exposed if is_missing or not one.was_told(lesson_id))
        return [one for one in unwarned if one.key not in excused and steps.isdisjoint(one.work.actions)]

    def _is_over(
        self,
        subject: Subject,
        met: Sequence[Meeting],
        members: Members,
        spared: Sequence[Sampled],
        elected: Sequence[Elected],
    ) -> bool:
        """Whether it goes away unaided, was an outage, or is about a thing that is now there."""
        endings = grouped((episode.ending, one) for one, episode in met)
        unaided, passed = witnesses_in(endings["unaided"]), witnesses_in(endings["passed"])
        if unaided and unaided >= (witnesses_in(elected[0].backers) if elected else passed):
            return True
        is_brief = members.newest - members.oldest < OUTAGE_SECONDS
        if subject.cause == "rule" and not elected:
            return is_brief
        if subject.cause == "module" and not elected:
            installed = [one for one, episode in met if any(fix.how == "install" for fix in episode.fixes)]
            if passed > 2 * witnesses_in(installed) and 2 * passed > witnesses_in(one for one, _ in met):
                return True  # the sessions' own, which they went on to write or find
        later = witnesses_in(one for one in spared if one.work.at > members.newest + SIDE_BY_SIDE_SECONDS)
        during = witnesses_in(one for one in spared if members.oldest <= one.work.at <= members.newest)
        chance_of_escape = during / (during + witnesses_in(one for one, _ in met))
        has_stopped = later >= QUORUM and chance_of_escape**later < GONE_BY_LUCK
        if subject.cause in ("program", "module"):
            return has_stopped
        # Later sessions may simply have got the call right, unless it also worked before.
        worked_before = any(one.work.at < members.oldest for one in spared)
        is_a_detour = not elected or elected[0].remedy.how in ("call", "run", "use")
        return has_stopped and is_brief and (worked_before or is_a_detour)

    def _freshness(self, lesson_id: str, last_seen: float, spared: Sequence[Sampled]) -> float:
        """Quiet days count only as far as sessions had the chance to meet the error without the lesson.

        So a lesson does not fade because serving it works, nor while the whole fleet is idle.
        """
        last_seen += 0.001  # lists keep whole milliseconds
        typical = self._sample.typical
        if not typical or (quiet_days := (min(self._now, typical[0].work.at) - last_seen) // DAY) <= 0:
            return 1.0
        warned = sum(one.work.at > last_seen and one.was_told(lesson_id) for one in typical)
        unwarned = sum(one.work.at > last_seen for one in spared)
        exposure = unwarned / (warned + unwarned) if warned else 1.0
        return round(math.pow(0.5, quiet_days * exposure / LESSON_HALF_LIFE_DAYS), 4)
