"""Commands that recompute the index, deal with dead letters, or archive or delete a namespace."""

import shutil
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

import typer

from warmstart.transport.spool import client_folder
from warmstart_worker.cli.options import Json, Url
from warmstart_worker.cli.output import counted, note, print_json, progress, quote, say, table
from warmstart_worker.cli.place import Place, address_of, check_exists, given_namespace, open_server
from warmstart_worker.errors import RefusedError
from warmstart_worker.index import dead_letters as dead
from warmstart_worker.index.archive_check import refuse_damage
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.status import read_status
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.operations.archiving import abandon_archive, archive_now
from warmstart_worker.operations.dropping import drop_namespace
from warmstart_worker.pipeline import rebuild as rebuilding
from warmstart_worker.pipeline import rescore as rescoring
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.pipeline.jobs import JobQueue
from warmstart_worker.pipeline.maintenance import maintenance
from warmstart_worker.voting.sample import iso_time
from warmstart_worker.wording import command_in

dead_app = typer.Typer(help="List, retry or drop entries that could not be processed.")

AsOf = Annotated[str | None, typer.Option("--as-of", metavar="TIME", help="Score as of this ISO 8601 time, not now.")]
LetterIds = Annotated[list[str] | None, typer.Argument(metavar="ID", help="Default: all of them.")]


def rescore(place: Place, as_of: AsOf = None, as_json: Json = False) -> None:
    """Do the nightly job now: decay, retire and prune templates, and trim the log.

    It covers every namespace unless one is named, or it is run inside a project.
    """
    now, chosen, server = _timestamp(as_of), place.name(), open_server(place.url)
    results = []
    for name in [chosen] if chosen else WholeServer(server).namespaces():
        space = Namespace(server, name)
        if chosen:
            check_exists(space)
        catch_up(space)
        with maintenance(space) as turn:
            done = rescoring.rescore(space, turn, now)
        results.append({"namespace": name, **done._asdict()})
        if not as_json:
            say(
                f"{name}: rescored {counted(done.sessions, 'session')}, mined {done.remined:,} again, "
                f"trimmed {counted(done.trimmed, 'event')} from the log."
            )
    JobQueue(server).sweep(time.time())  # where cron runs this, there is no clock to do it
    if as_json:
        print_json(results)
    elif not results:
        note("No namespaces yet.", "")


def rebuild(
    place: Place,
    as_of: AsOf = None,
    without_damaged: Annotated[
        bool, typer.Option("--without-damaged", help="Give up digests that the archive has lost.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Mine the whole log again beside the live index, then switch over. Agents are served throughout."""
    now, space = _timestamp(as_of), place.open_existing()
    with progress("Rebuilding"), maintenance(space) as turn:
        rebuilding.rebuild(space, turn, now, without_damaged=without_damaged)
    after = read_status(space)
    if as_json:
        print_json(after)
    else:
        say(
            f"Rebuilt {space.name}: {counted(after.sessions, 'session')}, {counted(after.templates, 'template')}, "
            f"{counted(after.lessons, 'lesson')}."
        )
    refuse_damage(space)


def drop(
    name: Annotated[str, typer.Argument(metavar="NAMESPACE", help="The namespace; `.` is this project's.")],
    yes: Annotated[bool, typer.Option("--yes", help="Really delete it.")] = False,
    url: Url = None,
) -> None:
    """Delete a namespace for good: its sessions, all that was learnt from them, its notes and its settings."""
    if not (chosen := name and given_namespace(name)):  # an unset shell variable must not stand for the default
        raise RefusedError("Name the namespace to delete.")
    space = Namespace(open_server(url), chosen)
    if chosen not in WholeServer(space.server).registered():  # which it may still be after a drop that was cut short
        check_exists(space)
    if not yes:
        raise RefusedError(f"This would delete namespace {chosen} for good. To go ahead, repeat it with --yes.")
    sessions = drop_namespace(space)
    shutil.rmtree(client_folder(address_of(url)) / chosen, ignore_errors=True)
    say(f"Deleted namespace {chosen}, with {counted(sessions, 'session')}. A new event would start it anew.")


def archive(
    place: Place,
    abandon: Annotated[
        bool, typer.Option("--abandon", help="Have the whole server do without an archive that is lost.")
    ] = False,
) -> None:
    """Move a namespace's indexed events from Redis to the archive now."""
    if abandon:
        abandon_archive(open_server(place.url))
        say("The server no longer has an archive. The digests in Redis stay; delete any files that are left of it.")
    else:
        space = place.open_existing()
        say(f"Moved {counted(archive_now(space), 'event')} of namespace {space.name} to the archive.")


@dead_app.command("list")
def list_dead(place: Place, as_json: Json = False) -> None:
    """List the dead letters with their causes."""
    check_exists(space := place.open(), only_warn=as_json)
    letters = dead.dead_letters(space)
    if as_json:
        print_json(letters)
    elif letters:
        say(f"Namespace {space.name} has {counted(len(letters), 'dead letter')}.")
        rows = ((one.id, iso_time(one.at), one.session_id or "-", one.cause) for one in letters)
        quote(table(["id", "since", "~session", "~cause"], rows))
        retry, drop = command_in(space.name, "dead retry"), command_in(space.name, "dead drop --all")
        note(f"{retry} tries them again, and {drop} discards them.")
    else:
        say(f"Namespace {space.name} has no dead letters.")


@dead_app.command("retry")
def retry_dead(place: Place, ids: LetterIds = None) -> None:
    """Put dead letters back in the stream and see them through. Exits with 1 if any fail again."""
    space = place.open_existing()
    retried = dead.retry(space, _chosen(space, ids))
    catch_up(space)
    again = dead.failed_again(space, retried)
    say(f"Retried {counted(len(retried), 'dead letter')} in namespace {space.name}; {len(again):,} failed again.")
    for letter in again:
        say(f"  {letter.id}: {letter.cause}", "yellow")
    if again:
        raise typer.Exit(1)


@dead_app.command("drop")
def drop_dead(
    place: Place,
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="The letters to discard.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Discard all of them.")] = False,
) -> None:
    """Discard dead letters for good."""
    if bool(ids) == every:
        raise RefusedError("Give either some ids or --all.")
    space = place.open_existing()
    say(f"Dropped {counted(dead.drop(space, _chosen(space, ids)), 'dead letter')} from namespace {space.name}.")


def _chosen(space: Namespace, ids: Sequence[str] | None) -> list[dead.DeadLetter]:
    letters = dead.dead_letters(space)
    if unknown := set(ids or ()) - {letter.id for letter in letters}:
        raise RefusedError(
            f"Namespace {space.name} has no dead letter {', '.join(sorted(unknown))}. "
            f"See {command_in(space.name, 'dead list')}."
        )
    return [letter for letter in letters if not ids or letter.id in ids]


def _timestamp(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise RefusedError("--as-of takes a time such as 2027-01-31 or 2027-01-31T03:00:00Z.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
