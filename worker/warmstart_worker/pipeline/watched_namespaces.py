"""A dispatcher's namespaces. The busy ones are watched closely, and each idle one costs next to nothing."""

import time
from collections.abc import Callable

from redis import ResponseError

from warmstart_worker.index.connection import Redis
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.logs import log

_BUSY_SECONDS = 10
# A new stream changes the number of keys, unless another key goes at the same moment.
_SEARCH_ANYWAY_SECONDS = 15


class Roster:
    """`on_open` is called with each namespace as it is found."""

    def __init__(self, server: Redis, on_open: Callable[[Namespace], None]) -> None:
        self._server, self._whole, self._on_open = server, WholeServer(server), on_open
        self.spaces: dict[str, Namespace] = {}
        self._busy_until: dict[str, float] = {}
        self._unusable: set[str] = set()
        self._key_counts: object = None
        self._search_at = 0.0

    def busy(self) -> list[Namespace]:
        now = time.monotonic()
        self._busy_until = {name: at for name, at in self._busy_until.items() if at > now and name in self.spaces}
        return [self.spaces[name] for name in self._busy_until]

    def watch(self, space: Namespace) -> None:
        self._busy_until[space.name] = time.monotonic() + _BUSY_SECONDS

    def close(self, name: str | None) -> None:
        """Forgets one or, if it is not known which is damaged, all. The next search opens whatever is still there."""
        self.spaces = {other: space for other, space in self.spaces.items() if name in self.spaces and other != name}
        self._search_at = 0.0

    def search(self, on_progress: Callable[[], None]) -> None:
        """Looks a little further for new namespaces, if there can be any."""
        names: set[str] = set()
        if not self._whole.is_searching:
            counts = self._whole.key_counts()
            # While there is work, its jobs and leases come and go, and could hide a new stream in the count.
            if counts and counts == self._key_counts and time.monotonic() < self._search_at and not self.busy():
                return
            self._key_counts, names = counts, self._whole.registered()
        self._search_at = 0.0  # until it has succeeded
        for name in (names | self._whole.discover()) - self.spaces.keys():
            self._open(name)
            on_progress()
        self._search_at = time.monotonic() + _SEARCH_ANYWAY_SECONDS

    def _open(self, name: str) -> None:
        space = Namespace(self._server, name)
        try:
            space.open()
        except ResponseError as error:
            if "WRONGTYPE" not in str(error):
                raise
            if name not in self._unusable:
                log.error("namespace.unusable", namespace=name, cause="one of its keys holds the wrong type")
            self._unusable.add(name)
        else:
            self.spaces[name] = space
            self._unusable.discard(name)
            self.watch(space)
            self._on_open(space)
