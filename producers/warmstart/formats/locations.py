"""Finds transcripts: in folders, and where hosts keep them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from warmstart.formats.openhands import event_files
from warmstart.hosts.host_folders import host_folder, opencode_data

HOSTS = ("claude-code", "codex", "gemini-cli", "opencode", "hermes")
DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")

_JSON_SUFFIXES = [f"{kind}{packing}" for kind in (".json", ".jsonl", ".ndjson") for packing in ("", ".zst", ".gz")]
_SUFFIXES = (*_JSON_SUFFIXES, *DATABASE_SUFFIXES)
_SKIPPED_FOLDERS = frozenset({".git", ".venv", "node_modules", "__pycache__", "__MACOSX"})


def walk(paths: Iterable[Path]) -> Iterator[Path]:
    """Each path that is no folder as it is, and from each folder the files that could be transcripts, sorted.

    A folder whose files are one session's events is given whole.
    """
    visited: set[Path] = set()
    for path in paths:
        yield from _walk_folder(path, visited) if path.is_dir() else [path]


def _walk_folder(folder: Path, visited: set[Path]) -> Iterator[Path]:
    # Links are followed, so a folder can come up again.
    if (real := folder.resolve()) in visited:
        return
    visited.add(real)
    if event_files(folder):
        yield folder
        return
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
        elif entry.name.lower().endswith(_SUFFIXES) and not entry.name.startswith("._") and entry.is_file():
            yield entry


def host_paths(host: str) -> list[Path]:
    """The files and folders in which a host keeps its sessions. If none exists, the one where they were expected."""
    match host.lower():
        case "hermes":
            home = host_folder("hermes")
            # The JSON logs repeat what the database holds, so they serve only where there is no database.
            places = [home / "state.db"] if (home / "state.db").exists() else [home / "state.db", home / "sessions"]
        case "claude-code":
            places = [host_folder("claude-code") / "projects"]
        case "codex":
            home = host_folder("codex")
            places = [home / "sessions", home / "archived_sessions"]
        case "gemini-cli":
            home = host_folder("gemini-cli") / "tmp"
            places = sorted(home.glob("*/chats")) or [home]
        case "opencode":
            # Builds other than releases add their channel to the name.
            places = sorted(opencode_data().glob("opencode*.db")) or [opencode_data() / "opencode.db"]
        case _:
            raise ValueError(f"unknown host {host!r}; choose one of: {', '.join(HOSTS)}")
    return [place for place in places if place.exists()] or places[:1]
