"""Keeps, through a rebuild, the sessions whose events are in a damaged or lost file of the archive."""

from warmstart_worker.index.event_log import in_any
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.pipeline.ingest import Update, update_sessions
from warmstart_worker.pipeline.maintenance import Maintenance


def keep_unreadable(staging: Sessions, turn: Maintenance) -> None:
    """Their digests stand for those events. Call it after the replay, which is what finds the damage."""
    damaged = staging.space.events.damaged()
    for page in Sessions(staging.space).pages() if damaged else ():
        unread = {key: ids for key, record in page.items() if (ids := in_any(damaged, record.entries))}
        update_sessions(staging, {key: Update(adopted=page[key].digest, unread=ids) for key, ids in unread.items()})
        turn.keep()
