"""Which requests are alike, going by their prompts."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Final, NamedTuple, TypeVar

from warmstart.choosing.prompts import short_hash, unpacked_words
from warmstart_schemas.claims import Example, Piece
from warmstart_schemas.thresholds import LIKE_TASK, LIKE_WORK
from warmstart_schemas.view import PromptIndex
from warmstart_worker.voting.sample import Sampled

Word = TypeVar("Word", bound=Hashable)
Words = frozenset[int]

_WORK_WORD = re.compile(r"[a-z_][\w-]+")
_USUAL_WORDS_WORTH: Final = 2.5  # rare words: more than a chore's particulars, and less than another task's
_LEADERS_COMPARED: Final = 40  # for each word. One that more groups than this have tells none of them apart.


class Shown(NamedTuple):
    """An example, and those of its pieces that may be shown."""

    session: Sampled
    example: Example
    pieces: tuple[Piece, ...]
    words: Words
    """Those of its prompt."""


@lru_cache(maxsize=4096)
def words_in(prompt: bytes) -> Words:
    return frozenset(map(short_hash, unpacked_words(prompt)))


def _work_words(example: Example) -> frozenset[str]:
    """What it ran and touched. What it wrote into files differs too much, even between like chores."""
    said = (
        (path.rpartition("/")[2] for path in piece.paths)
        if piece.role == "edit"
        else (piece.action, piece.command or str(piece.arguments))
        for piece in example.pieces
    )
    return frozenset(_WORK_WORD.findall(" ".join(chain(*said)).lower()))


def groups_of(sets: Sequence[frozenset[Word]], weight: Callable[[Word], float], least: float) -> list[list[int]]:
    """The places of like sets. Each joins the group whose first is most like it, by cosine, or else starts one."""
    groups: list[list[int]] = []
    firsts: list[frozenset[Word]] = []
    norms: list[float] = []
    leaders: dict[Word, list[int]] = defaultdict(list)
    joined: dict[frozenset[Word], int] = {}
    for place, words in enumerate(sets):
        if words not in joined:
            norm = math.sqrt(math.fsum(map(weight, words)))
            near = Counter(chain.from_iterable(map(leaders.__getitem__, words)))
            rivals = sorted([(-count / math.sqrt(len(firsts[group])), group) for group, count in near.items()])[:8]
            shared = {group: math.fsum(map(weight, words & firsts[group])) / norms[group] for _, group in rivals}
            best = max(shared, key=shared.__getitem__, default=None)
            if best is None or shared[best] < least * norm:
                best = len(groups)
                groups.append([])
                firsts.append(words)
                norms.append(norm)
                for word in words:
                    if len(leaders[word]) < _LEADERS_COMPARED:
                        leaders[word].append(best)
            joined[words] = best
        groups[joined[words]].append(place)
    return groups


class Likeness:
    """Weighs each word of a prompt by how well it tells one sort of work from another.

    Counting prompts would not do. Where one chore recurs, its words are in every prompt, just as boilerplate is, and
    would weigh nothing. Counting sorts of work keeps them apart: only boilerplate goes with every sort.
    """

    def __init__(self, sessions: Sequence[Sampled]) -> None:
        examples = [example for one in sessions for example in one.work.examples]
        sorts = groups_of([_work_words(example) for example in examples], lambda _: 1.0, LIKE_WORK)
        prompts = ({examples[at].prompt for at in sort} for sort in sorts)
        counts = Counter(chain.from_iterable(frozenset().union(*map(words_in, some)) for some in prompts))
        weights = [math.log((len(sorts) + 0.1) / max(count, 1)) ** 2 for count in range(len(sorts) + 1)]
        # A chore may have been done in several ways. So words that go with most sorts keep a little weight.
        usual = sum(2 * count > len(sorts) for count in counts.values())
        least = weights[0] * min(1, _USUAL_WORDS_WORTH / max(usual, 1))
        weights = [max(weight, least) if 2 * count > len(sorts) else weight for count, weight in enumerate(weights)]
        self._unknown_weight = weights[0]
        self.weight = defaultdict(lambda: weights[0], {word: weights[counts[word]] for word in counts}).__getitem__

    def similarity(self, one: Words, other: Words) -> float:
        shared, first, second = (math.fsum(map(self.weight, words)) for words in (one & other, one, other))
        return shared / math.sqrt(first * second) if shared else 0.0

    def like_tasks(self, prompts: Sequence[Words]) -> list[list[int]]:
        return groups_of(prompts, self.weight, LIKE_TASK)

    def index(self, entries: Sequence[Words]) -> PromptIndex:
        return prompt_index(entries, self.weight, self._unknown_weight)


def prompt_index(entries: Iterable[Words], weight: Callable[[int], float], unknown_weight: float = 0.0) -> PromptIndex:
    postings: dict[int, list[int]] = defaultdict(list)
    norms = []
    for number, words in enumerate(entries):
        norms.append(round(math.sqrt(math.fsum(map(weight, words))), 6) or 1.0)
        for word in words:
            postings[short_hash(word)].append(number)
    return PromptIndex(
        {word: (round(weight(word), 6), tuple(postings[word])) for word in sorted(postings)},
        tuple(norms),
        unknown_weight,
    )
