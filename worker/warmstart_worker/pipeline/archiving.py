"""Moves indexed events to the archive, leaving a short tail in Redis for the sessions that are still going."""

import time

from warmstart_worker.errors import RefusedError
from warmstart_worker.index.archive import archive_location, has_archive, is_embedded, open_archive, uses_archive
from warmstart_worker.index.connection import Redis
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.stores import ArchiveError, WrongArchiveError
from warmstart_worker.index.streams import id_at
from warmstart_worker.logs import log
from warmstart_worker.pipeline.cooling import move_cold
from warmstart_worker.pipeline.maintenance import Maintenance
from warmstart_worker.pipeline.timing import kept_sessions, tail_seconds


def check_archive(server: Redis) -> None:
    """Keeps a process from starting with another archive than the server's. One that is only away can be waited for."""
    tail_seconds(), kept_sessions()
    try:
        if uses_archive(server):
            open_archive(server)
    except WrongArchiveError:
        raise
    except ArchiveError as error:
        log.warning("archive.unavailable", cause=str(error))


def archive_events(space: Namespace, turn: Maintenance, tail: float, seconds: float = float("inf")) -> int:
    """Moves those older than `tail` seconds, then cold digests, each for about `seconds`. Counts the events."""
    moved, until = 0, time.monotonic() + seconds
    try:
        for entries in space.events.archive(id_at(space.now() - tail + 0.001)):
            moved += entries
            turn.keep()
            if time.monotonic() > until:
                break
        move_cold(Sessions(space), turn, seconds)
    except ArchiveError as error:
        space.set_state(archive_error=str(error))
        raise
    if moved:
        space.clear_state("archive_error")
        log.info("log.archived", entries=moved)
    return moved


def archive_if_free(space: Namespace, tail: float, seconds: float = float("inf")) -> int:
    """Leaves it for another time if a rescore or rebuild is running, or the archive is away."""
    try:
        with Maintenance(space) as turn:
            return archive_events(space, turn, tail, seconds) if turn.take() else 0
    except RefusedError as error:
        log.error("archive.failed", cause=str(error))
        return 0


def archive_in_passing(space: Namespace) -> None:
    """For a command that stands in for the workers. It gives no shared server an archive that only its user has."""
    if archive_location(space.server) and (is_embedded(space.server) or has_archive(space.server)):
        archive_if_free(space, tail_seconds())
