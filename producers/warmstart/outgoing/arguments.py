"""Scrubs a call's arguments, in which a name or an earlier word can mark a value as secret."""

import math
from typing import Any

from warmstart.formats.values import plain
from warmstart.outgoing.text import MAX_ROUNDS, scrub_text
from warmstart.redaction import REDACTED, field_kind, is_secret_literal, redact_argv
from warmstart.redaction.names import Kind, label_kind
from warmstart_schemas.limits import MAX_ARGUMENT_CHARS, MAX_NAME_CHARS, MAX_NESTING

# Other languages read no larger integers.
_INTEGERS = range(-(2**63), 2**64)
# What is put into a field, and what says which field: {"element": "Password", "text": ...}.
_FILLINGS = ("value", "text", "keys")
_LABELS = ("name", "key", "element", "label", "selector", "locator", "field", "placeholder", "target")


def collect_strings(value: Any, strings: list[str], depth: int = 1) -> bool:
    """Adds every key and string to `strings`. False if the value needs scrubbing whatever those strings say."""
    kind = type(value)
    if kind is dict:
        if depth > MAX_NESTING:
            return False
        for key, item in value.items():
            if type(key) is not str or len(key) > MAX_NAME_CHARS or field_kind(key):
                return False
            if key in _FILLINGS and _labelled(value, key):
                return False
            strings.append(key)
            if type(item) is str and len(item) <= MAX_ARGUMENT_CHARS:
                strings.append(item)
            elif not collect_strings(item, strings, depth + 1):
                return False
        return True
    if kind is list:
        if depth > MAX_NESTING or _is_argv(value):
            return False
        return all(collect_strings(item, strings, depth + 1) for item in value)
    if kind is str:
        strings.append(value)
        return len(value) <= MAX_ARGUMENT_CHARS
    return (
        value is None
        or kind is bool
        or (kind is int and value in _INTEGERS)
        or (kind is float and math.isfinite(value))
    )


def scrub_arguments(arguments: Any, patterns: tuple[str, ...]) -> dict[str, Any]:
    """Raises TranscriptError if they are nested too deeply."""
    if not isinstance(fields := plain(arguments), dict):
        fields = {} if fields is None else plain({"input": fields})
    return _scrub_fields(fields, None, patterns)


def _scrub(value: Any, secret: Kind | None, patterns: tuple[str, ...]) -> Any:
    """`secret` is what the name above this value says of it."""
    if isinstance(value, dict):
        return _scrub_fields(value, secret, patterns)
    if isinstance(value, list):
        return _scrub_items(value, secret, patterns)
    if type(value) is int and value not in _INTEGERS:
        # Python refuses to write very long integers in decimal.
        value = str(value) if value.bit_length() < 2000 else hex(value)
    if isinstance(value, str):
        text = scrub_text(value, MAX_ARGUMENT_CHARS, patterns)
        return REDACTED if secret and is_secret_literal(text, secret) else text
    return REDACTED if secret == "sure" and type(value) is int else value


def _scrub_items(items: list[Any], secret: Kind | None, patterns: tuple[str, ...]) -> list[Any]:
    # Words are read together before each is read alone, and again if that changed what they say.
    for _ in range(MAX_ROUNDS):
        before = items
        if _is_argv(items):
            words = redact_argv([str(item) if isinstance(item, str | int) else "-" for item in items])
            items = [word if word.endswith(REDACTED) else item for item, word in zip(items, words, strict=True)]
        is_pair = len(items) == 2 and _is_secret_name(items[0])  # As headers are often given.
        kinds: list[Kind | None] = [secret, secret or "maybe"] if is_pair else [secret] * len(items)
        items = [
            item if isinstance(item, dict | list) else _scrub(item, kind, patterns)
            for item, kind in zip(items, kinds, strict=True)
        ]
        if items == before:
            break
    return [_scrub(item, secret, patterns) if isinstance(item, dict | list) else item for item in items]


def _scrub_fields(fields: dict[Any, Any], secret: Kind | None, patterns: tuple[str, ...]) -> dict[str, Any]:
    scrubbed: dict[str, Any] = {}
    for key, item in fields.items():
        name = scrub_text(key, MAX_NAME_CHARS, patterns)
        if name in scrubbed:  # Two keys became one by redaction.
            name = f"{name[: MAX_NAME_CHARS - 16]} #{len(scrubbed)}"
        # An object under a secret name often holds only metadata, so its values are in doubt rather than condemned.
        inherited: Kind | None = secret if name == "value" or not secret else "maybe"
        kind = field_kind(name) or _labelled(fields, name) or inherited
        scrubbed[name] = _scrub(item, kind, patterns)
    return scrubbed


def _labelled(fields: dict[Any, Any], name: str) -> Kind | None:
    if name not in _FILLINGS:
        return None
    return max(
        (kind for key in _LABELS if isinstance(label := fields.get(key), str) and (kind := label_kind(label))),
        default=None,
    )


def _is_argv(items: list[Any]) -> bool:
    return any((isinstance(item, str) and item.startswith("-")) or _is_secret_name(item) for item in items)


def _is_secret_name(item: Any) -> bool:
    return isinstance(item, str) and len(item) <= 64 and " " not in item and field_kind(item) is not None
