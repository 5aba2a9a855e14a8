"""warmstart's own format: an object with a session's `messages` and what is known about it."""

import re
from math import isnan
from typing import Any

from warmstart.formats.conversation import read_rows
from warmstart.formats.request_logs import bare_request
from warmstart.formats.values import Row, count_of, embedded_json, name_of, one_of, row_of, seconds_of
from warmstart.transcript import Transcript, TranscriptError
from warmstart_schemas.events import Usage
from warmstart_schemas.terms import MINED_TASK_TYPES, TASK_TYPE, Outcome, Status

_NAMES = ("session_id", "user", "parent_id", "correlation_id", "model", "project", "folder")


def recognises(document: Row) -> bool:
    return ("messages" in document or bool(bare_request(document))) and "role" not in document


def read(document: Row) -> Transcript:
    # Exports from databases and data frames keep the list as JSON text.
    messages = bare_request(document) or embedded_json(document["messages"])
    if not isinstance(messages, list | tuple):
        raise TranscriptError("`messages` must be a list")
    given = {key: value for key, value in document.items() if not _is_blank(value)}
    transcript = read_rows(messages, name_of(given.get("host")))
    # Other programs use keys such as `model` and `user` for whole objects. Only the session's id is worth refusing for.
    if "session_id" in given and name_of(given["session_id"]) is None:
        raise TranscriptError("`session_id` must be a string or a number")
    for key in _NAMES:
        setattr(transcript, key, name_of(given.get(key)) or getattr(transcript, key))
    transcript.outcome = one_of("outcome", given["outcome"], Outcome) if "outcome" in given else None
    transcript.status = one_of("status", given.get("status", transcript.status), Status)
    transcript.task_type = _task_type(given["task_type"]) if "task_type" in given else None
    transcript.usage = _usage(row_of(given.get("usage"))) or transcript.usage
    transcript.at = seconds_of(given.get("at")) or transcript.at
    return transcript


def _is_blank(value: Any) -> bool:
    if isinstance(value, float):
        return isnan(value)  # as pandas writes an empty cell
    return value is None or (isinstance(value, str) and not value.strip())


def _task_type(given: Any) -> str:
    task_type = (name_of(given) or "").strip()
    if not re.fullmatch(TASK_TYPE, task_type):
        raise TranscriptError("`task_type` must be a letter followed by at most 63 letters, digits, `_`, `.` or `-`")
    return task_type.lower() if task_type.lower() in MINED_TASK_TYPES else task_type


def _usage(usage: Row) -> Usage | None:
    spent = count_of(usage.get("input_tokens", usage.get("prompt_tokens")))
    made = count_of(usage.get("output_tokens", usage.get("completion_tokens")))
    return Usage(spent, made) if spent or made else None
