"""What a namespace has learnt, as clients and operators see it."""

from typing import Any, Literal

from msgspec import Struct

from warmstart_schemas.terms import FORMAT_VERSION, Effect, LessonKind


class Step(Struct, frozen=True):
    """One call of a template. Its values are named slots, such as `<order_id>`."""

    tool: str
    arguments: dict[str, Any]
    result: str
    effect: Effect
    parallel: bool = False
    """Whether it can share a turn with the step before it."""


class Evidence(Struct, frozen=True):
    """What a template's score is made of."""

    source_successes: int = 0
    source_failures: int = 0
    served_successes: int = 0
    served_failures: int = 0
    typicality: float = 0.0
    recency: float = 1.0
    mean: float = 0.5
    """The estimated chance of success. `spread` is the estimate's standard deviation."""
    spread: float = 0.25


# `retired` did worse than its rival. `unconfirmed` has no step that a second session vouches for. Neither is served.
TemplateState = Literal["active", "pinned", "retired", "unconfirmed"]


class Template(Struct, frozen=True, kw_only=True):
    """Up to ten calls that worked, in order, showing how a kind of task is done."""

    id: str
    name: str
    description: str
    task_type: str
    steps: list[Step]
    score: float = 0.0
    sources: list[str] = []
    """The ids of the latest source sessions. `sessions` counts them all."""
    sessions: int = 0
    usage_count: int = 0
    created_at: str = ""
    state: TemplateState = "active"
    evidence: Evidence = Evidence()
    version: int = FORMAT_VERSION


class Lesson(Struct, frozen=True, kw_only=True):
    """An error that recurs across sessions, and what got past it."""

    id: str
    tool: str
    error: str
    """The line that names the error, with each value masked as a `<slot>`."""
    advice: str
    kind: LessonKind
    action: str = ""
    """What the failing calls did: the tool, or for a shell the program and its subcommand."""
    needs: list[str] = []
    """Other tools that the advice tells the agent to call."""
    adopts: list[str] = []
    """What the advice says to use. It contradicts a lesson of the same tool that has one of these in `drops`."""
    drops: list[str] = []
    fix_rate: float | None = None
    """The share of times that the fix worked, where there is a fix."""
    sessions: int = 0
    sources: list[str] = []
    last_seen: str = ""
    freshness: float = 1.0
    """Falls from 1 towards 0 once the error stops recurring."""
    usage_count: int = 0
    served_successes: int = 0
    served_failures: int = 0
    pinned: bool = False
    version: int = FORMAT_VERSION
