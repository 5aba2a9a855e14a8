"""Asks for each namespace's rescore once a night."""

import time
from datetime import UTC, datetime, timedelta
from datetime import time as time_of_day

from warmstart_worker.index.connection import Redis
from warmstart_worker.index.leases import Lease
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.pending_work import owing_rescore
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.logs import log
from warmstart_worker.pipeline.heartbeat import Pulse
from warmstart_worker.pipeline.jobs import JobQueue
from warmstart_worker.pipeline.timing import lease_seconds

_TICK_SECONDS = 1.0
_IDLE_SECONDS_PER_NAMESPACE = 0.01
_SWEEP_SECONDS = 3600
_LONGEST_QUEUE = 100  # with no worker running, asking again and again would only pile up jobs


def last_due(at: time_of_day, now: float) -> float:
    """The latest moment, not after `now`, at which it was this time of day in UTC."""
    moment = datetime.fromtimestamp(now, UTC)
    due = datetime.combine(moment.date(), at, UTC)
    return (due if due <= moment else due - timedelta(days=1)).timestamp()


class Clock:
    """Goes by when each rescore last completed, so a missed or killed one is made up. Any number can run."""

    def __init__(self, server: Redis, at: time_of_day) -> None:
        self._server = server
        self._at = at
        self._jobs = JobQueue(server)
        self._spaces: dict[str, Namespace] = {}
        self._swept_at = self._next_tick = 0.0
        self.pulse = Pulse(server, "clock")

    def run(self) -> None:
        def step() -> None:
            if time.monotonic() >= self._next_tick:
                self.tick(time.time())
            self.pulse.stopping.wait(_TICK_SECONDS)

        self.pulse.run(step)

    def tick(self, now: float) -> None:
        due_at = last_due(self._at, now)
        names = sorted(WholeServer(self._server).registered())
        self._spaces = {name: self._spaces.get(name) or Namespace(self._server, name) for name in names}
        owing = owing_rescore(self._server, list(self._spaces.values()), due_at)
        for space in owing:
            if len(self._jobs) >= _LONGEST_QUEUE:
                break
            if not Lease(space, "maintenance").is_taken() and Lease(space, "nightly").hold(2 * lease_seconds()):
                self._jobs.add("rescore", space.name, [str(due_at)])
                log.info("rescore.requested", namespace=space.name)
        self._next_tick = time.monotonic() + (0 if owing else len(names) * _IDLE_SECONDS_PER_NAMESPACE)
        if now - self._swept_at > _SWEEP_SECONDS:
            self._jobs.sweep(now)
            self._swept_at = now
