"""Commands that take transcripts in, or write the log out."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from warmstart.files import write_whole
from warmstart.formats import HOSTS, host_paths
from warmstart.hosts.projects import PROJECT_FILE
from warmstart.transcript import Problem
from warmstart_schemas.events import SessionSettled
from warmstart_schemas.keys import DEFAULT_NAMESPACE
from warmstart_schemas.settings import Settings
from warmstart_worker.cli.options import Json, Paths, SettingsFile, Url
from warmstart_worker.cli.output import Problems, counted, fields, listed, note, print_json, progress, quote, say, table
from warmstart_worker.cli.place import Place, given_namespace, open_server
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.archive_check import refuse_damage
from warmstart_worker.mining.digesting import digest_of
from warmstart_worker.mining.work import judge_session
from warmstart_worker.operations.exports import export_lines
from warmstart_worker.operations.learning import Learner, LearnSummary
from warmstart_worker.operations.routing import Router
from warmstart_worker.operations.settings import read_settings
from warmstart_worker.operations.sources import Sources
from warmstart_worker.session.task_types import task_type
from warmstart_worker.wording import review_words

_MOST_NAMED = 10


def learn(
    place: Place,
    paths: Paths = None,
    host: Annotated[
        str | None, typer.Option("--from", metavar="HOST", help=f"Read a host's own sessions: {', '.join(HOSTS)}.")
    ] = None,
    user: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The user of sessions that name none. With --from, the default is you."),
    ] = None,
    per_file: Annotated[bool, typer.Option("--namespace-per-file", help="Name a namespace after each file.")] = False,
    carrying: Annotated[
        bool,
        typer.Option(
            "--carry-over", help="Copy in what projects learnt under their folders' names. PATHs are folders."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Learn from transcripts or an export. Returns when all is indexed and scored.

    With --from and no namespace, each project gets its own, as it does with the hooks.
    Exits with 1 if anything had to be skipped; the rest is still learnt.
    """
    sources, chosen = Sources([] if carrying else _paths(paths, host)), given_namespace(place.namespace)
    server = open_server(place.url)
    if not (host or per_file or carrying):
        chosen = place.name()
    router = Router(server, chosen, per_file=per_file, host=host and host.lower(), user=user and user.strip())
    problems = Problems()
    for folder in (paths or [Path.cwd()]) if carrying else []:
        problems.tell(router.add_project(folder))
    with progress("Reading", sources.total_bytes()) as advance:
        for found in sources.read(advance):
            problems.tell([found] if isinstance(found, Problem) else router.add(found))
    for learner in router.learners.values():
        learner.send()
    results = [*map(_finish, router.learners.values())]

    for former, name in router.carried.items():
        note(f"Copied {former} into {name}, which the project now uses. `warmstart drop {former}` deletes the old one.")
    if as_json:
        print_json({"namespaces": results, "problems": problems, "passed_over": [*map(str, sources.passed_over)]})
    else:
        _summarise(results, sources.passed_over)
    problems.exit_if_any(None if as_json else say)
    if not results:
        raise RefusedError("There is nothing to carry over." if carrying else "No sessions were found there.")
    if any(result.dead_letters for result in results):
        raise typer.Exit(1)


def merge(
    source: Annotated[str, typer.Argument(metavar="FROM", help="The namespace to copy. `.` is this project's.")],
    target: Annotated[str, typer.Argument(metavar="INTO", help="The namespace that gets it all. It may be new.")],
    url: Url = None,
) -> None:
    """Join two namespaces: INTO gains the sessions and curation of FROM, and keeps its own settings if it has any."""
    # An unset shell variable must not stand for the default.
    if not source or not (name := target and given_namespace(target)) or name == given_namespace(source):
        raise RefusedError("Give the names of two different namespaces.")
    former = Place(url, source).open_existing()
    router = Router(former.server, name, per_file=False, host=None, user=None)
    (problems := Problems()).tell(router.copy(former, name))
    _summarise([_finish(router.learners[name])])
    note(
        f"{former.name} is unchanged, and `forget` must be run in both until `warmstart drop {former.name} --yes`. "
        f'Send its agents to {name}: in a project, put `namespace = "{name}"` in {PROJECT_FILE}.',
        "yellow",
    )
    refuse_damage(former)
    problems.exit_if_any(say)


def _paths(paths: Sequence[Path] | None, host: str | None) -> Sequence[Path]:
    if host is not None and host.lower() not in HOSTS:
        raise RefusedError(f"--from takes one of {', '.join(HOSTS)}.")
    if not paths and host is None:
        raise RefusedError("Give a file or folder of transcripts, or --from HOST.")
    return paths or host_paths(host or "")


def _finish(learner: Learner) -> LearnSummary:
    events = learner.space.events

    def left() -> int:
        return events.unread(reached := events.progress()) + reached.pending

    with progress(f"Indexing {learner.space.name}", total := left()) as advance:
        return learner.finish(lambda: advance(completed=total - left()))


def _summarise(results: Sequence[LearnSummary], passed_over: Sequence[Path] = ()) -> None:
    for result in results:
        known = result.read - result.new - result.forgotten
        parts = {"new": result.new, "already known": known, "forgotten earlier": result.forgotten}
        say(
            f"Read {counted(result.read, 'session')} into namespace {result.namespace}: "
            f"{listed({name: count for name, count in parts.items() if count}) or 'none'}.",
            "bold",
        )
        waiting = result.awaiting_review, result.waiting_fixes, result.waiting_sessions
        totals = {
            "sessions": f"{result.sessions:,}" + (f" ({listed(result.task_types)})" if result.task_types else ""),
            "calls": f"{result.calls:,} ({result.failed_calls:,} failed)",
            "templates": result.templates,
            "lessons": result.lessons,
            "commands": result.commands,
            "to review": review_words(result.namespace, *waiting),
        }
        quote(fields(totals.items(), indent=2))
        for letter in result.dead_letters:
            say(f"  dead letter {letter.id} (session {letter.session_id}): {letter.cause}", "yellow")
    if passed_over:
        say(f"Passed over {counted(len(passed_over), 'file')} in those folders that held no transcript:")
        named = [*passed_over[:_MOST_NAMED], *["and more, which --json lists"] * (len(passed_over) > _MOST_NAMED)]
        say("\n".join(f"  {file}" for file in named))
    if results:
        where = "" if results[-1].namespace == DEFAULT_NAMESPACE else f" --namespace {results[-1].namespace}"
        say(f"Next: warmstart preview{where}, warmstart lessons{where}", "dim")


def inspect(
    paths: Paths,
    settings_file: SettingsFile = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each session's calls, as a line of JSON.")] = False,
) -> None:
    """Show how transcripts are read: each session's task type, outcome and verdicts. Needs no server.

    The failed calls are those that `learn` counts. With --json they have `failed` set. The `verdict` is of the call
    as a whole, as its host would give it, so it is `ok` where a pipe or a later command hid the failure.
    """
    settings = read_settings(settings_file) if settings_file else Settings()
    rows, problems = [], Problems()
    for found in Sources(paths or []).sessions(settings):
        if isinstance(found, Problem):
            problems.tell([found])
            continue
        judged = judge_session([event for event in found if isinstance(event, SessionSettled)], settings)
        told = digest_of(found[0].session_id, found, None)  # mining would take most of the time, and show nothing
        kind = told.task_type if told.told.task_type or told.task_type != "mixed" else task_type(judged)
        session = {"session_id": told.session_id, "task_type": kind, "outcome": told.outcome}
        calls = [
            {"id": one.call.id, "tool": one.call.tool, "verdict": one.verdict, "failed": one.failed} for one in judged
        ]
        if as_json:
            print_json(session | {"calls": calls})
        verdicts = Counter("failed" if call["failed"] else call["verdict"] for call in calls)
        rows.append(
            (*session.values(), len(calls), *(verdicts[name] for name in ("ok", "failed", "denied", "unknown")))
        )
    if rows and not as_json:
        quote(table(["~session", "type", "outcome", ">calls", ">ok", ">failed", ">denied", ">unknown"], rows))
    problems.exit_if_any()
    if not rows:
        raise RefusedError("No sessions were found there.")


def export(
    place: Place,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file, not stdout.")] = None,
    _as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Write the namespace as JSONL that `learn` reads: its log, older digests, settings and curation."""
    space = place.open()
    if output and output.exists() and not output.is_file():  # a pipe or a device
        with output.open("wb") as stream:
            stream.writelines(export_lines(space))
    elif output:
        write_whole(output.resolve(), export_lines(space), durable=True)
    else:
        sys.stdout.buffer.writelines(export_lines(space))
    if dead := space.server.hlen(space.keys.dead):
        note(f"{counted(dead, 'dead letter')} not exported. See `warmstart dead list`.", "yellow")
    refuse_damage(space)
