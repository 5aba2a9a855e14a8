"""Gets an arm's briefings from a real installation, through `warmstart learn` and `Client.preview` alone."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.trial import folders
from benchmarks.trial.episode import Episode, tasks_of
from benchmarks.trial.material import run
from benchmarks.trial.world import TrialError
from tests.servers import RedisServer

UNBRIEFED = ("learn", "none", "unlike-none")
ARMS = (*UNBRIEFED, "own", "shared", "baseline", "wrong", "unlike")

_PREVIEW = """
import json, sys, warmstart
client = warmstart.Client(deadline=30)
briefings = [client.preview(**request) for request in json.loads(sys.argv[1])]
assert all(briefing.reason != "unavailable" for briefing in briefings), "the server did not answer"
print(json.dumps([briefing.text for briefing in briefings]))
"""


def briefings(root: Path, world: str, arm: str, python: Path) -> list[str]:
    """One for each of the arm's tasks."""
    tasks = tasks_of(world, arm)
    if not tasks:
        raise TrialError(f"{world} has no tasks for the arm {arm}")
    if arm in UNBRIEFED:
        return [""] * len(tasks)
    teachers = _flawed_episodes(root, world) if arm == "wrong" else _learning_episodes(root, world)
    one_user = arm not in ("shared", "baseline")
    sessions = [session(teacher, "user-0" if one_user else f"user-{teacher.number}") for teacher in teachers]
    # The baseline is asked as release 0.2.0 was, which took no user.
    asker = {"project": _project(teachers[0])} | ({} if arm == "baseline" else {"user": "user-0"})
    requests = [{"prompt": task.prompt} | asker for task in tasks]
    with tempfile.TemporaryDirectory() as name, RedisServer(Path(name, "redis")) as server:
        scratch = Path(name)
        (scratch / "sessions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in sessions))
        settings = {"WARMSTART_URL": server.url, "WARMSTART_NAMESPACE": "trial", "WARMSTART_HOME": f"{name}/home"}
        environment = dict(os.environ) | settings
        run(python.with_name("warmstart"), "learn", "sessions.jsonl", folder=scratch, environment=environment)
        texts = run(python, "-c", _PREVIEW, json.dumps(requests), folder=scratch, environment=environment)
    return list(json.loads(texts))


def session(episode: Episode, user: str) -> dict[str, Any]:
    """The episode in warmstart's plain format."""
    calls = episode.calls()
    messages: list[dict[str, Any]] = [{"role": "user", "content": episode.task.prompt}]
    for number, call in enumerate(calls):
        call_id, function = f"call-{number}", {"name": call.tool, "arguments": json.dumps(call.arguments)}
        messages.append({"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": call.result, "is_error": call.is_error})
        if call.reply:
            messages.append({"role": "user", "content": call.reply})
    messages.append({"role": "assistant", "content": "Done."})
    return {
        "session_id": episode.name,
        "user": user,
        "project": _project(episode),
        "outcome": "success" if episode.arm == "flawed" or not episode.faults() else "failure",
        "at": calls[-1].at,
        "messages": messages,
    }


def _project(episode: Episode) -> str:
    workspace = episode.place.workspace
    return str(workspace) if workspace.exists() else episode.world


def _learning_episodes(root: Path, world: str) -> list[Episode]:
    episodes = [Episode(root, world, "learn", number + 1) for number in range(len(tasks_of(world, "learn")))]
    if unplayed := [episode.name for episode in episodes if not episode.calls()]:
        raise TrialError(f"Play these first: {', '.join(unplayed)}")
    return episodes


def _flawed_episodes(root: Path, world: str) -> list[Episode]:
    episodes = []
    for number, task in enumerate(tasks_of(world, "flawed"), 1):
        if not task.flawed:
            raise TrialError(f"{world} has no flawed solutions for the arm wrong")
        episodes.append(episode := Episode(root, world, "flawed", number))
        if not episode.calls():
            folders.make(episode)
            folders.play(episode, task.flawed(episode.place))
    return episodes
