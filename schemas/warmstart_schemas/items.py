"""What a namespace has learnt, as clients and operators see it."""

import re
from typing import Any, Final, Literal

from msgspec import Struct

from warmstart_schemas.terms import FORMAT_VERSION, Effect, LessonKind

SLOT: Final = re.compile(r"<\w+>")
TEMPLATE: Final = "template"
LESSON: Final = "lesson"
NOTE: Final = "note"
"""The kind of fact that a person wrote."""


class Step(Struct, frozen=True):
    """One call of a template. What may not be shown, or differs from task to task, is a slot such as `<order_id>`."""

    tool: str
    arguments: dict[str, Any]
    result: str
    effect: Effect
    label: str = ""
    """The call as a briefing's text gives it."""
    needs_type: bool = False
    """It reaches beyond the workspace, so only a session that names the template's task type is given it."""


class Evidence(Struct, frozen=True):
    """What a template's rank is made of."""

    source_successes: int = 0
    source_failures: int = 0
    served_successes: int = 0
    served_failures: int = 0
    mean: float = 0.5
    """The estimated chance of success."""
    calls: float = 0.0
    tokens: int = 0
    """These two are what the request cost its sources, on average."""
    recency: float = 1.0


# Neither `retired` nor `unconfirmed` is served. The second was created from one session, and awaits a pin.
TemplateState = Literal["active", "pinned", "retired", "unconfirmed"]


class Template(Struct, frozen=True, kw_only=True):
    """The calls that did a task's work: one session's as a whole example, or the parts that several share."""

    id: str
    name: str
    description: str
    task_type: str
    steps: list[Step]
    heading: str = ""
    """What a briefing says before the steps."""
    score: float = 0.0
    sources: list[str] = []
    """The ids of the latest source sessions, for operators only. `sessions` counts them all."""
    sessions: int = 0
    usage_count: int = 0
    created_at: str = ""
    state: TemplateState = "active"
    evidence: Evidence = Evidence()
    why: str = ""
    """Why it ranks where it does, for people."""
    version: int = FORMAT_VERSION
    user: str = ""
    """Whose own it is, for operators only. Empty if it is everyone's."""
    awaiting_review: bool = False
    why_held: str = ""

    @property
    def pinned(self) -> bool:
        return self.state == "pinned"


class Lesson(Struct, frozen=True, kw_only=True):
    """An error that recurs across sessions, and what got past it."""

    id: str
    tool: str
    error: str
    """The line that names the error, with each value masked as a `<slot>`."""
    advice: str
    kind: LessonKind | Literal["note"]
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
    is_hint: bool = True
    """False for a warning that adds nothing to its error, and so helps only in advance."""
    heading: str = ""
    """Lessons with the same heading share a line of a briefing, where each is named by its `brief`."""
    brief: str = ""
    """What a briefing says of it, if not its error and advice."""
    fix_key: str = ""
    """Lessons with the same key give the same advice, so a briefing has only one of them."""
    edited: bool = False
    """Whether a person wrote its advice."""
    user: str = ""
    awaiting_review: bool = False
    why_held: str = ""


class Fact(Struct, frozen=True, kw_only=True):
    """Something about the place that takes a few words to say, such as a `command` that works there or a `note`."""

    id: str
    kind: str
    text: str
    sessions: int = 0
    sources: list[str] = []
    last_seen: str = ""
    usage_count: int = 0
    pinned: bool = False
    version: int = FORMAT_VERSION
    tool: str = ""
    error: str = ""
    """With these two it is a hint, for this tool's results that hold this text, and is in no briefing."""
    heading: str = ""
    brief: str = ""
    """These two are as for a lesson."""
    user: str = ""
    awaiting_review: bool = False
    why_held: str = ""


Learnt = Template | Lesson | Fact
