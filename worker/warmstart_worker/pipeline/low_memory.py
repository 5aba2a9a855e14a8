"""Makes room on a server that is close to `maxmemory`, so that producers can stop spooling."""

import time
from collections.abc import Sequence

from warmstart_worker.index.archive import uses_archive
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.streams import id_at, time_of
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.logs import log
from warmstart_worker.pipeline.archiving import archive_if_free
from warmstart_worker.pipeline.maintenance import Maintenance

# Just under where producers stop, and far enough below that to leave them room.
_SHED_ABOVE, _SHED_TO = 0.8, 0.7
_STEPS = 20
_ARCHIVING_SECONDS = 5  # at a time, since the dispatcher has other things to do


def shed_log(whole: WholeServer, spaces: Sequence[Namespace]) -> None:
    """Trims the oldest indexed entries ahead of the retention. Their digests stay, so no session is lost.

    The alternative is that spools fill up and new sessions are dropped whole. With an archive nothing is thrown
    away: entries move there early, or stay.
    """
    used, limit = whole.memory()
    if not limit or used <= _SHED_ABOVE * limit:
        return
    sizes = {space: space.events.bytes_in_memory() for space in spaces}
    if used - sum(sizes.values()) > _SHED_ABOVE * limit:
        log.error("memory.full", used=used, limit=limit, remedy="raise maxmemory: trimming the log would not be enough")
        return
    is_archived, until = uses_archive(whole.server), time.monotonic() + _ARCHIVING_SECONDS
    for space in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if whole.memory()[0] <= _SHED_TO * limit or time.monotonic() > until:
            return
        if is_archived:
            archive_if_free(space, 0, _ARCHIVING_SECONDS)
            continue
        with Maintenance(space) as turn:
            if turn.take():  # otherwise a rebuild may be reading the log
                _shed(whole, space, _SHED_TO * limit)


def _shed(whole: WholeServer, space: Namespace, goal: float) -> None:
    if (first := space.events.first_id()) is None:
        return
    start, end = time_of(first), time_of(space.events.progress().delivered) + 0.002
    trimmed = 0
    for step in range(1, _STEPS + 1):
        trimmed += space.events.trim(id_at(start + (end - start) * step / _STEPS))
        if whole.memory()[0] <= goal:
            break
    if trimmed:
        space.count_shed(trimmed, time.time())
        log.warning("log.shed", namespace=space.name, entries=trimmed, remedy="raise maxmemory or lower retention_days")
