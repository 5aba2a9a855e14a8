"""Sends what `learn` reads to its namespaces. A project brings along what it learnt under its folder's name."""

import re
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from warmstart.hosts.projects import earlier_occupant, folder_namespace, is_folder, project_namespace, remember_project
from warmstart.hosts.user_name import person
from warmstart.transcript import Problem, Transcript
from warmstart_schemas.control import ServingPaused, ServingResumed, SettingsChanged
from warmstart_schemas.keys import DEFAULT_NAMESPACE
from warmstart_worker.index.connection import Redis
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.operations.exports import export_lines, read_export
from warmstart_worker.operations.learning import Learner
from warmstart_worker.operations.sources import Found
from warmstart_worker.pipeline.rebuild import upgrade

_OF_THE_WHOLE_NAMESPACE = (SettingsChanged, ServingPaused, ServingResumed)


class Router:
    """A namespace for each file outranks the `chosen` one, which outranks one for each project.

    `host` is set when the sessions are that host's own on this machine, and so those of the person who is at it.
    """

    def __init__(
        self, server: Redis, chosen: str | None, *, per_file: bool, host: str | None, user: str | None
    ) -> None:
        self._server, self._chosen, self._per_file, self._host, self._user = server, chosen, per_file, host, user
        self._person = cache(person)
        self._of_folder: dict[Path, str] = {}
        self.learners: dict[str, Learner] = {}
        self.carried: dict[str, str] = {}
        """The folders' namespaces that were copied, each with the one that it went into."""

    def add(self, found: Found) -> Iterator[Problem]:
        session = found.item if isinstance(found.item, Transcript) else Transcript()
        project = session.project if self._host else None
        session.user = session.user or self._user_of(project)
        if self._per_file:
            name: str | None = _as_namespace(found.file.stem)
        elif self._chosen or not project:
            name = self._chosen or DEFAULT_NAMESPACE
        elif is_folder(project) and (earlier := earlier_occupant(project, session.at or 0)):
            name, session.project = earlier.namespace, earlier.project
        elif is_folder(project):
            yield from self.add_project(Path(project))
            name = self._of_folder.get(Path(project))
        else:
            name = _as_namespace(project)
        if name and (problem := self._learner(name).add(found)):
            yield problem

    def add_project(self, folder: Path) -> Iterator[Problem]:
        if folder in self._of_folder:
            return
        remember_project(folder)
        try:
            name = self._of_folder[folder] = self._chosen or project_namespace(folder)
        except ValueError as error:
            yield Problem(folder, None, str(error))
            return
        former = Namespace(self._server, folder_namespace(folder))
        if former.name != name and former.name not in self.carried and former.exists():
            self.carried[former.name] = name
            yield from self.copy(former, name)

    def copy(self, source: Namespace, name: str) -> Iterator[Problem]:
        return _carry_over(source, self._learner(name))

    def _user_of(self, project: str | None) -> str | None:
        # Hermes records no folder for a chat gateway's sessions, which are other people's.
        if self._user or not self._host or (self._host == "hermes" and not project):
            return self._user
        return self._person(project if is_folder(project) else None)

    def _learner(self, name: str) -> Learner:
        if name not in self.learners:
            self.learners[name] = Learner(Namespace(self._server, name))
        return self.learners[name]


def _as_namespace(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII).strip("_.-")[:100] or DEFAULT_NAMESPACE


def _carry_over(former: Namespace, learner: Learner) -> Iterator[Problem]:
    """Sessions and curation are merged. One clone's settings do not replace those that the others already have."""
    upgrade(former)
    is_set_up = any(isinstance(event, _OF_THE_WHOLE_NAMESPACE) for _, event in learner.space.control_events())
    with tempfile.NamedTemporaryFile() as export:
        export.writelines(export_lines(former))
        export.flush()
        for line, item in read_export(Path(export.name), lambda _: None):
            if isinstance(item, Problem):
                yield item
            elif is_set_up and isinstance(item, _OF_THE_WHOLE_NAMESPACE):
                continue
            elif problem := learner.add(Found(item, Path(former.name), line)):
                yield problem
