"""Commands that report on the pipeline and on whether it helps."""

import time
from typing import Annotated

import msgspec
import typer
from rich.live import Live

from warmstart_worker.cli.options import Json, Url
from warmstart_worker.cli.output import console, counted, fields, listed, note, plain, print_json, quote, say, table
from warmstart_worker.cli.place import Place, address_of, check_exists, open_server, reach_server
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.status import Status, Unreadable, read_lift, read_status, read_statuses
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.operations.diagnosis import diagnose, diagnose_spools
from warmstart_worker.pipeline.spools import local_spool
from warmstart_worker.voting.lift import Comparison, Measure
from warmstart_worker.voting.lift_words import MEASURES, difference_words, verdict_words
from warmstart_worker.voting.sample import iso_time
from warmstart_worker.wording import NAMING_ADVICE, command_in, review_words

_WATCH_SECONDS = 1.0


def status(
    place: Place,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Keep it up to date until Ctrl-C.")] = False,
    as_json: Json = False,
) -> None:
    """Show what has been learnt, the backlog, dead letters and live processes."""
    space = place.open()
    spool = local_spool(address_of(place.url), space.name)
    check_exists(space, only_warn=watch or as_json or bool(spool))
    with Live(console=console(), auto_refresh=False, redirect_stdout=False) as screen:
        while True:
            current = read_status(space)
            local = {"spooled": len(spool), "set_aside": spool.set_aside_in_all(), "dropped": spool.dropped_in_all()}
            if as_json:
                print_json(msgspec.structs.asdict(current) | local)
            elif watch and console().is_terminal:
                screen.update(plain(_status_table(current, local)), refresh=True)
            else:
                quote(_status_table(current, local))
            if not watch:
                return
            print(end="", flush=True)
            time.sleep(_WATCH_SECONDS)


def _status_table(now: Status, local: dict[str, int]) -> str:
    waiting = f" ({now.unread:,} unread, {now.pending:,} pending; oldest {now.oldest_pending_seconds:,.0f} s)"
    learnt = {"template": now.templates, "lesson": now.lessons, "command": now.commands, "note": now.notes}
    running = (
        f"{counted(now.dispatchers, 'dispatcher')}, {counted(now.workers, 'worker')}, {counted(now.clocks, 'clock')}"
    )
    rescored = iso_time(now.last_rescore) if now.last_rescore else "never"
    shed = f"{counted(now.shed_events, 'event')} left the log early for lack of memory"
    unnamed = f"nobody is named in {counted(now.unnamed_sessions, 'session')}. {NAMING_ADVICE}"
    overdue = f" (OVERDUE: run `warmstart clock`, or {command_in(now.namespace, 'rescore')})"
    paused = f"{now.paused_because} ({command_in(now.namespace, 'resume')} serves again)"
    rows = {
        "namespace": now.namespace,
        "PAUSED": now.paused_because and paused,
        "HALTED": now.halted_because,
        "sessions": f"{now.sessions:,}" + (f" ({listed(now.task_types)})" if now.sessions else ""),
        "users": unnamed if now.unnamed_sessions else None,
        "outcomes": listed(now.outcomes),
        "calls": f"{now.calls:,} ({now.failed_calls:,} failed)",
        "learnt": ", ".join(map(counted, learnt.values(), learnt)),
        "to review": review_words(now.namespace, now.awaiting_review, now.waiting_fixes, now.waiting_sessions),
        "briefings": listed(now.briefings),
        "backlog": f"{now.backlog:,}" + (waiting if now.unread + now.pending else ""),
        "dead letters": now.dead,
        "shed": now.shed_at and f"{shed}, last at {iso_time(now.shed_at)}; raise maxmemory to keep them",
        "this machine": listed({name.replace("_", " "): count for name, count in local.items() if count}),
        "running": running,
        "last rescore": rescored + overdue * now.rescore_overdue,
    }
    return fields(rows.items())


def namespaces(url: Url = None, as_json: Json = False) -> None:
    """List the server's namespaces."""
    whole = WholeServer(open_server(url))
    found = read_statuses(whole, [Namespace(whole.server, name) for name in whole.namespaces()])
    if as_json:
        print_json(found)
    elif found:
        headings = ["~namespace", ">sessions", ">templates", ">lessons", ">backlog", ">dead", "~"]
        quote(table(headings, map(_namespace_row, found)))
    else:
        note("No namespaces yet. Try `warmstart learn PATH`.", "")


def _namespace_row(one: Status | Unreadable) -> list[object]:
    if isinstance(one, Unreadable):
        return [one.namespace, *"-----", f"unreadable: {one.unreadable}"]
    marks = {"paused": one.paused, "rescore overdue": one.rescore_overdue}
    remark = ", ".join(mark for mark, applies in marks.items() if applies)
    return [one.namespace, one.sessions, one.templates, one.lessons, one.backlog, one.dead, remark]


def lift(place: Place, as_json: Json = False) -> None:
    """Compare served sessions with the holdout. The intervals stay valid however often you look."""
    space = place.open_for_reading()
    check_exists(space, only_warn=True)
    result = read_lift(space)
    if as_json:
        print_json(result)
        return
    say(f"Namespace {space.name}", "dim")
    if cause := space.policy().pause:
        say(f"Serving is PAUSED: {cause}. {command_in(space.name, 'resume')} serves again.", "bold red")
    if not (result.served and result.holdout):
        say(f"Nothing to compare yet: {result.served:,} served and {result.holdout:,} held-out sessions.")
        say("A session joins an arm when it calls `start`, while the holdout is between 0 and 1.", "dim")
        return
    say(" ".join(verdict_words(result)), "bold")
    _print_comparison("All sessions", result)
    if len(result.by_task_type) > 1:
        for task_type, comparison in result.by_task_type.items():
            _print_comparison(f"Task type {task_type}", comparison)


def _print_comparison(title: str, comparison: Comparison) -> None:
    say(
        f"\n{title}: {comparison.served:,} served ({comparison.served_unsettled:,} never settled), "
        f"{comparison.holdout:,} held out ({comparison.holdout_unsettled:,} never settled)"
    )
    rows = [_measure_row(name, measure) for name, measure in comparison.measures.items()]
    quote(table(["per session", ">served", ">held out", ">difference", ">95% interval"], rows))


def _measure_row(name: str, measure: Measure) -> list[str]:
    form = {"success": ".1%", "tokens": ",.0f"}.get(name, ",.2f")

    means = ("-" if mean is None else format(mean, form) for mean in (measure.served, measure.holdout))
    gap, low, high = (difference_words(name, value) for value in (measure.difference, measure.low, measure.high))
    return [MEASURES[name], *means, gap, "-" if measure.low is None else f"{low} to {high}"]


def doctor(place: Place, as_json: Json = False) -> None:
    """Check the server, the processes and every namespace, and name the fix for what is wrong.

    Exits with 1 if anything risks data or stops learning.
    """
    chosen, server = place.name(), reach_server(place.url)
    findings = diagnose(server, names := [chosen] if chosen else None)
    if not any(finding.severity == "fatal" for finding in findings):
        findings += diagnose_spools(address_of(place.url), names)
        if chosen:  # only a warning: the server is worth checking before any agent runs
            check_exists(Namespace(server, chosen), only_warn=True)
    if as_json:
        print_json(findings)
    else:
        where = f"namespace {chosen} on " if chosen else ""
        found = counted(len(findings), "finding") if findings else "all is well"
        say(f"Checked {where}{address_of(place.url)!r}: {found}.", "bold")
        for finding in findings:
            say(f"\n{finding.severity}: {finding.message}", "yellow" if finding.severity == "notice" else "red")
            say(f"  {finding.fix}")
    if any(finding.severity != "notice" for finding in findings):
        raise typer.Exit(1)
