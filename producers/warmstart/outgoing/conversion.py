"""Turns a transcript into the event that is published for it."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PureWindowsPath

import msgspec
from msgspec.structs import replace

from warmstart.folders import mention_of
from warmstart.formats.values import one_of, strings_in
from warmstart.hosts.projects import is_folder, project_name
from warmstart.outgoing.events import scrub
from warmstart.transcript import Transcript, TranscriptError
from warmstart_schemas.events import Call, SessionSettled, Usage
from warmstart_schemas.limits import MAX_CALLS, MAX_NAME_CHARS
from warmstart_schemas.terms import FORMAT_VERSION, TASK_TYPE, Outcome, Status

# The bound that the schema puts on counts and times.
_LARGEST = 10**10


def to_event(transcript: Transcript, at: float, extra_patterns: tuple[str, ...] = ()) -> SessionSettled:
    """The scrubbed event, with every call numbered. Raises TranscriptError for what a worker would refuse."""
    if not 0 <= at <= _LARGEST:
        raise TranscriptError("the session's time must be in seconds since the Unix epoch")
    event = SessionSettled(
        version=FORMAT_VERSION,
        session_id=_session_id(transcript.session_id),
        at=float(at),
        calls=tuple(transcript.calls),
        user_turns=tuple(transcript.user_turns),
        turn_positions=tuple(transcript.turn_positions),
        folder=transcript.folder or (str(transcript.project) if is_folder(transcript.project) else None),
        sender=transcript.sender,
        status=one_of("status", transcript.status, Status),
        outcome=None if transcript.outcome is None else one_of("outcome", transcript.outcome, Outcome),
        task_type=_task_type(transcript.task_type),
        host=transcript.host,
        model=transcript.model,
        user=transcript.user,
        parent_id=transcript.parent_id,
        correlation_id=transcript.correlation_id,
        usage=_usage(transcript.usage),
        project=project_name(transcript.project),
    )
    event = scrub(event, extra_patterns)
    if len(event.calls) > MAX_CALLS:
        raise TranscriptError(f"the session has {len(event.calls):,} calls, and the limit is {MAX_CALLS:,}")
    return replace(
        event,
        calls=_numbered(event.calls),
        user_turns=event.user_turns[:MAX_CALLS],
        turn_positions=event.turn_positions[:MAX_CALLS],
        folder=event.folder if event.folder and _is_mentioned(event.folder, event.calls) else None,
    )


def _is_mentioned(folder: str, calls: Sequence[Call]) -> bool:
    """A folder's path names its owner. It is published only where the calls give it away already."""
    mention = mention_of(folder)
    return bool(PureWindowsPath(folder).root) and any(
        mention.search(text) for call in calls for text in strings_in(call.arguments)
    )


def _numbered(calls: Sequence[Call]) -> tuple[Call, ...]:
    if len({call.id for call in calls}) == len(calls):
        return tuple([replace(call, position=position, occurrence=0) for position, call in enumerate(calls)])
    seen: Counter[tuple[str, str, bytes]] = Counter()
    numbered = []
    for position, call in enumerate(calls):
        identity = (call.id, call.tool, msgspec.json.encode(call.arguments, order="sorted"))
        numbered.append(replace(call, position=position, occurrence=seen[identity]))
        seen[identity] += 1
    return tuple(numbered)


def _session_id(session_id: object) -> str:
    if session_id is None or session_id == "":
        raise TranscriptError("the session has no id")
    if not isinstance(session_id, str):
        raise TranscriptError(f"the session id must be a string, not {type(session_id).__name__}")
    if len(session_id) > MAX_NAME_CHARS:
        raise TranscriptError(f"the session id has {len(session_id):,} characters, and the limit is {MAX_NAME_CHARS}")
    return session_id


def _task_type(task_type: object) -> str | None:
    if task_type is None:
        return None
    if not isinstance(task_type, str) or not re.fullmatch(TASK_TYPE, task_type):
        raise TranscriptError("the task type must be a letter followed by at most 63 letters, digits, '_', '.' or '-'")
    return task_type.lower()


def _usage(usage: Usage | None) -> Usage | None:
    """A host's odd count is dropped rather than costing the session."""
    if usage and all(type(n) is int and 0 <= n <= _LARGEST for n in (usage.input_tokens, usage.output_tokens)):
        return usage
    return None
