"""Reads request bodies within limits, however they are framed or compressed."""

import zlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import anyio
import msgspec
from anyio.to_thread import run_sync
from starlette.requests import ClientDisconnect, Request

from warmstart.formats.values import parse_json
from warmstart_schemas.limits import MAX_EVENT_BYTES, MAX_EVENT_VALUES, MEGABYTE
from warmstart_schemas.wire import cause_of, has_too_many_values, repaired_json
from warmstart_worker.web.problems import RequestError

LARGE_BYTES = MEGABYTE
_MOST_HELD_BYTES = 3 * MAX_EVENT_BYTES
_UPLOAD_SECONDS = 120

T = TypeVar("T")


class Bodies:
    """Bounds the memory that large bodies hold between them. Small ones are never turned away for it."""

    def __init__(self) -> None:
        self._held = 0

    @asynccontextmanager
    async def read(self, request: Request, media_types: Sequence[str], limit: int) -> AsyncIterator[bytearray]:
        if media_type_of(request) not in media_types:
            raise RequestError(415, "unsupported_media_type", f"Send the body with `Content-Type: {media_types[0]}`.")
        body = bytearray()
        try:
            with anyio.move_on_after(_UPLOAD_SECONDS) as upload:
                async for piece in _pieces(request, limit):
                    body += piece
                    self._held += len(piece)
                    _check_size(len(body), limit)
                    if len(body) > LARGE_BYTES and self._held > _MOST_HELD_BYTES:
                        raise RequestError(503, "busy", "Too many large requests are in progress. Send this again.")
            if upload.cancelled_caught:
                raise RequestError(408, "timeout", f"The body did not arrive within {_UPLOAD_SECONDS} seconds.")
            yield body
        except ClientDisconnect:
            raise RequestError(400, "invalid_body", "The connection closed before the body had arrived.") from None
        finally:
            self._held -= len(body)


def media_type_of(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def decode(body: bytearray, kind: type[T]) -> T:
    """Takes lone surrogates and NaN, which JavaScript and Python write, and bytes that are not UTF-8."""
    if has_too_many_values(body):
        raise too_many("values", MAX_EVENT_VALUES)
    try:
        value = parse_json(body.decode("utf-8-sig", errors="replace"))
        with suppress(UnicodeError):
            return msgspec.convert(value, kind)
        # The client mends surrogates in what it is given, but msgspec trips on one in a key or a word.
        return msgspec.json.decode(repaired_json(bytes(body)), type=kind)
    except msgspec.ValidationError as error:
        raise RequestError(422, "invalid_request", f"The body is not as documented: {cause_of(error)}.") from None
    except (ValueError, RecursionError) as error:
        raise RequestError(400, "invalid_json", f"The body cannot be read: {cause_of(error)}.") from None


def too_many(things: str, limit: int) -> RequestError:
    return RequestError(413, "too_large", f"A request may hold at most {limit:,} {things}. Send fewer at a time.")


async def _pieces(request: Request, limit: int) -> AsyncIterator[bytes]:
    """The body, unpacked a little at a time."""
    if (encoding := request.headers.get("content-encoding", "identity").lower()) not in ("identity", "gzip"):
        raise RequestError(415, "unsupported_media_type", "The only `Content-Encoding` taken is gzip.")
    _check_size(int(request.headers.get("content-length", 0)), limit)
    gzip, sent = zlib.decompressobj(zlib.MAX_WBITS | 16), 0
    broken = RequestError(400, "invalid_body", "The body is not one whole gzip stream.")
    async for chunk in request.stream():
        _check_size(sent := sent + len(chunk), limit)
        if encoding == "identity":
            yield chunk
            continue
        try:
            while piece := await run_sync(gzip.decompress, chunk, MEGABYTE):
                chunk = gzip.unconsumed_tail
                yield piece
        except zlib.error:
            raise broken from None
        if gzip.unused_data:
            raise broken
    if encoding == "gzip" and not gzip.eof:
        raise broken


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise RequestError(413, "too_large", f"The body, once unpacked, may be at most {limit // MEGABYTE} MB.")
