"""What lies behind the insights, for operators: a session's own calls, and what agents were really told."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from warmstart.briefing import Briefing
from warmstart.choosing.prompts import word_hash
from warmstart.choosing.request import Request
from warmstart.rendering import estimate_tokens, hint_text
from warmstart_schemas.digests import Digest
from warmstart_schemas.events import BriefingServed, HintServed
from warmstart_schemas.items import Fact, Learnt, Lesson, Template
from warmstart_schemas.limits import DAY
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.views import read_items
from warmstart_worker.kinds.insight.findings import as_hint
from warmstart_worker.operations.curation import summary_of
from warmstart_worker.pipeline.ingest import logged_events, settled_among
from warmstart_worker.session.calls import JudgedCall, judge_calls
from warmstart_worker.session.union import turns_of, union_of
from warmstart_worker.voting.contribution import TOLD


class Opened(NamedTuple):
    """A session as the log has it. It has no calls or turns once its events have expired."""

    digest: Digest
    calls: list[JudgedCall]
    turns: list[tuple[int | None, str]]


class Told(Struct, frozen=True):
    """A briefing or a hint. Only ids were kept, so `text` is made from the items as they are now."""

    at: float
    session_id: str
    kind: str
    text: str
    is_exact: bool
    """Whether that is word for word what was given."""
    tokens: int
    left_out: list[str]


def open_session(space: Namespace, key: str) -> Opened:
    record = Sessions(space).load([key])[0].record
    if record is None:
        raise RefusedError(f"Namespace {space.name} no longer has that session.")
    settings = space.policy().settings
    settled = settled_among(logged_events(space, record.entries, settings))
    seen = union_of(settled)
    calls = judge_calls([one.call for one in seen], settings, record.digest.host)
    return Opened(record.digest, calls, turns_of(settled, seen))


def recently_told(space: Namespace, most: int) -> list[Told]:
    """Newest first, and none from before the retention."""
    postings = (sessions := Sessions(space)).postings.newest_first(TOLD, most)
    return told_to(space, [*sessions.digests(posting.session_key for posting in postings).values()])[:most]


def told_to(space: Namespace, digests: Sequence[Digest]) -> list[Told]:
    since = space.now() - space.policy().settings.retention_days * DAY
    told = [(event, digest) for digest in digests for event in digest.tellings if event.at > since]
    owners = {owner for event, digest in told for owner in (event.owner, digest.owner) if owner}
    items = {item.id: item for item in read_items(space, owners=sorted(owners))} if told else {}
    return sorted((_told(event, digest, items) for event, digest in told), key=lambda one: -one.at)


def _told(event: BriefingServed | HintServed, digest: Digest, items: Mapping[str, Learnt]) -> Told:
    fact_ids, left_out = (event.fact_ids, event.left_out) if isinstance(event, BriefingServed) else ((), ())
    said = [item for one in (*event.lesson_ids, *fact_ids) if isinstance(item := items.get(one), Lesson | Fact)]
    template = items.get(event.template_id or "")
    if isinstance(event, HintServed) and not event.template_id:
        kind, text = "hint", hint_text([*map(as_hint, said)])
    else:
        request = Request(digest.served.task_type if digest.served else None)
        whole = Briefing(
            reason="served",
            template=replace(template, steps=request.steps_of(template)) if isinstance(template, Template) else None,
            lessons=[one for one in said if isinstance(one, Lesson)],
            facts=[one for one in said if isinstance(one, Fact)],
        )
        # Cut as it was cut, unless it has grown since: then the words of today are the best that can be shown.
        cut = whole.within(lambda smaller: smaller.tokens <= event.tokens).text
        kind = "briefing" if isinstance(event, BriefingServed) else "follow-up"
        text = cut if word_hash(cut) == event.checksum else whole.text
    is_exact, given = word_hash(text) == event.checksum, (event.template_id, *event.lesson_ids, *fact_ids)
    lost = [
        ("Part of " * (one in given)) + (summary_of(items[one]) if one in items else "an item that has since gone")
        for one in left_out
    ]
    return Told(
        event.at, event.session_id, kind, text, is_exact, estimate_tokens(text) if is_exact else event.tokens, lost
    )
