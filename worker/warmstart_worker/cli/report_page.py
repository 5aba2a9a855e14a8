"""The report as one HTML file that asks for nothing else."""

import math
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from warmstart_worker.cli import report_tables as tables
from warmstart_worker.evaluation.report import EARLY_TURNS, Report
from warmstart_worker.kinds.insight.findings import Insights, error_words

_TICKS = 4
_ERRORS_PLOTTED = 6
_NO_INSIGHTS = Insights()


def render_page(report: Report, insights: Insights = _NO_INSIGHTS) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string(files(__package__).joinpath("report_page.html").read_text(encoding="utf-8"))
    rates = [
        span.failed / span.calls for one in report.errors.values() for span in (one.early, one.later) if span.calls
    ]
    return page.render(
        report=report,
        headline=tables.headline(report),
        recommendation=tables.recommendation(report),
        sections=[*map(_without_sources, tables.insight_sections(insights)), *tables.sections(report)],
        costliest=insights.errors[:_ERRORS_PLOTTED],
        error_words=error_words,
        share=tables.share,
        early_turns=EARLY_TURNS,
        highest_rate=max(rates, default=0) or 1,
        session_ticks=_ticks(report.sessions),
        call_ticks=_ticks(report.coverage.failed),
    )


def _without_sources(section: tables.Section) -> tables.Section:
    """A report gets passed around, so it leaves out the last column of these, which has sessions' ids or prompts."""
    if section.name == "corrections":
        return section
    return section._replace(headings=section.headings[:-1], rows=[row[:-1] for row in section.rows])


def _ticks(highest: int) -> range:
    """Round whole numbers from 0, the last of them at or past `highest`."""
    rough = max(1.0, highest / _TICKS)
    power = 10 ** int(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return range(0, max(1, highest) + step, step)
