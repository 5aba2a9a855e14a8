"""What operators decided of templates: those that they created or pinned, and those that they deleted."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Final

from msgspec.structs import replace

from warmstart.choosing.prompts import packed_words, prompt_words, short_hash, word_hash
from warmstart_schemas.items import SLOT, TEMPLATE, Template
from warmstart_schemas.thresholds import LIKE_TASK
from warmstart_worker.voting.ballot import Ballot, Cue, Offer
from warmstart_worker.voting.likeness import words_in

_SAME_WORDS: Final = 0.8
_KEPT_OF_EACH_TYPE: Final = 10
_STATE_ORDER: Final = {"pinned": 0, "active": 1, "retired": 2, "unconfirmed": 3}


def words_of(template: Template) -> bytes:
    """Short hashes, by which a deleted template is known again once a vote has changed a word of it, and so its id."""
    text = SLOT.sub(" ", " ".join(step.label for step in template.steps))
    return packed_words({short_hash(word_hash(f"{template.user} {word}")) for word in prompt_words(text)})


def deeds_of(offer: Offer) -> bytes:
    """In place of `words_of`, for a deletion from 0.1.0 or 0.2.0. That went by what the steps do, whatever they say."""
    deeds = f"{offer.task_type} {_template(offer).description}"
    return packed_words({short_hash(word_hash(one)) for one in (deeds, deeds[::-1])})  # one short hash could be chance


def with_decisions(mined: Sequence[Offer], ballot: Ballot) -> list[Offer]:
    """`mined` come best first. No more are kept than the namespace's bound, apart from the operators' own."""
    policy = ballot.policy
    deleted = {item_id: words_in(words) for item_id, words in policy.deleted_words.items()}
    by_id = {offer.body.id: offer for offer in mined if not _is_deleted(offer, ballot, deleted)}
    kept = [] if ballot.sample.owner else [*_kept(by_id, ballot)]
    standing = [offer for offer in by_id.values() if not any(_steps(offer) == _steps(one) for one in kept)]
    found = _distinctly_named([*kept, *_within_bound(standing, policy.settings.max_templates)], ballot)
    return sorted(found, key=lambda offer: _STATE_ORDER[_template(offer).state])


def _template(offer: Offer) -> Template:
    assert isinstance(offer.body, Template)
    return offer.body


def _steps(offer: Offer) -> tuple[str, list[str]]:
    return offer.task_type, [step.label for step in _template(offer).steps]


def _is_deleted(offer: Offer, ballot: Ballot, deleted: Mapping[str, frozenset[int]]) -> bool:
    """By its id, or by the words of one that was deleted."""
    if not deleted:
        return ballot.is_deleted(offer.body.id)
    words = words_in(words_of(replace(_template(offer), user=ballot.sample.user)))
    deeds = None if ballot.sample.owner else words_in(deeds_of(offer))
    alike = (
        item_id
        for item_id, other in deleted.items()
        if other == deeds or len(words & other) >= _SAME_WORDS * len(words | other) > 0
    )
    return any(map(ballot.is_deleted, chain([offer.body.id], alike)))


def _kept(mined: dict[str, Offer], ballot: Ballot) -> Iterator[Offer]:
    """In the words that were read, with today's evidence where sessions still propose them. The latest pin is first."""
    policy = ballot.policy
    for event in policy.kept_templates():
        template, is_pinned = event.template, event.template.id in policy.pinned
        cues = tuple(Cue(words_in(words), LIKE_TASK) for words in event.cues)
        tools = tuple(sorted({step.tool for step in template.steps}))
        offer = Offer(TEMPLATE, template, (), 1.0, tools, task_type=template.task_type, cues=cues)
        twin = mined.pop(template.id, None) or next(
            (one for one in mined.values() if _steps(one) == _steps(offer)), None
        )
        if twin:
            today = _template(twin)
            template = replace(
                template, score=today.score, evidence=today.evidence, sessions=today.sessions, why=today.why
            )
            offer = offer._replace(cues=twin.cues or cues, breadth=twin.breadth, worth=1.0 if is_pinned else twin.worth)
        is_vouched = twin is not None and not twin.body.why_held
        template = replace(
            template,
            state="pinned" if is_pinned else "active" if is_vouched or ballot.is_approved(template) else "unconfirmed",
            usage_count=ballot.sample.count(template.id, "served"),
            why="It is pinned." if is_pinned else template.why,
        )
        yield offer._replace(body=template)


def _within_bound(ranked: Sequence[Offer], most: int) -> list[Offer]:
    """Each type's best few go first, so that a busy type cannot crowd out a rare one."""
    places: Counter[str] = Counter()
    order = []
    for rank, offer in enumerate(ranked):
        order.append((min(places[offer.task_type], _KEPT_OF_EACH_TYPE), rank))
        places[offer.task_type] += 1
    return [ranked[rank] for rank in sorted(rank for _, rank in sorted(order)[:most])]


def _distinctly_named(found: Sequence[Offer], ballot: Ballot) -> Iterator[Offer]:
    """Commands take a name for an id."""
    names = Counter(_template(offer).name.casefold() for offer in found)
    for offer in found:
        template = _template(offer)
        is_clear = names[template.name.casefold()] == 1 or template.id in ballot.policy.kept
        yield offer if is_clear else offer._replace(body=replace(template, name=f"{template.name}-{template.id[:6]}"))
