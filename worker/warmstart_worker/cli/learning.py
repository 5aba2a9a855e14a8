"""Commands that take transcripts in, or write the log out."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from warmstart.files import write_whole
from warmstart.formats import HOSTS, host_paths
from warmstart.hosts.projects import PROJECT_FILE
from warmstart.transcript import Problem
from warmstart_schemas.events import SessionSettled
from warmstart_schemas.keys import DEFAULT_NAMESPACE
from warmstart_schemas.settings import Settings
from warmstart_worker.cli.options import (
    Json,
    NamespaceName,
    UnusedNamespace,
    UnusedUrl,
    Url,
    given_namespace,
    namespace_here,
    open_existing,
    open_namespace,
    open_server,
)
from warmstart_worker.cli.output import console, counted, fields, listed, note, print_json, progress_bars, say, table
from warmstart_worker.cli.panels import Panels
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.archive_check import refuse_damage
from warmstart_worker.mining.digesting import digest_of
from warmstart_worker.mining.work import judge_session, mine_work
from warmstart_worker.operations.exports import export_lines
from warmstart_worker.operations.learning import Learner, LearnSummary
from warmstart_worker.operations.routing import Router
from warmstart_worker.operations.settings import read_settings
from warmstart_worker.operations.sources import Sources
from warmstart_worker.wording import review_words

_MOST_NAMED = 10

Paths = Annotated[list[Path] | None, typer.Argument(metavar="PATH", help="Files or folders; `-` is standard input.")]
SettingsFile = Annotated[Path | None, typer.Option("--settings", help="Mine with this settings file.", metavar="FILE")]


def learn(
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
    url: Url = None,
    namespace: NamespaceName = None,
    as_json: Json = False,
) -> None:
    """Learn from transcripts or an export. Returns when all is indexed and scored.

    With --from and no namespace, each project gets its own, as it does with the hooks.
    Exits with 1 if anything had to be skipped; the rest is still learnt.
    """
    sources, chosen = Sources([] if carrying else _paths(paths, host)), given_namespace(namespace)
    server = open_server(url)
    if not (host or per_file or carrying):
        chosen = namespace_here(url, namespace)
    router = Router(server, chosen, per_file=per_file, host=host and host.lower(), user=user and user.strip())
    problems: list[Problem] = []

    def report(found: Iterable[Problem]) -> None:
        for problem in found:
            problems.append(problem)
            note(problem, "yellow")

    for folder in (paths or [Path.cwd()]) if carrying else []:
        report(router.add_project(folder))
    with progress_bars() as bars:
        reading = bars.add_task("Reading", total=sources.total_bytes() or None)
        for found in sources.read(partial(bars.advance, reading)):
            report([found] if isinstance(found, Problem) else router.add(found))
        for learner in router.learners.values():
            learner.send()
        results = [_finish(learner, bars) for learner in router.learners.values()]

    for former, name in router.carried.items():
        note(f"Copied {former} into {name}, which the project now uses. `warmstart drop {former}` deletes the old one.")
    if as_json:
        print_json(
            {"namespaces": results, "problems": [*map(str, problems)], "passed_over": [*map(str, sources.passed_over)]}
        )
    else:
        _summarise(results, problems, sources)
    if not results and not problems:
        raise RefusedError("There is nothing to carry over." if carrying else "No sessions were found there.")
    if problems or any(result.dead_letters for result in results):
        raise typer.Exit(1)


def merge(
    source: Annotated[str, typer.Argument(metavar="FROM", help="The namespace to copy. `.` is this project's.")],
    target: Annotated[str, typer.Argument(metavar="INTO", help="The namespace that gets it all. It may be new.")],
    url: Url = None,
    _namespace: UnusedNamespace = None,
) -> None:
    """Join two namespaces: INTO gains the sessions and curation of FROM, and keeps its own settings if it has any."""
    # An unset shell variable must not stand for the default.
    if not source or not (name := target and given_namespace(target)) or name == given_namespace(source):
        raise RefusedError("Give the names of two different namespaces.")
    former = open_existing(url, source)
    router = Router(former.server, name, per_file=False, host=None, user=None)
    problems = list(router.copy(former, name))
    for problem in problems:
        note(problem, "yellow")
    with progress_bars() as bars:
        _summarise([_finish(router.learners[name], bars)], problems, Sources([]))
    note(
        f"{former.name} is unchanged, and `forget` must be run in both until `warmstart drop {former.name} --yes`. "
        f'Send its agents to {name}: in a project, put `namespace = "{name}"` in {PROJECT_FILE}.',
        "yellow",
    )
    refuse_damage(former)
    if problems:
        raise typer.Exit(1)


def _paths(paths: Sequence[Path] | None, host: str | None) -> Sequence[Path]:
    if host is not None and host.lower() not in HOSTS:
        raise RefusedError(f"--from takes one of {', '.join(HOSTS)}.")
    if not paths and host is None:
        raise RefusedError("Give a file or folder of transcripts, or --from HOST.")
    return paths or host_paths(host or "")


def _finish(learner: Learner, bars: Any) -> LearnSummary:
    events = learner.space.events

    def left() -> int:
        progress = events.progress()
        return events.unread(progress) + progress.pending

    total = left()
    task = bars.add_task(f"Indexing {learner.space.name}", total=total)
    return learner.finish(None if bars.disable else lambda: bars.update(task, completed=total - left()))


def _summarise(results: Sequence[LearnSummary], problems: Sequence[Problem], sources: Sources) -> None:
    for result in results:
        known = result.read - result.new - result.forgotten
        parts = {"new": result.new, "already known": known, "forgotten earlier": result.forgotten}
        say(
            f"Read {counted(result.read, 'session')} into namespace {result.namespace}: "
            f"{listed({name: count for name, count in parts.items() if count}) or 'none'}.",
            "bold",
        )
        totals = [
            ("  sessions", f"{result.sessions:,}" + (f" ({listed(result.task_types)})" if result.task_types else "")),
            ("  calls", f"{result.calls:,} ({result.failed_calls:,} failed)"),
            ("  templates", result.templates),
            ("  lessons", result.lessons),
            ("  commands", result.commands),
            (
                "  to review",
                review_words(result.namespace, result.awaiting_review, result.waiting_fixes, result.waiting_sessions),
            ),
        ]
        console().print(fields(totals))
        for letter in result.dead_letters:
            say(f"  dead letter {letter.id} (session {letter.session_id}): {letter.cause}", "yellow")
    if sources.passed_over:
        say(f"Passed over {counted(len(sources.passed_over), 'file')} in those folders that held no transcript:")
        for file in sources.passed_over[:_MOST_NAMED]:
            say(f"  {file}")
        if len(sources.passed_over) > _MOST_NAMED:
            say("  and more, which --json lists")
    if problems:
        say(f"Skipped {counted(len(problems), 'part')} that could not be read, listed above.", "yellow")
    if results:
        where = "" if results[-1].namespace == DEFAULT_NAMESPACE else f" --namespace {results[-1].namespace}"
        say(f"Next: warmstart preview{where}, warmstart lessons{where}", "dim")


def inspect(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Files or folders; `-` is standard input.")],
    settings_file: SettingsFile = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a line of JSON for each session, with every call.")
    ] = False,
    _url: UnusedUrl = None,
    _namespace: UnusedNamespace = None,
) -> None:
    """Show how transcripts are read: each session's task type, outcome and verdicts. Needs no server."""
    settings = read_settings(settings_file) if settings_file else Settings()
    rows, problems, sessions = [], 0, 0
    for found in Sources(paths).sessions(settings):
        if isinstance(found, Problem):
            problems += 1
            note(found, "yellow")
            continue
        sessions += 1
        settled = [event for event in found if isinstance(event, SessionSettled)]
        digest = digest_of(found[0].session_id, found, mine_work(settled, settings))
        calls = [
            {"id": one.call.id, "tool": one.call.tool, "verdict": one.verdict, "failed": one.failed}
            for one in judge_session(settled, settings)
        ]
        if as_json:
            print_json(
                {
                    "session_id": digest.session_id,
                    "task_type": digest.task_type,
                    "outcome": digest.outcome,
                    "calls": calls,
                }
            )
        else:
            verdicts = Counter("failed" if call["failed"] else call["verdict"] for call in calls)
            counts = (verdicts[verdict] for verdict in ("ok", "failed", "denied", "unknown"))
            rows.append((digest.session_id, digest.task_type, digest.outcome, len(calls), *counts))
    if rows:
        console().print(table(["~session", "type", "outcome", ">calls", ">ok", ">failed", ">denied", ">unknown"], rows))
    if problems:
        raise typer.Exit(1)
    if not sessions:
        raise RefusedError("No sessions were found there.")


def export(
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file, not stdout.")] = None,
    url: Url = None,
    namespace: NamespaceName = None,
    _as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Write the namespace as JSONL that `learn` reads: its log, older digests, settings and curation."""
    space = open_namespace(url, namespace)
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


PANELS: Panels = {"Learn": [learn, inspect, export, merge]}
