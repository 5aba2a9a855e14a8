"""The command that replays transcripts to show what warmstart would have offered them."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from warmstart_schemas.keys import DEFAULT_NAMESPACE
from warmstart_schemas.settings import Settings
from warmstart_worker.cli.options import Json, Paths, SettingsFile
from warmstart_worker.cli.output import Problems, counted, note, print_json, progress, quote, say
from warmstart_worker.cli.report_tables import headline, print_section, recommendation, sections
from warmstart_worker.errors import RefusedError
from warmstart_worker.evaluation.history import History
from warmstart_worker.evaluation.replay import Replay
from warmstart_worker.evaluation.report import Report
from warmstart_worker.index.insights import read_insights
from warmstart_worker.kinds.insight.findings import Insights
from warmstart_worker.operations.settings import read_settings
from warmstart_worker.operations.sources import Sources
from warmstart_worker.sandbox import sandbox

_MOST_ITEMS = 10


def evaluate(
    paths: Paths,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a report with plots there.")] = None,
    settings_file: SettingsFile = None,
    as_json: Json = False,
) -> None:
    """Replay one fleet's transcripts, learning only from the past, and recommend which kinds of advice to serve.

    It runs on a throwaway server and keeps nothing. Exits with 1 if anything had to be skipped.
    """
    settings = read_settings(settings_file) if settings_file else Settings()
    if html and (html.is_dir() or not html.parent.is_dir()):
        raise RefusedError(f"--html takes a file in a folder that exists, which {html} is not.")
    found: list[Insights] = []
    report = replay_files(paths or [], settings, found.append if html else None)
    if html:  # first, since a pipe that closes early ends the command
        from warmstart_worker.cli.report_page import render_page  # slow to import

        html.write_text(render_page(report, *found), encoding="utf-8")
    (print_json if as_json else _print_report)(report)
    if html:
        note(f"Wrote {html}.")
    if report.skipped:
        note(f"Skipped {counted(report.skipped, 'part')} that could not be read or learnt, listed above.", "yellow")
        raise typer.Exit(1)


def replay_files(
    paths: Sequence[Path], settings: Settings, on_insights: Callable[[Insights], None] | None = None
) -> Report:
    sources, problems = Sources(paths), Problems()
    with sandbox(DEFAULT_NAMESPACE) as box, tempfile.TemporaryFile(dir=box.folder) as store:
        history = History(store, settings)
        with progress("Reading", sources.total_bytes()) as advance:
            problems.tell(history.read(sources, advance))
        replay = Replay(box, history, settings)
        with progress("Replaying", len(replay.timeline.moments)) as advance:
            report = replay.run(partial(advance, 1))
        if on_insights:
            on_insights(read_insights(box.space))
    problems.tell(replay.problems)
    if not report.sessions:
        raise RefusedError("No sessions were found there.")
    report.skipped = len(problems)
    return report


def _print_report(report: Report) -> None:
    advice, why = recommendation(report)
    say(f"Recommendation: {advice}", "bold")
    say(f"{why} For your settings file:\n")
    quote(f"    {report.decision.setting}", "cyan")
    say(f"\n{headline(report)}")
    for section in sections(report):
        say()
        print_section(section._replace(rows=section.rows[:_MOST_ITEMS]) if section.name == "items" else section)
    say(f"\n{report.caveat}", "yellow")
    say(f"What is served was refreshed {counted(report.refreshes, 'time')}. --html and --json give the method.", "dim")
