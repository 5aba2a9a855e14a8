"""The real dispatcher, RQ worker and clock, in one process, so that the demo can leave none behind."""

import logging
import signal
import threading
import time
from collections.abc import Callable
from datetime import time as time_of_day

from warmstart_worker.errors import RefusedError
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.status import read_status
from warmstart_worker.pipeline.clock import Clock
from warmstart_worker.pipeline.dispatch import Dispatcher
from warmstart_worker.pipeline.jobs import JobQueue
from warmstart_worker.pipeline.worker import Worker

_STUCK_SECONDS = 120  # several leases, so that whatever can be retried has been


class Crew:
    """For the main thread only: RQ times its jobs with a signal."""

    def __init__(self, space: Namespace) -> None:
        self._space = space
        self._dispatcher, self._worker = Dispatcher(space.server), Worker(space.server)
        self._queue = JobQueue(space.server)

    def work_off(self) -> None:
        """Takes turns at dispatching and working, until everything published is being served."""
        left, since = 0, time.monotonic()
        while backlog := read_status(self._space).backlog:
            if backlog != left:
                left, since = backlog, time.monotonic()
            elif time.monotonic() - since > _STUCK_SECONDS:
                raise RefusedError("The demo's worker is making no headway. The log above may say why.")
            self._dispatcher.step()
            if len(self._queue):
                self._worker.work(burst=True)

    def run_beside(self, task: Callable[[], None]) -> None:
        """Keeps working until a signal comes or the task ends. Raises what the task raised."""
        clock = Clock(self._space.server, time_of_day())
        failures: list[BaseException] = []

        def stop(*_: object) -> None:
            # Ctrl-C reaches the server too, and losing it now is no news.
            logging.disable()
            for process in (self._dispatcher, clock, self._worker):
                process.pulse.stopping.set()

        def run(loop: Callable[[], None]) -> None:
            try:
                loop()
            except BaseException as error:  # noqa: BLE001 - raised again in the main thread
                failures.append(error)
            stop()

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, stop)
        for loop in (task, self._dispatcher.run, clock.run):
            threading.Thread(target=run, args=(loop,), daemon=True).start()
        self._worker.run()
        if failures:
            raise failures[0]
