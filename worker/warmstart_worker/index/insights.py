"""Publishes and reads the insights, under a key that agents cannot read. Neither costs more as sessions grow."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from warmstart_schemas.digests import Digest
from warmstart_schemas.wire import pack, unpack
from warmstart_worker.index.connection import run_script
from warmstart_worker.index.namespace import Namespace, State
from warmstart_worker.index.postings import Postings
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.kinds.insight.findings import ROWS_WITH_TRENDS, Error, Insights, insights_of
from warmstart_worker.kinds.insight.trends import Trend, mark_of, period_bounds
from warmstart_worker.voting.contribution import MET_ERROR, SETTLED, tally
from warmstart_worker.voting.sample import Sample

_LATEST_SESSIONS = 1000
_MOST_ERRORS = 500
_TALLIES = ("calls", "tokens")


def publish_insights(space: Namespace, at_hand: Mapping[str, Digest], read_at: State) -> None:
    """`at_hand` are digests that need not be read again."""
    postings = Postings(space.server, space.keys.index)
    keys = [posting.session_key for posting in postings.newest_first(SETTLED, _LATEST_SESSIONS)]
    digests = {key: at_hand[key] for key in keys if key in at_hand} | Sessions(space).digests({*keys} - at_hand.keys())
    found = insights_of(Sample(digests, keys, {}, [], {}, False).typical)
    errors = found.errors[:_MOST_ERRORS]
    if errors and len(keys) == _LATEST_SESSIONS:
        errors = _over_all_sessions(space, errors)
    script_keys = [space.keys.insights, space.keys.state]
    run_script(
        space.server, "publish_insights", script_keys, [read_at.revision, pack(replace(found, errors=errors))], int
    )


def read_insights(space: Namespace) -> Insights:
    body = space.server.hget(space.keys.insights, "body")
    return unpack(body, Insights) if body else Insights()


def read_trends(space: Namespace, list_names: Sequence[str]) -> Iterator[Trend]:
    postings = Postings(space.server, space.keys.index)
    (settled,) = postings.describe([SETTLED], 1)
    bounds = period_bounds(settled.oldest, settled.latest[0].at if settled.latest else 0)
    sessions = postings.counts_between(SETTLED, bounds)
    return (Trend(bounds[0], bounds[-1], sessions, postings.counts_between(name, bounds)) for name in list_names)


def _over_all_sessions(space: Namespace, errors: Sequence[Error]) -> list[Error]:
    """The latest sessions say which errors still happen, and the index's counters what each has cost in all."""
    keys = space.keys.index
    listings = Postings(space.server, keys).describe([MET_ERROR + one.id for one in errors], 1)
    calls, tokens = (space.server.hmget(keys.tallies, [tally(one.id, name) for one in errors]) for name in _TALLIES)
    whole = [
        replace(one, sessions=listing.size, calls=int(called or 0), tokens=int(spent or 0), trend=None, mark="")
        for one, listing, called, spent in zip(errors, listings, calls, tokens, strict=True)
    ]
    whole.sort(key=lambda one: -one.tokens)
    for rank, trend in enumerate(read_trends(space, [MET_ERROR + one.id for one in whole[:ROWS_WITH_TRENDS]])):
        whole[rank] = replace(whole[rank], trend=trend, mark=mark_of(trend, whole[rank].sessions))
    return whole
