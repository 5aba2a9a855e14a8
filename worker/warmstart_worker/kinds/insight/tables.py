"""Statistics on two-by-two tables: sessions that did something or did not, and failed or did not."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import Final, NamedTuple

_NEGLIGIBLE: Final = 1e-18


class Table(NamedTuple):
    """Sessions of one task. `both` did the thing and failed."""

    sessions: int
    failed: int
    did: int
    both: int

    @property
    def excess(self) -> float:
        """How many more of those who did it failed than chance would have it."""
        return self.both - self.did * self.failed / self.sessions

    @property
    def variance(self) -> float:
        every, failed, did, _ = self
        return did * (every - did) * failed * (every - failed) / (every * every * (every - 1))

    @property
    def chances(self) -> list[float]:
        """Of each value of `both`, from 0, if the outcomes were dealt at random."""
        return _hypergeometric(*self[:3])


@lru_cache(maxsize=4096)
def _hypergeometric(every: int, failed: int, did: int) -> list[float]:
    def log_ways(some: int, chosen: int) -> float:
        if not 0 <= chosen <= some:
            return -math.inf
        return math.lgamma(some + 1) - math.lgamma(chosen + 1) - math.lgamma(some - chosen + 1)

    return [
        math.exp(log_ways(failed, both) + log_ways(every - failed, did - both) - log_ways(every, did))
        for both in range(min(failed, did) + 1)
    ]


def chance_of_so_many(tables: Sequence[Table]) -> float:
    """Fisher's exact test, one-sided, with outcomes dealt at random within each table."""
    sums = {0: 1.0}
    for table in tables:
        likely = [(both, chance) for both, chance in enumerate(table.chances) if chance > _NEGLIGIBLE]
        later: dict[int, float] = {}
        for total, so_far in sums.items():
            for both, chance in likely if so_far > _NEGLIGIBLE else ():
                later[total + both] = later.get(total + both, 0.0) + so_far * chance
        sums = later
    seen = sum(table.both for table in tables)
    return math.fsum(chance for total, chance in sums.items() if total >= seen)


def bar_for(least_chances: Sequence[float], alpha: float) -> float:
    """Bonferroni's bar as Tarone mended it: a test whose tables are too small ever to pass takes no share."""
    ordered = sorted(least_chances)
    return alpha / next(
        count for count in range(1, len(ordered) + 1) if min(ordered[count:][:1] or [1]) > alpha / count
    )


def difference(tables: Sequence[Table], alpha: float) -> tuple[float, float, float]:
    """How much likelier failure is with it: Mantel and Haenszel's estimate, then Newcombe's one-sided bounds."""
    weights = [table.did * (table.sessions - table.did) / table.sessions for table in tables]
    z, total = -NormalDist().inv_cdf(alpha), sum(weights)

    def rate_of(counts: Sequence[tuple[int, int]]) -> tuple[float, float, float]:
        """With how far Wilson's bounds lie below and above it."""
        rate = sum(weight * failed / some for weight, (failed, some) in zip(weights, counts, strict=True)) / total
        size = total**2 / sum(weight**2 / some for weight, (_, some) in zip(weights, counts, strict=True))
        middle = (rate + z * z / (2 * size)) / (1 + z * z / size)
        margin = z * math.sqrt(max(0, rate * (1 - rate)) / size + (z / (2 * size)) ** 2) / (1 + z * z / size)
        return rate, rate - middle + margin, middle + margin - rate

    with_it, below, above = rate_of([(one.both, one.did) for one in tables])
    without, under, over = rate_of([(one.failed - one.both, one.sessions - one.did) for one in tables])
    gap = with_it - without
    return gap, gap - math.hypot(below, over), gap + math.hypot(above, under)
