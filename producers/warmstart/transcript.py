"""A session as a reader hands it over: in one shape, but not yet redacted or capped."""

from pathlib import Path

from msgspec import Struct

from warmstart_schemas.events import Call, Usage
from warmstart_schemas.terms import Outcome, Sender, Status


class TranscriptError(ValueError):
    """Input that cannot be read as a transcript, or is past a limit. The message names the cause, never the text."""


class Transcript(Struct, kw_only=True):
    """One session. Calls are in the order they were made, unanswered ones included."""

    session_id: str | None = None
    calls: list[Call] = []
    user_turns: list[str] = []
    turn_positions: list[int] = []
    """For each user turn, how many calls came before it. Empty where the format does not say."""
    status: Status = "completed"
    outcome: Outcome | None = None
    task_type: str | None = None
    host: str | None = None
    model: str | None = None
    user: str | None = None
    parent_id: str | None = None
    correlation_id: str | None = None
    usage: Usage | None = None
    at: float | None = None
    """When the session last changed, in seconds since the Unix epoch."""
    project: str | None = None
    """The folder that the agent worked in, or a name for its project. A folder is published only by name and hash."""
    folder: str | None = None
    """The folder in which the session began, if that is known. A folder given as `project` stands in for it."""
    sender: Sender = "trusted"
    origin: str | None = None
    """The file and line that the session was read from, for messages. It is never published."""


class Problem(Struct, frozen=True):
    """A part of a file that could not be read. It never holds transcript text."""

    path: Path
    line: int | None
    cause: str
    stray: bool = False
    """The whole file is no transcript, which is worth reporting only if someone named it directly."""

    def __str__(self) -> str:
        return f"{place(self.path, self.line)}: {self.cause}"


def place(path: Path, line: int | None) -> str:
    return str(path) if line is None else f"{path}:{line}"
