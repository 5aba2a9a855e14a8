"""The command that keeps a block in AGENTS.md."""

import shlex
from difflib import unified_diff
from pathlib import Path
from typing import Annotated

import typer

from warmstart import Client, agents_md
from warmstart.hosts.repositories import checkout_root
from warmstart.hosts.user_name import person
from warmstart.transport.address import resolve_address
from warmstart.transport.spool import client_folder
from warmstart_schemas.keys import DEFAULT_NAMESPACE
from warmstart_worker.cli.output import counted, note, quote, say
from warmstart_worker.cli.place import Place, given_namespace, open_server
from warmstart_worker.errors import RefusedError, refusing_bad_values
from warmstart_worker.index.views import read_summary
from warmstart_worker.operations.curation import require
from warmstart_worker.operations.sync import FileChange, Source, carry_out, plan
from warmstart_worker.wording import command_in, review_words

_ASKING_SECONDS = 30
_STYLES = {"+": "green", "-": "red", "@": "dim"}


def sync(
    place: Place,
    file: Annotated[Path | None, typer.Argument(help="Default: AGENTS.md at the top of the checkout.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Change nothing, and exit with 1 if it is stale.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Also remove teammates' and other servers' items.")] = False,
) -> None:
    """Keep a marked block of notes, lessons and commands up to date in AGENTS.md, or another file."""
    checkout = checkout_root(Path.cwd())
    file = file or (checkout or Path.cwd()) / agents_md.DEFAULT_FILE
    with refusing_bad_values():
        name, source = _source(place, checkout)
    change = plan(source, file, prune=prune)
    if not check:
        carry_out(source, change)
    _print_difference(change)
    if source.space:
        summary = read_summary(source.space)
        if waiting := review_words(name, summary.waiting, summary.waiting_fixes, summary.waiting_sessions):
            note(f"Left out until reviewed: {waiting}", "yellow")
    if change.unknown:
        others = counted(len(change.unknown), "item")
        note(f"Kept {others} from a teammate's own sessions or another server. --prune removes them.")
    items = f"{counted(len(agents_md.items_in(change.after) - change.unknown), 'item')} from namespace {name}"
    if change.before == change.after:
        say(f"{file} is up to date, with {items}.")
    elif check:
        rewrite = command_in(name, f"sync {shlex.quote(str(file))}")
        note(f"{file} is out of date. {rewrite} rewrites it.", "red")
        raise typer.Exit(1)
    else:
        say(f"Wrote {items} to {file}.")
        is_read = agents_md.items_in(change.after) <= agents_md.known_items(file.parent, "claude-code")
        if file.name == agents_md.DEFAULT_FILE and not is_read:
            note(f"Claude Code reads CLAUDE.md here, and not {file.name}. Add the line `@{file.name}` to it.", "yellow")


def _source(place: Place, checkout: Path | None) -> tuple[str, Source]:
    """A folder outside Git counts as a project once hooks have sent sessions from it."""
    if not (address := resolve_address(url := place.url)).is_http:
        open_server(url)
    name = place.name() or (checkout and given_namespace(".")) or DEFAULT_NAMESPACE
    if space := None if address.is_http else Place(url, name).open_for_reading():
        require(space)
    with Client(url, name, deadline=_ASKING_SECONDS) as client:
        if (catalogue := client.catalogue(user := person(Path.cwd()))) is None:
            raise RefusedError(f"Cannot read namespace {name}. Check --url, --namespace and WARMSTART_TOKEN.")
    return name, Source(catalogue, space, f"{client_folder(address)} {name} {user}")


def _print_difference(change: FileChange) -> None:
    before, after = (content.decode("utf-8-sig", "replace").splitlines() for content in (change.before, change.after))
    for line in unified_diff(before, after, str(change.file), str(change.file), n=1, lineterm=""):
        quote(line, _STYLES.get(line[0], ""))
