"""What comes up in sessions, by the words of their prompts.

No prompt has an entry of its own. Each is cut down to the words that it has in common with the two nearest prompts of
other witnesses, so every entry is a part of three people's prompts at once.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Final

from warmstart.choosing.prompts import short_hash, word_hash
from warmstart_schemas.hashing import name_key
from warmstart_schemas.thresholds import QUORUM
from warmstart_schemas.view import Forecasts
from warmstart_worker.session.words import VOCABULARY
from warmstart_worker.voting.jury import Jury, grouped, witnesses_in
from warmstart_worker.voting.likeness import Words, prompt_index, words_in
from warmstart_worker.voting.sample import Sampled

_WORDS_KEPT: Final = 100  # of an entry: the rarest
_POSTINGS_SEARCHED: Final = 600
_PROMPTS_COMPARED: Final = 12
_MOST_TOPICS: Final = 48
_SAY: Final = (4, 2, 1)  # in an entry: of the prompt's own sessions, the nearest prompt's, and the next one's


def forecasts_of(sessions: Sequence[Sampled], topics: Mapping[str, Iterable[int]], count: int, jury: Jury) -> Forecasts:
    """`topics` are those of each session, by its key. There are `count` in all."""

    def shares(some: Sequence[Sampled], most: int | None = _MOST_TOPICS) -> dict[int, float]:
        found = Counter(chain.from_iterable(topics[one.key] for one in some))
        commonest = sorted(found, key=lambda topic: (-found[topic], topic))[:most]
        return {topic: round(found[topic] / len(some), 3) for topic in commonest}

    prompts = _Prompts(sessions, jury)
    entries = grouped(filter(None, map(prompts.entry, range(len(prompts.words)))))
    of_type = grouped((name_key(one.digest.task_type), one) for one in sessions)
    return Forecasts(
        topics=count,
        usual=shares(sessions, None),
        of_type={key: shares(some) for key, some in sorted(of_type.items())},
        index=prompt_index(entries, prompts.weights.__getitem__),
        of_entry=tuple(shares([*chain.from_iterable(groups)]) for groups in entries.values()),
    )


class _Prompts:
    """The distinct prompts of some sessions, less the words that fewer than three have."""

    def __init__(self, sessions: Sequence[Sampled], jury: Jury) -> None:
        self._jury = jury
        stored = grouped((one.work.prompt, one) for one in sessions if one.work.prompt)
        counts: Counter[int] = Counter()
        for prompt, some in stored.items():
            counts.update([*words_in(prompt)] * min(len(some), QUORUM))
        shared = frozenset(word for word, times in counts.items() if times >= QUORUM)
        # Where there are no three witnesses to ask, everyday words in three prompts will do.
        shared = shared & _everyday() if jury.is_small else shared
        merged = grouped((shared & words_in(prompt), some) for prompt, some in stored.items())
        self.words: list[Words] = [*merged]
        self._sessions = [[*chain.from_iterable(groups)] for groups in merged.values()]
        self._users = grouped((word, number) for number, words in enumerate(self.words) for word in words)
        # The squared inverse document frequency: a word that every prompt has weighs next to nothing.
        self.weights = {
            word: math.log((len(merged) + 1) / (len(some) + 0.5)) ** 2 for word, some in self._users.items()
        }

    def entry(self, number: int) -> tuple[Words, list[Sampled]] | None:
        """The words that this prompt shares with enough others, and the sessions that speak for them."""
        words, groups, near = self.words[number], [self._sessions[number]], None
        while words and (heard := self._voices(chain(*groups))) < QUORUM:
            near = self._nearest(number) if near is None else near
            others = [one for one in near if self._voices(chain(*groups, self._sessions[one])) > heard]
            if not others:
                return None
            best = max(others, key=lambda other: self._weight(words & self.words[other]))
            words, groups = words & self.words[best], [*groups, self._sessions[best]]
            near.remove(best)
        most = 40 if len(groups) == 1 else 2
        speakers = [one for say, group in zip(_SAY, groups, strict=False) for one in group[:most] * say]
        return (frozenset(self._rarest(words)[:_WORDS_KEPT]), speakers) if words else None

    def _voices(self, sessions: Iterable[Sampled]) -> int:
        return sum(1 for _ in sessions) if self._jury.is_small else witnesses_in(sessions, QUORUM)

    def _weight(self, words: Words) -> float:
        return round(sum(map(self.weights.__getitem__, words)), 6)

    def _rarest(self, words: Words) -> list[int]:
        return sorted(sorted(words), key=self.weights.__getitem__, reverse=True)

    def _nearest(self, number: int) -> list[int]:
        scores: dict[int, float] = {}
        work = 0
        for word in self._rarest(self.words[number]):
            weight, users = self.weights[word], self._users[word][: _POSTINGS_SEARCHED // 4]
            for other in users:
                scores[other] = scores.get(other, 0.0) + weight
            if (work := work + len(users)) > _POSTINGS_SEARCHED:
                break
        scores.pop(number, None)
        return sorted(scores, key=scores.__getitem__, reverse=True)[:_PROMPTS_COMPARED]


@cache
def _everyday() -> frozenset[int]:
    return frozenset(short_hash(word_hash(word)) for word in VOCABULARY)
