"""Counts witnesses. Every quorum is decided here, and so is which of the words that they share may be shown."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from warmstart_schemas.claims import Proposal, Wording
from warmstart_schemas.thresholds import KEPT_PER_VOTE, QUORUM
from warmstart_worker.safety.showable_words import uncommon_words
from warmstart_worker.safety.slots import proposed_texts
from warmstart_worker.session.words import NAME_PART
from warmstart_worker.voting.sample import Sample, Sampled

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)

HIDDEN = "<name>"
"""Stands for a word that may not be shown."""

_SLOT_OR_PART = re.compile(rf"<\w+>|{NAME_PART.pattern}")
_REPEATED_SLOT = re.compile(r"(( '?<\w+>'?)\2)\2+|( <option>)(?:\3)+")


class Jury:
    """The witnesses of one sample."""

    def __init__(self, sample: Sample) -> None:
        self._sessions = list(sample.sessions.values())
        self.projects = {session.digest.project_key for session in self._sessions} - {""}
        self.is_small = len({session.witness for session in self._sessions}) < QUORUM
        """Whether the namespace has too few witnesses for any quorum."""
        self.is_own = bool(sample.owner)
        """Whether the witnesses are one user's sessions, whose words go to that user alone."""

    def agrees(self, sessions: Iterable[Sampled], local: bool = False, project: str | None = None) -> bool:
        """`local` text needs named users, or witnesses within the project that it is for: by default the only one."""
        if not local or self.is_own:
            return witnesses_in(sessions, QUORUM) == QUORUM
        sessions = list(sessions)
        project = project or (min(self.projects) if len(self.projects) == 1 else None)
        return self.agrees(one for one in sessions if one.is_named) or self.agrees(
            one for one in sessions if one.digest.project_key == project
        )

    def shown(self, text: str) -> str:
        """The text, with a slot for each uncommon word that too few witnesses came to by themselves."""
        hidden = self._hidden
        if not hidden or hidden.isdisjoint(uncommon_words(text)):
            return text
        return _SLOT_OR_PART.sub(lambda word: HIDDEN if word[0].lower() in hidden else word[0], text)

    def shown_in(self, value: Any) -> Any:
        """The same for every text in a structure."""
        if isinstance(value, dict):
            return {self.shown(key): self.shown_in(item) for key, item in value.items()}
        if isinstance(value, list):
            return [*map(self.shown_in, value)]
        return self.shown(value) if isinstance(value, str) else value

    def command(self, versions: Sequence[tuple[Sampled, Wording]], project: str | None = None) -> str:
        """The version of a command that has the fewest slots once each word is put to the vote."""
        users = grouped((piece, session) for session, wording in versions for piece in wording)
        agreed = {
            one for one, some in users.items() if isinstance(one, Proposal) and self.agrees(some, one.local, project)
        }
        texts = grouped((filled(wording, agreed.__contains__), session) for session, wording in versions)
        # A run with no operand does the whole job, which is seldom what the rest were after.
        ranks = {text: (self.agrees(some), "<option>" not in text, witnesses_in(some)) for text, some in texts.items()}
        best = max(texts, key=lambda text: (ranks[text], -len(text), text))
        return self.shown(best)

    @cached_property
    def _hidden(self) -> frozenset[str]:
        doubted = {word for session in self._sessions for word in session.work.borrowed or () if not self.is_own}
        finders: dict[str, list[Sampled]] = defaultdict(list)
        for session in self._sessions if doubted else ():
            work = session.work
            used = uncommon_words("\n".join(proposed_texts(work.episodes, work.claims)))
            for word in (used & doubted).difference(work.borrowed or ()):
                finders[word].append(session)
        return frozenset(
            word for word in doubted if not (finders[word] if self.is_small else self.agrees(finders[word]))
        )


def witnesses_in(sessions: Iterable[Sampled], enough: int | None = None) -> int:
    """A user's sessions count once, even where they claim to descend from other people's."""
    witnesses: set[str] = set()
    users: set[str | None] = set()
    for session in sessions:
        user = session.user
        if session.witness not in witnesses and (user is None or user not in users):
            witnesses.add(session.witness)
            users.add(user)
            if len(witnesses) == enough:
                break
    return len(witnesses)


def recent_share(votes: Iterable[tuple[Sampled, bool]], kept: float = KEPT_PER_VOTE) -> float:
    """The share in favour. Each witness's latest vote stands, and weighs less for every vote that came after it."""
    latest = {
        one.witness: (one.work.at, vote) for one, vote in sorted(votes, key=lambda pair: (pair[0].work.at, pair[1]))
    }
    ayes = total = 0.0
    weight, moment = 1.0, None
    for later, (at, vote) in enumerate(sorted(latest.values(), reverse=True)):
        weight, moment = weight if at == moment else kept**later, at
        ayes, total = ayes + weight * vote, total + weight
    return ayes / total if total else 0.0


def grouped(pairs: Iterable[tuple[Key, T]]) -> dict[Key, list[T]]:
    groups: dict[Key, list[T]] = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def filled(wording: Wording, is_agreed: Callable[[Proposal], bool]) -> str:
    text = "".join([one if isinstance(one, str) else one.literal if is_agreed(one) else one.slot for one in wording])
    return _REPEATED_SLOT.sub(r"\1\3", text).replace("EOF\n ", "EOF\n").strip()
