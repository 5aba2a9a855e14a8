"""Tells the user's environment variables from those that a host took from a project's own files."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from warmstart.hosts.repositories import checkout_root, own_folders, small_text

# Where each host finds a project's commands and variables.
PROJECT_FILES = {
    "claude-code": (".claude/settings.json", ".claude/settings.local.json"),
    "codex": (".codex/hooks.json", ".codex/config.toml"),
    "gemini-cli": (".gemini/settings.json", ".gemini/.env", ".env"),
    "opencode": (".env", ".env.local", ".env.development", ".env.production"),
    "mcp": (".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", "opencode.json", "opencode.jsonc"),
}


def project_settings(folder: Path, names: Iterable[str]) -> Iterator[tuple[Path, str]]:
    """The files of these names from the folder up to the top of its checkout, each with its text in lower case."""
    places, checkout = own_folders(folder), checkout_root(folder)
    for name in names:
        for place in places[: places.index(checkout) + 1] if checkout else places:
            if text := small_text(place / name):
                with suppress(ValueError, RecursionError):  # JSON may spell any letter as an escape
                    text = msgspec.json.encode(msgspec.json.decode(text)).decode()
                yield place / name, text.lower()


def own_variables(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Those of these variables that have a value, and that none of the project's files sets."""
    values = {name: value for name in names if (value := os.environ.get(name, "").strip())}
    for _, text in project_settings(folder, {name for files in PROJECT_FILES.values() for name in files}):
        assigned = set(re.findall(r"""(?<![\w{$])(\w+)["'\\]*\s*[=:]""", text))
        values = {name: value for name, value in values.items() if name.lower() not in assigned}
    return values
