"""OpenHands's events: those of its agent SDK, which have a `kind`, and the earlier actions and observations."""

import re
from pathlib import Path
from typing import Any

from warmstart.formats.builder import TranscriptBuilder, flag_of
from warmstart.formats.host_text import shell_result
from warmstart.formats.values import Row, arguments_of, name_of, result_text, row_of, rows_of, word_of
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


class OpenHandsLog:
    def __init__(self) -> None:
        self._session = TranscriptBuilder("openhands")
        self._call_ids: dict[str | None, str] = {}

    @staticmethod
    def recognises(row: Row) -> bool:
        if word_of(row.get("source")) not in ("agent", "user", "environment") or "id" not in row:
            return False
        is_early = ("action" in row and "args" in row) or ("observation" in row and "extras" in row)
        return is_early or word_of(row.get("kind")).endswith("event")

    def add(self, row: Row) -> None:
        self._session.seen_at(row.get("timestamp"))
        if "kind" in row:
            self._add_event(row)
        elif "action" in row:
            self._add_action(row, word_of(row["action"]))
        else:
            self._add_observation(row, word_of(row.get("observation")))

    def finish(self) -> list[Transcript]:
        transcript = self._session.finish()
        return [transcript] if transcript.calls or transcript.user_turns else []

    def _add_event(self, event: Row) -> None:
        session, call_id = self._session, event.get("tool_call_id")
        match word_of(event.get("kind")):
            case "messageevent" if event.get("source") == "user":
                session.user(row_of(event.get("llm_message")).get("content"))
            case "actionevent":
                session.model_turn(name_of(event.get("llm_response_id")))
                self._call(call_id, event.get("tool_name"), row_of(event.get("tool_call")).get("arguments"))
            case "observationevent":
                seen = row_of(event.get("observation"))
                text = result_text(seen.get("content") or seen.get("output") or "")
                code = _exit_code(seen)
                flag = flag_of(seen.get("is_error"))
                session.result(call_id, shell_result(text, code), None if flag == "ok" and "metadata" in seen else flag)
            case "agenterrorevent":
                session.result(call_id, event.get("error"), "failed")
            case "userrejectobservation":
                session.result(call_id, event.get("rejection_reason"), "denied")
            case "conversationerrorevent":
                session.transcript.status = "faulted"
            case "conversationstateupdateevent" if event.get("key") == "execution_status":
                self._note_state(event.get("value"))

    def _add_action(self, event: Row, action: str) -> None:
        session = self._session
        arguments: Any = row_of(event.get("args"))
        if event.get("source") == "user" and action == "message":
            session.user(arguments.get("content"))
        if event.get("source") != "agent" or action in _NOT_CALLS:
            return
        origin = row_of(event.get("tool_call_metadata"))
        response, call_id = row_of(origin.get("model_response")), origin.get("tool_call_id")
        session.model_turn(name_of(response.get("id")))
        session.used(response.get("model"))
        # `args` are OpenHands's translation. The model's own are in its response.
        for choice in rows_of(response.get("choices")):
            for call in rows_of(row_of(choice.get("message")).get("tool_calls")):
                if call.get("id") == call_id:
                    arguments = row_of(call.get("function")).get("arguments")
        tool = origin.get("function_name") or _TOOLS.get(action, action)
        self._call_ids[name_of(event.get("id"))] = self._call(call_id or event.get("id"), tool, arguments)

    def _add_observation(self, event: Row, kind: str) -> None:
        extras = row_of(event.get("extras"))
        if kind == "agent_state_changed":
            self._note_state(extras.get("agent_state"))
        elif kind != "null" and (call_id := self._call_ids.get(name_of(event.get("cause")))):
            text = shell_result(result_text(event.get("content")), _exit_code(extras))
            self._session.result(call_id, text, _FLAGS.get(kind))

    def _call(self, call_id: Any, tool: Any, arguments: Any) -> str:
        asked = {key: value for key, value in arguments_of(arguments).items() if key not in _ANNOTATIONS}
        return self._session.call(call_id, tool, asked).id

    def _note_state(self, state: Any) -> None:
        self._session.transcript.status = _STATUSES.get(word_of(state), self._session.transcript.status)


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
    return None if code == -1 else code
