"""Carries out control events. Most take effect through the policy alone; forgetting also has to erase."""

from collections.abc import Collection, Sequence

from warmstart_schemas.control import (
    ApprovalWithdrawn,
    ControlEvent,
    ItemApproved,
    ItemDeleted,
    ItemEdited,
    ItemPinned,
    ItemRestored,
    ItemUnpinned,
    SessionForgotten,
    SettingsChanged,
    TemplateCreated,
    TemplateKept,
    UserForgotten,
    WordingRestored,
)
from warmstart_schemas.wire import InvalidEventError
from warmstart_worker.index.dead_letters import bury, dead_letters, drop
from warmstart_worker.index.namespace import Namespace, decode_control
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.views import mark_users_stale
from warmstart_worker.logs import log
from warmstart_worker.pipeline.ingest import Update, update_sessions
from warmstart_worker.voting.contribution import KIN_OF, SESSIONS_OF_USER

_UNDOES = ItemUnpinned | ItemRestored | WordingRestored | ApprovalWithdrawn
_BEARS_ON_OWN_VIEWS = SettingsChanged | ItemPinned | ItemDeleted | ItemEdited | ItemApproved | _UNDOES


def apply_decisions(space: Namespace, entry_ids: Sequence[str]) -> None:
    """Safe to repeat, and acknowledges last."""
    tombstones: set[str] = set()
    users: set[str] = set()
    decided: list[ControlEvent] = []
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
            case TemplateCreated() | TemplateKept():
                _drop_lost_templates(space)
            case SettingsChanged():
                space.set_state(rescore_wanted=1)
        decided += [event] if isinstance(event, _BEARS_ON_OWN_VIEWS) else []
    if decided:
        # A deleted command leaves every template that has it, so that cannot be told from ids.
        is_of_all = any(isinstance(one, SettingsChanged | ItemDeleted | ItemRestored) for one in decided)
        mark_users_stale(space, None if is_of_all else {getattr(one, "item_id", "") for one in decided})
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
