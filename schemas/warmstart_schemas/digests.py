"""What is kept of each session once it is mined. These, the control events and the time decide the index."""

from typing import Any

from msgspec import Struct

from warmstart_schemas.claims import Claim, Episode, Example
from warmstart_schemas.events import BriefingServed, HintServed, Timestamp
from warmstart_schemas.format_2 import DraftStep
from warmstart_schemas.hashing import owner_key
from warmstart_schemas.terms import MINED_TASK_TYPES, Outcome, Status, Version


class Reported(Struct, frozen=True, omit_defaults=True, gc=False):
    """What producers have said of a session. Each value is kept with its event's time, and the latest wins."""

    status: tuple[float, Status] | None = None
    outcome: tuple[float, Outcome] | None = None
    task_type: tuple[float, str] | None = None
    user_key: tuple[float, str] | None = None
    parent_key: tuple[float, str] | None = None
    tokens: tuple[float, int] | None = None
    host: tuple[float, str] | None = None
    project_key: tuple[float, str] | None = None
    user: tuple[float, str] | None = None


class Failure(Struct, frozen=True, array_like=True, gc=False):
    """The calls of one session that failed with one error, whether or not anything can be learnt from it."""

    id: str
    tool: str
    action: str
    """For a shell, the program and subcommand."""
    error: str
    """Its line, with values masked."""
    first_call: int
    calls: int
    tokens: int


class Noticed(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """What is kept of a session for operators alone. No view holds any of it."""

    failures: tuple[Failure, ...] = ()
    corrections: tuple[tuple[int, str], ...] = ()
    """How the user put the agent right, each after the number of calls that came before."""
    tools: tuple[str, ...] = ()
    """Those that it called and that `actions` does not name, such as its shell."""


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
    """What its `ok` calls did, in order of first use if it has `noticed`."""
    format_2_steps: tuple[DraftStep, ...]
    format_1_episodes: tuple[Any, ...]
    """These two are empty once the work has been upgraded."""
    prompt: bytes
    """Hashed words of the first user turn."""
    episodes: tuple[Episode, ...] = ()
    claims: tuple[Claim, ...] = ()
    programs: tuple[str, ...] = ()
    """The programs and modules that it found installed."""
    borrowed: tuple[str, ...] | None = None
    """The uncommon words in all this that reached it from a user, fetched text or a record. Null in format 1."""
    marks: tuple[str, ...] = ()
    """Hashes of calls that only a copy of this conversation can share: its first, and those that met an error."""
    examples: tuple[Example, ...] = ()
    broken: tuple[str, ...] = ()
    """The actions that it found not to work here, whatever was asked of them."""
    noticed: Noticed | None = None


class Digest(Struct, frozen=True, omit_defaults=True, kw_only=True, tag_field="type", tag="digest", gc=False):
    """Everything that the index knows of one session."""

    version: Version
    session_id: str
    told: Reported = Reported()
    served: BriefingServed | None = None
    hinted: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    """The key of every user that it has named, so that any of them can have it forgotten."""
    work: Work | None = None
    """Null until the session first settles."""
    followed: tuple[tuple[str, str], ...] = ()
    """The templates that its later requests were given, each with its owner's key if it has an owner."""
    senders: tuple[str, ...] = ()
    """The `sender` of each of its settled events, or `unnamed` for a trusted one that named no user."""
    latest_hints: tuple[HintServed, ...] = ()
    subagents: tuple[int, int, int] = (0, 0, 0)
    """The failed calls, calls and tokens of all the sessions below it, if it is in an arm of `lift`."""

    @property
    def owner(self) -> str | None:
        """The key of the user whose own work it is. Nobody's, if anyone else could have written a part of it."""
        is_claimed = "unnamed" in self.senders and "trusted" not in self.senders
        is_theirs = len(self.users) == 1 and "team" not in self.senders and not is_claimed
        return owner_key(self.told.user[1]) if is_theirs and self.told.user else None

    @property
    def templates_read(self) -> set[tuple[str, str]]:
        """As `followed`, with the one that it started with."""
        first = self.served if self.served and self.served.reason == "served" else None
        return {*self.followed, *([(first.template_id, first.owner)] if first and first.template_id else ())}

    @property
    def tellings(self) -> list[BriefingServed | HintServed]:
        """Its briefing, if that had something to say, and its latest hints."""
        served = self.served
        is_told = served and (served.reason == "served" or (served.reason == "empty" and served.left_out))
        return [*([served] if served and is_told else ()), *self.latest_hints]

    @property
    def outcome(self) -> Outcome:
        """A fault is a failure and an abort is unknown, unless an outcome was told afterwards."""
        told_at, outcome = self.told.outcome or (0.0, "unknown")
        settled_at, status = self.told.status or (0.0, "completed")
        if status == "completed" or outcome == "failure" or (told_at > settled_at and outcome == "success"):
            return outcome
        return "failure" if status == "faulted" else "unknown"

    @property
    def judged_outcome(self) -> Outcome:
        """The outcome as evidence on a template. A fault, such as a provider's outage, says nothing of its steps."""
        settled_at, status = self.told.status or (0.0, "completed")
        reported_since = self.told.outcome is not None and self.told.outcome[0] > settled_at
        return "unknown" if status == "faulted" and not reported_since else self.outcome

    @property
    def cut_short(self) -> bool:
        return self.told.status is not None and self.told.status[1] != "completed"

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

    @property
    def host(self) -> str:
        return self.told.host[1] if self.told.host else ""

    @property
    def project_key(self) -> str:
        return self.told.project_key[1] if self.told.project_key else ""


class SessionRecord(Struct, frozen=True, array_like=True, gc=False):
    """A digest as Redis stores it, with what is needed to mine it again."""

    digest: Digest
    entries: tuple[str, ...] = ()
    """The ids of the session's entries in the `events` stream."""
    partial: bool = False
    """Whether some of its events have left the log, so that only the digest knows of them."""
