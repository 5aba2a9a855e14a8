"""The bodies of the HTTP API. Unknown keys are ignored, so a line of the plain input file can be sent as it is."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct

from warmstart.rendering import INJECT_FORMATS
from warmstart_schemas.events import Name, TaskType, Usage
from warmstart_schemas.items import Fact, Lesson, Template
from warmstart_schemas.terms import Outcome, Reason, Status

if TYPE_CHECKING:
    InjectFormat = str
else:
    InjectFormat = Literal[tuple(INJECT_FORMATS)]

User = Annotated[
    Name | None,
    Meta(description="Whose own items to add. A user's token always gets that user's, and a team's token gets none."),
]


class StartRequest(Struct, frozen=True):
    """What is known of a session as it starts."""

    session_id: Name
    task_type: TaskType | None = None
    prompt: str | None = None
    tools: Annotated[
        list[str | dict[str, Any]] | None,
        Meta(description="The session's tools, as names or a provider's definitions."),
    ] = None
    format: Annotated[InjectFormat | None, Meta(description="The format to give `messages` in.")] = None
    project: Name | None = None
    host: Name | None = None
    user: User = None


class FollowUpRequest(StartRequest, frozen=True, kw_only=True):
    """A later request of the user's, in a session that is running."""

    prompt: str


class StartResponse(Struct, frozen=True):
    """A briefing. It is empty unless `reason` is `served`."""

    reason: Reason
    text: Annotated[str, Meta(description="A labelled block to put in a prompt.")]
    messages: Annotated[
        list[dict[str, Any]] | None,
        Meta(description="Turns to insert after the system messages, in place of `text`. Null without a `format`."),
    ]
    template: Template | None
    lessons: list[Lesson]
    facts: list[Fact]


class SettleRequest(Struct, frozen=True):
    """A session as it stands. Sending it again, grown or not, counts it once."""

    session_id: Name
    messages: Annotated[
        list[Any] | dict[str, Any],
        Meta(description="Messages or log lines in any known format, or a document that holds one session."),
    ]
    outcome: Outcome | None = None
    status: Status | None = None
    task_type: TaskType | None = None
    user: Name | None = None
    parent_id: Name | None = None
    correlation_id: Name | None = None
    host: Name | None = None
    model: Name | None = None
    usage: Usage | None = None
    project: Name | None = None


class HintRequest(Struct, frozen=True):
    """A call that has just failed."""

    tool: Name
    error_text: str
    session_id: Annotated[Name | None, Meta(description="Give it, so that held-out sessions get no hints.")] = None
    user: User = None
    project: Name | None = None


class HintResponse(Struct, frozen=True):
    """The lessons that match the error, if any."""

    text: Annotated[str, Meta(description="A labelled block to append to the call's result.")]
    lessons: list[Lesson]


class ReportRequest(Struct, frozen=True):
    """A session's outcome, before or after it settles."""

    session_id: Name
    outcome: Annotated[Outcome | bool, Meta(description="True is `success`, and false is `failure`.")]


class Accepted(Struct, frozen=True):
    """The event is in the stream, or in the server's spool on its way there."""

    accepted: bool
