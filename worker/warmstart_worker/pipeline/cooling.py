"""Keeps Redis from growing with sessions: a record that no vote reads follows its events to the archive."""

import math
import time

from warmstart_worker.index.archive import has_archive, open_archive
from warmstart_worker.index.connection import write_essential
from warmstart_worker.index.sampling import sessions_in_use
from warmstart_worker.index.sessions import Change, Sessions
from warmstart_worker.index.streams import BEGINNING, order
from warmstart_worker.logs import log
from warmstart_worker.pipeline.maintenance import Maintenance
from warmstart_worker.pipeline.timing import kept_sessions

_SLACK = 0.1  # of the sessions that are kept. Finding those in use takes a while, so this many must be ready to go
_AT_ONCE = 2000  # a file's worth


def move_cold(sessions: Sessions, turn: Maintenance, seconds: float = math.inf) -> int:
    """Returns how many records it moved. It costs little when there is nothing to do, and can stop at any point."""
    space, server, keys, kept = sessions.space, sessions.space.server, sessions.keys, kept_sessions()
    if (held := server.hlen(keys.sessions)) <= kept or not has_archive(server):
        return 0
    if held <= max(int(server.hget(keys.directory, "in_use") or kept), sessions.left_in_redis) + _SLACK * kept:
        return 0
    if sessions.live and space.is_outdated():  # its records gave the index another share than they would today
        return 0
    open_archive(server)
    in_use, in_stream = sessions_in_use(sessions, kept), space.events.next_id(BEGINNING)
    turn.keep()
    idle = [key for key in sessions.keys_in_redis() if key not in in_use]
    write_essential(server, ("HSET", keys.directory, "in_use", len(in_use)))
    moved, until = 0, time.monotonic() + seconds
    for start in range(0, len(idle), _AT_ONCE):
        changes = [
            Change(one, one.record, goes_cold=True)
            for one in sessions.load(idle[start : start + _AT_ONCE])
            if one.record and not one.cold_id
            # One with an event still in Redis may well be going on.
            if not (in_stream and one.record.entries and order(one.record.entries[-1]) >= order(in_stream))
        ]
        moved += len(changes) - len(sessions.commit(changes, space.policy_at_tip()[0]))
        sessions.cold.flush(turn.keep)
        turn.keep()
        if time.monotonic() > until:
            break
    sessions.left_in_redis = held - moved
    sessions.cold.page_out(turn.keep)
    if server.scard(keys.cold.erased) > _SLACK * kept:  # otherwise the rescore will do it, with fewer files rewritten
        sessions.cold.log.wipe_erased(turn.keep)
    log.info("digests.archived", sessions=moved)
    return moved
