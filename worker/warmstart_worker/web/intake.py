"""What is keeping events out of Redis."""

from typing import NamedTuple

from warmstart.transport.over_redis import FULL_SHARE
from warmstart.transport.spool import client_folder, file_names
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.pipeline.spools import local_spool
from warmstart_worker.web.backend import Backend


class Intake(NamedTuple):
    """Whether new events can get in. Only this machine's spool can be counted."""

    used: int
    limit: int
    spooled: int

    @property
    def is_full(self) -> bool:
        return bool(self.limit) and self.used > FULL_SHARE * self.limit

    @property
    def is_blocked(self) -> bool:
        return self.is_full or bool(self.spooled)


def read_intake(backend: Backend, namespace: str = "") -> Intake:
    """For one namespace, or for all."""
    names = [namespace] if namespace else file_names(client_folder(backend.address))
    return Intake(*WholeServer(backend.server).memory(), sum(len(local_spool(backend.address, name)) for name in names))
