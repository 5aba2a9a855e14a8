"""How a template ranks: by outcome, then by cost."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from warmstart_schemas.items import Evidence
from warmstart_schemas.limits import DAY
from warmstart_schemas.thresholds import (
    MOST_EXPECTED,
    MOST_SOURCE_WEIGHT,
    OWN_BAD_LUCK,
    SCORE_Z,
    SHARED_BAD_LUCK,
    TEMPLATE_HALF_LIFE_DAYS,
)
from warmstart_worker.voting.ballot import Ballot
from warmstart_worker.voting.likeness import Shown

_READERS_HEARD = 20  # the latest, so that a long good record cannot hide a turn for the worse


class Rank(NamedTuple):
    """A template's standing, and the reason for it."""

    score: float
    evidence: Evidence
    why: str
    is_retired: bool


def rank_of(template_id: str, sources: Sequence[Shown], failed: int, ballot: Ballot) -> Rank:
    """`failed` is how many like requests ended in failure."""
    successes = sum(one.session.digest.outcome == "success" for one in sources)
    # With no outcome, a last check that passed is some evidence, and merely having finished is a little.
    signs = sum(0.5 if one.example.checked else 0.25 for one in sources if one.session.digest.outcome != "success")
    scale = MOST_SOURCE_WEIGHT / (MOST_SOURCE_WEIGHT + successes + signs)
    readers = ballot.readers.get(template_id, [])[:_READERS_HEARD]
    won = sum(readers)
    weight = 2 + scale * (successes + signs) + len(readers)
    mean = (1 + scale * (successes + signs) + won) / weight
    newest = max(one.session.work.at for one in sources)
    # It goes by whole days, so that scores stay the same between one night and the next.
    recency = math.pow(0.5, max(0, ballot.now // DAY - newest // DAY) / TEMPLATE_HALF_LIFE_DAYS)
    calls, tokens = fmean(one.example.calls for one in sources), round(fmean(one.example.tokens for one in sources))
    helped, failed_anyway = (ballot.sample.count(template_id, f"served_{one}") for one in ("success", "failure"))
    evidence = Evidence(
        successes, failed, helped, failed_anyway, round(mean, 4), round(calls, 1), tokens, round(recency, 4)
    )

    expected = min(MOST_EXPECTED, (len(sources) + 2) / (len(sources) + failed + 3))
    is_retired = _chance_of_so_few(won, len(readers), expected) < (
        OWN_BAD_LUCK if ballot.sample.owner else SHARED_BAD_LUCK
    )
    checked = "its last check passed" if signs >= 0.5 * len(sources) else "nothing is known against it"
    outcome = (
        f"{successes} of its {len(sources)} sources reported success"
        if successes
        else f"no outcome was reported, but {checked}"
    )
    read = f"; {won} of its last {len(readers)} readers succeeded" if readers else ""
    why = f"By outcome: {outcome}{read}. By cost: {calls:.3g} calls and {tokens:,} tokens."
    return Rank(round(_lower_bound(mean, weight) * (0.75 + 0.25 * recency), 4), evidence, why, is_retired)


def order_of(score: float, evidence: Evidence, newest: float) -> tuple[float, ...]:
    """Scores and costs are compared coarsely, so that a trifle in one does not overrule the next."""
    return -round(score * 20), round(2 * math.log2(1 + evidence.calls)), -newest


def _chance_of_so_few(successes: int, trials: int, rate: float) -> float:
    return sum(math.comb(trials, won) * rate**won * (1 - rate) ** (trials - won) for won in range(successes + 1))


def _lower_bound(rate: float, weight: float) -> float:
    """Wilson's."""
    margin = SCORE_Z * math.sqrt(rate * (1 - rate) / weight + SCORE_Z**2 / (4 * weight**2))
    return (rate + SCORE_Z**2 / (2 * weight) - margin) / (1 + SCORE_Z**2 / weight)
