"""Gets each event into the stream or, failing that, into the spool."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from warmstart.scrubbing import scrub, to_event
from warmstart.transcript import Transcript, TranscriptError
from warmstart.transport.connection import Command, Deadline, Server, UnavailableError
from warmstart.transport.parcels import parcels, unsent
from warmstart.transport.spool import Spool, write_whole
from warmstart_schemas.events import Event, SessionSettled
from warmstart_schemas.hashing import session_key
from warmstart_schemas.keys import VIEW_SECRET_PATTERNS, Keys
from warmstart_schemas.limits import MEGABYTE
from warmstart_schemas.wire import PACKED_FIELD, InvalidEventError, decode_event, encode_event

# Producers stop here, because a server at `maxmemory` refuses the jobs that would drain it.
FULL_SHARE = 0.85
_CURSOR_SECONDS = 3600  # well inside the shortest retention
_MEMORY_CHECK_SECONDS, _MEMORY_CHECK_BYTES = 1.0, MEGABYTE // 8

log = logging.getLogger("warmstart")


class Outbox:
    """Publishes to one namespace. Nothing here raises for a dead, stalled or full server."""

    def __init__(self, server: Server, keys: Keys, folder: Path) -> None:
        self._server = server
        self._keys = keys
        self._patterns_file = folder / "secret-patterns.json"
        self._patterns_json: bytes | None = None
        self._room_until, self._room_bytes = 0.0, 0
        self._warned = False
        self.spool = Spool(folder)

    def settle(self, transcript: Transcript, deadline: Deadline) -> None:
        """Publishes what is new in the transcript.

        The cursor lives on the server and moves with the event, so it cannot claim what a wiped server has lost.
        """
        at, key = time.time(), session_key(transcript.session_id or "")
        cursor_key = self._keys.sent(key)
        try:
            patterns, cursor = self._server.call(
                [("HGET", self._keys.view, VIEW_SECRET_PATTERNS), ("GETEX", cursor_key, "EX", _CURSOR_SECONDS)],
                deadline,
            )
        except UnavailableError as error:
            self.warn(error)
            self._spool_session(to_event(transcript, at, self._secret_patterns()), key, b"")
            return
        self._learn_patterns(patterns)
        event = to_event(transcript, at, self._secret_patterns())
        delta, marks = unsent(event, cursor or b"")
        advance: Command = (
            ("SET", cursor_key, marks, "EX", _CURSOR_SECONDS) if cursor is None else ("APPEND", cursor_key, marks)
        )
        try:
            self._add(_encoded(delta), deadline, advance)
        except UnavailableError as error:
            self.warn(error)
            self._spool_session(event, key, cursor or b"")
        else:
            self.flush(deadline)

    def publish(self, event: Event, deadline: Deadline) -> None:
        payloads = [encode_event(event)]
        try:
            self._add(payloads, deadline)
        except UnavailableError as error:
            self.warn(error)
            self.spool.keep(payloads)
        else:
            self.flush(deadline)

    def flush(self, deadline: Deadline) -> bool:
        """Sends spooled events for as long as the deadline allows. Returns whether none are left."""
        if not self.spool:
            return True
        try:
            until = time.monotonic() + deadline.left()  # a long spool must not hold up the agent, network or not
            self._check_room(0, deadline)
            self._learn_patterns(self._server.call([("HGET", self._keys.view, VIEW_SECRET_PATTERNS)], deadline)[0])
            for batch in self.spool.batches():
                began = time.monotonic()
                self._add([self._scrubbed_again(payload) for payload in batch.values()], deadline)
                self.spool.remove_batch(batch)
                # The next batch is twice the size, and one that runs out of time has to be sent again.
                if (now := time.monotonic()) + 3 * (now - began) > until:
                    break
        except (UnavailableError, TimeoutError):
            return False
        return not self.spool

    def warn(self, error: Exception) -> None:
        """Logs once for each outage."""
        if not self._warned:
            self._warned = True
            address = self._server.address
            remedy = " Run `warmstart up`, or set WARMSTART_URL." if address.embedded else ""
            log.warning("warmstart cannot use %r (%s). Events are spooled until it can.%s", address, error, remedy)

    def _add(self, payloads: Sequence[bytes], deadline: Deadline, with_them: Command | None = None) -> None:
        self._check_room(sum(map(len, payloads)), deadline)
        commands: list[Command] = [("XADD", self._keys.events, "*", PACKED_FIELD, payload) for payload in payloads]
        self._server.call([("MULTI",), *commands, with_them, ("EXEC",)] if with_them else commands, deadline)
        self._warned = False

    def _check_room(self, size: int, deadline: Deadline) -> None:
        self._room_bytes -= size
        if self._room_bytes > 0 and time.monotonic() < self._room_until:
            return
        memory: dict[bytes, Any] = {}
        with suppress(UnavailableError):  # some servers withhold INFO; if this one is down, the write will say so
            lines = self._server.call([("INFO", "memory")], deadline)[0].splitlines()
            memory = dict(line.partition(b":")[::2] for line in lines)
        if (limit := int(memory.get(b"maxmemory", 0))) and int(memory[b"used_memory"]) > FULL_SHARE * limit:
            raise UnavailableError("the server's memory is nearly full")
        self._room_until, self._room_bytes = time.monotonic() + _MEMORY_CHECK_SECONDS, _MEMORY_CHECK_BYTES

    def _spool_session(self, event: SessionSettled, key: str, sent: bytes) -> None:
        spooled = self.spool.cursor(key)
        delta, marks = unsent(event, sent + spooled)
        if self.spool.keep(_encoded(delta)):
            self.spool.save_cursor(key, spooled + marks)

    def _secret_patterns(self) -> tuple[str, ...]:
        """The namespace's own patterns, as last seen by any client on this machine."""
        try:
            return msgspec.json.decode(self._patterns_json or self._patterns_file.read_bytes(), type=tuple[str, ...])
        except (OSError, msgspec.DecodeError):
            return ()

    def _learn_patterns(self, patterns_json: bytes | None) -> None:
        patterns_json = patterns_json or b"[]"
        if patterns_json != self._patterns_json:
            self._patterns_json = patterns_json
            with suppress(OSError):
                if patterns_json == b"[]":
                    self._patterns_file.unlink(missing_ok=True)
                else:
                    write_whole(self._patterns_file, patterns_json)

    def _scrubbed_again(self, payload: bytes) -> bytes:
        """An event may have been spooled before this machine had seen the namespace's secret patterns."""
        if patterns := self._secret_patterns():
            with suppress(InvalidEventError):  # a damaged file goes as it is, to become a dead letter
                if isinstance(event := decode_event({PACKED_FIELD: payload}), SessionSettled):
                    return encode_event(scrub(event, patterns))
        return payload


def _encoded(event: SessionSettled) -> list[bytes]:
    try:
        return list(parcels(event))
    except InvalidEventError as error:
        raise TranscriptError(str(error)) from None
