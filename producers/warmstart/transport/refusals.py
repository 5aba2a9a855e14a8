"""Gets events past a server or a proxy that refuses some of them, so that none holds up the rest."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from warmstart.transport.connection import HungUpError, RefusedError, TooLargeError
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
    if middle := len(payloads) // 2:
        parts = [payloads[:middle], payloads[middle:]]
    elif isinstance(refusal, TooLargeError) and (event := settled_in(payloads[0])) and _items(event):
        if _items(event) == 1:
            # Each later settle of the session offers this call again, at a new time.
            content = event.session_id, event.user, event.calls, event.user_turns
            spool.set_aside(payloads[0], _name(content), refusal)
        parts = [[encode_event(part)] for part in _smaller(event)]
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


def _smaller(event: SessionSettled) -> list[SessionSettled]:
    """Two events whose union is this one. Of a single call or turn, only the session's status and the like are left."""
    calls, turns, positions = event.calls, event.user_turns, event.turn_positions
    bare = replace(event, calls=(), user_turns=(), turn_positions=())
    if _items(event) == 1:
        return [bare]
    if calls and turns:
        return [replace(event, calls=()), replace(bare, calls=calls)]
    halves = slice(_items(event) // 2), slice(_items(event) // 2, None)
    return [replace(bare, calls=calls[half], user_turns=turns[half], turn_positions=positions[half]) for half in halves]


def _items(event: SessionSettled) -> int:
    return len(event.calls) + len(event.user_turns)


def _name(content: object) -> str:
    return stable_hash(msgspec.msgpack.encode(content).hex(), 20)
