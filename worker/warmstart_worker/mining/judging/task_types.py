"""The kind of task that a session's first calls show."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Final

from warmstart_worker.mining.judging.calls import JudgedCall

_FIRST_CALLS: Final = 30
_WINNING_SHARE: Final = Fraction(3, 5)
_TASK_CLASSES: Final = ("code", "file", "research")


def task_type(judged: Sequence[JudgedCall]) -> str:
    """The class with at least 60% of the classifiable calls among the first 30, else `mixed`."""
    votes = Counter(each.tool_class for each in judged[:_FIRST_CALLS] if each.tool_class in _TASK_CLASSES)
    for tool_class, count in votes.most_common(1):
        if count >= _WINNING_SHARE * votes.total():
            return tool_class
    return "mixed"
