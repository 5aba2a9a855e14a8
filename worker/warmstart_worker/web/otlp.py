"""OTLP over HTTP: takes traces as protobuf or JSON, and answers in the same encoding."""

import time
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import Any

from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped, unused-ignore]
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from starlette.responses import Response
from starlette.routing import Route

from warmstart.formats.otel import NO_CONTENT, telling_spans
from warmstart.formats.otel_conventions import is_telling
from warmstart.formats.otel_spans import holds_spans, spans_of
from warmstart.formats.values import Row
from warmstart.transcript import TranscriptError
from warmstart.transport.outbox import Outbox
from warmstart.transport.spool import client_folder
from warmstart_schemas.limits import MAX_EVENT_BYTES, MAX_EVENT_VALUES, MAX_SPANS
from warmstart_worker.logs import log
from warmstart_worker.web.backend import Backend, Posted
from warmstart_worker.web.bodies import decode, too_many
from warmstart_worker.web.otlp_outbox import SpanOutbox
from warmstart_worker.web.problems import RequestError, json_response
from warmstart_worker.web.tokens import Grant

TRACES_PATH = "/v1/namespaces/{namespace}/v1/traces"
PROTOBUF = "application/x-protobuf"

_SENDERS_KEPT = 1024
_WARN_EVERY_SECONDS = 600
# Protobuf's wire types. The obsolete ones, which only open and close a group, have no size.
_NUMBER, _SIZED, _FIXED_SIZES = 0, 2, {1: 8, 3: 0, 4: 0, 5: 4}


class Traces:
    """The route that an exporter or a Collector sends spans to."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._outbox = lru_cache(_SENDERS_KEPT)(self._open_outbox)
        self._quiet_until: dict[str, float] = {}

    def route(self) -> Route:
        return self._backend.agent_route(TRACES_PATH, self._answer, ["application/json", PROTOBUF], MAX_EVENT_BYTES, 8)

    def _open_outbox(self, namespace: str, grant: Grant) -> SpanOutbox:
        folder = client_folder(self._backend.address) / namespace
        return SpanOutbox(Outbox(self._backend.channel(namespace), folder), grant)

    def _answer(self, posted: Posted) -> Response:
        if posted.media_type == PROTOBUF:
            return Response(self._export(posted, _from_protobuf).SerializeToString(), media_type=PROTOBUF)
        return json_response(MessageToDict(self._export(posted, _from_json)))

    def _export(self, posted: Posted, read: Callable[[bytearray], Row]) -> ExportTraceServiceResponse:
        namespace, grant, _, body = posted
        try:
            given = list(islice(spans_of(read(body)), MAX_SPANS + 1))
        except TranscriptError as error:
            raise RequestError(400, "invalid_body", f"The spans cannot be read: {error}.") from None
        if len(given) > MAX_SPANS:
            raise too_many("spans", MAX_SPANS)
        if not (spans := telling_spans(given)):
            return ExportTraceServiceResponse()
        receipt = self._outbox(namespace, grant).export(spans, self._backend.deadline)
        if not (cause := receipt.cause or (NO_CONTENT if receipt.lacks_content else "")):
            return ExportTraceServiceResponse()
        # A Collector logs the answer's message, but most exporters drop it.
        if time.monotonic() >= self._quiet_until.get(namespace, 0):
            self._quiet_until[namespace] = time.monotonic() + _WARN_EVERY_SECONDS
            log.warning("traces.unusable", namespace=namespace, cause=cause)
        partly = ExportTracePartialSuccess(rejected_spans=receipt.rejected, error_message=f"warmstart: {cause}.")
        return ExportTraceServiceResponse(partial_success=partly)


def as_status(error: RequestError) -> Response:
    """A refusal as a `google.rpc.Status`, whose message is field 2, as it is in this one."""
    status = ExportTracePartialSuccess(error_message=error.problem.message)
    return Response(status.SerializeToString(), error.status, error.headers, PROTOBUF)


def _from_protobuf(body: bytearray) -> Row:
    """The request as its JSON, less the spans that are not about agents: converting costs far more than parsing."""
    try:
        _check_counts(body)
        request = ExportTraceServiceRequest.FromString(bytes(body))
    except (DecodeError, IndexError):
        raise RequestError(400, "invalid_body", "The body is not an OTLP request to export traces.") from None
    groups = []
    for group in request.resource_spans:
        scopes = [
            {"scope": {"name": scoped.scope.name}, "spans": list(map(MessageToDict, spans))}
            for scoped in group.scope_spans
            if (spans := [span for span in scoped.spans if any(is_telling(pair.key) for pair in span.attributes)])
        ]
        if scopes:
            groups.append({"resource": MessageToDict(group.resource), "scopeSpans": scopes})
    return {"resourceSpans": groups}


def _check_counts(body: bytearray) -> None:
    """Counts fields without decoding them, since two bytes of protobuf can take hundreds in memory."""
    inside: list[tuple[int, Any]] = [(len(body), ExportTraceServiceRequest.DESCRIPTOR)]
    at = fields = spans = 0
    while at < len(body):
        while at >= inside[-1][0]:
            inside.pop()
        tag, at = _varint(body, at)
        size, at = (_FIXED_SIZES[tag & 7], at) if tag & 7 in _FIXED_SIZES else _varint(body, at)
        field = inside[-1][1].fields_by_number.get(tag >> 3)
        if tag & 7 == _SIZED and field and field.message_type:
            inside.append((at + size, field.message_type))
            spans += field.name == "spans"
        elif tag & 7 != _NUMBER:
            at += size
        if spans > MAX_SPANS:
            raise too_many("spans", MAX_SPANS)
        if (fields := fields + 1) > MAX_EVENT_VALUES:
            raise too_many("values", MAX_EVENT_VALUES)


def _varint(body: bytearray, at: int) -> tuple[int, int]:
    """A number, seven bits to a byte, and where it ends."""
    if (byte := body[at]) < 0x80:
        return byte, at + 1
    number = 0
    for count in range(10):
        number |= (body[at + count] & 0x7F) << 7 * count
        if body[at + count] < 0x80:
            return number, at + count + 1
    raise DecodeError


def _from_json(body: bytearray) -> Row:
    request = decode(body, dict[str, Any])
    if request and not isinstance(request.get("resourceSpans"), list) and not holds_spans(request):
        raise RequestError(400, "invalid_body", "The body is not an OTLP request: it has no list of `resourceSpans`.")
    return request
