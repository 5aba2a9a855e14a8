"""Turns the examples in a sample into ranked templates."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import zip_longest
from statistics import median
from typing import Final

from msgspec.structs import replace

from warmstart_schemas.claims import Example, Piece
from warmstart_schemas.hashing import item_id
from warmstart_schemas.items import TEMPLATE, Template
from warmstart_schemas.terms import MINED_TASK_TYPES
from warmstart_schemas.thresholds import LEAST_LIKE_TASK, LEEWAY, LIKE_TASK, QUORUM, USUAL_PART
from warmstart_schemas.view import Breadth
from warmstart_worker.kinds.insight.contrasts import calls_going_with_failure
from warmstart_worker.kinds.template.kept import with_decisions
from warmstart_worker.kinds.template.outline import looks_of, outline_of
from warmstart_worker.kinds.template.ranking import order_of, rank_of
from warmstart_worker.kinds.template.sharing import shared_pieces
from warmstart_worker.kinds.template.shortening import steps_within
from warmstart_worker.kinds.template.wording import name_of, name_of_task, runnable, texts_of
from warmstart_worker.kinds.template.worth import is_worth_telling
from warmstart_worker.safety.steps import does_harm, reach_now
from warmstart_worker.voting.ballot import Ballot, Cue, Offer
from warmstart_worker.voting.jury import grouped
from warmstart_worker.voting.likeness import Shown, words_in
from warmstart_worker.voting.sample import Sampled, iso_time, source_ids

_MOST_VOTERS: Final = 12
_MOST_CUES: Final = 4
_WHOLE: Final = "What did its work:"
_BEGUN: Final = "How its work began:"
_SOME: Final = "Some of what did its work:"
_SOME_SHARED: Final = "Some of what did the work of similar tasks:"
_SHARED: Final = {Breadth.TASK: "What did the work of similar tasks:", Breadth.PLACE: "What most tasks here needed:"}


def offers(ballot: Ballot) -> list[Offer]:
    tally = _Tally(ballot)
    found = [
        *tally.shared_parts(),
        *(tally.whole_examples() if ballot.sample.owner or ballot.settings.verbatim else ()),
    ]
    found.sort(key=_order)
    distinct: dict[str, Offer] = {}
    for offer in found:
        first = distinct.setdefault(offer.body.id, offer)
        distinct[offer.body.id] = first._replace(
            cues=(*first.cues, *offer.cues)[:_MOST_CUES] if first is not offer else offer.cues,
            breadth=max(first.breadth, offer.breadth),
        )
    return with_decisions([*distinct.values()], ballot)


def _order(offer: Offer) -> tuple[object, ...]:
    template = offer.body
    assert isinstance(template, Template)
    rank = order_of(template.score, template.evidence, offer.sessions[0].work.at)
    return not offer.worth, *rank, offer.breadth, template.id


class _Tally:
    def __init__(self, ballot: Ballot) -> None:
        self._ballot, self._jury = ballot, ballot.jury
        self._is_on_trust = ballot.jury.is_small and not ballot.sample.owner
        sessions = ballot.sample.typical
        self._broken = grouped((action, one) for one in sessions for action in one.work.broken)
        harmful = calls_going_with_failure(sessions, ballot.likeness)
        every = [
            Shown(one, example, self._advisable(example, harmful.get(one.key, ())), words_in(example.prompt))
            for one in sessions
            for example in one.work.examples or (looks_of(one.work) if self._is_on_trust else ())
            if ballot.settings.verbatim or not example.is_verbatim
        ]
        self._last_worked = {piece.action: one.session.work.at for one in reversed(every) for piece in one.pieces}
        self._likeness = ballot.likeness
        self._corrected = [one for one in every if one.example.rule] if ballot.sample.owner else []
        self._places = grouped((_place_of(one.session), one) for one in every)
        self._usual = {place: _usual_actions([*filter(_is_usable, some)]) for place, some in self._places.items()}

    def whole_examples(self) -> Iterator[Offer]:
        """Requests whose work came out the same are one example."""
        for place, some in self._places.items():
            usable, usual = filter(_is_usable, some), self._usual[place]
            wholes = ((one, pieces) for one in usable if (pieces := self._whole(one, usual)))
            for found in grouped((self._id(pieces, one.session), (one, pieces)) for one, pieces in wholes).values():
                sources = [one for one, _ in found]
                best, pieces = min(found, key=lambda pair: pair[0].session.digest.outcome != "success")
                prompts = list(dict.fromkeys(one.words for one in sources if one.words))[:_MOST_CUES]
                cues = [Cue(words, LIKE_TASK) for words in prompts]
                heading = _heading(best.example, pieces, self._rule_for(best))
                yield from self._offer(pieces, sources, 0, heading, Breadth.EXAMPLE, cues)

    def _rule_for(self, one: Shown) -> str:
        """From the latest like task that was corrected: a session that is told a rule needs no correcting itself."""
        project = one.session.digest.project_key
        near = (other for other in self._corrected if other.session.digest.project_key == project)
        like = (other for other in near if self._likeness.similarity(one.words, other.words) >= LEAST_LIKE_TASK)
        rule = next((other.example.rule for other in like), "")
        return "" if rule in one.example.task else rule

    def shared_parts(self) -> Iterator[Offer]:
        for (_, named_type), place in self._places.items():
            if len(place) < QUORUM and not self._is_on_trust:
                continue
            tasks = [[place[at] for at in task] for task in self._likeness.like_tasks([one.words for one in place])]
            found = [offer for task in tasks for offer in self._shared(task, Breadth.TASK)]
            # Fewer than a quorum of each task speak for the place, or one task could pass for all of them.
            speakers = [[*filter(_is_usable, task)][: QUORUM - 1] for task in tasks]
            various = [one for turn in zip_longest(*speakers) for one in turn if one]
            found += self._shared(various, Breadth.PLACE) if len(tasks) >= QUORUM else ()
            # Whoever asks for a type gets a template, though it may not be worth giving unasked.
            for task_type, some in grouped((one.session.digest.task_type, one) for one in place).items():
                if named_type or all(task_type != offer.task_type for offer in found):
                    found += (offer._replace(worth=0.0, cues=()) for offer in self._shared(some, Breadth.TASK, True))
            yield from found

    def _shared(self, group: Sequence[Shown], breadth: Breadth, is_asked_for: bool = False) -> Iterator[Offer]:
        usable = [one for one in group if _is_usable(one)]
        voters = [*{one.session.witness: one for one in reversed(usable)}.values()][::-1][:_MOST_VOTERS]
        on_trust = is_asked_for and self._is_on_trust
        if not voters or not (on_trust or self._jury.agrees(one.session for one in voters)):
            return
        failed = [one for one in group if one.session.digest.outcome == "failure"]
        usual = self._usual[_place_of(group[0].session)]
        voted = shared_pieces(voters[:1] if on_trust else voters, self._jury)
        if on_trust and all(one.role == "scene" for one in runnable(voted)):
            voted = outline_of(voters[0].pieces)
        pieces = [
            one
            for one in voted
            if (one.reach != "beyond" or one.action in usual) and not (one.command and does_harm(one.command))
            if not self._is_broken(one, voters[0].session)
            if breadth != Breadth.PLACE or one.role != "query"  # it answers its own question, and no other
        ]
        cues = self._shared_cue(voters) if breadth == Breadth.TASK else []
        actions = {one.action for one in pieces if one.role != "scene"}
        usable = [
            one for one in usable if any(piece.action in actions or piece.paths for piece in one.pieces)
        ] or voters
        understood = pieces if self._ballot.sample.owner else [one for one in pieces if one.reach != "unknown"]
        if understood != pieces and not on_trust:
            unknown = ", ".join(dict.fromkeys(f"`{one.action}`" for one in pieces if one.reach == "unknown"))
            why = f"It is not known what {unknown} does. Approve it, or declare that under `tools`."
            for offer in self._offer(pieces, usable, len(failed), _SHARED[breadth], breadth, cues):
                yield offer._replace(body=replace(offer.body, why_held=why))
                if self._ballot.is_approved(offer.body):
                    return
        lacking = sum(one.example.has_gaps or one.pieces != one.example.pieces for one in voters)
        has_gap = understood != pieces or 2 * lacking > len(voters)
        heading = _SOME_SHARED if has_gap and breadth == Breadth.TASK else _SHARED[breadth]
        yield from self._offer(understood, usable, len(failed), heading, breadth, cues)

    def _advisable(self, example: Example, harmful: Container[str]) -> tuple[Piece, ...]:
        ballot, kept = self._ballot, []
        for piece in example.pieces:
            reach = reach_now(piece, ballot.settings) if ballot.settings.tools else piece.reach
            is_held = (piece.held_by and piece.held_by not in ballot.released) or ballot.holds_back(texts_of(piece))
            if reach != "never" and not is_held and piece.action not in harmful:
                kept.append(piece if reach == piece.reach else replace(piece, reach=reach))
        return tuple(kept)

    def _whole(self, one: Shown, usual: Container[str]) -> list[Piece]:
        """Nothing, if one of its commands has stopped working since."""
        too_far = [piece for piece in one.pieces if piece.reach == "beyond" and piece.action not in usual]
        if any(not piece.command for piece in too_far):  # the look-ups before a refund did not do its work
            return []
        pieces = [piece for piece in one.pieces if not piece.after_fetch and piece not in too_far]
        pieces = pieces if self._ballot.sample.owner else [piece for piece in pieces if piece.reach != "unknown"]
        return [] if any(self._is_broken(piece, one.session) for piece in pieces) else pieces

    def _is_broken(self, piece: Piece, source: Sampled) -> bool:
        """Whether it has been refused since it last worked. One session's word will do for its own user."""
        later = [
            one
            for one in self._broken.get(piece.action, ())
            if one.work.at > self._last_worked[piece.action] and one.digest.project_key == source.digest.project_key
        ]
        return bool(later) and not piece.paths and (bool(self._ballot.sample.owner) or self._jury.agrees(later))

    def _shared_cue(self, voters: Sequence[Shown]) -> list[Cue]:
        counts = Counter(word for one in voters for word in one.words)
        words = frozenset(word for word, count in counts.items() if count >= max(QUORUM, USUAL_PART * len(voters)))
        usual = median(self._likeness.similarity(words, one.words) for one in voters)
        return [Cue(words, max(LEAST_LIKE_TASK, min(LIKE_TASK, LEEWAY * usual)))] if words else []

    def _id(self, pieces: Sequence[Piece], source: Sampled) -> str:
        place = _place_of(source)
        return item_id(TEMPLATE, self._ballot.sample.owner, *place, *(f"{one.tool} {texts_of(one)}" for one in pieces))

    def _offer(
        self,
        pieces: Sequence[Piece],
        sources: Sequence[Shown],
        failed: int,
        heading: str,
        breadth: Breadth,
        cues: Sequence[Cue],
    ) -> Iterator[Offer]:
        if all(one.role == "scene" for one in runnable(pieces)):
            return
        steps = steps_within(pieces, heading, self._ballot.settings.budget)
        if not steps:
            return
        sessions = [*{one.session.key: one.session for one in sources}.values()]
        task_type = Counter(one.digest.task_type for one in sessions).most_common(1)[0][0]
        template_id = self._id(pieces, sessions[0])
        rank, (name, description) = rank_of(template_id, sources, failed, self._ballot), name_of(pieces, steps)
        if breadth == Breadth.EXAMPLE:
            name = name_of_task(sources[0].example.task) or name
        is_everyones = (
            task_type in MINED_TASK_TYPES
            or bool(self._ballot.sample.owner)
            or self._jury.is_small
            or self._jury.agrees(sessions)
        )
        template = Template(
            id=template_id,
            name=name,
            description=description,
            task_type=task_type if is_everyones else "",
            steps=steps,
            heading=heading,
            score=rank.score,
            sources=source_ids(sessions),
            sessions=len(sessions),
            usage_count=self._ballot.sample.count(template_id, "served"),
            created_at=iso_time(sessions[-1].work.at),
            state="retired" if rank.is_retired else "active",
            evidence=rank.evidence,
            why=rank.why,
        )
        tools = tuple(sorted({step.tool for step in steps}))
        worth = float(is_worth_telling(pieces, sources))
        yield Offer(
            TEMPLATE,
            template,
            sessions,
            worth,
            tools,
            not all(one.command for one in pieces),
            task_type=task_type,
            breadth=breadth,
            cues=tuple(cues),
        )


def _heading(example: Example, shown: Sequence[Piece], rule: str) -> str:
    """It owns up to any gap, or the reader would take the steps for all that is needed."""
    has_gaps = example.has_gaps or len(shown) < sum(not piece.after_fetch for piece in example.pieces)
    lead = _SOME if has_gaps else _BEGUN if len(shown) < len(example.pieces) else _WHOLE
    if not example.task:
        return _SHARED[Breadth.TASK] if lead == _WHOLE else _SOME_SHARED
    correction = f"The user corrected such a task: {rule}\n" if rule else ""
    return f"A similar task: {example.task}\n{correction}{lead}"


def _place_of(session: Sampled) -> tuple[str, str]:
    return session.digest.project_key, _named_type(session)


def _named_type(session: Sampled) -> str:
    return "" if (task_type := session.digest.task_type) in MINED_TASK_TYPES else task_type


def _usual_actions(successes: Sequence[Shown]) -> set[str]:
    """What most successes of a named task type did. Only that may reach beyond the workspace."""
    if not successes or not _named_type(successes[0].session):
        return set()
    done = Counter(
        action for _, action in {(one.session.key, piece.action) for one in successes for piece in one.pieces}
    )
    return {action for action, count in done.items() if 2 * count > len({one.session.key for one in successes})}


def _is_usable(one: Shown) -> bool:
    """Most hosts report no outcome, so the signs decide: a last check that failed, or an interruption."""
    digest, example = one.session.digest, one.example
    if digest.outcome != "unknown":
        return digest.outcome == "success" and bool(one.pieces)
    return bool(one.pieces) and example.checked is not False and not (digest.cut_short and example.is_last)
