"""Reads back what was published."""

from warmstart_schemas.wire import decode_event
from warmstart_worker.session.union import union_of


def events_of(space):
    """By session id, in order of arrival."""
    sessions = {}
    for _, fields in space.server.xrange(space.keys.events):
        event = decode_event(fields)
        sessions.setdefault(event.session_id, []).append(event)
    return sessions


def calls_of(events):
    return [seen.call for seen in union_of(events)]
