"""The bounded part of the index that a view is computed from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from warmstart_schemas.digests import Digest, Work
from warmstart_worker.scoring.contribution import Trial, proposed_template, tally

QUORUM = 3
SOURCES_SHOWN = 10


class Members(NamedTuple):
    """One of the index's lists: its size, its span, and some of its latest sessions, newest first."""

    size: int
    oldest: float
    newest: float
    session_keys: list[str]


class Session(NamedTuple):
    """A settled session in the sample."""

    key: str
    digest: Digest
    work: Work
    root: str
    template_id: str | None

    @property
    def usable(self) -> bool:
        return self.template_id is not None and self.digest.outcome != "failure"


@dataclass(frozen=True)
class Sample:
    """What is chosen depends only on what the index holds, never on the order it arrived in."""

    digests: Mapping[str, Digest]
    """By session key: those that the fields below name, and their ancestors."""
    latest: list[str]
    examples: list[str]
    sources: Mapping[str, Members]
    witnesses: Mapping[str, Members]
    trials: list[Trial]
    tallies: Mapping[str, int]

    def count(self, item_id: str, name: str) -> int:
        return self.tallies.get(tally(item_id, name), 0)

    @cached_property
    def sessions(self) -> dict[str, Session]:
        return {
            key: Session(key, digest, digest.work, self._root(key), proposed_template(digest))
            for key, digest in self.digests.items()
            if digest.work
        }

    def among(self, keys: Iterable[str]) -> list[Session]:
        """Each once, in order, less any that a commit has removed since its list was read."""
        return [self.sessions[key] for key in dict.fromkeys(keys) if key in self.sessions]

    @cached_property
    def pool(self) -> list[Session]:
        """The sessions that speak for the fleet, newest first."""
        keys = [*self.latest, *self.examples, *(key for one in self.sources.values() for key in one.session_keys)]
        return sorted(self.among(keys), key=lambda session: (session.work.at, session.key), reverse=True)

    def _root(self, key: str) -> str:
        line = [key]
        while (digest := self.digests.get(line[-1])) and (parent := digest.parent_key):
            if parent in line:
                return min(line[line.index(parent) :])
            line.append(parent)
        return line[-1]


def unrelated(sessions: Iterable[Session], enough: int | None = None) -> int:
    """How many have different root sessions, and different users where known."""
    roots: set[str] = set()
    users: set[str | None] = set()
    for session in sessions:
        user = session.digest.user_key
        if session.root not in roots and (user is None or user not in users):
            roots.add(session.root)
            users.add(user)
            if len(roots) == enough:
                break
    return len(roots)


def iso_time(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
