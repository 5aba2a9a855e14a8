"""The hooks that each host needs, and how they are merged into its settings."""

import re
from typing import Any, NamedTuple

Hooks = dict[str, list[Any]]

_OUR_COMMAND = re.compile(r"(?:^|[\s/'\"])warmstart(?:\.hosts)?['\"]? hook(?: |$)")
_TIMEOUT_SECONDS = 10


class Host(NamedTuple):
    """`file` is in the host's own folder, or in `folder` at the top of a project."""

    folder: str
    file: str
    next_step: str
    events: dict[str, str] | None = None
    """Each with its matcher, if it is wanted only in some cases. A host with none takes a plugin."""
    last_seconds: int = _TIMEOUT_SECONDS
    """How long the host may be asked to wait at `SessionEnd`."""
    units_per_second: int = 1
    uncommitted_file: str | None = None


_COMMON_EVENTS = dict.fromkeys(
    ("UserPromptSubmit", "SessionStart", "SubagentStart", "SubagentStop", "Stop", "SessionEnd"), ""
) | {"SessionStart": "compact"}
HOSTS = {
    "claude-code": Host(
        ".claude",
        "settings.json",
        "They take effect in new Claude Code sessions.",
        # A shell call whose failure a pipe has hidden counts as a success.
        _COMMON_EVENTS | {"PostToolUseFailure": "", "PostToolUse": "Bash|PowerShell", "StopFailure": ""},
        uncommitted_file="settings.local.json",
    ),
    "codex": Host(
        ".codex",
        "hooks.json",
        "Codex runs them once you trust them: start it and enter /hooks.",
        _COMMON_EVENTS | {"PostToolUse": ""},
        last_seconds=3,
    ),
    "gemini-cli": Host(
        ".gemini",
        "settings.json",
        "They take effect in new Gemini CLI sessions, in folders that you trust.",
        dict.fromkeys(("BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"), ""),
        units_per_second=1000,
    ),
    "opencode": Host(".opencode", "plugins/warmstart.js", "They take effect when opencode next starts."),
}


def hooks_running(command: str, host: Host) -> Hooks:
    hooks: Hooks = {}
    for event, only in (host.events or {}).items():
        timeout = (host.last_seconds if event == "SessionEnd" else _TIMEOUT_SECONDS) * host.units_per_second
        matcher = {"matcher": only} if only else {}
        hooks[event] = [matcher | {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}]
    return hooks


def with_hooks(settings: dict[str, Any], wanted: Hooks) -> dict[str, Any]:
    """The settings with these as warmstart's only hooks."""
    present = settings.get("hooks", {})
    if not isinstance(present, dict) or not all(isinstance(present.get(event, []), list) for event in wanted):
        raise ValueError('"hooks" is not an object of lists')
    hooks = {}
    for event in present | wanted:
        groups = present.get(event, [])
        if isinstance(groups, list) and (groups or event in wanted):
            if groups := _merged(groups, wanted.get(event, [])):
                hooks[event] = groups
        else:
            hooks[event] = groups
    if hooks == present:
        return settings
    return settings | {"hooks": hooks} if hooks else {key: settings[key] for key in settings if key != "hooks"}


def _merged(groups: list[Any], wanted: list[Any]) -> list[Any]:
    """Ours takes the place that it had, because Codex remembers by position which hooks are trusted."""
    merged = []
    for group in groups:
        handlers = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(handlers, list) or not any(map(_is_ours, handlers)):
            merged.append(group)
        elif others := [handler for handler in handlers if not _is_ours(handler)]:
            merged.append(group | {"hooks": others})
        else:
            merged += wanted
            wanted = []
    return merged + wanted


def _is_ours(handler: Any) -> bool:
    return isinstance(handler, dict) and _OUR_COMMAND.search(str(handler.get("command"))) is not None
