"""How often each entry has been tried alone. A commit clears its entries' counts."""

from collections.abc import Sequence

from warmstart_worker.index.connection import write_essential
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.typed_client import checked


class Attempts:
    """One namespace's counts."""

    def __init__(self, space: Namespace) -> None:
        self._server, self._key = space.server, space.keys.attempts

    def of(self, entry_ids: Sequence[str]) -> list[int]:
        return [int(count or 0) for count in self._server.hmget(self._key, entry_ids)]

    def add(self, entry_id: str, change: int) -> int:
        return checked(write_essential(self._server, ("HINCRBY", self._key, entry_id, change)), int)

    def set(self, entry_id: str, count: int) -> None:
        write_essential(self._server, ("HSET", self._key, entry_id, count))

    def clear(self, entry_id: str) -> None:
        self._server.hdel(self._key, entry_id)
