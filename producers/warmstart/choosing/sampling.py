"""Thompson sampling with known probabilities."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from operator import mul

_CELLS = 20  # enough to come within about a point of the exact chances
_REACH = 3.0  # standard deviations
# Cells widen upwards: a narrow belief can only matter near the bottom of the range.
_EDGES = [math.pow(cell / _CELLS, 1.75) for cell in range(_CELLS + 1)]


def chances_of_being_best(beliefs: Sequence[tuple[float, float]]) -> list[float]:
    """For normal beliefs, each a mean and a standard deviation, the chance that each draws the highest value.

    Integrating, rather than drawing, gives the probability that is recorded with a served template.
    """
    return list(_chances(tuple(beliefs)))


# Until the view changes, every session of a task type with no prompt asks the same question.
@lru_cache(maxsize=64)
def _chances(beliefs: tuple[tuple[float, float], ...]) -> tuple[float, ...]:
    low = max(mean - _REACH * spread for mean, spread in beliefs)
    high = max(mean + _REACH * spread for mean, spread in beliefs)
    scaled = [(mean, math.sqrt(0.5) / spread) for mean, spread in beliefs]
    edges = [low + (high - low) * edge for edge in _EDGES]
    # Twice each belief's chance of drawing less than each edge. The factor cancels out.
    below = [[math.erfc((mean - edge) * scale) for mean, scale in scaled] for edge in edges]
    all_below = [math.prod(row) for row in below]
    hazards, shares = [], []
    for cell in range(_CELLS):
        if (mass := all_below[cell + 1] - all_below[cell]) > 0:
            # The highest draw falls in this cell with chance `mass`, shared out by each belief's hazard there.
            row = [(upper - lower) / (upper + lower) for lower, upper in zip(below[cell], below[cell + 1], strict=True)]
            hazards.append(row)
            shares.append(mass / sum(row))
    chances = [sum(map(mul, column, shares)) for column in zip(*hazards, strict=True)]
    total = sum(chances)
    return tuple(chance / total for chance in chances)


def draw(chances: Sequence[float], fraction: float) -> int:
    """The index that a uniform fraction picks."""
    return min(bisect_right(list(accumulate(chances)), fraction), len(chances) - 1)
