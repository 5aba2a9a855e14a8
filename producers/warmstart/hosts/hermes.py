"""The Hermes Agent plugin. Hermes finds it by entry point and calls `register`."""

import json
import os
import sqlite3
import sys
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from warmstart.client import Client
from warmstart.formats import host_paths
from warmstart.formats.values import texts_of
from warmstart.hosts.projects import chosen_namespace, remember_project
from warmstart.hosts.safe_client import HOOK_ROOM, Link, followed_by, harmless
from warmstart.hosts.user_name import person
from warmstart.recent import Recent
from warmstart.rendering.labels import holds_briefing
from warmstart_schemas.terms import Status

# A faulted turn never ends, so the number of open ones needs a bound.
_OPEN_TURNS = 256
_SUBAGENTS = 2000

# A session that goes on from a compacted one may have no folder of its own.
_RECORD = """
    WITH RECURSIVE line(id, cwd, parent) AS (
        SELECT id, cwd, parent_session_id FROM sessions WHERE id = :id
        UNION SELECT s.id, s.cwd, s.parent_session_id FROM sessions s, line WHERE s.id = parent AND line.cwd IS NULL
    ) SELECT (SELECT max(cwd) FROM line), parent FROM line WHERE id = :id
"""


def register(ctx: Any) -> None:
    plugin = Plugin()
    for hook in (
        plugin.pre_llm_call,
        plugin.pre_api_request,
        plugin.transform_tool_result,
        plugin.api_request_error,
        plugin.post_llm_call,
        plugin.on_session_end,
        plugin.subagent_start,
    ):
        ctx.register_hook(hook.__name__, harmless(f"handle {hook.__name__}")(hook))


@dataclass
class _Turn:
    id: str
    session_id: str
    root_id: str
    parent_id: str | None
    link: Link
    history: list[Any]
    model: str | None


class Plugin:
    """Each method is the hook of its name. All publishing is done before a hook returns: `hermes -z` just exits."""

    def __init__(self) -> None:
        self._turns: Recent[str, _Turn] = Recent(_OPEN_TURNS)
        self._delegators: Recent[str, _Turn] = Recent(_SUBAGENTS)
        self._link = cache(_link_for)

    def pre_llm_call(
        self, *, session_id: str, user_message: Any, conversation_history: list[Any], **more: Any
    ) -> dict[str, str] | None:
        if _is_background_review():
            return None
        parent = self._delegators.get(session_id)
        folder, parent_id = _folder_and_parent(session_id, more.get("platform"))
        # A chat gateway has no folder, and those who write to it are not the person who runs it.
        user = str(more.get("sender_id") or "") or (person(folder) if folder else None)
        turn = _Turn(
            id=more.get("turn_id") or "",
            session_id=session_id,
            root_id=parent.root_id if parent else session_id,
            parent_id=parent.session_id if parent else parent_id,
            link=parent.link if parent else self._link(chosen_namespace(None, folder), folder).of(user),
            history=conversation_history,
            model=more.get("model") or None,
        )
        self._turns.put(session_id, turn)
        prompt = "\n".join(texts_of(user_message))
        has_begun = any(message.get("role") == "assistant" for message in conversation_history)
        # Compaction can give a session a new id, under the old one.
        began_unbriefed = has_begun and not any(turn.link.was_started(one) for one in (turn.root_id, parent_id) if one)
        # Hermes resends what was injected on later turns, until compaction removes it.
        if began_unbriefed or any(map(_carries_briefing, conversation_history)):
            text = ""
        else:
            text = turn.link.brief_subagent(turn.root_id) if parent else turn.link.brief(session_id, prompt)
        if has_begun and not (text or parent):
            text = turn.link.follow_up(session_id, prompt)
        return {"context": text} if text else None

    def pre_api_request(self, *, conversation_history: list[Any], **ids: Any) -> None:
        """The hooks for a fault and an interruption carry no messages, so the latest are kept for them."""
        if turn := self._turn(ids):
            turn.history = conversation_history

    def post_llm_call(self, *, conversation_history: list[Any], **ids: Any) -> None:
        self.pre_api_request(conversation_history=conversation_history, **ids)

    def transform_tool_result(self, *, tool_name: str, result: Any, **ids: Any) -> str | None:
        turn = self._turn(ids)
        if turn and isinstance(result, str) and (hint := turn.link.hint(turn.root_id, tool_name, result)):
            return _with_hint(result, hint)
        return None

    def api_request_error(self, **facts: Any) -> None:
        """No hook follows a fatal error. If Hermes recovers after all, the end of the turn overrules this."""
        tries_left = (facts.get("max_retries") or 0) - (facts.get("retry_count") or 0) - 1
        if (turn := self._turn(facts)) and (facts.get("retryable") is False or tries_left <= 0):
            _settle(turn, "faulted")

    def on_session_end(self, *, completed: bool = True, interrupted: bool = False, **ids: Any) -> None:
        """Despite its name, this ends a turn."""
        if turn := self._turn(ids):
            self._turns.drop(turn.session_id)
            _settle(turn, "aborted" if interrupted else "completed" if completed else "faulted")

    def subagent_start(self, *, parent_session_id: str, child_session_id: str, **_: Any) -> None:
        if parent := self._turns.get(parent_session_id):
            self._delegators.keep(child_session_id, replace(parent, history=[]))

    def _turn(self, ids: dict[str, Any]) -> _Turn | None:
        """The open turn that a hook is about. A background review has the session's id, but a turn id of its own."""
        turn_id = ids.get("turn_id") or ""
        # Compaction can give a session a new id in mid-turn. A turn's id starts with the one it began under.
        turn = self._turns.get(ids.get("session_id") or "") or self._turns.get(turn_id.rsplit(":", 2)[0])
        return turn if turn and turn_id in ("", turn.id) else None


def _link_for(namespace: str | None, folder: str | None) -> Link:
    if folder:
        remember_project(folder)
    return Link("hermes", Client(namespace=namespace), room=HOOK_ROOM, project=Path(folder) if folder else None)


def _settle(turn: _Turn, status: Status) -> None:
    turn.link.settle(turn.session_id, turn.history, status, parent_id=turn.parent_id, model=turn.model)


def _is_background_review() -> bool:
    """Whether this turn is Hermes going over a conversation to update its memory and skills."""
    provenance = sys.modules.get("tools.skill_provenance")
    return provenance is not None and bool(provenance.is_background_review())


def _carries_briefing(message: dict[str, Any]) -> bool:
    sent = message.get("api_content") or message.get("content")
    return message.get("role") == "user" and any(map(holds_briefing, texts_of(sent)))


def _with_hint(result: str, hint: str) -> str:
    """JSON stays JSON, because Hermes parses it afterwards to notice an agent that keeps failing."""
    with suppress(ValueError):
        if isinstance(fields := json.loads(result), dict):
            return json.dumps(fields | {"warmstart": hint}, ensure_ascii=False)
    return followed_by(result, hint)


def _folder_and_parent(session_id: str, platform: str | None) -> tuple[str | None, str | None]:
    """From Hermes's own record, which is the one that `learn --from hermes` reads."""
    database = host_paths("hermes")[0].resolve()
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", timeout=0.1, uri=True)) as reader,
    ):
        if record := reader.execute(_RECORD, {"id": session_id}).fetchone():
            return record[0], record[1]
    # With no record, by the rule that Hermes records by: chat gateways and remote terminals have no folder.
    is_local = (platform or "cli") == "cli" and (os.environ.get("TERMINAL_ENV") or "local").strip().lower() == "local"
    return "." if is_local else None, None
