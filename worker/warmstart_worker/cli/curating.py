"""Commands that change what is served."""

import os
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from warmstart import Client
from warmstart.arguments import checked_outcome, checked_session_id
from warmstart.hosts.projects import folder_namespace
from warmstart.hosts.repositories import checkout_root
from warmstart.kept_briefings import KeptBriefings
from warmstart.transport.spool import client_folder
from warmstart_schemas.items import Learnt, Template
from warmstart_schemas.keys import DEFAULT_NAMESPACE
from warmstart_schemas.limits import MAX_TEMPLATE_STEPS
from warmstart_worker.cli.item_output import print_item
from warmstart_worker.cli.options import ItemReference, Json
from warmstart_worker.cli.output import counted, note, print_json, progress, quote, say
from warmstart_worker.cli.place import Place, address_of, given_namespace, reach_server
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.operations import curation, effects
from warmstart_worker.operations.forgetting import forget_session, forget_user
from warmstart_worker.operations.settings import apply_settings, read_settings
from warmstart_worker.wording import command_in

_REPORT_SECONDS = 5.0
_TRUTHS = {"true": True, "false": False}

settings_app = typer.Typer(help="Apply or show a namespace's settings.")


def create(
    place: Place,
    session_id: Annotated[str, typer.Argument(help="A session that did not fail.")],
    name: Annotated[str, typer.Option(help="What to call the template.")],
    description: Annotated[str, typer.Option(help="What it is for.")] = "",
    max_calls: Annotated[int, typer.Option(min=1, max=MAX_TEMPLATE_STEPS, help="The most steps.")] = MAX_TEMPLATE_STEPS,
    as_json: Json = False,
) -> None:
    """Make a named template from one session. It is never pruned."""
    template = curation.create(space := place.open(), session_id, name, description, max_calls)
    (print_json if as_json else print_item)(template)
    note(f"Created template {template.id} in namespace {space.name}.")


def add(
    place: Place,
    text: Annotated[str, typer.Argument(help="What agents should know.")],
    tool: Annotated[str | None, typer.Option(help="With --error: the tool whose call fails.", metavar="NAME")] = None,
    error: Annotated[str | None, typer.Option(help="With --tool: any part of the error.", metavar="TEXT")] = None,
    as_json: Json = False,
) -> None:
    """Write a note for every briefing, or a hint for one error."""
    space = place.open_for_reading()
    _tell(space, "Added", curation.add_note(space, text, tool, error), as_json, text)
    if space.name == DEFAULT_NAMESPACE and not given_namespace(place.namespace) and checkout_root(Path.cwd()):
        note("Hooks and `sync` use this project's own namespace. To reach them, add it with `-n .`", "yellow")


def edit(
    place: Place,
    reference: ItemReference,
    text: Annotated[str, typer.Argument(help="The new advice, or the note's new text.")] = "",
    mined: Annotated[bool, typer.Option("--mined", help="Restore a lesson's mined advice instead.")] = False,
    as_json: Json = False,
) -> None:
    """Reword a lesson, keeping its evidence, or a note."""
    if mined == bool(text):
        raise RefusedError("Give either the new text or --mined.")
    space = place.open_for_reading()
    item = curation.restore_wording(space, reference) if mined else curation.edit(space, reference, text)
    _tell(space, "Reworded", item, as_json, text)


def approve(
    place: Place,
    reference: ItemReference,
    undo: Annotated[bool, typer.Option("--undo", help="Take its approval back.")] = False,
    as_json: Json = False,
) -> None:
    """Let an item that awaits review be served, as it is now worded."""
    space = place.open_for_reading()
    item = (curation.withdraw_approval if undo else curation.approve)(space, reference)
    _tell(space, "Took back the approval of" if undo else "Approved", item, as_json)


def pin(place: Place, reference: ItemReference, as_json: Json = False) -> None:
    """Serve an item ahead of the others. A pinned template goes to everyone, even if it was one user's own."""
    space = place.open_for_reading()
    item = curation.find_item(space, reference)
    _tell(space, "Pinned", curation.pin(space, item), as_json)
    if item.user and isinstance(item, Template):
        undo = command_in(space.name, f"unpin {item.id}")
        note(f"It was only for {item.user}. Everyone now gets these words, until {undo}.", "yellow")


def unpin(place: Place, reference: ItemReference) -> None:
    """Rank a pinned item by its evidence again."""
    space = place.open_for_reading()
    say(f"Unpinned {curation.unpin(space, reference)} in namespace {space.name}.")


def delete(place: Place, reference: ItemReference) -> None:
    """Withdraw a template, lesson, command or note. It is not learnt again."""
    space = place.open_for_reading()
    item_id = curation.delete(space, reference)
    undo = command_in(space.name, f"restore {item_id}")
    say(f"Deleted {item_id} from namespace {space.name}. {undo} takes that back.")


def restore(
    place: Place, item_id: Annotated[str, typer.Argument(metavar="ID", help="An id that `warmstart deleted` lists.")]
) -> None:
    """Take back a deletion. An item that was pinned is pinned again."""
    space = place.open()
    say(f"Restored {curation.restore(space, item_id)} in namespace {space.name}.")


def _tell(space: Namespace, done: str, item: Learnt, as_json: bool, typed: str = "") -> None:
    if as_json:
        print_json(item)
    else:
        say(f"{done} {curation.kind_of(item)} {item.id} in namespace {space.name}.")
        quote(curation.summary_of(item), "cyan")
        say(effects.who_gets(item))
    for caveat in effects.caveats(space, item, typed):
        note(caveat, "yellow")


def forget(
    place: Place,
    session_id: Annotated[str | None, typer.Argument(help="The session to erase.")] = None,
    user: Annotated[str | None, typer.Option(help="Erase every session of this user, past and future.")] = None,
) -> None:
    """Erase a session or a user's sessions, with subagents, forks and all that rested on them, for good."""
    if bool(session_id) == bool(user):
        raise RefusedError("Give either a session id or --user.")
    curation.require(space := place.open())
    spaces = [space]
    # A project's sessions may have been copied here from its folder's namespace.
    if space.name == given_namespace(".") != (former := folder_namespace(Path.cwd())):
        spaces += filter(Namespace.exists, [Place(place.url, former).open()])
    for one in spaces:
        kept = KeptBriefings(client_folder(address_of(place.url)) / one.name)
        erased = forget_user(one, user, kept) if user else forget_session(one, session_id or "", kept)
        say(f"Erased {counted(erased, 'session')} from namespace {one.name}. Late deliveries will be dropped.")


def report(
    place: Place,
    session_id: Annotated[str, typer.Argument(help="It need not have settled yet.")],
    outcome: Annotated[str, typer.Argument(help="success, failure or unknown; or true or false.")],
) -> None:
    """Tell a session's outcome, as from CI. Exits with 1 unless the server has it."""
    if not (place.url or os.environ.get("WARMSTART_URL")):
        reach_server(place.url)
    try:
        name = place.name() or DEFAULT_NAMESPACE
        told = checked_outcome(_TRUTHS.get(outcome.strip().lower(), outcome))
        checked_session_id(session_id)
        client = Client(place.url, name, deadline=_REPORT_SECONDS)
    except ValueError as error:
        raise RefusedError(f"Cannot report that: {error}.") from None
    # Through the client, so that it works wherever an agent does: with an agent's rights, or over HTTP.
    with client:
        client.report(session_id, told)
        if client.dropped or not client.flush(_REPORT_SECONDS):
            fate = "was lost" if client.dropped else "is kept on this machine; `warmstart doctor` says more"
            raise RefusedError(f"The server did not take the outcome for namespace {name}, so it {fate}.")
    say(f"Reported {told} for session {session_id} in namespace {name}.")


def pause(place: Place) -> None:
    """Stop serving briefings and hints. Learning goes on."""
    curation.pause(space := place.open(), "an operator paused it")
    say(f"Serving is paused in namespace {space.name}, until {command_in(space.name, 'resume')}.")


def resume(place: Place) -> None:
    """Serve again after a pause, and start a new comparison with the holdout."""
    if curation.resume(space := place.open_for_reading()):
        say(f"Serving has resumed in namespace {space.name}. {command_in(space.name, 'lift')} counts from now.")
    else:
        say(f"Serving was not paused in namespace {space.name}.")


@settings_app.command("apply")
def apply(
    place: Place,
    file: Annotated[Path, typer.Argument(help="A TOML file. Settings that it leaves out go back to their defaults.")],
    check: Annotated[bool, typer.Option("--check", help="Only validate the file.")] = False,
) -> None:
    """Validate a settings file and apply it. Sessions still in the log are mined again if need be."""
    settings = read_settings(file)
    if check:
        say(f"{file} is valid.")
        return
    space = place.open()
    with progress("Applying"):
        remined = apply_settings(space, settings)
    again = f" Mined {counted(remined, 'session')} again." if remined else ""
    say(f"Applied {file} to namespace {space.name}.{again}")


@settings_app.command("show")
def show(place: Place, as_json: Json = False) -> None:
    """Print the settings in force, as a file that `apply` reads."""
    settings = msgspec.structs.asdict(place.open().policy().settings)
    if as_json:
        print_json(settings)
    else:
        quote(msgspec.toml.encode(settings).decode().rstrip())
