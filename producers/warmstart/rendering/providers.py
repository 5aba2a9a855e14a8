"""An example in each provider's message format."""

from collections.abc import Callable, Iterator
from typing import Any

from warmstart.rendering.example import Example

Messages = Iterator[dict[str, Any]]


def _openai(example: Example) -> Messages:
    yield {"role": "user", "content": example.opening}
    for call in example.calls:
        asked = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments_json}}
        yield {"role": "assistant", "content": None, "tool_calls": [asked]}
        yield {"role": "tool", "tool_call_id": call.id, "content": call.result}
    yield {"role": "assistant", "content": example.reply}


def _deepseek(example: Example) -> Messages:
    # DeepSeek and Kimi require this field while they think, and Kimi refuses it empty. It cannot be part of `_openai`,
    # because Mistral, Groq and Cerebras refuse a message that has it.
    for message in _openai(example):
        yield message | {"reasoning_content": "An example."} if message["role"] == "assistant" else message


def _responses(example: Example) -> Messages:
    # Items carry no `id`: the API takes one as a reference to an item that it has stored.
    yield {"role": "user", "content": example.opening}
    for call in example.calls:
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments_json}
        yield {"type": "function_call_output", "call_id": call.id, "output": call.result}
    yield {"role": "assistant", "content": example.reply}


def _anthropic(example: Example) -> Messages:
    yield {"role": "user", "content": example.opening}
    for call in example.calls:
        calls = [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}]
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": call.result}]
        yield {"role": "assistant", "content": calls}
        yield {"role": "user", "content": results}
    yield {"role": "assistant", "content": example.reply}


def _gemini(example: Example) -> Messages:
    # Only calls of the current turn need a thought signature, and these come before the real user message.
    yield {"role": "user", "parts": [{"text": example.opening}]}
    for call in example.calls:
        calls = [{"function_call": {"id": call.id, "name": call.name, "args": call.arguments}}]
        results = [{"function_response": {"id": call.id, "name": call.name, "response": {"output": call.result}}}]
        yield {"role": "model", "parts": calls}
        yield {"role": "user", "parts": results}
    yield {"role": "model", "parts": [{"text": example.reply}]}


def _bedrock(example: Example) -> Messages:
    # Results carry no `status`, which only some of Bedrock's models take.
    yield {"role": "user", "content": [{"text": example.opening}]}
    for call in example.calls:
        calls = [{"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments}}]
        results = [{"toolResult": {"toolUseId": call.id, "content": [{"text": call.result}]}}]
        yield {"role": "assistant", "content": calls}
        yield {"role": "user", "content": results}
    yield {"role": "assistant", "content": [{"text": example.reply}]}


RENDERERS: dict[str, Callable[[Example], Messages]] = {
    "openai": _openai,
    "deepseek": _deepseek,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "bedrock": _bedrock,
}
