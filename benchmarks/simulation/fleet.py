"""A fleet with twenty ways of doing one task, one of them better than the rest until it goes bad."""

import random
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from warmstart_schemas.settings import Settings

WORKFLOWS = 20
EDGE = 0.15
TASK_TYPE = "orders"
FIRST_SOURCES = 3
SESSIONS_PER_VIEW = 50


class Fleet(NamedTuple):
    base_rate: float
    repeats: bool
    """Whether a served session does what the template shows. If not, it follows any workflow at random."""

    def __str__(self) -> str:
        return f"base rate {self.base_rate:.0%}, {'repeats' if self.repeats else 'does something else'}"


class Advisor(Protocol):
    """Whatever chooses templates. Workflows are known by their numbers."""

    def start(self, session_id: str) -> int | None:
        """The workflow served, or None for a session that is held out."""

    def settle(self, session_id: str, workflow: int, succeeded: bool) -> None: ...

    def refresh(self) -> None:
        """Lets later choices see the sessions settled so far."""


class Stretch(NamedTuple):
    """The workflows served to some sessions, and the successes that they lost, on average, against the best one."""

    served: list[int]
    regret: float

    def share(self, workflow: int, last: int) -> float:
        return self.served[-last:].count(workflow) / last

    def falls_under(self, share: float, workflow: int, window: int = 200) -> int | None:
        """After how many sessions the workflow first had less than this share of the latest `window`."""
        ends = range(window, len(self.served) + 1, 10)
        return next((end for end in ends if self.served[end - window : end].count(workflow) < share * window), None)


HOLDOUT = Settings().holdout


def rates_with(fleet: Fleet, workflow: int, rate: float) -> list[float]:
    return [rate if number == workflow else fleet.base_rate for number in range(WORKFLOWS)]


def best_workflow(seed: int) -> int:
    return random.Random(f"best {seed}").randrange(WORKFLOWS)


def introduce(advisor: Advisor, workflows: int = WORKFLOWS) -> None:
    """Every workflow starts with the same few successes, so that nothing but serving tells them apart."""
    for turn in range(FIRST_SOURCES):
        for workflow in range(workflows):
            advisor.settle(f"first {turn} {workflow}", workflow, True)
    advisor.refresh()


def play(advisor: Advisor, fleet: Fleet, rates: Sequence[float], name: str, sessions: int) -> Stretch:
    """Runs until `sessions` have been served. `name` seeds the run.

    A served session succeeds at its template's rate. One that is held out follows any workflow, and succeeds at the
    base rate, so source sessions never give the best template away.
    """
    rng, number = random.Random(name), 0
    served: list[int] = []
    while len(served) < sessions:
        number += 1
        session_id, own, luck = f"{name} {number}", int(rng.random() * len(rates)), rng.random()
        if (given := advisor.start(session_id)) is None:
            advisor.settle(session_id, own, luck < fleet.base_rate)
        else:
            advisor.settle(session_id, given if fleet.repeats else own, luck < rates[given])
            served.append(given)
        if number % SESSIONS_PER_VIEW == 0:
            advisor.refresh()
    return Stretch(served, max(rates) * sessions - sum(rates[workflow] for workflow in served))
