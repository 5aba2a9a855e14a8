"""Keeps long jobs that walk a whole namespace from running over each other."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from redis import RedisError

from warmstart_worker.errors import RefusedError
from warmstart_worker.index.leases import Lease
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.logs import log
from warmstart_worker.pipeline.timing import lease_seconds

_SHORTEST_LEASE = 5.0


class Maintenance:
    """The right to rescore, rebuild or import into one namespace. If it was taken, `with` gives it up again."""

    def __init__(self, space: Namespace, on_progress: Callable[[], None] | None = None) -> None:
        self.lease = Lease(space, "maintenance")
        self._seconds = max(lease_seconds(), _SHORTEST_LEASE)
        self._on_progress = on_progress

    def take(self) -> bool:
        return self.lease.hold(self._seconds)

    def keep(self) -> None:
        """To be called after each step."""
        if not self.take():
            raise RefusedError("Another rescore or rebuild took over while this one was stalled. Nothing is lost.")
        if self._on_progress:
            self._on_progress()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(RedisError):  # it runs out by itself
            self.lease.release()


@contextmanager
def maintenance(space: Namespace, on_progress: Callable[[], None] | None = None) -> Iterator[Maintenance]:
    """Waits its turn."""
    with Maintenance(space, on_progress) as turn:
        if not turn.take():
            reason = "a rescore or rebuild is running, or just died"
            log.warning("maintenance.waiting", namespace=space.name, reason=reason)
        while not turn.take():
            time.sleep(0.2)
        yield turn
