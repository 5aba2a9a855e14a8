"""Gemini CLI's chat files: a log of changes to a list of messages, or in early versions the list itself."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from warmstart.formats.builder import TranscriptBuilder, not_empty
from warmstart.formats.host_text import shell_result, without_blocks
from warmstart.formats.values import Row, count_of, field_at, name_of, result_text, row_of, rows_of, word_of
from warmstart.transcript import Transcript
from warmstart_schemas.terms import Verdict

HOST = "gemini-cli"

_SHELL = "run_shell_command"
_SUBAGENTS_LAST_TOOL = "complete_task"
_OWN_COMMAND = re.compile(r"/[a-z-]+(?:\s|$)")
_SHELL_NOTE = re.compile(r"(Exit Code|Signal|Background PIDs|Process Group PGID): (.{1,200})")
_FLAGS: dict[str, Verdict] = {"success": "ok", "error": "failed", "cancelled": "denied"}


def recognises(row: Row) -> bool:
    return "sessionId" in row and "projectHash" in row


def read(rows: Iterable[Row]) -> list[Transcript]:
    """A message is written again whenever it grows. Patches are not applied: they shorten or drop what was said."""
    session, messages = TranscriptBuilder(HOST), dict[str | None, Row]()
    for row in rows:
        if "$rewindTo" in row:
            target = name_of(row["$rewindTo"])
            while messages and messages.popitem()[0] != target:
                pass
        elif "id" in row:
            messages[name_of(row["id"])] = row
        else:
            header = row_of(row.get("$set")) or row
            session.transcript.session_id = session.transcript.session_id or name_of(header.get("sessionId"))
            for message in rows_of(header.get("messages")):
                messages.setdefault(name_of(message.get("id")), message)
    session.folder = "."  # Every command starts in the project's folder.
    for message in messages.values():
        session.seen_at(message.get("timestamp"))
        match word_of(message.get("type")):
            case "user":
                _add_user_message(session, message)
            case "gemini":
                _add_reply(session, message)
            case "info" if result_text(message.get("content")).startswith("Request cancelled"):
                session.transcript.status = "aborted"
            case "error":
                session.transcript.status = "faulted"
    return not_empty(session.finish())


def locate(transcript: Transcript, path: Path) -> None:
    """Adds what only the file's place tells: it is `chats/FILE`, or for a subagent `chats/PARENT/FILE`."""
    chats = path.absolute().parent
    if chats.name != "chats" and chats.parent.name == "chats":
        transcript.parent_id, chats = name_of(chats.name), chats.parent
    with suppress(OSError, ValueError):
        transcript.project = (chats.parent / ".project_root").read_text("utf-8-sig").strip() or None


def subagent_files(path: Path, session_id: str) -> list[Path]:
    return sorted((path.parent / Path(session_id).name).glob("*.jsonl")) if Path(session_id).name else []


def hooked_output(tool: str, response: Any) -> str:
    """A result as an `AfterTool` hook is given it, in the form that it has in a session."""
    return _tool_output(tool, field_at(response, "error", "message") or field_at(response, "llmContent"))


def _tool_output(tool: Any, content: Any) -> str:
    """A result without what Gemini CLI and hooks put around it."""
    text = without_blocks(result_text(content), "hook_context").strip()
    if text.startswith("<untrusted_context>"):
        text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    if tool != _SHELL or not text.startswith("Output: "):
        return text
    lines, notes = text.removeprefix("Output: ").split("\n"), dict[str, str]()
    while len(lines) > 1 and (note := _SHELL_NOTE.fullmatch(lines[-1])) and note[1] not in notes:
        notes[note[1]] = note[2]
        lines.pop()
    if "Signal" in notes:
        return text
    # The exit code is stated only when it is not 0.
    return shell_result("" if lines == ["(empty)"] else "\n".join(lines), notes.get("Exit Code", 0))


def _add_user_message(session: TranscriptBuilder, message: Row) -> None:
    content, transcript = message.get("displayContent") or message.get("content"), session.transcript
    if not _OWN_COMMAND.match(result_text(content)):
        session.user(content)
    # Without a terminal, the only trace of a model's error is that results go unanswered.
    if transcript.calls and any("functionResponse" in part for part in rows_of(content)):
        last = transcript.calls[-1]
        if last.tool != _SUBAGENTS_LAST_TOOL:
            transcript.status = "aborted" if last.flag == "denied" else "faulted"


def _add_reply(session: TranscriptBuilder, message: Row) -> None:
    session.model_turn()
    tokens = row_of(message.get("tokens"))
    session.used(message.get("model"), tokens.get("input"), count_of(tokens.get("output"), tokens.get("thoughts")))
    for call in rows_of(message.get("toolCalls")):
        tool, flag = call.get("name"), _FLAGS.get(word_of(call.get("status")))
        session.call(call.get("id"), tool, call.get("args"))
        answers = (row_of(field_at(part, "functionResponse", "response")) for part in rows_of(call.get("result")))
        answer = next(filter(None, answers), {})
        if answer or flag:
            text = _tool_output(tool, answer.get("error") or answer.get("output"))
            # The shell tool succeeds whenever its command could be started.
            flag = None if flag == "ok" and tool == _SHELL else flag
            session.result(call.get("id"), text, flag)
