"""Entries that wait for their session to finish resting. They stay pending, so losing this record loses nothing."""

from collections.abc import Mapping

from warmstart_worker.index.connection import server_time, write_essential
from warmstart_worker.index.namespace import Namespace

_KEPT_SECONDS = 600


def start_rests(space: Namespace, seconds_by_session: Mapping[str, float]) -> None:
    if seconds_by_session:
        key, now = space.keys.resting, server_time(space.server)
        ends = (("ZADD", key, now + seconds, session) for session, seconds in seconds_by_session.items())
        write_essential(space.server, ("ZREMRANGEBYSCORE", key, 0, now), *ends, ("EXPIRE", key, _KEPT_SECONDS))


def resting(space: Namespace) -> dict[str, float]:
    """When each resting session's rest ends, by its key."""
    ends = list(space.server.zscan_iter(space.keys.resting))
    now = server_time(space.server) if ends else 0
    return {session.decode(): end for session, end in ends if end > now}


def park(space: Namespace, due_by_entry: Mapping[str, float]) -> None:
    if due_by_entry:
        key = space.keys.parked
        dues = (("ZADD", key, due, entry_id) for entry_id, due in due_by_entry.items())
        write_essential(space.server, *dues, ("EXPIRE", key, _KEPT_SECONDS))


def unpark(space: Namespace, *, early: bool = False) -> list[str]:
    """Takes the entries that are due or, if `early`, all of them."""
    key, until = space.keys.parked, "+inf" if early else server_time(space.server)
    if ids := [entry_id.decode() for entry_id in space.server.zrangebyscore(key, 0, until)]:
        space.server.zrem(key, *ids)
        space.events.renew(ids)
    return ids
