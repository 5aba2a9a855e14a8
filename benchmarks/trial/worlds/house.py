"""The world `database`, with a house rule: only current EPSG records count. The asked tasks leave it unsaid."""

from dataclasses import replace

from benchmarks.trial.world import Task
from benchmarks.trial.worlds import database

_RULE = "Here we only ever count EPSG records, and never deprecated ones."


def _task(count: database.Count, later_lines: str = "", correction: str = "") -> Task:
    query = f"{count.query} AND x.auth_name = 'EPSG' AND x.deprecated = 0"
    return database.task(count.question.format("") + later_lines, query, correction=correction)


WORLD = replace(
    database.WORLD,
    # Half of the users say the rule at once, and half only when they get a wrong answer.
    learn=[
        _task(count, later_lines=f"\n\n{_RULE}") if number % 2 else _task(count, correction=f"That's too many. {_RULE}")
        for number, count in enumerate(database.LEARN)
    ],
    asked=list(map(_task, database.ASKED)),
    unlike=(),
)
