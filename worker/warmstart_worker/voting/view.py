"""Assembles a view that clients read, and beside it what only operators may."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from warmstart_schemas.hashing import name_key, session_fraction
from warmstart_schemas.items import TEMPLATE, Learnt, Template
from warmstart_schemas.thresholds import QUORUM
from warmstart_schemas.view import Cues, Forecasts, Item, View
from warmstart_worker.kinds import all_kinds
from warmstart_worker.teaching import as_edited, as_reviewed, with_synced_told
from warmstart_worker.voting.ballot import Ballot, Offer
from warmstart_worker.voting.contribution import items_in
from warmstart_worker.voting.forecasts import forecasts_of
from warmstart_worker.voting.jury import Jury, grouped
from warmstart_worker.voting.likeness import Likeness
from warmstart_worker.voting.policy import Policy
from warmstart_worker.voting.sample import Members, Sample


class Scored(NamedTuple):
    """`offers` are whole, with their sources, and with those that are not served."""

    view: View
    offers: list[Offer]
    user: str = ""
    depends_on: frozenset[str] = frozenset()
    """The ids of other items on which a decision could change it."""


def view_of(sample: Sample, policy: Policy, now: float) -> Scored:
    sample = with_synced_told(sample, policy)
    likeness = Likeness(sample.typical)
    ballots = [Ballot(part, policy, now, likeness) for part in _electorates(sample)]
    offers = [
        as_reviewed(as_edited(offer, policy), ballot)
        for ballot in ballots
        for kind in all_kinds()
        for offer in kind.offers(ballot)
        if not ballot.is_deleted(offer.body.id)
    ]
    served = [offer for offer in offers if is_served(offer.body)]
    lines = [offer for offer in served if offer.worth and offer.kind != TEMPLATE]
    topics = {item_id: number for number, item_id in enumerate(dict.fromkeys(offer.body.id for offer in lines))}
    cues = [(place, cue) for place, offer in enumerate(served) for cue in offer.cues]
    calls = sum(one.work.calls for one in sample.typical)
    stopped = {offer.body.id for offer in offers} - {offer.body.id for offer in served}
    view = View(
        serving=policy.serving,
        items=tuple(_item(offer, topics) for offer in served),
        withdrawn=tuple(sorted(stopped if sample.owner else stopped | policy.deleted)),
        forecasts=_forecasts(sample, lines, topics),
        cues=Cues(likeness.index([cue.words for _, cue in cues]), tuple((at, round(cue.bar, 3)) for at, cue in cues)),
        call_tokens=round(sum(one.work.tokens for one in sample.typical) / max(calls, 1)),
        projects=len({one.digest.project_key for one in sample.sessions.values()} - {""}),
        owner=sample.owner,
    )
    return Scored(view, offers, sample.user, _depends_on(sample, ballots))


def _depends_on(sample: Sample, ballots: Iterable[Ballot]) -> frozenset[str]:
    """A deleted command or fix leaves the templates that have it, so all that one user's sessions witnessed counts."""
    if not sample.owner:
        return frozenset()
    pieces = (piece for one in sample.typical for example in one.work.examples for piece in example.pieces)
    held = frozenset(piece.held_by for piece in pieces if piece.held_by)
    return held.union(*map(items_in, sample.digests.values()), *(ballot.suppressed for ballot in ballots))


def is_served(item: Learnt) -> bool:
    return not item.awaiting_review and (not isinstance(item, Template) or item.state in ("active", "pinned"))


def _electorates(sample: Sample) -> Iterator[Sample]:
    """Everyone votes together. One user's sessions vote within each project."""
    if not sample.owner:
        yield sample
        return
    for some in grouped((one.digest.project_key, one) for one in sample.typical).values():
        listed = grouped((item, one) for one in some for item in items_in(one.digest)) if len(some) >= QUORUM else {}
        witnesses = {
            item: Members(len(met), met[-1].work.at, met[0].work.at, [one.key for one in met])
            for item, met in sorted(listed.items())
            if len(met) >= QUORUM
        }
        digests = {one.key: one.digest for one in some}
        yield dataclasses.replace(sample, digests=digests, recent=[*digests], witnesses=witnesses)


def _forecasts(sample: Sample, lines: Sequence[Offer], topics: dict[str, int]) -> Forecasts:
    """A session that was warned of an error stands, in its share of cases, for one that met it."""
    if not lines:
        return Forecasts()
    came_up: dict[str, set[int]] = defaultdict(set)
    recurring = {offer.body.id: offer.would_recur for offer in lines}
    for offer in lines:
        for session in offer.sessions:
            came_up[session.key].add(topics[offer.body.id])
    for one in sample.typical:
        served = one.digest.served
        told = served.lesson_ids if served and served.reason == "served" else ()
        came_up[one.key].update(
            topics[item] for item in told if session_fraction(item, one.key) < recurring.get(item, 0)
        )
    return forecasts_of(sample.typical, came_up, len(topics), Jury(sample))


def _item(offer: Offer, topics: dict[str, int]) -> Item:
    projects = _all_known(one.digest.project_key for one in offer.sessions)
    return Item(
        offer.kind,
        offer.body.id,
        msgspec.Raw(msgspec.msgpack.encode(replace(offer.body, sources=[]))),
        topic=topics.get(offer.body.id, -1) if offer.worth else -1,
        worth=round(offer.worth, 4),
        pinned=offer.body.pinned,
        tools=offer.tools,
        hosts=_all_known(name_key(one.digest.host) for one in offer.sessions) if offer.is_for_their_hosts else (),
        # What holds in three projects is taken to hold in any.
        projects=projects if len(projects) < QUORUM else (),
        type_key=name_key(offer.task_type),
        breadth=offer.breadth,
    )


def _all_known(keys: Iterable[str]) -> tuple[str, ...]:
    """None, if any session names none: it may have been anywhere."""
    found = set(keys)
    return () if "" in found else tuple(sorted(found))
