"""Tries a server's archive without changing what it holds."""

import os
import time
from collections.abc import Sequence

from warmstart_worker.index.archive import open_archive
from warmstart_worker.index.connection import Redis
from warmstart_worker.index.event_log import EventLog
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.stores import ArchiveError

RESTORE_FILES = (
    "Restore each file from a backup, or let it expire. What was learnt from its events stays. "
    "A file of digests never expires: `warmstart rebuild --without-damaged` does without it."
)
_MOST_NAMED = 10


def try_writing(server: Redis) -> None:
    """Raises ArchiveError unless this process can write and delete there, as `forget` must."""
    archive = open_archive(server)
    archive.store.put(name := f"{archive.name}/probe.{os.urandom(4).hex()}", b"")
    archive.store.delete(name)


def try_reading(spaces: Sequence[Namespace], seconds: float) -> int:
    """Reads files until the time is up, which notes any damage. Returns how many were left unread."""
    until, queue = time.monotonic() + seconds, []
    for log in (log for space in spaces for log in _logs(space)):
        files, damaged = log.segments(), log.damaged()
        # First those that may have been restored. Then from both ends: a bucket's expiry rule takes the oldest files,
        # and a stale copy lacks the newest.
        queue += [(-1 if one in damaged else min(n, len(files) - 1 - n), log, one) for n, one in enumerate(files)]
    queue.sort(key=lambda turn: turn[0], reverse=True)
    while queue and time.monotonic() < until:
        _, log, file = queue.pop()
        log.read(file)
    return len(queue)


def damage_in(*spaces: Namespace) -> str | None:
    """Names the files that readers have had to pass over."""
    names = [f"{file.name} (namespace {one.name})" for one in spaces for log in _logs(one) for file in log.damaged()]
    more = f", and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return f"The archive has lost, or has damage in: {', '.join(names[:_MOST_NAMED])}{more}." if names else None


def refuse_damage(space: Namespace) -> None:
    """For the end of a command that has read the whole log, and done all that it could."""
    if damage := damage_in(space):
        raise ArchiveError(f"{damage} Only the unreadable events were left out. {RESTORE_FILES}")


def _logs(space: Namespace) -> tuple[EventLog, EventLog]:
    return space.events, Sessions(space).cold.log
