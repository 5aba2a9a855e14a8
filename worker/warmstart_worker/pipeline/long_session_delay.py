"""Keeps a long session that settles after every turn from being mined after every turn.

Later calls change earlier verdicts, so mining starts from the first call each time. A rest in proportion to the
session's length makes that a fixed share of a worker's time.
"""

from collections.abc import Mapping, Sequence

from warmstart.outgoing import scrub_id
from warmstart_schemas.events import Event
from warmstart_schemas.hashing import session_key
from warmstart_worker.index.delayed_entries import start_rests
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Change
from warmstart_worker.pipeline.timing import lease_seconds

_SECONDS_PER_CALL = 0.01
_FEWEST_CALLS = 50  # a shorter session costs less to mine than to put off
_LONGEST_REST = 15.0


def rest_after(space: Namespace, committed: Sequence[Change]) -> None:
    longest, rests = min(_LONGEST_REST, lease_seconds() / 2), {}  # a parked entry must not look abandoned
    for change in committed:
        if change.mined and change.record and (work := change.record.digest.work) and work.calls >= _FEWEST_CALLS:
            rests[change.before.key] = min(longest, work.calls * _SECONDS_PER_CALL)
    start_rests(space, rests)


def end_of_rest(rests: Mapping[str, float], event: Event) -> float | None:
    """When the event's session may be mined again, if it is resting. `rests` is what `resting` returned."""
    return rests.get(session_key(scrub_id(event.session_id)))
