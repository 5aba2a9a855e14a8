"""Decodes a structured result: JSON, even when it is cut in the middle or followed by text, or what Python prints."""

import json
import re
import warnings
from typing import Any, Final

from warmstart.results.fields import role_of

_DECODER = json.JSONDecoder(strict=False)
_KEY = re.compile(r'\s*+[{,]\s*+"([^"\\]{0,100})"\s*+:\s*+')
_LATE_KEY = re.compile(r',\s*+(?="(?:exit_?[cC]ode|return_?code|error|success|is_?[eE]rror|status|metadata)"\s*+:)')
_LIST_OF_PARTS = re.compile(r"""\[\s*+\{\s*+["'](?:type|text|stdout)["']""")
# An object as Python prints it, such as the MCP SDK's `meta=None content=[TextContent(...)] isError=True`.
_PRINTED_OBJECT = re.compile(r"\[?[A-Z]\w{0,40}(?:Result|Content|Response|Output)\(\w+=|(?:_?meta|content)=[N\[{]")
_PRINTED_TEXT = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_PRINTED_FIELD = re.compile(rf"\b(\w{{1,30}})(?:=|': )(True|False|-?\d{{1,10}}\b|{_PRINTED_TEXT})", re.DOTALL)
# How LangGraph, among others, reports what a tool raised: `Error: ValueError('No such order')`.
_PRINTED_EXCEPTION = re.compile(rf"Error: ([A-Z]\w{{0,60}})\(({_PRINTED_TEXT})\)")
_AGENTS_SDK_ERROR: Final = "An error occurred while running the tool. Please try again. Error: "
_MAX_FIELDS: Final = 60
_MAX_TAIL_ATTEMPTS: Final = 6
_TAIL_CHARS: Final = 2000


def decoded(text: str) -> dict[str, Any] | str | None:
    """The top-level fields of a structured result, or the text of one that is only a quoted string."""
    if text.startswith('"'):
        value, end = _decode(text, 0)
        return value if end == len(text) and isinstance(value, str) else None
    if parts := _LIST_OF_PARTS.match(text):
        value = _literal(text) if parts[0].endswith("'") else _decode(text, 0)[0]
        return value[0] if isinstance(value, list) else _top_fields(text[1:])
    if text.startswith("{'") and isinstance(value := _literal(text), dict):
        return {str(key): item for key, item in value.items()}
    if text.startswith("{'") or _PRINTED_OBJECT.match(text):
        return {key: _literal(value) for key, value in reversed(_PRINTED_FIELD.findall(text)) if role_of(key)}
    if text.startswith(_AGENTS_SDK_ERROR):
        return {"error": text.removeprefix(_AGENTS_SDK_ERROR)}
    if (raised := _PRINTED_EXCEPTION.match(text)) and (message := _literal(raised[2])):
        return {"error": message if " " in message else f"{raised[1]}: {message}"}
    return _top_fields(text) if text.startswith("{") else None


def _top_fields(text: str) -> dict[str, Any]:
    """The top-level fields of the JSON object that the text starts with: as many as survive at its two ends."""
    whole, _ = _decode(text, 0)
    if isinstance(whole, dict):
        return whole
    fields: dict[str, Any] = {}
    at = 0
    for _ in range(_MAX_FIELDS):
        if not (key := _KEY.match(text, at)):
            break
        fields[key[1]], at = _decode(text, key.end())
        if at < 0:
            break
    return fields | _last_fields(text[-_TAIL_CHARS:]) if fields else fields


def _last_fields(tail: str) -> dict[str, Any]:
    for key in list(_LATE_KEY.finditer(tail))[-_MAX_TAIL_ATTEMPTS:]:
        rest = "{" + tail[key.end() :]
        fields, end = _decode(rest, 0)
        # More brackets after the closing one would mean that these fields belong to a nested object.
        if isinstance(fields, dict) and not rest[end:].lstrip().startswith((",", "}", "]")):
            return fields
    return {}


def _decode(text: str, at: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, at)
    except (ValueError, RecursionError):
        return None, -1


def _literal(text: str) -> Any:
    from ast import literal_eval  # slow to import, and few results need it

    try:
        with warnings.catch_warnings(action="ignore"):  # a warning about an escape would quote the text
            return literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
