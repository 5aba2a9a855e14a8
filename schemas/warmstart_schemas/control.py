"""What operators write to a namespace's `control` stream: settings, curation and pauses."""

from typing import Annotated

from msgspec import Meta, Struct

from warmstart_schemas.events import Count, ItemId, Name, TaskType, Timestamp, spelt
from warmstart_schemas.format_2 import DraftStep
from warmstart_schemas.items import Template
from warmstart_schemas.settings import Settings
from warmstart_schemas.terms import Version

MAX_WRITTEN_CHARS = 1000  # of a note, its error, or a lesson's new wording

Tombstone = Annotated[str, spelt("[0-9a-f]{20}"), Meta(description="A hash of the id, never the id.")]
Written = Annotated[str, Meta(min_length=1, max_length=MAX_WRITTEN_CHARS)]


class _Control(Struct, frozen=True, omit_defaults=True, kw_only=True, tag_field="type"):
    version: Version
    at: Timestamp


class SettingsChanged(_Control, frozen=True, kw_only=True, tag="settings_changed"):
    """The namespace's settings were replaced, all at once."""

    settings: Settings


class TemplateCreated(_Control, frozen=True, kw_only=True, tag="template_created"):
    """As `TemplateKept`, from 0.1.0 or 0.2.0."""

    item_id: ItemId
    name: Annotated[str, Meta(min_length=1, max_length=100)]
    description: Annotated[str, Meta(max_length=500)]
    session_id: Name
    task_type: TaskType
    steps: tuple[DraftStep, ...]


class TemplateKept(_Control, frozen=True, kw_only=True, tag="template_kept"):
    """An operator created or pinned a template. This holds the words that they read, so it outlives the log."""

    template: Template
    cues: Annotated[tuple[bytes, ...], Meta(description="The hashed words of prompts that it is for.")] = ()
    is_shared: Annotated[bool, Meta(description="Whether any three of its sources suffice, or it needs all.")] = False
    is_named: Annotated[bool, Meta(description="Whether it was created, and so stays when it is unpinned.")] = False


class ItemPinned(_Control, frozen=True, kw_only=True, tag="item_pinned"):
    """A template or lesson goes first from now on."""

    item_id: ItemId
    vouches: bool = True
    """Whether it approves a lesson's fix too. Up to format 2 it did, since whoever pinned a lesson had read its fix."""


class ItemUnpinned(_Control, frozen=True, kw_only=True, tag="item_unpinned"):
    """A template or lesson is ranked by its evidence again."""

    item_id: ItemId


class ItemDeleted(_Control, frozen=True, kw_only=True, tag="item_deleted"):
    """A template or lesson was withdrawn, and is not learnt again."""

    item_id: ItemId
    words: Annotated[bytes, Meta(description="Hashes by which a template is known again if its id changes.")] = b""


class ItemRestored(_Control, frozen=True, kw_only=True, tag="item_restored"):
    """A deletion was taken back. An item that was pinned is pinned again."""

    item_id: ItemId


class NoteAdded(_Control, frozen=True, kw_only=True, tag="note_added"):
    """A person wrote something for every briefing or, with a tool and an error, a hint for that error."""

    item_id: ItemId
    text: Written
    tool: Annotated[str, Meta(max_length=200)] = ""
    error: Annotated[str, Meta(max_length=MAX_WRITTEN_CHARS)] = ""


class ItemEdited(_Control, frozen=True, kw_only=True, tag="item_edited"):
    """A person reworded a lesson or a note."""

    item_id: ItemId
    text: Written


class ItemApproved(_Control, frozen=True, kw_only=True, tag="item_approved"):
    """A mined item may be served under review, for as long as it says what it said when it was approved."""

    item_id: ItemId
    wording: Annotated[str, spelt("[0-9a-f]{20}"), Meta(description="A hash, so that the words can be forgotten.")]


class ApprovalWithdrawn(_Control, frozen=True, kw_only=True, tag="approval_withdrawn"):
    """An item waits for review again, whichever of its wordings were approved."""

    item_id: ItemId


class WordingRestored(_Control, frozen=True, kw_only=True, tag="wording_restored"):
    """A lesson has its mined advice again."""

    item_id: ItemId


class BlockSynced(_Control, frozen=True, kw_only=True, tag="block_synced"):
    """A file that agents read holds these items from now on, so sessions know them without being briefed."""

    file: Annotated[str, Meta(max_length=64, description="A hash of its place in the project.")]
    project: Annotated[str, Meta(max_length=64, description="A hash of the project's name, if it has one.")] = ""
    item_ids: tuple[ItemId, ...] = ()


class SessionForgotten(_Control, frozen=True, kw_only=True, tag="session_forgotten"):
    """A session was erased, along with anything of it that arrives later."""

    tombstone: Tombstone
    for_user: Annotated[bool, Meta(description="Whether it went with its user, so that others may use the id.")] = False


class UserForgotten(_Control, frozen=True, kw_only=True, tag="user_forgotten"):
    """A user's sessions were erased, along with any that arrive later."""

    tombstone: Tombstone


class ServingPaused(_Control, frozen=True, kw_only=True, tag="serving_paused"):
    """Serving stopped for the rest of an epoch."""

    epoch: Count
    cause: str
    harm_shown: Annotated[bool, Meta(description="Whether the comparison with the holdout caused it.")] = False


class ServingResumed(_Control, frozen=True, kw_only=True, tag="serving_resumed"):
    """A new epoch began: serving is on, and the comparison with the holdout starts afresh."""

    epoch: Count


ControlEvent = (
    SettingsChanged
    | TemplateCreated
    | TemplateKept
    | ItemPinned
    | ItemUnpinned
    | ItemDeleted
    | ItemRestored
    | NoteAdded
    | ItemEdited
    | ItemApproved
    | ApprovalWithdrawn
    | WordingRestored
    | BlockSynced
    | SessionForgotten
    | UserForgotten
    | ServingPaused
    | ServingResumed
)
