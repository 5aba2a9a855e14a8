"""A client's requests as Redis commands. They are all that an agent's ACL user may run."""

import time
from collections.abc import Mapping, Sequence

from warmstart.transport.channel import PackedView, Progress, Tags, Views
from warmstart.transport.connection import Command, Deadline, Server, TooSlowError, UnavailableError
from warmstart_schemas.keys import VIEW_SECRET_PATTERNS, Keys, view_fields, view_top
from warmstart_schemas.limits import MEGABYTE
from warmstart_schemas.wire import PACKED_FIELD

# Producers stop here, because a server at `maxmemory` refuses the jobs that would drain it.
FULL_SHARE = 0.85
_CURSOR_SECONDS = 3600  # well inside the shortest retention
_MEMORY_CHECK_SECONDS, _MEMORY_CHECK_BYTES = 1.0, MEGABYTE // 8


class RedisChannel:
    """A `Channel` straight to Redis."""

    def __init__(self, server: Server, keys: Keys) -> None:
        self.address = server.address
        self._server = server
        self._keys = keys
        self._room_until, self._room_bytes = 0.0, 0

    def views(self, user_key: str | None, known_tags: Tags, deadline: Deadline) -> Views:
        wanted = [view_fields(None), view_fields(user_key)] if user_key else [view_fields(None)]
        # A view that the client lacks comes with its tag at once. Of the others, the tag says whether it is needed.
        asked = [fields[:1] if known else fields for fields, known in zip(wanted, known_tags, strict=False)]
        found = iter(self._read_view([field for fields in asked for field in fields], deadline))
        views = [PackedView(next(found), next(found) if fields[1:] else None) for fields in asked]
        if stale := [at for at, view in enumerate(views) if not view.body and view.tag not in (None, known_tags[at])]:
            # Each tag is read again with its body, since a new view may have come meanwhile.
            found = iter(self._read_view([field for at in stale for field in wanted[at]], deadline))
            for at in stale:
                views[at] = PackedView(next(found), next(found))
        return Views(*views)

    def top(self, task_type: str | None, deadline: Deadline) -> bytes | None:
        packed: bytes | None = self._server.call([("HGET", self._keys.view, view_top(task_type))], deadline)[0]
        return packed

    def progress(self, session_keys: Sequence[str], deadline: Deadline) -> Progress:
        reads = [("GETEX", self._keys.sent(key), "EX", _CURSOR_SECONDS) for key in session_keys]
        patterns, *cursors = self._server.call([("HGET", self._keys.view, VIEW_SECRET_PATTERNS), *reads], deadline)
        return Progress(patterns, {key: cursor for key, cursor in zip(session_keys, cursors, strict=True) if cursor})

    def publish(self, payloads: Sequence[bytes], marks: Mapping[str, bytes], deadline: Deadline) -> None:
        self._check_room(sum(map(len, payloads)), deadline)
        commands: list[Command] = [("XADD", self._keys.events, "*", PACKED_FIELD, payload) for payload in payloads]
        for key, added in marks.items():
            cursor = self._keys.sent(key)
            commands += ("SET", cursor, b"", "NX", "EX", _CURSOR_SECONDS), ("APPEND", cursor, added)
        self._server.call([("MULTI",), *commands, ("EXEC",)] if marks else commands, deadline)

    def close(self) -> None:
        self._server.close()

    def _read_view(self, fields: Sequence[str], deadline: Deadline) -> list[bytes | None]:
        found: list[bytes | None] = self._server.call([("HMGET", self._keys.view, *fields)], deadline)[0]
        return found

    def _check_room(self, size: int, deadline: Deadline) -> None:
        self._room_bytes -= size
        if self._room_bytes > 0 and time.monotonic() < self._room_until:
            return
        try:
            lines = self._server.call([("INFO", "memory")], deadline)[0].splitlines()
        except TooSlowError:
            raise
        except UnavailableError:  # some servers withhold INFO; if this one is down, the write will say so
            lines = []
        memory = dict(line.partition(b":")[::2] for line in lines)
        if (limit := int(memory.get(b"maxmemory", 0))) and int(memory[b"used_memory"]) > FULL_SHARE * limit:
            raise UnavailableError("the server's memory is nearly full")
        self._room_until, self._room_bytes = time.monotonic() + _MEMORY_CHECK_SECONDS, _MEMORY_CHECK_BYTES
