"""Writes and locks files, so that a crash, a full disk or another process cannot cost what was in them."""

# Every `start` writes a file, and pathlib would make that half as slow again.
# ruff: noqa: PTH101, PTH105, PTH108, PTH112, PTH118, PTH120

import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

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
    _replace(str(target), [content], PRIVATE if before else mode_if_new, durable=True, like=before)


def check_inside(path: Path, top: Path) -> None:
    """Raises ValueError if a link, which a repository's author could have made, leads out of its files."""
    target, top = Path(os.path.realpath(path)), Path(os.path.realpath(top))
    if not target.is_relative_to(top) or ".git" in map(str.lower, target.relative_to(top).parts):
        raise ValueError(f"a link leads from there to {target}, which is not one of the project's files")


def write_whole(file: str | Path, content: bytes | Iterable[bytes], *, durable: bool = False) -> None:
    """For a file of warmstart's own. Other processes see all of the content or none of it."""
    if not os.path.isdir(folder := os.path.dirname(file)):
        private_folder(Path(folder))
    _replace(str(file), [content] if isinstance(content, bytes) else content, ORDINARY, durable=durable)


def _replace(
    file: str, parts: Iterable[bytes], mode: int, *, durable: bool, like: os.stat_result | None = None
) -> None:
    folder, name = os.path.split(file)
    draft = os.path.join(folder, f".{name}.{os.urandom(4).hex()}")
    try:
        with open(draft, "xb", _BUFFER_BYTES, opener=partial(os.open, mode=mode)) as stream:
            stream.writelines(parts)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        if like:
            with suppress(PermissionError, AttributeError):  # Windows has no chown
                os.chown(draft, like.st_uid, like.st_gid)
            os.chmod(draft, stat.S_IMODE(like.st_mode))
        os.replace(draft, file)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise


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
