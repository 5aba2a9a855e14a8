"""Prompts as sets of hashed words, and the search for similar ones."""

import math
import re
import sys
import unicodedata
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import nlargest
from itertools import accumulate, chain
from operator import truediv
from zlib import crc32

from warmstart_schemas.limits import MAX_USER_TURN_CHARS
from warmstart_schemas.view import PromptIndex

_WORD = re.compile(r"\w\w+")
# Scripts that put no spaces between words, or whose vowel signs `\w` leaves out: Indic, Thai to Myanmar, Khmer, CJK.
_UNSPACED = re.compile("[\u0900-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_STORED_PER_PART = 256
_INDEXED_PER_PROMPT = 120
_POSTINGS_PER_SEARCH = 2000


def prompt_features(prompt: str) -> list[int]:
    """The hash of each distinct word, in order of first use."""
    if len(prompt) > MAX_USER_TURN_CHARS:
        prompt = f"{prompt[: MAX_USER_TURN_CHARS // 2]}\n{prompt[-MAX_USER_TURN_CHARS // 2 :]}"
    if not prompt.isascii():
        prompt = _UNSPACED.sub(_as_pairs, unicodedata.normalize("NFKC", prompt))
    return [crc32(word.encode()) for word in dict.fromkeys(_WORD.findall(prompt.casefold()))]


def _as_pairs(run: re.Match[str]) -> str:
    codes = [f"{ord(character):x}" for character in run[0]]
    return f" {' '.join(map('_'.join, zip(codes, codes[1:] or codes, strict=False)))} "


def stored_features(prompt: str) -> bytes:
    """A bounded sample for the digest.

    One session cannot tell boilerplate from task, but the task is usually at one end. The middle is sampled by
    lowest hash, so that prompts with the same boilerplate keep the same words of it.
    """
    features, part = prompt_features(prompt), _STORED_PER_PART
    if len(features) > 3 * part:
        features = features[:part] + sorted(features[part:-part])[:part] + features[-part:]
    return _packed(sorted(features))


def index_prompts(prompts: Sequence[bytes]) -> PromptIndex:
    """Indexes the stored features of each example's prompt."""
    examples: dict[bytes, list[int]] = defaultdict(list)
    for number, prompt in enumerate(prompts):
        examples[prompt].append(number)
    distinct = [_unpacked(prompt) for prompt in examples]
    frequency = Counter(chain.from_iterable(distinct))
    postings: dict[int, list[int]] = defaultdict(list)
    kept = [_telling(features, frequency) for features in distinct]
    for number, features in enumerate(kept):
        for feature in features:
            postings[feature].append(number)
    weights = {feature: _weight(len(found), len(distinct)) for feature, found in postings.items()}
    ordered = sorted(postings)
    return PromptIndex(
        features=_packed(ordered),
        offsets=_packed(accumulate((len(postings[feature]) for feature in ordered), initial=0)),
        postings=_packed(chain.from_iterable(map(postings.__getitem__, ordered))),
        examples=tuple(map(tuple, examples.values())),
        norms=tuple(math.sqrt(sum(map(weights.__getitem__, features))) or 1.0 for features in kept),
    )


def _telling(features: Sequence[int], frequency: Counter[int]) -> Sequence[int]:
    """The rarest words that other prompts share, which find similar tasks, and some of its own, which find itself."""
    if len(features) <= _INDEXED_PER_PROMPT:
        return features
    by_rarity = sorted(features, key=frequency.__getitem__)
    own = bisect_left(by_rarity, 2, key=frequency.__getitem__)
    start = max(0, own - _INDEXED_PER_PROMPT // 4)
    return by_rarity[start : start + _INDEXED_PER_PROMPT]


def _weight(prompts_with_it: int, prompts: int) -> float:
    """The squared inverse document frequency. A word that every prompt has weighs next to nothing."""
    return math.log((prompts + 1) / (prompts_with_it + 0.5)) ** 2


class PromptSearch:
    """Finds the past prompts most like a new one, in bounded time."""

    def __init__(self, index: PromptIndex) -> None:
        self._index = index
        self._features = _unpacked(index.features)
        self._offsets = _unpacked(index.offsets)
        self._postings = _unpacked(index.postings)

    def similar(self, prompt: str, count: int) -> list[tuple[tuple[int, ...], float]]:
        """The examples of up to `count` distinct prompts, each with its cosine similarity, most similar first."""
        features, offsets, norms = self._features, self._offsets, self._index.norms
        wanted, known = prompt_features(prompt), len(features)
        spans = [
            (offsets[place + 1] - offsets[place], offsets[place])
            for feature in wanted
            if (place := bisect_left(features, feature)) < known and features[place] == feature
        ]
        totals = [0.0] * len(norms)
        work, length = 0, 0.0
        for size, start in sorted(spans)[:_INDEXED_PER_PROMPT]:
            if (work := work + size) > _POSTINGS_PER_SEARCH:
                break
            weight = _weight(size, len(norms))
            length += weight
            for number in self._postings[start : start + size]:
                totals[number] += weight
        # Words never seen before make a prompt less like any other, up to the share that indexing would have kept.
        length += min(len(wanted) - len(spans), _INDEXED_PER_PROMPT // 4) * _weight(1, len(norms))
        scores = list(map(truediv, totals, norms))
        floor = max(min(nlargest(count, scores), default=0.0), sys.float_info.min)
        best = sorted([(-score, number) for number, score in enumerate(scores) if score >= floor])[:count]
        return [(self._index.examples[number], min(1.0, -score / math.sqrt(length))) for score, number in best]


def _packed(numbers: Iterable[int]) -> bytes:
    return _little_endian(array("I", numbers)).tobytes()


def _unpacked(packed: bytes) -> "array[int]":
    return _little_endian(array("I", packed))


def _little_endian(numbers: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
