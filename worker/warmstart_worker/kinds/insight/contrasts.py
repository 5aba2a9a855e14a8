"""What goes with failure: calls, orders of calls and errors, compared only between sessions of like tasks."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Final, Literal, NamedTuple

from msgspec import Struct

from warmstart_schemas.thresholds import ALPHA, LEAST_LIKE_TASK, QUORUM
from warmstart_worker.kinds.insight.tables import Table, bar_for, chance_of_so_many
from warmstart_worker.voting.jury import grouped
from warmstart_worker.voting.likeness import Likeness, groups_of, words_in
from warmstart_worker.voting.sample import Sampled

Kind = Literal["call", "order", "error"]

# How ALPHA is shared out: for a test over every task, and for one within some. Orders are many, and seldom telling.
_SHARES: Final[dict[Kind, tuple[int, int]]] = {"call": (50, 15), "error": (10, 5), "order": (15, 5)}
_ACTIONS_ORDERED: Final = 12
_MOST_FOUND: Final = 20
_LEAST_Z: Final = 1.5  # nothing below it could pass, which spares most of the exact tests
_LEAST_CHANCE: Final = ALPHA / 10  # tables that cannot come out less likely than this are not tested
_OTHER_WAY_Z: Final = -1.64
_ONE_OFF: Final = -1


class Feature(Struct, frozen=True, order=True, gc=False):
    """Something that a session did or did not. An order has two names, and an error its id."""

    kind: Kind
    names: tuple[str, ...]


class Task(NamedTuple):
    """Each field narrows the one before. Prompts that are like no other are compared with each other, as one task."""

    place: tuple[str, str]
    """Its project, and its task type if the caller named one."""
    sort: int
    wording: int


class Found(NamedTuple):
    """A feature that goes with failure in these tasks. `alpha` is the bar that it passed."""

    feature: Feature
    tables: dict[Task, Table]
    alpha: float


class Comparison:
    """The sessions that have an outcome. A set of them is an integer, with a bit for each."""

    def __init__(self, sessions: Sequence[Sampled], likeness: Likeness) -> None:
        self.sessions = [one for one in sessions if one.digest.judged_outcome != "unknown"]
        self.failed = _set_of(at for at, one in enumerate(self.sessions) if one.digest.judged_outcome == "failure")
        # With few ways to deal the outcomes, even the most lopsided is not unlikely. Most users' own are so few.
        could_show = math.comb(len(self.sessions), self.failed.bit_count()) >= 1 / _LEAST_CHANCE
        self.tasks = self._tasks(likeness) if could_show else {}
        self.did: dict[Feature, int] = defaultdict(int)
        common = Counter(action for one in self.sessions if self.tasks for action in one.work.actions)
        ordered = set(sorted(common, key=lambda action: (-common[action], action))[:_ACTIONS_ORDERED])
        for at, one in enumerate(self.sessions if self.tasks else ()):
            for feature in _features(one, ordered):
                self.did[feature] |= 1 << at

    def _tasks(self, likeness: Likeness) -> dict[Task, int]:
        """Those that have both outcomes. Comparing prompts is slow, so sessions that ended alike are not divided."""
        tasks: dict[Task, int] = defaultdict(int)
        words = [words_in(one.work.prompt) for one in self.sessions]
        for place, members in grouped((one.place, at) for at, one in enumerate(self.sessions)).items():
            prompts = [words[at] for at in members] if self._is_mixed(_set_of(members)) else []
            for number, group in enumerate(groups_of(prompts, likeness.weight, LEAST_LIKE_TASK)):
                sort = [members[at] for at in group]
                if len(sort) == 1:
                    tasks[Task(place, _ONE_OFF, _ONE_OFF)] |= _set_of(sort)
                elif self._is_mixed(_set_of(sort)):
                    for wording, alike in enumerate(likeness.like_tasks([words[at] for at in sort])):
                        task = Task(place, number, wording if len(alike) > 1 else _ONE_OFF)
                        tasks[task] |= _set_of(sort[at] for at in alike)
        return {task: some for task, some in tasks.items() if self._is_mixed(some)}

    def _is_mixed(self, some: int) -> bool:
        return some & self.failed not in (0, some)

    def members(self, some: int) -> list[Sampled]:
        return [one for at, one in enumerate(self.sessions) if some >> at & 1]

    def found(self, only: Kind | None = None) -> list[Found]:
        """The most failures first. If outcomes have nothing to do with any feature, ALPHA is the chance of any."""
        tests = grouped(
            ((feature.kind, is_partial), (feature, tables))
            for feature in sorted(self.did)
            if self.did[feature].bit_count() >= QUORUM
            for is_partial, tables in self._scopes(feature)
        )
        shares = sum(_SHARES[kind][is_partial] for kind, is_partial in tests)
        passing: list[tuple[float, Found]] = []
        for (kind, is_partial), family in tests.items():
            if only in (None, kind):
                alpha = ALPHA * _SHARES[kind][is_partial] / shares
                bar = bar_for([_least_chance(tables) for _, tables in family], alpha)
                hopeful = sorted((-z, at) for at, (_, tables) in enumerate(family) if (z := _z(tables)) > _LEAST_Z)
                for feature, tables in (family[at] for _, at in hopeful[: 2 * _MOST_FOUND]):
                    if (chance := chance_of_so_many([*tables.values()])) <= bar:
                        passing.append((chance, Found(feature, _without_contrary(tables), bar)))
        best: dict[Feature, Found] = {}
        for _, one in sorted(passing, key=lambda pair: pair[0]):
            first = best.setdefault(one.feature, one)
            if first.tables.keys().isdisjoint(one.tables):
                best[one.feature] = Found(one.feature, first.tables | one.tables, min(first.alpha, one.alpha))
        return sorted(best.values(), key=lambda one: -sum(table.excess for table in one.tables.values()))[:_MOST_FOUND]

    def _scopes(self, feature: Feature) -> Iterator[tuple[bool, dict[Task, Table]]]:
        """All tasks together and then ever fewer, since what fails in two sorts of task may be right in a third."""
        did = self.did[feature]
        # An order is compared with the other order, or it would only repeat what its two calls show.
        could = did | self.did.get(Feature("order", feature.names[::-1]), 0) if feature.kind == "order" else -1
        tables = {}
        for task, some in self.tasks.items():
            if some & did and (some := some & could) & ~did and self._is_mixed(some):
                tables[task] = Table(
                    *map(int.bit_count, (some, some & self.failed, some & did, some & did & self.failed))
                )
        if _least_chance(tables) >= _LEAST_CHANCE:  # nor then could fewer of them show anything
            return
        scopes = grouped((task[:depth], task) for depth in range(len(Task._fields) + 1) for task in tables)
        for scope in dict.fromkeys(map(tuple, scopes.values())):
            if _least_chance(within := {task: tables[task] for task in scope}) < _LEAST_CHANCE:
                yield len(scope) < len(tables), within


def calls_going_with_failure(sessions: Sequence[Sampled], likeness: Likeness) -> dict[str, set[str]]:
    """By session key, the actions that go with failure in its own task, and so are no step of a template for that."""
    comparison, calls = Comparison(sessions, likeness), defaultdict[str, set[str]](set)
    for found in comparison.found("call"):
        for task, table in found.tables.items():
            if table.excess > 0 and (task.sort != _ONE_OFF or task.place[1]):
                for session in comparison.members(comparison.tasks[task]):
                    calls[session.key].update(found.feature.names)
    return dict(calls)


def _set_of(places: Iterable[int]) -> int:
    return sum(1 << at for at in places)


def _features(session: Sampled, ordered: set[str]) -> list[Feature]:
    work = session.work
    features = [Feature("call", (action,)) for action in work.actions]
    if work.noticed:
        features += [Feature("error", (failure.id,)) for failure in work.noticed.failures]
        features += [Feature("order", pair) for pair in combinations(filter(ordered.__contains__, work.actions), 2)]
    return features


def _without_contrary(tables: dict[Task, Table]) -> dict[Task, Table]:
    """Less any task in which it clearly goes with success."""
    return {task: table for task, table in tables.items() if _z({task: table}) > _OTHER_WAY_Z}


def _z(tables: dict[Task, Table]) -> float:
    return sum(table.excess for table in tables.values()) / math.sqrt(sum(table.variance for table in tables.values()))


def _least_chance(tables: dict[Task, Table]) -> float:
    return math.prod(table.chances[-1] for table in tables.values())
