"""An example in each provider's message format."""

from collections.abc import Callable, Iterator
from typing import Any

from warmstart.rendering.example import Example

Messages = Iterator[dict[str, Any]]


def _openai(example: Example) -> Messages:
    yield {"role": "user", "content": example.opening}
    for turn in example.turns:
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments_json}}
            for call in turn
        ]
        yield {"role": "assistant", "content": None, "tool_calls": calls}
        for call in turn:
            yield {"role": "tool", "tool_call_id": call.id, "content": call.result}
    yield {"role": "assistant", "content": example.reply}


def _responses(example: Example) -> Messages:
    # Items carry no `id`: the API takes one as a reference to an item that it has stored.
    yield {"role": "user", "content": example.opening}
    for turn in example.turns:
        for call in turn:
            yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments_json}
        for call in turn:
            yield {"type": "function_call_output", "call_id": call.id, "output": call.result}
    yield {"role": "assistant", "content": example.reply}


def _anthropic(example: Example) -> Messages:
    yield {"role": "user", "content": example.opening}
    for turn in example.turns:
        calls = [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments} for call in turn]
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": call.result} for call in turn]
        yield {"role": "assistant", "content": calls}
        yield {"role": "user", "content": results}
    yield {"role": "assistant", "content": example.reply}


def _gemini(example: Example) -> Messages:
    # Only calls of the current turn need a thought signature, and these come before the real user message.
    yield {"role": "user", "parts": [{"text": example.opening}]}
    for turn in example.turns:
        calls = [{"function_call": {"id": call.id, "name": call.name, "args": call.arguments}} for call in turn]
        results = [
            {"function_response": {"id": call.id, "name": call.name, "response": {"output": call.result}}}
            for call in turn
        ]
        yield {"role": "model", "parts": calls}
        yield {"role": "user", "parts": results}
    yield {"role": "model", "parts": [{"text": example.reply}]}


def _bedrock(example: Example) -> Messages:
    # Results carry no `status`, which only some of Bedrock's models take.
    yield {"role": "user", "content": [{"text": example.opening}]}
    for turn in example.turns:
        calls = [{"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments}} for call in turn]
        results = [{"toolResult": {"toolUseId": call.id, "content": [{"text": call.result}]}} for call in turn]
        yield {"role": "assistant", "content": calls}
        yield {"role": "user", "content": results}
    yield {"role": "assistant", "content": [{"text": example.reply}]}


RENDERERS: dict[str, Callable[[Example], Messages]] = {
    "openai": _openai,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "bedrock": _bedrock,
}
