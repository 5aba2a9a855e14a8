"""Puts the commands together, and turns errors into messages and exit codes."""

import gc
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import redis
import typer

from warmstart_worker.cli.options import with_shared_options
from warmstart_worker.cli.output import note, say
from warmstart_worker.errors import BrokenWorkerError, RefusedError
from warmstart_worker.logs import configure_logs
from warmstart_worker.pipeline.heartbeat import server_error
from warmstart_worker.pipeline.supervisor import HALTED_EXIT_CODE

# By the heading that `--help` lists them under, then by module. A command's name is the first word of its function's.
_COMMANDS = {
    "Learn": {"demo": "demo", "learning": "learn inspect export merge", "evaluating": "evaluate", "curating": "report"},
    "Read": {
        "insights": "insights",
        "reading": "top preview list_templates lessons commands notes review deleted show",
        "status": "lift",
    },
    "Curate": {
        "curating": "add edit approve create pin unpin delete restore forget pause resume settings_app",
        "syncing": "sync",
    },
    "Run": {"running": "up down dispatch work clock", "serving": "serve mcp"},
    "Operate": {
        "running": "alive",
        "status": "status namespaces doctor",
        "repairing": "rescore rebuild drop archive dead_app",
        "access": "token_app acl_app",
    },
}


def app_for(first_word: str = "") -> typer.Typer:
    """With only the command that the word names, if it names one: importing all takes longer than most take to run."""
    app = typer.Typer(
        help="Learn from every finished agent session, with no LLM, and brief the next one. "
        "Start with `warmstart demo`.",
        epilog="`warmstart connect HOST` adds the hooks to an agent host; see `warmstart connect --help`.",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    every = {
        function.partition("_")[0]: (panel, module, function)
        for panel, modules in _COMMANDS.items()
        for module, functions in modules.items()
        for function in functions.split()
    }
    for name in every.keys() & {first_word} if first_word in (*every, "--version") else every:
        panel, module, function = every[name]
        if isinstance(command := getattr(import_module(f"{__package__}.{module}"), function), typer.Typer):
            for inner in command.registered_commands:
                inner.callback = inner.callback and with_shared_options(inner.callback)
            app.add_typer(command, name=name, rich_help_panel=panel, no_args_is_help=True)
        else:
            app.command(name, rich_help_panel=panel)(with_shared_options(command))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        say(version("warmstart"))
        raise typer.Exit


def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print it.")
    ] = False,
) -> None:
    configure_logs("WARNING")


def main() -> None:
    # Imports leave no garbage. Mining makes many short-lived objects and no cycles, so the usual pace only costs time.
    gc.disable()
    app = app_for(*sys.argv[1:2])
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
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
