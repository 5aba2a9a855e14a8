"""What is known of a session as it starts, and which items that rules out."""

from collections.abc import Hashable
from functools import cached_property

from warmstart.choosing.asking import asked_for
from warmstart.choosing.veils import Unveiler
from warmstart_schemas.hashing import name_key
from warmstart_schemas.view import Item


class Request:
    """`host` and `project` are names as they are published."""

    def __init__(
        self,
        task_type: str | None = None,
        prompt: str | None = None,
        tools: frozenset[str] | None = None,
        host: str | None = None,
        project: str | None = None,
    ) -> None:
        self.task_type, self.prompt, self.tools = task_type, prompt, tools
        self.type_key, self._host_key, self._project_key = name_key(task_type), name_key(host), name_key(project)
        self.unveil = Unveiler((prompt, task_type, *(tools or ())))
        self.scope: Hashable = self.type_key, bool(prompt), tools, self._host_key, self._project_key
        """Sessions with the same scope have the same templates to choose from."""

    @cached_property
    def asks(self) -> frozenset[str]:
        return asked_for(self.prompt, self.task_type)

    def admits(self, item: Item, projects: int) -> bool:
        """A session that names no project may have any template, and all else if the namespace has one project."""
        if self.tools is not None and not self.tools.issuperset(map(self.unveil, item.tools)):
            return False
        if item.hosts and self._host_key and self._host_key not in item.hosts:
            return False
        if not self._project_key:
            return not item.projects or projects <= 1 or item.kind == "template"
        return not item.projects or self._project_key in item.projects
