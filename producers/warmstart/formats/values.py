"""Coercions for the loosely typed values in transcripts. A value of the wrong type reads as an absent one."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from enum import Enum
from math import isfinite
from typing import Any, get_args

import msgspec

from warmstart.transcript import TranscriptError
from warmstart_schemas.limits import MAX_NESTING
from warmstart_schemas.text import well_formed

Row = dict[str, Any]

# Agents' output holds raw control characters more often than the JSON standard would like.
LENIENT_JSON = json.JSONDecoder(strict=False)
TOO_DEEP = f"nested more than {MAX_NESTING} levels deep"

_decode_strictly = msgspec.json.Decoder().decode
_LATEST_SECOND = 10**10
_LARGEST_COUNT = 10**10
_MEDIA_TYPES = frozenset(
    {"image", "image_url", "input_image", "input_audio", "audio", "video", "file", "input_file", "document"}
    | {"computer_screenshot", "thinking", "redacted_thinking", "reasoning"}
)
_MEDIA_KEYS = frozenset(
    {"image", "video", "document", "inlineData", "inline_data", "fileData", "file_data", "cachePoint"}
)


def parse_json(text: str) -> Any:
    """Raises ValueError for text that is no JSON, and its subclass TranscriptError for JSON that is too deep."""
    try:
        try:
            return _decode_strictly(text)
        except (msgspec.DecodeError, UnicodeError):
            # Python and JavaScript write NaN and lone surrogates, which msgspec refuses.
            return LENIENT_JSON.decode(text)
    except RecursionError:
        raise TranscriptError(TOO_DEEP) from None


def embedded_json(value: Any) -> Any:
    """What a field that should hold JSON text stands for: None if the text is no JSON, itself if it is not text."""
    if not isinstance(value, str):
        return value
    try:
        return parse_json(value)
    except TranscriptError:
        raise
    except ValueError:
        return None


def row_of(value: Any) -> Row:
    """The fields of a mapping or of a library's object, one level deep. The result must not be changed."""
    if type(value) is dict:
        return value
    if value is None or isinstance(value, str | bytes | int | float | list | type):
        return {}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple):
        return dict(zip(getattr(value, "_fields", ()), value, strict=False))
    fields = {**getattr(value, "__dict__", {}), **(getattr(value, "__pydantic_extra__", None) or {})}
    # Tags such as `role` and `type` are often class attributes, and slotted classes have no __dict__.
    names = (*getattr(value, "__dataclass_fields__", ()), *getattr(value, "__slots__", ()), "role", "type")
    for name in names:
        if name not in fields and not name.startswith("_") and hasattr(value, name):
            fields[name] = getattr(value, name)
    return fields


def field_at(value: Any, *path: str) -> Any:
    """The field of a field, and so on. None if any of them is missing."""
    for key in path:
        value = row_of(value).get(key)
    return value


def list_of(value: Any) -> list[Any] | tuple[Any, ...]:
    return value if isinstance(value, list | tuple) else ()


def rows_of(value: Any) -> list[Row]:
    return [row_of(item) for item in list_of(value)]


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def word_of(value: Any) -> str:
    """A tag, role or status in lower case, whether it came as text or as an enum's member."""
    if isinstance(value, Enum):
        value = value.value
    return value.strip().lower() if isinstance(value, str) else ""


def one_of(field: str, value: Any, words: Any) -> Any:
    """The word of the `Literal` type `words` that this spells. Raises TranscriptError if it is none of them."""
    if (word := word_of(value)) not in get_args(words):
        raise TranscriptError(f"`{field}` must be one of: {', '.join(get_args(words))}")
    return word


def name_of(value: Any) -> str | None:
    """An id or a name, which some writers give as a number."""
    if isinstance(value, str):
        return well_formed(value) or None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else None


def truth_of(value: Any) -> bool | None:
    if value is None or isinstance(value, bool):
        return value
    return {"true": True, "1": True, "false": False, "0": False}.get(word_of(name_of(value)))


def count_of(*values: Any) -> int:
    """The sum of token counts, within what an event can carry."""
    numbers = map(_number_of, values)
    return min(sum(int(number) for number in numbers if 0 <= number <= _LARGEST_COUNT), _LARGEST_COUNT)


def _number_of(value: Any) -> float:
    if isinstance(value, str):
        return float(value) if value.replace(".", "", 1).isdecimal() else 0
    return value if isinstance(value, int | float) and not isinstance(value, bool) else 0


def seconds_of(value: Any) -> float | None:
    """A time given as a datetime, in ISO 8601 (local if it names no zone), or in seconds or milliseconds."""
    if isinstance(value, str | datetime) and not _number_of(value):
        try:
            value = (datetime.fromisoformat(value) if isinstance(value, str) else value).timestamp()
        except (ValueError, OverflowError, OSError):
            return None
    if not 0 < (number := _number_of(value)) <= _LATEST_SECOND * 1000:
        return None
    return float(number) if number <= _LATEST_SECOND else number / 1000


def plain(value: Any, levels: int = MAX_NESTING) -> Any:
    """A copy made only of what JSON can hold. Equal values give equal copies in every process."""
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, str):
        return well_formed(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return float(value) if isfinite(value) else None
    if isinstance(value, bytes | bytearray):
        return None
    if levels == 0:
        raise TranscriptError(f"a call's arguments or result are {TOO_DEEP}")
    if isinstance(value, list | tuple):
        return [plain(item, levels - 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((plain(item, levels - 1) for item in value), key=repr)
    if isinstance(value, Mapping) or hasattr(value, "__dataclass_fields__") or hasattr(value, "__pydantic_fields__"):
        return {well_formed(str(key)): plain(item, levels - 1) for key, item in row_of(value).items()}
    return _description(value)


def _description(value: object) -> str:
    with suppress(Exception):  # the object's own code runs, and no failure of it is worth the session
        # The default text holds a memory address, which would make the same call look new in each process.
        if " at 0x" not in (text := str(value)):
            return well_formed(text)
    return f"<{type(value).__name__}>"


def arguments_of(value: Any) -> Row:
    """A call's arguments, from JSON text or a mapping. Anything that is not an object reads as no arguments."""
    # Few brackets cannot nest deeply, and what msgspec accepts is already plain: the usual call needs no second pass.
    if type(value) is str and (len(value) <= 2 * MAX_NESTING or value.count("{") + value.count("[") <= MAX_NESTING):
        try:
            if type(arguments := _decode_strictly(value)) is dict:
                return arguments
        except (msgspec.DecodeError, UnicodeError):
            pass
    # Twice, because some gateways encode the already encoded arguments.
    copy: Row = plain(row_of(embedded_json(embedded_json(value))))
    return copy


def texts_of(content: Any) -> list[str]:
    """The text blocks of a message, without its images, reasoning, calls and results."""
    if isinstance(content, str):
        return [content]
    texts = []
    for block in content if isinstance(content, list | tuple) else [content]:
        fields = row_of(block)
        text = block if isinstance(block, str) else fields.get("text")
        if isinstance(text, str) and not fields.get("thought") and word_of(fields.get("type")) not in _MEDIA_TYPES:
            texts.append(text)
    return texts


def result_text(content: Any) -> str:
    """A tool's result as text: blocks give their text, media nothing, and any other structure its JSON."""
    if isinstance(content, str):
        return content
    if content is None:
        return ""
    blocks = content if isinstance(content, list | tuple) else [content]
    texts = [_block_text(block) for block in blocks]
    if all(text is None for text in texts):
        return _json_text(content)
    shown = (_json_text(block) if text is None else text for block, text in zip(blocks, texts, strict=True))
    return "\n".join(filter(None, shown))


def _block_text(block: Any) -> str | None:
    """None for what is data in its own right, not a content block."""
    fields = row_of(block)
    kind = word_of(fields.get("type"))
    text = fields.get("text")
    if isinstance(text, str) and (kind in ("text", "input_text", "output_text") or len(fields) == 1):
        return text
    if fields.keys() == {"json"}:
        return _json_text(fields["json"])
    return "" if _is_media(kind, fields) else None


def _is_media(kind: str, fields: Row) -> bool:
    # A tool's own records may say `"type": "file"` too, so a block must also carry a payload.
    if kind in _MEDIA_TYPES:
        return not fields.keys().isdisjoint(("source", "data", "base64", "image_url", "file_data", "file_id", kind))
    if len(fields) == 1:
        return any(key in _MEDIA_KEYS and isinstance(item, dict) for key, item in fields.items())
    return "media_type" in fields and "data" in fields


def _json_text(value: Any) -> str:
    copy = plain(value)
    return copy if isinstance(copy, str) else json.dumps(copy, ensure_ascii=False)
