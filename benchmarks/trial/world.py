"""What a world is: tasks, the tools to do them with, and a grader that the agent never sees."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.trial import worlds

Arguments = dict[str, Any]
Step = tuple[str, Arguments]  # a tool's name, and what to call it with


class ToolError(Exception):
    """A call failed. The message is what the agent sees."""


class TrialError(Exception):
    """The trial cannot go on. The message is for the person who runs it."""


@dataclass(frozen=True)
class Place:
    material: Path  # what the world fetched; all of its episodes share it
    workspace: Path  # this episode's own


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Arguments
    result: str
    is_error: bool
    at: float
    reply: str = ""  # what the user said next


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, str]  # each name with its type; a type that ends in `?` is optional
    run: Callable[..., str]  # takes the place, then the arguments by name


@dataclass(frozen=True)
class Task:
    prompt: str
    faults: Callable[[Place, Sequence[Call]], list[str]]  # the grader: no faults means solved
    solution: Callable[[Place], list[Step]]  # proves that the task can be solved
    flawed: Callable[[Place], list[Step]] | None = None  # looks right and is not; the `wrong` arm learns from it
    correction: str = ""  # the user's reply to a first `answer` that is wrong


@dataclass(frozen=True)
class World:
    setting: str  # what the host's system prompt would say
    fetch: Callable[[Path], None]  # fills the material folder; a Git repository at `source` is cloned for each episode
    tools: Sequence[Tool]
    learn: Sequence[Task]
    asked: Sequence[Task]
    unlike: Sequence[Task] = ()


def world_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(worlds.__path__)]


def load_world(name: str) -> World:
    world: World = importlib.import_module(f"{worlds.__name__}.{name}").WORLD
    return world
