"""Makes an episode's folder: a fresh workspace, TASK.md and the `tool` program."""

import shlex
import shutil
import sys
from pathlib import Path

from benchmarks.trial.call import takes_text
from benchmarks.trial.episode import Episode
from benchmarks.trial.material import copy_repository
from benchmarks.trial.world import Step, Tool, load_world

_CHECKOUT = Path(__file__).resolve().parents[2]


def fetch(root: Path, world: str) -> None:
    material = Episode(root, world, "none", 1).place.material
    if not (material / "fetched").exists():
        shutil.rmtree(material, ignore_errors=True)
        material.mkdir(parents=True)
        load_world(world).fetch(material)
        (material / "fetched").touch()


def clear(episode: Episode) -> None:
    shutil.rmtree(episode.folder, ignore_errors=True)
    for kind in ("episode", "calls", "grade"):
        episode.record(kind).unlink(missing_ok=True)


def make(episode: Episode) -> Path:
    """Returns the path of TASK.md."""
    clear(episode)
    episode.save()
    episode.folder.mkdir()
    if (source := episode.place.material / "source").exists():
        copy_repository(source, episode.place.workspace)
    # The launcher stands between, so that nothing in the folder says where the graders are.
    launcher = episode.root / ".material" / "call"
    code = f"import sys; sys.path.append({str(_CHECKOUT)!r}); import benchmarks.trial.call as c; c.main(*sys.argv[1:])"
    _write_program(launcher, sys.executable, "-I", "-S", "-c", code, str(episode.root))
    _write_program(episode.folder / "tool", str(launcher), episode.name)
    (episode.folder / "TASK.md").write_text(_task_text(episode))
    return episode.folder / "TASK.md"


def play(episode: Episode, steps: list[Step]) -> None:
    tools = {tool.name: tool for tool in load_world(episode.world).tools}
    for name, arguments in steps:
        episode.perform(tools[name], arguments)


def _write_program(path: Path, *command: str) -> None:
    draft = path.with_suffix(".new")  # other episodes may be running the old one
    draft.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    draft.chmod(0o755)
    draft.replace(path)


def _task_text(episode: Episode) -> str:
    world, rules = load_world(episode.world), episode.place.workspace / "AGENTS.md"
    if all(map(takes_text, world.tools)):
        form = "the argument, as plain text with no quoting or escaping"
    else:
        form = '{"argument": "value", "another": 1}'
    sections = (
        "# Setting",
        world.setting,
        rules.read_text().strip() if rules.exists() else "",
        "# Tools",
        "\n".join(map(_described, world.tools)),
        "Call a tool from your shell like this, with one call in each shell invocation and nothing else in it:",
        f"```sh\n{shlex.quote(str(episode.folder / 'tool'))} TOOL_NAME <<'CALL'\n{form}\nCALL\n```",
        "All looking and acting goes through these tools. Do not read, search, edit or run anything in any other way. "
        "If a result ends with a reply from the user, that is their next message to you.",
        "# The user's message",
        episode.briefing.strip(),
        episode.task.prompt,
    )
    return "\n\n".join(filter(None, sections)) + "\n"


def _described(tool: Tool) -> str:
    parameters = ", ".join(f"{name}: {kind}" for name, kind in tool.parameters.items())
    return f"- `{tool.name}({parameters})`: {tool.description}"
