"""Puts the commands together, and turns errors into messages and exit codes."""

import gc
import sys
from importlib.metadata import version
from typing import Annotated, cast

import redis
import typer

from warmstart_worker.cli import (
    access,
    archiving,
    curating,
    demo,
    evaluating,
    insights,
    learning,
    reading,
    repairing,
    running,
    serving,
    status,
)
from warmstart_worker.cli.output import note, say
from warmstart_worker.cli.panels import Commands
from warmstart_worker.errors import BrokenWorkerError, RefusedError
from warmstart_worker.logs import configure_logs
from warmstart_worker.pipeline.heartbeat import server_error
from warmstart_worker.pipeline.supervisor import HALTED_EXIT_CODE

app = typer.Typer(
    help="Learn from every finished agent session, with no LLM, and brief the next one. Start with `warmstart demo`.",
    epilog="`warmstart connect HOST` adds the hooks to an agent host; see `warmstart connect --help`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)

for module in (demo, learning, evaluating, insights, reading, curating, running, serving, status, repairing, archiving):
    for panel, commands in cast(dict[str, Commands], module.PANELS).items():
        for command in commands:
            app.command("list" if command is reading.list_templates else None, rich_help_panel=panel)(command)
app.add_typer(curating.settings_app, name="settings", rich_help_panel="Curate")
app.add_typer(access.token_app, name="token", rich_help_panel="Operate")
app.add_typer(access.acl_app, name="acl", rich_help_panel="Operate")
app.add_typer(repairing.dead_app, name="dead", rich_help_panel="Operate")


def _print_version(wanted: bool) -> None:
    if wanted:
        say(version("warmstart"))
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print it.")
    ] = False,
) -> None:
    configure_logs("WARNING")


def main() -> None:
    # Mining makes many short-lived objects and no cycles, so the collector's default pace only costs time.
    gc.freeze()
    gc.set_threshold(50_000)
    try:
        app(prog_name="warmstart")
    except RefusedError as error:
        _fail(str(error))
    except BrokenWorkerError as error:
        _fail(f"Stopped, with nothing lost: {error}.", HALTED_EXIT_CODE)
    except redis.AuthenticationError as error:
        _fail(f"The server refused the user or password: {server_error(error)}\nCheck --url or WARMSTART_URL.")
    except (redis.ConnectionError, redis.TimeoutError) as error:
        _fail(f"Cannot reach the server: {server_error(error)}\nCheck --url or WARMSTART_URL, and that it is running.")
    except redis.RedisError as error:
        _fail(f"The server refused: {server_error(error)}\n`warmstart doctor` may say why.")
    except OSError as error:
        _fail(str(error))


def _fail(message: str, code: int = 1) -> None:
    note(message, "red")
    sys.exit(code)
