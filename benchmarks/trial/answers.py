"""The `answer` tool, and the grading of what it was given."""

import re
from collections.abc import Sequence

from benchmarks.trial.world import Call, Tool

ANSWER = Tool(
    "answer",
    "Give the user your answer: the value alone, with no explanation.",
    {"answer": "string"},
    lambda place, answer: "Sent.",
)


def answer_faults(calls: Sequence[Call], expected: object) -> list[str]:
    """Grades the last answer. Order, letter case, quotes and separators do not count."""
    given = [call.arguments["answer"] for call in calls if call.tool == "answer" and not call.is_error]
    if not given:
        return ["no answer"]
    return [] if _words(given[-1]) == _words(expected) else [f"answered {given[-1]!r}, not {expected!r}"]


def _words(value: object) -> list[str]:
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", str(value).lower())
    return sorted(word.rstrip(".") for word in re.findall(r"\w[\w.+~-]*", text))
