"""Tries a server's archive without changing what it holds."""

import os
import time
from collections.abc import Sequence

from warmstart_worker.index.archive import open_archive
from warmstart_worker.index.connection import Redis
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.stores import ArchiveError

RESTORE_FILES = "Restore each file from a backup, or let it expire. What was learnt from its events stays."
_MOST_NAMED = 10


def try_writing(server: Redis) -> None:
    """Raises ArchiveError unless this process can write and delete there, as `forget` must."""
    archive = open_archive(server)
    archive.store.put(name := f"{archive.name}/probe.{os.urandom(4).hex()}", b"")
    archive.store.delete(name)


def try_reading(spaces: Sequence[Namespace], seconds: float) -> int:
    """Reads files until the time is up, which notes any damage. Returns how many were left unread."""
    until, queue = time.monotonic() + seconds, []
    for space in spaces:
        files, damaged = space.events.segments(), space.events.damaged()
        # First those that may have been restored. Then from both ends: a bucket's expiry rule takes the oldest files,
        # and a stale copy lacks the newest.
        queue += [(-1 if one in damaged else min(n, len(files) - 1 - n), space, one) for n, one in enumerate(files)]
    queue.sort(key=lambda turn: turn[0], reverse=True)
    while queue and time.monotonic() < until:
        _, space, file = queue.pop()
        space.events.read(file)
    return len(queue)


def damage_in(*spaces: Namespace) -> str | None:
    """Names the files that readers have had to pass over."""
    names = [f"{file.name} (namespace {space.name})" for space in spaces for file in space.events.damaged()]
    more = f", and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return f"The archive has lost, or has damage in: {', '.join(names[:_MOST_NAMED])}{more}." if names else None


def refuse_damage(space: Namespace) -> None:
    """For the end of a command that has read the whole log, and done all that it could."""
    if damage := damage_in(space):
        raise ArchiveError(f"{damage} Only the unreadable events were left out. {RESTORE_FILES}")
