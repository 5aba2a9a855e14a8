"""How often `insights` shows a contrast that is not there, and how often it finds one that is.

Run it as `python -m benchmarks.simulation.contrasts [FILE...]`. Files of sessions are tried with outcomes shuffled.
"""

import random
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from warmstart_schemas.digests import Digest
from warmstart_schemas.events import Call, SessionSettled
from warmstart_schemas.settings import Settings
from warmstart_schemas.terms import FORMAT_VERSION, Outcome
from warmstart_worker.kinds.insight.contrasts import Comparison, Feature
from warmstart_worker.mining.digesting import digest_of
from warmstart_worker.mining.work import mine_work
from warmstart_worker.operations.sources import Sources
from warmstart_worker.voting.likeness import Likeness
from warmstart_worker.voting.sample import Sample, Sampled

RUNS, SESSIONS, POINTS = 200, 200, 0.3
# Each task's prompt and usual failure rate. Harder tasks make more of some calls, which pooling would blame.
_TASKS = {
    "My phone has no mobile data abroad": 0.15,
    "Why is this month's bill so high": 0.25,
    "Picture messages will not send": 0.35,
    "Move my number to a family plan": 0.45,
}
_NOUNS = "line bill plan user device order usage status address payment network ticket offer limit history".split()  # noqa: SIM905
PLANTS = {
    "call": Feature("call", ("transfer_to_human",)),
    "order": Feature("order", ("set_roaming", "get_account")),
}


class Fleet:
    """Sessions that are mined once, and then dealt outcomes again and again."""

    def __init__(self, digests: Sequence[Digest]) -> None:
        by_key = {str(number): digest for number, digest in enumerate(digests)}
        self.sessions = Sample(by_key, [*by_key], {}, [], {}, False).typical
        self._likeness = Likeness(self.sessions)

    def shown(self, outcomes: Sequence[Outcome]) -> list[Feature]:
        dealt = [
            one._replace(digest=replace(one.digest, told=replace(one.digest.told, outcome=(one.work.at + 1, outcome))))
            for one, outcome in zip(self.sessions, outcomes, strict=True)
        ]
        return [found.feature for found in Comparison(dealt, self._likeness).found()]

    def shuffled(self, chance: random.Random) -> list[Feature]:
        outcomes = [one.digest.judged_outcome for one in self.sessions]
        return self.shown(chance.sample(outcomes, len(outcomes)))


class SupportFleet(Fleet):
    """Four tasks and eighteen tools. `share` of the sessions make the call, or keep the order, that can be planted."""

    def __init__(self, chance: random.Random, share: float = 0.5) -> None:
        self._usual = {f"s{number}": chance.choice([*_TASKS.items()]) for number in range(SESSIONS)}
        events = (_session(name, *task, share, chance) for name, task in self._usual.items())
        super().__init__([_digest([one]) for one in events])

    def dealt(self, chance: random.Random, planted: Feature | None = None) -> list[Feature]:
        def fails(one: Sampled) -> bool:
            did = planted and tuple(name for name in one.work.actions if name in planted.names) == planted.names
            return chance.random() < self._usual[one.digest.session_id][1] + POINTS * bool(did)

        return self.shown(["failure" if fails(one) else "success" for one in self.sessions])


def _session(name: str, prompt: str, rate: float, share: float, chance: random.Random) -> SessionSettled:
    tools = [f"get_{noun}" for at, noun in enumerate(_NOUNS) if chance.random() < (2 * rate if at % 2 else 0.3)]
    chance.shuffle(tools)
    tools += PLANTS["order"].names[:: 1 if chance.random() < share else -1]
    tools += PLANTS["call"].names if chance.random() < share else ()
    calls = [Call(str(at), tool, {}, "done", "ok") for at, tool in enumerate(tools)]
    calls += [
        Call("x", f"get_{noun}", {}, "Error: not found", "failed") for noun in _NOUNS[:5] if chance.random() < 0.1
    ]
    outcome: Outcome = "failure" if chance.random() < rate else "success"
    return SessionSettled(
        version=FORMAT_VERSION, session_id=name, at=1, calls=tuple(calls), user_turns=(prompt,), outcome=outcome
    )


def fleets(chance: random.Random, runs: int, share: float = 0.5) -> Iterator[SupportFleet]:
    """A new one for every ten runs."""
    for _ in range(runs // 10):
        yield from [SupportFleet(chance, share)] * 10


def _learnt(file: Path) -> Fleet:
    sessions = (one for one in Sources([file]).sessions(Settings()) if isinstance(one, list))
    return Fleet([_digest([event for event in events if isinstance(event, SessionSettled)]) for events in sessions])


def _digest(events: Sequence[SessionSettled]) -> Digest:
    return digest_of(events[0].session_id, events, mine_work(events, Settings()))


def main(files: Sequence[str]) -> None:
    chance = random.Random(0)
    counts = {
        "outcomes shuffled: any shown": sum(bool(one.shuffled(chance)) for one in fleets(chance, RUNS)),
        "outcomes go by task alone: any shown": sum(bool(one.dealt(chance)) for one in fleets(chance, RUNS)),
    }
    for kind, share in (("call", 0.5), ("call", 0.3), ("order", 0.5)):
        found = sum(PLANTS[kind] in one.dealt(chance, PLANTS[kind]) for one in fleets(chance, RUNS, share))
        counts[f"{POINTS * 100:.0f} points for one {kind} that {share:.0%} of sessions have: found"] = found
    for file in map(Path, files):
        fleet = _learnt(file)
        counts[f"{file.name}, outcomes shuffled: any shown"] = sum(bool(fleet.shuffled(chance)) for _ in range(RUNS))
    for what, count in counts.items():
        print(f"{what} in {count} of {RUNS} runs ({count / RUNS:.1%})")


if __name__ == "__main__":
    main(sys.argv[1:])
