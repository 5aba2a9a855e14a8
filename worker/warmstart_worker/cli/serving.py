"""The web process, and the MCP server."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from warmstart import Client
from warmstart.hosts.projects import chosen_namespace
from warmstart_worker.cli.options import DEFAULT_PORT, Url
from warmstart_worker.cli.place import address_of, given_namespace
from warmstart_worker.errors import refusing_bad_values

_PROJECTS_NAMESPACE = "The fleet or tenant. Default: WARMSTART_NAMESPACE, else this project's, as hooks name it."


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs tokens.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="PORT", min=0, max=65535, help="The port to listen on.")] = DEFAULT_PORT,
    url: Url = None,
) -> None:
    """Serve the dashboard, the HTTP API, `/metrics` and the health checks.

    Tokens come from `WARMSTART_ADMIN_TOKEN` and from the TOML file that `WARMSTART_TOKENS_FILE` names.
    """
    from warmstart_worker.web import server  # the web stack would slow the start of every other command

    # Once it has stopped, uvicorn raises the signal again. That is no failure, so the exit code stays 0.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        server.serve(address_of(url), url, host, port)


def mcp(
    url: Url = None,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help=_PROJECTS_NAMESPACE, metavar="NAME")
    ] = None,
) -> None:
    """Serve the tools `briefing` and `hint` to an MCP host, over standard input and output.

    The project is the one in the current folder.
    """
    from warmstart_worker.mcp_server import mcp_server  # the SDK is slow to import

    folder = Path.cwd()
    with refusing_bad_values():
        # Nobody is held out: these sessions' calls and outcomes are never seen, so there is nothing to compare.
        client = Client(url, chosen_namespace(given_namespace(namespace), folder), holdout=0)
    with client:
        mcp_server(client, folder).run()
