"""Reads the bounded sample that a view is computed from. Its cost does not grow with the number of sessions."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from warmstart_schemas.digests import Digest
from warmstart_worker.index.connection import named_after, read_counters
from warmstart_worker.index.postings import Listing
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.views import some_owners
from warmstart_worker.voting import contribution as lists
from warmstart_worker.voting.contribution import Posting, Trial, tally
from warmstart_worker.voting.policy import Policy
from warmstart_worker.voting.sample import Members, Sample

_LATEST_SESSIONS = 400
_LATEST_EXAMPLES = 600
_EXAMPLES_OF_EACH_TYPE, _EXAMPLES_OF_ALL_TYPES = 10, 6000
_FAMILIES, _SESSIONS_OF_EACH = 40, 5
_FEWEST_TYPES = 100
_LATEST_OWN, _FEW_OWN, _FEWEST_OWN = 500, 20, 10
_LATEST_TRIALS = 5000
_COMMON_ITEMS, _RECENT_ITEMS = 1000, 100
# The more lessons and facts there are, the fewer witnesses are read for each.
_MOST_WITNESSES, _FEWEST_WITNESSES, _WITNESSES_IN_ALL = 40, 8, 6000
_GENERATIONS = 32
_TALLIES = ("served", "served_success", "served_failure")


def read_sample(sessions: Sessions, policy: Policy) -> Sample:
    space, keys, postings = sessions.space, sessions.keys, sessions.postings
    digests: dict[str, Digest] = {}

    def load(session_keys: Iterable[str]) -> None:
        digests.update(sessions.digests(set(session_keys) - digests.keys()))

    def top(key: str, count: int) -> list[str]:
        """That many from each end: facts have negative scores. An item that was deleted does not use up a place."""
        most, server = count + len(policy.deleted), space.server
        ends = server.zrevrangebyscore(key, "+inf", 0, 0, most), server.zrangebyscore(key, "-inf", "(0", 0, most)
        kept = ([item for item in map(bytes.decode, end) if item not in policy.deleted] for end in ends)
        return [item for end in kept for item in end[:count]]

    totals = read_counters(space.server, keys.totals)
    latest = list(postings.newest_first(lists.SETTLED, _LATEST_SESSIONS))
    examples = _keys(postings.newest_first(lists.EXAMPLES, max(_LATEST_EXAMPLES, policy.settings.max_templates)))
    types = _type_lists(totals, policy.settings.max_templates)
    for listing in postings.describe(types, min(_EXAMPLES_OF_EACH_TYPE, _EXAMPLES_OF_ALL_TYPES // max(len(types), 1))):
        examples += _keys(listing.latest)
    if len(latest) == _LATEST_SESSIONS and _is_crowded(latest, _FAMILIES):
        examples += _keys(postings.by_family(lists.SETTLED, _FAMILIES, _SESSIONS_OF_EACH))
    load(recent := [*_keys(latest), *examples])
    trials = [Trial.of(posting) for posting in postings.newest_first(lists.TRIALS, _LATEST_TRIALS)]

    item_ids = sorted(
        {*top(keys.common_lessons, _COMMON_ITEMS), *top(keys.recent_lessons, _RECENT_ITEMS), *policy.pinned}
    )
    wanted = max(_FEWEST_WITNESSES, min(_MOST_WITNESSES, _WITNESSES_IN_ALL // max(len(item_ids), 1)))
    witnesses = {}
    for one, found in zip(
        item_ids, postings.describe([lists.WITNESSES_OF_ITEM + one for one in item_ids], wanted), strict=True
    ):
        is_hiding = found.size > wanted and _is_crowded(found.latest, wanted // 2)
        others = postings.by_family(lists.WITNESSES_OF_ITEM + one, wanted // 2, 1) if is_hiding else []
        witnesses[one] = _members(found, [*found.latest, *others])

    load(key for members in witnesses.values() for key in members.session_keys)
    generation = list(digests.values())
    for _ in range(_GENERATIONS):
        parents = sessions.digests({d.parent_key for d in generation if d.parent_key} - digests.keys())
        digests.update(parents)
        generation = list(parents.values())

    read = {*(template for one in digests.values() for template, _ in one.templates_read), *policy.kept}
    tallies = _tallies(sessions, [*read.union(trial.template_id for trial in trials), *item_ids, *policy.notes])
    mostly_named = totals.get("roots:named", 0) > totals.get("roots:unnamed", 0)
    return Sample(digests, recent, witnesses, trials, tallies, mostly_named)


def read_own_samples(sessions: Sessions, owners: Sequence[str], most: int | None = None) -> Iterator[Sample]:
    """Each of these users' latest sessions. Most users have few, so many are read in one round trip."""
    postings, most = sessions.postings, most or _LATEST_OWN
    names = [prefix + owner for owner in owners for prefix in (lists.OWN_SESSIONS, lists.TRIALS)]
    found = [
        listing.latest if listing.size <= _FEW_OWN else list(postings.newest_first(name, most))
        for name, listing in zip(names, postings.describe(names, _FEW_OWN), strict=True)
    ]
    own = [latest[:most] for latest in found[::2]]
    few = sessions.digests(key for latest in own if len(latest) <= _FEW_OWN for key in _keys(latest))
    for owner, latest, tried in zip(owners, own, found[1::2], strict=True):
        keys, trials = _keys(latest), [*map(Trial.of, tried)]
        digests = {key: few[key] for key in keys if key in few} if len(keys) <= _FEW_OWN else sessions.digests(keys)
        read = {template for one in digests.values() for template, whose in one.templates_read if whose}
        tallies = _tallies(sessions, [*read.union(trial.template_id for trial in trials)])
        yield Sample(digests, keys, {}, trials, tallies, False, owner)


def sessions_in_use(sessions: Sessions, kept: int) -> set[str]:
    """Those that stay in Redis: the latest `kept`, as many again shared out among users, and all that a vote reads."""
    space, postings = sessions.space, sessions.postings
    sample = read_sample(sessions, policy := space.policy())
    latest = {lists.SETTLED: kept, lists.TOLD: _LATEST_SESSIONS, lists.TRIALS: _LATEST_TRIALS}
    in_use = {*sample.digests, *(key for one in latest.items() for key in _keys(postings.newest_first(*one)))}
    # A list's oldest session says when it began. A deleted item needs its witnesses if it is restored.
    names = [lists.SETTLED, *(lists.WITNESSES_OF_ITEM + one for one in sample.witnesses)]
    in_use.update(key for name in names for key in _keys(postings.oldest(name)))
    listings = postings.describe([lists.WITNESSES_OF_ITEM + one for one in policy.deleted], _MOST_WITNESSES)
    # In this order, since a new user leaves the first for the second.
    owners = {*map(bytes.decode, space.server.hkeys(sessions.keys.stale_users)), *some_owners(space, sys.maxsize)}
    share = max(_FEWEST_OWN, min(_LATEST_OWN, kept // max(len(owners), 1)))
    listings += postings.describe([of + one for one in owners for of in (lists.OWN_SESSIONS, lists.TRIALS)], share)
    return in_use.union(key for listing in listings for key in _keys(listing.latest))


def _tallies(sessions: Sessions, item_ids: Sequence[str]) -> dict[str, int]:
    fields = [tally(item, name) for item in item_ids for name in _TALLIES]
    amounts = sessions.space.server.hmget(sessions.keys.tallies, fields) if fields else []
    return {name: int(amount) for name, amount in zip(fields, amounts, strict=True) if amount}


def _type_lists(totals: dict[str, int], most: int) -> list[str]:
    types = sorted((-count, name) for name, count in named_after("type:", totals).items())
    return [lists.EXAMPLES_OF_TYPE + name for _, name in types[: max(most, _FEWEST_TYPES)]]


def _keys(postings: Iterable[Posting]) -> list[str]:
    return [posting.session_key for posting in postings]


def _members(listing: Listing, chosen: Sequence[Posting]) -> Members:
    return Members(listing.size, listing.oldest, listing.latest[0].at if listing.latest else 0, _keys(chosen))


def _is_crowded(latest: Sequence[Posting], enough: int) -> bool:
    """Whether these are of few named users. Sessions that name none may all turn out to be one witness."""
    return len({posting.note for posting in latest if posting.note.startswith("u")}) < enough
