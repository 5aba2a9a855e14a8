"""Works out the insights on demand, and keeps them where agents cannot read. Their cost does not grow with sessions."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from warmstart_schemas.keys import NOTHING
from warmstart_schemas.wire import pack, unpack
from warmstart_worker.index.connection import run_script
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.kinds.insight.findings import ROWS_WITH_TRENDS, Error, Insights, insights_of
from warmstart_worker.kinds.insight.trends import Trend, mark_of, period_bounds
from warmstart_worker.voting.contribution import MET_ERROR, SETTLED, tally
from warmstart_worker.voting.sample import Sample

_LATEST_SESSIONS = 1000
_MOST_ERRORS = 500
_TALLIES = ("calls", "tokens")


def read_insights(space: Namespace) -> Insights:
    """At least as new as the view. No agent waits for them, so a refresh does not."""
    if body := space.server.hget(space.keys.insights, "body"):
        return unpack(body, Insights)
    served, sessions = space.state().view_revision, Sessions(space)
    keys = [posting.session_key for posting in sessions.postings.newest_first(SETTLED, _LATEST_SESSIONS)]
    found = insights_of(Sample(sessions.digests(keys), keys, {}, [], {}, False).typical)
    errors = found.errors[:_MOST_ERRORS]
    if errors and len(keys) == _LATEST_SESSIONS:
        errors = _over_all_sessions(space, errors)
    body = pack(found := replace(found, errors=errors))
    run_script(space.server, "publish_insights", [space.keys.insights, space.keys.state, NOTHING], [served, body], int)
    return found


def read_trends(space: Namespace, list_names: Sequence[str]) -> Iterator[Trend]:
    postings = Sessions(space).postings
    (settled,) = postings.describe([SETTLED], 1)
    bounds = period_bounds(settled.oldest, settled.latest[0].at if settled.latest else 0)
    sessions = postings.counts_between(SETTLED, bounds)
    return (Trend(bounds[0], bounds[-1], sessions, postings.counts_between(name, bounds)) for name in list_names)


def _over_all_sessions(space: Namespace, errors: Sequence[Error]) -> list[Error]:
    """The latest sessions say which errors still happen, and the index's counters what each has cost in all."""
    keys = space.keys.index
    listings = Sessions(space).postings.describe([MET_ERROR + one.id for one in errors], 1)
    calls, tokens = (space.server.hmget(keys.tallies, [tally(one.id, name) for one in errors]) for name in _TALLIES)
    whole = [
        replace(one, sessions=listing.size, calls=int(called or 0), tokens=int(spent or 0), trend=None, mark="")
        for one, listing, called, spent in zip(errors, listings, calls, tokens, strict=True)
    ]
    whole.sort(key=lambda one: -one.tokens)
    for rank, trend in enumerate(read_trends(space, [MET_ERROR + one.id for one in whole[:ROWS_WITH_TRENDS]])):
        whole[rank] = replace(whole[rank], trend=trend, mark=mark_of(trend, whole[rank].sessions))
    return whole
