"""Finishes in the background what a slow link does not allow within a deadline.

A request that runs out of time marks the link as slow, for every process on the machine. While it is marked, events go
straight to the spool, and a thread sends them and fetches the view. If the program ends first, as a hook always does,
a detached process takes over for at most a minute.
"""

import atexit
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from warmstart.files import exclusively, write_whole
from warmstart.transport.address import Address
from warmstart.transport.channel import Channel, Progress, Tags, Views
from warmstart.transport.connection import Deadline, TooSlowError, UnavailableError
from warmstart.transport.open_channel import open_channel
from warmstart.transport.outbox import DeferredError, Outbox
from warmstart.transport.spool import SAVED_VIEW
from warmstart_schemas.hashing import stable_hash

_TRIP_SECONDS = 60
# Lets a request that ran out of time arrive, so that it is not sent twice, and lets a hook end before the work begins.
_PAUSE_SECONDS = 0.25
# How long a mark lasts, and a saved view: a pause or a deletion may be this late in reaching a slow link.
_FRESH_SECONDS = 600

T = TypeVar("T")


class _Mark(NamedTuple):
    too_short: float
    """The deadline that ran out."""
    fault: str | None = None
    """What stopped the last trip, which may have had no log to tell."""


class _Saved(NamedTuple):
    user_key: str | None
    """Whose own view it holds: the user who last had to do without."""
    login: str
    """A hash of what it was fetched with. A token may name the user, or forbid reading the one named."""
    views: Views


class SlowLinkChannel:
    """A `Channel` that passes requests on, and takes over when they are too slow."""

    def __init__(self, channel: Channel, folder: Path, user_key: str | None = None) -> None:
        self._user_key = user_key
        self.address = channel.address
        self._login = stable_hash(repr((self.address.token, self.address.username)), 16)
        self._channel = channel
        self._folder = folder
        self._mark_file, self._view_file = folder / "slow", folder / SAVED_VIEW
        self._wanted = False
        self._shifts: dict[int, threading.Lock] = {}  # by process, since a fork leaves the thread behind

    def views(self, user_key: str | None, known_tags: Tags, deadline: Deadline) -> Views:
        try:
            with self._watching(deadline):
                return self._channel.views(user_key, known_tags, deadline)
        except TooSlowError:
            self._user_key = user_key
            self.wake()
            if (saved := _read_fresh(self._view_file, _Saved)) is None:
                raise
            is_own = (saved.user_key, saved.login) == (user_key, self._login)
            return saved.views if is_own else Views(saved.views.shared)

    def top(self, task_type: str | None, deadline: Deadline) -> bytes | None:
        try:
            with self._watching(deadline):
                return self._channel.top(task_type, deadline)
        except TooSlowError:
            self.wake()  # which leaves a connection open for the next call
            raise

    def progress(self, session_keys: Sequence[str], deadline: Deadline) -> Progress:
        self._defer_if_slow(deadline)
        with self._watching(deadline):
            return self._channel.progress(session_keys, deadline)

    def publish(self, payloads: Sequence[bytes], marks: Mapping[str, bytes], deadline: Deadline) -> None:
        self._defer_if_slow(deadline)
        with self._watching(deadline):
            self._channel.publish(payloads, marks, deadline)

    def close(self) -> None:
        self._channel.close()

    def wake(self) -> None:
        """Has a trip made soon."""
        self._wanted = True
        if (shift := self._shifts.setdefault(os.getpid(), threading.Lock())).acquire(blocking=False):
            atexit.register(self._hand_over)
            with suppress(RuntimeError):  # no thread can be started, so the work waits for the hand-over
                threading.Thread(target=self._work, args=(shift,), name="warmstart-slow-link", daemon=True).start()

    def make_trip(self) -> None:
        """Saves the view and sends the spool, unless another process is doing so."""
        with suppress(OSError), exclusively(self._folder / "trip"):
            began, fault = time.monotonic(), None
            try:
                self._save_views()
                Outbox(self._channel, self._folder).drain(began + _TRIP_SECONDS - time.monotonic())
            except UnavailableError as error:
                fault = str(error)
            mark = _read_fresh(self._mark_file, _Mark)
            if mark is None or time.monotonic() - began < mark.too_short:
                self._mark_file.unlink(missing_ok=True)
                self._view_file.unlink(missing_ok=True)
            elif fault != mark.fault:
                write_whole(self._mark_file, msgspec.msgpack.encode(mark._replace(fault=fault)))

    def _save_views(self) -> None:
        saved = _read_fresh(self._view_file, _Saved)
        user_key = self._user_key or (saved and saved.user_key) or None
        known = (saved.views.shared.tag if saved else None), None
        shared, own = self._channel.views(user_key, known, Deadline(_TRIP_SECONDS))
        shared = saved.views.shared if saved and shared.tag == known[0] else shared
        write_whole(self._view_file, msgspec.msgpack.encode(_Saved(user_key, self._login, Views(shared, own))))

    @contextmanager
    def _watching(self, deadline: Deadline) -> Iterator[None]:
        try:
            yield
        except TooSlowError:
            mark = _read_fresh(self._mark_file, _Mark)
            with suppress(OSError):
                write_whole(self._mark_file, msgspec.msgpack.encode(_Mark(deadline.total, mark and mark.fault)))
            raise

    def _defer_if_slow(self, deadline: Deadline) -> None:
        if (mark := _read_fresh(self._mark_file, _Mark)) and deadline.total <= mark.too_short:
            raise TooSlowError(mark.fault) if mark.fault else DeferredError

    def _work(self, shift: threading.Lock) -> None:
        try:
            while self._wanted:
                time.sleep(_PAUSE_SECONDS)
                self._wanted = False
                self.make_trip()
        finally:
            atexit.unregister(self._hand_over)
            shift.release()
        if self._wanted:  # asked for just as the shift ended
            self.wake()

    def _hand_over(self) -> None:
        # Where Python is embedded or frozen, `sys.executable` is some other program.
        if os.getpid() not in self._shifts or not Path(sys.executable or "").name.lower().startswith("python"):
            return
        import subprocess

        # The address may hold a secret, so it is no argument. With -P, no module in the working folder gets it.
        with suppress(OSError):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,  # a host waits for its hook's pipes to close
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            if process.stdin:
                with process.stdin as orders:
                    orders.write(msgspec.msgpack.encode((self.address, os.fsencode(self._folder), self._user_key)))


def _read_fresh(file: Path, kind: type[T]) -> T | None:
    with suppress(OSError, msgspec.DecodeError):
        if abs(time.time() - file.stat().st_mtime) < _FRESH_SECONDS:
            return msgspec.msgpack.decode(file.read_bytes(), type=kind)
        file.unlink()
    return None


def _take_over() -> None:
    address, path, user_key = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=tuple[Address, bytes, str | None])
    folder = Path(os.fsdecode(path))
    SlowLinkChannel(open_channel(address, folder.name), folder, user_key).make_trip()


if __name__ == "__main__":
    _take_over()
