"""What a namespace's control events add up to."""

from collections.abc import Iterable

import msgspec

from warmstart_schemas import control
from warmstart_schemas.settings import Settings
from warmstart_schemas.view import Serving


class Policy(msgspec.Struct):
    """The operators' standing decisions."""

    settings: Settings = Settings()
    created: dict[str, control.TemplateCreated] = {}
    pinned: set[str] = set()
    deleted: set[str] = set()
    notes: dict[str, control.NoteAdded] = {}
    edits: dict[str, str] = {}
    approved: set[tuple[str, str]] = set()
    synced: list[control.BlockSynced] = []
    forgotten_sessions: set[str] = set()
    forgotten_users: set[str] = set()
    reusable_ids: set[str] = set()
    """Of the forgotten sessions, those that only went with their user."""
    epoch: int = 0
    pauses: dict[int, str] = {}
    harmful_epochs: set[int] = set()

    @property
    def pause(self) -> str | None:
        """Why serving is paused, if it is."""
        return self.pauses.get(self.epoch)

    def forgets(self, session: str, user: str | None) -> bool:
        """Whether what this user sends under this session's id is to be erased. Both are given by their keys."""
        is_anothers = bool(user) and session in self.reusable_ids
        return user in self.forgotten_users or (session in self.forgotten_sessions and not is_anothers)

    @property
    def serving(self) -> Serving:
        chosen = self.settings
        return Serving(chosen.budget, chosen.holdout, chosen.shadow, self.pause is not None, self.epoch, chosen.kinds)


def policy_of(events: Iterable[control.ControlEvent]) -> Policy:
    """The same policy for any order or repetition of the events: conflicts go by their own times."""
    policy = Policy()
    for event in sorted(events, key=lambda event: (event.at, msgspec.msgpack.encode(event))):
        match event:
            case control.SettingsChanged():
                policy.settings = event.settings
            case control.TemplateCreated():
                policy.created[event.item_id] = event
                policy.deleted.discard(event.item_id)
            case control.ItemPinned():
                policy.pinned.add(event.item_id)
            case control.ItemUnpinned():
                policy.pinned.discard(event.item_id)
            case control.ItemDeleted():
                policy.deleted.add(event.item_id)
            case control.ItemRestored():
                policy.deleted.discard(event.item_id)
            case control.NoteAdded():
                policy.notes[event.item_id] = event
            case control.ItemEdited():
                policy.edits[event.item_id] = event.text
            case control.ItemApproved():
                policy.approved.add((event.item_id, event.wording))
            case control.BlockSynced():
                policy.synced.append(event)
            case control.SessionForgotten():
                if not event.for_user:
                    policy.reusable_ids.discard(event.tombstone)
                elif event.tombstone not in policy.forgotten_sessions:
                    policy.reusable_ids.add(event.tombstone)
                policy.forgotten_sessions.add(event.tombstone)
            case control.UserForgotten():
                policy.forgotten_users.add(event.tombstone)
            case control.ServingPaused():
                policy.pauses[event.epoch] = event.cause
                if event.harm_shown:
                    policy.harmful_epochs.add(event.epoch)
            case control.ServingResumed():
                policy.epoch = max(policy.epoch, event.epoch)
    policy.pinned -= policy.deleted  # only now, so that a restored item has its pin back
    return policy
