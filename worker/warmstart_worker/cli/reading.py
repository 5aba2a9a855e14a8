"""Commands that read the index."""

import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from msgspec.structs import replace

from warmstart.arguments import checked_task_type
from warmstart.choosing.request import Request
from warmstart.hosts.projects import project_name
from warmstart_schemas.items import NOTE, Template
from warmstart_worker.cli.item_output import print_commands, print_item, print_lessons, print_notes, print_templates
from warmstart_worker.cli.options import ItemReference, Json
from warmstart_worker.cli.output import counted, note, print_json, quote, table
from warmstart_worker.cli.place import Place, nothing_learnt
from warmstart_worker.errors import refusing_bad_values
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.views import owners_with, read_catalogue, read_items, read_summary
from warmstart_worker.operations import curation
from warmstart_worker.operations.curation import find_item, items_for, kind_of, summary_of
from warmstart_worker.wording import command_in

_ANY_KIND = ("id", "kind", "~says")

Prompt = Annotated[str | None, typer.Option(help="Match this prompt against past tasks.", metavar="TEXT")]
User = Annotated[str | None, typer.Option(help="As this user, who also has their own items.", metavar="NAME")]
TaskType = Annotated[str | None, typer.Argument(metavar="TYPE", help="code, file, research, mixed or your own.")]


def top(
    place: Place, task_type: TaskType = None, prompt: Prompt = None, user: User = None, as_json: Json = False
) -> None:
    """Show the best template for a task type or a prompt, and why."""
    space = place.open_for_reading()
    template, why = read_catalogue(space, user).best(Request(_task_type(task_type), prompt))
    listed = {one.id: one for one in items_for(space, user or "") if isinstance(one, Template)}
    if template and (own := listed.get(template.id)):
        template = replace(own, steps=template.steps)
    if as_json:
        print_json(template)
    elif template:
        print_item(template, why)
    elif waiting := _waiting(space):
        note(f"No such template is being served.{waiting}", "")
    elif types := sorted({one.task_type for one in listed.values() if one.state in ("active", "pinned")}):
        note(f"Namespace {space.name} has no {task_type} template yet. It has: {', '.join(types)}.", "")
    else:
        note(nothing_learnt(space, "templates"), "")


def list_templates(
    place: Place,
    task_type: Annotated[str | None, typer.Option("--type", help="Only templates of this task type.")] = None,
    as_json: Json = False,
) -> None:
    """List the templates, best first."""
    space, wanted = place.open_for_reading(), _task_type(task_type)
    found = [template for template in _of_kind(space, "template") if wanted in (None, template.task_type)]
    what = f"{wanted} templates" if wanted else "templates"
    _print_list(found, as_json, print_templates, lambda: nothing_learnt(space, what))


def lessons(place: Place, as_json: Json = False) -> None:
    """List the lessons: errors that recur, and what got past them."""
    space, rule = place.open_for_reading(), " A lesson needs the same error from three witnesses."
    _print_list(_of_kind(space, "lesson"), as_json, print_lessons, lambda: nothing_learnt(space, "lessons") + rule)


def commands(place: Place, as_json: Json = False) -> None:
    """List the commands that build, test, lint and run the project."""
    space, rule = place.open_for_reading(), " A command must have worked for three witnesses."
    _print_list(_of_kind(space, "command"), as_json, print_commands, lambda: nothing_learnt(space, "commands") + rule)


def notes(place: Place, as_json: Json = False) -> None:
    """List the notes that people wrote."""
    space = place.open_for_reading()
    none = f"Namespace {space.name} has no notes. {command_in(space.name, 'add TEXT')} writes one."
    _print_list(_of_kind(space, NOTE), as_json, print_notes, lambda: none)


def review(place: Place, as_json: Json = False) -> None:
    """List what awaits approval, and why."""
    curation.require(space := place.open_for_reading())
    found = [item for item in read_items(space, owners_with(space, "waiting", sys.maxsize)) if item.awaiting_review]
    if as_json:
        print_json(found)
    elif found:
        quote(table(_ANY_KIND, ((item.id, kind_of(item), f"{summary_of(item)}\n{item.why_held}") for item in found)))
        note(f"{command_in(space.name, 'approve ID')} lets one be served.")
    else:
        note(f"Nothing awaits review in namespace {space.name}.", "")


def deleted(place: Place, as_json: Json = False) -> None:
    """List what was deleted, and can be restored."""
    curation.require(space := place.open_for_reading())
    found = curation.deleted_items(space)
    if as_json:
        print_json([one._asdict() for one in found])
    elif found:
        quote(
            table(_ANY_KIND, ((one.id, one.kind, one.text or "No sessions are left to support it.") for one in found))
        )
    else:
        note(f"Nothing is deleted in namespace {space.name}.", "")


def show(
    place: Place, reference: ItemReference, prompt: Prompt = None, user: User = None, as_json: Json = False
) -> None:
    """Show a template, lesson, command or note, with its evidence and sources."""
    space = place.open_for_reading()
    item, why = find_item(space, reference), ""
    if as_json:
        print_json(item)
        return
    if isinstance(item, Template):
        templates = (one for one in items_for(space, item.user) if isinstance(one, Template))
        peers = [one.id for one in templates if (one.task_type, one.user) == (item.task_type, item.user)]
        why = f"It ranks {peers.index(item.id) + 1} of {len(peers)} among {item.task_type} templates."
        if prompt:
            chosen, reason = read_catalogue(space, user).best(Request(prompt=prompt))
            why += f" For this prompt, {chosen.id} is chosen. {reason}" if chosen else ""
    print_item(item, why)


def preview(
    place: Place,
    task_type: TaskType = None,
    prompt: Prompt = None,
    user: User = None,
    project: Annotated[str | None, typer.Option(help="Its project: a name, or a folder such as `.`.")] = None,
    as_json: Json = False,
) -> None:
    """Print the briefing that such a session would get, as the agent reads it."""
    space = place.open_for_reading()
    request = Request(_task_type(task_type), prompt, project=project_name(project))
    briefing = read_catalogue(space, user).choose(request).briefing
    if as_json:
        print_json(briefing)
    elif briefing.text:
        quote(briefing.text)
    elif items_for(space, user or "") or read_summary(space).templates:
        note(f"Nothing in namespace {space.name} is worth telling such a session.{_waiting(space)}", "")
    else:
        note(nothing_learnt(space, "briefing"), "")


def _print_list(found: list[Any], as_json: bool, as_table: Callable[[Any], None], why_none: Callable[[], str]) -> None:
    if as_json or found:
        (print_json if as_json else as_table)(found)
    else:
        note(why_none(), "")


def _of_kind(space: Namespace, kind: str) -> list[Any]:
    """Most users have no lesson or command of their own, and then their views are not read."""
    return [item for item in read_items(space, owners_with(space, f"{kind}s", sys.maxsize)) if kind_of(item) == kind]


def _waiting(space: Namespace) -> str:
    count, review = read_summary(space).waiting, command_in(space.name, "review")
    return f" {review} lists {counted(count, 'item')} awaiting approval." if count else ""


def _task_type(text: str | None) -> str | None:
    with refusing_bad_values():
        return checked_task_type(text)
