"""RQ jobs. They are disposable: each names entries or a lease, and whatever is lost with one is dispatched again."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any, Literal

from rq import Queue
from rq.job import Job
from rq.serializers import JSONSerializer

from warmstart_schemas.keys import QUEUE
from warmstart_worker.index.connection import Redis
from warmstart_worker.index.insights import read_insights
from warmstart_worker.index.leases import Lease
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.pipeline.archiving import archive_if_free
from warmstart_worker.pipeline.batches import index_batch, index_one_by_one, index_parked
from warmstart_worker.pipeline.catch_up import recount_and_refresh
from warmstart_worker.pipeline.decisions import apply_decisions
from warmstart_worker.pipeline.maintenance import Maintenance
from warmstart_worker.pipeline.refresh import OWN_VIEWS_SECONDS
from warmstart_worker.pipeline.rescore import rescore
from warmstart_worker.pipeline.timing import job_seconds, tail_seconds

Kind = Literal["index", "parked", "retry", "control", "refresh", "rescore", "archive"]

_FUNCTION = f"{__name__}.run_job"
_ID_PREFIX = "warmstart-"
_RESCORE_SECONDS = 6 * 3600
_ABANDONED_SECONDS = 2 * _RESCORE_SECONDS


def run_job(kind: Kind, space: Namespace, arguments: Sequence[str], on_progress: Callable[[], None]) -> None:
    match kind:
        case "index":
            index_batch(space, arguments)
        case "parked":
            index_parked(space, arguments)
        case "retry":
            index_one_by_one(space, arguments, may_park=True)
        case "control":
            apply_decisions(space, arguments)
        case "refresh":
            if space.is_stale():
                recount_and_refresh(space, own_seconds=OWN_VIEWS_SECONDS)
            Lease(space, "refresh", arguments[0]).release()
            if not (space.is_stale() or space.events.pending(1)):
                read_insights(space)  # while there is nothing else to do, so that no operator has to wait for them
        case "rescore":
            _rescore_once(space, float(arguments[0]), on_progress)
        case "archive":
            # If nothing could be moved, the lease is left to run out, which spaces the tries.
            if archive_if_free(space, tail_seconds(), job_seconds() / 6):
                Lease(space, "archive", arguments[0]).release()


def _rescore_once(space: Namespace, due_at: float, on_progress: Callable[[], None]) -> None:
    """However many clocks asked for it."""
    with Maintenance(space, on_progress) as turn:
        if space.exists() and turn.take() and (space.state().owes_rescore(due_at) or space.is_outdated()):
            rescore(space, turn)


class OwnJob(Job):
    """A job in Redis can name any function or callback. These load none, whatever it names."""

    def restore(self, raw_data: Any) -> Any:
        return super().restore({name: value for name, value in raw_data.items() if not _runs_code(name)})

    @property
    def is_ours(self) -> bool:
        return bool(self.func_name == _FUNCTION)


def _runs_code(field: bytes | str) -> bool:
    name = field.decode() if isinstance(field, bytes) else field
    return "callback" in name or "webhook" in name


class JobQueue:
    """The one RQ queue."""

    def __init__(self, server: Redis) -> None:
        self._server = server
        self.queue = Queue(QUEUE, connection=server, serializer=JSONSerializer, job_class=OwnJob)

    def __len__(self) -> int:
        return int(self.queue.count)

    def add(self, kind: Kind, namespace: str, arguments: Sequence[str]) -> None:
        self.queue.enqueue_call(
            _FUNCTION,
            args=(kind, namespace, list(arguments)),
            job_id=f"{_ID_PREFIX}{int(time.time())}-{os.urandom(6).hex()}",
            description=f"{kind} {namespace}",
            timeout=_RESCORE_SECONDS if kind == "rescore" else job_seconds(),
            result_ttl=0,
            failure_ttl=60,
            at_front=kind in ("control", "refresh"),
        )

    def sweep(self, now: float) -> int:
        """Deletes the jobs that killed workers left behind."""
        prefix = OwnJob.key_for(_ID_PREFIX)

        def is_abandoned(key: str) -> bool:
            enqueued = key.removeprefix(prefix).partition("-")[0]
            return enqueued.isdecimal() and int(enqueued) < now - _ABANDONED_SECONDS

        return WholeServer(self._server).delete_keys(f"{prefix}*", is_abandoned)
