"""Reads the rows of one conversation, whichever format they turn out to be in."""

from collections.abc import Iterable
from typing import Any, Protocol

from msgspec.structs import replace

from warmstart.formats import hermes, openai_chat
from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.claude_code import ClaudeCodeLog
from warmstart.formats.codex import CodexLog
from warmstart.formats.entry_tree import InduscodeLog, PiLog
from warmstart.formats.gemini_cli import GeminiCliLog
from warmstart.formats.loom import LoomLog
from warmstart.formats.messages import KNOWN_FORMATS, add_message, unwrapped
from warmstart.formats.openhands import OpenHandsLog
from warmstart.formats.otel import TraceLog
from warmstart.formats.request_logs import RequestLog
from warmstart.formats.values import Row, row_of
from warmstart.transcript import Transcript, TranscriptError


class Log(Protocol):
    """A format whose rows make sense only together. It skips rows of types that it does not know."""

    def add(self, row: Row) -> None: ...

    def finish(self) -> list[Transcript]: ...


class Conversation:
    """Takes rows as messages, until one shows that they are a host's log."""

    def __init__(self, host: str | None = None) -> None:
        self.recognised = False
        self._session = TranscriptBuilder(host)
        self._log: Log | None = None

    def add(self, item: Any) -> bool:
        """Says whether the row was in a known format."""
        # LangChain takes a pair of role and text for a message.
        row = dict(zip(("role", "content"), item, strict=False)) if type(item) is tuple else row_of(item)
        if self._log is None and ("role" not in row or "schema" in row):
            self._log = self._log_for(row)
        if self._log:
            self._log.add(row)
        elif hermes.marks(row):
            self._session.transcript.host = self._session.transcript.host or "hermes"
            self._session.used(row.get("model"))
            add_message(self._session, row)
        elif not sum(add_message(self._session, message) for message in unwrapped(row)):
            return False
        self.recognised = True
        return True

    def add_all(self, items: Iterable[Any]) -> int:
        """Returns how many there were."""
        count, session = 0, self._session
        for item in items:
            count += 1
            # Most of what is settled is plain chat, which needs none of the recognition.
            if self._log is None and type(item) is dict and item.keys() <= openai_chat.PLAIN_FIELDS:
                role, content = item.get("role"), item.get("content")
                if type(role) is str and role in openai_chat.ROLES and (content is None or type(content) is str):
                    openai_chat.add(session, item, role)
                    self.recognised = True
                    continue
            if type(item) is str:
                # Gemini and LangChain take bare text for a prompt. Alone, it is no sign of a format.
                session.user(item)
            else:
                self.add(item)
        return count

    def finish(self) -> list[Transcript]:
        if self._log:
            return self._log.finish()
        transcript = self._session.finish()
        return [hermes.tidied(transcript) if transcript.host == "hermes" else transcript]

    def _log_for(self, row: Row) -> Log | None:
        for log in (ClaudeCodeLog, CodexLog, GeminiCliLog, OpenHandsLog, InduscodeLog, PiLog, TraceLog, RequestLog):
            if log.recognises(row):
                return log()
        return LoomLog(self._session) if LoomLog.recognises(row) else None


def read_rows(rows: Iterable[Any], host: str | None = None) -> Transcript:
    """Reads rows that are known to be one session's."""
    conversation = Conversation(host)
    if conversation.add_all(rows) and not conversation.recognised:
        raise TranscriptError(f"the messages are in no known format; {KNOWN_FORMATS}")
    return as_one(conversation.finish())


def as_one(transcripts: list[Transcript]) -> Transcript:
    """Joins the parts of a session that was resumed under a new id, and leaves out its subagents."""
    ids = {transcript.session_id for transcript in transcripts} - {None}
    *earlier, whole = [part for part in transcripts if part.parent_id not in ids] or transcripts or [Transcript()]
    for part in reversed(earlier):
        turns = max((call.turn or 0 for call in part.calls), default=-1) + 1
        whole.calls = part.calls + [replace(call, turn=(call.turn or 0) + turns) for call in whole.calls]
        whole.user_turns = part.user_turns + whole.user_turns
        whole.turn_positions = part.turn_positions + [len(part.calls) + position for position in whole.turn_positions]
    return whole
