"""Sessions from OpenTelemetry traces, grouped by conversation, or else by trace."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from warmstart.formats import otel_conventions as conventions
from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.otel_conventions import ToolRun, attribute
from warmstart.formats.otel_spans import Span, spans_of
from warmstart.formats.values import Row, count_of, name_of, result_text
from warmstart.transcript import Transcript, TranscriptError
from warmstart_schemas.events import Call, Usage
from warmstart_schemas.terms import Verdict
from warmstart_schemas.text import well_formed

NO_CONTENT = (
    "the spans name tools but hold no arguments or results, so nothing can be learnt from them. Have the "
    "instrumentation record content: set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental for OpenTelemetry's own, include_content=True for "
    "pydantic-ai, or TRACELOOP_TRACE_CONTENT=true for OpenLLMetry; for OpenInference, unset OPENINFERENCE_HIDE_INPUTS "
    "and OPENINFERENCE_HIDE_OUTPUTS"
)

_canonical = msgspec.json.Encoder(order="sorted").encode
_AT = attrgetter("at")


def read(rows: Iterable[Row]) -> list[Transcript]:
    """Holds the spans that matter until all are read, since a conversation's may be anywhere in a file."""
    grouped = by_session(span for row in rows for span in telling_spans(spans_of(row)))
    sessions, parents = [TracedSession(*pair) for pair in grouped.items()], parents_of(grouped)
    if any(one.names_tools for one in sessions) and not any(one.calls for one in sessions):
        raise TranscriptError(NO_CONTENT)
    return [one.transcript(parents.get(one.session_id)) for one in sessions if one.calls or one.user_turns]


def telling_spans(spans: Iterable[Span]) -> list[Span]:
    telling = (span for span in spans if span.trace_id and any(map(conventions.is_telling, span.attributes)))
    return list(map(conventions.labelled, telling))


def by_session(spans: Iterable[Span]) -> dict[str, list[Span]]:
    """Each span once, under the conversation of its nearest ancestor that names one, or else of its trace."""
    traces: dict[str, dict[str, Span]] = {}
    for span in spans:
        trace = traces.setdefault(span.trace_id, {})
        trace[span.span_id or str(len(trace))] = span
    sessions: dict[str, list[Span]] = {}
    for trace_id, trace in traces.items():
        in_order = sorted(trace.values(), key=lambda span: (span.start, -span.end, span.span_id))
        outermost = next(filter(None, map(conversation_of, in_order)), trace_id)
        named: dict[str, str] = {}
        for span in in_order:
            named[span.span_id] = conversation_of(span) or named.get(span.parent_id, outermost)
            sessions.setdefault(named[span.span_id], []).append(span)
    return sessions


def parents_of(sessions: dict[str, list[Span]]) -> dict[str, str]:
    """The session that each subagent ran within. Frameworks give a subagent a conversation id of its own."""
    owners = {(span.trace_id, span.span_id): name for name, spans in sessions.items() for span in spans if span.span_id}
    return {
        name: parent
        for name, spans in sessions.items()
        for span in spans
        if (parent := owners.get((span.trace_id, span.parent_id), name)) != name
    }


def conversation_of(span: Span) -> str | None:
    return span.attributes.get(conventions.CONVERSATION)


@dataclass
class Timed:
    """A call, and when it was first heard of."""

    at: float
    call: Call
    has_run: bool = False


class Prompt(NamedTuple):
    """A user turn. It came just before the call that is `next`, or if there is none, at this time."""

    at: float
    text: str
    next: Timed | None


class TracedSession:
    """What some of a session's spans say. A model's span and a tool's span may describe one call, which is kept once.

    `whole=False` says that the session's other spans are read elsewhere.
    """

    def __init__(self, session_id: str, spans: list[Span], *, whole: bool = True) -> None:
        self.session_id = session_id
        self.spans = sorted(spans, key=lambda span: (span.end, span.start, span.span_id))
        self.calls: list[Timed] = []
        self._prompts: dict[tuple[str, int, str], Prompt] = {}
        self._traces: dict[tuple[str, int, str], str] = {}
        self._by_identity: dict[tuple[bytes, int], Timed] = {}
        self._awaiting_run: dict[tuple[str, str | bytes | None], list[Timed]] = {}
        self._by_id: dict[str, Timed] = {}
        self._last_turn = -1
        runs = [(span, conventions.tool_run(span)) for span in self.spans]
        for span in (span for span, run in runs if not run):
            self._add_messages(span, whole)
        self._tries = Counter((run.call_id, run.tool) for _, run in runs if run)
        self._asks = Counter[tuple[str | None, str]]((timed.call.id, timed.call.tool) for timed in self.calls)
        self._asked_at = [timed.at for timed in self.calls]
        for span, run in sorted(runs, key=lambda pair: pair[0].start):
            if run:
                self._add_run(span, run, whole)
        self.calls.sort(key=_AT)
        self.user_turns = sorted(self._prompts.values(), key=_AT)
        self.names_tools = any(run or conventions.asks_for_tools(span) for span, run in runs)

    def transcript(self, parent_id: str | None) -> Transcript:
        last = self.spans[-1]
        users = (span.attributes.get(conventions.USER) for span in reversed(self.spans))
        models = (attribute(span.attributes, conventions.MODEL) for span in reversed(self.spans))
        places = {id(timed): position for position, timed in enumerate(self.calls)}
        return Transcript(
            session_id=self.session_id,
            parent_id=parent_id,
            calls=[timed.call for timed in self.calls],
            user_turns=[prompt.text for prompt in self.user_turns],
            turn_positions=[
                places[id(prompt.next)] if prompt.next else bisect_right(self.calls, prompt.at, key=_AT)
                for prompt in self.user_turns
            ],
            status="completed" if last.error is None or conventions.tool_run(last) else "faulted",
            model=next(filter(None, map(name_of, models)), None),
            user=next(filter(None, users), None),
            usage=self._usage(),
            at=last.end or None,
        )

    def _add_messages(self, span: Span, whole: bool) -> None:
        session = _Excerpt()
        conventions.add_messages(session, span)
        said = session.finish()
        for call_id, result in session.answers_to_earlier_calls.items():
            if (known := self._by_id.get(call_id)) and known.call.result is None:
                known.call = replace(known.call, result=result)
        repeats: Counter[bytes] = Counter()
        turns: dict[int | None, int] = {}
        told: list[Timed] = []
        for call in said.calls:
            identity = _canonical((call.id, call.tool, call.arguments))
            occurrence = repeats[identity]
            repeats[identity] += 1
            if known := self._by_identity.get((identity, occurrence)):
                if known.call.result is None:
                    known.call = replace(known.call, result=call.result, flag=call.flag)
                told.append(known)
                continue
            # A history that was cut short, or is kept by the provider, counts its turns from 0 again.
            if call.turn not in turns:
                turns[call.turn] = self._last_turn = max(call.turn or 0, self._last_turn + 1)
            turn = turns[call.turn] if whole or said.user_turns else None
            timed = Timed(span.end, replace(call, turn=turn, occurrence=occurrence))
            self._by_identity[identity, occurrence] = self._by_id[call.id] = timed
            for key in (call.id, _canonical(call.arguments), None):
                self._awaiting_run.setdefault((call.tool, key), []).append(timed)
            self.calls.append(timed)
            told.append(timed)
        self._add_prompts(span, said, told)

    def _add_prompts(self, span: Span, said: Transcript, told: list[Timed]) -> None:
        recounts = len(said.user_turns) > 1 or any(call.result is not None for call in said.calls)
        repeats: Counter[str] = Counter()
        for text, position in zip(said.user_turns, said.turn_positions, strict=True):
            # Each request recounts the turns before it. One that does not is new in each trace, whatever it says.
            key = (text, repeats[text], "")
            if not recounts and self._traces.setdefault(key, span.trace_id) != span.trace_id:
                key = (text, repeats[text], span.trace_id)
            repeats[text] += 1
            following = told[position] if position < len(told) else None
            at = following.at if following else max([span.start, *map(_AT, told[-1:])])
            if key not in self._prompts or (following and not self._prompts[key].next):
                self._prompts[key] = Prompt(at, text, following)

    def _add_run(self, span: Span, run: ToolRun, whole: bool) -> None:
        session = TranscriptBuilder()
        call = session.call(run.call_id or span.span_id, run.tool, run.arguments)
        if span.error is not None:
            session.result(call.id, span.error if run.result is None else run.result, "failed")
        elif run.result is not None:
            session.result(call.id, run.result)
        ran = (span.start, span.end) if span.end else None
        if asked := self._asked_for(span, run):
            # The result stays as the model saw it, unless it saw only a later try. Only this span knows of a failure.
            is_retried = call.flag and self._tries[run.call_id, run.tool] > self._asks[run.call_id, run.tool] > 0
            result = call.result if asked.call.result is None or is_retried else asked.call.result
            asked.call = replace(asked.call, result=result, flag=call.flag or asked.call.flag, ran=ran)
            asked.has_run = True
        elif (run.arguments is not None or run.result is not None) and (whole or run.call_id or not _has_twin(span)):
            self.calls.append(Timed(span.start, replace(call, turn=None, ran=ran)))

    def _asked_for(self, span: Span, run: ToolRun) -> Timed | None:
        """The call in a model's span that this run answers."""
        if run.call_id and (asked := self._take(run.tool, run.call_id, span.start)):
            return asked
        if run.call_id and (run.tool, "") not in self._awaiting_run:
            return None
        if asked := self._take(run.tool, _canonical(run.arguments), span.start):
            return asked
        # A framework may have reworded the arguments. Then only the reply just before can have asked for it.
        replies = bisect_right(self._asked_at, span.start)
        return self._take(run.tool, None, span.start, self._asked_at[replies - 1]) if replies else None

    def _take(self, tool: str, key: str | bytes | None, start: float, at: float | None = None) -> Timed | None:
        waiting = self._awaiting_run.get((tool, key), [])
        while waiting:
            if before := bisect_right(waiting, start, key=_AT):
                index = bisect_left(waiting, waiting[before - 1].at, key=_AT)
            else:
                # The span that asked for it is not here, and a later one recounts it after older calls.
                index = bisect_right(waiting, waiting[0].at, key=_AT) - 1
            if at is not None and waiting[index].at != at:
                break
            if not (timed := waiting.pop(index)).has_run:
                return timed
        return None

    def _usage(self) -> Usage | None:
        # Nested instrumentations each report the same request, and an agent's span adds up its requests again.
        counts = {
            (span.trace_id, count_of(spent), count_of(attribute(span.attributes, conventions.OUTPUT_TOKENS)))
            for span in self.spans
            if (spent := attribute(span.attributes, conventions.INPUT_TOKENS))
            and span.attributes.get("gen_ai.operation.name") != "invoke_agent"
        }
        return Usage(count_of(*(one[1] for one in counts)), count_of(*(one[2] for one in counts))) if counts else None


def _has_twin(span: Span) -> bool:
    """OpenInference's packages record each call in a model's span too, under an id that the tool's span may lack."""
    return "openinference.instrumentation" in span.scope.replace("-", ".")


class _Excerpt(TranscriptBuilder):
    """One request's messages. Where the provider keeps the history, they answer calls that they do not hold."""

    def __init__(self) -> None:
        super().__init__()
        self.answers_to_earlier_calls: dict[str, str] = {}

    def result(self, call_id: Any, content: Any, flag: Verdict | None = None, tool: Any = None) -> Call | None:
        call = super().result(call_id, content, flag, tool)
        if call is None and (name := name_of(call_id)):
            self.answers_to_earlier_calls[name] = well_formed(result_text(content))
        return call
