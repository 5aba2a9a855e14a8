"""warmstart's scoring and choosing without a server, and the simple rules that it is compared with."""

import copy
from collections import Counter, deque
from typing import Self

import msgspec

from benchmarks.simulation.fleet import HOLDOUT, TASK_TYPE, WORKFLOWS
from warmstart.choosing.forecast import forecast
from warmstart.choosing.request import Request
from warmstart.choosing.templates import Contest, contest, field_of, servable
from warmstart_schemas.hashing import session_fraction
from warmstart_schemas.items import TemplateState
from warmstart_schemas.view import Forecasts, Item, Standing, View
from warmstart_worker.voting.contribution import Trial
from warmstart_worker.voting.evidence import Record, belief_in, is_beaten, records_of

_NOW = 0.0  # the whole run is one day's work, so nothing is helped along by the decay of old days
_LATEST_EXAMPLES = 600
_REQUEST = Request(task_type=TASK_TYPE)
_NO_PROMPT = forecast(Forecasts(), None)


def _held_out(session_id: str) -> bool:
    return session_fraction("holdout", session_id) < HOLDOUT


class InMemory:
    """Keeps the tallies that the index would, and hands them to the product's own scoring and choosing.

    tests/simulation checks that it reaches the same beliefs as the real pipeline.
    """

    def __init__(self) -> None:
        self.view = View()
        self._contest = Contest([], "")
        self._served: tuple[int, str] | None = None  # the running session's workflow, and its rival's id
        self._trials: deque[Trial] = deque()
        self._sources: Counter[tuple[int, bool]] = Counter()
        self._examples: deque[int] = deque(maxlen=_LATEST_EXAMPLES)

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin._trials, twin._sources, twin._examples = self._trials.copy(), self._sources.copy(), self._examples.copy()
        return twin

    def retired(self) -> set[int]:
        return {int(one.id) for one in self.view.items if one.standing and one.standing.state == "retired"}

    def start(self, session_id: str) -> int | None:
        if _held_out(session_id):
            return None
        fraction = session_fraction("template", session_id) if self.view.has_trials else None
        (chosen, _), *others = self._contest.in_order(fraction)
        self._served = int(chosen.id), others[0][0].id if others and fraction is not None else ""
        return int(chosen.id)

    def settle(self, session_id: str, workflow: int, succeeded: bool) -> None:
        served, self._served = self._served, None
        if served:
            self._trials.appendleft(Trial(str(served[0]), succeeded, served[1], _NOW))
        if not served or served[0] != workflow:  # a repeat of what was served is a trial, but no source
            self._sources[workflow, succeeded] += 1
            if succeeded:
                self._examples.append(workflow)

    def refresh(self) -> None:
        records, examples = records_of(self._trials, _NOW), Counter(self._examples)
        peak, standings = max(examples.values()), {}
        for workflow in sorted(number for number, succeeded in self._sources if succeeded):
            name = str(workflow)
            belief = belief_in(
                successes=self._sources[workflow, True],
                failures=self._sources[workflow, False],
                unknown=0,
                typicality=examples[workflow] / peak,  # workflows share no tools
                freshness=1.0,
                record=records.get(name, Record()),
            )
            state: TemplateState = "retired" if is_beaten(name, records) else "active"
            standings[name] = Standing(_REQUEST.type_key, state, (), belief.score, belief.mean, belief.spread)
        ranked = sorted(standings, key=lambda name: -standings[name].score)
        items = tuple(Item("template", name, msgspec.Raw(), standing=standings[name]) for name in ranked)
        self.view = View(items=items, has_trials=bool(self._trials))
        self._contest = contest(field_of(servable(self.view), _REQUEST), _REQUEST, _NO_PROMPT, self.view.has_trials)


class MostUsed:
    """Serves the workflow that most successful sessions have followed."""

    def __init__(self) -> None:
        self._uses, self._chosen = [0] * WORKFLOWS, 0

    def start(self, session_id: str) -> int | None:
        return None if _held_out(session_id) else self._chosen

    def settle(self, session_id: str, workflow: int, succeeded: bool) -> None:
        self._uses[workflow] += succeeded

    def refresh(self) -> None:
        self._chosen = self._uses.index(max(self._uses))


class MostRecent:
    """Serves the workflow of the latest successful session."""

    def __init__(self) -> None:
        self._latest = self._chosen = 0

    def start(self, session_id: str) -> int | None:
        return None if _held_out(session_id) else self._chosen

    def settle(self, session_id: str, workflow: int, succeeded: bool) -> None:
        if succeeded:
            self._latest = workflow

    def refresh(self) -> None:
        self._chosen = self._latest


class AtRandom:
    """Serves any workflow."""

    def start(self, session_id: str) -> int | None:
        return None if _held_out(session_id) else int(session_fraction("template", session_id) * WORKFLOWS)

    def settle(self, session_id: str, workflow: int, succeeded: bool) -> None:
        """It learns nothing."""

    def refresh(self) -> None:
        """It has nothing to look at."""
