"""Carries out control events. Most take effect through the policy alone; forgetting also has to erase."""

from collections.abc import Collection, Sequence

from warmstart_schemas import control
from warmstart_schemas.wire import InvalidEventError
from warmstart_worker.index.dead_letters import bury, dead_letters, drop
from warmstart_worker.index.namespace import Namespace, decode_control
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.views import mark_users_stale
from warmstart_worker.logs import log
from warmstart_worker.pipeline.ingest import Update, update_sessions
from warmstart_worker.voting.contribution import KIN_OF, SESSIONS_OF_USER

_DOES = control.ItemPinned | control.ItemDeleted | control.ItemEdited | control.ItemApproved
_UNDOES = control.ItemUnpinned | control.ItemRestored | control.WordingRestored | control.ApprovalWithdrawn


def apply_decisions(space: Namespace, entry_ids: Sequence[str]) -> None:
    """Safe to repeat, and acknowledges last."""
    tombstones: set[str] = set()
    users: set[str] = set()
    items: set[str] = set()
    bears_on_all = False
    for entry in space.control.fetch(entry_ids):
        try:
            event = decode_control(entry)
        except InvalidEventError as error:
            log.warning("control.invalid", entry=entry.id, cause=bury(space, entry, str(error), "control").cause)
            continue
        match event:
            case control.SessionForgotten():
                tombstones.add(event.tombstone)
            case control.UserForgotten():
                users.add(event.tombstone)
            case control.TemplateCreated() | control.TemplateKept():
                _drop_lost_templates(space)
            case control.SettingsChanged():
                space.set_state(rescore_wanted=1)
                bears_on_all = True
            case _ if isinstance(event, _DOES | _UNDOES):
                items.add(event.item_id)
    if bears_on_all or items:
        mark_users_stale(space, None if bears_on_all else items)
    if tombstones or users:
        _erase(space, tombstones, users)
    space.mark_stale()
    space.control.acknowledge(entry_ids)


def _erase(space: Namespace, tombstones: Collection[str], users: Collection[str]) -> None:
    # An index being rebuilt goes first: if it is switched in meanwhile, the second pass finds it live.
    for sessions in (Sessions(space, live=False), Sessions(space)):
        # Each of these gets a tombstone of its own, whose turn here then reaches the next generation.
        lists = [*(SESSIONS_OF_USER + user for user in users), *(KIN_OF + key for key in tombstones)]
        keys = [*tombstones, *sorted(key for theirs in sessions.members(lists).values() for key in theirs)]
        update_sessions(sessions, dict.fromkeys(keys, Update()))
        for key in keys:
            space.forget_cursor(key)
    policy = space.policy()
    drop(space, [letter for letter in dead_letters(space) if letter.is_forgotten(policy)])
    _drop_lost_templates(space)


def _drop_lost_templates(space: Namespace) -> None:
    """They hold the words of sessions that have been forgotten."""
    policy = space.policy()
    for entry_id, event in list(space.control_events()):
        if policy.has_lost(event):
            space.control.delete(entry_id)
