"""How much to believe in a template."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from warmstart_schemas.limits import DAY
from warmstart_schemas.thresholds import (
    FEWEST_TO_RETIRE,
    MOST_SOURCE_WEIGHT,
    PRIOR_SESSIONS,
    RETIRE_Z,
    SCORE_Z,
    TEMPLATE_HALF_LIFE_DAYS,
    TEMPLATE_HALF_LIFE_TRIALS,
    UNKNOWN_RATE,
    UNKNOWN_WEIGHT,
)
from warmstart_worker.voting.contribution import Trial

_KEPT_PER_TRIAL = math.pow(0.5, 1 / TEMPLATE_HALF_LIFE_TRIALS)


@dataclass(slots=True)
class Record:
    """A template's trials, discounted by age."""

    successes: float = 0.0
    failures: float = 0.0
    trials: int = 0
    last_success: float = 0.0
    rivals: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True, slots=True)
class Belief:
    """A Beta posterior over a template's success rate."""

    mean: float
    spread: float
    score: float


def recency(at: float, now: float) -> float:
    """Goes by whole days, so that scores stay the same between one night and the next."""
    return math.pow(0.5, max(0, now // DAY - at // DAY) / TEMPLATE_HALF_LIFE_DAYS)


def records_of(trials: Iterable[Trial], now: float) -> dict[str, Record]:
    """Sums trials, which come newest first, for each template."""
    by_template: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        by_template[trial.template_id].append(trial)
    return {template_id: _record_of(own, now) for template_id, own in by_template.items()}


def _record_of(trials: Sequence[Trial], now: float) -> Record:
    successes = failures = last_success = 0.0
    kept = freshness = 1.0
    day_start = day_end = math.nan
    for trial in trials:
        at = trial.at
        # Every refresh reads up to 20,000 trials, and most share a day with the one before.
        if not day_start <= at < day_end:
            day_start, freshness = at // DAY * DAY, recency(at, now)
            day_end = day_start + DAY
        if trial.succeeded:
            successes += freshness * kept
            if at > last_success:
                last_success = at
        else:
            failures += freshness * kept
        kept *= _KEPT_PER_TRIAL
    rivals = Counter([trial.rival_id for trial in trials if trial.rival_id])
    return Record(successes, failures, len(trials), last_success, rivals)


def belief_in(
    *, successes: int, failures: int, unknown: int, typicality: float, freshness: float, record: Record
) -> Belief:
    """The counts are of source sessions. `typicality` is relative to the most typical template of its type."""
    prior = 0.3 + 0.4 * typicality
    observed = successes + failures + UNKNOWN_WEIGHT * unknown
    scale = freshness * MOST_SOURCE_WEIGHT / (MOST_SOURCE_WEIGHT + observed)
    wins = PRIOR_SESSIONS * prior + scale * (successes + UNKNOWN_WEIGHT * UNKNOWN_RATE * unknown) + record.successes
    weight = PRIOR_SESSIONS + scale * observed + record.successes + record.failures
    mean = wins / weight
    return Belief(
        mean=round(mean, 6),
        spread=round(math.sqrt(mean * (1 - mean) / (weight + 1)), 6),
        score=round(_wilson(mean, weight, -SCORE_Z) * (0.75 + 0.25 * freshness), 6),
    )


def is_beaten(template_id: str, records: Mapping[str, Record]) -> bool:
    """Whether its trials are clearly worse than those of a template that could have been served in its place.

    Only rivals count: a template for hard tasks must not be retired by one for easy tasks.
    """
    own = records.get(template_id)
    if own is None or own.trials < FEWEST_TO_RETIRE:
        return False
    ceiling = _bound(own, RETIRE_Z)
    usual_rivals = (rival for rival, times in own.rivals.items() if times * 4 >= own.trials and rival in records)
    return any(_bound(records[rival], -RETIRE_Z) > ceiling for rival in usual_rivals)


def _bound(record: Record, z: float) -> float:
    weight = record.successes + record.failures + 1e-9
    return _wilson(record.successes / weight, weight, z)


def _wilson(rate: float, weight: float, z: float) -> float:
    margin = z * math.sqrt(rate * (1 - rate) / weight + z**2 / (4 * weight**2))
    return (rate + z**2 / (2 * weight) + margin) / (1 + z**2 / weight)
