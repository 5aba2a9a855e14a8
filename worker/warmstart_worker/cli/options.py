"""The options that commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

DEFAULT_PORT = 8734

_URL_HELP = "The Redis or Valkey server. Default: WARMSTART_URL, else the embedded server."
_NAMESPACE_HELP = (
    "The fleet or tenant; `.` is this project's. Default: WARMSTART_NAMESPACE, else this project's if it has one, "
    "else `default`."
)

Url = Annotated[str | None, typer.Option("--url", help=_URL_HELP, metavar="URL", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Paths = Annotated[list[Path] | None, typer.Argument(metavar="PATH", help="Files or folders; `-` is standard input.")]
SettingsFile = Annotated[Path | None, typer.Option("--settings", help="Mine with this settings file.", metavar="FILE")]
ItemReference = Annotated[str, typer.Argument(metavar="ID", help="An id, the start of one, or a template's name.")]


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Every command takes --url and --namespace, so that a script can pass them to any.

    One with a `place` parameter gets both in that. For any other, those that it does not declare are hidden and unused.
    """
    own = signature(command).parameters
    is_placed = "place" in own
    shared = {
        "url": typer.Option("--url", help=_URL_HELP, metavar="URL", hidden=not is_placed),
        "namespace": typer.Option("--namespace", "-n", help=_NAMESPACE_HELP, metavar="NAME", hidden=not is_placed),
    }
    added = {name: Annotated[str | None, option] for name, option in shared.items() if name not in own}

    @wraps(command)
    def run(**given: Any) -> None:
        chosen = [given.pop(name) for name in added]
        command(**given, **{"place": own["place"].annotation(*chosen)} if is_placed else {})

    parameters = [parameter for name, parameter in own.items() if name != "place"]
    parameters += (Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=added[name]) for name in added)
    # Typer reads both.
    run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
