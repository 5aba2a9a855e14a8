"""What an episode's `tool` runs: one call, from the command line and standard input."""

import json
import sys
from contextlib import suppress
from pathlib import Path

from benchmarks.trial.episode import Episode
from benchmarks.trial.world import Arguments, Tool, load_world


def arguments_from(tool: Tool, text: str) -> Arguments | None:
    with suppress(ValueError):
        if isinstance(arguments := json.loads(text or "{}"), dict):
            return arguments
    return {next(iter(tool.parameters)): text} if takes_text(tool) else None


def takes_text(tool: Tool) -> bool:
    return list(tool.parameters.values()) == ["string"]


def main(root: str, name: str, tool_name: str = "", *words: str) -> None:
    episode = Episode.load(Path(root), name)
    tools = {tool.name: tool for tool in load_world(episode.world).tools}
    # A slip in calling this program is not logged: a real host's model could not make it.
    if tool_name not in tools:
        sys.exit(f"Name one of these tools: {', '.join(tools)}")
    tool = tools[tool_name]
    text = " ".join(words) if words or not tool.parameters else sys.stdin.read()
    arguments = arguments_from(tool, text.strip())
    if arguments is None:
        sys.exit("Give the arguments as one JSON object.")
    call = episode.perform(tool, arguments)
    print(f"[error] {call.result}" if call.is_error else call.result or "(no output)")
    if call.reply:
        print(f"\nThe user replies: {call.reply}")
