"""Turns each batch of spans into events, without waiting for the rest of their sessions.

A session is the union of its events, in order of their times. So each call is sent under the time at which its span
shows it, and batches may come late, twice and in any order, to any replica.
"""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from warmstart.formats.builder import checked
from warmstart.formats.otel import TracedSession, by_session, conversation_of, parents_of
from warmstart.formats.otel_conventions import CONVERSATION, USER, is_agents
from warmstart.formats.otel_spans import Span
from warmstart.outgoing import scrub, to_event
from warmstart.outgoing.echoes import KnownSecrets
from warmstart.outgoing.text import scrub_id
from warmstart.recent import Recent
from warmstart.transcript import TranscriptError
from warmstart.transport.connection import Deadline
from warmstart.transport.event_pieces import encoded_pieces
from warmstart.transport.outbox import Outbox
from warmstart_schemas.events import Call, SessionSettled
from warmstart_schemas.hashing import session_key
from warmstart_schemas.limits import MAX_NAME_CHARS
from warmstart_schemas.wire import InvalidEventError
from warmstart_worker.web.problems import RequestError
from warmstart_worker.web.tokens import Grant

# A session's cursor tells every replica that it has begun. This is the size of a mark, and stands for no call.
_BEGUN = bytes(8)
# The id of a span that only recalls what an earlier batch said of its trace.
_LABEL = "label"
_TRACES_KEPT = 2_000
_SESSIONS_WITH_SECRETS = 2_000
_CONTENT_SECONDS = 3600


@dataclass
class Receipt:
    rejected: int = 0
    cause: str = ""
    lacks_content: bool = False


class SpanOutbox:
    """Publishes one sender's spans to one namespace, so that what it recalls never reaches another's events."""

    def __init__(self, outbox: Outbox, grant: Grant) -> None:
        self._outbox, self._grant = outbox, grant
        # Only ever in memory: even a hash of a password would give it away.
        self._secrets = Recent[str, list[str]](_SESSIONS_WITH_SECRETS)
        self._labels = Recent[str, Span](_TRACES_KEPT)
        self._lock = threading.Lock()
        self._has_content_until = 0.0

    def export(self, spans: list[Span], deadline: Callable[[], Deadline]) -> Receipt:
        now = time.time()
        spans = [span if span.end else span._replace(start=now, end=now) for span in spans]
        grouped = by_session([*self._earlier_labels(spans), *spans])
        session_ids = {_key(one): one for one in sorted({*grouped, *(span.trace_id for span in spans)})}
        outlook = self._outbox.outlook(list(session_ids), deadline())
        begun = {session_ids[key] for key in outlook.begun}
        receipt, payloads, marks = Receipt(), list[bytes](), dict[str, bytes]()
        for session_id, parent_id, own in _placed(grouped, begun):
            try:
                session = TracedSession(session_id, own, whole=False)
                receipt.lacks_content |= session.names_tools
                if session.calls:
                    self._has_content_until = now + _CONTENT_SECONDS
                if session_id in begun or _is_worth_beginning(session):
                    events = self._events(session, parent_id, outlook.secret_patterns)
                    payloads += [payload for event in events for payload in encoded_pieces(self._grant.vouch(event))]
                    marks |= {} if session_id in begun else {_key(session_id): _BEGUN}
            except (TranscriptError, InvalidEventError) as error:
                receipt.rejected += len(own)
                receipt.cause = f"a session's spans were refused: {error}"
        # A fleet may record content in its models' spans alone, and those may come in other batches.
        receipt.lacks_content &= now > self._has_content_until
        if not payloads:
            return receipt
        outbox = self._outbox
        if not (outbox.deliver(payloads, marks, deadline()) if outlook.is_reachable else outbox.hold(payloads, marks)):
            raise RequestError(503, "not_stored", "Neither Redis nor the spool took the spans. Send them again.")
        return receipt

    def _events(self, session: TracedSession, parent_id: str | None, patterns: tuple[str, ...]) -> list[SessionSettled]:
        """A secret that an earlier batch gave away is known again, in its trace and in its conversation."""
        kin = {session.session_id, parent_id or session.session_id, *(span.trace_id for span in session.spans)}
        known = KnownSecrets(self._secrets_of(kin))
        events = list(_events(session, parent_id, patterns, known))
        with self._lock:
            if secrets := KnownSecrets([*self._secrets_of(kin), *known.secrets]).secrets:
                for name in kin:
                    self._secrets.put(name, secrets)
        return events

    def _secrets_of(self, names: set[str]) -> list[str]:
        return [secret for name in sorted(names) for secret in self._secrets.get(name) or ()]

    def _earlier_labels(self, spans: list[Span]) -> list[Span]:
        """Who these traces were said to belong to, for a span that comes after the ancestor that said so."""
        with self._lock:
            earlier = [known for trace in {span.trace_id for span in spans} if (known := self._labels.get(trace))]
            for span in spans:
                labels = {key: span.attributes[key] for key in (CONVERSATION, USER) if key in span.attributes}
                if labels and len(str(labels)) <= 4 * MAX_NAME_CHARS:
                    label = Span(span.trace_id, _LABEL, "", span.start, 0, labels, {}, "", None)
                    outer, inner = sorted((self._labels.get(span.trace_id) or label, label), key=lambda one: one.start)
                    self._labels.put(span.trace_id, outer._replace(attributes=inner.attributes | outer.attributes))
        return earlier


def _key(session_id: str) -> str:
    return session_key(scrub_id(session_id))


def _placed(grouped: dict[str, list[Span]], begun: set[str]) -> Iterator[tuple[str, str | None, list[Span]]]:
    """Each session's id, parent and spans.

    A parent span ends last, so a trace may have begun under its own id before its conversation was known. It then
    stays in one piece, and becomes a child of the conversation, with which it is one witness.
    """
    parents = parents_of(grouped)
    for session_id, spans in grouped.items():
        apart = {trace: list[Span]() for span in spans if (trace := span.trace_id) in begun and trace != session_id}
        for span in spans:
            if span.trace_id in apart:
                apart[span.trace_id].append(span)
        for trace_id, own in apart.items():
            yield trace_id, session_id, [_bare(span) if conversation_of(span) else span for span in own]
        rest = [span for span in spans if span.trace_id not in apart or conversation_of(span)]
        if any(span.span_id != _LABEL for span in rest):
            yield session_id, parents.get(session_id), rest


def _bare(span: Span) -> Span:
    return span._replace(attributes={key: span.attributes[key] for key in [USER] if key in span.attributes})


def _is_worth_beginning(session: TracedSession) -> bool:
    """Any web request may name its user. An agent's span that does is the start of something."""
    named = (span for span in session.spans if USER in span.attributes)
    return bool(session.calls or session.user_turns) or any(map(is_agents, named))


def _events(
    session: TracedSession, parent_id: str | None, patterns: tuple[str, ...], known: KnownSecrets
) -> Iterator[SessionSettled]:
    # Tokens are left out: an event gives a whole session's, and a batch knows only its own.
    transcript = session.transcript(parent_id)
    # Nor are its calls counted, so that one large batch fares as two small ones would.
    bare = checked(replace(transcript, calls=[], user_turns=[], usage=None))
    last = to_event(bare, transcript.at or time.time(), patterns)
    # Scrubbed as one, so that a secret is known again where a later call repeats it.
    numbered = tuple(replace(call, position=position) for position, call in enumerate(transcript.calls))
    # Scrubbing drops some turns. Numbered in place of their positions, the others can be found again.
    said, numbers = tuple(transcript.user_turns), tuple(range(len(transcript.user_turns)))
    whole = scrub(replace(last, calls=numbered, user_turns=said, turn_positions=numbers), patterns, known)
    calls: dict[float, list[Call]] = {}
    for call in whole.calls:
        calls.setdefault(session.calls[call.position or 0].at, []).append(call)
    turns: dict[float, list[tuple[str, int]]] = {}
    for text, number in zip(whole.user_turns, whole.turn_positions, strict=True):
        turns.setdefault(session.user_turns[number].at, []).append((text, transcript.turn_positions[number]))
    for at in sorted({*calls, *turns, last.at}):
        yield replace(
            last,
            at=at,
            calls=tuple(calls.get(at, ())),
            user_turns=tuple(text for text, _ in turns.get(at, ())),
            turn_positions=tuple(position for _, position in turns.get(at, ())),
            status=last.status if at == last.at else "completed",
        )
