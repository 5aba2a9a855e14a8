"""Turns the drafts in a sample into ranked templates."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from warmstart_schemas.claims import DraftStep
from warmstart_schemas.hashing import session_key
from warmstart_schemas.items import Evidence, Template, TemplateState
from warmstart_schemas.terms import MINED_TASK_TYPES
from warmstart_worker.mining.drafting.templates import template_id
from warmstart_worker.voting.evidence import Record, belief_in, is_beaten, recency, records_of
from warmstart_worker.voting.jury import Jury, grouped, witnesses_in
from warmstart_worker.voting.policy import Policy
from warmstart_worker.voting.sample import Members, Sample, Sampled, iso_time, source_ids
from warmstart_worker.voting.steps import StepWriter, describe

_KEPT_OF_EACH_TYPE = 10
_STATE_ORDER = {"pinned": 0, "active": 1, "retired": 2, "unconfirmed": 3}


class Ranked(NamedTuple):
    """A template, with what the view needs in order to choose it."""

    template: Template
    """As agents may read it: a task type that too few witnesses have used is left out."""
    task_type: str
    actions: tuple[str, ...]
    sources: Sequence[Sampled]
    private: dict[str, object]


class _Draft(NamedTuple):
    id: str
    task_type: str
    steps: Sequence[DraftStep]
    actions: tuple[str, ...]
    state: TemplateState
    members: Members
    sources: Sequence[Sampled]
    on_trust: bool
    """Whether it is an operator's, and shown with steps that too few witnesses vouch for."""


class Typicality:
    """The mean F1 between a set of actions and what some sessions did, without comparing it with each."""

    def __init__(self, sessions: Iterable[Sampled]) -> None:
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


def rank_templates(sample: Sample, jury: Jury, policy: Policy, now: float) -> list[Ranked]:
    """Best first, and no more than the namespace's bound, apart from those an operator made or pinned."""
    usable = [session for session in sample.pool if session.usable]
    records, writer = records_of(sample.trials, now), StepWriter(sample.pool, jury, policy.settings)
    drafts = _distinct(_drafts(sample, policy, usable, writer), policy, records)
    standing = {draft.id for draft in drafts if draft.state != "unconfirmed"}
    contests = {template: record for template, record in records.items() if template in standing}

    usable_of_type = grouped((session.digest.task_type, session) for session in usable)
    by_type = {name: Typicality(usable_of_type[name]) for name in {draft.task_type for draft in drafts}}
    typicality = {draft.id: by_type[draft.task_type].of(draft.actions) for draft in drafts}
    peak: dict[str, float] = defaultdict(lambda: 1e-9)
    for draft in drafts:
        peak[draft.task_type] = max(peak[draft.task_type], typicality[draft.id])

    scored = []
    for draft in drafts:
        relative = typicality[draft.id] / peak[draft.task_type]
        template = _scored(draft, sample, records.get(draft.id, Record()), relative, now)
        if template.state == "active" and is_beaten(template.id, contests):
            template = msgspec.structs.replace(template, state="retired")
        scored.append((template, draft))
    scored.sort(key=lambda pair: (_STATE_ORDER[pair[0].state], -pair[0].score, -pair[1].members.newest, pair[0].id))

    kept = _within_bound([one for one, _ in scored], policy)
    of_type = grouped((session.digest.task_type, session) for session in sample.pool)
    named = [(_named(one, draft, draft.task_type, jury, policy), draft) for one, draft in scored if one.id in kept]
    names = Counter(template.name.casefold() for template, _ in named)
    ranked = []
    for template, draft in named:
        # Mined names come from the first steps, so several templates can share one. Commands take a name for an id.
        suffix = "" if names[template.name.casefold()] == 1 or draft.id in policy.created else f"-{draft.id[:6]}"
        private = {"name": template.name + suffix, "description": template.description, "task_type": draft.task_type}
        is_everyones = draft.task_type in MINED_TASK_TYPES or jury.is_small or jury.agrees(of_type[draft.task_type])
        if not (is_everyones or draft.state == "pinned"):
            template = _named(template, draft, "", jury, policy)
        template = msgspec.structs.replace(
            template, name=template.name + suffix, steps=writer.write(draft.steps, draft.on_trust)
        )
        ranked.append(
            Ranked(template, draft.task_type, draft.actions, draft.sources, private | {"sources": template.sources})
        )
    return ranked


def _drafts(sample: Sample, policy: Policy, usable: Sequence[Sampled], writer: StepWriter) -> list[_Draft]:
    sources, drafts = grouped((session.template_id, session) for session in usable), []
    for draft_id, members in sample.sources.items():
        created, found = policy.created.get(draft_id), sources[draft_id]
        if created and session_key(created.session_id) in policy.forgotten_sessions:
            created = None
        if created and not members.size:
            members = Members(1, created.at, created.at, [])
        if not (created or found):
            continue
        proposed = writer.advisable(created.steps if created else _usual_draft(found))
        state: TemplateState = "pinned" if draft_id in policy.pinned else "active"
        steps = writer.vouched(proposed)
        # It takes an operator to list a template, or by a pin to serve it, with steps that too few vouch for.
        if on_trust := (bool(created) and steps != proposed) or (state == "pinned" and not steps):
            steps, state = proposed, "pinned" if state == "pinned" else "unconfirmed"
        if steps:
            task_type = created.task_type if created else found[0].digest.task_type
            actions = tuple(dict.fromkeys(action for step in steps for action in step.actions))
            drafts.append(_Draft(draft_id, task_type, steps, actions, state, members, found, on_trust))
    return drafts


def _distinct(drafts: Sequence[_Draft], policy: Policy, records: Mapping[str, Record]) -> list[_Draft]:
    """Drafts that differ only in steps nobody vouches for are served alike, so one stands for all, deleted or not."""
    alike: dict[str, list[_Draft]] = defaultdict(list)
    for draft in drafts:
        alike[template_id(draft.task_type, draft.steps)].append(draft)
    distinct = []
    for served_id, group in alike.items():
        ids = [draft.id for draft in group]
        chosen = [one for one in group if one.id in policy.pinned or one.id in policy.created]
        trials = {one: records[one].trials if one in records else 0 for one in ids}
        best = max(group, key=lambda one: (trials[one.id], one.id == served_id, one.members.size, one.id))
        if best not in chosen and policy.deleted.isdisjoint([served_id, *ids]):
            chosen.append(best)
        sources = [session for one in group for session in one.sources]
        distinct += [one._replace(sources=sources) for one in chosen if one.id not in policy.deleted]
    return distinct


def _usual_draft(sources: Sequence[Sampled]) -> tuple[DraftStep, ...]:
    """Sources agree on tools and programs, but not on flags and arguments. A newcomer cannot outvote the others."""
    versions = grouped((msgspec.msgpack.encode(session.work.steps), session) for session in reversed(sources))
    return max(versions.values(), key=witnesses_in)[0].work.steps


def _scored(draft: _Draft, sample: Sample, record: Record, typicality: float, now: float) -> Template:
    successes, failures = sample.count(draft.id, "source_success"), sample.count(draft.id, "source_failure")
    freshness = recency(max(draft.members.newest, record.last_success), now)
    belief = belief_in(
        successes=successes,
        failures=failures,
        unknown=max(0, draft.members.size - successes),
        typicality=typicality,
        freshness=freshness,
        record=record,
    )
    return Template(
        id=draft.id,
        name="",
        description="",
        task_type=draft.task_type,
        steps=[],
        score=belief.score,
        sessions=draft.members.size,
        usage_count=sample.count(draft.id, "served"),
        created_at=iso_time(draft.members.oldest),
        state=draft.state,
        evidence=Evidence(
            source_successes=successes,
            source_failures=failures,
            served_successes=sample.count(draft.id, "served_success"),
            served_failures=sample.count(draft.id, "served_failure"),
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


def _named(template: Template, draft: _Draft, task_type: str, jury: Jury, policy: Policy) -> Template:
    name, description = describe(task_type, draft.steps, template.steps, jury)
    sources = source_ids(draft.sources)
    if (created := policy.created.get(draft.id)) and session_key(created.session_id) not in policy.forgotten_sessions:
        name, description = created.name, created.description or description
        sources = list(dict.fromkeys([created.session_id, *sources]))
    return msgspec.structs.replace(template, name=name, description=description, task_type=task_type, sources=sources)
