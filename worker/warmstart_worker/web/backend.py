"""The web process's ways to Redis. They all block, so each kind of work gets threads of its own."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

import anyio
from anyio.to_thread import run_sync
from redis import RedisError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from warmstart import Client
from warmstart.outgoing import scrub_id
from warmstart.recent import Recent
from warmstart.transport.address import Address
from warmstart.transport.connection import Deadline, Server, UnavailableError
from warmstart.transport.open_channel import open_channel
from warmstart_schemas.hashing import session_key, user_key
from warmstart_schemas.keys import TOKENS, Keys
from warmstart_worker.index.connection import connect
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.stores import ArchiveError
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.logs import log
from warmstart_worker.operations.issued_tokens import grant_in, token_hash
from warmstart_worker.pipeline.heartbeat import server_error
from warmstart_worker.web.bodies import LARGE_BYTES, Bodies, media_type_of
from warmstart_worker.web.guard import require
from warmstart_worker.web.problems import RequestError
from warmstart_worker.web.rate_limit import RateLimit
from warmstart_worker.web.tokens import Grant

_PING_SECONDS = 2.0
_CLIENT_SECONDS = 1.0
_NAMESPACES_KEPT = 256
_GRANTS_KEPT = 100_000
_REFUSALS = {
    ("NOAUTH",): "Redis asks for a password, and WARMSTART_URL or --url has none.",
    ("WRONGPASS", "ERR AUTH"): "Redis refused the user name or password. Check them in WARMSTART_URL or --url.",
    ("NOPERM",): "Redis accepted the password, but its user may not do this. `serve` needs the worker's user.",
    ("LOADING",): "Redis is loading its data, and will answer when it has finished.",
}

T = TypeVar("T")


class Posted(NamedTuple):
    """An agent's request, once it has been admitted and read."""

    namespace: str
    grant: Grant
    media_type: str
    body: bytearray


class Backend:
    """One server, as the dashboard, the API and the probes use it."""

    def __init__(self, address: Address, url: str | None) -> None:
        self.address = address
        self.server = connect(address)
        self.client = lru_cache(_NAMESPACES_KEPT)(partial(Client, url, deadline=_CLIENT_SECONDS))
        self.channel = lru_cache(_NAMESPACES_KEPT)(partial(open_channel, address))
        self._rate_limit = RateLimit(os.environ)
        self.namespace = lru_cache(_NAMESPACES_KEPT)(partial(Namespace, self.server))
        # Unlike redis-py, the client's transport keeps a total deadline.
        self._probe = Server(address)
        self._outage = ""
        self.bodies = Bodies()
        # A parsed body takes many times the memory of its text.
        self._large_body_threads = anyio.CapacityLimiter(1)
        self._probe_threads = anyio.CapacityLimiter(8)
        self._index_threads = anyio.CapacityLimiter(8)
        self._token_threads = anyio.CapacityLimiter(64)
        self._last_granted = Recent[str, Grant](_GRANTS_KEPT)

    async def issued_grant(self, token: bytes) -> Grant | None:
        """Redis is asked every time. While it is away, its last answer stands, so that events can be spooled."""
        hashed = token_hash(token)
        ask = partial(self._probe.call, [("HGET", TOKENS, hashed)], self.deadline())
        try:
            (stored,) = await run_sync(ask, limiter=self._token_threads)
        except UnavailableError:
            if grant := self._last_granted.get(hashed):
                return grant
            raise RequestError(503, "unavailable", "Redis does not answer, so the token cannot be checked.") from None
        self._last_granted.drop(hashed)
        return self._last_granted.keep(hashed, grant_in(stored)) if stored else None

    def may_report(self, grant: Grant, namespace: str, session_id: str) -> bool:
        """A user may not tell the outcome of a session that is known to be another's."""
        if grant.sender != "user":
            return True
        try:
            known = Sessions(self.namespace(namespace)).digests([session_key(scrub_id(session_id))])
        except RedisError:
            raise RequestError(503, "unavailable", "Redis does not answer.") from None
        except ArchiveError:  # a client keeps its event only if it is told to try again
            raise RequestError(503, "unavailable", "That session is in the archive, which cannot be read.") from None
        return all(user_key(grant.holder or "") in one.users for one in known.values() if one.work)

    def agent_route(
        self,
        path: str,
        perform: Callable[[Posted], Response],
        media_types: Sequence[str],
        limit: int,
        threads: int = 64,
    ) -> Route:
        """For tokens that may publish to the namespace in the path, and are within their rate limit."""
        own_threads = anyio.CapacityLimiter(threads)

        async def answer(request: Request) -> Response:
            require(request, Grant("agent", namespace := request.path_params["namespace"]))
            self._rate_limit.check(request)
            check_namespace(namespace)
            async with self.bodies.read(request, media_types, limit) as body:
                posted = Posted(namespace, request.auth, media_type_of(request), body)
                limiter = self._large_body_threads if len(body) > LARGE_BYTES else own_threads
                return await run_sync(perform, posted, limiter=limiter)

        return Route(path, answer, methods=["POST"])

    def deadline(self) -> Deadline:
        """For one request on a channel."""
        return Deadline(_CLIENT_SECONDS)

    def namespaces(self) -> list[Namespace]:
        return [self.namespace(name) for name in WholeServer(self.server).namespaces()]

    def answers(self) -> bool:
        """Logs each change, and not each failure."""
        try:
            self._probe.call([("PING",)], Deadline(_PING_SECONDS))
        except UnavailableError as error:
            if not self._outage:
                log.warning("server.unavailable", cause=str(error))
            self._outage = repr(error)
            return False
        if self._outage:
            log.info("server.available")
        self._outage = ""
        return True

    async def is_up(self) -> bool:
        with anyio.move_on_after(_PING_SECONDS + 1):
            return await run_sync(self.answers, abandon_on_cancel=True, limiter=self._probe_threads)
        return False

    async def run(self, work: Callable[[], T], seconds: float) -> T:
        """Does work on the index, or raises a 503. Work that outlasts the seconds goes on, unwatched."""
        if not await self.is_up():
            reasons = (words for signs, words in _REFUSALS.items() if any(sign in self._outage for sign in signs))
            raise RequestError(503, "unavailable", next(reasons, "Redis does not answer."))
        with anyio.move_on_after(seconds):
            try:
                return await run_sync(work, abandon_on_cancel=True, limiter=self._index_threads)
            except RedisError as error:
                log.warning("server.refused", cause=server_error(error))
                raise RequestError(503, "unavailable", "Redis refused a command or went away.") from None
        raise RequestError(503, "unavailable", f"Redis has not finished after {seconds:g} seconds, though it may yet.")


def check_namespace(name: str) -> None:
    try:
        Keys(name)
    except ValueError:
        message = "A namespace is up to 100 letters, digits, '_', '.' and '-', starting with a letter or digit."
        raise RequestError(404, "not_found", message) from None
