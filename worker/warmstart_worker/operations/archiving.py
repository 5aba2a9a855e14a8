"""Moves events to the archive at once, or has the server do without an archive that is lost."""

from warmstart_worker.index.archive import open_archive
from warmstart_worker.index.connection import Redis
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.purging import unlist_archive
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.pipeline.archiving import archive_events
from warmstart_worker.pipeline.maintenance import maintenance
from warmstart_worker.pipeline.rebuild import rebuild


def abandon_archive(server: Redis) -> None:
    """Cold sessions are lost with it, so a namespace that had any is rebuilt without them. Safe to repeat."""
    unlist_archive(server)
    for space in (Namespace(server, name) for name in WholeServer(server).namespaces()):
        if server.exists(space.keys.index.filter):
            with maintenance(space) as turn:
                rebuild(space, turn)


def archive_now(space: Namespace) -> int:
    """Moves every indexed event, however new, and returns how many."""
    open_archive(space.server)
    with maintenance(space) as turn:
        return archive_events(space, turn, 0)
