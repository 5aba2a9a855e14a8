"""Every operation of every interface, in a small namespace and a large one, each beside its interface's baseline."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

from benchmarks.speed import interfaces_of_agents as agents
from benchmarks.speed import interfaces_of_people as people
from benchmarks.speed.bench import encoded, fresh_server, pipeline, publish_all, wait_for_sessions
from benchmarks.speed.interfaces_site import BASELINE, Site, Times
from benchmarks.workload import varied
from tests.pipeline.harness import spawn
from tests.servers import free_port, wait_until
from tests.sessions import chat
from warmstart.transcript import Transcript
from warmstart_schemas.keys import HEARTBEATS

_SMALL = 40
_SESSIONS_OF_A_USER = 10
_SHORT_CALLS, _LONG_CALLS = 10, 1000
_AT_ONCE = 5000
_INTERFACES = {
    "Python": (agents.python, "a bare GET"),
    "HTTP": (agents.http, "GET /livez"),
    "TypeScript": (agents.typescript, "a fetch of /livez"),
    "MCP": (agents.mcp, "a ping"),
    "Dashboard": (people.dashboard, "GET /livez"),
    "CLI": (people.cli, "python -c pass"),
}


def interfaces(originals: Sequence[Transcript], sessions: int) -> None:
    found: dict[str, list[Times]] = {name: [] for name in _INTERFACES}
    with tempfile.TemporaryDirectory() as bytecode, patch.dict(os.environ):
        # An installed program does not compile itself at every start.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ |= {"PYTHONPYCACHEPREFIX": bytecode, "WARMSTART_DEADLINE": "60", "WARMSTART_HOLDOUT": "0"}
        for size in (_SMALL, sessions):
            with _site([one for one in originals if one.user_turns], size) as site:
                for name, (measure, _) in _INTERFACES.items():
                    found[name].append(measure(site))
    print(f"Each cell: the time with {_SMALL} / with {sessions:,} sessions, as multiples of its column's baseline.")
    print(f"Short and long sessions have {_SHORT_CALLS} and {_LONG_CALLS:,} calls. Files hold {people.FILE_SIZES}.")
    _print_table({name: both for name, both in found.items() if all(both)})


def _print_table(found: dict[str, list[Times]]) -> None:
    def cell(operation: str, both: list[Times]) -> str:
        if operation == BASELINE:
            return " / ".join(f"{times[BASELINE] * 1e3:.3g}" for times in both)
        ratios = (times[operation] / times[BASELINE] for times in both if operation in times)
        return " / ".join(f"{ratio:,.{int(ratio < 10)}f}" for ratio in ratios)

    rows = [["", *found], ["baseline", *(_INTERFACES[name][1] for name in found)]]
    for operation in dict.fromkeys(operation for small, _ in found.values() for operation in small):
        rows.append([operation, *(cell(operation, both) for both in found.values())])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ", flush=True)


@contextmanager
def _site(originals: Sequence[Transcript], size: int) -> Iterator[Site]:
    """Once loaded it has no workers, so that a command pays for all that it causes, and nothing else takes a core."""
    workload, asked = varied(originals, size, seed=7, users=size // _SESSIONS_OF_A_USER), []
    with fresh_server() as (server, space), tempfile.TemporaryDirectory() as folder:
        with pipeline(server, workers=2):
            while some := list(islice(workload, _AT_ONCE)):
                asked += ((one.session_id, one.user, one.user_turns[0]) for one in some)
                publish_all(space, encoded(some))
                wait_for_sessions(space, len(asked))
        space.server.delete(HEARTBEATS)  # they were killed, and so could not sign off
        calls = [(call.tool, call.arguments, call.result) for one in originals for call in one.calls]
        failed = [call for one in originals for call in one.calls if call.flag == "failed" and call.result]
        web = spawn("serve", "--url", server.url, "--port", port := free_port())
        try:
            site = Site(
                space=space,
                url=server.url,
                port=port,
                folder=Path(folder),
                originals=originals,
                sessions=asked,
                errors=[(call.tool, call.result) for call in failed] or [("bash", "pytest: command not found")],
                short=chat(*calls[:_SHORT_CALLS]),
                long=chat(*islice(cycle(calls), _LONG_CALLS)),
            )
            wait_until(site.is_up, 120)
            yield site
        finally:
            web.kill()
            web.wait()
