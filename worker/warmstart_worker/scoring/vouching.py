"""What enough sessions agree on for it to be shown to others."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from warmstart_schemas.drafts import DraftStep
from warmstart_worker.mining.drafting.templates import candidate_literals
from warmstart_worker.scoring.sample import QUORUM, Session, unrelated


def shared_literals(sessions: Iterable[Session]) -> frozenset[str]:
    """The literals that three unrelated sessions propose."""
    proposers: dict[str, list[Session]] = defaultdict(list)
    for session in sessions:
        if session.template_id:
            for literal in set(candidate_literals(session.work.steps)):
                proposers[literal].append(session)
    return frozenset(
        literal for literal, found in proposers.items() if len(found) >= QUORUM and unrelated(found, QUORUM) == QUORUM
    )


class Vouchers:
    """Once there are three usable sessions, a step needs two of them to have used its tool and its programs."""

    def __init__(self, usable: Sequence[Session]) -> None:
        self._needed = 2 if len(usable) >= QUORUM else 0
        # A session and its subagents are one voice, as soon as there are enough other voices to ask.
        by_root = len({session.root for session in usable}) >= QUORUM
        used: dict[str, set[str]] = defaultdict(set)
        for session in usable:
            work = session.work
            used[session.root if by_root else session.key].update(work.actions, *map(_uses, work.steps))
        self._voices = Counter(action for actions in used.values() for action in actions)

    def vouched(self, steps: Iterable[DraftStep]) -> list[DraftStep]:
        return [step for step in steps if all(self._voices[used] >= self._needed for used in _uses(step))]


def _uses(step: DraftStep) -> tuple[str, ...]:
    return step.tool, *step.actions
