"""Of the queries that a request made, picks those that answered it: not the looks before, or the checks after."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Final

from warmstart_worker.kinds.template.moves import Move
from warmstart_worker.session.calls import JudgedCall

_FOUND_NOTHING = re.compile(r"(?i)\W*(?:null|none|(?:0|no) (?:rows|results|matches)\b.*)?\W*")
_VALUE = re.compile(r"\b\w*\d\w{2,}")
_WORD = re.compile(r"\w+")
_WORD_PART = re.compile(r"[^\W_]{3,}")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3})")
_NAME_IN_QUOTES = re.compile(r'"(\w+)(?=")')
_LONGEST_DESCRIPTION: Final = 1500
_MOST_QUERIES: Final = 5


class _Call:
    """A move, with the words that it is compared by."""

    def __init__(self, move: Move, requested: set[str]) -> None:
        self._requested = requested
        self.move, self.result = move, move.judged.call.result or ""
        self.asked = move.text or str([*move.judged.call.arguments.values()])

    @cached_property
    def words(self) -> set[str]:
        return set(_WORD.findall(self.asked.lower()))

    @cached_property
    def topics(self) -> set[str]:
        """The request's words that it uses."""
        return self._requested & _stems(f"{self.move.action} {self.asked}")


def answering(queries: Sequence[Move], runs: Sequence[Move], prompt: str, calls: Sequence[JudgedCall]) -> list[Move]:
    """The one that gave the answer, or else the main one of each sort; and any that a later one took a value from."""
    moves = sorted(filter(_found_something, (*queries, *runs)), key=lambda move: move.call)
    if len(moves) == 1:
        return [move for move in moves if move.role == "query"]
    prompt = _THOUSANDS.sub("", prompt.lower())
    requested = _stems(prompt)
    every = [_Call(move, requested) for move in moves]
    main = _gave_the_answer(every, calls[-1]) or _main_ones(every, prompt)
    kept: list[_Call] = []
    needed: list[_Call] = []
    wanted: set[str] = set()
    for one in reversed(every):
        given = {value for value in wanted if value in one.result and value not in one.asked}
        if given or one in main:
            kept += [one] * (one.move.role == "query")
            needed += [one] * bool(given)
            wanted = wanted - given | _values(one, prompt)
    return [one.move for one in kept if one in needed or not _is_aside(one, kept, every, prompt)][:_MOST_QUERIES][::-1]


def _found_something(move: Move) -> bool:
    return len(result := move.judged.call.result or "") >= 80 or not _FOUND_NOTHING.fullmatch(result)


def _gave_the_answer(every: Sequence[_Call], last: JudgedCall) -> list[_Call]:
    """Where the answer was handed to a tool. Of several results that hold it, the shortest says it most directly."""
    answer = "".join(map(str, last.call.arguments.values())).strip()[:200] if last.tool_class == "bookkeeping" else ""
    holders = (one for one in every if answer and answer in one.result)
    whole = [one for one in holders if re.search(rf"(?<![\w.]){re.escape(answer)}(?!\w|\.\d)", one.result)]
    return sorted(whole, key=lambda one: (-len(one.topics), len(one.result)))[:1]


def _main_ones(every: Sequence[_Call], prompt: str) -> list[_Call]:
    main: list[_Call] = []
    for one in reversed(every):
        # A slighter query that came after it, and was not a new version of it, only checked a detail.
        later = (other.words for other in main if other.move.action == one.move.action)
        is_the_main = all(len(words) < len(one.words) > 2 * len(one.words & words) for words in later)
        if not main or one.move.role == "run" or (is_the_main and not _describes(one, main, prompt)):
            main.append(one)
    return main


def _describes(one: _Call, later: Iterable[_Call], prompt: str) -> bool:
    """Whether it got a short description of the data. What that taught the agent is in the queries after it."""
    named = set(_NAME_IN_QUOTES.findall(one.result)) - one.words if len(one.result) < _LONGEST_DESCRIPTION else set()
    return any(word not in prompt for other in later for word in named & other.words)


def _is_aside(one: _Call, kept: Iterable[_Call], every: Iterable[_Call], prompt: str) -> bool:
    """Whether another query asks more of what the user did, and it uses no id of theirs or of an earlier result."""
    asks_more = (one.topics < other.topics for other in kept if other is not one)
    if not any(asks_more) or any(map(_VALUE.match, one.topics)):
        return False
    earlier = [other.result for other in every if other.move.call < one.move.call]
    return not any(value in result for value in _values(one, prompt) for result in earlier)


def _values(one: _Call, prompt: str) -> set[str]:
    """Its ids and long numbers, but for those that the user gave."""
    return {value for value in _VALUE.findall(one.asked) if value.lower() not in prompt}


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in _WORD_PART.findall(text.lower())}
