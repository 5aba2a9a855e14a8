"""Runs the web application until it is told to stop."""

import errno
import logging
import os
import socket
from contextlib import suppress

import uvicorn
from redis import RedisError

from warmstart.transport.address import Address, is_this_machine
from warmstart_worker.errors import RefusedError
from warmstart_worker.logs import configure_logs, log
from warmstart_worker.operations.diagnosis import refuse_unusable
from warmstart_worker.servers import ensure_embedded
from warmstart_worker.web.app import create_app
from warmstart_worker.web.backend import Backend
from warmstart_worker.web.tokens import HOW_TO_SET, Tokens, read_tokens

_DRAIN_SECONDS = 20
# Longer than load balancers keep an idle connection, or they would send requests down one that is closing.
_KEEP_ALIVE_SECONDS = 75


def serve(address: Address, url: str | None, host: str, port: int) -> None:
    """Blocks until SIGINT or SIGTERM, which it then raises again. It starts whether or not Redis answers."""
    configure_logs()
    logging.getLogger("uvicorn").setLevel(logging.WARNING)
    tokens = read_tokens(os.environ)
    with _listener(host, port, tokens) as listener:
        if address.embedded:
            ensure_embedded()
        backend = Backend(address, url)
        if backend.answers():
            with suppress(RedisError):
                refuse_unusable(backend.server)
        name, port = listener.getsockname()[:2]
        where = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
        about = {"dashboard": where, "server": repr(address), "needs_token": bool(tokens)}
        log.info("process.started", role="serve", message=f"The dashboard is at {where}.", **about)
        try:
            http_server(backend, tokens).run([listener])
        finally:
            log.info("process.stopped", role="serve")


def refuse_unservable(address: Address, url: str | None, host: str, port: int) -> None:
    """Raises the RefusedError that `serve` would, for its tokens, its settings or its address."""
    Backend(address, url)
    _listener(host, port, read_tokens(os.environ)).close()


def http_server(backend: Backend, tokens: Tokens) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(backend, tokens),
        log_config=None,
        access_log=False,  # it would hold whatever a caller put in a URL
        server_header=False,
        proxy_headers=False,
        ws="none",
        lifespan="on",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    return uvicorn.Server(config)


def _listener(host: str, port: int, tokens: Tokens) -> socket.socket:
    try:
        family, _, _, _, place = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM)[0]
        if not tokens and not is_this_machine(str(place[0])):
            raise RefusedError(f"Other machines can reach {host}, so serving on it needs tokens. {HOW_TO_SET}")
        both = family == socket.AF_INET6 and place[0] == "::" and socket.has_dualstack_ipv6()
        listener = socket.create_server(place, family=family, dualstack_ipv6=both)
    except (OSError, UnicodeError) as error:
        taken = isinstance(error, OSError) and error.errno == errno.EADDRINUSE
        fix = "If warmstart is not already running there, choose another --port" if taken else "Check --host and --port"
        raise RefusedError(f"Cannot listen on {host}, port {port}: {error}. {fix}.") from None
    # Connections inherit this. Without it, each answer on a kept-alive connection waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
