"""A bounded folder of events that the server has not yet taken."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from warmstart.files import write_whole
from warmstart.home import home
from warmstart.transport.address import Address
from warmstart_schemas.hashing import stable_hash
from warmstart_schemas.limits import MEGABYTE

if TYPE_CHECKING:
    import logging

SAVED_VIEW = "view"  # beside the spool, while the link is slow
MAX_SPOOL_BYTES = 512 * MEGABYTE
_BLOCK = 4096  # what a small file really takes, which bounds the number of files as well
_RECOUNT_SECONDS = 5.0  # other processes share the folder, so a process's own count goes stale
_BATCH_EVENTS, _BATCH_BYTES = 100, MEGABYTE


def log() -> "logging.Logger":
    import logging  # slow to import, and seldom needed

    return logging.getLogger("warmstart")


def client_folder(address: Address) -> Path:
    """Holds a folder for each namespace that clients on this machine have used on that server."""
    # What one user's token left waiting must not go out under another's. A holder's tokens differ only at the end.
    holder = token.rpartition("_")[0] if (token := address.token or "").startswith("wst_") else ""
    return home() / "clients" / ("embedded" if address.embedded else stable_hash(repr(address) + holder, 16))


def namespace_folders(namespace: str) -> list[Path]:
    """Its folder under each address and token that clients on this machine have used."""
    return list(home().glob(f"clients/*/{namespace}"))


def file_names(folder: Path) -> list[str]:
    """The finished files in a folder, which need not exist."""
    try:
        return [file.name for file in os.scandir(folder) if not file.name.startswith(".")]
    except OSError:
        return []


def _size_of(folder: Path) -> int:
    sizes = (name.rpartition("-")[2] for name in file_names(folder))
    return sum(int(size) for size in sizes if size.isdecimal())


class Spool:
    """One namespace's unsent events, a file each. Any number of processes may fill and drain it."""

    def __init__(self, folder: Path, limit: int = MAX_SPOOL_BYTES) -> None:
        self._events = folder / "spool"
        self._cursors = folder / "spooled"
        self.set_aside_folder = folder / "set-aside"
        """Events that the server refused for good. One that is moved back to `spool` is tried again."""
        self._dropped_file = folder / "dropped"
        self._limit = limit
        self._used, self._counted_at = 0, -_RECOUNT_SECONDS
        self.dropped = 0
        """How many events this process could neither send nor keep."""

    def __bool__(self) -> bool:
        """Asked on every call, so it does not list a long spool."""
        try:
            with os.scandir(self._events) as files:
                return any(not file.name.startswith(".") for file in files)
        except OSError:
            return False

    def __len__(self) -> int:
        return len(file_names(self._events))

    def set_aside_in_all(self) -> int:
        return len(file_names(self.set_aside_folder))

    def refusals(self) -> set[tuple[str, int]]:
        """The name of each event that is set aside, and when it was last refused."""
        found = set()
        for name in file_names(self.set_aside_folder):
            with suppress(OSError):
                found.add((name, (self.set_aside_folder / name).stat().st_mtime_ns))
        return found

    def dropped_in_all(self) -> int:
        """How many events all processes have dropped, as far as the folder let them say so."""
        try:
            return self._dropped_file.stat().st_size
        except OSError:
            return 0

    def keep(self, payloads: Sequence[bytes]) -> bool:
        """Whether all were kept. What does not fit is counted and logged, and never raises."""
        for kept, payload in enumerate(payloads):
            try:
                self._write(payload)
            except OSError as error:
                self._drop(len(payloads) - kept, error)
                return False
        return True

    def set_aside(self, payload: bytes, name: str, cause: Exception) -> None:
        """Keeps an event out of the way of later ones. The name is of its content, so that it is kept once."""
        folder = self.set_aside_folder
        try:
            if known := next((kept for kept in file_names(folder) if kept.startswith(name)), None):
                (folder / known).touch()
                return
            self._add(folder, name, payload, _size_of(folder))
        except OSError as error:
            self._drop(1, error)
        else:
            log().error("warmstart has set aside an event that was refused (%s), in %s", cause, folder)

    def cursor(self, session_key: str) -> bytes:
        """What of a session is already here, so that a long outage does not spool it again after every turn."""
        try:
            return (self._cursors / session_key).read_bytes()
        except OSError:
            return b""

    def save_cursor(self, session_key: str, cursor: bytes) -> None:
        with suppress(OSError):
            write_whole(self._cursors / session_key, cursor)

    def batches(self) -> Iterator[dict[Path, bytes]]:
        """Yields the events, oldest first, in batches that double. A batch stays until `remove_batch` is called."""
        names = sorted(file_names(self._events), reverse=True)
        for name in file_names(self._cursors):
            with suppress(OSError):
                (self._cursors / name).unlink()
        size = 1
        while names:
            batch: dict[Path, bytes] = {}
            while names and len(batch) < size and sum(map(len, batch.values())) < _BATCH_BYTES:
                file = self._events / names.pop()
                with suppress(OSError):  # another process sent it first
                    batch[file] = file.read_bytes()
            if batch:
                yield batch
            size = min(2 * size, _BATCH_EVENTS)

    def remove_batch(self, batch: Iterable[Path]) -> bool:
        """Whether any of it is gone. On Windows, a file stays while another process reads it."""
        gone = False
        for file in batch:
            with suppress(OSError):
                file.unlink(missing_ok=True)
                gone = True
        self._counted_at = -_RECOUNT_SECONDS
        return gone

    def _write(self, payload: bytes) -> None:
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._used, self._counted_at = _size_of(self._events), time.monotonic()
        self._used += self._add(self._events, f"{time.time_ns():020}-{os.urandom(4).hex()}", payload, self._used)

    def _add(self, folder: Path, name: str, payload: bytes, used: int) -> int:
        """Returns the room that it took."""
        size = max(len(payload), _BLOCK)
        if used + size > self._limit:
            raise OSError(f"the {folder.name} folder is at its limit of {self._limit // MEGABYTE} MB")
        # The size is in the name so that measuring the spool takes one listing.
        write_whole(folder / f"{name}-{size}", payload, durable=True)
        return size

    def _drop(self, count: int, cause: OSError) -> None:
        before, self.dropped = self.dropped, self.dropped + count
        with suppress(OSError), self._dropped_file.open("ab") as tally:
            tally.write(b"." * count)
        if self.dropped.bit_length() > before.bit_length():  # ever more rarely, so as not to flood the agent's log
            log().error("warmstart has dropped %d event(s) that it could not send or spool: %s", self.dropped, cause)
