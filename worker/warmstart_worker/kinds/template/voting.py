"""Turns the examples in a sample into ranked templates."""

from collections import Counter
from collections.abc import Iterator, Sequence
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
from warmstart_worker.kinds.template.candidates import Candidates, is_usable
from warmstart_worker.kinds.template.kept import with_decisions
from warmstart_worker.kinds.template.outline import outline_of
from warmstart_worker.kinds.template.ranking import order_of, rank_of
from warmstart_worker.kinds.template.sharing import shared_pieces
from warmstart_worker.kinds.template.shortening import steps_within
from warmstart_worker.kinds.template.wording import name_of, name_of_task, runnable, texts_of
from warmstart_worker.kinds.template.worth import is_worth_telling
from warmstart_worker.voting.ballot import Ballot, Cue, Offer
from warmstart_worker.voting.jury import grouped
from warmstart_worker.voting.likeness import Shown
from warmstart_worker.voting.sample import Sampled, iso_time, source_ids

_MOST_VOTERS: Final = 12
_MOST_CUES: Final = 4
_RULES_KEPT: Final = 50  # of one user in one project, the latest: each is compared with every example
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
        self._ballot, self._jury, self._likeness = ballot, ballot.jury, ballot.likeness
        self._candidates = Candidates(ballot)

    def whole_examples(self) -> Iterator[Offer]:
        """Requests whose work came out the same are one example."""
        places = self._candidates.places.values()
        corrected = [one for some in places for one in some if one.example.rule and self._ballot.sample.owner]
        corrected = sorted(corrected, key=lambda one: -one.session.work.at)[:_RULES_KEPT]
        for some in places:
            wholes = ((one, pieces) for one in filter(is_usable, some) if (pieces := self._candidates.whole(one)))
            for found in grouped((self._id(pieces, one.session), (one, pieces)) for one, pieces in wholes).values():
                sources = [one for one, _ in found]
                best, pieces = min(found, key=lambda pair: pair[0].session.digest.outcome != "success")
                prompts = list(dict.fromkeys(one.words for one in sources if one.words))[:_MOST_CUES]
                cues = [Cue(words, LIKE_TASK) for words in prompts]
                heading = _heading(best.example, pieces, self._rule_for(best, corrected))
                yield from self._offer(pieces, sources, 0, heading, Breadth.EXAMPLE, cues)

    def _rule_for(self, one: Shown, corrected: Sequence[Shown]) -> str:
        """From the latest like task that was corrected: a session that is told a rule needs no correcting itself."""
        like = (other for other in corrected if self._likeness.similarity(one.words, other.words) >= LEAST_LIKE_TASK)
        own = one.example.rule if self._ballot.sample.owner else ""
        rule = next((other.example.rule for other in like), own)
        return "" if rule in one.example.task else rule

    def shared_parts(self) -> Iterator[Offer]:
        for (_, named_type), place in self._candidates.places.items():
            if len(place) < QUORUM and not self._candidates.are_on_trust:
                continue
            tasks = [[place[at] for at in task] for task in self._likeness.like_tasks([one.words for one in place])]
            found = [offer for task in tasks for offer in self._shared(task, Breadth.TASK)]
            # Fewer than a quorum of each task speak for the place, or one task could pass for all of them.
            speakers = [[*filter(is_usable, task)][: QUORUM - 1] for task in tasks]
            various = [one for turn in zip_longest(*speakers) for one in turn if one]
            found += self._shared(various, Breadth.PLACE) if len(tasks) >= QUORUM else ()
            # Whoever asks for a type gets a template, though it may not be worth giving unasked.
            for task_type, some in grouped((one.session.digest.task_type, one) for one in place).items():
                if named_type or all(task_type != offer.task_type for offer in found):
                    asked = self._on_trust(some) if self._candidates.are_on_trust else self._shared(some, Breadth.TASK)
                    found += (offer._replace(worth=0.0, cues=()) for offer in asked)
            yield from found

    def _shared(self, group: Sequence[Shown], breadth: Breadth) -> Iterator[Offer]:
        """With any step that is not understood, to await approval. Until then, without."""
        voters = _voters(group)
        if not self._jury.agrees(one.session for one in voters):
            return
        pieces = [
            one
            for one in shared_pieces(voters, self._jury)
            if self._candidates.may_share(one, voters[0].session)
            if breadth != Breadth.PLACE or one.role != "query"  # it answers its own question, and no other
        ]
        cues = self._shared_cue(voters) if breadth == Breadth.TASK else []
        sources, failed = _doers(pieces, group), _failures(group)
        if (understood := self._candidates.understood(pieces)) != pieces:
            unknown = ", ".join(dict.fromkeys(f"`{one.action}`" for one in pieces if one.reach == "unknown"))
            why = f"It is not known what {unknown} does. Approve it, or declare that under `tools`."
            for offer in self._offer(pieces, sources, failed, _SHARED[breadth], breadth, cues):
                yield offer._replace(body=replace(offer.body, why_held=why))
                if self._ballot.is_approved(offer.body):
                    return
        heading = _shared_heading(voters, breadth, understood != pieces)
        yield from self._offer(understood, sources, failed, heading, breadth, cues)

    def _on_trust(self, group: Sequence[Shown]) -> Iterator[Offer]:
        """The well-known words of the latest example or, if those are not a step, its outline."""
        if not (voters := _voters(group)):
            return
        voted = shared_pieces(voters[:1], self._jury)
        if all(one.role == "scene" for one in runnable(voted)):
            voted = outline_of(voters[0].pieces)
        pieces = [one for one in voted if self._candidates.may_share(one, voters[0].session)]
        understood = self._candidates.understood(pieces)
        heading = _shared_heading(voters, Breadth.TASK, understood != pieces)
        sources = _doers(pieces, group) or voters  # an outline cuts its actions down to their well-known words
        yield from self._offer(understood, sources, _failures(group), heading, Breadth.TASK, ())

    def _shared_cue(self, voters: Sequence[Shown]) -> list[Cue]:
        counts = Counter(word for one in voters for word in one.words)
        words = frozenset(word for word, count in counts.items() if count >= max(QUORUM, USUAL_PART * len(voters)))
        usual = median(self._likeness.similarity(words, one.words) for one in voters)
        return [Cue(words, max(LEAST_LIKE_TASK, min(LIKE_TASK, LEEWAY * usual)))] if words else []

    def _id(self, pieces: Sequence[Piece], source: Sampled) -> str:
        texts = (f"{one.tool} {texts_of(one)}" for one in pieces)
        return item_id(TEMPLATE, self._ballot.sample.owner, *source.place, *texts)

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


def _shared_heading(voters: Sequence[Shown], breadth: Breadth, has_gap: bool) -> str:
    lacking = sum(one.example.has_gaps or one.pieces != one.example.pieces for one in voters)
    return _SOME_SHARED if breadth == Breadth.TASK and (has_gap or 2 * lacking > len(voters)) else _SHARED[breadth]


def _voters(group: Sequence[Shown]) -> list[Shown]:
    """Each witness's latest."""
    return [*{one.session.witness: one for one in reversed(group) if is_usable(one)}.values()][::-1][:_MOST_VOTERS]


def _doers(pieces: Sequence[Piece], group: Sequence[Shown]) -> list[Shown]:
    """Those that did some of this work."""
    actions = {one.action for one in pieces if one.role != "scene"}
    return [one for one in filter(is_usable, group) if any(each.action in actions or each.paths for each in one.pieces)]


def _failures(group: Sequence[Shown]) -> int:
    return sum(one.session.digest.outcome == "failure" for one in group)
