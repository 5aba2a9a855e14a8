"""Scrubs a call's arguments, which may hold any Python object, into plain JSON values."""

import math
import os
from collections.abc import Mapping
from typing import Any

import msgspec

from warmstart.outgoing.text import MAX_ROUNDS, scrub_text
from warmstart.redaction import REDACTED, field_kind, is_secret_literal, redact_argv
from warmstart.redaction.names import Kind, label_kind
from warmstart.transcript import TranscriptError
from warmstart_schemas.limits import MAX_ARGUMENT_CHARS, MAX_NAME_CHARS, MAX_NESTING
from warmstart_schemas.text import well_formed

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
    scrubbed = _scrub(arguments, None, 1, patterns)
    if isinstance(scrubbed, dict):
        return scrubbed
    return {} if scrubbed is None else _scrub_fields({"input": scrubbed}, None, 1, patterns)


def _scrub(value: Any, secret: Kind | None, depth: int, patterns: tuple[str, ...]) -> Any:
    """`secret` is what the name above this value says of it."""
    value = _plain(value)
    if isinstance(value, str):
        text = scrub_text(value, MAX_ARGUMENT_CHARS, patterns)
        return REDACTED if secret and is_secret_literal(text, secret) else text
    if not isinstance(value, dict | list):
        return REDACTED if secret == "sure" and type(value) is int else value
    if depth > MAX_NESTING:
        raise TranscriptError(f"a call's arguments are nested more than {MAX_NESTING} levels deep")
    if isinstance(value, dict):
        return _scrub_fields(value, secret, depth, patterns)
    return _scrub_items([_plain(item) for item in value], secret, depth, patterns)


def _scrub_items(items: list[Any], secret: Kind | None, depth: int, patterns: tuple[str, ...]) -> list[Any]:
    # Words are read together before each is read alone, and again if that changed what they say.
    for _ in range(MAX_ROUNDS):
        before = items
        if _is_argv(items):
            words = redact_argv([str(item) if isinstance(item, str | int) else "-" for item in items])
            items = [word if word.endswith(REDACTED) else item for item, word in zip(items, words, strict=True)]
        is_pair = len(items) == 2 and _is_secret_name(items[0])  # As headers are often given.
        kinds: list[Kind | None] = [secret, secret or "maybe"] if is_pair else [secret] * len(items)
        items = [
            item if isinstance(item, dict | list) else _scrub(item, kind, depth + 1, patterns)
            for item, kind in zip(items, kinds, strict=True)
        ]
        if items == before:
            break
    return [_scrub(item, secret, depth + 1, patterns) if isinstance(item, dict | list) else item for item in items]


def _scrub_fields(fields: dict[Any, Any], secret: Kind | None, depth: int, patterns: tuple[str, ...]) -> dict[str, Any]:
    scrubbed: dict[str, Any] = {}
    for key, item in fields.items():
        name = scrub_text(_key_text(key), MAX_NAME_CHARS, patterns)
        if name in scrubbed:  # Two keys became one, by redaction or as 1 and "1" do.
            name = f"{name[: MAX_NAME_CHARS - 16]} #{len(scrubbed)}"
        # An object under a secret name often holds only metadata, so its values are in doubt rather than condemned.
        inherited: Kind | None = secret if name == "value" or not secret else "maybe"
        kind = field_kind(name) or _labelled(fields, name) or inherited
        scrubbed[name] = _scrub(item, kind, depth + 1, patterns)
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


def _key_text(key: Any) -> str:
    plain = _plain(key)
    return plain if isinstance(plain, str) else well_formed(str(plain))


def _plain(value: Any) -> Any:
    """One level of the value as a JSON type. Equal values give equal results in every process."""
    if value is None or isinstance(value, str | bool | dict | list):
        return value
    if isinstance(value, int):
        number = int(value)
        # Python refuses to write very long integers in decimal.
        return number if number in _INTEGERS else str(number) if number.bit_length() < 2000 else hex(number)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(float(value))
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value).decode(errors="replace")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=_key_text)
    return _plain_object(value)


def _plain_object(value: Any) -> Any:
    try:
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if callable(getattr(value, "model_dump", None)):
            return dict(value.model_dump())
        # Bytes are kept from becoming base64, in which no rule would see a secret.
        return _plain(msgspec.to_builtins(value, builtin_types=(bytes, bytearray), enc_hook=_describe))
    except Exception:  # noqa: BLE001 - the object's own code ran, and no failure of it is worth the session
        return f"<{type(value).__name__}>"


def _describe(value: object) -> str:
    # The default text holds a memory address, which would make the same call look new in each process.
    text = str(value)
    return f"<{type(value).__name__}>" if " at 0x" in text else text
