"""Assembles the view that clients read, and beside it what only operators may."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

import msgspec
from msgspec.structs import replace

from warmstart_schemas.hashing import name_key, session_fraction
from warmstart_schemas.items import Learnt
from warmstart_schemas.thresholds import QUORUM
from warmstart_schemas.view import Item, Standing, View
from warmstart_worker.kinds.lesson.voting import lesson_offers
from warmstart_worker.teaching import as_edited, note_offers, unapproved, with_synced_told
from warmstart_worker.voting.commands import command_offers
from warmstart_worker.voting.forecasts import forecasts_of
from warmstart_worker.voting.jury import Jury
from warmstart_worker.voting.offers import Offer
from warmstart_worker.voting.policy import Policy
from warmstart_worker.voting.sample import Sample, Sampled
from warmstart_worker.voting.templates import Ranked, rank_templates

_SCORERS: Final = (lesson_offers, command_offers)


class Scored(NamedTuple):
    """`private` has, by item, the fields that the view leaves out, such as `sources`."""

    view: View
    private: dict[str, dict[str, object]]


def view_of(sample: Sample, policy: Policy, now: float) -> Scored:
    sample = with_synced_told(sample, policy)
    jury = Jury(sample)
    templates = rank_templates(sample, jury, policy, now)
    mined = [offer for scorer in _SCORERS for offer in scorer(sample, jury, policy, now)]
    offers = [*note_offers(sample, policy), *(as_edited(offer, policy) for offer in mined)]
    waiting = unapproved([*(one.template for one in templates), *(one.body for one in mined)], policy)
    actions = sorted({action for one in templates for action in one.actions})
    types = sorted({f"type {one.task_type}" for one in templates})
    numbers = {name: number for number, name in enumerate((*actions, *types, *(one.body.id for one in offers)))}
    calls = sum(one.work.calls for one in sample.typical)
    items = (*(_template_item(one, numbers) for one in templates), *(_item(one, numbers) for one in offers))
    view = View(
        serving=policy.serving,
        items=tuple(replace(item, awaiting_review=item.id in waiting) for item in items),
        withdrawn=tuple(sorted(policy.deleted | waiting)),
        forecasts=forecasts_of(sample.typical, _topics(sample.typical, offers, numbers), len(numbers), jury),
        call_tokens=round(sum(one.work.tokens for one in sample.typical) / max(calls, 1)),
        projects=len(jury.projects),
        has_trials=bool(sample.trials),
    )
    private: dict[str, dict[str, object]] = {one.body.id: {"sources": one.body.sources} for one in offers}
    return Scored(view, private | {one.template.id: one.private for one in templates})


def _topics(sessions: Sequence[Sampled], offers: Sequence[Offer], numbers: dict[str, int]) -> dict[str, list[int]]:
    """What came up in each session. One that was warned stands, in its share of cases, for one that met the error."""
    names: dict[str, set[str]] = defaultdict(set)
    recurring = {offer.body.id: offer.would_recur for offer in offers}
    for offer in offers:
        for session in offer.sessions:
            names[session.key].add(offer.body.id)
    for one in sessions:
        served = one.digest.served
        told = served.lesson_ids if served and served.reason == "served" else ()
        names[one.key].update(item for item in told if session_fraction(item, one.key) < recurring.get(item, 0))
        names[one.key].update((f"type {one.digest.task_type}", *one.work.actions))
    return {one.key: sorted(numbers[name] for name in names[one.key] if name in numbers) for one in sessions}


def _template_item(ranked: Ranked, numbers: dict[str, int]) -> Item:
    template, evidence = ranked.template, ranked.template.evidence
    actions = tuple(sorted(numbers[action] for action in ranked.actions))
    has_commands = template.state != "pinned" and any(step.label.startswith("`") for step in template.steps)
    return Item(
        "template",
        template.id,
        _body(template),
        topic=numbers[f"type {ranked.task_type}"],
        pinned=template.state == "pinned",
        tools=tuple(sorted({step.tool for step in template.steps})),
        hosts=_all_known(name_key(one.digest.host) for one in ranked.sources),
        projects=_few_projects(ranked.sources) if has_commands else (),
        standing=Standing(
            name_key(ranked.task_type), template.state, actions, template.score, evidence.mean, evidence.spread
        ),
    )


def _item(offer: Offer, numbers: dict[str, int]) -> Item:
    return Item(
        offer.kind,
        offer.body.id,
        _body(offer.body),
        topic=numbers[offer.body.id] if offer.worth else -1,
        worth=round(offer.worth, 4),
        pinned=offer.body.pinned,
        tools=offer.tools,
        hosts=_all_known(name_key(one.digest.host) for one in offer.sessions) if offer.is_for_their_hosts else (),
        projects=_few_projects(offer.sessions),
    )


def _few_projects(sessions: Iterable[Sampled]) -> tuple[str, ...]:
    """What holds in three projects is taken to hold in any."""
    projects = _all_known(one.digest.project_key for one in sessions)
    return projects if len(projects) < QUORUM else ()


def _all_known(keys: Iterable[str]) -> tuple[str, ...]:
    """None, if any session names none: it may have been anywhere."""
    found = set(keys)
    return () if "" in found else tuple(sorted(found))


def _body(item: Learnt) -> msgspec.Raw:
    return msgspec.Raw(msgspec.msgpack.encode(replace(item, sources=[])))
