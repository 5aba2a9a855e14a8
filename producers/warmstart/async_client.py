"""The client for asyncio programs."""

import os
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import cache, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from warmstart.client import Client

P = ParamSpec("P")
T = TypeVar("T")

# Threads are made as needed. There are enough that calls waiting on a stalled server do not queue behind each other.
_MOST_THREADS = 1024


@cache
def _pool(_process_id: int) -> ThreadPoolExecutor:
    """One for each process: a forked child inherits a pool's count of idle threads, but not the threads."""
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="warmstart")


def _in_thread(
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        import asyncio  # already loaded by whoever awaits this, and slow to import for everyone else

        # A cancelled task must not take its event with it, even if no thread has picked it up yet.
        return await asyncio.shield(asyncio.wrap_future(_pool(os.getpid()).submit(method, self.sync, *args, **kwargs)))

    return call


class AsyncClient:
    """`Client`, with every method awaitable. Redaction and disk writes stay off the event loop along with the waits."""

    def __init__(
        self,
        url: str | None = None,
        namespace: str | None = None,
        *,
        token: str | None = None,
        deadline: float | None = None,
        holdout: float | None = None,
    ) -> None:
        self.sync = Client(url, namespace, token=token, deadline=deadline, holdout=holdout)

    start = _in_thread(Client.start)
    follow_up = _in_thread(Client.follow_up)
    settle = _in_thread(Client.settle)
    report = _in_thread(Client.report)
    top = _in_thread(Client.top)
    preview = _in_thread(Client.preview)
    hint = _in_thread(Client.hint)
    flush = _in_thread(Client.flush)
    close = _in_thread(Client.close)

    @property
    def namespace(self) -> str:
        return self.sync.namespace

    @property
    def dropped(self) -> int:
        return self.sync.dropped

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
