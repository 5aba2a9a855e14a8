"""Codex rollouts, both those in `{timestamp, type, payload}` envelopes and the earlier ones of bare items."""

import os
import re
from collections.abc import Iterable

from warmstart.formats.builder import TranscriptBuilder, keep_calls, not_empty, set_result
from warmstart.formats.codex_scripts import SCRIPT_TOOLS, add_action
from warmstart.formats.host_text import users_words
from warmstart.formats.messages import add_message
from warmstart.formats.values import Row, count_of, field_at, name_of, row_of, texts_of, word_of
from warmstart.hosts.projects import remote_project
from warmstart.transcript import Transcript
from warmstart_schemas.events import Usage
from warmstart_schemas.terms import Verdict

_ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context")
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"
_WORKING_FOLDER = re.compile(r"<cwd>([^<]+)</cwd>|Current working directory: (.+)")


def recognises(row: Row) -> bool:
    enveloped = "payload" in row and word_of(row.get("type")) in _ENVELOPES
    return enveloped or row.get("record_type") == "state" or _is_bare_header(row)


def read(rows: Iterable[Row]) -> list[Transcript]:
    rollouts = [_Rollout()]
    for row in rows:
        header = row_of(row.get("payload")) if word_of(row.get("type")) == "session_meta" else row
        if header is not row or _is_bare_header(row):
            if rollouts[-1].is_ended_by(header):
                rollouts.append(_Rollout())
            rollouts[-1].add_header(header)
        rollouts[-1].add(row)
    return not_empty(*(rollout.finish() for rollout in rollouts))


class _Rollout:
    def __init__(self) -> None:
        self._session = TranscriptBuilder("codex")
        self._flags: dict[str | None, Verdict] = {}
        self._prompts: list[tuple[int, str]] = []
        self._call_ids: set[str | None] = set()
        self._has_items = False

    def add(self, row: Row) -> None:
        payload = row_of(row.get("payload"))
        match word_of(row.get("type")):
            case "response_item":
                self._add_item(payload)
            case "event_msg":
                self._add_event(payload)
            case "turn_context":
                self._session.used(payload.get("model"))
                self._session.folder = name_of(payload.get("cwd")) or self._session.folder
            case _:
                self._add_item(row)
        self._session.seen_at(row.get("timestamp"))

    def finish(self) -> Transcript:
        transcript = self._session.finish()
        # Items in the user's role include whatever context Codex added. Events, where there are any, do not.
        if self._prompts:
            transcript.turn_positions, transcript.user_turns = map(list, zip(*self._prompts, strict=True))
        if self._has_items:
            keep_calls(transcript, lambda call: call.tool not in SCRIPT_TOOLS)
        for call in transcript.calls:
            if call.id in self._flags:
                set_result(call, call.result, call.flag or self._flags[call.id])
        return transcript

    def is_ended_by(self, header: Row) -> bool:
        """A fork starts with a copy of its parents' rollouts, headers included. Those begin no other session."""
        transcript = self._session.transcript
        is_another = name_of(header.get("id")) not in (transcript.session_id, transcript.parent_id)
        return bool(is_another and transcript.session_id and transcript.user_turns)

    def add_header(self, header: Row) -> None:
        transcript = self._session.transcript
        if transcript.session_id:
            return
        spawner = field_at(header, "source", "subagent", "thread_spawn", "parent_thread_id")
        parent = header.get("parent_thread_id") or spawner or header.get("forked_from_id")
        transcript.session_id, transcript.parent_id = name_of(header.get("id")), name_of(parent)
        transcript.project = transcript.folder = self._session.folder = name_of(header.get("cwd"))
        remote = name_of(field_at(header, "git", "repository_url"))
        if remote and not os.path.isdir(transcript.folder or ""):  # noqa: PTH112  (a Path raises for an overlong name)
            transcript.project = remote_project(remote) or transcript.folder

    def _add_item(self, item: Row) -> None:
        transcript = self._session.transcript
        add_message(self._session, item)
        self._call_ids.add(name_of(item.get("call_id")))
        if transcript.project is None and item.get("role") == "user":
            for text in texts_of(item.get("content")):
                if text.startswith("<environment_context>") and (found := _WORKING_FOLDER.search(text)):
                    transcript.project = self._session.folder = (found[1] or found[2]).strip()

    def _add_event(self, event: Row) -> None:
        transcript = self._session.transcript
        kind = word_of(event.get("type"))
        if kind == "token_count" and (total := row_of(field_at(event, "info", "total_token_usage"))):
            transcript.usage = Usage(count_of(total.get("input_tokens")), count_of(total.get("output_tokens")))
        elif kind == "user_message" and (prompt := users_words(name_of(event.get("message")) or "")):
            self._prompts.append((len(transcript.calls), prompt.rpartition(_AFTER_EDITOR_CONTEXT)[2].strip()))
        elif kind == "item_completed":
            self._add_completed(row_of(event.get("item")))
        elif kind == "turn_aborted":
            transcript.status = "aborted"
        elif kind == "error" or (kind in ("task_complete", "turn_complete") and event.get("error")):
            transcript.status = "faulted"
        elif kind == "thread_rolled_back":
            self._roll_back(count_of(event.get("num_turns")))
        elif kind.endswith("_end") and (flag := _ending_flag(event)):
            self._flags[name_of(event.get("call_id"))] = flag

    def _add_completed(self, item: Row) -> None:
        # Rollouts that keep no other items still keep plans.
        self._has_items |= word_of(item.get("type")) != "plan"
        call_id = name_of(item.get("id"))
        # A call that the model made itself has an item too, under the same id.
        if call_id not in self._call_ids and add_action(self._session, item):
            self._call_ids.add(call_id)

    def _roll_back(self, turns: int) -> None:
        transcript = self._session.transcript
        undone = [position for position, _ in self._prompts] or transcript.turn_positions
        if turns and undone:
            start = undone[max(0, len(undone) - turns)]
            del transcript.calls[start:], self._prompts[-turns:]
            del transcript.user_turns[-turns:], transcript.turn_positions[-turns:]
            transcript.turn_positions = [min(position, start) for position in transcript.turn_positions]


def _is_bare_header(row: Row) -> bool:
    return "id" in row and "timestamp" in row and "instructions" in row and "type" not in row and "parts" not in row


def _ending_flag(event: Row) -> Verdict | None:
    """Patches and MCP calls have no exit code in their text, but an event tells how they ended."""
    result = row_of(event.get("result"))
    if event.get("status") == "declined":
        return "denied"
    if event.get("success") is False or "Err" in result or field_at(result, "Ok", "isError"):
        return "failed"
    return None
