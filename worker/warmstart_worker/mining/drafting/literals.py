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

# Values under these names are the task's own data, however ordinary the word.
_DATA_NOUNS: Final = words(
    """path paths file files filename dir directory folder cwd workdir url uri host content contents text body message
    title subject summary description prompt query pattern search string name names owner repo repository org
    organization project team company code script comment note notes reason justification question thought token
    secret key auth credential pass passphrase origin destination location country nationality gender diagnosis"""
)
_SETTING_NOUNS: Final = words(
    """limit max min count top k n timeout page size depth tokens ms seconds retries context lines jobs workers level
    results tail maxdepth mindepth"""
)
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
    """Whether it is made like a field's name, which has an everyday word in it, unlike a map's keys."""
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
    return len(parts) <= _MAX_LITERAL_WORDS and all(map(is_common_word, parts))


def is_package_name(value: str, personal: Collection[str]) -> bool:
    return _PACKAGE.fullmatch(value) is not None and not is_personal(value, personal)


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
    rare_parts = tuple(part for part in parts if not is_common_word(part))
    identifies, is_identifier = is_personal_key(name), ARGUMENT_NAME.fullmatch(name) is not None
    return Name(
        parts=parts,
        rare_parts=rare_parts,
        slot=f"<{'_'.join(parts) or 'value'}>",
        is_identifier=is_identifier,
        is_field=is_identifier and not name.isupper() and (identifies or len(rare_parts) < len(parts)),
        holds_data=identifies or not _DATA_NOUNS.isdisjoint(parts[-1:]),
        is_setting=not identifies and not _SETTING_NOUNS.isdisjoint(parts),
    )


def is_setting(key: str, number: float) -> bool:
    """Whether a number tunes the call, as a limit or a timeout does, rather than naming or measuring something."""
    return read_name(key).is_setting and abs(number) <= _LARGEST_SETTING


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
