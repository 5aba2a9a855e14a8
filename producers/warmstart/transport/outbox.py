"""Gets each event into the stream or, failing that, into the spool."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from warmstart import outgoing
from warmstart.files import write_whole
from warmstart.transcript import Transcript, TranscriptError
from warmstart.transport.channel import Channel
from warmstart.transport.connection import Deadline, HungUpError, RefusedError, TooSlowError, UnavailableError
from warmstart.transport.event_pieces import encoded_pieces, unsent
from warmstart.transport.refusals import send_in_parts, settled_in
from warmstart.transport.spool import Spool, log
from warmstart_schemas.events import Event, SessionSettled
from warmstart_schemas.hashing import session_key
from warmstart_schemas.wire import InvalidEventError, encode_event


class DeferredError(TooSlowError):
    """The request was not tried, because it will be made in the background. Nothing is amiss."""


class Outlook(msgspec.Struct):
    """What a publisher that makes its own payloads must know first."""

    begun: set[str]
    """The keys of the sessions that have a cursor, on the server or in the spool."""
    secret_patterns: tuple[str, ...]
    is_reachable: bool


class Outbox:
    """Publishes to one namespace. Nothing here raises for a dead, stalled or full server."""

    def __init__(self, channel: Channel, folder: Path, on_slow: Callable[[], None] = lambda: None) -> None:
        """`on_slow` is called when events are left in the spool for lack of time."""
        self._on_slow = on_slow
        self._channel = channel
        self._patterns_file = folder / "secret-patterns.json"
        self._patterns_json: bytes | None = None
        self._warned = False
        self.spool = Spool(folder)

    def settle(self, transcript: Transcript, deadline: Deadline) -> None:
        """Publishes what is new in the transcript.

        The cursor lives on the server and moves with the event, so it cannot claim what a wiped server has lost.
        """
        at, key = time.time(), session_key(transcript.session_id or "")
        try:
            cursor, outage = self._cursors([key], deadline).get(key, b""), None
        except UnavailableError as error:
            cursor, outage = b"", error
        spooled = self.spool.cursor(key) if self.spool else b""
        delta, marks = unsent(outgoing.to_event(transcript, at, self._secret_patterns()), cursor + spooled)
        if outage:
            self.hold(_encoded(delta), {key: marks})
            self._left_waiting(outage, deadline)
        elif spooled:
            # Were it to overtake the session's spooled events, their calls would be dated by this one.
            self.hold(_encoded(delta), {key: marks})
            self.flush(deadline)
        else:
            self.deliver(_encoded(delta), {key: marks}, deadline)

    def publish(self, event: Event, deadline: Deadline) -> None:
        self.deliver([encode_event(event)], {}, deadline)

    def outlook(self, session_keys: Sequence[str], deadline: Deadline) -> Outlook:
        """With the server away, it is only what this machine knows."""
        try:
            cursors, is_reachable = self._cursors(session_keys, deadline), True
        except UnavailableError as error:
            self.warn(error)
            cursors, is_reachable = {}, False
        spooled = filter(self.spool.cursor, session_keys) if self.spool else ()
        return Outlook({*cursors, *spooled}, self._secret_patterns(), is_reachable)

    def deliver(self, payloads: Sequence[bytes], marks: Mapping[str, bytes], deadline: Deadline) -> bool:
        """Sends encoded events with their sessions' marks, or else holds them. Returns whether either worked."""
        try:
            self._send(payloads, marks, deadline)
        except UnavailableError as error:
            is_held = self.hold(payloads, marks)
            self._left_waiting(error, deadline)
            return is_held
        self.flush(deadline)
        return True

    def hold(self, payloads: Sequence[bytes], marks: Mapping[str, bytes]) -> bool:
        """Spools them without trying the server. Returns whether the spool took them."""
        if not self.spool.keep(payloads):
            return False
        for key, mark in marks.items():
            self.spool.save_cursor(key, self.spool.cursor(key) + mark)
        return True

    def flush(self, deadline: Deadline) -> None:
        """Sends spooled events for as long as the deadline allows."""
        try:
            self._send_spool(deadline)
        except TooSlowError:
            self._on_slow()
        except (UnavailableError, TimeoutError):
            pass

    def drain(self, seconds: float) -> None:
        """Also sends what is spooled meanwhile. Unlike the other methods, it raises UnavailableError."""
        until = time.monotonic() + seconds
        with suppress(TimeoutError):
            while self._send_spool(Deadline(until - time.monotonic())):
                pass

    def warn(self, error: Exception) -> None:
        """Logs once for each outage."""
        if not self._warned and not isinstance(error, DeferredError):
            self._warned = True
            address = self._channel.address
            remedy = " Run `warmstart up`, or set WARMSTART_URL." if address.embedded else ""
            log().warning("warmstart cannot use %r (%s). Events are spooled until it can.%s", address, error, remedy)

    def _left_waiting(self, error: UnavailableError, deadline: Deadline) -> None:
        if isinstance(error, RefusedError | HungUpError):  # it may be no outage, and sending the spool will tell
            self.flush(deadline)
            if not self.spool:
                return
        self.warn(error)
        if isinstance(error, TooSlowError):
            self._on_slow()

    def _cursors(self, session_keys: Sequence[str], deadline: Deadline) -> dict[str, bytes]:
        patterns, cursors = self._channel.progress(session_keys, deadline)
        self._learn_patterns(patterns)
        return cursors

    def _send(self, payloads: Sequence[bytes], marks: Mapping[str, bytes], deadline: Deadline) -> None:
        self._channel.publish(payloads, marks, deadline)
        if payloads:
            self._warned = False

    def _send_spool(self, deadline: Deadline) -> bool:
        """Returns whether the spool lost any event."""
        if not self.spool:
            return False
        until = time.monotonic() + deadline.left()  # a long spool must not hold up the agent, network or not
        self._send([], {}, deadline)  # the spool is left alone unless the server has room
        shrunk = False
        for batch in self.spool.batches():
            began = time.monotonic()
            send_in_parts(list(batch.values()), lambda part: self._send_batch(part, deadline), self.spool)
            shrunk |= self.spool.remove_batch(batch)
            # The next batch is twice the size, and one that runs out of time has to be sent again.
            if (now := time.monotonic()) + 3 * (now - began) > until:
                break
        return shrunk

    def _send_batch(self, payloads: Iterable[bytes], deadline: Deadline) -> None:
        """Leaves out the calls that the server has: a request that ran out of time may have arrived after all."""
        spooled = [(payload, settled_in(payload)) for payload in payloads]
        keys = list({session_key(event.session_id) for _, event in spooled if event})
        cursors = self._cursors(keys, deadline) if keys else {}
        patterns, marks, sending = self._secret_patterns(), dict.fromkeys(keys, b""), []
        for payload, event in spooled:
            if event:
                key = session_key(event.session_id)
                # It may have been spooled before this machine had seen the namespace's secret patterns.
                scrubbed = outgoing.scrub(event, patterns) if patterns else event
                delta, added = unsent(scrubbed, cursors.get(key, b"") + marks[key])
                marks[key] += added
            sending += _encoded(delta) if event else [payload]
        self._send(sending, marks, deadline)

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


def _encoded(event: SessionSettled) -> list[bytes]:
    try:
        return list(encoded_pieces(event))
    except InvalidEventError as error:
        raise TranscriptError(str(error)) from None
