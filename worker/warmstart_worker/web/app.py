"""Puts the routes together, and turns errors into answers."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import anyio
from anyio.to_thread import run_sync
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from warmstart_worker.errors import RefusedError
from warmstart_worker.pipeline.spools import drain_spools
from warmstart_worker.web.api import api_routes
from warmstart_worker.web.backend import Backend
from warmstart_worker.web.bodies import media_type_of
from warmstart_worker.web.client_relay import relay_routes
from warmstart_worker.web.dashboard import dashboard_routes
from warmstart_worker.web.guard import Guard, is_for_programs, log_refusal
from warmstart_worker.web.html import error_page
from warmstart_worker.web.metrics import metrics
from warmstart_worker.web.openapi import openapi_document
from warmstart_worker.web.otlp import PROTOBUF, Traces, as_status
from warmstart_worker.web.problems import RequestError, json_response
from warmstart_worker.web.tokens import Tokens

_DRAIN_EVERY_SECONDS = 1.0
_DRAIN_SECONDS = 3.0


def create_app(backend: Backend, tokens: Tokens) -> ASGIApp:
    routes = [
        Route("/livez", _alive),
        Route("/healthz", partial(_healthy, backend)),
        Route("/metrics", partial(metrics, backend)),
        Route("/v1/openapi.json", lambda _: json_response(openapi_document())),
        *api_routes(backend),
        *relay_routes(backend),
        Traces(backend).route(),
        *dashboard_routes(backend),
        Mount("/static", StaticFiles(packages=[(__package__, "static")])),
    ]
    app = Starlette(
        routes=routes,
        exception_handlers=dict.fromkeys((RequestError, RefusedError, HTTPException, Exception), _explain),
        lifespan=lambda _: _draining_spools(backend),
    )
    # Such a redirect names the scheme and host that this process sees, which are wrong behind a proxy.
    app.router.redirect_slashes = False
    return Guard(app, tokens, backend.issued_grant)


async def _alive(_request: Request) -> Response:
    return PlainTextResponse("ok\n")


async def _healthy(backend: Backend, _request: Request) -> Response:
    return PlainTextResponse("ok\n") if await backend.is_up() else PlainTextResponse("unavailable\n", 503)


@asynccontextmanager
async def _draining_spools(backend: Backend) -> AsyncIterator[None]:
    """What was acknowledged during an outage must not wait for the namespace's next request, which may never come."""
    drain = partial(drain_spools, backend.address, _DRAIN_SECONDS)

    async def keep_draining() -> None:
        while True:
            await run_sync(drain, abandon_on_cancel=True)
            await anyio.sleep(_DRAIN_EVERY_SECONDS)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(keep_draining)
        yield
        tasks.cancel_scope.cancel()
    await run_sync(drain)


async def _explain(request: Request, cause: Exception) -> Response:
    match cause:
        case RequestError():
            error = cause
        case RefusedError():
            error = RequestError(409, "refused", str(cause))
        case HTTPException(status_code=405):
            error = RequestError(405, "method_not_allowed", "This address does not take that method.", cause.headers)
        case HTTPException():
            error = RequestError(404, "not_found", "There is nothing at this address.")
        case _:
            error = RequestError(500, "internal_error", "The server failed. Its log says where.")
    log_refusal(request.scope, error)
    if media_type_of(request) == PROTOBUF:
        return as_status(error)
    return error.as_json() if is_for_programs(request.scope["path"]) else error_page(error)
