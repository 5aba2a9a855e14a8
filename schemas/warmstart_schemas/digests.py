"""What is kept of each session once it is mined. These, the control events and the time decide the index."""

from msgspec import Struct

from warmstart_schemas.drafts import DraftStep
from warmstart_schemas.episodes import Episode
from warmstart_schemas.events import BriefingServed, Timestamp
from warmstart_schemas.terms import MINED_TASK_TYPES, Outcome, Status, Version


class Told(Struct, frozen=True, omit_defaults=True, gc=False):
    """What producers have said of a session. Each value is kept with its event's time, and the latest wins."""

    status: tuple[float, Status] | None = None
    outcome: tuple[float, Outcome] | None = None
    task_type: tuple[float, str] | None = None
    user_key: tuple[float, str] | None = None
    parent_key: tuple[float, str] | None = None
    tokens: tuple[float, int] | None = None


class Work(Struct, frozen=True, array_like=True, gc=False):
    """What was mined from a session's calls and prompt."""

    at: Timestamp
    """When its newest call was first published."""
    mined_with: str
    """A fingerprint of the miner and the settings, so that stale work can be found and mined again."""
    task_type: str
    calls: int
    failed_calls: int
    tokens: int
    """An estimate from the length of the published text."""
    call_keys: bytes
    """Tells a resent call from a new one once the session's events have left the log."""
    actions: tuple[str, ...]
    """What its `ok` calls did."""
    steps: tuple[DraftStep, ...]
    episodes: tuple[Episode, ...]
    prompt: bytes
    """Hashed features of the first user turn."""


class Digest(Struct, frozen=True, omit_defaults=True, kw_only=True, tag_field="type", tag="digest", gc=False):
    """Everything that the index knows of one session."""

    version: Version
    session_id: str
    told: Told = Told()
    served: BriefingServed | None = None
    hinted: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    """The key of every user that it has named, so that any of them can have it forgotten."""
    work: Work | None = None
    """Null until the session first settles."""

    @property
    def outcome(self) -> Outcome:
        """A fault is a failure and an abort is unknown, unless an outcome was told afterwards."""
        told_at, outcome = self.told.outcome or (0.0, "unknown")
        settled_at, status = self.told.status or (0.0, "completed")
        if status == "completed" or outcome == "failure" or (told_at > settled_at and outcome == "success"):
            return outcome
        return "failure" if status == "faulted" else "unknown"

    @property
    def task_type(self) -> str:
        """The type it settled with, else a type of the producer's own that it started with, else the mined one."""
        if self.told.task_type:
            return self.told.task_type[1]
        if self.served and self.served.task_type and self.served.task_type.lower() not in MINED_TASK_TYPES:
            return self.served.task_type.lower()
        return self.work.task_type if self.work else "mixed"

    @property
    def user_key(self) -> str | None:
        return self.told.user_key[1] if self.told.user_key else None

    @property
    def parent_key(self) -> str | None:
        return self.told.parent_key[1] if self.told.parent_key else None


class SessionRecord(Struct, frozen=True, array_like=True, gc=False):
    """A digest as Redis stores it, with what is needed to mine it again."""

    digest: Digest
    entries: tuple[str, ...] = ()
    """The ids of the session's entries in the `events` stream."""
    partial: bool = False
    """Whether some of its events have left the log, so that only the digest knows of them."""
