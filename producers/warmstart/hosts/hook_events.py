"""The events that hosts send to a hook. They follow Claude Code's protocol, as does warmstart's opencode plugin."""

from typing import Any

import msgspec


class Event(msgspec.Struct):
    """The fields that are used of any event."""

    hook_event_name: str
    session_id: str
    cwd: str | None = None
    transcript_path: str | None = None
    transcript: Any = None
    """The session itself, where its host has no file for it."""
    turn_id: str | None = None
    prompt: str | None = None
    source: str | None = None
    agent_type: str | None = None
    agent_transcript_path: str | None = None
    tool_name: str = ""
    tool_use_id: str | None = None
    tool_response: Any = None
    error: Any = None
    is_interrupt: bool | None = None
