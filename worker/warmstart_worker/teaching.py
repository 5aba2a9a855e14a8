"""What people wrote, approved and synced, as a view takes it in. Like scoring, it is pure."""

import dataclasses
import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import Final

import msgspec
from msgspec.structs import replace

from warmstart.choosing.veils import without_veils
from warmstart.redaction import redact
from warmstart.rendering.labels import defuse
from warmstart_schemas.control import BlockSynced
from warmstart_schemas.digests import Digest
from warmstart_schemas.events import BriefingServed
from warmstart_schemas.hashing import stable_hash
from warmstart_schemas.items import NOTE, Fact, Learnt, Lesson, Template
from warmstart_schemas.settings import Settings
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_schemas.text import well_formed
from warmstart_worker.voting.offers import Offer
from warmstart_worker.voting.policy import Policy
from warmstart_worker.voting.sample import Sample, iso_time

# Control codes, and characters that a model reads but a reviewer does not see as they are.
_UNSEEN: Final = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]")


def fit_to_serve(text: str, settings: Settings) -> str:
    """A person's text as one line, with no secret, and nothing that could open or close a block."""
    # Some secrets are found by their lines, and joining the lines could make another.
    lines = redact(_UNSEEN.sub("", well_formed(text)), settings.secret_patterns)
    return defuse(redact(" ".join(lines.split()), settings.secret_patterns))


def note_offers(sample: Sample, policy: Policy) -> list[Offer]:
    """Pinned ones first, then the oldest. They are redacted again, for patterns that were set since."""
    notes = [
        Fact(
            id=note.item_id,
            kind=NOTE,
            text=fit_to_serve(policy.edits.get(note.item_id, note.text), policy.settings),
            tool=note.tool,
            error=fit_to_serve(note.error, policy.settings),
            last_seen=iso_time(note.at),
            usage_count=sample.count(note.item_id, "served"),
            pinned=note.item_id in policy.pinned,
        )
        for note in policy.notes.values()
        if note.item_id not in policy.deleted
    ]
    return [Offer(NOTE, note, (), float(not note.error)) for note in sorted(notes, key=lambda note: not note.pinned)]


def as_edited(offer: Offer, policy: Policy) -> Offer:
    """With a person's advice in place of the mined one, whose tools it may not need. The evidence stays."""
    lesson = offer.body
    if not isinstance(lesson, Lesson) or lesson.id not in policy.edits:
        return offer
    advice = fit_to_serve(policy.edits[lesson.id], policy.settings)
    brief = lesson.brief and f'{lesson.action} (error: "{lesson.error}"): {advice}'
    edited = replace(lesson, advice=advice, brief=brief, heading="", needs=[], is_hint=True, edited=True)
    return offer._replace(body=edited, tools=(lesson.tool,))


def wording_of(item: Learnt) -> str:
    """A hash of what an item tells an agent. Counts, scores and pins do not change it."""
    said: object
    if isinstance(item, Template):
        said = [(step.tool, step.arguments, step.result, step.label) for step in item.steps]
    else:
        said = (item.tool, item.action, item.error, item.advice) if isinstance(item, Lesson) else item.text
    return stable_hash(without_veils(msgspec.json.encode(said, order="sorted").decode()), 20)


def unapproved(mined: Iterable[Learnt], policy: Policy) -> set[str]:
    """The ids of those that review holds back. To reword a lesson is to approve it."""
    if not policy.settings.review:
        return set()
    return {one.id for one in mined if one.id not in policy.edits and (one.id, wording_of(one)) not in policy.approved}


def with_synced_told(sample: Sample, policy: Policy) -> Sample:
    """Counts a session as told whatever a synced file held at the time, whether or not a hook ran.

    Otherwise a block that keeps an error from happening would pass for proof that the error is gone.
    """
    if not policy.synced:
        return sample
    histories: dict[tuple[str, str], list[BlockSynced]] = {}
    for event in policy.synced:
        histories.setdefault((event.project, event.file), []).append(event)

    def told(digest: Digest) -> Digest:
        known: list[str] = []
        for (project, _), history in histories.items():
            if digest.work and (not project or digest.project_key in ("", project)):
                syncs = bisect_right(history, digest.work.at, key=lambda event: event.at)
                known += history[syncs - 1].item_ids if syncs else ()
        if not known:
            return digest
        served = digest.served
        if served is None or served.reason != "served":
            served = BriefingServed(version=FORMAT_VERSION, session_id=digest.session_id, at=0, reason="served")
        return replace(digest, served=replace(served, lesson_ids=(*served.lesson_ids, *known)))

    return dataclasses.replace(sample, digests={key: told(digest) for key, digest in sample.digests.items()})
