"""Hermes Agent: its messages, and a session as `state.db`, an export or a session log holds it."""

import re
from collections.abc import Iterable, Iterator

from warmstart.formats import openai_chat
from warmstart.formats.builder import TranscriptBuilder, keep_calls, set_result
from warmstart.formats.values import (
    Row,
    count_of,
    embedded_json,
    name_of,
    result_text,
    row_of,
    rows_of,
    strings_in,
    truth_of,
    word_of,
)
from warmstart.transcript import Transcript
from warmstart_schemas.terms import Status

SESSION_ID = re.compile(r"\d{8}_\d{6}_[0-9a-f]{6,}")

_STRUCTURED = "\0json:"
_SHORTENED = "...[truncated]"
_CANCELLED = ("[Tool execution cancelled", "[Tool execution skipped", '{"error": "Tool execution cancelled')
_SUMMARIES = ("[CONTEXT", "[PRIOR CONTEXT")
_LONGEST_SUMMARY = 400


def marks(message: Row) -> bool:
    """Whether a chat message has fields that only Hermes adds."""
    return "_db_persisted" in message or "api_content" in message or message.get("role") == "session_meta"


def recognises(document: Row) -> bool:
    is_export = "id" in document and "source" in document and "started_at" in document
    is_log = "session_start" in document and "platform" in document
    return isinstance(document.get("messages"), list) and (is_export or is_log)


def read(record: Row, rows: Iterable[Row]) -> Transcript:
    session = TranscriptBuilder("hermes")
    last: Row = {}
    for message in _without_copies(map(_decoded, filter(_is_kept, rows))):
        if (role := word_of(message.get("role"))) in ("user", "assistant", "tool"):
            openai_chat.add(session, message, role)
            session.seen_at(message.get("timestamp"))
            last = message
    spent = count_of(*(record.get(f"{kind}_tokens") for kind in ("input", "cache_read", "cache_write")))
    session.used(record.get("model"), spent, count_of(record.get("output_tokens")))
    if session.transcript.at is None:
        session.seen_at(record.get("last_updated") or record.get("started_at"))
    transcript = tidied(session.finish())
    transcript.session_id = name_of(record.get("session_id") or record.get("id"))
    transcript.parent_id = name_of(record.get("parent_session_id"))
    transcript.user = name_of(record.get("user_id"))
    transcript.project = name_of(record.get("cwd"))
    # Older versions end a session in mid-turn to compact it, and go on in a child.
    if last and record.get("end_reason") != "compression":
        transcript.status = _status(last)
    return transcript


def tidied(transcript: Transcript) -> Transcript:
    """Undoes what compaction did to calls, and flags those that were cancelled."""
    # A call whose arguments were shortened would be taken for a new one, beside the whole one published earlier.
    keep_calls(transcript, lambda call: not any(text.endswith(_SHORTENED) for text in strings_in(call.arguments)))
    for call in transcript.calls:
        result = call.result or ""
        if result.startswith(_CANCELLED):
            set_result(call, result, "denied")
        elif result.startswith("[Orphan recovery"):
            set_result(call, result, "unknown")
        elif result.startswith((f"[{call.tool}]", "[screenshot removed")) and len(result) <= _LONGEST_SUMMARY:
            set_result(call, None, None)
    return transcript


def _status(last: Row) -> Status:
    """Hermes records no fault. It shows as a prompt or a result that the model never answered."""
    if last.get("tool_calls") or result_text(last.get("content")).startswith((*_CANCELLED, "Operation interrupted")):
        return "aborted"
    return "completed" if word_of(last.get("role")) == "assistant" else "faulted"


def _is_kept(row: Row) -> bool:
    """Inactive rows were compacted, and still happened, or rewound, and were taken back."""
    return truth_of(row.get("active")) is not False or bool(truth_of(row.get("compacted")))


def _decoded(row: Row) -> Row:
    content = row.get("content")
    if isinstance(content, str) and content.startswith(_STRUCTURED):
        content = embedded_json(content.removeprefix(_STRUCTURED))
    if row_of(content).get("_multimodal"):
        content = row_of(content).get("content")
    return {**row, "content": content, "tool_calls": rows_of(embedded_json(row.get("tool_calls")))}


def _without_copies(messages: Iterable[Row]) -> Iterator[Row]:
    """Compaction inserts the messages that it keeps a second time. A copied result then finds no call waiting.

    A user may say the same thing twice, so a prompt is a copy only where no new call parts it from a compaction.
    """
    compacted: set[str] = set()
    stretch: list[tuple[Row, bool]] = []
    has_copies = False
    for message in messages:
        calls = {_call_key(call): call for call in message["tool_calls"]}
        new = [call for key, call in calls.items() if key not in compacted]
        prompt = repr(message["content"]) if word_of(message.get("role")) == "user" else None
        has_copies |= len(new) < len(calls) or result_text(message["content"]).startswith(_SUMMARIES)
        stretch.append(({**message, "tool_calls": new} if compacted else message, prompt in compacted))
        if new:
            yield from (held for held, is_repeat in stretch if not (is_repeat and has_copies))
            stretch, has_copies = [], False
        if truth_of(message.get("compacted")):
            compacted.update(calls, [prompt] if prompt else [])
    yield from (held for held, is_repeat in stretch if not (is_repeat and has_copies))


def _call_key(call: Row) -> str:
    # Some providers repeat ids, so an id alone does not make a copy.
    function = row_of(call.get("function"))
    return repr((call.get("id"), function.get("name"), embedded_json(function.get("arguments"))))
