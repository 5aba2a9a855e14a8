"""What a span's attributes say of an agent's work.

The names are those of OpenTelemetry's GenAI conventions and of OpenInference, then those that OpenLLMetry, Google's
ADK, pydantic-ai, any-agent and the Vercel AI SDK use in their place.
"""

import re
from typing import Any, NamedTuple

from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.messages import add_message
from warmstart.formats.otel_spans import Span
from warmstart.formats.values import Row, arguments_of, embedded_json, list_of, name_of, row_of, rows_of, word_of

CONVERSATION, USER = "session.id", "user.id"
MODEL = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")

_OPENINFERENCE_KIND = "openinference.span.kind"
_AGENTS = ("gen_ai.", "ai.", _OPENINFERENCE_KIND)
# Under these, a program passes on labels of its own choosing: the Vercel AI SDK before and since version 7,
# OpenLLMetry, Langfuse and LangSmith.
_OWN_LABELS = (
    *("ai.telemetry.metadata.", "ai.settings.context.", "traceloop.association.properties."),
    *("langfuse.", "langfuse.trace.metadata.", "langsmith.metadata."),
)


def _own_labels(*things: str) -> list[str]:
    return [prefix + thing + ending for thing in things for prefix in _OWN_LABELS for ending in ("Id", "_id", ".id")]


# The other names of the two labels, surest first. OpenLLMetry copies a request's `user` to the last two.
_LABELS = {
    CONVERSATION: ("gen_ai.conversation.id", CONVERSATION, *_own_labels("session", "conversation", "thread", "chat")),
    USER: (USER, "enduser.id", "user.hash", "enduser.pseudo.id", *_own_labels("user"), "gen_ai.user", "llm.user"),
}
_LABEL_KEYS = frozenset(key for keys in _LABELS.values() for key in keys)
_TOOL = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments", "gen_ai.tool.args"),
    *("ai.toolCall.args", "input.value"),
)
_RESULT = (
    *("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response", "gen_ai.output"),
    *("ai.toolCall.result", "output.value"),
)
# What OpenInference leaves of content that it was told to hide.
_HIDDEN = "__REDACTED__"
_INDEXED = re.compile(r"([0-9]{1,9})\.(.+)")


class ToolRun(NamedTuple):
    """A tool's span. Arguments and a result that were not recorded are None."""

    call_id: str | None
    tool: str
    arguments: Row | None
    result: Any


def is_telling(key: str) -> bool:
    """A span with no such attribute says nothing of an agent."""
    return key.startswith(_AGENTS) or key in _LABEL_KEYS


def labelled(span: Span) -> Span:
    """The span with its conversation and its user, if it names them, under `CONVERSATION` and `USER` alone."""
    given = {key: span.resource[key] for key in _LABELS[USER] if key in span.resource} if span.resource else {}
    given |= {key: span.attributes[key] for key in _LABEL_KEYS.intersection(span.attributes)}
    if not given:
        return span
    names = {key: name for key, value in given.items() if (name := name_of(value)) and name != _HIDDEN}
    labels = {label: name for label, keys in _LABELS.items() if (name := next(filter(None, map(names.get, keys)), ""))}
    return span._replace(
        attributes={key: value for key, value in span.attributes.items() if key not in _LABELS} | labels
    )


def attribute(attributes: Row, keys: tuple[str, ...]) -> Any:
    return next((value for key in keys if (value := attributes.get(key)) is not None and value != _HIDDEN), None)


def is_agents(span: Span) -> bool:
    """Whether an agent's instrumentation made it, unlike a web request that only names its user or session."""
    return any(key.startswith(_AGENTS) for key in span.attributes)


def asks_for_tools(span: Span) -> bool:
    """Why a model stopped is recorded even when what it said is not."""
    return "tool" in str(attribute(span.attributes, ("gen_ai.response.finish_reasons", "llm.finish_reason")))


def tool_run(span: Span) -> ToolRun | None:
    attributes = span.attributes
    kind = word_of(attribute(attributes, (_OPENINFERENCE_KIND, "gen_ai.operation.name")))
    tool = name_of(attribute(attributes, _TOOL))
    # ADK adds a span of this name over calls that ran side by side.
    if kind not in ("tool", "execute_tool", "") or not tool or tool == "(merged tools)":
        return None
    given = attribute(attributes, _ARGUMENTS)
    arguments = None if given is None else arguments_of(given)
    if isinstance(given, str) and given.strip() and not isinstance(embedded_json(given), dict):
        arguments = arguments or {"input": given}
    return ToolRun(name_of(attribute(attributes, _CALL_ID)), tool, arguments, attribute(attributes, _RESULT))


def add_messages(session: TranscriptBuilder, span: Span) -> None:
    """Adds what a model was sent, and the first of its answers."""
    attributes = span.attributes
    sent = _messages(attributes, ("gen_ai.input.messages", "ai.prompt.messages"), "llm.input_messages", "gen_ai.prompt")
    answers = _messages(attributes, ("gen_ai.output.messages",), "llm.output_messages", "gen_ai.completion")
    # Several answers are choices, of which one goes on, except that OpenInference lists a Responses reply's items.
    if _OPENINFERENCE_KIND not in attributes and "gen_ai.agent.name" not in attributes:
        answers = answers[:1]
    was_model = False
    for message in (*sent, *({"role": "assistant", **answer} for answer in answers)):
        role = word_of(message.get("role"))
        is_model = role in ("assistant", "model", "ai")
        if any("type" in part for part in rows_of(message.get("parts"))):
            if is_model and not was_model:
                session.model_turn()
            _add_parts(session, rows_of(message["parts"]), role)
        else:
            add_message(session, message)
        was_model = is_model


def _add_parts(session: TranscriptBuilder, parts: list[Row], role: str) -> None:
    texts = []
    for part in parts:
        match word_of(part.get("type")):
            case "text":
                texts.append(part.get("content", part.get("text")))
            case "tool_call":
                session.model_item()
                # Instrumentations that leave content out still name the call.
                if "arguments" in part:
                    session.call(part.get("id"), part.get("name"), part["arguments"])
            case "tool_call_response" if "response" in part or "result" in part:
                session.result(part.get("id"), part.get("response", part.get("result")), None, part.get("name"))
    if role in ("user", "human") and texts:
        session.user(texts)


def _messages(attributes: Row, whole: tuple[str, ...], *flattened: str) -> list[Row]:
    if messages := list_of(embedded_json(attribute(attributes, whole))):
        return rows_of(messages)
    return [_unflattened(fields) for prefix in flattened for fields in _items(attributes, prefix)]


def _items(fields: Row, prefix: str) -> list[Row]:
    """The list that was flattened into `PREFIX.0.name`, `PREFIX.1.name` and so on."""
    items: dict[int, Row] = {}
    for key, value in fields.items():
        if key.startswith(f"{prefix}.") and value != _HIDDEN and (found := _INDEXED.fullmatch(key, len(prefix) + 1)):
            items.setdefault(int(found[1]), {})[found[2].removeprefix("message.")] = value
    return [items[index] for index in sorted(items)]


def _unflattened(fields: Row) -> Row:
    """A flattened message, in the shape that the GenAI conventions give it."""
    texts = [fields.get("content"), *(part.get("message_content.text") for part in _items(fields, "contents"))]
    texts = [text for text in texts if text is not None]
    role = fields.get("role", "assistant")
    if "tool_call_id" in fields or word_of(role) == "tool":
        answer = {"type": "tool_call_response", "id": fields.get("tool_call_id"), "name": fields.get("name")}
        return {"role": "tool", "parts": [answer | {"response": "\n".join(map(str, texts))} if texts else answer]}
    parts = [{"type": "text", "content": text} for text in texts]
    for call in _items(fields, "tool_calls"):
        parts.append({**{key.rpartition(".")[2]: value for key, value in row_of(call).items()}, "type": "tool_call"})
    return {"role": role, "parts": parts}
