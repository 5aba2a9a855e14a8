"""Gets events past a server or a proxy that refuses some of them, so that none holds up the rest."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from warmstart.transport.connection import HungUpError, RefusedError, TooLargeError
from warmstart.transport.event_pieces import halves
from warmstart.transport.spool import Spool
from warmstart_schemas.events import SessionSettled
from warmstart_schemas.hashing import stable_hash
from warmstart_schemas.wire import PACKED_FIELD, InvalidEventError, decode_event, encode_event

# Redis, and some proxies, hang up on a request that is too large. None of their limits is lower than this by default.
_LEAST_LIMIT_BYTES = 1_000_000


def send_in_parts(payloads: Sequence[bytes], send: Callable[[Sequence[bytes]], None], spool: Spool) -> None:
    """Halves a refused batch, and then an event that is too large. What is still refused is set aside.

    The server must just have taken an empty request, which shows that the fault is not the token's or the address's.
    """
    try:
        send(payloads)
        return
    except HungUpError:
        if sum(map(len, payloads)) < _LEAST_LIMIT_BYTES:
            raise
        refusal: RefusedError = TooLargeError("the connection was closed on a large request")
    except RefusedError as error:
        refusal = error
    event = settled_in(payloads[0]) if isinstance(refusal, TooLargeError) else None
    if middle := len(payloads) // 2:
        parts = [payloads[:middle], payloads[middle:]]
    elif event and (event.calls or event.user_turns):
        parts = [[encode_event(half)] for half in halves(event)]
        if len(parts) == 1:
            # Each later settle of the session offers this call again, at a new time.
            content = event.session_id, event.user, event.calls, event.user_turns
            spool.set_aside(payloads[0], _name(content), refusal)
    else:
        spool.set_aside(payloads[0], _name(payloads[0]), refusal)
        return
    for part in parts:
        send_in_parts(part, send, spool)


def settled_in(payload: bytes) -> SessionSettled | None:
    with suppress(InvalidEventError):  # a damaged file goes as it is, to become a dead letter
        if isinstance(event := decode_event({PACKED_FIELD: payload}), SessionSettled):
            return event
    return None


def _name(content: object) -> str:
    return stable_hash(msgspec.msgpack.encode(content).hex(), 20)
