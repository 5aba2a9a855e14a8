"""warmstart's own format: an object with a session's `messages` and what is known about it."""

import re
from typing import Any, TypeVar

from warmstart.formats.conversation import read_rows
from warmstart.formats.request_logs import bare_request
from warmstart.formats.values import Row, count_of, embedded_json, name_of, row_of, seconds_of, word_of
from warmstart.transcript import Transcript, TranscriptError
from warmstart_schemas.events import Usage
from warmstart_schemas.terms import MINED_TASK_TYPES, TASK_TYPE, Outcome, Status

Word = TypeVar("Word", Outcome, Status)

_OUTCOMES: tuple[Outcome, ...] = ("success", "failure", "unknown")
_STATUSES: tuple[Status, ...] = ("completed", "faulted", "aborted")
_NAMES = ("session_id", "user", "parent_id", "correlation_id", "model", "project", "folder")


def recognises(document: Row) -> bool:
    return ("messages" in document or bool(bare_request(document))) and "role" not in document


def read(document: Row) -> Transcript:
    # Exports from databases and data frames keep the list as JSON text.
    messages = bare_request(document) or embedded_json(document["messages"])
    if not isinstance(messages, list | tuple):
        raise TranscriptError("`messages` must be a list")
    transcript = read_rows(messages, _name(document, "host"))
    for key in _NAMES:
        setattr(transcript, key, _name(document, key) or getattr(transcript, key))
    transcript.outcome = _one_of(document, "outcome", _OUTCOMES) or transcript.outcome
    transcript.status = _one_of(document, "status", _STATUSES) or transcript.status
    transcript.task_type = _task_type(document)
    transcript.usage = _usage(row_of(document.get("usage"))) or transcript.usage
    transcript.at = seconds_of(document.get("at")) or transcript.at
    return transcript


def _is_blank(value: Any) -> bool:
    # pandas writes NaN, the one value unequal to itself, for an empty cell.
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def _name(document: Row, key: str) -> str | None:
    if _is_blank(document.get(key)):
        return None
    name = name_of(document[key])
    # Other programs use keys such as `model` and `user` for whole objects. Only the session's id is worth refusing for.
    if name is None and key == "session_id":
        raise TranscriptError("`session_id` must be a string or a number")
    return name


def _one_of(document: Row, key: str, words: tuple[Word, ...]) -> Word | None:
    if _is_blank(document.get(key)):
        return None
    for word in words:
        if word == word_of(document[key]):
            return word
    raise TranscriptError(f"`{key}` must be one of: {', '.join(words)}")


def _task_type(document: Row) -> str | None:
    if _is_blank(document.get("task_type")):
        return None
    task_type = (name_of(document["task_type"]) or "").strip()
    if not re.fullmatch(TASK_TYPE, task_type):
        raise TranscriptError("`task_type` must be a letter followed by at most 63 letters, digits, `_`, `.` or `-`")
    return task_type.lower() if task_type.lower() in MINED_TASK_TYPES else task_type


def _usage(usage: Row) -> Usage | None:
    spent = count_of(usage.get("input_tokens", usage.get("prompt_tokens")))
    made = count_of(usage.get("output_tokens", usage.get("completion_tokens")))
    return Usage(spent, made) if spent or made else None
