"""Says a comparison in words, the same in the terminal and on the dashboard."""

from typing import Final

from warmstart_worker.voting.lift import Comparison

MEASURES: Final = {"success": "success rate", "failed_calls": "failed calls", "calls": "calls", "tokens": "tokens"}


def verdict_words(comparison: Comparison) -> tuple[str, str]:
    """The verdict, and its reason."""
    basis, helps = comparison.basis, comparison.verdict == "helps"
    if comparison.verdict != "undecided":
        if basis == "success":
            how = f"succeed {'more' if helps else 'less'} often"
        else:
            how = f"make {'fewer' if helps else 'more'} {MEASURES[basis]}"
        return f"Serving {comparison.verdict}.", f"Served sessions {how} than held-out ones."
    if comparison.sessions_needed:
        outlook = f"About {comparison.sessions_needed:,} more sessions would decide it, if the difference holds."
    else:
        outlook = (
            "The difference is too small, or too many sessions are still open, to say how many more would decide it."
        )
    no_outcomes = (
        "" if basis == "success" else " To judge success as well, pass `outcome` to `settle`, or call `report`."
    )
    return "Undecided.", f"The difference in {MEASURES[basis]} could still be chance. {outlook}{no_outcomes}"


def difference_words(name: str, value: float | None) -> str:
    """Two rates differ by points, not by a percentage of either."""
    if value is None:
        return "-"
    return f"{100 * value:+.1f} pts" if name == "success" else format(value, "+,.0f" if name == "tokens" else "+,.2f")
