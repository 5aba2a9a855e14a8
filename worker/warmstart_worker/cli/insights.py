"""The command that shows where a fleet's calls go."""

from msgspec.structs import asdict

from warmstart_worker.cli.options import Json
from warmstart_worker.cli.output import note, print_json, quote, say
from warmstart_worker.cli.place import Place, nothing_learnt
from warmstart_worker.cli.report_tables import insight_sections, print_section
from warmstart_worker.index.insights import read_insights
from warmstart_worker.operations.insights import recently_told
from warmstart_worker.voting.sample import iso_time

_MOST_TOLD = 5


def insights(place: Place, as_json: Json = False) -> None:
    """Show the costliest errors, what goes with failure, what people keep saying, and what agents were told."""
    space = place.open_for_reading()
    found, told = read_insights(space), recently_told(space, _MOST_TOLD)
    if as_json:
        print_json({**asdict(found), "told": told})
        return
    if not found.sessions:
        note(nothing_learnt(space, "settled sessions"), "")
        return
    for section in insight_sections(found):
        print_section(section)
        say()
    say("What agents were told", "bold")
    for one in told:
        changed = "" if one.is_exact else ". Its items have changed since, and now read"
        say(f"{iso_time(one.at)}: a {one.kind} of {one.tokens:,} tokens, to session {one.session_id}{changed}")
        quote("\n".join([one.text, *(f"No room for: {lost}" for lost in one.left_out)]), "cyan")
    if not told:
        say("No session has been given a briefing or a hint lately.")
