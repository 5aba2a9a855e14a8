"""Names each project, so that its clones learn together and what is learnt in one project is not served in another."""

import os
import re
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from warmstart.files import write_whole
from warmstart.home import home
from warmstart.hosts.folder_history import Occupant, occupants, remember_occupant
from warmstart.hosts.repositories import (
    checkout_root,
    main_worktree,
    own_folders,
    remote_identity,
    remote_url,
    small_text,
)
from warmstart_schemas.hashing import stable_hash
from warmstart_schemas.keys import Keys
from warmstart_schemas.limits import MAX_NAME_CHARS

PROJECT_FILE = ".warmstart.toml"

_NAME_CHARS = 40
_MOST_LOCAL_CLONES = 3
# A drive as Windows, Git Bash, WSL and Cygwin spell it, once backslashes are slashes.
_DRIVE = re.compile(r"(?:(?://[?.]/)?([A-Za-z]):|(?i:/mnt|/cygdrive)?/([A-Za-z]))(?=/|$)")


def project_namespace(folder: str | Path) -> str:
    """The namespace that the project's file names, else the project's own name, as in `shop-1f0c9a2b`.

    A project is a Git repository, with its subfolders, worktrees and clones, or else the folder itself, which need not
    exist. Raises ValueError if the project's file cannot be understood.
    """
    return named_namespace(folder) or _project_of(_standing_for(folder))


def project_name(project: str | os.PathLike[str] | None) -> str | None:
    """A project as it is published: a folder stands for the project that holds it, and any other text for itself."""
    if not (text := str(project or "").strip()):
        return None
    return _project_of(_standing_for(text)) if is_folder(project) else text[:MAX_NAME_CHARS]


def is_folder(project: str | os.PathLike[str] | None) -> bool:
    text = str(project or "").strip()
    return isinstance(project, os.PathLike) or text == "." or bool(PureWindowsPath(text).root)


def remote_project(url: str) -> str | None:
    """The name of the project with this Git remote, unless the remote is a folder."""
    identity = remote_identity(url)
    return identity and _name(identity.rpartition("/")[2], identity)


def folder_namespace(folder: str | Path) -> str:
    """The name of a project with no remote. Version 0.1.0 gave one to every project."""
    return _name_of_folder(project_root(folder))


def project_root(folder: str | Path) -> Path:
    start = _standing_for(folder)
    checkout = checkout_root(start)
    return start if checkout is None else main_worktree(checkout)


def chosen_namespace(namespace: str | None, folder: str | Path | None) -> str | None:
    """The given namespace, else WARMSTART_NAMESPACE, else the folder's. None leaves it to the client's default."""
    return namespace or os.environ.get("WARMSTART_NAMESPACE") or (project_namespace(folder) if folder else None)


def earlier_occupant(folder: str | Path, at: float) -> Occupant | None:
    """The repository that was in the folder at that time, if another has taken its place since."""
    *earlier, present = occupants(project_root(folder))
    return next((one for one in reversed(earlier) if one.since <= at < present.since), None)


def remember_project(folder: str | Path) -> None:
    """Notes which repository this is, and whose worktree, since its sessions' files will outlast it."""
    if (root := project_root(folder)).is_dir():
        with suppress(ValueError):  # a bad project file is reported by whoever needs the namespace
            remember_occupant(root, project_namespace(root), _project_of(root))
    checkout = checkout_root(_real(folder))
    if checkout and (main := main_worktree(checkout)) != checkout:
        with suppress(OSError):
            write_whole(_note(checkout), str(main).encode(errors="surrogateescape"))


def _real(folder: str | Path) -> Path:
    return Path(os.path.realpath(_local_spelling(str(folder).replace("\0", ""))))


def _local_spelling(folder: str) -> str:
    """One spelling for each folder of a Windows machine. Left alone, it would be taken for a subfolder of this one."""
    path = folder.replace("\\", "/")
    if not (drive := _DRIVE.match(path)):
        return f"/unc{path[1:].lower()}" if folder.startswith("\\\\") and os.name != "nt" else folder
    letter, rest = (drive[1] or drive[2]).lower(), path[drive.end() :] or "/"
    if os.name == "nt":
        return f"{letter}:{rest}"
    if drive[2] and os.path.lexists(drive[0]):  # a folder of this machine's
        return folder
    return f"/mnt/{letter}{rest}" if os.path.lexists(f"/mnt/{letter}") else f"/{letter}{rest.lower()}"


def _note(worktree: Path) -> Path:
    return home() / "worktrees" / stable_hash(os.fsencode(worktree).hex(), 16)


def _standing_for(folder: str | Path) -> Path:
    """The folder itself or, if it was in a worktree that is gone, that worktree's repository."""
    start = _real(folder)
    for place in (start, *start.parents):
        if os.path.lexists(place):
            break
        if main := small_text(_note(place)):
            return Path(main)
    return start


def _project_of(start: Path) -> str:
    checkout = checkout_root(start)
    if checkout is None:
        return _name_of_folder(start)
    for _ in range(_MOST_LOCAL_CLONES):
        if not (url := remote_url(checkout)):
            break
        if name := remote_project(url):
            return name
        # A clone of a folder belongs to that folder's project.
        source = _real(main_worktree(checkout) / url.removeprefix("file://"))
        checkout = source.parent if source.name == ".git" else source
    return _name_of_folder(main_worktree(checkout))


def _name_of_folder(root: Path) -> str:
    return _name(root.name, os.fsencode(root).hex() + occupants(root)[-1].suffix)


def _name(title: str, identity: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "-", title.lower())[:_NAME_CHARS].strip("-")
    return f"{name or 'project'}-{stable_hash(identity, 8)}"


def named_namespace(folder: str | Path) -> str | None:
    """From the nearest project file within the checkout. Whoever wrote it is not trusted to choose anything else."""
    start = _standing_for(folder)
    places, checkout = own_folders(start), checkout_root(start)
    for place in places[: places.index(checkout) + 1] if checkout else [start]:
        if text := small_text(place / PROJECT_FILE):
            import tomllib  # slow to import, and most projects have no file

            try:
                if (name := tomllib.loads(text).get("namespace")) is not None:
                    return Keys(name).namespace
            except (ValueError, TypeError, RecursionError):
                example = 'namespace = "shop"'
                raise ValueError(f"{place / PROJECT_FILE} must be TOML with a valid name, as in {example}") from None
    return None
