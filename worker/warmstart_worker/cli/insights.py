"""The command that shows where a fleet's calls go."""

from msgspec.structs import asdict

from warmstart_worker.cli.options import Json, NamespaceName, Url, nothing_learnt, open_for_reading
from warmstart_worker.cli.output import console, note, print_json, quote, say, table
from warmstart_worker.cli.panels import Panels
from warmstart_worker.cli.report_tables import insight_sections
from warmstart_worker.index.insights import read_insights
from warmstart_worker.operations.insights import recently_told
from warmstart_worker.voting.sample import iso_time

_MOST_TOLD = 5


def insights(url: Url = None, namespace: NamespaceName = None, as_json: Json = False) -> None:
    """Show the costliest errors, what goes with failure, what people keep saying, and what agents were told."""
    space = open_for_reading(url, namespace)
    found, told = read_insights(space), recently_told(space, _MOST_TOLD)
    if as_json:
        print_json({**asdict(found), "told": told})
        return
    if not found.sessions:
        note(nothing_learnt(space, "settled sessions"), "")
        return
    for section in insight_sections(found):
        say(section.title, "bold")
        say(section.summary)
        if section.rows:
            console().print(table(section.headings, section.rows))
        say()
    say("What agents were told", "bold")
    for one in told:
        changed = "" if one.is_exact else ". Its items have changed since, and now read"
        say(f"{iso_time(one.at)}: a {one.kind} of {one.tokens:,} tokens, to session {one.session_id}{changed}")
        quote("\n".join([one.text, *(f"No room for: {lost}" for lost in one.left_out)]), "cyan")
    if not told:
        say("No session has been given a briefing or a hint lately.")


PANELS: Panels = {"Read": [insights]}
