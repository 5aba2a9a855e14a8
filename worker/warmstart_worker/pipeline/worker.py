"""The RQ worker."""

import faulthandler
import sys
from typing import Any

from redis import RedisError
from rq import SimpleWorker
from rq.exceptions import StopRequested
from rq.serializers import JSONSerializer
from structlog.contextvars import bound_contextvars

from warmstart_worker.errors import BrokenWorkerError, describe
from warmstart_worker.index.connection import Redis
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.stores import ArchiveError
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.logs import log
from warmstart_worker.pipeline.archiving import check_archive
from warmstart_worker.pipeline.heartbeat import Pulse, server_error
from warmstart_worker.pipeline.jobs import JobQueue, OwnJob, run_job
from warmstart_worker.pipeline.miner_check import check_miner
from warmstart_worker.pipeline.timing import job_seconds

_SPACES_KEPT = 256


class Worker:
    """Runs jobs in this process, without forking, until told to stop."""

    def __init__(self, server: Redis) -> None:
        self._server = server
        self._spaces: dict[str, Namespace] = {}
        self._broken: BrokenWorkerError | None = None
        self.pulse = Pulse(server, "work")

    def run(self) -> None:
        """Raises BrokenWorkerError, having said so in Redis, if the fault is in this deploy."""
        whole = WholeServer(self._server)
        try:
            check_miner()
            check_archive(self._server)
            whole.set_halted(None)
            self.pulse.run(self.work)
        except BrokenWorkerError as error:
            log.critical("worker.halted", cause=str(error))
            whole.set_halted(str(error))
            raise

    def work(self, *, burst: bool = False) -> None:
        """One life of an RQ worker, which ends on any trouble with the server. A burst ends with the queue."""
        _RqWorker(self, self._server).work(burst=burst, logging_level="WARNING")
        if self._broken:
            raise self._broken
        if not burst:
            self.pulse.stopping.wait(0.2)

    def perform(self, job: OwnJob) -> None:
        if not job.is_ours:
            log.error("job.refused", job=job.id)
            return
        kind, name, arguments = job.args
        with bound_contextvars(namespace=name, job=job.id):
            try:
                self._on_progress()
                run_job(kind, self._space(name), arguments, self._on_progress)
            except BrokenWorkerError as error:
                self._broken = error
                self.pulse.stopping.set()
            except ArchiveError as error:
                log.error("job.failed", kind=kind, cause=str(error))
            except Exception as error:  # noqa: BLE001 - RQ would log and store its text, which may quote a transcript
                cause = server_error(error) if isinstance(error, RedisError) else describe(error)
                log.error("job.failed", kind=kind, cause=cause)
            finally:
                faulthandler.cancel_dump_traceback_later()

    def _on_progress(self) -> None:
        # RQ's timeout is a signal, which cannot interrupt stuck C code. This ends the process if that fails to.
        faulthandler.dump_traceback_later(2 * job_seconds(), exit=True, file=sys.__stderr__ or sys.stderr)
        self.pulse.beat()

    def _space(self, name: str) -> Namespace:
        if len(self._spaces) > _SPACES_KEPT:
            self._spaces.clear()
        return self._spaces.get(name) or self._spaces.setdefault(name, Namespace(self._server, name))


class _RqWorker(SimpleWorker):
    """RQ's non-forking worker, with stopping and reconnecting left to `Pulse`."""

    def __init__(self, owner: Worker, server: Redis) -> None:
        class Job(OwnJob):
            def _execute(self) -> None:
                owner.perform(self)

        self._pulse = owner.pulse
        super().__init__(
            [JobQueue(server).queue],
            connection=server,
            serializer=JSONSerializer,
            job_class=Job,
            worker_ttl=60,
            maintenance_interval=60,
            log_job_description=False,
        )

    def dequeue_job_and_maintain_ttl(self, timeout: int | None, max_idle_time: int | None = None) -> Any:
        """Waits a second at a time, to beat and to notice a request to stop."""
        while not self._pulse.stopping.is_set():
            self._pulse.beat()
            if (found := super().dequeue_job_and_maintain_ttl(timeout, timeout and 1)) or timeout is None:
                return found
        return None

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        try:
            super().heartbeat(timeout, pipeline)
        except RedisError:
            # RQ would go on retrying a lost connection, deaf to signals and with waits of up to a minute.
            raise StopRequested from None

    def subscribe(self) -> None:
        """RQ's remote commands are not used, and with redis-py 8.2 their thread can hang the exit for a minute."""

    def _install_signal_handlers(self) -> None:
        """RQ's own handler raises in the middle of whatever the worker is doing."""
