"""Passes the requests of a Python client with an HTTP URL on to Redis.

It offers what an agent's own Redis user may do: read the views and the cursors, and add events. Unlike Redis, it knows
who is asking, so it keeps each user's own view and cursors from the others, and says who sent each session.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from typing import Annotated, Any

import msgspec
from starlette.responses import Response
from starlette.routing import Route

from warmstart.transport.channel import Progress, Tags, Views
from warmstart.transport.connection import UnavailableError
from warmstart.transport.over_http import MEDIA_TYPE, request_path
from warmstart_schemas.events import OutcomeReported, SessionSettled, TaskType, spelt
from warmstart_schemas.hashing import owner_key, stable_hash
from warmstart_schemas.limits import MAX_CALLS, MAX_EVENT_BYTES, MEGABYTE
from warmstart_schemas.wire import PACKED_FIELD, InvalidEventError, encode_event, entry_json, event_in
from warmstart_worker.index.dead_letters import stand_in
from warmstart_worker.web.backend import Backend, Posted
from warmstart_worker.web.bodies import LARGE_BYTES
from warmstart_worker.web.problems import RequestError
from warmstart_worker.web.tokens import Grant

_MOST_UNPACKED_BYTES = 4 * MAX_EVENT_BYTES
_LABEL_BYTES = 8  # a cursor is a row of marks of this size
_BOUNDED = msgspec.Meta(max_length=MAX_CALLS)
_SessionKey = Annotated[str, spelt("[0-9a-f]{1,64}")]

# The methods of a channel that may be called, each with the types of its arguments and the most bytes they may take.
_REQUESTS: dict[str, tuple[Any, int]] = {
    "views": (tuple[_SessionKey | None, Tags], MEGABYTE),
    "top": (tuple[TaskType | None], MEGABYTE),
    "progress": (tuple[Annotated[list[_SessionKey], msgspec.Meta(max_length=1000)]], MEGABYTE),
    "publish": (
        tuple[Annotated[list[bytes], _BOUNDED], Annotated[dict[_SessionKey, bytes], _BOUNDED]],
        MAX_EVENT_BYTES,
    ),
}

# A decoded event takes many times the memory of its text.
_one_large_event = threading.Lock()


def relay_routes(backend: Backend) -> list[Route]:
    return [
        backend.agent_route(request_path("{namespace}", name), partial(_perform, backend, name), [MEDIA_TYPE], limit)
        for name, (_, limit) in _REQUESTS.items()
    ]


def _perform(backend: Backend, name: str, posted: Posted) -> Response:
    """Nothing is spooled here. A client that is refused keeps its events, and its cursor stays true."""
    try:
        arguments = msgspec.msgpack.decode(posted.body, type=_REQUESTS[name][0])
    except (msgspec.DecodeError, UnicodeError):
        raise RequestError(422, "invalid_request", "The body is not what warmstart's client sends.") from None
    try:
        result = getattr(_Caller(backend, posted.namespace, posted.grant), name)(*arguments)
    except UnavailableError:
        raise RequestError(503, "unavailable", "Redis is away, slow or full.") from None
    return Response(msgspec.msgpack.encode(result), media_type=MEDIA_TYPE)


class _Caller:
    """A channel's methods, as far as one token may use them."""

    def __init__(self, backend: Backend, namespace: str, grant: Grant) -> None:
        self._backend, self._namespace, self._grant = backend, namespace, grant
        self._channel = backend.channel(namespace)
        # A cursor's marks are hashes of a session's words, against which anyone who knew its id could test a guess.
        # So each is stored behind a label of its writer, and only that writer gets it back.
        self._label = bytes.fromhex(stable_hash(f"{grant.sender} {grant.holder}", 2 * _LABEL_BYTES))

    def views(self, asked_key: str | None, known_tags: Tags) -> Views:
        if self._grant.sender != "trusted":
            asked_key = owner_key(reader) if (reader := self._grant.reader(None)) else None
        return self._channel.views(asked_key, known_tags, self._backend.deadline())

    def top(self, task_type: str | None) -> bytes | None:
        return self._channel.top(task_type, self._backend.deadline())

    def progress(self, session_keys: list[str]) -> Progress:
        patterns, cursors = self._channel.progress(session_keys, self._backend.deadline())
        own_mark = re.compile(b"%b(.{%d})" % (re.escape(self._label), _LABEL_BYTES), re.DOTALL)
        return Progress(patterns, {key: own for key in cursors if (own := b"".join(own_mark.findall(cursors[key])))})

    def publish(self, payloads: list[bytes], marks: dict[str, bytes]) -> None:
        labelled = {key: self._labelled(added) for key, added in marks.items()}
        self._channel.publish(list(self._vouched(payloads)), labelled, self._backend.deadline())

    def _labelled(self, marks: bytes) -> bytes:
        ends = range(_LABEL_BYTES, len(marks) + 1, _LABEL_BYTES)
        return b"".join(self._label + marks[end - _LABEL_BYTES : end] for end in ends)

    def _vouched(self, payloads: list[bytes]) -> Iterator[bytes]:
        unpacked = 0
        for payload in payloads:
            try:
                unpacked += len(text := entry_json({PACKED_FIELD: payload}))
                if unpacked > _MOST_UNPACKED_BYTES:
                    raise RequestError(413, "too_large", "Once unpacked, these events are too large. Send fewer.")
                with _one_large_event if len(text) > LARGE_BYTES else nullcontext():
                    if isinstance(event := event_in(text), SessionSettled):
                        payload = encode_event(self._grant.vouch(event))
            except InvalidEventError as error:  # it becomes a dead letter
                user = self._grant.reader(None)
                yield payload if self._grant.sender == "trusted" else stand_in(payload, error, user)
                continue
            is_report = isinstance(event, OutcomeReported)
            if not is_report or self._backend.may_report(self._grant, self._namespace, event.session_id):
                yield payload
