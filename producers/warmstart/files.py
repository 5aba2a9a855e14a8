"""Writes and locks files, so that a crash, a full disk or another process cannot cost what was in them."""

import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from warmstart.home import private_folder

PRIVATE = 0o600
ORDINARY = 0o666  # less the umask
_BUFFER_BYTES = 4096
_LOCK_TRIES, _LOCK_PAUSE_SECONDS = 20, 0.1


def replace_file(path: Path, content: bytes, mode_if_new: int) -> None:
    """For a file of the user's: in one step, through any link, keeping the file's mode and owner."""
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


def write_whole(file: Path, content: bytes | Iterable[bytes], *, durable: bool = False) -> None:
    """For a file of warmstart's own. Other processes see all of the content or none of it."""
    draft = file.with_name(f".{os.urandom(8).hex()}")
    try:
        with _created(draft) as stream:
            stream.writelines([content] if isinstance(content, bytes) else content)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        draft.replace(file)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def _created(file: Path) -> BinaryIO:
    try:
        return file.open("wb", _BUFFER_BYTES)
    except FileNotFoundError:
        private_folder(file.parent)
        return file.open("wb", _BUFFER_BYTES)


@contextmanager
def exclusively(file: Path) -> Iterator[None]:
    """Holds a lock that ends with its process. Raises OSError if another has not let go within two seconds."""
    private_folder(file.parent)
    with file.open("ab") as stream:
        for _ in range(_LOCK_TRIES):
            with suppress(OSError):
                _lock(stream.fileno())
                break
            time.sleep(_LOCK_PAUSE_SECONDS)
        else:
            raise OSError(f"{file} is locked")
        yield


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        os.lockf(descriptor, os.F_TLOCK, 0)
