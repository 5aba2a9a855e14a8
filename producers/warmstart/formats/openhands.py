"""OpenHands's events: those of its agent SDK, which have a `kind`, and the earlier actions and observations."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from warmstart.formats.builder import TranscriptBuilder, flag_of, not_empty
from warmstart.formats.host_text import shell_result
from warmstart.formats.values import Row, arguments_of, field_at, name_of, row_of, rows_of, word_of
from warmstart.transcript import Transcript
from warmstart_schemas.terms import Status, Verdict

_EVENT_FILE = re.compile(r"(?:event-)?(\d{1,9})(?:-[\w-]+)?\.json")
# The model fills these in for OpenHands's own use. They are no part of what the tool is asked.
_ANNOTATIONS = ("security_risk", "summary", "thought")
_STATUSES: dict[str, Status] = {"error": "faulted", "stuck": "faulted", "paused": "aborted"}
_FLAGS: dict[str, Verdict] = {"error": "failed", "user_rejected": "denied"}
# Before models called tools, an action had only its own name.
_TOOLS = {"run": "execute_bash", "run_ipython": "execute_ipython_cell", "browse_interactive": "browser"}
_NOT_CALLS = ("message", "system", "recall", "null", "change_agent_state", "condensation", "condensation_request")


def recognises(row: Row) -> bool:
    if word_of(row.get("source")) not in ("agent", "user", "environment") or "id" not in row:
        return False
    is_early = ("action" in row and "args" in row) or ("observation" in row and "extras" in row)
    return is_early or word_of(row.get("kind")).endswith("event")


def read(rows: Iterable[Row]) -> list[Transcript]:
    session, call_ids = TranscriptBuilder("openhands"), dict[str | None, str]()
    for row in rows:
        session.seen_at(row.get("timestamp"))
        action, observation = word_of(row.get("action")), word_of(row.get("observation"))
        if "kind" in row:
            _add_event(session, row)
        elif row.get("source") == "user" and action == "message":
            session.user(field_at(row, "args", "content"))
        elif "action" in row:
            if row.get("source") == "agent" and action not in _NOT_CALLS:
                call_ids[name_of(row.get("id"))] = _add_action(session, row, action)
        elif observation == "agent_state_changed":
            _note_state(session, field_at(row, "extras", "agent_state"))
        elif observation != "null" and (call_id := call_ids.get(name_of(row.get("cause")))):
            text = shell_result(row.get("content"), _exit_code(row_of(row.get("extras"))))
            session.result(call_id, text, _FLAGS.get(observation))
    return not_empty(session.finish())


def _add_event(session: TranscriptBuilder, event: Row) -> None:
    call_id = event.get("tool_call_id")
    match word_of(event.get("kind")):
        case "messageevent" if event.get("source") == "user":
            session.user(field_at(event, "llm_message", "content"))
        case "actionevent":
            session.model_turn(name_of(event.get("llm_response_id")))
            session.call(call_id, event.get("tool_name"), _asked(field_at(event, "tool_call", "arguments")))
        case "observationevent":
            seen = row_of(event.get("observation"))
            text = shell_result(seen.get("content") or seen.get("output") or "", _exit_code(seen))
            flag = flag_of(seen.get("is_error"))
            session.result(call_id, text, None if flag == "ok" and "metadata" in seen else flag)
        case "agenterrorevent":
            session.result(call_id, event.get("error"), "failed")
        case "userrejectobservation":
            session.result(call_id, event.get("rejection_reason"), "denied")
        case "conversationerrorevent":
            session.transcript.status = "faulted"
        case "conversationstateupdateevent" if event.get("key") == "execution_status":
            _note_state(session, event.get("value"))


def _add_action(session: TranscriptBuilder, event: Row, action: str) -> str:
    """Returns the id of the call."""
    origin, arguments = row_of(event.get("tool_call_metadata")), row_of(event.get("args"))
    response, call_id = row_of(origin.get("model_response")), origin.get("tool_call_id")
    session.model_turn(name_of(response.get("id")))
    session.used(response.get("model"))
    # `args` are OpenHands's translation. The model's own are in its response.
    for choice in rows_of(response.get("choices")):
        for call in rows_of(field_at(choice, "message", "tool_calls")):
            if call.get("id") == call_id:
                arguments = field_at(call, "function", "arguments")
    tool = origin.get("function_name") or _TOOLS.get(action, action)
    return session.call(call_id or event.get("id"), tool, _asked(arguments)).id


def _asked(arguments: Any) -> Row:
    return {key: value for key, value in arguments_of(arguments).items() if key not in _ANNOTATIONS}


def _note_state(session: TranscriptBuilder, state: Any) -> None:
    session.transcript.status = _STATUSES.get(word_of(state), session.transcript.status)


def event_files(folder: Path) -> list[Path]:
    """In order, if this is a conversation's `events` folder, where OpenHands keeps a file for each event."""
    if folder.name != "events" or not folder.is_dir():
        return []
    files = [file for file in folder.glob("*.json") if not file.name.startswith(".")]
    numbers = {file: int(found[1]) for file in files if (found := _EVENT_FILE.fullmatch(file.name))}
    if len(numbers) < len(files) or 0 not in numbers.values():
        return []
    return sorted(files, key=numbers.__getitem__)


def _exit_code(fields: Row) -> Any:
    """None for a command that is still running, or never began."""
    code = row_of(fields.get("metadata")).get("exit_code", fields.get("exit_code"))
    return None if name_of(code) == "-1" else code
