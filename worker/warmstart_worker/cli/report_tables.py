"""A report in words and tables, for both the terminal and the page."""

from collections.abc import Sequence
from typing import NamedTuple

from warmstart_worker.cli.output import counted, quote, say, table
from warmstart_worker.evaluation.report import EARLY_TURNS, Account, Cost, Errors, Report
from warmstart_worker.kinds.insight.findings import Insights, captions, error_words

_ENOUGH_SESSIONS = 30
_INSIGHT_ROWS = 15
_ADVICE = {
    "briefings": "Serve briefings",
    "hints": "Serve worked examples and hints only",
    "examples": "Serve worked examples only",
}
_ACCOUNT_HEADINGS = (">served", ">tokens", ">calls saved", ">net tokens")


class Section(NamedTuple):
    """`headings` are marked as `cli.output.table` takes them."""

    name: str
    title: str
    summary: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def print_section(section: Section) -> None:
    say(section.title, "bold")
    if section.summary:
        say(section.summary)
    if section.rows:
        quote(table(section.headings, section.rows))


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "-"


def headline(report: Report) -> str:
    related = f" ({report.related:,} related to an earlier one)" if report.related else ""
    calls = counted(report.all_calls.calls, "call")
    return f"Replayed {counted(report.sessions, 'session')}{related} with {calls}, learning only from the past."


def recommendation(report: Report) -> tuple[str, str]:
    """What to do, and why."""
    decision, spent = report.decision, report.all_calls.tokens
    gain = f"could save {decision.net:,} tokens more than they cost, {share(decision.net, spent)} of all calls' tokens"
    why = {
        "briefings": f"The lessons or commands below {gain}.",
        "hints": f"Lessons and commands would not pay for themselves here. Hints {gain}.",
        "examples": "No lessons, commands or hints would have paid for themselves here.",
    }[decision.recommendation]
    if report.sessions < _ENOUGH_SESSIONS:
        why += " So few sessions say little, as the first three are needed to learn anything. Try again with more."
    return f"{_ADVICE[decision.recommendation]}.", why


def sections(report: Report) -> list[Section]:
    return [section(report) for section in (_examples, _kinds, _items, _coverage, _errors)]


def insight_sections(found: Insights) -> list[Section]:
    errors = [
        (*_counts(one.sessions, one.calls, one.tokens), one.mark, error_words(one), one.sources[0].session_id)
        for one in found.errors[:_INSIGHT_ROWS]
    ]
    contrasts = [
        (
            f"{one.failed:,} of {one.sessions:,}",
            f"{one.others_failed:,} of {one.others:,}",
            f"{100 * one.difference:+.0f} ({100 * one.low:+.0f} to {100 * one.high:+.0f})",
            f"{one.kind} {one.what}",
            "; ".join(one.tasks[:2]),
        )
        for one in found.contrasts[:_INSIGHT_ROWS]
    ]
    said = [(f"{one.sessions:,}", " / ".join(one.wordings)) for one in found.corrections[:_INSIGHT_ROWS]]
    about = captions(found)
    return [
        Section("failures", *about["errors"], (">sessions", ">calls", ">tokens", "", "~error", "~latest in"), errors),
        Section(
            "contrasts", *about["contrasts"], (">failed", ">others", ">points", "~what", "~in tasks such as"), contrasts
        ),
        Section("corrections", *about["corrections"], (">sessions", "~said"), said),
    ]


def _counts(*numbers: float) -> list[str]:
    return [f"{number:,.0f}" for number in numbers]


def _figures(account: Account) -> list[str]:
    return [*_counts(account.served, account.tokens, account.calls_saved), f"{account.net:+,}"]


def _examples(report: Report) -> Section:
    given, tokens = report.examples.sessions, report.examples.tokens
    size = f", of {tokens / given:,.0f} tokens on average" if given else ""
    summary = (
        f"{given:,} of {counted(report.sessions, 'session')} would have started with one{size}. A replay cannot see "
        "what an example saves, so none is charged below. The trial in docs/trial.md measures that with a real model."
    )
    return Section("examples", "Worked examples", summary, [], [])


def _kinds(report: Report) -> Section:
    decision = report.decision
    accounts = {"briefings' frames": decision.frame} | decision.kinds
    rows = [(name, *_figures(account)) for name, account in accounts.items() if account.served]
    summary = (
        f"Lessons and commands come to {decision.briefings_net:+,} tokens, at {decision.call_tokens:,} for a "
        "saved call. Hints are counted as if there were no briefings."
    )
    summary = summary if rows else "No lesson, command or hint would have been served."
    return Section("kinds", "What it would cost, and could save", summary, ["~", *_ACCOUNT_HEADINGS], rows)


def _items(report: Report) -> Section:
    rows = [(one.kind.removesuffix("s"), *_figures(one), one.text) for one in report.decision.items]
    summary = "Those that gained or lost most." if rows else "None."
    return Section("items", "Item by item", summary, ["kind", *_ACCOUNT_HEADINGS, "~says"], rows)


def _coverage(report: Report) -> Section:
    coverage, total = report.coverage, report.all_calls

    def row(name: str, cost: Cost) -> list[str]:
        shares = share(cost.calls, total.calls), share(cost.tokens, total.tokens)
        return [name, f"{cost.calls:,}", shares[0], f"{cost.tokens:,}", shares[1]]

    summary = (
        f"{coverage.covered:,} of {counted(coverage.failed, 'failed call')} "
        f"({share(coverage.covered, coverage.failed)}) met an error that had already been learnt."
    )
    rows = [
        row("failed, covered by the briefing", coverage.by_briefing),
        row("failed, covered by a hint only", coverage.by_hint_only),
        row("detours after those", coverage.detours),
        row("failed, not covered", coverage.uncovered),
    ]
    headings = ["~", ">calls", ">of all", ">tokens", ">of all"]
    if not coverage.failed:
        summary, rows = "No call failed.", []
    return Section("coverage", "Failed calls already covered", summary, headings, rows)


def _errors(report: Report) -> Section:
    def cells(span: Errors) -> tuple[str, ...]:
        return f"{span.sessions:,}", f"{span.calls:,}", share(span.failed, span.calls)

    rows = [(kind, *cells(errors.early), *cells(errors.later)) for kind, errors in report.errors.items()]
    headings = ["type", ">sessions", ">early calls", ">failed", ">long sessions", ">later calls", ">failed"]
    summary = "Only long sessions have later turns, so the two rates are of different sessions."
    return Section("errors", f"Error rate in the first {EARLY_TURNS} turns and later", summary, headings, rows)
