"""Commands that read the index."""

from typing import Annotated

import typer
from msgspec.structs import replace

from warmstart.arguments import checked_task_type
from warmstart.choosing.request import Request
from warmstart.hosts.projects import project_name
from warmstart_schemas.items import NOTE, Lesson, Template
from warmstart_worker.cli.item_output import (
    print_fact,
    print_facts,
    print_lesson,
    print_lessons,
    print_notes,
    print_summaries,
    print_template,
    print_templates,
)
from warmstart_worker.cli.options import Json, NamespaceName, Url, nothing_learnt, open_for_reading
from warmstart_worker.cli.output import counted, note, print_json, quote
from warmstart_worker.cli.panels import Panels
from warmstart_worker.errors import refusing_bad_values
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.views import facts_of, items_of, read_catalogue, read_items
from warmstart_worker.operations import curation
from warmstart_worker.operations.curation import find_item, templates_of
from warmstart_worker.wording import command_in

ItemReference = Annotated[str, typer.Argument(metavar="ID", help="An id, the start of one, or a template's name.")]
Prompt = Annotated[str | None, typer.Option(help="Match this prompt against past tasks.", metavar="TEXT")]
User = Annotated[str | None, typer.Option(help="As this user, who also has their own items.", metavar="NAME")]


def top(
    task_type: Annotated[
        str | None, typer.Argument(metavar="TYPE", help="code, file, research, mixed or your own.")
    ] = None,
    prompt: Prompt = None,
    user: User = None,
    url: Url = None,
    namespace: NamespaceName = None,
    as_json: Json = False,
) -> None:
    """Show the best template for a task type or a prompt, and why."""
    space = open_for_reading(url, namespace)
    template, why = read_catalogue(space, user).best(Request(_task_type(task_type), prompt))
    listed = {one.id: one for one in templates_of(space)}
    if template and (own := listed.get(template.id)):
        template = replace(own, steps=template.steps)
    if as_json:
        print_json(template)
    elif template:
        print_template(template, why)
    elif waiting := _waiting(space):
        note(f"No such template is being served.{waiting}", "")
    elif types := sorted({one.task_type for one in listed.values() if one.state in ("active", "pinned")}):
        note(f"Namespace {space.name} has no {task_type} template yet. It has: {', '.join(types)}.", "")
    else:
        note(nothing_learnt(space, "templates"), "")


def list_templates(
    task_type: Annotated[str | None, typer.Option("--type", help="Only templates of this task type.")] = None,
    url: Url = None,
    namespace: NamespaceName = None,
    as_json: Json = False,
) -> None:
    """List the templates, best first."""
    space, wanted = open_for_reading(url, namespace), _task_type(task_type)
    templates = [template for template in templates_of(space) if wanted in (None, template.task_type)]
    if as_json:
        print_json(templates)
    elif templates:
        print_templates(templates)
    else:
        note(nothing_learnt(space, f"{wanted} templates" if wanted else "templates"), "")


def lessons(url: Url = None, namespace: NamespaceName = None, as_json: Json = False) -> None:
    """List the lessons: errors that recur, and what got past them."""
    space = open_for_reading(url, namespace)
    found = items_of(space, Lesson)
    if as_json:
        print_json(found)
    elif found:
        print_lessons(found)
    else:
        note(nothing_learnt(space, "lessons") + " A lesson needs the same error from three witnesses.", "")


def commands(url: Url = None, namespace: NamespaceName = None, as_json: Json = False) -> None:
    """List the commands that build, test, lint and run the project."""
    space = open_for_reading(url, namespace)
    found = facts_of(space, "command")
    if as_json:
        print_json(found)
    elif found:
        print_facts(found)
    else:
        note(nothing_learnt(space, "commands") + " A command must have worked for three witnesses.", "")


def notes(url: Url = None, namespace: NamespaceName = None, as_json: Json = False) -> None:
    """List the notes that people wrote."""
    space = open_for_reading(url, namespace)
    found = facts_of(space, NOTE)
    if as_json:
        print_json(found)
    elif found:
        print_notes(found)
    else:
        note(f"Namespace {space.name} has no notes. {command_in(space.name, 'add TEXT')} writes one.", "")


def review(url: Url = None, namespace: NamespaceName = None, as_json: Json = False) -> None:
    """List what awaits approval, and why."""
    curation.require(space := open_for_reading(url, namespace))
    found = curation.awaiting_review(space)
    if as_json:
        print_json(found)
    elif found:
        print_summaries(
            (item.id, curation.kind_of(item), f"{curation.summary_of(item)}\n{item.why_held}") for item in found
        )
        note(f"{command_in(space.name, 'approve ID')} lets one be served.")
    else:
        note(f"Nothing awaits review in namespace {space.name}.", "")


def deleted(url: Url = None, namespace: NamespaceName = None, as_json: Json = False) -> None:
    """List what was deleted, and can be restored."""
    curation.require(space := open_for_reading(url, namespace))
    found = curation.deleted_items(space)
    if as_json:
        print_json([one._asdict() for one in found])
    elif found:
        print_summaries((one.id, one.kind, one.text or "No sessions are left to support it.") for one in found)
    else:
        note(f"Nothing is deleted in namespace {space.name}.", "")


def show(
    reference: ItemReference,
    prompt: Prompt = None,
    user: User = None,
    url: Url = None,
    namespace: NamespaceName = None,
    as_json: Json = False,
) -> None:
    """Show a template, lesson, command or note, with its evidence and sources."""
    space = open_for_reading(url, namespace)
    item = find_item(space, reference)
    if as_json:
        print_json(item)
    elif isinstance(item, Template):
        peers = [
            template.id
            for template in templates_of(space)
            if (template.task_type, template.user) == (item.task_type, item.user)
        ]
        why = f"It ranks {peers.index(item.id) + 1} of {len(peers)} among {item.task_type} templates."
        if prompt:
            chosen, reason = read_catalogue(space, user).best(Request(prompt=prompt))
            why += f" For this prompt, {chosen.id} is chosen. {reason}" if chosen else ""
        print_template(item, why)
    elif isinstance(item, Lesson):
        print_lesson(item)
    else:
        print_fact(item)


def preview(
    task_type: Annotated[str | None, typer.Argument(metavar="TYPE", help="The task type, if known.")] = None,
    prompt: Prompt = None,
    user: User = None,
    project: Annotated[str | None, typer.Option(help="Its project: a name, or a folder such as `.`.")] = None,
    url: Url = None,
    namespace: NamespaceName = None,
    as_json: Json = False,
) -> None:
    """Print the briefing that such a session would get, as the agent reads it."""
    space = open_for_reading(url, namespace)
    briefing = (
        read_catalogue(space, user)
        .choose(Request(_task_type(task_type), prompt, project=project_name(project)))
        .briefing
    )
    if as_json:
        print_json(briefing)
    elif briefing.text:
        quote(briefing.text)
    elif read_items(space):
        note(f"Nothing in namespace {space.name} is worth telling such a session.{_waiting(space)}", "")
    else:
        note(nothing_learnt(space, "briefing"), "")


def _waiting(space: Namespace) -> str:
    count = len(curation.awaiting_review(space))
    review = command_in(space.name, "review")
    return f" {review} lists {counted(count, 'item')} awaiting approval." if count else ""


def _task_type(text: str | None) -> str | None:
    with refusing_bad_values():
        return checked_task_type(text)


PANELS: Panels = {"Read": [top, preview, list_templates, lessons, commands, notes, review, deleted, show]}
