"""loom-agent: the `AgentEvent`s of 0.0.3, the events of 0.8, and the file of its `FileSessionStore`."""

from collections.abc import Iterable

from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.messages import add_message
from warmstart.formats.values import Row, field_at, name_of, row_of, truth_of, word_of
from warmstart.transcript import Transcript
from warmstart_schemas.terms import Status

ENDINGS: dict[str, Status] = {
    "agent_finish": "completed",
    "max_iterations_reached": "faulted",
    "error": "faulted",
    "execution_cancelled": "aborted",
}
_RUN_STATES: dict[str, Status] = {"failed": "faulted", "cancelled": "aborted"}
_AGENT_EVENTS = ("iteration_start", "llm_start", "tool_execution_start", "agent_finish", "max_iterations_reached")


def recognises(row: Row) -> bool:
    is_agent_event = word_of(row.get("type")) in _AGENT_EVENTS or {"type", "tool_call", "tool_result"} <= row.keys()
    return is_agent_event or _event_name(row) is not None


def read(session: TranscriptBuilder, rows: Iterable[Row]) -> list[Transcript]:
    """Events may be mixed with chat messages, since those of 0.0.3 do not hold the prompt. `session` has the first."""
    session.transcript.host = session.transcript.host or "loom"
    named: dict[str, TranscriptBuilder] = {}
    for row in rows:
        if name := _event_name(row):
            # Tool events name no session: they belong to the run that started last.
            if session_id := name_of(row.get("session_id")):
                session = named.setdefault(session_id, TranscriptBuilder("loom") if named else session)
                session.transcript.session_id = session_id
            _add_event(session, row, name)
        elif not add_message(session, row):
            _add_agent_event(session, row)
        session.seen_at(row.get("timestamp"))
    return [one.finish() for one in named.values() or [session]]


def _add_event(session: TranscriptBuilder, event: Row, name: str) -> None:
    if name == "before_run":
        session.user(event["prompt"])
    elif name == "before_tool":
        session.model_item()
        session.call(event["tool_call_id"], event["tool_name"], event["arguments"])
    elif name == "after_tool":
        # `success` says only that the tool raised nothing. The `tool_result` twin finds no call waiting.
        failed = truth_of(event["success"]) is False
        session.result(event["tool_call_id"], event["result"], "failed" if failed else None)
    else:
        status = word_of(field_at(event, "result", "status"))
        succeeded = truth_of(event.get("success", status in ("", "success")))
        session.transcript.status = "completed" if succeeded else _RUN_STATES.get(status, "faulted")


def _event_name(event: Row) -> str | None:
    """0.8 gives its handlers bare keyword arguments, so an event is known by its fields."""
    if "tool_call_id" in event and "tool_name" in event:
        if "success" in event and "result" in event:
            return "after_tool"
        return "before_tool" if "arguments" in event else None
    if "run_id" in event and "session_id" in event and "prompt" in event:
        return "after_run" if "result" in event else "before_run"
    return None


def _add_agent_event(session: TranscriptBuilder, event: Row) -> None:
    # Unset fields hold bound methods, so only the type says which to read.
    kind = word_of(event.get("type"))
    if kind == "llm_start":
        session.model_turn()
    elif kind == "tool_execution_start":
        call = row_of(event.get("tool_call"))
        session.model_item()
        session.call(call.get("id"), call.get("name"), call.get("arguments"))
    elif kind in ("tool_result", "tool_error"):
        result = row_of(event.get("tool_result"))
        # Tools such as `python_repl` report a failure only in their text, so an unset flag proves nothing.
        failed = kind == "tool_error" or truth_of(result.get("is_error"))
        session.result(result.get("tool_call_id"), result.get("content"), "failed" if failed else None)
    elif kind in ENDINGS:
        session.transcript.status = ENDINGS[kind]


def is_store(document: Row) -> bool:
    return isinstance(document.get("runs"), dict) and isinstance(document.get("sessions"), dict)


def read_store(document: Row) -> list[Transcript]:
    """The store keeps prompts and how runs ended, but no calls."""
    sessions: dict[str | None, TranscriptBuilder] = {}
    for run in sorted(map(row_of, document["runs"].values()), key=lambda run: name_of(run.get("created_at")) or ""):
        session_id = name_of(run.get("session_id"))
        session = sessions.setdefault(session_id, TranscriptBuilder("loom"))
        session.user(field_at(run, "metadata", "prompt"))
        session.seen_at(run.get("updated_at"))
        session.transcript.session_id = session_id
        session.transcript.status = _RUN_STATES.get(word_of(run.get("state")), "completed")
    return [session.finish() for session in sessions.values()]
