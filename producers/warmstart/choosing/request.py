"""What is known of a session as it starts, and which items that rules out."""

from functools import cached_property

from warmstart.choosing.prompts import prompt_words, short_hash, word_hashes
from warmstart_schemas.hashing import name_key
from warmstart_schemas.items import TEMPLATE, Step, Template
from warmstart_schemas.terms import MINED_TASK_TYPES
from warmstart_schemas.view import Item, View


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
        self.names_its_type = bool(task_type) and task_type not in MINED_TASK_TYPES
        """Whether the type is the caller's own, and so says what the task is."""

    @cached_property
    def words(self) -> frozenset[int]:
        return frozenset(map(short_hash, word_hashes(prompt_words(self.prompt or ""))))

    def steps_of(self, template: Template) -> list[Step]:
        """Less those that need a task type which the session has not named."""
        return [step for step in template.steps if self.names_its_type or not step.needs_type]

    def admits(self, item: Item, view: View) -> bool:
        """A session that names no project may have any shared template, and all else if there is only one project."""
        if self.tools is not None and not self.tools.issuperset(item.tools):
            return False
        if item.hosts and self._host_key and self._host_key not in item.hosts:
            return False
        if not self._project_key:
            return not item.projects or view.projects <= 1 or (item.kind == TEMPLATE and not view.owner)
        return not item.projects or self._project_key in item.projects
