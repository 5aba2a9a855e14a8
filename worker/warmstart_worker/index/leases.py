"""Leases keep a job from running twice at once, and run out by themselves when their holder dies."""

import os

from warmstart_schemas.keys import LeaseName
from warmstart_worker.index.connection import run_script
from warmstart_worker.index.namespace import Namespace


class Lease:
    """One would-be holder's handle on a namespace's lease."""

    def __init__(self, space: Namespace, name: LeaseName, token: str | None = None) -> None:
        self._server = space.server
        self.key = space.keys.lease(name)
        self.token = token or os.urandom(8).hex()

    def hold(self, seconds: float) -> bool:
        """Takes or renews it. False if someone else has it."""
        return bool(run_script(self._server, "lease", [self.key], [self.token, max(1, int(seconds * 1000))], int))

    def is_held(self) -> bool:
        return bool(self._server.get(self.key) == self.token.encode())

    def is_taken(self) -> bool:
        """By anyone."""
        return bool(self._server.exists(self.key))

    def release(self) -> None:
        run_script(self._server, "lease", [self.key], [self.token, 0], int)
