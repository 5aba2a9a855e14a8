"""What is likely to come up in a session, going by the sessions whose prompts were most like its own."""

import math
from collections.abc import Iterable
from operator import truediv
from typing import Final, NamedTuple

from warmstart.choosing.prompts import prompt_words, short_hash, word_hash
from warmstart_schemas.thresholds import NEIGHBOURS, SHARPNESS, USUAL_SAY
from warmstart_schemas.view import Forecasts

_POSTINGS_READ: Final = 2000
_FEWEST_WORDS: Final = 2


class Forecast(NamedTuple):
    """For each topic, its chance of coming up."""

    chances: list[float]
    size: float
    """How many actions the session is expected to take."""
    familiarity: float
    """The share of the prompt's words that earlier prompts share. A greeting has none."""

    def fits(self, candidates: Iterable[tuple[int, ...]]) -> list[float]:
        """For each set of actions, its expected overlap (F1) with the session's."""
        chances, size, overlaps = self.chances, self.size, []
        for actions in candidates:
            shared = 0.0
            for action in actions:  # twice as fast as `sum`, for so few
                shared += chances[action]
            overlaps.append(2 * shared / (len(actions) + size or 1))
        return overlaps


def forecast(forecasts: Forecasts, prompt: str | None, type_key: str = "") -> Forecast:
    words = prompt_words(prompt or "")
    known = [found for word in words if (found := forecasts.words.get(short_hash(word_hash(word))))]
    says = [(USUAL_SAY, forecasts.of_type.get(type_key, forecasts.usual))]
    says += [(similarity**SHARPNESS, forecasts.outlooks[entry]) for similarity, entry in _similar(known, forecasts)]
    total = sum(say for say, _ in says)
    chances, size = [0.0] * forecasts.topics, 0.0
    for say, outlook in says:
        part = say / total
        size += part * outlook.size
        for topic, share in outlook.shares.items():
            chances[topic] += part * share
    if not prompt or (not forecasts.words and len(words) >= _FEWEST_WORDS):
        # With no prompts to compare, a session that has a task is taken to be like the others.
        return Forecast(chances, size, 1.0)
    return Forecast(
        chances, size, len(known) / len(words) if known and len(known) >= min(len(words), _FEWEST_WORDS) else 0.0
    )


def _similar(known: list[tuple[float, tuple[int, ...]]], forecasts: Forecasts) -> list[tuple[float, int]]:
    """The entries with the highest cosine, found through the rarest words in bounded time."""
    totals, work, length = [0.0] * len(forecasts.norms) if known else [], 0, 0.0
    for weight, entries in sorted(known, reverse=True):
        length += weight
        for entry in entries:
            totals[entry] += weight
        if (work := work + len(entries)) > _POSTINGS_READ:
            break
    scores = list(map(truediv, totals, forecasts.norms))
    best = sorted(range(len(scores)), key=scores.__getitem__)[: -NEIGHBOURS - 1 : -1]
    return [(min(1.0, scores[entry] / math.sqrt(length)), entry) for entry in best if scores[entry]]
