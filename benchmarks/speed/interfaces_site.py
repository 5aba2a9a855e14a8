"""What the timings of every interface share: a loaded server, and the requests to make of it."""

import json
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.speed.bench import seconds
from warmstart.transcript import Transcript
from warmstart_schemas.keys import GROUP
from warmstart_worker.index.namespace import Namespace

Times = dict[str, float]
"""Seconds, by operation."""

BASELINE = "  which takes, in ms"
SECONDS_EACH, FEWEST_RUNS, MOST_RUNS = 0.3, 3, 300


@dataclass
class Site:
    """`sessions` are the id, user and prompt of each that was learnt. `errors` are failed calls' tools and results."""

    space: Namespace
    url: str
    port: int
    folder: Path
    originals: Sequence[Transcript]
    sessions: list[tuple[str, str, str]]
    errors: list[tuple[str, str]]
    short: list[Any]
    long: list[Any]

    def requests(self, seed: str) -> list[dict[str, str]]:
        """Users come at random, so their views are rarely cached. Each repeats an earlier prompt."""
        chance = random.Random(seed)
        pairs = zip(chance.choices(self.sessions, k=MOST_RUNS), chance.choices(self.errors, k=MOST_RUNS), strict=True)
        return [
            {"id": f"{seed}-{number}", "user": user, "prompt": prompt, "tool": tool, "error": error}
            for number, ((_, user, prompt), (tool, error)) in enumerate(pairs)
        ]

    def is_up(self) -> bool:
        with suppress(OSError), self.connection() as ask:
            return bool(ask("/healthz"))
        return False

    @contextmanager
    def connection(self) -> Iterator[Callable[..., bytes]]:
        """A function that gets a path, or posts a body to it. A light client leaves the server's own time in view."""

        def ask(path: str, body: Any = None, media_type: str = "application/json") -> bytes:
            sent = body if isinstance(body, str | None) else json.dumps(body)
            link.request("GET" if body is None else "POST", path, sent, {"Content-Type": media_type})
            answer = link.getresponse()
            assert answer.status < 400, (path, answer.read())
            return answer.read()

        with closing(HTTPConnection("127.0.0.1", self.port)) as link:
            yield ask

    def discard_events(self) -> None:
        """Those of a timing, so that the next one meets no backlog."""
        while entries := self.space.events.take_new(1000):
            ids = [entry.id for entry in entries]
            self.space.server.xack(self.space.keys.events, GROUP, *ids)
            self.space.server.xdel(self.space.keys.events, *ids)


def typical(action: Callable[[dict[str, str]], object], requests: Sequence[dict[str, str]]) -> float:
    """The median time, over as many requests as there is time for."""
    times, until = list[float](), time.perf_counter() + SECONDS_EACH
    for request in requests:
        times.append(seconds(action, request))
        if len(times) >= FEWEST_RUNS and time.perf_counter() > until:
            break
    return median(times)
