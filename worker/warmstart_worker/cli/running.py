"""The long-running processes."""

import os
import time
from contextlib import nullcontext
from datetime import time as time_of_day
from functools import partial
from pathlib import Path
from typing import Annotated

import redis
import typer

from warmstart_worker.cli.options import DEFAULT_PORT, Url
from warmstart_worker.cli.output import note, say
from warmstart_worker.cli.place import address_of, open_server
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.connection import Redis
from warmstart_worker.logs import configure_logs, log
from warmstart_worker.operations.diagnosis import warn_at_start
from warmstart_worker.pipeline.archiving import check_archive
from warmstart_worker.pipeline.clock import Clock
from warmstart_worker.pipeline.dispatch import Dispatcher
from warmstart_worker.pipeline.heartbeat import server_error, touch_liveness_file
from warmstart_worker.pipeline.spools import drain_spools
from warmstart_worker.pipeline.supervisor import supervise
from warmstart_worker.pipeline.timing import job_seconds, lease_seconds
from warmstart_worker.pipeline.worker import Worker
from warmstart_worker.servers import revive_embedded, sharing_embedded, stop_embedded

_LOOPBACK = "127.0.0.1"

RescoreAt = Annotated[
    str,
    typer.Option("--at", envvar="WARMSTART_RESCORE_AT", metavar="HH:MM", help="When to rescore each night, in UTC."),
]


Supervised = Annotated[bool, typer.Option("--supervised", hidden=True)]  # by `up`, whose workers are starting too


def dispatch(supervised: Supervised = False, url: Url = None) -> None:
    """Hand every namespace's new and abandoned entries to the workers."""
    server = _server_for("dispatch", url, supervised)
    _run(Dispatcher(server, partial(drain_spools, address_of(url), 1.0)))


def work(url: Url = None) -> None:
    """Run an RQ worker for every namespace. SIGTERM finishes the batch in hand."""
    _run(Worker(_server_for("work", url)))


def clock(at: RescoreAt = "03:00", supervised: Supervised = False, url: Url = None) -> None:
    """Ask for every namespace's rescore once a night, and make up any that was missed."""
    when = _time_of_day(at)
    _run(Clock(_server_for("clock", url, supervised), when))


def up(
    workers: Annotated[int, typer.Option(min=1, help="How many workers to run.")] = 1,
    port: Annotated[
        int, typer.Option(min=1, max=65535, help="The port of the dashboard and the HTTP API, on loopback.")
    ] = DEFAULT_PORT,
    dashboard: Annotated[bool, typer.Option(help="Whether to serve them.")] = True,
    at: RescoreAt = "03:00",
    url: Url = None,
) -> None:
    """Run everything on this machine, supervised. Ctrl-C stops it all, and the last `up` the embedded server."""
    configure_logs()
    _time_of_day(at), lease_seconds(), job_seconds()
    address = address_of(url)
    commands = [["dispatch", "--supervised"], *[["work"]] * workers, ["clock", "--supervised", "--at", at]]
    commands += [["serve", "--port", str(port)]] if dashboard else []
    # In the environment, a password is not on show to everyone who can list processes.
    environment = {**os.environ, "WARMSTART_URL": url} if url else os.environ
    if dashboard:
        from warmstart_worker.web.server import refuse_unservable  # slow to import

        refuse_unservable(address, url, _LOOPBACK, port)
    with sharing_embedded() if address.embedded else nullcontext():
        check_archive(open_server(url))
        log.info("up", message=f"Running on {address!r}. Ctrl-C stops it.")
        supervise(commands, environment, revive_embedded if address.embedded else lambda: None)


def down() -> None:
    """Stop the embedded server. Its data stays, and the next command starts it again."""
    say("Stopped the embedded server." if stop_embedded() else "The embedded server was not running.")


def alive(
    file: Annotated[Path, typer.Argument(envvar="WARMSTART_LIVENESS_FILE", help="The file that the process touches.")],
    within: Annotated[float, typer.Option(help="The most seconds since its loop last turned.")] = 150,
) -> None:
    """A liveness check: exits with 1 if the loop of a `dispatch`, `work` or `clock` process has stalled."""
    if not file.exists() or time.time() - file.stat().st_mtime > within:
        note(f"No sign of life in {file} for {within:g} seconds.", "red")
        raise typer.Exit(1)


def _server_for(role: str, url: str | None, supervised: bool = False) -> Redis:
    """Waits for a server that is not up yet, as it may not be when everything starts at once."""
    configure_logs()
    lease_seconds(), job_seconds()
    wait = 0.1
    while True:
        touch_liveness_file()
        try:
            server = open_server(url)
            warn_at_start(server, expects_workers=role != "work" and not supervised)
        except redis.AuthenticationError:
            raise
        except (redis.ConnectionError, redis.TimeoutError) as error:
            log.warning("server.unavailable", cause=server_error(error), retry_in=wait)
            time.sleep(wait)
            wait = min(2 * wait, 5.0)
        else:
            return server


def _run(process: Dispatcher | Worker | Clock) -> None:
    process.pulse.stop_on_signals()
    process.run()


def _time_of_day(text: str) -> time_of_day:
    try:
        return time_of_day(*map(int, text.split(":", 2)))  # type: ignore[arg-type]
    except ValueError:
        raise RefusedError(f"{text!r} is not a time of day such as 03:00.") from None
