"""Replaces a file of the user's, so that a crash or a full disk cannot cost what was in it."""

import os
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path

PRIVATE = 0o600
ORDINARY = 0o666  # less the umask


def replace_file(path: Path, content: bytes, mode_if_new: int) -> None:
    """In one step, through any link, keeping the file's mode and owner."""
    target = Path(os.path.realpath(path))
    before = target.stat() if target.exists() else None
    if before and not os.access(target, os.W_OK):
        raise PermissionError(0, "it is read-only")
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=PRIVATE if before else mode_if_new)) as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if before:
            with suppress(PermissionError, AttributeError):  # Windows has no chown
                os.chown(draft, before.st_uid, before.st_gid)
            draft.chmod(stat.S_IMODE(before.st_mode))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def check_inside(path: Path, top: Path) -> None:
    """Raises ValueError if a link, which a repository's author could have made, leads out of its files."""
    target, top = Path(os.path.realpath(path)), Path(os.path.realpath(top))
    if not target.is_relative_to(top) or ".git" in map(str.lower, target.relative_to(top).parts):
        raise ValueError(f"a link leads from there to {target}, which is not one of the project's files")
