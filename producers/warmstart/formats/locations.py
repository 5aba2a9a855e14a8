"""Finds transcripts: in folders, and where hosts keep them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

HOSTS = ("hermes", "claude-code", "codex")
DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")

_SUFFIXES = (".json", ".jsonl", ".ndjson", *DATABASE_SUFFIXES)
_SKIPPED_FOLDERS = frozenset({".git", ".venv", "node_modules", "__pycache__", "__MACOSX"})


def walk(paths: Iterable[Path]) -> Iterator[Path]:
    """Each path that is no folder as it is, and from each folder the files that could be transcripts, sorted."""
    visited: set[Path] = set()
    for path in paths:
        yield from _walk_folder(path, visited) if path.is_dir() else [path]


def _walk_folder(folder: Path, visited: set[Path]) -> Iterator[Path]:
    # Links are followed, so a folder can come up again.
    if (real := folder.resolve()) in visited:
        return
    visited.add(real)
    try:
        entries = [(entry, entry.is_dir()) for entry in sorted(folder.iterdir())]
    except OSError:
        # Reading it fails in turn, and that reports the cause.
        yield folder
        return
    for entry, is_folder in entries:
        if is_folder and entry.name not in _SKIPPED_FOLDERS:
            yield from _walk_folder(entry, visited)
        # `._name` is the resource fork that macOS leaves beside a copied file.
        elif entry.suffix.lower() in _SUFFIXES and not entry.name.startswith("._") and entry.is_file():
            yield entry


def host_paths(host: str) -> list[Path]:
    """The files and folders in which a host keeps its sessions. If none exists, the one where they were expected."""
    match host.lower():
        case "hermes":
            home = _home("HERMES_HOME", ".hermes")
            # The JSON logs repeat what the database holds, so they serve only where there is no database.
            places = [home / "state.db"] if (home / "state.db").exists() else [home / "state.db", home / "sessions"]
        case "claude-code":
            places = [_home("CLAUDE_CONFIG_DIR", ".claude") / "projects"]
        case "codex":
            home = _home("CODEX_HOME", ".codex")
            places = [home / "sessions", home / "archived_sessions"]
        case _:
            raise ValueError(f"unknown host {host!r}; choose one of: {', '.join(HOSTS)}")
    return [place for place in places if place.exists()] or places[:1]


def _home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()
