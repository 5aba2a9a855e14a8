"""Turns the drafts in a sample into ranked templates."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from warmstart_schemas.drafts import DraftStep
from warmstart_schemas.hashing import session_key
from warmstart_schemas.items import Evidence, Template, TemplateState
from warmstart_worker.mining.drafting.templates import describe, render_steps, template_id
from warmstart_worker.scoring.evidence import Record, belief_in, is_beaten, recency, records_of
from warmstart_worker.scoring.policy import Policy
from warmstart_worker.scoring.sample import SOURCES_SHOWN, Members, Sample, Session, iso_time
from warmstart_worker.scoring.vouching import Vouchers, shared_literals

_KEPT_OF_EACH_TYPE = 10
_STATE_ORDER = {"pinned": 0, "active": 1, "retired": 2, "unconfirmed": 3}


class Ranked(NamedTuple):
    """A template, with what the view needs in order to choose it."""

    template: Template
    actions: tuple[str, ...]
    typicality: float
    twins: Sequence[str]
    """The ids of the drafts that come down to its steps, its own among them."""


class _Proposal(NamedTuple):
    id: str
    task_type: str
    steps: Sequence[DraftStep]
    actions: tuple[str, ...]
    state: TemplateState
    members: Members
    source_ids: list[str]
    twins: Sequence[str] = ()


class Typicality:
    """The mean F1 between a set of actions and what some sessions did, without comparing it with each."""

    def __init__(self, sessions: Iterable[Session]) -> None:
        self._sizes: dict[str, Counter[int]] = defaultdict(Counter)
        self._shares: dict[tuple[str, int], float] = {}
        self._total = 0
        for session in sessions:
            self._total += 1
            for action in session.work.actions:
                self._sizes[action][len(session.work.actions)] += 1

    def of(self, actions: Sequence[str]) -> float:
        return round(sum(self._share(action, len(actions)) for action in actions) / (self._total or 1), 6)

    def _share(self, action: str, size: int) -> float:
        if (action, size) not in self._shares:
            self._shares[action, size] = sum(2 * n / (size + other) for other, n in self._sizes[action].items())
        return self._shares[action, size]


def rank_templates(sample: Sample, policy: Policy, now: float) -> list[Ranked]:
    """Best first, and no more than the namespace's bound, apart from those an operator made or pinned."""
    usable = [session for session in sample.pool if session.usable]
    records = records_of(sample.trials, now)
    proposals = _distinct(_proposals(sample, policy, usable), policy, records)
    standing = {proposal.id for proposal in proposals if proposal.state != "unconfirmed"}
    contests = {template: record for template, record in records.items() if template in standing}

    by_type = {name: Typicality(s for s in usable if s.digest.task_type == name) for name in _types(proposals)}
    typicality = {proposal.id: by_type[proposal.task_type].of(proposal.actions) for proposal in proposals}
    peak: dict[str, float] = defaultdict(lambda: 1e-9)
    for proposal in proposals:
        peak[proposal.task_type] = max(peak[proposal.task_type], typicality[proposal.id])

    scored = []
    for proposal in proposals:
        relative = typicality[proposal.id] / peak[proposal.task_type]
        template = _scored(proposal, sample, records.get(proposal.id, Record()), relative, now)
        if template.state == "active" and is_beaten(template.id, contests):
            template = msgspec.structs.replace(template, state="retired")
        scored.append((template, proposal))
    scored.sort(key=lambda pair: (_STATE_ORDER[pair[0].state], -pair[0].score, -pair[1].members.newest, pair[0].id))

    shared, overall = shared_literals(sample.pool), Typicality(usable)
    kept = _within_bound([template for template, _ in scored], policy)
    rendered = [(_rendered(one, proposal, shared, policy), proposal) for one, proposal in scored if one.id in kept]
    names = Counter(template.name.casefold() for template, _ in rendered)
    return [
        Ranked(_named_apart(template, names, policy), proposal.actions, overall.of(proposal.actions), proposal.twins)
        for template, proposal in rendered
    ]


def _named_apart(template: Template, names: Counter[str], policy: Policy) -> Template:
    """Mined names come from the first steps, so several templates can share one. Commands take a name for an id."""
    if names[template.name.casefold()] == 1 or template.id in policy.created:
        return template
    return msgspec.structs.replace(template, name=f"{template.name}-{template.id[:6]}")


def _types(proposals: Iterable[_Proposal]) -> set[str]:
    return {proposal.task_type for proposal in proposals}


def _proposals(sample: Sample, policy: Policy, usable: Sequence[Session]) -> list[_Proposal]:
    sources: dict[str | None, list[Session]] = defaultdict(list)
    for session in usable:
        sources[session.template_id].append(session)
    vouchers, proposals = Vouchers(usable), []
    for draft_id, members in sample.sources.items():
        created, found = policy.created.get(draft_id), sources[draft_id]
        source_ids = [session.digest.session_id for session in found[:SOURCES_SHOWN]]
        if created and session_key(created.session_id) in policy.forgotten_sessions:
            created = None
        if not (created or found):
            continue
        if created:
            task_type, draft = created.task_type, created.steps
            source_ids = list(dict.fromkeys([created.session_id, *source_ids]))
            if not members.size:
                members = Members(1, created.at, created.at, [])
        else:
            task_type, draft = found[0].digest.task_type, _usual_draft(found)
        state: TemplateState = "pinned" if draft_id in policy.pinned else "active"
        steps: Sequence[DraftStep] = draft if state == "pinned" else vouchers.vouched(draft)
        if not steps:
            steps, state = draft, "unconfirmed"
        # Only an operator's own template is listed while no other session vouches for it.
        if created or state != "unconfirmed":
            actions = tuple(dict.fromkeys(action for step in steps for action in step.actions))
            proposals.append(_Proposal(draft_id, task_type, steps, actions, state, members, source_ids))
    return proposals


def _distinct(proposals: Sequence[_Proposal], policy: Policy, records: Mapping[str, Record]) -> list[_Proposal]:
    """Drafts that differ only in steps nobody vouches for are served alike, so one stands for all, deleted or not."""
    alike: dict[str, list[_Proposal]] = defaultdict(list)
    for proposal in proposals:
        alike[template_id(proposal.task_type, proposal.steps)].append(proposal)
    distinct = []
    for served_id, group in alike.items():
        ids = [proposal.id for proposal in group]
        chosen = [one for one in group if one.id in policy.pinned or one.id in policy.created]
        trials = {one: records[one].trials if one in records else 0 for one in ids}
        best = max(group, key=lambda one: (trials[one.id], one.id == served_id, one.members.size, one.id))
        if best not in chosen and policy.deleted.isdisjoint([served_id, *ids]):
            chosen.append(best)
        distinct += [one._replace(twins=ids) for one in chosen if one.id not in policy.deleted]
    return distinct


def _usual_draft(sources: Sequence[Session]) -> tuple[DraftStep, ...]:
    """Sources agree on tools and programs, but not on flags and arguments. A newcomer cannot outvote the others."""
    drafts = [msgspec.msgpack.encode(session.work.steps) for session in sources]
    votes = Counter(drafts)
    return sources[max(range(len(sources)), key=lambda index: (votes[drafts[index]], index))].work.steps


def _scored(proposal: _Proposal, sample: Sample, record: Record, typicality: float, now: float) -> Template:
    successes, failures = sample.count(proposal.id, "source_success"), sample.count(proposal.id, "source_failure")
    freshness = recency(max(proposal.members.newest, record.last_success), now)
    belief = belief_in(
        successes=successes,
        failures=failures,
        unknown=max(0, proposal.members.size - successes),
        typicality=typicality,
        freshness=freshness,
        record=record,
    )
    return Template(
        id=proposal.id,
        name="",
        description="",
        task_type=proposal.task_type,
        steps=[],
        score=belief.score,
        sources=proposal.source_ids,
        sessions=proposal.members.size,
        usage_count=sample.count(proposal.id, "served"),
        created_at=iso_time(proposal.members.oldest),
        state=proposal.state,
        evidence=Evidence(
            source_successes=successes,
            source_failures=failures,
            served_successes=sample.count(proposal.id, "served_success"),
            served_failures=sample.count(proposal.id, "served_failure"),
            typicality=round(typicality, 4),
            recency=round(freshness, 4),
            mean=belief.mean,
            spread=belief.spread,
        ),
    )


def _within_bound(ranked: Sequence[Template], policy: Policy) -> set[str]:
    """Each type's best few go first, so that a busy type cannot crowd out a rare one."""
    places: Counter[str] = Counter()
    order = []
    for rank, template in enumerate(ranked):
        order.append((min(places[template.task_type], _KEPT_OF_EACH_TYPE), rank, template.id))
        places[template.task_type] += 1
    best = {one for _, _, one in sorted(order)[: policy.settings.max_templates]}
    return best | policy.pinned | policy.created.keys()


def _rendered(template: Template, proposal: _Proposal, shared: frozenset[str], policy: Policy) -> Template:
    steps = render_steps(proposal.steps, shared, policy.settings.verbatim)
    name, description = describe(template.task_type, steps)
    created = policy.created.get(template.id)
    if created and created.session_id in proposal.source_ids:
        name, description = created.name, created.description or description
    return msgspec.structs.replace(template, name=name, description=description, steps=steps)
