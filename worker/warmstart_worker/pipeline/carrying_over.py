"""Keeps what operators decided on the things that it was meant for, when mining again gives those other ids or words.

A decision is repeated for the new id with its own time. So a later one still wins, and it is plain which are done.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any

from msgspec.json import encode
from msgspec.structs import replace

from warmstart.choosing.prompts import packed_words
from warmstart_schemas.control import (
    ControlEvent,
    ItemApproved,
    ItemDeleted,
    ItemEdited,
    ItemPinned,
    ItemRestored,
    ItemUnpinned,
    TemplateCreated,
    TemplateKept,
)
from warmstart_schemas.digests import Digest, SessionRecord
from warmstart_schemas.format_2 import VIEW_BODIES, VIEW_TOPS, DraftStep
from warmstart_schemas.items import Learnt, Lesson, Template
from warmstart_schemas.thresholds import QUORUM
from warmstart_schemas.wire import unpack
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sampling import read_own_samples, read_sample
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.typed_client import checked
from warmstart_worker.kinds.template.kept import deeds_of
from warmstart_worker.logs import log
from warmstart_worker.mining import upgrade
from warmstart_worker.mining.work import judge_session
from warmstart_worker.pipeline.ingest import logged_events, settled_among
from warmstart_worker.voting.ballot import Offer
from warmstart_worker.voting.contribution import WITNESSES_OF_ITEM, fact_id
from warmstart_worker.voting.likeness import words_in
from warmstart_worker.voting.policy import wording_of
from warmstart_worker.voting.sample import SOURCES_SHOWN, Sample
from warmstart_worker.voting.view import view_of

OnAnItem = ItemPinned | ItemUnpinned | ItemDeleted | ItemRestored | ItemEdited | ItemApproved
Earlier = Callable[[Iterable[str]], Mapping[str, Digest]]
"""Finds sessions' digests as an earlier release left them, by their keys."""

_SESSIONS_COMPARED = 40
_QUOTED = re.compile("`[^`]+`")


def carry_over_curation(rebuilt: Sessions) -> None:
    """Goes by what the sessions behind each item propose in the rebuilt index. Safe to repeat."""
    space = rebuilt.space
    decided = [event for _, event in space.control_events() if isinstance(event, OnAnItem)]
    renamed = {item_id: Counter(_renamed(rebuilt, item_id)) for item_id in {event.item_id for event in decided}}
    repeated = [
        replace(event, item_id=new_id)
        for event in decided
        for new_id, times in renamed[event.item_id].items()
        if 2 * times >= renamed[event.item_id].total()
    ]
    if fresh := [event for event in repeated if event not in decided]:
        space.decide(*fresh)
    if space.is_outdated():
        carry_over_from_release(rebuilt, Sessions(space).digests)
        fields = map(bytes.decode, checked(space.server.hkeys(space.keys.view), list[bytes]))
        space.server.hdel(space.keys.view, *VIEW_BODIES, *(one for one in fields if one.startswith(VIEW_TOPS)))
        space.server.unlink(*space.keys.of_format_2)


def carry_over_from_release(sessions: Sessions, earlier: Earlier) -> None:
    """For what was decided under 0.1.0 or 0.2.0, whose templates were others. Safe to repeat."""
    space = sessions.space
    if not (waiting := _not_carried_over(space)):
        return
    # Lessons and facts have witnesses, and templates have none.
    ids = sorted({event.item_id for event in waiting})
    listings = sessions.postings.describe([WITNESSES_OF_ITEM + one for one in ids], 1)
    template_ids = {one for one, listing in zip(ids, listings, strict=True) if not listing.size}
    former = _Former(sessions, earlier, template_ids)
    if decisions := {encode(new): new for event in waiting for new in former.instead_of(event)}:
        space.decide(*decisions.values())
    for item_id in template_ids & space.policy().pinned - space.policy().kept.keys():
        log.warning("pin.not_carried_over", item=item_id, remedy=f"warmstart list --namespace {space.name}")


def _not_carried_over(space: Namespace) -> list[TemplateCreated | ItemPinned | ItemDeleted | ItemApproved]:
    """The latest of each sort that stands on each item. Creations come first."""
    policy, events = space.policy(), sorted((event for _, event in space.control_events()), key=lambda one: one.at)
    repeats = Counter((type(event), event.at) for event in events)
    latest = {
        (not isinstance(event, TemplateCreated), type(event).__name__, event.item_id): event
        for event in events
        if isinstance(event, TemplateCreated | ItemApproved)
        or (isinstance(event, ItemPinned) and event.item_id in policy.pinned)
        or (isinstance(event, ItemDeleted) and event.item_id in policy.deleted and not event.words)
        if event.item_id not in policy.kept and event.item_id not in policy.notes and not policy.has_lost(event)
    }
    return [event for _, event in sorted(latest.items()) if repeats[type(event), event.at] == 1]


class _Former:
    """What some ids stood for in an earlier release, and what has come of it."""

    def __init__(self, sessions: Sessions, earlier: Earlier, template_ids: Collection[str]) -> None:
        self._space = space = sessions.space
        view = next(filter(None, space.server.hmget(space.keys.view, VIEW_BODIES)), None)
        self._read = upgrade.former_items(unpack(view, dict[str, Any])) if view else {}
        self._sources: dict[str, dict[str, Digest]] = defaultdict(dict)
        self._drafts: dict[str, Sequence[DraftStep]] = {}
        self._kept: dict[str, Template] = {}
        for page in sessions.pages() if template_ids else ():
            before = earlier(page)
            for key, record in page.items():
                old = before.get(key, record.digest)
                steps = (old.work and old.work.format_2_steps) or self._drafted(record)
                if steps and (former_id := upgrade.former_id(old.task_type, steps)) in template_ids:
                    self._sources[former_id][key] = record.digest
                    self._drafts[former_id] = steps
        self._offers = self._offered(sessions)

    def instead_of(self, event: TemplateCreated | ItemPinned | ItemDeleted | ItemApproved) -> Iterator[ControlEvent]:
        successors = self._successors(event.item_id, isinstance(event, ItemDeleted))
        if isinstance(event, ItemDeleted):
            for offer, user in successors:
                yield replace(event, item_id=offer.body.id, words=b"" if user else deeds_of(offer))
        elif isinstance(event, ItemApproved):
            approved = self._approved(event, [offer.body for offer, _ in successors])
            yield from (replace(event, item_id=one.id, wording=wording_of(one)) for one in approved)
        elif event.item_id not in self._kept:
            yield from self._keep(event, next((offer for offer, user in successors if not user), None))

    def _successors(self, old_id: str, may_say_more: bool) -> list[tuple[Offer, str]]:
        """The templates that rest on its sessions by half or more, the one with the most of them first."""
        sources, found = self._sources[old_id], []
        actions = [action for step in self._drafts.get(old_id, ()) for action in step.actions]
        for offer, user in self._offers if sources else ():
            if isinstance(offer.body, Template) and (count := sum(one.key in sources for one in offer.sessions)):
                steps = (f"{step.tool} {step.label}" for step in offer.body.steps)
                says_no_more = all(any(action in step for action in actions) for step in steps)
                if 2 * count >= len(offer.sessions) and (says_no_more or may_say_more):
                    found.append((count, offer, user))
        return [(offer, user) for _, offer, user in sorted(found, key=lambda one: -one[0])]

    def _keep(self, event: TemplateCreated | ItemPinned, successor: Offer | None) -> Iterator[TemplateKept]:
        """Under its old id, in the words that were read. An export lacks those, so its successor's stand in."""
        old_id, read = event.item_id, self._read.get(event.item_id)
        digests = [*self._sources[old_id].values()][:SOURCES_SHOWN]
        if isinstance(read, Template):
            template = upgrade.reworded(read)
        elif isinstance(event, TemplateCreated):
            template = upgrade.masked_template(old_id, event.task_type, event.steps)
        elif successor and isinstance(successor.body, Template) and not successor.body.why_held:
            template = replace(successor.body, id=old_id, task_type=successor.task_type, awaiting_review=False)
        elif digests:
            template = upgrade.masked_template(old_id, digests[0].task_type, self._drafts[old_id])
        else:
            return
        if isinstance(event, TemplateCreated):
            template = replace(template, name=event.name, task_type=event.task_type, sources=[event.session_id])
            template = replace(template, description=event.description or template.description)
        else:
            template = replace(template, sources=[one.session_id for one in digests] or template.sources)
        self._kept[old_id] = template
        asked = Counter(word for one in digests if one.work for word in words_in(one.work.prompt))
        yield TemplateKept(
            version=event.version,
            at=event.at,
            template=template,
            cues=(packed_words([word for word, times in asked.items() if times >= min(QUORUM, len(digests))]),),
            is_shared=len(template.sources) >= QUORUM,
            is_named=isinstance(event, TemplateCreated),
        )

    def _approved(self, event: ItemApproved, successors: Sequence[Learnt]) -> list[Learnt]:
        """Nothing, if it had lapsed already. A lesson's passes to new words only if they advise nothing more."""
        read = next((one for one in self._read.values() if wording_of(one) == event.wording), None)
        if isinstance(read, Lesson):
            told = set(_QUOTED.findall(read.advice))
            same = (one.body for one, _ in self._offers if one.body.id == event.item_id)
            return [one for one in same if isinstance(one, Lesson) and told >= set(_QUOTED.findall(one.advice))]
        has_lapsed = not read and event.item_id in self._read
        return [] if has_lapsed else [*successors, *filter(None, [self._kept.get(event.item_id)])]

    def _drafted(self, record: SessionRecord) -> list[DraftStep]:
        """An export has no digest of a session whose events it has."""
        settings = self._space.policy().settings
        settled = settled_among(logged_events(self._space, record.entries, settings))
        return upgrade.former_steps(judge_session(settled, settings))

    def _offered(self, sessions: Sessions) -> list[tuple[Offer, str]]:
        """All that the index offers to everyone or to the sources' own users, each with that user's name."""
        space, policy = self._space, self._space.policy()
        owners = sorted({one.owner for some in self._sources.values() for one in some.values() if one.owner})
        samples = [read_sample(sessions, policy), *read_own_samples(sessions, owners)]
        # Other sessions may outvote them for now, so each template's sources also vote by themselves.
        alone = (dict(islice(some.items(), _SESSIONS_COMPARED)) for some in self._sources.values())
        samples += (Sample(some, [*some], {}, [], {}, samples[0].mostly_named) for some in alone if len(some) >= QUORUM)
        return [(offer, one.user) for one in samples for offer in view_of(one, policy, space.now()).offers]


def _renamed(rebuilt: Sessions, item_id: str) -> Iterator[str]:
    """For each witness of a lesson or a fact, the id of the likest that it proposes now."""
    live = Sessions(rebuilt.space)
    (witnesses,) = live.postings.describe([WITNESSES_OF_ITEM + item_id], _SESSIONS_COMPARED)
    before = live.digests(posting.session_key for posting in witnesses.latest)
    for key, digest in rebuilt.digests(before).items():
        old, new = _subjects(before[key]), _subjects(digest)
        if item_id in new:
            yield item_id
        elif item_id in old:
            sort, text = old[item_id]
            rivals = {words: one for one, (of, words) in new.items() if of == sort and one not in old}
            yield from (rivals[words] for words in get_close_matches(text, rivals, 1, 0.7))


def _subjects(digest: Digest) -> dict[str, tuple[str, str]]:
    """By id, each lesson's tool and error, and each fact's kind and key."""
    if not (work := digest.work):
        return {}
    errors = {one.lesson_id: (one.tool, one.error) for one in upgrade.old_episodes(work.format_1_episodes)}
    errors |= {one.lesson_id: (one.tool, one.error) for one in work.episodes}
    return errors | {fact_id(digest, one): (one.kind, one.key) for one in work.claims}
