"""warmstart's scoring and choosing without a server, and the simple rules that it is compared with."""

import copy
from collections import Counter, deque
from typing import Self

import msgspec

from benchmarks.simulation.fleet import HOLDOUT, TASK_TYPE, WORKFLOWS
from warmstart.choosing.catalogue import Catalogue, Choice, Request
from warmstart_schemas.hashing import session_fraction
from warmstart_schemas.items import Template
from warmstart_schemas.view import Candidate, View
from warmstart_worker.scoring.contribution import Trial
from warmstart_worker.scoring.evidence import Record, belief_in, is_beaten, records_of

_NOW = 0.0  # the whole run is one day's work, so nothing is helped along by the decay of old days
_LATEST_EXAMPLES = 600
_REQUEST = Request(task_type=TASK_TYPE)


def _held_out(session_id: str) -> bool:
    return session_fraction("holdout", session_id) < HOLDOUT


class InMemory:
    """Keeps the tallies that the index would, and hands them to the product's own scoring and choosing.

    tests/simulation checks that it reaches the same beliefs as the real pipeline.
    """

    def __init__(self) -> None:
        self.catalogue = Catalogue(View())
        self._choice: Choice | None = None
        self._trials: deque[Trial] = deque()
        self._sources: Counter[tuple[int, bool]] = Counter()
        self._examples: deque[int] = deque(maxlen=_LATEST_EXAMPLES)

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin._trials, twin._sources, twin._examples = self._trials.copy(), self._sources.copy(), self._examples.copy()
        return twin

    def retired(self) -> set[int]:
        return {int(one.id) for one in self.catalogue.view.candidates if one.state == "retired"}

    def start(self, session_id: str) -> int | None:
        if _held_out(session_id):
            return None
        self._choice = self.catalogue.choose(_REQUEST, session_fraction("template", session_id))
        return _workflow(self._choice)

    def settle(self, session_id: str, workflow: int, succeeded: bool) -> None:
        choice, self._choice = self._choice, None
        if choice:
            self._trials.appendleft(Trial(str(_workflow(choice)), succeeded, choice.rival_id or "", _NOW))
        if not choice or _workflow(choice) != workflow:  # a repeat of what was served is a trial, but no source
            self._sources[workflow, succeeded] += 1
            if succeeded:
                self._examples.append(workflow)

    def refresh(self) -> None:
        records, examples = records_of(self._trials, _NOW), Counter(self._examples)
        peak, candidates = max(examples.values()), []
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
            template = Template(id=name, name=name, description="", task_type=TASK_TYPE, steps=[])
            candidates.append(
                Candidate(
                    id=name,
                    task_type=TASK_TYPE,
                    state="retired" if is_beaten(name, records) else "active",
                    tools=(),
                    actions=(workflow,),
                    score=belief.score,
                    mean=belief.mean,
                    spread=belief.spread,
                    typicality=examples[workflow] / len(self._examples),
                    template=msgspec.Raw(msgspec.msgpack.encode(template)),
                )
            )
        self.catalogue = Catalogue(View(candidates=tuple(sorted(candidates, key=lambda one: -one.score))))


def _workflow(choice: Choice) -> int:
    if choice.briefing.template is None:
        raise RuntimeError(f"no template was served: {choice.briefing.why}")
    return int(choice.briefing.template.id)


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
