"""What people wrote, approved and synced, as a view takes it in. Like scoring, it is pure."""

import dataclasses
import re
from bisect import bisect_right
from typing import Final

from msgspec.structs import replace

from warmstart.redaction import redact
from warmstart.rendering.budget import estimate_tokens
from warmstart.rendering.labels import defuse
from warmstart_schemas.control import BlockSynced
from warmstart_schemas.digests import Digest
from warmstart_schemas.events import BriefingServed
from warmstart_schemas.items import NOTE, Lesson
from warmstart_schemas.settings import Settings
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_schemas.text import well_formed
from warmstart_worker.voting.ballot import Ballot, Offer
from warmstart_worker.voting.policy import Policy
from warmstart_worker.voting.sample import Sample

# Control codes, and characters that a model reads but a reviewer does not see as they are.
_UNSEEN: Final = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]")


def fit_to_serve(text: str, settings: Settings) -> str:
    """A person's text as one line, with no secret, and nothing that could open or close a block."""
    # Some secrets are found by their lines, and joining the lines could make another.
    lines = redact(_UNSEEN.sub("", well_formed(text)), settings.secret_patterns)
    return defuse(redact(" ".join(lines.split()), settings.secret_patterns))


def as_edited(offer: Offer, policy: Policy) -> Offer:
    """With a person's advice in place of the mined one, whose tools it may not need. The evidence stays."""
    lesson = offer.body
    if not isinstance(lesson, Lesson) or lesson.id not in policy.edits:
        return offer
    advice = fit_to_serve(policy.edits[lesson.id], policy.settings)
    brief = lesson.brief and f'{lesson.action} (error: "{lesson.error}"): {advice}'
    edited = replace(lesson, advice=advice, brief=brief, heading="", fix_key="", needs=[], is_hint=True, edited=True)
    # A briefing weighs a line against its tokens, and must not drop this one because a person said more.
    longer = max(1, estimate_tokens(f"- {brief}\n") / (estimate_tokens(lesson.brief) or 1))
    return offer._replace(body=edited, tools=(lesson.tool,), worth=offer.worth * longer)


def as_reviewed(offer: Offer, ballot: Ballot) -> Offer:
    """Marked as awaiting review, if its kind or the `review` setting asks for an approval that it lacks."""
    body = offer.body
    why = body.why_held or ("The `review` setting is on." if ballot.settings.review and offer.kind != NOTE else "")
    if not why:
        return offer
    waits = not ballot.is_approved(body)
    return offer._replace(body=replace(body, awaiting_review=waits, why_held=why * waits))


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
