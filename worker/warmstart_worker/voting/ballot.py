"""What every kind votes on, and what it hands to the view."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from warmstart_schemas.items import Learnt
from warmstart_schemas.view import Breadth
from warmstart_worker.voting.jury import Jury, grouped
from warmstart_worker.voting.likeness import Likeness, Words
from warmstart_worker.voting.policy import Policy, wording_of
from warmstart_worker.voting.sample import Sample, Sampled


class Cue(NamedTuple):
    """The words of a prompt that calls for a template, and how like them another must be."""

    words: Words
    bar: float


class Offer(NamedTuple):
    """Something that could be said. A body with a `why_held` waits for a person's approval."""

    kind: str
    body: Learnt
    sessions: Sequence[Sampled]
    """Those in which it came up."""
    worth: float
    """The calls that knowing it in advance would have saved each of them."""
    tools: tuple[str, ...] = ()
    is_for_their_hosts: bool = False
    would_recur: float = 0.0
    """The share of the sessions that were told of it in which it would otherwise have come up."""
    task_type: str = ""
    breadth: Breadth = Breadth.TASK
    cues: tuple[Cue, ...] = ()
    """These three are a template's."""


class Ballot:
    """The sessions behind one view: everyone's, or one user's within one project."""

    def __init__(self, sample: Sample, policy: Policy, now: float, likeness: Likeness) -> None:
        self.sample, self.policy, self.settings, self.now, self.likeness = (
            sample,
            policy,
            policy.settings,
            now,
            likeness,
        )
        self.jury = Jury(sample)
        self.released: set[str] = set()
        """The ids of the fixes that needed approval, and have it."""
        self.suppressed: set[str] = set()
        """The ids of the deletions that kept something out of this vote."""
        self._held_back: list[frozenset[str]] = []

    def is_approved(self, item: Learnt) -> bool:
        """To reword an item is to approve it."""
        return item.id in self.policy.edits or (item.id, wording_of(item)) in self.policy.approved

    def is_deleted(self, item_id: str) -> bool:
        if is_deleted := item_id in self.policy.deleted:
            self.suppressed.add(item_id)
        return is_deleted

    def hold_back(self, words: Iterable[str]) -> None:
        """From now on, no kind may show a command that has all of these: it is a fix that waits, or was deleted."""
        self._held_back.append(frozenset(words))

    def holds_back(self, texts: Iterable[str]) -> bool:
        words = {word.strip("'\"") for text in texts for word in text.split()} if self._held_back else set()
        return any(held <= words for held in self._held_back)

    @cached_property
    def readers(self) -> dict[str, list[bool]]:
        """By template, whether each of its readers succeeded, newest first. For a shared one, a user counts once."""
        trials = self.sample.trials
        if not self.sample.owner:
            trials = [*{(one.template_id, one.reader): one for one in reversed(trials)}.values()]
            trials.sort(key=lambda one: -one.at)
        return grouped((one.template_id, one.succeeded) for one in trials)
