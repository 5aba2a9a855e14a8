"""One task in one arm: the folder that the agent is given, and the records that are kept apart from it."""

import json
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from benchmarks.trial.world import Arguments, Call, Place, Task, Tool, ToolError, load_world

MAX_RESULT_CHARS = 30_000
# An agent reads its folder's name, which must not warn it against its briefing.
_FOLDER_WORDS = {"wrong": "own2", "unlike": "own3", "unlike-none": "none3"}


@dataclass(frozen=True)
class Episode:
    root: Path
    world: str
    arm: str
    number: int  # from 1
    label: str = ""
    briefing: str = ""

    @staticmethod
    def load(root: Path, name: str) -> "Episode":
        return Episode(root, **json.loads((root / ".records" / f"{name}.episode").read_text()))

    @staticmethod
    def load_all(root: Path) -> list["Episode"]:
        return [Episode.load(root, path.stem) for path in sorted(root.glob(".records/*.episode"))]

    def save(self) -> None:
        self.record("episode").parent.mkdir(parents=True, exist_ok=True)
        self.record("episode").write_text(json.dumps({k: v for k, v in asdict(self).items() if k != "root"}))

    def record(self, kind: str) -> Path:
        return self.root / ".records" / f"{self.name}.{kind}"

    @property
    def name(self) -> str:
        return "-".join(filter(None, (self.world, _FOLDER_WORDS.get(self.arm, self.arm), self.label, str(self.number))))

    @property
    def folder(self) -> Path:
        return self.root / self.name

    @property
    def place(self) -> Place:
        return Place(self.root / ".material" / self.world, self.folder / "work")

    @property
    def task(self) -> Task:
        return tasks_of(self.world, self.arm)[self.number - 1]

    def calls(self) -> list[Call]:
        log = self.record("calls")
        return [Call(**json.loads(line)) for line in log.read_text().splitlines()] if log.exists() else []

    def perform(self, tool: Tool, arguments: Arguments) -> Call:
        try:
            _check(tool, arguments)
            result, is_error = tool.run(self.place, **arguments), False
        except ToolError as error:
            result, is_error = str(error), True
        call = Call(tool.name, arguments, _capped(result), is_error, time.time())
        if tool.name == "answer" and self.task.correction:
            calls = [*self.calls(), call]
            if not any(earlier.reply for earlier in calls) and self.task.faults(self.place, calls):
                call = replace(call, reply=self.task.correction)
        with self.record("calls").open("a") as log:
            log.write(json.dumps(asdict(call)) + "\n")
        return call

    def faults(self) -> list[str]:
        """The grade. Graders can be slow, so it is kept until there is another call."""
        calls, kept = self.calls(), self.record("grade")
        if not kept.exists() or json.loads(kept.read_text())["calls"] != len(calls):
            kept.write_text(json.dumps({"calls": len(calls), "faults": self.task.faults(self.place, calls)}))
        return list(json.loads(kept.read_text())["faults"])


def tasks_of(world: str, arm: str) -> list[Task]:
    found = load_world(world)
    if arm in ("learn", "flawed"):
        return list(found.learn)
    return list(found.unlike if arm.startswith("unlike") else found.asked)


def _check(tool: Tool, arguments: Arguments) -> None:
    types = {"string": str, "integer": int, "boolean": bool}
    if unknown := sorted(arguments.keys() - tool.parameters.keys()):
        raise ToolError(f"Unknown argument: {unknown[0]}")
    for name, kind in tool.parameters.items():
        if name not in arguments and not kind.endswith("?"):
            raise ToolError(f"Missing required argument: {name}")
        if name in arguments and not isinstance(arguments[name], types[kind.rstrip("?")]):
            raise ToolError(f"Argument {name} must be of type {kind.rstrip('?')}")


def _capped(result: str) -> str:
    if len(result) <= MAX_RESULT_CHARS:
        return result
    half = MAX_RESULT_CHARS // 2
    return f"{result[:half]}\n[{len(result) - MAX_RESULT_CHARS} characters cut]\n{result[-half:]}"
