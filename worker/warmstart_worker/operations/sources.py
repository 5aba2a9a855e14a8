"""Reads whatever a command was given: transcripts of any format, exports, folders and pipes."""

import os
import shutil
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import msgspec

from warmstart.arguments import host_name
from warmstart.formats import read_file, walk
from warmstart.outgoing import to_event
from warmstart.transcript import Problem, Transcript, TranscriptError
from warmstart_schemas.events import Event, SessionSettled
from warmstart_schemas.settings import Settings
from warmstart_schemas.wire import InvalidEventError
from warmstart_worker.operations.exports import Exported, is_export, read_export
from warmstart_worker.pipeline.ingest import clean

_events: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


class Found(NamedTuple):
    """A transcript, or one line of an export, and where it was read."""

    item: Transcript | Exported
    file: Path
    line: int | None
    dated: bool = True
    """Whether its time is its own, rather than its file's."""

    def problem(self, cause: Exception) -> Problem:
        return Problem(self.file, self.line, str(cause))

    def scrubbed(self, settings: Settings) -> Exported | Problem:
        """What may be published: a transcript becomes its settled event."""
        try:
            if isinstance(self.item, Transcript):
                return to_event(self.item, self.item.at or 0.0, settings.secret_patterns)
            return clean(self.item, settings) if isinstance(self.item, Event) else self.item
        except (TranscriptError, InvalidEventError) as error:
            return self.problem(error)


class Namesakes:
    """Two hosts may give unrelated sessions one id. The first keeps it, and the other's becomes `HOST:ID`."""

    def __init__(self, stored_host: Callable[[str], str | None] = lambda _: None) -> None:
        self._stored_host = stored_host
        self._hosts: dict[str, str] = {}

    def part(self, item: Transcript | Exported) -> None:
        if isinstance(item, Transcript) and item.host and item.session_id:
            item.session_id = self._own(item.session_id, host_name(item.host))
            item.parent_id = item.parent_id and self._own(item.parent_id, host_name(item.host))

    def _own(self, session_id: str, host: str) -> str:
        apart = f"{host}:{session_id}"
        if session_id not in self._hosts:
            # Once parted, a session stays so, even when its namesake has gone.
            first = self._stored_host(session_id) or ("" if self._stored_host(apart) else host)
            self._hosts[session_id] = first
        return session_id if self._hosts[session_id] == host else apart


class Sources:
    """The files under some paths. `-` is standard input."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._named = set(paths)
        self.files = list(dict.fromkeys(walk(paths)))
        self.passed_over: list[Path] = []
        """Files found in a folder that turned out not to be transcripts."""

    def total_bytes(self) -> int:
        total = 0
        for file in self.files:
            with suppress(OSError):
                total += file.stat().st_size
        return total

    def read(self, progress: Callable[[int], None] = lambda _: None) -> Iterator[Found | Problem]:
        for file in self.files:
            for found in _read_pipe(file, progress) if _is_pipe(file) else _read(file, progress):
                if isinstance(found, Problem) and found.stray and file not in self._named:
                    self.passed_over.append(file)
                else:
                    yield found

    def sessions(self, settings: Settings) -> Iterator[list[Event] | Problem]:
        """The scrubbed events of each settled session of each file. They wait on disk until the file has been read."""
        namesakes = Namesakes()
        for _, of_file in groupby(self.read(), lambda found: found.path if isinstance(found, Problem) else found.file):
            places: dict[str, list[tuple[int, int]]] = defaultdict(list)
            with tempfile.TemporaryFile() as store:
                for found in of_file:
                    if isinstance(found, Found):
                        namesakes.part(found.item)
                    item = found if isinstance(found, Problem) else found.scrubbed(settings)
                    if isinstance(item, Problem):
                        yield item
                    elif isinstance(item, Event):
                        places[item.session_id].append((store.tell(), store.write(msgspec.json.encode(item))))
                store.flush()
                for spans in places.values():
                    events = [_events.decode(os.pread(store.fileno(), size, start)) for start, size in spans]
                    if any(isinstance(event, SessionSettled) for event in events):
                        yield events


def _is_pipe(file: Path) -> bool:
    return str(file) == "-" or file.is_fifo()


def _read_pipe(pipe: Path, progress: Callable[[int], None]) -> Iterator[Found | Problem]:
    """Recognising a format takes a first look, and a pipe can be read only once."""
    with tempfile.NamedTemporaryFile() as copy, sys.stdin.buffer if str(pipe) == "-" else pipe.open("rb") as stream:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        for found in _read(Path(copy.name), progress):
            yield found._replace(file=pipe) if isinstance(found, Found) else msgspec.structs.replace(found, path=pipe)


def _read(file: Path, progress: Callable[[int], None]) -> Iterator[Found | Problem]:
    if is_export(file):
        for line, item in read_export(file, progress):
            yield item if isinstance(item, Problem) else Found(item, file, line)
        return
    versions: Counter[str | None] = Counter()
    for found in read_file(file, progress):
        if isinstance(found, Problem):
            yield found
            continue
        # The file's time, not the present: learning it again must not make it newer than what was said since.
        # A session that comes up again in a file has grown, so it is a little later.
        dated = bool(found.at)
        at = min(found.at or file.stat().st_mtime, time.time())
        found.at = max(0.0, at) + versions[found.session_id] / 1000
        versions[found.session_id] += 1
        number = (found.origin or "").removeprefix(f"{file}:")
        yield Found(found, file, int(number) if number.isdecimal() else None, dated)
