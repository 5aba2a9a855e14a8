"""Keeps a long session that settles after every turn from being mined after every turn.

Later calls change earlier verdicts, so mining starts from the first call each time. A rest in proportion to the
session's length makes that a fixed share of a worker's time.
"""

from collections.abc import Sequence

from warmstart.outgoing import scrub_id
from warmstart_schemas.events import Event
from warmstart_schemas.hashing import session_key
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.parking import park, resting, start_rests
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


class Rests:
    """The sessions that were resting when this was made."""

    def __init__(self, space: Namespace) -> None:
        self._space, self._ends = space, resting(space)

    def parks(self, entry_id: str, event: Event) -> bool:
        """Parks the entry if it is of one of them, and says whether it was."""
        if end := self._ends and self._ends.get(session_key(scrub_id(event.session_id))):
            park(self._space, entry_id, end)
        return bool(end)
