"""Folders as sessions spell them, on any system. Nothing here looks at the disk."""

import posixpath
import re

# `C:/`, and `/c/` as Git Bash, WSL and file URLs write it.
_DRIVE = re.compile(r"(?:/?([a-z]):|(?:/mnt)?/([a-z]))(?=/|$)", re.IGNORECASE)
_SEPARATORS = re.compile(r"[\\/]+")


def relative_to(start: str | None, place: str) -> str | None:
    """The way from a session's folder to a place, with `/` between names. None if there is no telling."""
    (drive, path), (own_drive, own_path) = _split(place), _split(start or "")
    if not path.startswith("/"):
        return None if path.startswith("~") else path
    if drive != own_drive or not own_path.startswith("/"):
        return None
    if drive and f"{path}/".lower().startswith(f"{own_path}/".lower()):  # Windows ignores letter case.
        own_path = path[: len(own_path)]
    return posixpath.relpath(path, own_path)


def mention_of(folder: str) -> re.Pattern[str]:
    """Finds the folder's path in a text, however its drive and separators are written."""
    drive, path = _split(folder)
    names = "".join(rf"[\\/]{{1,4}}{re.escape(name)}" for name in path.strip("/").split("/"))
    return re.compile(rf"(?i)(?:{drive}:|/{drive}){names}(?![\w-])" if drive else rf"{names}(?![\w-])")


def _split(folder: str) -> tuple[str, str]:
    """The drive's letter, if it has one, and the rest."""
    path = _SEPARATORS.sub("/", folder.strip())
    if drive := _DRIVE.match(path):
        return (drive[1] or drive[2]).lower(), posixpath.normpath(path[drive.end() :] or "/")
    return "", posixpath.normpath(path)
