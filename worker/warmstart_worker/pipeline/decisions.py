"""Carries out control events. Most take effect through the policy alone; forgetting also has to erase."""

from collections.abc import Collection, Sequence

from warmstart_schemas.control import SessionForgotten, SettingsChanged, TemplateCreated, UserForgotten
from warmstart_schemas.hashing import session_key
from warmstart_schemas.wire import InvalidEventError
from warmstart_worker.index.dead_letters import bury, dead_letters, drop
from warmstart_worker.index.namespace import Namespace, decode_control
from warmstart_worker.index.postings import Postings
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.logs import log
from warmstart_worker.pipeline.ingest import Update, update_sessions
from warmstart_worker.voting.contribution import KIN_OF, SESSIONS_OF_USER


def apply_decisions(space: Namespace, entry_ids: Sequence[str]) -> None:
    """Safe to repeat, and acknowledges last."""
    tombstones: set[str] = set()
    users: set[str] = set()
    for entry in space.control.fetch(entry_ids):
        try:
            event = decode_control(entry)
        except InvalidEventError as error:
            log.warning("control.invalid", entry=entry.id, cause=bury(space, entry, str(error), "control").cause)
            continue
        match event:
            case SessionForgotten():
                tombstones.add(event.tombstone)
            case UserForgotten():
                users.add(event.tombstone)
            case TemplateCreated() if session_key(event.session_id) in space.policy().forgotten_sessions:
                tombstones.add(session_key(event.session_id))
            case SettingsChanged():
                space.set_state(rescore_wanted=1)
    if tombstones or users:
        _erase(space, tombstones, users)
    space.mark_stale()
    space.control.acknowledge(entry_ids)


def _erase(space: Namespace, tombstones: Collection[str], users: Collection[str]) -> None:
    # An index being rebuilt goes first: if it is switched in meanwhile, the second pass finds it live.
    for sessions in (Sessions(space, live=False), Sessions(space)):
        postings = Postings(space.server, sessions.keys)
        # Each of these gets a tombstone of its own, whose turn here then reaches the next generation.
        lists = [*(SESSIONS_OF_USER + user for user in users), *(KIN_OF + key for key in tombstones)]
        theirs = [posting.session_key for name in lists for posting in postings.newest_first(name)]
        keys = [*tombstones, *theirs]
        update_sessions(sessions, dict.fromkeys(keys, Update()))
        for key in keys:
            space.forget_cursor(key)
    policy = space.policy()
    drop(space, [letter for letter in dead_letters(space) if letter.is_forgotten(policy)])
    for entry_id, event in list(space.control_events()):
        if isinstance(event, TemplateCreated) and session_key(event.session_id) in policy.forgotten_sessions:
            space.control.delete(entry_id)
