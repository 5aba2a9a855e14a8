"""A namespace as JSONL: its control events, its log, and the digests of sessions older than the log."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import get_args

import msgspec

from warmstart.transcript import Problem
from warmstart_schemas.control import ControlEvent, SettingsChanged
from warmstart_schemas.digests import Digest
from warmstart_schemas.events import Event, SessionSettled
from warmstart_schemas.hashing import session_key, user_key
from warmstart_schemas.limits import MAX_EVENT_BYTES, MEGABYTE
from warmstart_schemas.wire import InvalidEventError, cause_of, decode_event, repaired_json
from warmstart_worker.index.event_log import in_any
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.operations.settings import check_patterns
from warmstart_worker.pipeline.ingest import Arrival, clean
from warmstart_worker.pipeline.rebuild import outlives_log
from warmstart_worker.voting.policy import Policy

Exported = Event | ControlEvent | Digest

_TAGS = frozenset(kind.__struct_config__.tag for kind in get_args(Exported))
_LINES_SNIFFED = 5
_exported: msgspec.json.Decoder[Exported] = msgspec.json.Decoder(Exported)


class _Tagged(msgspec.Struct):
    type: str


def export_lines(space: Namespace) -> Iterator[bytes]:
    policy = space.policy()
    erased = policy.forgotten_sessions - Sessions(space).digests(policy.reusable_ids).keys()
    for item in _contents(space, policy):
        if not is_forgotten(item, policy, erased):  # it may be in the backlog still, on its way to being erased
            yield msgspec.json.encode(item) + b"\n"


def _contents(space: Namespace, policy: Policy) -> Iterator[Exported]:
    yield from (event for _, event in space.control_events())
    for page in space.events.pages(last=space.events.last_id() or "+"):
        for entry in page:
            with suppress(InvalidEventError):
                yield Arrival(entry.id, clean(decode_event(entry.fields), policy.settings)).timed
    # Last, so that they also stand for anything trimmed while the log was being read.
    first_logged, damaged = space.events.first_id(), space.events.damaged()
    for records in Sessions(space).pages():
        yield from (
            one.digest for one in records.values() if outlives_log(one, first_logged) or in_any(damaged, one.entries)
        )


def is_forgotten(item: Exported, policy: Policy, erased: set[str]) -> bool:
    """`erased` are the forgotten ids that no other user has a session under."""
    if isinstance(item, SessionSettled):
        user = item.user and user_key(item.user)
        return any(policy.forgets(session_key(one), user) for one in (item.session_id, item.parent_id) if one)
    if isinstance(item, Digest):
        return any(policy.forgets(session_key(item.session_id), user) for user in item.users or (None,))
    return session_key(item.session_id) in erased if isinstance(item, Event) else policy.has_lost(item)


def is_export(file: Path) -> bool:
    """Whether one of its first lines is one of warmstart's own events."""
    with suppress(OSError):
        for line in islice(filter(bytes.strip, _lines(file)), _LINES_SNIFFED):
            with suppress(InvalidEventError, msgspec.MsgspecError):
                if b'"version"' in line and msgspec.json.decode(repaired_json(line), type=_Tagged).type in _TAGS:
                    return True
    return False


def read_export(file: Path, progress: Callable[[int], None]) -> Iterator[tuple[int, Exported | Problem]]:
    """Each line's number, with what it holds or why it cannot be read."""
    for number, line in enumerate(_lines(file), 1):
        progress(len(line))
        if line.strip():
            yield number, _decoded(file, number, line)


def _lines(file: Path) -> Iterator[bytes]:
    """Of an overlong line, just enough for it to be refused."""
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        while line := stream.readline(MAX_EVENT_BYTES + 1):
            yield line.encode()
            while line and not line.endswith("\n"):
                line = stream.readline(MEGABYTE)


def _decoded(file: Path, number: int, line: bytes) -> Exported | Problem:
    try:
        item = _exported.decode(repaired_json(line))
        if isinstance(item, SettingsChanged):
            check_patterns(item.settings)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        return Problem(file, number, cause_of(error))
    return item
