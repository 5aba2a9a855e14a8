"""Stands in front of every route: keeps other web pages out, and finds out who is calling."""

import base64
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from warmstart.transport.address import is_this_machine
from warmstart_worker.logs import log
from warmstart_worker.operations import issued_tokens
from warmstart_worker.web.html import error_page
from warmstart_worker.web.problems import RequestError
from warmstart_worker.web.tokens import ADMIN, HOW_TO_SET, Grant, Tokens

# Probes, and what the page that asks for a token is drawn with.
_PUBLIC = ("/healthz", "/livez", "/static/style.css", "/static/icon.svg")
_FOR_PROGRAMS = ("/v1/", "/metrics")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_NEEDS = {
    "admin": "This needs an admin token.",
    "agent": "This needs an agent token for this namespace, or an admin token.",
    "metrics": "This needs a metrics token or an admin token.",
}
_POLICY_HEADER = "Content-Security-Policy"
_POLICY = (
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_ANSWER_HEADERS = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under `no-referrer`, browsers send our own forms with `Origin: null`
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-store",
}


class Guard:
    """ASGI middleware. Past it, a request has a grant, which its route checks with `require`."""

    def __init__(self, app: ASGIApp, tokens: Tokens, look_up: Callable[[bytes], Awaitable[Grant | None]]) -> None:
        """`look_up` knows the tokens that `warmstart token create` made."""
        self._app = app
        self._tokens = tokens
        self._look_up = look_up

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_ANSWER_HEADERS)
                headers.setdefault(_POLICY_HEADER, _POLICY)
            await send(message)

        answer = self._app
        if scope["type"] == "http" and scope["path"] not in _PUBLIC:
            try:
                scope["auth"] = await self._admit(scope)
            except RequestError as error:
                log_refusal(scope, error)
                is_read = "text/html" in Headers(scope=scope).get("accept", "") and not is_for_programs(scope["path"])
                answer = error_page(error) if is_read else error.as_json()
        await answer(scope, receive, send_with_headers)

    async def _admit(self, scope: Scope) -> Grant:
        headers = Headers(scope=scope)
        if _from_another_site(scope["method"], headers):
            raise RequestError(403, "cross_origin", "Other web pages may not use this server.")
        # Any Host will do with a token: a page that rebinds its name to this address still has none.
        grant = self._tokens.grant_of(token := _presented(headers))
        if grant is None and token.startswith(issued_tokens.PREFIX):
            grant = await self._look_up(token)
        elif not self._tokens:
            _check_local(headers)
            return ADMIN
        # A browser keeps a password that is answered with 403, and asks for another only after a 401.
        is_signing_in = headers.get("authorization", "").lower().startswith("basic ")
        if grant == ADMIN or (grant and (is_for_programs(scope["path"]) or not is_signing_in)):
            return grant
        if is_for_programs(scope["path"]):
            challenge, advice = "Bearer", "Send a valid token as `Authorization: Bearer TOKEN`."
        else:
            challenge, advice = "Basic", "Sign in with any user name, and an admin token as the password."
        raise RequestError(401, "unauthorized", advice, {"WWW-Authenticate": f'{challenge} realm="warmstart"'})


def require(request: Request, needed: Grant) -> None:
    if not request.auth.covers(needed):
        raise RequestError(403, "forbidden", _NEEDS[needed.role])


def allow_own_scripts(answer: Response) -> None:
    answer.headers[_POLICY_HEADER] = f"{_POLICY}; script-src 'self'; connect-src 'self'"


def is_for_programs(path: str) -> bool:
    return path.startswith(_FOR_PROGRAMS)


def log_refusal(scope: Scope, error: RequestError) -> None:
    """Leaves out the URL, where a caller may have put anything."""
    peer = scope["client"][0] if scope.get("client") else None
    log.info("request.refused", status=error.status, error=error.problem.error, peer=peer)


def _check_local(headers: Headers) -> None:
    """With no tokens, being on this machine is the only credential, and DNS rebinding or a proxy would lend it out."""
    host = ""
    with suppress(ValueError):
        host = urlsplit(f"//{headers.get('host', '')}").hostname or ""
    if not is_this_machine(host) or any(name in headers for name in _PROXY_HEADERS):
        message = f"With no tokens, this server answers only to localhost, and not through a proxy. {HOW_TO_SET}"
        raise RequestError(403, "unknown_host", message)


def _from_another_site(method: str, headers: Headers) -> bool:
    """Browsers send Sec-Fetch-Site over TLS and to loopback, and otherwise an Origin with whatever could do harm."""
    if site := headers.get("sec-fetch-site"):
        # A link from an alert or a wiki may open a page, which the linking site can neither read nor frame.
        follows_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        return site not in ("same-origin", "none") and not follows_link
    if (origin := headers.get("origin")) is None:
        return False
    # The scheme is left out, because a proxy may have ended TLS. A page cannot set either header.
    own = {headers[name].lower() for name in ("host", "x-forwarded-host") if headers.get(name)}
    return origin.lower().partition("://")[2] not in own


def _presented(headers: Headers) -> bytes:
    """A bearer token, or the password of Basic authentication, which browsers keep to one origin, unlike cookies."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
