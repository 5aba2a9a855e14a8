import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.speed import breadth, calls
from benchmarks.speed.bench import Report
from benchmarks.speed.growth import growth
from benchmarks.speed.interfaces import interfaces
from benchmarks.speed.long_lines import long_lines
from benchmarks.speed.long_sessions import long_sessions
from benchmarks.speed.memory import memory
from benchmarks.speed.scale import scale
from benchmarks.speed.throughput import throughput
from benchmarks.speed.users import users
from benchmarks.workload import read_transcripts
from tests.sessions import chat
from warmstart.transcript import Transcript
from warmstart_worker.demo import SAMPLES
from warmstart_worker.logs import configure_logs
from warmstart_worker.operations.sources import Sources

_PARTS = (
    "throughput",
    "top",
    "settle",
    "serving",
    "memory",
    "long-lines",
    "long-sessions",
    "idle",
    "coverage",
    "users",
    "interfaces",
    "scale",
    "growth",
)


def conversations(paths: Sequence[Path], originals: Sequence[Transcript]) -> list[list[Any]]:
    """The plain files' own messages or, for other formats, their calls as OpenAI chat."""
    lines = (line for file in Sources(paths).files for line in file.read_bytes().splitlines())
    plain = [
        json.loads(line)["messages"] for line in lines if line.startswith(b'{"session_id"') and b'"messages"' in line
    ]
    return plain or [chat(*((call.tool, call.arguments, call.result) for call in one.calls)) for one in originals]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description="Measure speed and memory (Linux).")
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="transcripts; default: the bundled samples")
    parser.add_argument("--only", action="append", choices=_PARTS, help="may be repeated")
    parser.add_argument("--sessions", type=int, default=100_000, help="the size of the users, scale and growth runs")
    parser.add_argument(
        "--against", type=Path, metavar="PROGRAM", help="another release's `warmstart`, to compare with"
    )
    options = parser.parse_args()
    paths = options.paths or [SAMPLES]
    if not (originals := read_transcripts(paths)):
        parser.error("no sessions were found there")
    configure_logs("ERROR")
    report = Report()
    parts: dict[str, Callable[[], None]] = {
        "throughput": lambda: throughput(report, originals, options.against),
        "top": lambda: calls.top(report, originals),
        "settle": lambda: calls.settle(report, conversations(paths, originals)),
        "serving": lambda: calls.first_serving(report),
        "memory": lambda: memory(report, paths),
        "long-lines": lambda: long_lines(report),
        "long-sessions": lambda: long_sessions(report, originals),
        "idle": lambda: breadth.idle_namespaces(report),
        "coverage": lambda: breadth.coverage(report),
        "users": lambda: users(report, originals, options.sessions),
        "interfaces": lambda: interfaces(originals, options.sessions),
        "scale": lambda: scale(report, originals, options.sessions),
        "growth": lambda: growth(report, originals, options.sessions, Path(home, "archive")),
    }
    print(
        f"{len(originals):,} sessions with {sum(len(one.calls) for one in originals):,} calls; {os.cpu_count()} cores"
    )
    with tempfile.TemporaryDirectory() as home:
        os.environ["WARMSTART_HOME"] = home
        for part in options.only or _PARTS:
            parts[part]()
    return int(report.missed > 0)


sys.exit(main())
