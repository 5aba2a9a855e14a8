"""Where each host keeps its settings and sessions."""

import os
import sys
from pathlib import Path


def host_folder(host: str) -> Path:
    """The folder of a host's user settings, which for all but opencode also holds its sessions."""
    match host:
        case "claude-code":
            return _folder("CLAUDE_CONFIG_DIR", "~/.claude")
        case "codex":
            return _folder("CODEX_HOME", "~/.codex")
        case "gemini-cli":
            return _folder("GEMINI_CLI_HOME", "~") / ".gemini"
        case "opencode":  # it follows XDG on every system
            return _folder("XDG_CONFIG_HOME", "~/.config") / "opencode"
        case "hermes" if sys.platform == "win32":
            return _folder("HERMES_HOME", _folder("LOCALAPPDATA", "~/AppData/Local") / "hermes")
        case "hermes":
            return _folder("HERMES_HOME", "~/.hermes")
    raise ValueError(f"unknown host {host!r}")


def opencode_data() -> Path:
    return _folder("XDG_DATA_HOME", "~/.local/share") / "opencode"


def _folder(variable: str, default: str | Path) -> Path:
    return Path(os.environ.get(variable, "").strip() or default).expanduser()
