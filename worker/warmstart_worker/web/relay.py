"""Passes the requests of a Python client with an HTTP URL on to Redis.

It offers what an agent's own Redis user may do, and no more: read the view and the cursors, and add events.
"""

from functools import partial
from typing import Annotated, Any

import anyio
import msgspec
from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from warmstart.transport.channel import Tags
from warmstart.transport.connection import UnavailableError
from warmstart.transport.over_http import MEDIA_TYPE, request_path
from warmstart_schemas.events import TaskType, spelt
from warmstart_schemas.limits import MAX_CALLS, MAX_EVENT_BYTES, MEGABYTE
from warmstart_worker.web.backend import Backend
from warmstart_worker.web.bodies import Bodies
from warmstart_worker.web.problems import RequestError

_BOUNDED = msgspec.Meta(max_length=MAX_CALLS)
_SessionKey = Annotated[str, spelt("[0-9a-f]{1,64}")]

# The methods of a channel that may be called, each with the types of its arguments and the most bytes they may take.
_REQUESTS: dict[str, tuple[Any, int]] = {
    "views": (tuple[_SessionKey | None, Tags], MEGABYTE),
    "top": (tuple[TaskType | None], MEGABYTE),
    "progress": (tuple[Annotated[list[_SessionKey], msgspec.Meta(max_length=1000)]], MEGABYTE),
    "publish": (
        tuple[Annotated[list[bytes], _BOUNDED], Annotated[dict[_SessionKey, bytes], _BOUNDED]],
        MAX_EVENT_BYTES,
    ),
}


class Relay:
    """Nothing is spooled here. A client that is refused keeps its events, and its cursor stays true."""

    def __init__(self, backend: Backend, bodies: Bodies) -> None:
        self._backend = backend
        self._bodies = bodies
        self._threads = anyio.CapacityLimiter(64)

    def routes(self) -> list[Route]:
        return [
            Route(request_path("{namespace}", name), partial(self._answer, name), methods=["POST"])
            for name in _REQUESTS
        ]

    async def _answer(self, name: str, request: Request) -> Response:
        namespace = self._backend.admit_agent(request)
        async with self._bodies.read(request, MEDIA_TYPE, _REQUESTS[name][1]) as body:
            return await run_sync(self._perform, name, namespace, body, limiter=self._threads)

    def _perform(self, name: str, namespace: str, body: bytearray) -> Response:
        try:
            arguments = msgspec.msgpack.decode(body, type=_REQUESTS[name][0])
        except (msgspec.DecodeError, UnicodeError):
            raise RequestError(422, "invalid_request", "The body is not what warmstart's client sends.") from None
        try:
            result = getattr(self._backend.channel(namespace), name)(*arguments, self._backend.deadline())
        except UnavailableError:
            raise RequestError(503, "unavailable", "Redis is away, slow or full.") from None
        return Response(msgspec.msgpack.encode(result), media_type=MEDIA_TYPE)
