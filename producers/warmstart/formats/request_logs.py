"""Gateways' logs, where each row holds one request to a model and its response, in any provider's format."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.messages import add_message, unwrapped
from warmstart.formats.values import Row, embedded_json, list_of, name_of, row_of, rows_of, seconds_of
from warmstart.transcript import Transcript

_REQUESTS = ("request", "request_body", "requestBody", "proxy_server_request", "responses_create_params", "input")
_RESPONSES = ("response", "response_body", "responseBody", "output")
_BODIES = ("body", "inputBodyJson", "outputBodyJson")
_HISTORIES = ("messages", "input", "contents")
_SESSIONS = ("session_id", "conversation_id", "conversation")
_USERS = ("user", "end_user", "user_id", "safety_identifier")
_TIMES = ("timestamp", "endTime", "created_at", "created")


class _Exchange(NamedTuple):
    row: Row
    request: Row
    response: Row

    def time(self) -> float:
        times = (seconds_of(source.get(key)) for source in (self.row, self.response) for key in _TIMES)
        return max(filter(None, times), default=0)


def recognises(row: Row) -> bool:
    return "role" not in row and not row.keys().isdisjoint(_RESPONSES) and bool(_history(_request(row)))


def read(rows: Iterable[Row]) -> list[Transcript]:
    """A request repeats its conversation so far, and the longest one is kept. Rows may come in any order."""
    by_opening: dict[str, list[Transcript]] = {}
    for transcript in _snapshots(rows):
        first_call = [(call.id, call.tool) for call in transcript.calls[:1]]
        opening = repr((transcript.session_id, transcript.user, transcript.user_turns[:1], first_call))
        attempts = by_opening.setdefault(opening, [])
        for index, known in enumerate(attempts):
            pairs = zip(known.calls, transcript.calls, strict=False)
            if all((a.id, a.tool, a.arguments) == (b.id, b.tool, b.arguments) for a, b in pairs):
                attempts[index] = max(transcript, known, key=_length)
                break
        else:
            attempts.append(transcript)
    return [transcript for attempts in by_opening.values() for transcript in attempts]


def _snapshots(rows: Iterable[Row]) -> Iterator[Transcript]:
    """A Responses request may hold only what is new, and name the response or the conversation that it follows."""
    by_conversation: dict[str | None, list[_Exchange]] = {}
    for row in rows:
        if not _history(request := _request(row)):
            continue
        exchange = _Exchange(row, request, _body(row, _RESPONSES) or (row if request is row else {}))
        if "input" in request:
            by_conversation.setdefault(_label([request], ("conversation",)), []).append(exchange)
        else:
            yield _read([exchange])
    yield from map(_read, _chains(by_conversation.pop(None, [])))
    for exchanges in by_conversation.values():
        # Times are in whole seconds, if there are any. The right order is that in which calls find their results.
        orders = (sorted(order, key=_Exchange.time) for order in (exchanges, exchanges[::-1]))
        yield max((_read(_without_failures(order)) for order in orders), key=_length)


def _chains(exchanges: list[_Exchange]) -> Iterator[list[_Exchange]]:
    """Each request that no other follows, after all those that it follows."""
    by_response = {name_of(one.response.get("id")) or "": one for one in exchanges}
    followed = {name_of(one.request.get("previous_response_id")) for one in exchanges} - {None}
    for last in (one for one in exchanges if name_of(one.response.get("id")) not in followed):
        chain, met = [last], {""}
        while (previous := name_of(chain[-1].request.get("previous_response_id")) or "") not in met:
            met.add(previous)
            chain += [by_response[previous]] if previous in by_response else []
        yield chain[::-1]


def _without_failures(exchanges: list[_Exchange]) -> list[_Exchange]:
    """A request that failed adds nothing to its conversation, and is sent again."""
    return [one for one in exchanges[:-1] if one.response and not one.response.get("error")] + exchanges[-1:]


def _read(exchanges: list[_Exchange]) -> Transcript:
    session, labels = TranscriptBuilder(), list[Row]()
    for exchange in exchanges:
        row, request, response = exchange
        for message in (*_history(request), *_replies(response)):
            add_message(session, message)
        session.used(response.get("model") or request.get("model") or row.get("modelId"))
        session.seen_at(exchange.time())
        labels += reversed((row, request, row_of(request.get("metadata")), row_of(row.get("metadata"))))
    transcript = session.finish()
    transcript.session_id, transcript.user = _label(labels[::-1], _SESSIONS), _label(labels[::-1], _USERS)
    # A request holds one reply's tokens at most, which are not the session's.
    transcript.usage = None
    return transcript


def bare_request(row: Row) -> list[Row]:
    """The messages of a row that is itself a request to the Responses API or to Gemini."""
    if "messages" in row or "type" in row:
        return []
    messages = rows_of(row.get("input") or row.get("contents"))
    return messages if any("role" in message or "call_id" in message for message in messages) else []


def _length(transcript: Transcript) -> tuple[int, int, int]:
    answered = sum(call.result is not None for call in transcript.calls)
    return len(transcript.calls), answered, len(transcript.user_turns)


def _request(row: Row) -> Row:
    # LiteLLM's callbacks put the request's messages in the row itself.
    return _body(row, _REQUESTS) or (row if "call_type" in row or bare_request(row) else {})


def _body(row: Row, names: tuple[str, ...]) -> Row:
    """The first of these fields that holds an object, less any envelope. Databases export it as JSON text."""
    body = next(filter(None, (row_of(embedded_json(row.get(name))) for name in names)), {})
    return next(filter(None, (row_of(embedded_json(body.get(name))) for name in _BODIES)), body)


def _history(request: Row) -> list[Row]:
    given: Any = next(filter(None, map(request.get, _HISTORIES)), None)
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    return [message for message in rows_of(given) if message]


def _replies(response: Row) -> list[Row]:
    if list_of(response.get("output")):
        return rows_of(response["output"])
    # Bedrock's Converse wraps its message once more.
    return unwrapped(row_of(row_of(response.get("output")).get("message")) or response)


def _label(sources: list[Row], keys: tuple[str, ...]) -> str | None:
    values = (source.get(key) for source in sources for key in keys)
    return next(filter(None, (name_of(row_of(value).get("id", value)) for value in values)), None)
