"""The bounded part of the index that a view is computed from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from warmstart_schemas.digests import Digest, Work
from warmstart_schemas.terms import MINED_TASK_TYPES
from warmstart_worker.voting.contribution import Trial, tally

SOURCES_SHOWN = 10
_UNNAMED = "unnamed"


class Members(NamedTuple):
    """One of the index's lists: its size, its span, and some of its latest sessions, newest first."""

    size: int
    oldest: float
    newest: float
    session_keys: list[str]


class Sampled(NamedTuple):
    """A settled session in the sample."""

    key: str
    digest: Digest
    work: Work
    witness: str
    """Whose word it is: the user of its root session, or what stands in for one."""
    is_named: bool
    user: str | None
    """The user that it names itself, where users are the witnesses."""

    @property
    def place(self) -> tuple[str, str]:
        """Its project, and its task type if the caller named one."""
        task_type = self.digest.task_type
        return self.digest.project_key, "" if task_type in MINED_TASK_TYPES else task_type

    def was_told(self, item_id: str) -> bool:
        served = self.digest.served
        return served is not None and served.reason == "served" and item_id in (*served.lesson_ids, *served.fact_ids)


@dataclass(frozen=True)
class Sample:
    """What is chosen depends only on what the index holds, never on the order it arrived in."""

    digests: Mapping[str, Digest]
    """By session key: those that the fields below name, and their ancestors."""
    recent: list[str]
    """The latest sessions, the latest of each task type, and the latest of some witnesses whom those crowd out."""
    witnesses: Mapping[str, Members]
    """By lesson or fact."""
    trials: list[Trial]
    tallies: Mapping[str, int]
    mostly_named: bool
    """Whether most of the namespace's root sessions name a user."""
    owner: str = ""
    """The key of the user whose own sessions these are, if they are. Each root session is then a witness."""

    @property
    def user(self) -> str:
        """That user's name."""
        return next((one.told.user[1] for one in self.digests.values() if self.owner and one.told.user), "")

    def count(self, item_id: str, name: str) -> int:
        return self.tallies.get(tally(item_id, name), 0)

    @cached_property
    def sessions(self) -> dict[str, Sampled]:
        lines = {key: self._lineage(key) for key, digest in self.digests.items() if digest.work}
        # A root that names nobody, or has yet to settle, goes by a user that its descendants name.
        users = {
            root: user for root, user in sorted((line[-1], self._user(key)) for key, line in lines.items()) if user
        }
        found = {}
        for key, line in lines.items():
            digest, user = self.digests[key], self._user(line[-1]) or users.get(line[-1])
            witness = user or (_UNNAMED if self.mostly_named else line[-1])
            assert digest.work is not None
            found[key] = (
                Sampled(key, digest, digest.work, line[-1], True, None)
                if self.owner
                else Sampled(key, digest, digest.work, witness, bool(user), digest.user_key)
            )
        return found

    def among(self, keys: Iterable[str]) -> list[Sampled]:
        """Each once, newest first, less any that a commit has removed since its list was read."""
        found = (self.sessions[key] for key in set(keys) if key in self.sessions)
        return sorted(found, key=lambda session: (session.work.at, session.key), reverse=True)

    @cached_property
    def typical(self) -> list[Sampled]:
        """The sessions that show how often things come up."""
        return self.among(self.recent)

    def _user(self, key: str) -> str:
        return (key in self.digests and self.digests[key].user_key) or ""

    @cached_property
    def _first_with_mark(self) -> dict[str, tuple[float, str]]:
        marked = ((mark, one.work.at, key) for key, one in self.digests.items() if one.work for mark in one.work.marks)
        return {mark: (at, key) for mark, at, key in sorted(marked, reverse=True)}

    def _lineage(self, key: str) -> list[str]:
        """The session, then its parent or the conversation that it is an unmarked fork of, and so on to the root."""
        line = [key]
        while digest := self.digests.get(line[-1]):
            copies = [self._first_with_mark[mark] for mark in digest.work.marks] if digest.work else []
            before = digest.parent_key or min(copies, default=(0, line[-1]))[1]
            if before in line:
                return [*line, min(line[line.index(before) :])]
            line.append(before)
        return line


def source_ids(sessions: Iterable[Sampled]) -> list[str]:
    return [session.digest.session_id for session, _ in zip(sessions, range(SOURCES_SHOWN), strict=False)]


def iso_time(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
