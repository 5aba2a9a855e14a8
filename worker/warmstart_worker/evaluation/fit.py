"""How well a served template fits the session that it would have started, beside simple ways to pick one."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from heapq import nlargest
from statistics import fmean

from warmstart.choosing.prompts import prompt_words, stored_words, unpacked_words
from warmstart_schemas.digests import Digest
from warmstart_schemas.events import Call
from warmstart_schemas.items import SLOT, Step, Template
from warmstart_schemas.settings import Settings
from warmstart_schemas.thresholds import NEIGHBOURS, SHARPNESS
from warmstart_worker.evaluation.report import BASELINES, Fit
from warmstart_worker.session.calls import judge_calls

Actions = frozenset[str]

_POOL = 600  # as many recent sessions as a view is computed from


def f1(one: Actions, other: Actions) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def shown_actions(steps: Sequence[Step], settings: Settings) -> Actions:
    """What an agent can tell from the steps as rendered: a subcommand that became a slot earns nothing."""
    # A shell would read a slot as two redirections.
    calls = [Call("", step.tool, json.loads(SLOT.sub("./_", json.dumps(step.arguments)))) for step in steps]
    return frozenset(action for judged in judge_calls(calls, settings) for action in judged.actions)


@dataclass
class _Example:
    shown: Actions
    done: Actions
    words: frozenset[int]
    agreement: float = 0.0
    """The sum of its steps' fit to every session in the pool."""


class FitMeter:
    """The baselines learn when the view does, so neither knows more than the other."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pool: dict[str, _Example] = {}
        self._examples: list[_Example] = []
        self._weights: dict[int, float] = {}
        self._norms: list[float] = []
        self._sums = dict.fromkeys(("warmstart", *BASELINES), 0.0)
        self._sessions = 0

    def learn(self, digests: Iterable[Digest]) -> None:
        """Takes new and changed sessions, oldest first."""
        for digest in digests:
            self._remove(digest.session_id)
            if (work := digest.work) and work.steps and digest.outcome != "failure":
                # No other session has to vouch for a baseline's words, which can only flatter it.
                shown = frozenset(action for step in work.steps for action in step.actions)
                self._add(
                    digest.session_id, _Example(shown, frozenset(work.actions), frozenset(unpacked_words(work.prompt)))
                )
        self._examples = list(self._pool.values())
        counts = Counter(word for example in self._examples for word in example.words)
        self._weights = {word: math.log((len(self._pool) + 1) / (n + 0.5)) ** 2 for word, n in counts.items()}
        self._norms = [math.sqrt(self._weight(example.words)) or 1.0 for example in self._examples]

    def measure(self, template: Template | None, prompt: str, done: Actions) -> None:
        """Once there is a session to pick, serving no template scores 0."""
        if not (done and self._examples):
            return
        fits = [f1(example.shown, done) for example in self._examples]
        typical = max(reversed(self._examples), key=lambda example: round(example.agreement, 6))
        words = frozenset(unpacked_words(stored_words(prompt_words(prompt))))
        cosines = (
            self._weight(words & one.words) / norm for one, norm in zip(self._examples, self._norms, strict=True)
        )
        near = nlargest(NEIGHBOURS, zip(cosines, range(len(fits)), strict=True))
        self._sessions += 1
        self._sums["warmstart"] += f1(shown_actions(template.steps if template else (), self._settings), done)
        self._sums["arbitrary"] += fmean(fits)
        self._sums["most_recent"] += fits[-1]
        self._sums["most_typical"] += f1(typical.shown, done)
        self._sums["nearest_prompt"] += fits[near[0][1]]
        self._sums["similar_prompts"] += fits[self._most_agreed(near)]

    def result(self) -> Fit:
        if not self._sessions:
            return Fit()
        means = {name: round(total / self._sessions, 4) for name, total in self._sums.items()}
        return Fit(self._sessions, means["warmstart"], {name: means[name] for name in BASELINES})

    def _most_agreed(self, near: Sequence[tuple[float, int]]) -> int:
        """Of the sessions with the nearest prompts, the one whose steps best fit the others, the nearer the more."""

        def agreement(place: int) -> float:
            shown = self._examples[place].shown
            return sum((cosine**SHARPNESS or 1e-9) * f1(shown, self._examples[other].done) for cosine, other in near)

        return max((place for _, place in near), key=agreement)

    def _weight(self, words: Iterable[int]) -> float:
        """Squared inverse document frequencies, so that the nearest prompt is the one with the highest cosine."""
        return sum(map(self._weights.__getitem__, words))

    def _add(self, session_id: str, new: _Example) -> None:
        if len(self._pool) == _POOL:
            self._remove(next(iter(self._pool)))
        new.agreement = sum(f1(new.shown, example.done) for example in self._pool.values())
        self._pool[session_id] = new
        for example in self._pool.values():
            example.agreement += f1(example.shown, new.done)

    def _remove(self, session_id: str) -> None:
        if old := self._pool.pop(session_id, None):
            for example in self._pool.values():
                example.agreement -= f1(example.shown, old.done)
