"""OpenTelemetry spans, from OTLP's JSON and from the shapes that Tempo, Phoenix and the Python SDK export."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from warmstart.formats.values import TOO_DEEP, Row, list_of, name_of, row_of, rows_of, seconds_of, word_of
from warmstart.transcript import TranscriptError
from warmstart_schemas.limits import MAX_NESTING

_RESOURCES = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_TRACE_BYTES, _SPAN_BYTES = 16, 8
_ERROR_CODES = ("2", "error", "status_code_error")
_NANOSECONDS = re.compile(r"[0-9]{16,19}")


class Span(NamedTuple):
    """Ids are in lower-case hex, and times in seconds, or 0 where none is given."""

    trace_id: str
    span_id: str
    parent_id: str
    start: float
    end: float
    attributes: Row
    resource: Row
    scope: str
    """The name of the instrumentation that made the span."""
    error: str | None
    """None unless the span failed."""


def holds_spans(row: Row) -> bool:
    """Whether it is an OTLP export request, a Tempo trace, an object with `spans` or a single span."""
    row = row_of(row.get("trace")) or row
    if any(not group.keys().isdisjoint(_SCOPES) for group in rows_of(_first(row, _RESOURCES))):
        return True
    return any("attributes" in span and _ids(span)[1] for span in rows_of(list_of(row.get("spans"))[:1]) or [row])


def spans_of(row: Row) -> Iterator[Span]:
    """The spans of an export request, of an object with `spans`, or of a row that is one."""
    row = row_of(row.get("trace")) or row
    for group in rows_of(_first(row, _RESOURCES)):
        resource = _attributes(row_of(group.get("resource")).get("attributes"))
        for scoped in rows_of(_first(group, _SCOPES)):
            scope = name_of(row_of(_first(scoped, ("scope", "instrumentationLibrary"))).get("name")) or ""
            yield from (_span(span, resource, scope) for span in rows_of(scoped.get("spans")))
    for span in rows_of(row.get("spans")) or [row]:
        if "attributes" in span:
            yield _span(span, _attributes(row_of(span.get("resource")).get("attributes")), "")


def _span(span: Row, resource: Row, scope: str) -> Span:
    attributes = _attributes(span.get("attributes"))
    start = _seconds(_first(span, ("startTimeUnixNano", "start_time_unix_nano", "start_time")))
    end = _seconds(_first(span, ("endTimeUnixNano", "end_time_unix_nano", "end_time")))
    return Span(*_ids(span), start or end, max(start, end), attributes, resource, scope, _error(span, attributes))


def _first(row: Row, keys: tuple[str, ...]) -> Any:
    return next(filter(None, map(row.get, keys)), None)


def _ids(span: Row) -> tuple[str, str, str]:
    context = row_of(span.get("context")) or span
    parent = _first(span, ("parentSpanId", "parent_span_id", "parent_id")) or row_of(span.get("parent")).get("span_id")
    return (
        _hex(_first(context, ("traceId", "trace_id")), _TRACE_BYTES),
        _hex(_first(context, ("spanId", "span_id")), _SPAN_BYTES),
        _hex(parent, _SPAN_BYTES),
    )


def _hex(value: Any, size: int) -> str:
    """OTLP's JSON has hex, protobuf's own JSON has base64, and the Python SDK has numbers."""
    if isinstance(value, int):
        return f"{value:0{2 * size}x}"
    text = name_of(value) or ""
    with suppress(ValueError):
        if len(raw := base64.b64decode(text, validate=True)) == size:
            return raw.hex()
    return text.lower().removeprefix("0x")


def _seconds(value: Any) -> float:
    digits = name_of(value) or ""
    return int(digits) / 1e9 if _NANOSECONDS.fullmatch(digits) else seconds_of(value) or 0.0


def _error(span: Row, attributes: Row) -> str | None:
    status = row_of(span.get("status"))
    code = _first(status, ("code", "status_code")) or span.get("status_code")
    if word_of(name_of(code)) not in _ERROR_CODES and not attributes.get("error.type"):
        return None
    raised = (_attributes(event.get("attributes")).get("exception.message") for event in rows_of(span.get("events")))
    told = (_first(status, ("message", "description")), span.get("status_message"), attributes.get("error.type"))
    return next(filter(None, map(name_of, (*raised, *told))), "")


def _attributes(given: Any, levels: int = MAX_NESTING) -> Row:
    if not isinstance(given, list):
        return row_of(given)
    return {str(pair.get("key")): _value(pair.get("value"), levels) for pair in rows_of(given)}


def _value(tagged: Any, levels: int) -> Any:
    if levels == 0:
        raise TranscriptError(f"a span's attribute is {TOO_DEEP}")
    for tag, value in row_of(tagged).items():
        match tag.replace("_", "").lower():
            case "stringvalue" | "boolvalue" | "doublevalue":
                return value
            case "intvalue":
                with suppress(ValueError, TypeError, OverflowError):
                    return int(value)
            case "arrayvalue":
                return [_value(item, levels - 1) for item in list_of(row_of(value).get("values"))]
            case "kvlistvalue":
                return _attributes(row_of(value).get("values"), levels - 1)
    return None
