"""The kind of task that a session's first calls show."""

from collections.abc import Sequence
from typing import Final

from warmstart_worker.session.calls import JudgedCall

_FIRST_CALLS: Final = 30
_WINNING_PERCENT: Final = 60
_TASK_CLASSES: Final = ("code", "file", "research")


def task_type(judged: Sequence[JudgedCall]) -> str:
    """Looks at 30 calls, and sets aside those of no class. Three in five of the rest must agree, or it is `mixed`."""
    classes = [each.tool_class for each in judged[:_FIRST_CALLS]]
    votes = [classes.count(tool_class) for tool_class in _TASK_CLASSES]
    most = max(votes)
    return _TASK_CLASSES[votes.index(most)] if most and 100 * most >= _WINNING_PERCENT * sum(votes) else "mixed"
