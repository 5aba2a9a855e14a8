"""The command that shows where a fleet's calls go."""

from warmstart_worker.cli.options import Json, NamespaceName, Url, open_for_reading
from warmstart_worker.cli.output import console, print_json, say, table
from warmstart_worker.cli.panels import Panels
from warmstart_worker.cli.report_tables import insight_sections
from warmstart_worker.index.insights import read_insights


def insights(url: Url = None, namespace: NamespaceName = None, as_json: Json = False) -> None:
    """Show the costliest errors, what goes with failure, and what people keep saying."""
    found = read_insights(open_for_reading(url, namespace))
    if as_json:
        print_json(found)
        return
    for section in insight_sections(found):
        say(section.title, "bold")
        say(section.summary)
        if section.rows:
            console().print(table(section.headings, section.rows))
        say()


PANELS: Panels = {"Read": [insights]}
