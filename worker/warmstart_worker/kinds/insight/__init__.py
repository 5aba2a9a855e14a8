"""Insights: where a fleet's calls go. They are for operators, so this kind offers agents nothing."""

from warmstart_worker.kinds.insight.noticing import mine
from warmstart_worker.voting.ballot import Ballot

__all__ = ["mine", "offers"]


def offers(ballot: Ballot) -> tuple[()]:
    return ()
