"""Measures how well warmstart learns, on a folder of plain transcripts with one fleet in each JSONL file.

Run from the repository's root: python -m benchmarks.quality FOLDER
"""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.simulation.report import Report as Printer
from warmstart.transcript import Problem
from warmstart_schemas.events import SessionSettled
from warmstart_schemas.settings import Settings
from warmstart_worker.cli.evaluating import replay_files
from warmstart_worker.cli.report_tables import share
from warmstart_worker.errors import RefusedError
from warmstart_worker.evaluation.report import Report
from warmstart_worker.logs import configure_logs
from warmstart_worker.operations.sources import Sources
from warmstart_worker.session.calls import judge_calls

_POOLED = "All"


class Fleet(NamedTuple):
    name: str
    verdicts: Counter[tuple[bool, bool]]
    """Calls, by whether the host flagged them as failed and whether warmstart judged them so."""
    report: Report


def blind_verdicts(file: Path) -> Counter[tuple[bool, bool]]:
    """Judges each call from its text alone, with the host's flag hidden. Calls with no flag are not counted."""
    counts: Counter[tuple[bool, bool]] = Counter()
    for found in Sources([file]).read():
        event = found if isinstance(found, Problem) else found.scrubbed(Settings())
        if isinstance(event, SessionSettled):
            judged = judge_calls([replace(call, flag=None) for call in event.calls], Settings(), event.host or "")
            pairs = zip(event.calls, judged, strict=True)
            counts.update(
                (call.flag == "failed", one.verdict == "failed") for call, one in pairs if call.flag in ("ok", "failed")
            )
    return counts


def failures(fleets: Sequence[Fleet]) -> list[object]:
    counts = sum((fleet.verdicts for fleet in fleets), Counter[tuple[bool, bool]]())
    found, missed, extra = counts[True, True], counts[True, False], counts[False, True]
    f1 = f"{2 * found / (2 * found + missed + extra):.3f}" if found + missed else "-"
    return [f"{counts.total():,}", f"{found + missed:,}", share(found, found + extra), share(found, found + missed), f1]


def hints(fleets: Sequence[Fleet]) -> list[object]:
    reports = [fleet.report for fleet in fleets]
    failed, needless = sum(one.coverage.failed for one in reports), sum(one.injected.needless_hints for one in reports)
    hinted, covered = (
        sum(one.injected.hints for one in reports) - needless,
        sum(one.coverage.covered for one in reports),
    )
    others = sum(one.all_calls.calls for one in reports) - failed
    return [f"{failed:,}", share(hinted, failed), share(covered, failed), f"{others:,}", f"{needless:,}"]


def examples(fleets: Sequence[Fleet]) -> list[object]:
    """Only benchmarks/trial can tell what they save."""
    given, tokens = (sum(getattr(one.report.examples, name) for one in fleets) for name in ("sessions", "tokens"))
    return [f"{given:,}", share(given, sum(one.report.sessions for one in fleets)), f"{tokens / max(given, 1):.0f}"]


def worth(fleets: Sequence[Fleet]) -> list[object]:
    """Each fleet's net tokens are turned into calls at its own price, so that fleets can be added up."""
    reports = [fleet.report for fleet in fleets]
    sessions, calls = sum(one.sessions for one in reports), sum(one.all_calls.calls for one in reports)
    tokens = sum(one.injected.briefing_tokens - one.examples.tokens for one in reports)
    net = sum(one.decision.briefings_net / max(one.decision.call_tokens, 1) for one in reports)
    advised = reports[0].decision.recommendation if len(reports) == 1 else ""
    return [f"{sessions:,}", f"{tokens / sessions:.0f}", f"{net / max(calls, 1):+.1%}", advised]


_TABLES = (
    ("Failures, against the hosts' flags", failures, ("Flagged calls", "Failed", "Precision", "Recall", "F1")),
    ("Hints, learnt only from the past", hints, ("Failures", "Hinted", "Hinted or briefed", "Other calls", "Hinted")),
    ("Worked examples", examples, ("Sessions given one", "Of all", "Tokens each")),
    ("Lessons and commands", worth, ("Sessions", "Tokens a session", "Net worth, in calls", "Recommended")),
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    folder = parser.parse_args().folder
    if not (files := sorted(file for file in folder.glob("*") if file.suffix.lower() == ".jsonl")):
        parser.error(f"{folder} is not a folder with .jsonl files")
    configure_logs("WARNING")
    fleets = []
    for file in files:
        print(f"Replaying {file.name}", file=sys.stderr, flush=True)
        try:
            fleets.append(Fleet(file.stem, blind_verdicts(file), replay_files([file], Settings())))
        except RefusedError as error:
            parser.error(f"{file}: {error}")
    groups = [*((fleet.name, [fleet]) for fleet in fleets), (_POOLED, fleets)]
    for title, figures, headings in _TABLES:
        Printer().table(title, ("Fleet", *headings), [(name, *figures(some)) for name, some in groups])
    return 1 if any(fleet.report.skipped for fleet in fleets) else 0


if __name__ == "__main__":
    sys.exit(main())
