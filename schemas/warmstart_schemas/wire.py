"""How events travel in a stream entry, and how other structs are packed for storage."""

import json
import math
import re
import threading
from collections.abc import Mapping
from itertools import islice
from typing import Annotated, Any, TypeVar

import msgspec
import zstandard

from warmstart_schemas.events import Event, spelt
from warmstart_schemas.limits import MAX_EVENT_BYTES, MAX_EVENT_VALUES, MEGABYTE
from warmstart_schemas.text import well_formed

PLAIN_FIELD = b"json"  # for producers in any language
PACKED_FIELD = b"zstd"  # the same JSON, compressed against _PRIMER

# Part of the stored format: it must never change. It lets a one-call event compress almost as well as a whole session.
_PRIMER = (
    b'{"type":"briefing_served","reason":"served","arm":"holdout","holdout":0.1,"template_id":"","probability":0.'
    b',"rival_id":"","lesson_ids":[""],"tokens":{"type":"outcome_reported","outcome":"failure","outcome":"success"'
    b',"host":"","model":"","usage":{"input_tokens":,"output_tokens":,"tool_class":"shell","effect":"read_only"'
    b',"flag":"failed"{"type":"session_settled","version":1,"session_id":"","at":17,"calls":[{"id":"call_","tool":"'
    b'","arguments":{"path":"{"command":""},"result":"","flag":"ok","position":,"turn":}],"user_turns":[""]}'
)

# Everything up to the next mark that starts a value, passing over strings.
_UP_TO_A_VALUE = re.compile(rb'(?:[^"\[{,]++|"(?:[^"\\]++|\\.)*+"?)*+[\[{,]?', re.DOTALL)

T = TypeVar("T")


class InvalidEventError(ValueError):
    """An entry that can never be processed. The message names the cause and holds no transcript text."""


class Refused(msgspec.Struct, frozen=True, tag_field="type", tag="refused"):
    """Goes into the stream in place of an event that may not, so that its dead letter can say whose it was and why."""

    cause: Annotated[str, spelt("[ -~]{1,400}")]
    session_id: str | None = None
    user: str | None = None


class _Codecs(threading.local):
    """zstd contexts are costly to make and unsafe to share between threads."""

    def __init__(self) -> None:
        primer = zstandard.ZstdCompressionDict(_PRIMER, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
        self.compressor = zstandard.ZstdCompressor(level=1, dict_data=primer)
        self.decompressor = zstandard.ZstdDecompressor(dict_data=primer)


_codecs = _Codecs()
_events: msgspec.json.Decoder[Event | Refused] = msgspec.json.Decoder(Event | Refused)


def encode_event(event: Event | Refused) -> bytes:
    """The value for PACKED_FIELD."""
    return _codecs.compressor.compress(_within_limits(msgspec.json.encode(event)))


def entry_json(fields: Mapping[bytes, bytes]) -> bytes:
    """The JSON in a stream entry, whichever way it was sent."""
    if PACKED_FIELD in fields:
        return _within_limits(_decompress(fields[PACKED_FIELD]))
    if PLAIN_FIELD in fields:
        return repaired_json(fields[PLAIN_FIELD])
    raise InvalidEventError("the entry has no field named `json`")


def decode_event(fields: Mapping[bytes, bytes]) -> Event:
    return event_in(entry_json(fields))


def event_in(text: bytes) -> Event:
    """For what `entry_json` returned."""
    try:
        event = _events.decode(text)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise InvalidEventError(cause_of(error)) from None
    if isinstance(event, Refused):
        raise InvalidEventError(event.cause)
    return event


def repaired_json(text: bytes) -> bytes:
    """The same JSON with lone surrogates and NaN replaced. JavaScript and Python write them; msgspec refuses them."""
    _within_limits(text)
    try:
        decoded = text.decode("utf-8-sig", errors="replace")
        value = json.loads(decoded, parse_constant=_finite, parse_float=_finite, strict=False)
        return well_formed(json.dumps(value, ensure_ascii=False)).encode()
    except (ValueError, RecursionError) as error:
        raise InvalidEventError(cause_of(error)) from None


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def cause_of(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the event is nested too deeply"
    if isinstance(error, json.JSONDecodeError):
        return f"invalid JSON: {error}"
    # msgspec quotes a value that is not among those allowed, and it could be any text at all.
    message, _, place = str(error).rpartition(" - at ")
    if message.startswith(("Invalid value", "Invalid enum value")):
        return f"unknown value at {place}"
    return str(error)[:200]


def pack(value: Any) -> bytes:
    return _codecs.compressor.compress(msgspec.msgpack.encode(value))


def unpack(packed: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(_codecs.decompressor.decompress(packed), type=kind)


def _decompress(packed: bytes) -> bytes:
    try:
        # The declared size is what gets allocated, and zstd refuses a frame that outgrows it.
        _check_size(zstandard.frame_content_size(packed))
        return _codecs.decompressor.decompress(packed, max_output_size=MAX_EVENT_BYTES)
    except zstandard.ZstdError:
        raise InvalidEventError("the `zstd` field is corrupt, or unpacks past the size limit") from None


def has_too_many_values(text: bytes | bytearray) -> bool:
    """It is told without decoding the JSON."""
    # The quick counts take commas inside strings for values too, so they can only clear a text.
    suspect = len(text) > MAX_EVENT_VALUES and sum(map(text.count, (b",", b"[", b"{"))) > MAX_EVENT_VALUES
    return suspect and next(islice(_UP_TO_A_VALUE.finditer(text), MAX_EVENT_VALUES + 2, None), None) is not None


def _within_limits(text: bytes) -> bytes:
    _check_size(len(text))
    if has_too_many_values(text):
        raise InvalidEventError(f"the event is over the limit of {MAX_EVENT_VALUES:,} JSON values")
    return text


def _check_size(size: int) -> None:
    if size > MAX_EVENT_BYTES:
        raise InvalidEventError(f"the event is too large: the limit is {MAX_EVENT_BYTES // MEGABYTE} MB")
