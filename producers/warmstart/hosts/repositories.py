"""Reads what Git keeps about a checkout. Running `git` would cost a hook more than the rest of its work."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

_MOST_BYTES = 1_000_000
_LINK = re.compile(r"gitdir: (.+?)([/\\]worktrees[/\\][^/\\]+)?")
_MOST_INCLUDES = 5
_SECTION = re.compile(r'\s*\[\s*([^\]\s"]*)\s*(?:"(.*?)")?\s*\](.*)')
_SETTING = re.compile(r'\s*([\w-]+)\s*=\s*(?:"(.*?)"|([^#;]*))')
# Either `scheme://user@host:port/path` or, for ssh, `user@host:path`. One letter before a colon is a drive.
_REMOTE = re.compile(
    r"(?:(?!file:)[a-z+]+://(?:[^/]*@)?(\[.*?\]|[^/:@]+)(?::\d*)?/|(?:[^/:]*@)?([^/\\:@]{2,}):(?!//))([^?#]+).*"
)
# Some services have another host name or path for ssh than for https.
_HOST_PREFIX = re.compile(r"^(?:ssh|altssh|www)\.(?=.+\.)")
_PATH_NOISE = re.compile(r"^(?:v3|scm)/(?=.+/)|(?<=/)_git/|\.git$")


class Origin(NamedTuple):
    """Two signs of which repository this is. Copying one changes the first, and Git prunes the second in time."""

    created: float
    first_commit: str


def origin_of(checkout: Path) -> Origin:
    """Git writes `description` when it makes a repository, and never again."""
    description = (repository := _repository(checkout)[0]) / "description"
    _, _, first_move = small_text(repository / "logs" / "HEAD", 200).partition(" ")
    return Origin(description.stat().st_mtime if description.is_file() else 0, first_move.partition(" ")[0])


def git_setting(wanted: str, files: Iterable[Path], folder: Path, home: Path, depth: int = 0) -> str | None:
    """The last value in these files and in those that they include.

    Of Git's conditions only `gitdir` is followed, since a repository can choose its remotes and branches.
    """
    found = None
    for file in files:
        for name, condition, value in _settings_in(file):
            if name == wanted and not condition:
                found = value
            elif depth < _MOST_INCLUDES and (
                name == "include.path" or (name == "includeif.path" and _is_met(condition, file, folder, home))
            ):
                included = file.parent / re.sub("^~", lambda _: str(home), value)
                found = git_setting(wanted, [included], folder, home, depth + 1) or found
    return found


def checkout_root(folder: Path) -> Path | None:
    """The top of the Git working tree that holds this folder, if any."""
    return next((place for place in own_folders(folder) if os.path.lexists(place / ".git")), None)


def own_folders(folder: Path, users_home: str = "") -> list[Path]:
    """The folder and those above it. A home folder kept in Git would make one project of all that is under it."""
    places = [folder, *folder.parents]
    home = Path(os.path.realpath(users_home or os.path.expanduser("~")))  # noqa: PTH111  (Path.home may raise)
    return places[: places.index(home)] if home in places else places


def main_worktree(checkout: Path) -> Path:
    repository, is_worktree = _repository(checkout)
    if not is_worktree:
        return checkout
    return repository.parent if repository.name == ".git" else repository


def remote_url(checkout: Path) -> str | None:
    """That of `origin`, else of the first remote. It may hold credentials."""
    urls: dict[str, str] = {}
    for name, remote, value in _settings_in(_repository(checkout)[0] / "config"):
        if name == "remote.url":
            urls.setdefault(remote, value)
    return urls.get("origin") or next(iter(urls.values()), None)


def remote_identity(url: str) -> str | None:
    """`host/path`, the same however the repository is reached and by whom. None for a folder."""
    if not (parts := _REMOTE.fullmatch(url.strip().lower()[:2000])):
        return None
    return f"{_HOST_PREFIX.sub('', parts[1] or parts[2])}/{_PATH_NOISE.sub('', parts[3].strip('/')).strip('/')}"


def small_text(file: Path, most: int = _MOST_BYTES) -> str:
    """The start of a regular file, else nothing: a repository may hold a link to a device or a pipe."""
    try:
        if not file.is_file():
            return ""
        with file.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
            return stream.read(most)
    except OSError:
        return ""


def _settings_in(file: Path) -> Iterator[tuple[str, str, str]]:
    """Each setting's name in lower case, such as `remote.url`, its subsection and its value."""
    section = subsection = ""
    for line in small_text(file).splitlines():
        if heading := _SECTION.fullmatch(line):
            section, subsection, line = heading.groups("")
        if setting := _SETTING.match(line):
            yield f"{section}.{setting[1]}".lower(), subsection, (setting[2] or setting[3] or "").strip()


def _is_met(condition: str, file: Path, folder: Path, home: Path) -> bool:
    kind, _, pattern = condition.partition(":")
    if kind not in ("gitdir", "gitdir/i") or not (checkout := checkout_root(folder)):
        return False
    start = {"~/": home.as_posix(), "./": file.parent.as_posix()}.get(pattern[:2])
    pattern = start + pattern[1:] if start else pattern if Path(pattern).is_absolute() else f"*/{pattern}"
    fold = str.lower if kind == "gitdir/i" else str
    return fnmatchcase(fold(_repository(checkout)[0].as_posix()), fold(pattern + "*" * pattern.endswith("/")))


def _repository(checkout: Path) -> tuple[Path, bool]:
    """Git's own folder, and whether the checkout is one of its further worktrees."""
    if link := _LINK.fullmatch(small_text(checkout / ".git").strip().replace("\0", "")):
        return Path(os.path.realpath(checkout / link[1])), bool(link[2])
    return checkout / ".git", False
