"""What a namespace's control events add up to."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from warmstart_schemas import control
from warmstart_schemas.hashing import session_key, stable_hash
from warmstart_schemas.items import Learnt, Lesson, Template
from warmstart_schemas.settings import Settings
from warmstart_schemas.thresholds import QUORUM
from warmstart_schemas.view import Serving


class Policy(msgspec.Struct):
    """The operators' standing decisions."""

    settings: Settings = Settings()
    kept: dict[str, control.TemplateKept] = {}
    pinned: set[str] = set()
    vouched_by_pin: set[str] = set()
    deleted: set[str] = set()
    deleted_words: dict[str, bytes] = {}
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

    def has_lost(self, event: object) -> bool:
        """Whether it is a kept template, and too many of the sessions that it rests on have been forgotten."""
        if isinstance(event, control.TemplateCreated):
            return session_key(event.session_id) in self.forgotten_sessions
        if not isinstance(event, control.TemplateKept):
            return False
        sources = event.template.sources
        left = sum(session_key(one) not in self.forgotten_sessions for one in sources)
        return left < (min(QUORUM, len(sources)) if event.is_shared else len(sources))

    def kept_templates(self) -> list[control.TemplateKept]:
        """Those that stand, newest first."""
        wanted = (
            one
            for key, one in reversed(self.kept.items())
            if (one.is_named or key in self.pinned) and key not in self.deleted
        )
        return [one for one in wanted if not self.has_lost(one)]

    @property
    def serving(self) -> Serving:
        chosen = self.settings
        return Serving(chosen.budget, chosen.holdout, chosen.shadow, self.pause is not None, self.epoch, chosen.kinds)


def wording_of(item: Learnt) -> str:
    """A hash of what an item tells an agent. Counts, scores and pins do not change it."""
    said: object
    if isinstance(item, Template):
        said = [(step.tool, step.arguments, step.result, step.label) for step in item.steps]
    else:
        said = (item.tool, item.action, item.error, item.advice) if isinstance(item, Lesson) else item.text
    return stable_hash(msgspec.json.encode(said, order="sorted").decode(), 20)


def policy_of(events: Iterable[control.ControlEvent]) -> Policy:
    """The same policy for any order or repetition of the events: conflicts go by their own times."""
    policy = Policy()
    for event in sorted(events, key=lambda event: (event.at, msgspec.msgpack.encode(event))):
        match event:
            case control.SettingsChanged():
                policy.settings = event.settings
            case control.TemplateKept():
                was = policy.kept.pop(event.template.id, event)
                policy.kept[event.template.id] = replace(event, is_named=event.is_named or was.is_named)
                policy.deleted.discard(event.template.id)
            case control.ItemPinned():
                policy.pinned.add(event.item_id)
                policy.vouched_by_pin |= {event.item_id} if event.vouches else set()
            case control.ItemUnpinned():
                policy.pinned.discard(event.item_id)
                policy.vouched_by_pin.discard(event.item_id)
            case control.ItemDeleted():
                policy.deleted.add(event.item_id)
                policy.deleted_words[event.item_id] = event.words
            case control.ItemRestored():
                policy.deleted.discard(event.item_id)
            case control.NoteAdded():
                policy.notes[event.item_id] = event
            case control.ItemEdited():
                policy.edits[event.item_id] = event.text
            case control.ItemApproved():
                policy.approved.add((event.item_id, event.wording))
            case control.ApprovalWithdrawn():
                policy.approved = {approval for approval in policy.approved if approval[0] != event.item_id}
            case control.WordingRestored():
                policy.edits.pop(event.item_id, None)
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
    policy.deleted_words = {
        one: words for one, words in policy.deleted_words.items() if words and one in policy.deleted
    }
    return policy
