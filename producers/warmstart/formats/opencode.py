"""opencode's sessions, from `opencode export`, its plugin interface or its database."""

from itertools import groupby

from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.host_text import shell_result
from warmstart.formats.values import Row, count_of, embedded_json, field_at, name_of, row_of, rows_of, word_of
from warmstart.transcript import Transcript

HOST = "opencode"


def recognises(document: Row) -> bool:
    info = row_of(document.get("info"))
    return "messages" in document and "id" in info and "directory" in info


def read(document: Row) -> Transcript:
    info, session = row_of(document["info"]), TranscriptBuilder(HOST)
    # What was undone stays stored until the next prompt.
    undone = field_at(info, "revert", "messageID")
    for message in rows_of(document["messages"]):
        about, parts = row_of(message.get("info")), rows_of(message.get("parts"))
        if undone and about.get("id") == undone:
            break
        times = row_of(about.get("time"))
        session.seen_at(times.get("completed") or times.get("created"))
        if word_of(about.get("role")) == "user":
            # Synthetic parts are attached files, reminders and briefings.
            session.user([part for part in parts if part.get("type") == "text" and not part.get("synthetic")])
        else:
            _add_reply(session, about, parts)
    transcript = session.finish()
    transcript.session_id, transcript.parent_id = name_of(info["id"]), name_of(info.get("parentID"))
    transcript.project = name_of(info["directory"])
    return transcript


def read_record(record: Row, rows: list[Row]) -> Transcript:
    """A row of the database's `session` table, with a row for each part of each of its messages."""
    messages = [
        {"info": row_of(embedded_json(message)) | {"id": key}, "parts": [embedded_json(row["part"]) for row in parts]}
        for (key, message), parts in groupby(rows, lambda row: (row["id"], row["message"]))
    ]
    info = {"id": record["id"], "parentID": record.get("parent_id"), "directory": record.get("directory")}
    return read({"info": info | {"revert": embedded_json(record.get("revert"))}, "messages": messages})


def _add_reply(session: TranscriptBuilder, about: Row, parts: list[Row]) -> None:
    session.model_turn()
    session.folder = name_of(field_at(about, "path", "cwd")) or "."
    tokens = row_of(about.get("tokens"))
    spent = count_of(tokens.get("input"), *row_of(tokens.get("cache")).values())
    session.used(about.get("modelID"), spent, count_of(tokens.get("output"), tokens.get("reasoning")))
    for part in parts:
        if part.get("type") == "step-start":  # early versions kept a whole turn's replies in one message
            session.model_item()
        elif word_of(part.get("type")) == "tool":
            _add_call(session, part, row_of(part.get("state")))
    if error := row_of(about.get("error")):
        session.transcript.status = "aborted" if error.get("name") == "MessageAbortedError" else "faulted"


def _add_call(session: TranscriptBuilder, part: Row, state: Row) -> None:
    call_id = part.get("callID")
    session.call(call_id, part.get("tool"), state.get("input"))
    if word_of(state.get("status")) == "error":
        session.result(call_id, state.get("error"), "failed")
    elif word_of(state.get("status")) == "completed":
        # The exit code is kept beside the output, and never shown to the model.
        text = shell_result(state.get("output"), field_at(state, "metadata", "exit"))
        session.result(call_id, text, None if part.get("tool") == "bash" else "ok")
