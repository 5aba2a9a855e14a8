"""Which values and names could be shown at all, and what to call the slot that stands for the rest."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Final

from msgspec import Struct

from warmstart_worker.mining.judging.tools import name_parts
from warmstart_worker.mining.shell.programs import words
from warmstart_worker.mining.words import is_common_word, is_personal_key

TOOL_NAME: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,99}(?:[.:][A-Za-z_][A-Za-z0-9_-]{0,63}){0,2}")
ARGUMENT_NAME: Final = re.compile(r"[-$_]{0,2}[A-Za-z][A-Za-z_-]{0,47}\d?")

_LITERAL = re.compile(r"[a-z]++(?:[A-Z][a-z]++)*+(?:[,:_-][a-z]++(?:[A-Z][a-z]++)*+)*+|[A-Z]++(?:_[A-Z]++)*+")
_MAX_LITERAL_CHARS: Final = 48
_MAX_LITERAL_WORDS: Final = 6
_MAX_NAME_CHARS: Final = 100
_PACKAGE = re.compile(r"[A-Za-z][A-Za-z0-9_-]{1,29}")
_LARGEST_SETTING: Final = 1_000_000
_SETTING_DIGITS: Final = 2

# Values under these names are the task's own data, however ordinary the word.
_DATA_NOUNS: Final = words(
    """path paths file files filename dir directory folder cwd workdir url uri host content contents text body message
    title subject summary description prompt query pattern search string name names owner repo repository org
    organization project team company code script comment note notes reason justification question thought token
    secret key auth credential pass passphrase origin destination location country nationality gender diagnosis
    booking reservation confirmation locator reference ref merchant employer vendor bank brand server hostname domain
    tenant workspace bucket database branch channel who whom to from for term keyword q"""
)
_SETTING_NOUNS: Final = words(
    """limit max min count top k n timeout page size depth tokens ms seconds retries context lines jobs workers level
    results tail maxdepth mindepth"""
)
# A setting's name has no other words than these: `max_results` tunes a call, `max_price` is somebody's budget.
_SETTING_WORDS: Final = _SETTING_NOUNS | words(
    "per num number of head output time yield wait sec secs after before batch line result token"
)
_CODE_NOUNS: Final = words("tool function method")
_SHORTHANDS: Final = words("asc desc short qty amt lat lon eta tz")
_NUMBERED = re.compile(r"[_-]\d\Z")
_LONG_NUMBER = re.compile(r"\d{5}")
_URL = re.compile(r"[a-z][a-z+]{1,10}://|git@")
_NUMBER = re.compile(r"[+-]?\d++(?:\.\d++)?[a-zA-Z]?")
_PATH = re.compile(r"[^\s|;'\"(){}]*+")
_EXTENSION = re.compile(r"\.[A-Za-z]\w{0,7}\Z")


class Name(Struct, frozen=True, gc=False):
    """What the name of an argument, flag or field says by itself, in any session."""

    parts: tuple[str, ...]
    rare_parts: tuple[str, ...]
    """The parts that are no everyday words."""
    slot: str
    is_identifier: bool
    is_field: bool
    """Whether it is made like a field's name, of everyday words, unlike a map's keys."""
    holds_data: bool
    """Whether its value is never shown."""
    is_setting: bool


def is_plain_literal(value: str, personal: Collection[str]) -> bool:
    """Whether a value is a few everyday words with no spaces, such as `open` or `check_runs`, and nobody's name."""
    return len(value) <= _MAX_LITERAL_CHARS and _is_everyday(value) and not is_personal(value, personal)


@lru_cache(maxsize=8192)
def _is_everyday(value: str) -> bool:
    if not _LITERAL.fullmatch(value):
        return False
    parts = name_parts(value)
    return len(parts) <= _MAX_LITERAL_WORDS and all(map(_is_everyday_word, parts))


def _is_everyday_word(word: str) -> bool:
    return word in _SHORTHANDS or is_common_word(word)


def is_tool_name(tool: str, personal: Collection[str]) -> bool:
    """Whether it is an identifier that, after its server's name, holds nobody's name or number."""
    own = tool.rpartition("__")[2]
    return bool(TOOL_NAME.fullmatch(tool)) and not _LONG_NUMBER.search(own) and not is_private_name(own, personal)


def is_package_name(value: str, personal: Collection[str]) -> bool:
    return _PACKAGE.fullmatch(value) is not None and not value.isupper() and not is_personal(value, personal)


def is_personal(name: str, personal: Collection[str]) -> bool:
    return bool(personal) and (name.lower() in personal or any(part in personal for part in short_parts(name)))


def is_private_name(name: str, personal: Collection[str]) -> bool:
    """For the name of an argument, flag or field, where an everyday word is no one's even if someone is called it."""
    rare = read_name(name).rare_parts
    return bool(rare) and any(part in personal for part in rare)


def short_parts(name: str) -> tuple[str, ...]:
    return read_name(name).parts


def read_name(name: str) -> Name:
    return _read_name(name[:_MAX_NAME_CHARS])


@lru_cache(maxsize=8192)
def _read_name(name: str) -> Name:
    parts = tuple(name_parts(name))
    rare_parts = tuple(part for part in parts if not _is_everyday_word(part))
    identifies = is_personal_key(name)
    # Capitals that spell nothing are a code, such as a booking's.
    is_identifier = ARGUMENT_NAME.fullmatch(name) is not None and not (rare_parts and len(name) > 3 and name.isupper())
    is_everyday = not rare_parts or (identifies and len(parts) == 1)
    names_code = len(parts) == 2 and parts[0] in _CODE_NOUNS and parts[1] == "name"
    noun = parts[-1] if parts else ""
    return Name(
        parts=parts,
        rare_parts=rare_parts,
        slot=f"<{'_'.join(parts) or 'value'}>",
        is_identifier=is_identifier,
        is_field=is_identifier and is_everyday and not name.isupper() and not _NUMBERED.search(name),
        holds_data=identifies or (not names_code and not _DATA_NOUNS.isdisjoint((noun, noun.removesuffix("s")))),
        is_setting=_SETTING_WORDS.issuperset(parts) and not _SETTING_NOUNS.isdisjoint(parts),
    )


def is_setting(key: str, number: int) -> bool:
    """Whether a number tunes the call, as a limit or a timeout does. Those are round, and ids and years are not."""
    size = abs(number)
    if size > _LARGEST_SETTING or not read_name(key).is_setting:
        return False
    return len(str(size).rstrip("0")) <= _SETTING_DIGITS or size.bit_count() == 1


def kind_of(value: str) -> str:
    """A slot's name for a value that has no name of its own: url, number, path, text or value."""
    value = value[:300]
    if _URL.match(value):
        return "url"
    if _NUMBER.fullmatch(value):
        return "number"
    if _PATH.fullmatch(value) and ("/" in value or value.startswith(("~", ".")) or _EXTENSION.search(value[-9:])):
        return "path"
    return "text" if " " in value or "\n" in value else "value"
