"""Thompson sampling with known probabilities."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

_CELLS = 16
_REACH = 3.5  # standard deviations


def chances_of_being_best(beliefs: Sequence[tuple[float, float]]) -> list[float]:
    """For normal beliefs, each a mean and a standard deviation, the chance that each draws the highest value.

    Integrating, rather than drawing, gives the probability that is recorded with a served template.
    """
    low = max(mean - _REACH * spread for mean, spread in beliefs)
    high = max(mean + _REACH * spread for mean, spread in beliefs)
    # Cells widen upwards: a narrow belief can only matter near the bottom of the range.
    edges = [low + (high - low) * (cell / _CELLS) ** 1.5 for cell in range(_CELLS + 1)]
    below = [[math.erfc((mean - edge) / (spread * math.sqrt(2))) / 2 for mean, spread in beliefs] for edge in edges]
    all_below = [math.prod(row) for row in below]
    chances = [0.0] * len(beliefs)
    for cell in range(_CELLS):
        if (mass := all_below[cell + 1] - all_below[cell]) > 0:
            # The highest draw falls in this cell with chance `mass`, shared out by each belief's hazard there.
            hazards = [
                (upper - lower) / (upper + lower) for lower, upper in zip(below[cell], below[cell + 1], strict=True)
            ]
            scale = mass / sum(hazards)
            chances = [chance + hazard * scale for chance, hazard in zip(chances, hazards, strict=True)]
    total = sum(chances)
    return [chance / total for chance in chances]


def draw(chances: Sequence[float], fraction: float) -> int:
    """The index that a uniform fraction picks."""
    return min(bisect_right(list(accumulate(chances)), fraction), len(chances) - 1)
