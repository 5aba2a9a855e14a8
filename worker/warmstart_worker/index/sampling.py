"""Reads the bounded sample that a view is computed from. Its cost does not grow with the number of sessions."""

from collections.abc import Iterable, Sequence
from itertools import chain

from warmstart_schemas.digests import Digest
from warmstart_worker.index.connection import read_counters
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.postings import Listing, Postings
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.scoring import contribution as lists
from warmstart_worker.scoring.contribution import Posting, Trial, proposed_template, tally
from warmstart_worker.scoring.policy import Policy
from warmstart_worker.scoring.sample import Members, Sample

_LATEST_SESSIONS = 400
_LATEST_EXAMPLES = 600
_TYPES, _EXAMPLES_OF_EACH_TYPE = 100, 10
_COMMON_TEMPLATES, _SOURCES_OF_EACH = 100, 3
_LATEST_TRIALS = 20_000
_COMMON_LESSONS, _RECENT_LESSONS = 100, 50
_WITNESSES_SEEN, _WITNESSES_LOADED = 200, 40
_GENERATIONS = 32
_TALLIES = ("source_success", "source_failure", "served", "served_success", "served_failure")


def read_sample(space: Namespace, policy: Policy) -> Sample:
    keys, postings, sessions = space.keys.index, Postings(space.server, space.keys.index), Sessions(space)
    digests: dict[str, Digest] = {}

    def load(session_keys: Iterable[str]) -> None:
        digests.update(sessions.digests(set(session_keys) - digests.keys()))

    def top(key: str, count: int) -> list[str]:
        # An item that was deleted must not use up a place.
        found = (item.decode() for item in space.server.zrevrange(key, 0, count + len(policy.deleted) - 1))
        return [item for item in found if item not in policy.deleted][:count]

    latest = _keys(postings.newest_first(lists.SETTLED, _LATEST_SESSIONS))
    examples = _keys(postings.newest_first(lists.EXAMPLES, max(_LATEST_EXAMPLES, policy.settings.max_templates)))
    for listing in postings.describe(_type_lists(space), _EXAMPLES_OF_EACH_TYPE):
        examples += _keys(listing.latest)
    load([*latest, *examples])
    trials = [Trial.of(posting) for posting in postings.newest_first(lists.TRIALS, _LATEST_TRIALS)]

    # A template that is still being served stays, even when all its recent sessions only repeat it.
    served = (digest.served.template_id for digest in digests.values() if digest.served)
    proposed = (proposed_template(digests[key]) for key in examples if key in digests)
    tried = list(dict.fromkeys(trial.template_id for trial in trials))[: policy.settings.max_templates]
    standing = [
        *top(keys.common_templates, _COMMON_TEMPLATES),
        *tried,
        *policy.pinned,
        *policy.created,
        *policy.deleted,
    ]
    template_ids = sorted({template for template in chain(proposed, served, standing) if template})
    listings = postings.describe([lists.SOURCES_OF_TEMPLATE + one for one in template_ids], _SOURCES_OF_EACH)
    sources = {one: _members(found, found.latest) for one, found in zip(template_ids, listings, strict=True)}

    common, recent = top(keys.common_lessons, _COMMON_LESSONS), top(keys.recent_lessons, _RECENT_LESSONS)
    lesson_ids = sorted({*common, *recent, *policy.pinned})
    listings = postings.describe([lists.WITNESSES_OF_LESSON + one for one in lesson_ids], _WITNESSES_SEEN)
    witnesses = {one: _members(found, _varied(found.latest)) for one, found in zip(lesson_ids, listings, strict=True)}

    load(key for members in (*sources.values(), *witnesses.values()) for key in members.session_keys)
    generation = list(digests.values())
    for _ in range(_GENERATIONS):
        parents = sessions.digests({d.parent_key for d in generation if d.parent_key} - digests.keys())
        digests.update(parents)
        generation = list(parents.values())

    fields = [tally(item, name) for item in (*template_ids, *lesson_ids) for name in _TALLIES]
    amounts = space.server.hmget(keys.tallies, fields) if fields else []
    tallies = {name: int(amount) for name, amount in zip(fields, amounts, strict=True) if amount}
    return Sample(digests, latest, examples, sources, witnesses, trials, tallies)


def _type_lists(space: Namespace) -> list[str]:
    totals = read_counters(space.server, space.keys.index.totals)
    types = sorted((-count, name.removeprefix("type:")) for name, count in totals.items() if name.startswith("type:"))
    return [lists.EXAMPLES_OF_TYPE + name for _, name in types[:_TYPES]]


def _keys(postings: Iterable[Posting]) -> list[str]:
    return [posting.session_key for posting in postings]


def _members(listing: Listing, chosen: Sequence[Posting]) -> Members:
    return Members(listing.size, listing.oldest, listing.latest[0].at if listing.latest else 0, _keys(chosen))


def _varied(witnesses: Sequence[Posting]) -> list[Posting]:
    """The latest witnesses, taking one from each user or parent before a second from any."""
    turns: dict[str, int] = {}
    order = []
    for place, posting in enumerate(witnesses):
        family = posting.note or posting.session_key
        turns[family] = turns.get(family, 0) + 1
        order.append((turns[family], place))
    return [witnesses[place] for place in sorted(place for _, place in sorted(order)[:_WITNESSES_LOADED])]
