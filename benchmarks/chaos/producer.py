"""An agent that follows a script and can be killed at any point: `python -m benchmarks.chaos.producer ...`."""

import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import msgspec

from benchmarks.workload import read_transcripts, varied
from warmstart import Client
from warmstart.transcript import Transcript
from warmstart_schemas.events import Call

# Events carry the script's own times, so that runs can be compared. They lie in the past, since a worker dates an
# event from the future by its arrival.
_AN_HOUR_AGO = int(time.time()) - 3600


class Script(msgspec.Struct, frozen=True):
    """What one producer publishes. With `turns`, sessions settle as they grow and report their outcomes late."""

    seed: int
    sessions: int
    turns: bool = True
    pause: float = 0.0
    padding: int = 0
    """Bytes that do not compress, added to each session as a last user turn."""
    large_calls: int = 0
    """How many calls to add to each session, of about 13 KB each once compressed."""
    began: int = _AN_HOUR_AGO


def steps(script: Script) -> Iterator[Transcript | tuple[str, str]]:
    """Sessions to settle, and outcomes to report."""
    chance = random.Random(script.seed)
    for session in varied(read_transcripts(), script.sessions, script.seed):
        if script.padding:
            session.user_turns.append(" ".join(map(str, chance.randbytes(script.padding))))
        for number in range(script.large_calls):
            parts = {str(part): " ".join(map(str, chance.randbytes(2000))) for part in range(5)}
            session.calls.append(Call(f"large-{number}", "write_table", parts, "ok"))
        if not script.turns:
            yield session
            continue
        for calls in sorted(chance.sample(range(len(session.calls) + 1), min(2, len(session.calls)))):
            yield msgspec.structs.replace(session, calls=session.calls[:calls], outcome=None)
        yield msgspec.structs.replace(session, outcome=None)
        yield session.session_id or "", session.outcome or "unknown"


def follow(script: Script, url: str, progress: Path | None = None, deadline: float = 30) -> None:
    """Takes up the script after the last step that `progress` records, and repeats some steps outright."""
    client = Client(url, deadline=deadline)
    done = progress.stat().st_size if progress and progress.exists() else 0
    for number, step in enumerate(steps(script)):
        if number < done:
            continue
        with mock.patch("time.time", return_value=script.began + script.seed % 100 + number / 10):
            for _ in range(2 if progress and number % 5 == 0 else 1):
                if isinstance(step, Transcript):
                    client.settle(step.session_id or "", step)
                else:
                    client.report(*step)
        if progress:
            with progress.open("ab") as marks:
                marks.write(b".")
            time.sleep(script.pause)
    if client.dropped:
        raise SystemExit(f"dropped {client.dropped} events")


if __name__ == "__main__":
    follow(msgspec.json.decode(sys.argv[1], type=Script), sys.argv[2], Path(sys.argv[3]), deadline=0.25)
