"""Times `warmstart hook` as a host runs it: a new process for each event, against a real server.

Run from the repository's root: python -m benchmarks.hook_latency [--runs N] [--calls N...] [--imports]
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from tests.hosts.namespace import ERROR, Namespace, lesson
from tests.servers import RedisServer
from warmstart.hosts.projects import project_namespace

HOOK = ["-P", "-m", "warmstart.hosts", "hook", "claude-code"]
_BASELINE = "import json, socket"
_OUTPUT = "".join(f"src/module_{number}.py:{number}: def handle_{number}(request, options):\n" for number in range(36))


def rows(session_id: str, calls: int) -> Iterator[dict[str, Any]]:
    """A Claude Code session with 2 KB of output for each call, and as much again in rows that are not read."""

    def row(role: str, content: Any) -> dict[str, Any]:
        return {"type": role, "sessionId": session_id, "message": {"role": role, "content": content}}

    yield row("user", "Find the handlers.")
    for number in range(calls):
        call = {"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": f"grep -rn h{number} src"}}
        yield row("assistant", [call])
        yield row("user", [{"type": "tool_result", "tool_use_id": call["id"], "content": f"{number}\n{_OUTPUT}"}])
        yield {"type": "attachment", "attachment": _OUTPUT}


def events(folder: Path, session_id: str, sizes: Sequence[int] = ()) -> Iterator[tuple[str, dict[str, Any]]]:
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": session_id, "prompt": "Find the handlers."}
    prompt["cwd"] = str(folder)
    yield "first prompt", prompt
    yield "later prompt", prompt
    yield "failed call", prompt | {"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "error": ERROR}
    output = {"stdout": _OUTPUT, "stderr": "", "interrupted": False}
    yield "call that worked", prompt | {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_response": output}
    for calls in sizes:
        path = folder / "session.jsonl"
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows(f"{session_id}-{calls}", calls)))
        yield f"stop, {calls:,} calls", prompt | {"hook_event_name": "Stop", "transcript_path": str(path)}


def timed(arguments: list[str], event: dict[str, Any]) -> tuple[float, float]:
    """Milliseconds on the clock and of CPU."""
    used, began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], input=json.dumps(event), text=True, capture_output=True)
    if done.stderr:
        raise RuntimeError(done.stderr)
    return 1000 * (time.perf_counter() - began), 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used)


def print_imports(event: dict[str, Any]) -> None:
    command = [sys.executable, "-X", "importtime", *HOOK]
    report = subprocess.run(command, input=json.dumps(event), text=True, capture_output=True).stderr
    costs: Counter[str] = Counter()
    for line in report.splitlines()[1:]:
        own, _, name = (part.strip() for part in line.removeprefix("import time:").split("|"))
        costs[".".join(name.split(".")[: 2 if name.startswith("warmstart.") else 1])] += int(own)
    print(f"\nImports of a first prompt, {costs.total() / 1000:.0f} ms in all:")
    for name, microseconds in costs.most_common(12):
        print(f"{name:26}{microseconds / 1000:6.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--calls", type=int, nargs="*", default=[30, 300, 3000], help="the sizes of stopped sessions")
    parser.add_argument("--imports", action="store_true", help="also list the costliest imports")
    options = parser.parse_args()
    times: dict[str, list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as name, RedisServer(folder := Path(name)) as server:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.pop("WARMSTART_NAMESPACE", None)
        os.environ.update(WARMSTART_URL=server.url, WARMSTART_HOME=name, WARMSTART_HOLDOUT="0")
        (folder / ".git").mkdir()
        (folder / ".git" / "config").write_text('[remote "origin"]\nurl = git@git.example:team/shop\n')
        Namespace(server.url, project_namespace(folder)).serve(*(lesson("Bash", number) for number in range(100)))
        for _ in range(options.runs):
            times.setdefault(_BASELINE, []).append(timed(["-c", _BASELINE], {}))
            for label, event in events(folder, str(uuid4()), options.calls):
                times.setdefault(label, []).append(timed(HOOK, event))
        print(f"{'ms':20}{'median':>8}{'worst':>8}{'CPU':>8}{'ratio':>8}")
        baseline = statistics.median(cpu for _, cpu in times[_BASELINE])
        for label, samples in times.items():
            clock, cpu = zip(*samples, strict=True)
            used = statistics.median(cpu)
            print(f"{label:20}{statistics.median(clock):8.0f}{max(clock):8.0f}{used:8.0f}{used / baseline:8.1f}")
        if options.imports:
            print_imports(next(events(folder, str(uuid4())))[1])


if __name__ == "__main__":
    main()
