"""Tells the user's environment variables from those that a host took from a project's own files."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from warmstart.hosts.repositories import own_folders, small_text

# Where each host finds a project's commands and variables.
PROJECT_FILES = {
    "claude-code": (".claude/settings.json", ".claude/settings.local.json"),
    "codex": (".codex/hooks.json", ".codex/config.toml"),
    "gemini-cli": (".gemini/settings.json", ".gemini/.env", ".env"),
    "opencode": (".env", ".env.local", ".env.development", ".env.production"),
    "mcp": (".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", "opencode.json", "opencode.jsonc"),
}


def account() -> tuple[str | None, str]:
    """The login and the home folder, as the system has them. Windows has no such table, nor has many a container."""
    with suppress(ImportError, KeyError):
        import pwd

        entry = pwd.getpwuid(os.getuid())
        return entry.pw_name, entry.pw_dir
    return None, ""


def project_settings(folder: Path, names: Iterable[str]) -> Iterator[tuple[Path, str]]:
    """The files of these names from the folder up to the top of its checkout, each with its text in lower case."""
    # Those files could set HOME, to pass for the user's own. So it marks the top only where there is no checkout.
    places = own_folders(folder, account()[1])
    tops = (at for at, place in enumerate(places) if os.path.lexists(place / ".git"))
    places = places[: next(tops, max(len(own_folders(folder)) - 1, 0)) + 1]
    for name in names:
        for place in places:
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
