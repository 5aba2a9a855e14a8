"""Prompts as sets of hashed words."""

import math
import re
import struct
import unicodedata
from collections.abc import Collection, Iterable
from itertools import groupby
from operator import itemgetter
from zlib import crc32

from warmstart_schemas.limits import MAX_USER_TURN_CHARS
from warmstart_schemas.view import PromptIndex

_SPACE_FOR_PUNCTUATION = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else 32 for byte in range(256)
)
# Scripts that put no spaces between words, or whose vowel signs `\w` leaves out: Indic, Thai to Myanmar, Khmer, CJK.
# It is slow to compile, so that waits for a prompt that needs it.
_UNSPACED = "[\u0900-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"
_NUMBER = re.compile(r"(?![0-9a-f]{3,4}_[0-9a-f]{3,4}$).*\d{3}")  # but not a pair of characters
_STORED_PER_PART = 256
_CUT_LEEWAY = 64
_POSTINGS_READ = 2000
# Words that any prompt may have, which say nothing of its task.
_FILLER = frozenset(
    """about all also am an and any are as at be been but by can could did do does for from had has have hello hey hi
    how if in into is it its just like ll me my need no not now of ok okay on or our please re so some thank
    thanks that the their them then there these they this to us ve want was we were what when which will with
    would yes you your""".split()  # noqa: SIM905
)


def prompt_words(prompt: str) -> list[str]:
    """Each distinct word that says something, in order of first use."""
    if len(prompt) > MAX_USER_TURN_CHARS:
        prompt = f"{prompt[: MAX_USER_TURN_CHARS // 2]}\n{prompt[-MAX_USER_TURN_CHARS // 2 :]}"
    if not prompt.isascii():
        prompt = re.sub(_UNSPACED, _as_pairs, unicodedata.normalize("NFKC", prompt))
        prompt = re.sub(r"[^\w\x00-\x7f]", " ", prompt.casefold())
    words = prompt.encode().lower().translate(_SPACE_FOR_PUNCTUATION).decode().split()  # much quicker than searching
    return [word for word in dict.fromkeys(words) if len(word) > 1 and word not in _FILLER]


def word_hash(word: str) -> int:
    return crc32(word.encode("utf-8", "replace"))


def short_hash(whole: int) -> int:
    """What the view keeps. So many words share each value that none can be read back from it."""
    return whole & 0xFFFF


def stored_words(words: Iterable[str], personal: Collection[str] = ()) -> bytes:
    return packed_words(word_hashes(words, personal))


def word_hashes(words: Iterable[str], personal: Collection[str] = ()) -> list[int]:
    """A bounded sample, without names and long numbers.

    One session cannot tell boilerplate from task, but the task is usually at one end. The middle is sampled by
    lowest hash. Every cut is placed by the words and not by a count, so that prompts with the same boilerplate keep
    the same words of it: one that only some kept would pass for a sign of their task.
    """
    kept = [word for word in words if word not in personal and (word.isalpha() or not _NUMBER.match(word))]
    hashes = list(map(crc32, map(str.encode, kept)))  # `word_hash`, without a Python call for each word
    part = _STORED_PER_PART
    if len(hashes) > 3 * part:
        head = min(range(part - _CUT_LEEWAY, part), key=hashes.__getitem__)
        tail = min(range(-part, _CUT_LEEWAY - part), key=hashes.__getitem__)
        middle = sorted(hashes[head:tail])
        bits = middle[part].bit_length()
        hashes = hashes[:head] + [one for one in middle if one.bit_length() < bits] + hashes[tail:]
    return hashes


def packed_words(hashes: Collection[int]) -> bytes:
    return struct.pack(f"<{len(hashes)}I", *sorted(hashes))


def unpacked_words(stored: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(stored) // 4}I", stored)


def similarities(index: PromptIndex, words: Collection[int]) -> dict[int, float]:
    """The cosine of each entry that shares any of these short hashes, found through the rarest in bounded time."""
    known = sorted(filter(None, map(index.words.get, words)), reverse=True)
    length = sum(map(itemgetter(0), known)) + index.unknown_weight * (len(words) - len(known))
    totals: dict[int, float] = {}
    work = 0
    # The words of a preamble are in the same entries, so they are read as one.
    for (weight, entries), same in groupby(known):
        together = weight * len([*same])
        for entry in entries:
            totals[entry] = totals.get(entry, 0.0) + together
        if (work := work + len(entries)) > _POSTINGS_READ:
            break
    norms, length = index.norms, math.sqrt(length)
    return {entry: total / (norms[entry] * length) for entry, total in totals.items() if total}


def _as_pairs(run: re.Match[str]) -> str:
    codes = [f"{ord(character):x}" for character in run[0]]
    return f" {' '.join(map('_'.join, zip(codes, codes[1:] or codes, strict=False)))} "
