"""Claude Code's session files and its `stream-json` output."""

import re
from collections.abc import Iterable

from warmstart.formats import content_blocks
from warmstart.formats.builder import TranscriptBuilder, not_empty, set_result
from warmstart.formats.host_text import without_blocks
from warmstart.formats.values import Row, count_of, field_at, name_of, row_of, rows_of, texts_of, word_of
from warmstart.transcript import Transcript
from warmstart_schemas.events import Usage

# Agents that Claude Code starts for itself. They replay their parent's conversation, which would then count twice.
_HOUSEKEEPING_AGENTS = ("acompact-", "aprompt_suggestion-", "aside_question-")

_SLASH_COMMAND = re.compile(
    r"<command-message>[^<]*</command-message>\s*<command-name>(/[^<]*)</command-name>\s*(?:<command-args>|$)"
)
_ROWS = ("user", "assistant", "result", "system", "attachment")


def recognises(row: Row) -> bool:
    kind = word_of(row.get("type"))
    if kind == "system":
        return row.get("subtype") == "init" and "session_id" in row
    return kind in ("user", "assistant") and "content" in row_of(row.get("message"))


def read(rows: Iterable[Row]) -> list[Transcript]:
    """Reads rows in file order, because parallel calls fork the `parentUuid` chain and compaction breaks it."""
    log = _Log()
    for row in rows:
        log.add(row)
    transcripts = not_empty(*(session.finish() for session in log.sessions.values()))
    for call in (call for transcript in transcripts for call in transcript.calls):
        if call.result and (bare := without_blocks(call.result, "system-reminder")) != call.result:
            set_result(call, bare.rstrip(), call.flag)
    return transcripts


class _Log:
    def __init__(self) -> None:
        self.sessions: dict[tuple[str | None, str | None], TranscriptBuilder] = {}
        self._session_id: str | None = None
        self._sidechain_roots: dict[str | None, str] = {}
        self._seen: set[tuple[str | None, ...]] = set()

    def add(self, row: Row) -> None:
        kind = word_of(row.get("type"))
        agent = self._agent(row)
        if kind not in _ROWS or (agent or "").startswith(_HOUSEKEEPING_AGENTS):
            return
        self._session_id = name_of(row.get("sessionId") or row.get("session_id")) or self._session_id
        # Resuming and compacting can write a row again.
        if not self._is_new(name_of(row.get("uuid"))):
            return
        session = self._session(agent)
        if kind == "attachment":
            _add_attachment(session, row_of(row.get("attachment")))
            return
        # The shell keeps its folder from call to call, and each row says where it is.
        session.folder = name_of(row.get("cwd"))
        session.transcript.project = session.transcript.project or session.folder
        session.seen_at(row.get("timestamp"))
        if kind == "assistant":
            self._add_reply(session, row)
        elif kind == "user":
            _add_user_row(session, row)
        elif kind == "result":
            _add_run_result(session, row)

    def _is_new(self, *ids: str | None) -> bool:
        key = (self._session_id, *ids)
        if None not in ids and key in self._seen:
            return False
        self._seen.add(key)
        return True

    def _agent(self, row: Row) -> str | None:
        if not row.get("isSidechain"):
            return name_of(row.get("parent_tool_use_id"))
        if agent := name_of(row.get("agentId")):
            return agent
        # Early versions wrote subagents into the main file, with no id but that of their first row.
        uuid = name_of(row.get("uuid")) or "sidechain"
        self._sidechain_roots[uuid] = self._sidechain_roots.get(name_of(row.get("parentUuid")), uuid)
        return self._sidechain_roots[uuid]

    def _session(self, agent: str | None) -> TranscriptBuilder:
        key = (self._session_id, agent)
        if key not in self.sessions:
            self.sessions[key] = TranscriptBuilder("claude-code")
            transcript = self.sessions[key].transcript
            transcript.session_id = ":".join(filter(None, key)) or None
            if agent:
                transcript.parent_id = self._session_id
                parent = self.sessions.get((self._session_id, None))
                transcript.project = parent.transcript.project if parent else None
        return self.sessions[key]

    def _add_reply(self, session: TranscriptBuilder, row: Row) -> None:
        message = row_of(row.get("message"))
        if row.get("isApiErrorMessage") or row.get("error"):
            session.transcript.status = "faulted"
        # A synthetic reply is the host's own filler, such as "No response requested."
        elif message.get("model") != "<synthetic>":
            reply = name_of(message.get("id"))
            blocks = rows_of(message.get("content"))
            new = [block for block in blocks if self._is_new(reply, name_of(block.get("id")))]
            content_blocks.add_reply(session, message, new, reply)


def _add_user_row(session: TranscriptBuilder, row: Row) -> None:
    content = field_at(row, "message", "content")
    blocks = rows_of(content)
    # Claude Code flags every failure, and may leave the flag out on success.
    content_blocks.add_results(session, blocks, unflagged="ok")
    if word_of(field_at(row, "permissionDecision", "decision")) in ("reject", "deny"):
        _mark_denied(session, blocks)
    if _is_typed(row):
        session.user(_slash_command(content) or content)


def _slash_command(content: object) -> str | None:
    """As it was typed, if it sets the model to work. Those that the host handles itself open with their name."""
    text = "".join(texts_of(content)[:1])
    found = _SLASH_COMMAND.match(text)
    return found and f"{found[1]} {text[found.end() :].partition('</command-args>')[0]}"


def _add_attachment(session: TranscriptBuilder, attachment: Row) -> None:
    """What is typed while the model works is queued, as are shell commands and the notices of background tasks."""
    is_prompt = attachment.get("type") == "queued_command" and attachment.get("commandMode") in (None, "prompt")
    if is_prompt and _is_typed(attachment):
        session.user(attachment.get("prompt"))


def _is_typed(row: Row) -> bool:
    """The host, its skills and other agents also speak in the user's role."""
    is_marked = any(row.get(mark) for mark in ("isMeta", "isCompactSummary", "isSynthetic", "sourceToolUseID"))
    return not is_marked and field_at(row, "origin", "kind") in (None, "human")


def _add_run_result(session: TranscriptBuilder, row: Row) -> None:
    transcript = session.transcript
    _mark_denied(session, rows_of(row.get("permission_denials")))
    if word_of(row.get("terminal_reason")).startswith("aborted"):
        transcript.status = "aborted"
    elif transcript.status != "aborted" and (row.get("is_error") or word_of(row.get("subtype")).startswith("error")):
        transcript.status = "faulted"
    # Streamed replies carry their usage from before they were generated; only this row has the run's totals.
    if any(totals := content_blocks.tokens(row.get("usage"))):
        earlier = transcript.usage or Usage()
        transcript.usage = Usage(count_of(earlier.input_tokens, totals[0]), count_of(earlier.output_tokens, totals[1]))


def _mark_denied(session: TranscriptBuilder, references: list[Row]) -> None:
    denied = {name_of(reference.get("tool_use_id")) for reference in references}
    for call in session.transcript.calls if denied else ():
        if call.id in denied and call.flag != "ok":
            set_result(call, call.result, "denied")
