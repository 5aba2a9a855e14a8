"""Answers the hook events of Claude Code, Codex, Gemini CLI and opencode."""

import json
import sys
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from warmstart.hosts.hook_events import Event
from warmstart.hosts.once_only import Mark
from warmstart.hosts.quiet_calls import drop_errors, note_errors
from warmstart_schemas.terms import Status

if TYPE_CHECKING:
    from warmstart.hosts.safe_client import Link
    from warmstart.hosts.servers import ChosenServer
    from warmstart.transcript import Transcript

_HEAD_LINES = 200
_PROMPT_EVENTS = ("UserPromptSubmit", "BeforeAgent")
# Codex tells hooks that its shell is `Bash`, while its transcripts, and so the lessons, have the tool's real name.
_CODEX_TOOLS = {"Bash": ("exec_command", "shell_command", "shell")}
_STAND_INS = ("\u2039\u203a", "\u27e8\u27e9", "\u276e\u276f")  # pairs of marks that look like angle brackets


class _SettingsError(Exception):
    """The hook cannot work until the user has done what the message says."""


def answer(fields: object, host: str | None, url: str | None, namespace: str | None) -> bytes:
    """Acts on one event, as JSON gave it, and returns what to print."""
    event = msgspec.convert(fields, Event)
    host = host or _host_of(event)
    hook, output = _Hook(event, host, url, namespace), dict[str, Any]()
    try:
        if text := hook.context():
            text = _without_angle_brackets(text) if host == "gemini-cli" else text
            output["hookSpecificOutput"] = {"hookEventName": event.hook_event_name, "additionalContext": text}
    except _SettingsError as error:
        print(f"warmstart hook: {error}", file=sys.stderr)
        # Hosts hide a hook's stderr.
        if event.hook_event_name in _PROMPT_EVENTS and Mark("warned", event.session_id).claim():
            hook.notice = f"{error}."
    if hook.notice:
        output["systemMessage"] = f"warmstart: {hook.notice}"
    return msgspec.json.encode(output) if output else b""


def _without_angle_brackets(block: str) -> str:
    """Gemini CLI would turn them into `&lt;` and `&gt;`, which the model could not tell from those in real code."""
    if "<" not in block and ">" not in block:
        return block
    less, more = next((pair for pair in map(tuple, _STAND_INS) if set(pair).isdisjoint(block)), tuple(_STAND_INS[-1]))
    body, _, closing = block.replace("<", less).replace(">", more).rpartition("\n")
    return (
        f"{body}\nAbove, {less} and {more} stand for ASCII's less-than and greater-than signs. Type those.\n{closing}"
    )


def _host_of(event: Event) -> str:
    file = Path(event.transcript_path or "")
    if event.hook_event_name.startswith(("Before", "After")) or file.match("chats/session-*"):
        return "gemini-cli"
    return "codex" if event.turn_id or file.match("rollout-*") else "claude-code"


class _Hook:
    """Its imports are late, since many events need no client."""

    def __init__(self, event: Event, host: str, url: str | None, namespace: str | None) -> None:
        self._event, self._host, self._url, self._namespace = event, host, url, namespace
        self.notice = ""
        """Text for the user."""

    def context(self) -> str:
        """The text for the model, if there is any."""
        event = self._event
        match event.hook_event_name:
            case name if name in _PROMPT_EVENTS:
                return self._follow_up() if Mark("briefed", event.session_id).is_set() else self._first_briefing()
            case "SessionStart" if event.source == "compact":
                Mark("briefed", event.session_id).claim()
                return self._link.brief(event.session_id)
            case "SubagentStart" if event.agent_type:  # compaction runs as a subagent with no type
                return "" if _is_briefed_fork(event) else self._link.brief_subagent(event.session_id)
            case "PostToolUseFailure" if not event.is_interrupt:
                return self._hint(event.error)
            case "PostToolUse":  # only Claude Code has an event for a failure, and a pipe hides one from it
                return self._hint(event.tool_response)
            case "AfterTool":
                from warmstart.formats.gemini_cli import hooked_output

                return self._hint(hooked_output(event.tool_name, event.tool_response))
            case "Stop" | "SessionEnd" | "AfterAgent":
                drop_errors(event.session_id)
                self._publish(event.transcript_path)
            case "StopFailure":
                self._publish(event.transcript_path, "faulted")
            case "SubagentStop":
                self._publish(event.agent_transcript_path)
        return ""

    @cached_property
    def _folder(self) -> str | None:
        return _starting_folder(self._event.transcript_path) or self._event.cwd

    @cached_property
    def _destination(self) -> "tuple[ChosenServer, str | None]":
        from warmstart.hosts.projects import chosen_namespace
        from warmstart.hosts.servers import server_for

        try:
            return server_for(self._host, self._folder, self._url), chosen_namespace(self._namespace, self._folder)
        except ValueError as error:
            raise _SettingsError(error) from None

    @cached_property
    def _link(self) -> "Link":
        from warmstart.client import Client
        from warmstart.hosts.safe_client import HOOK_ROOM, Link
        from warmstart.hosts.servers import keep_proxy_blind
        from warmstart.hosts.user_name import person

        server, namespace = self._destination
        keep_proxy_blind(server)
        client = Client(server.url, namespace, token=server.token)
        return Link(self._host, client, room=HOOK_ROOM, project=self._folder, user=person(self._folder))

    def _first_briefing(self) -> str:
        session_id = self._event.session_id
        if self._folder:
            self._note_project(self._folder)
        briefing = self._link.start(session_id, self._event.prompt)
        is_first = briefing.reason != "unavailable" and Mark("briefed", session_id).claim()
        return self._link.news_in(briefing) if is_first else ""

    def _follow_up(self) -> str:
        example = self._link.follow_up(self._event.session_id, self._event.prompt)
        return self._once(example, example)

    def _once(self, text: str, occasion: str | None) -> str:
        """Hooks in both user and project settings run side by side."""
        return text if not (text and occasion) or Mark("hinted", f"{self._event.session_id} {occasion}").claim() else ""

    def _note_project(self, folder: str) -> None:
        from warmstart.hosts.namespace_change import carry_over_once
        from warmstart.hosts.projects import chosen_namespace, remember_project

        server, namespace = self._destination
        remember_project(folder)
        if namespace and not chosen_namespace(self._namespace, None):
            self.notice = carry_over_once(folder, namespace, server.url)

    def _hint(self, result: Any) -> str:
        event = self._event
        text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, separators=(",", ":"))
        names = _CODEX_TOOLS.get(event.tool_name) if self._host == "codex" else None
        hint = next(filter(None, (self._link.hint(event.session_id, n, text) for n in names or [event.tool_name])), "")
        if (errors := self._link.known_errors()) is not None:
            note_errors(event.session_id, errors)
        return self._once(hint, event.tool_use_id)

    def _publish(self, path: str | None, status: Status | None = None) -> None:
        for found in self._sessions(path):
            if found.calls or found.user_turns:
                self._link.settle(found.session_id or self._event.session_id, found, status)

    def _sessions(self, path: str | None) -> "list[Transcript]":
        # A session that ended before its first prompt has no file, nor has the subagent that compacts.
        files = [Path(path)] if path and Path(path).is_file() else []
        if not files and not self._event.transcript:
            return []
        from warmstart.formats import Problem, gemini_cli, read_file, read_messages

        sessions = [] if files else [read_messages(self._event.transcript)]
        if files and self._host == gemini_cli.HOST:  # it has no event for a subagent's end
            files += gemini_cli.subagent_files(files[0], self._event.session_id)
        for found in (found for file in files for found in read_file(file)):
            if isinstance(found, Problem):
                print(f"warmstart hook: {found}", file=sys.stderr)
            else:
                sessions.append(found)
        return sessions


def _is_briefed_fork(event: Event) -> bool:
    """Codex starts a subagent with a copy of its parent's history, unless the model asks it not to."""
    from warmstart.rendering.labels import BRIEFING_CLOSING

    own = Path(event.transcript_path or "")
    if not own.match("rollout-*") or event.session_id in own.name:
        return False
    with suppress(OSError), own.open("rb") as rollout:
        return any(BRIEFING_CLOSING.encode() in line for line in rollout)
    return False


def _starting_folder(transcript_path: str | None) -> str | None:
    """The folder that the session began in. An event's own `cwd` follows the agent's `cd`."""
    with suppress(OSError), Path(transcript_path or "").open("rb") as transcript:
        for line in islice(transcript, _HEAD_LINES):
            with suppress(ValueError, AttributeError):
                row = msgspec.json.decode(line)
                if isinstance(folder := row.get("cwd") or row.get("payload", {}).get("cwd"), str):
                    return folder
    return None
