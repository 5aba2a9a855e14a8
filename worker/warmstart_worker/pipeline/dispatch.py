"""Hands stream entries to RQ in batches. It acknowledges nothing: only a commit does."""

import math
import re
import time
from collections.abc import Callable, Iterator, Sequence

from redis import RedisError, ResponseError
from redis.exceptions import OutOfMemoryError
from structlog.contextvars import bound_contextvars

from warmstart_schemas.keys import namespace_of
from warmstart_schemas.limits import MEGABYTE
from warmstart_worker.errors import BrokenWorkerError, describe
from warmstart_worker.index.archive import uses_archive
from warmstart_worker.index.connection import Redis, server_time
from warmstart_worker.index.delayed_entries import unpark
from warmstart_worker.index.leases import Lease
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.pending_work import Need, needy
from warmstart_worker.index.streams import Entry, take_new_from
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.logs import log
from warmstart_worker.pipeline.archiving import check_archive
from warmstart_worker.pipeline.batches import BATCH_ENTRIES
from warmstart_worker.pipeline.heartbeat import Pulse, server_error
from warmstart_worker.pipeline.jobs import JobQueue, Kind, run_job
from warmstart_worker.pipeline.low_memory import shed_log
from warmstart_worker.pipeline.timing import lease_seconds, tail_seconds
from warmstart_worker.pipeline.watched_namespaces import Roster

_BATCH_BYTES = 4 * MEGABYTE
_WAIT_SECONDS, _LONGEST_WAIT = 0.05, 2.0
# What looks at every namespace is done less often the more there are, which keeps its share of a core fixed.
_READ_SECONDS_PER_NAMESPACE, _SURVEY_SECONDS_PER_NAMESPACE = 0.00075, 0.01
# A view is left alone for this many times as long as it took to compute: while the workers are behind, since catching
# up comes first; while entries keep coming; and otherwise.
_BEHIND_REST, _BUSY_REST, _IDLE_REST = 25, 10, 1
_SHORTEST_BEHIND_REST = 15.0  # seconds. A backlog can make the next view far costlier than the last
_BEHIND_SECONDS = 1.0  # since a queue that was full ran dry


class _Every:
    """True at most once in each period."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._last = seconds, -math.inf

    def __bool__(self) -> bool:
        if due := time.monotonic() >= self._last + self.seconds:
            self._last = time.monotonic()
        return due


class Dispatcher:
    """Covers every namespace, new ones included. Any number can run."""

    def __init__(self, server: Redis, each_second: Callable[[], None] | None = None) -> None:
        self._server = server
        self._whole = WholeServer(server)
        self._jobs = JobQueue(server)
        self._roster = Roster(server, self._upgrade)
        self._each_second = each_second
        self._lease, self._tail = lease_seconds(), tail_seconds()
        self._queue_room, self._server_full = 4, False
        self._is_backed_up, self._behind_until = False, -math.inf
        self._discovery, self._housekeeping, self._unparking = _Every(0.25), _Every(1.0), _Every(0.25)
        self._reclaiming = _Every(min(self._lease / 4, 5.0))
        self._reading_all, self._surveying_all = _Every(0), _Every(0)
        self._to_archive: dict[str, Namespace] = {}
        self.pulse = Pulse(server, "dispatch")

    def run(self) -> None:
        """Raises WrongArchiveError if this process does not have the server's archive."""
        check_archive(self._server)
        self.pulse.run(self.step)

    def step(self) -> None:
        try:
            self._step()
        except ResponseError as error:
            if "UNBLOCKED" in str(error):  # the next step is told why
                return
            if not any(word in str(error) for word in ("NOGROUP", "WRONGTYPE")):
                raise
            # A stream or its group has been deleted.
            log.warning("streams.reopening", cause=server_error(error))
            key = re.search(r"No such key '([^']+)'", str(error))
            self._roster.close(namespace_of(key[1]) if key else None)

    def _step(self) -> None:
        if self._discovery:
            self._roster.search(self.pulse.beat)
            count = len(self._roster.spaces)
            self._reading_all.seconds = min(count * _READ_SECONDS_PER_NAMESPACE, _LONGEST_WAIT)
            self._surveying_all.seconds = max(count * _SURVEY_SECONDS_PER_NAMESPACE, self._reclaiming.seconds)
        if self._housekeeping:
            self._keep_house()
        # The queue stays short, so leases do not run out in it, and no namespace waits behind another's flood.
        queued = 0 if self._server_full else len(self._jobs)
        has_room = queued < self._queue_room
        self._is_backed_up = not has_room or (self._is_backed_up and queued > 0)
        if self._is_backed_up:
            self._behind_until = time.monotonic() + _BEHIND_SECONDS
        self._refresh_views()
        if has_room:
            self._tend()
        if has_room and self._roster.spaces:
            self._dispatch_new()
        else:
            time.sleep(_WAIT_SECONDS / 5)

    def _upgrade(self, space: Namespace) -> None:
        if space.is_outdated():
            self._submit("rescore", space, ["0"])  # which rebuilds it first

    def _keep_house(self) -> None:
        self._queue_room = 2 + 2 * max(1, self._whole.roles()["work"])
        shed_log(self._whole, list(self._roster.spaces.values()))
        used, limit = self._whole.memory()
        self._server_full = 0 < limit <= used
        if self._each_second:
            self._each_second()

    def _refresh_views(self) -> None:
        for name in self._whole.stale() & self._roster.spaces.keys():
            self._roster.watch(space := self._roster.spaces[name])
            state = space.state()
            if not space.events.pending(1):
                rest = _IDLE_REST * state.view_seconds
            elif time.monotonic() < self._behind_until:
                rest = max(_BEHIND_REST * state.view_seconds, _SHORTEST_BEHIND_REST)
            else:
                rest = _BUSY_REST * state.view_seconds
            if abs(time.time() - state.view_at) >= rest and (lease := Lease(space, "refresh")).hold(self._lease):
                self._submit("refresh", space, [lease.token])

    def _tend(self) -> None:
        """Sees to whatever no new entry announces: parked and abandoned entries, and those due for the archive."""
        if self._surveying_all:
            # Waiting for twice the tail makes a segment hold a tail's worth of entries, and not just the oldest.
            before = server_time(self._server) - 2 * self._tail if uses_archive(self._server) else None
            found = needy(self._server, list(self._roster.spaces.values()), before)
            self._to_archive |= {space.name: space for space, need in found if Need.ARCHIVING in need}
        else:
            found = needy(self._server, self._roster.busy(), None) if self._unparking else []
        for space, need in found:
            if Need.UNPARKING in need and (ids := unpark(space)):
                self._submit("parked", space, ids)
            if Need.WATCHING in need:
                self._roster.watch(space)
        if found and self._reclaiming:
            for space in (space for space, need in found if Need.WATCHING in need):
                self._reclaim(space)
        if self._to_archive:  # one at a time, so that they do not fill the queue
            lease = Lease(space := self._to_archive.pop(next(iter(self._to_archive))), "archive")
            if lease.hold(self._lease):
                self._submit("archive", space, [lease.token])

    def _reclaim(self, space: Namespace) -> None:
        if ids := space.control.reclaim(self._lease, BATCH_ENTRIES):
            self._submit("control", space, ids)
        for _ in range(self._queue_room):
            if not (ids := space.events.reclaim(self._lease, BATCH_ENTRIES)):
                break
            log.warning("entries.reclaimed", namespace=space.name, entries=len(ids))
            self._submit("retry", space, ids)

    def _dispatch_new(self) -> None:
        """With nothing else to do, it waits on every stream for longer: any new entry ends the wait at once."""
        busy = self._roster.busy()
        keys = [key for space in busy for key in (space.keys.control, space.keys.events)]
        if self._reading_all or not busy:
            keys += [space.keys.events for space in self._roster.spaces.values()]
        wait = _WAIT_SECONDS if busy or self._to_archive else max(_WAIT_SECONDS, self._reading_all.seconds)
        for name, key, entries in take_new_from(self._server, keys, BATCH_ENTRIES, wait):
            self._roster.watch(space := self._roster.spaces[name])
            for ids in _batches(entries):
                self._submit("control" if key == space.keys.control else "index", space, ids)

    def _submit(self, kind: Kind, space: Namespace, arguments: Sequence[str]) -> None:
        if not self._server_full:
            try:
                self._jobs.add(kind, space.name, arguments)
            except OutOfMemoryError:
                self._server_full = True
            else:
                return
        # RQ cannot work on a full server, but commits can.
        with bound_contextvars(namespace=space.name, job="inline"):
            try:
                run_job(kind, space, arguments, self.pulse.beat)
            except (RedisError, BrokenWorkerError):
                raise
            except Exception as error:  # noqa: BLE001 - as on a worker, the job is dispatched again
                log.error("job.failed", kind=kind, cause=describe(error))


def _batches(entries: Sequence[Entry]) -> Iterator[list[str]]:
    ids: list[str] = []
    size = 0
    for entry in entries:
        ids.append(entry.id)
        if (size := size + entry.size) >= _BATCH_BYTES:
            yield ids
            ids, size = [], 0
    if ids:
        yield ids
