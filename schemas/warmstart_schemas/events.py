"""What agents write to a namespace's `events` stream."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from warmstart_schemas.limits import MAX_CALLS, MAX_FOLDER_CHARS, MAX_LEFT_OUT, MAX_NAME_CHARS
from warmstart_schemas.terms import TASK_TYPE, Arm, Effect, Outcome, Reason, Sender, Status, ToolClass, Verdict, Version


def spelt(pattern: str) -> Meta:
    """Text that matches whole. Python's `$` would let a final newline through."""
    return Meta(pattern=f"^{pattern}\\Z")


Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARS)]
Folder = Annotated[str, Meta(max_length=MAX_FOLDER_CHARS)]
TaskType = Annotated[str, spelt(TASK_TYPE)]
ItemId = Annotated[str, spelt("[0-9a-f]{12}"), Meta(description="The id of a template, a lesson or a fact.")]
Owner = Annotated[str, spelt("(?:[0-9a-f]{20})?"), Meta(description="A hash of the user whose own template it is.")]
Count = Annotated[int, Meta(ge=0, le=10**10)]
Checksum = Annotated[Count, Meta(description="CRC-32 of the text that was given. The text is not kept.")]
Share = Annotated[float, Meta(ge=0, le=1)]
# The upper bound catches milliseconds given for seconds.
Timestamp = Annotated[float, Meta(ge=0, le=10**10, description="Seconds since the Unix epoch.")]


class Call(Struct, frozen=True, omit_defaults=True, gc=False):
    """One tool call and its result. It is identified by its id, tool, arguments and occurrence."""

    id: str
    tool: str
    arguments: dict[str, Any] = {}
    result: Annotated[str | None, Meta(description="Null while the call is unanswered.")] = None
    flag: Annotated[Verdict | None, Meta(description="The host's own verdict, where it gives one.")] = None
    occurrence: Annotated[
        Count, Meta(description="How many earlier calls of the session have the same id, tool and arguments.")
    ] = 0
    position: Annotated[
        Count | None, Meta(description="The call's index in the transcript. Defaults to its index in the event.")
    ] = None
    turn: Annotated[
        Count | None, Meta(description="The model turn that made the call, from 0. Parallel calls share one.")
    ] = None
    tool_class: Annotated[ToolClass | None, Meta(description="What the host knows this tool to be.")] = None
    effect: Annotated[Effect | None, Meta(description="What the host knows this tool to do.")] = None
    folder: Annotated[
        Folder | None, Meta(description="Where it ran, if the host says: relative to the session's folder, as `.` is.")
    ] = None
    ran: Annotated[
        tuple[Timestamp, Timestamp] | None,
        Meta(description="When it began and ended. Calls that are alike, and ran at other times, are separate tries."),
    ] = None


class Usage(Struct, frozen=True):
    """Tokens that the whole session has used so far."""

    input_tokens: Count = 0
    output_tokens: Count = 0


class _Event(Struct, frozen=True, omit_defaults=True, kw_only=True, tag_field="type"):
    version: Version
    session_id: Name
    at: Timestamp


class SessionSettled(_Event, frozen=True, kw_only=True, tag="session_settled"):
    """A session came to rest. It may carry all its calls, or only the new and changed ones."""

    calls: Annotated[tuple[Call, ...], Meta(max_length=MAX_CALLS)] = ()
    user_turns: Annotated[tuple[str, ...], Meta(max_length=MAX_CALLS)] = ()
    status: Status = "completed"
    outcome: Outcome | None = None
    task_type: TaskType | None = None
    host: Name | None = None
    model: Name | None = None
    user: Name | None = None
    parent_id: Name | None = None
    correlation_id: Name | None = None
    usage: Usage | None = None
    project: Annotated[Name | None, Meta(description="Commands are served only within their project.")] = None
    turn_positions: Annotated[
        tuple[Count, ...], Meta(max_length=MAX_CALLS, description="For each user turn, how many calls came before it.")
    ] = ()
    folder: Annotated[
        Folder | None, Meta(description="Where the session began. Paths inside it are shown relative to it.")
    ] = None
    sender: Annotated[Sender, Meta(description="Set by `warmstart serve`, whatever the event said.")] = "trusted"


class BriefingServed(_Event, frozen=True, kw_only=True, tag="briefing_served"):
    """A session started. Unless the reason is `served`, the ids name what was withheld."""

    reason: Reason
    arm: Annotated[Arm | None, Meta(description="Null when the session is outside the comparison.")] = None
    holdout: Annotated[Share, Meta(description="The share of sessions being held out.")] = 0.0
    epoch: Annotated[Count, Meta(description="How many times serving had been resumed.")] = 0
    task_type: TaskType | None = None
    template_id: ItemId | None = None
    owner: Owner = ""
    lesson_ids: Annotated[tuple[ItemId, ...], Meta(max_length=50)] = ()
    tokens: Count = 0
    fact_ids: Annotated[tuple[ItemId, ...], Meta(max_length=50, description="Its commands and other facts.")] = ()
    left_out: Annotated[
        tuple[ItemId, ...], Meta(max_length=MAX_LEFT_OUT, description="What was dropped or cut for want of room.")
    ] = ()
    checksum: Checksum = 0


class HintServed(_Event, frozen=True, kw_only=True, tag="hint_served"):
    """A session was given lessons when a call failed, or a template for a later request."""

    lesson_ids: Annotated[tuple[ItemId, ...], Meta(max_length=50)]
    template_id: ItemId | None = None
    owner: Owner = ""
    tokens: Count = 0
    checksum: Checksum = 0


class OutcomeReported(_Event, frozen=True, kw_only=True, tag="outcome_reported"):
    """A session's outcome became known, before or after it settled."""

    outcome: Outcome


Event = SessionSettled | BriefingServed | HintServed | OutcomeReported
