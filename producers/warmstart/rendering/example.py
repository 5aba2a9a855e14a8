"""A briefing as turns of a conversation, in no provider's format yet."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from warmstart.rendering import blocks, labels
from warmstart_schemas.hashing import stable_hash
from warmstart_schemas.items import Step, Template

_MAX_TOOL_NAME = 64


class ExampleCall(msgspec.Struct):
    id: str
    name: str
    arguments_json: str
    result: str

    @property
    def arguments(self) -> Any:
        """A fresh copy, so that a host that edits its messages cannot change a cached template."""
        return msgspec.json.decode(self.arguments_json)


class Example(msgspec.Struct):
    """A user turn, calls with their results, and the assistant's reply."""

    opening: str
    calls: list[ExampleCall]
    reply: str


def build_example(template: Template | None, said: blocks.Said) -> Example:
    if template is None or not template.steps:
        return Example(blocks.example_opening(None, said, {}), [], blocks.LESSONS_REPLY)
    names = tool_names(template.steps)
    calls = [
        ExampleCall(labels.call_id(template.id, at), names[s.tool], blocks.arguments_json(s), blocks.example_result(s))
        for at, s in enumerate(template.steps)
    ]
    return Example(blocks.example_opening(template, said, names), calls, blocks.EXAMPLE_REPLY)


def tool_names(steps: Sequence[Step]) -> dict[str, str]:
    """For each tool, a distinct name that every provider takes: its own, wherever possible."""
    names = {step.tool: step.tool for step in steps}
    for tool in names:
        if len(tool) <= _MAX_TOOL_NAME and tool.isascii() and tool.replace("-", "_").isidentifier() and tool[0] != "-":
            continue
        name = re.sub(r"[^A-Za-z0-9_-]", "_", tool)
        if not re.match(r"[A-Za-z_]", name):  # Gemini's rule
            name = f"_{name}"
        if len(name) > _MAX_TOOL_NAME or name in names.values():
            name = f"{name[: _MAX_TOOL_NAME - 9]}_{stable_hash(tool, 8)}"
        names[tool] = name
    return names
