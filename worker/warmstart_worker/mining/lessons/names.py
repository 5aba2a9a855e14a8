"""Which names and values from a call may be shown, once three sessions share them."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from warmstart_worker.mining.shell.programs import PROGRAMS, words
from warmstart_worker.mining.words import is_common_word, is_personal_key

NAME_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
ALSO_NAMES = words(
    """best bill case cross day days downs fields gold good hand head key keys lock long marks may max means page post
    price root street will"""
)

_COMPOUND = re.compile(r"[A-Za-z]+(?:[_'-][A-Za-z]+)*")
_IDENTIFIER = re.compile(r"[A-Za-z_][\w-]{0,127}", re.ASCII)
_SERIAL = re.compile(r"\d{3}")
_FLAG = re.compile(r"--?[A-Za-z][A-Za-z-]{0,39}")
_NAME = re.compile(r"@?[A-Za-z][\w.+:/-]{0,39}", re.ASCII)
_CODE_LIKE = re.compile(r"\d{3}|\d\D+\d+\D|[A-Z].*\d|\d.*[A-Z]|^[A-Z]{5}|[_.]\d+$|://")
_WORD = re.compile(r"[^\W_]+")
_SECRET_KEY = re.compile(r"secret|token|pass|key|cred", re.IGNORECASE)
_TECHNICAL_VALUE = re.compile(
    r"v?\d{1,2}(?:\.\d{1,2})?|(?:utf|UTF|latin)-?\d\d?|(?:sha|md|base)\d{1,3}|\."
    r"|(?:af|ap|ca|eu|me|sa|us)-(?:north|south|east|west|central){1,2}-?\d"
)
_PROJECT_PATH = re.compile(r"(?:\./|\.)?(?:[a-z_-]+/){0,2}[a-z_-]+(?:\.[a-z]{2,4})?")
_LONGEST_LITERAL = 24
_LEAVES = 60


def leaves(arguments: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """The first scalar values at any depth, each with its nearest key."""
    pending = list(arguments.items())[:_LEAVES]
    for key, value in pending:
        if isinstance(value, str):
            yield key, value
        elif isinstance(value, dict):
            pending.extend(list(value.items())[: max(0, _LEAVES - len(pending))])
        elif isinstance(value, list):
            pending.extend((key, item) for item in value[: max(0, _LEAVES - len(pending))])
        elif isinstance(value, int | float) and not isinstance(value, bool):
            yield key, str(value)


def is_identifier(name: str, personal: frozenset[str]) -> bool:
    """Whether a tool's or a variable's name can be shown."""
    return _IDENTIFIER.fullmatch(name) is not None and not _SERIAL.search(name) and nobodys(name, personal)


def is_argument_name(name: str, personal: frozenset[str]) -> bool:
    """Some APIs key their arguments by a record or a person, as in `{"ZKLMNO": ...}` and `{"Okafor": ...}`."""
    return is_identifier(name, personal) and (not name[0].isupper() or is_field_name(name, personal))


def is_field_name(name: str, personal: frozenset[str]) -> bool:
    """A key inside an argument is data more often than an argument's name is, so it must be everyday words."""
    return all_common(name) and not _may_be_a_name(name) and nobodys(name, personal)


def is_flag(word: str, personal: frozenset[str]) -> bool:
    """A short flag may have a value joined to it (`-uruiz`), so only brief ones and ordinary words pass."""
    if _FLAG.fullmatch(word) is None or not nobodys(word, personal):
        return False
    return (word[1] == "-" and word.islower()) or len(word) <= 4 or all_common(word.lstrip("-"))


def is_software_name(name: str, personal: frozenset[str]) -> bool:
    """Whether a word that stands where a program or a package does looks like one, and not like a code or a name."""
    if name in PROGRAMS:
        return True
    if _NAME.fullmatch(name) is None or _CODE_LIKE.search(name) or ("/" in name and name[0] != "@"):
        return False
    return nobodys(name, personal) and (not name.istitle() or is_common_word(name))


def holds_settings(key: str) -> bool:
    return not is_personal_key(key) and _SECRET_KEY.search(key) is None


def is_plain_literal(key: str, value: str, personal: frozenset[str]) -> bool:
    """Whether a value looks like a choice from a fixed set, such as `OPEN`, `no longer needed`, `v2` or `eu-west-1`."""
    if len(value) > _LONGEST_LITERAL or not holds_settings(key):
        return False
    if _TECHNICAL_VALUE.fullmatch(value):
        return True
    if " " in value and not value[1:].islower():
        return False
    return all(map(all_common, value.split(" "))) and not _may_be_a_name(value) and nobodys(value, personal, True)


def is_project_path(path: str, personal: frozenset[str]) -> bool:
    """A short relative path of everyday words, such as `manage.py` or `.venv/bin/activate`."""
    if _PROJECT_PATH.fullmatch(path) is None or path.startswith(("home/", "users/")):
        return False
    parts = _WORD.findall(path)
    return all(map(is_common_word, parts)) and ALSO_NAMES.isdisjoint(parts) and personal.isdisjoint(parts)


def _may_be_a_name(text: str) -> bool:
    parts = _WORD.findall(text)
    return ALSO_NAMES.issuperset(map(str.lower, parts)) and (len(parts) > 1 or not text.islower())


def nobodys(name: str, personal: frozenset[str], even_common: bool = False) -> bool:
    """Whether no part of the name is one of the session's personal words."""
    return not personal or personal.isdisjoint(_telling_parts(name, even_common))


@lru_cache(maxsize=4096)
def _telling_parts(name: str, even_common: bool) -> tuple[str, ...]:
    parts = name.lower(), *_WORD.findall(name.lower())
    return tuple(part for part in parts if even_common or not is_common_word(part))


@lru_cache(maxsize=4096)
def all_common(word: str) -> bool:
    """Whether this is an everyday word, or several joined as in `one_way` and `NotFound`."""
    return is_common_word(word) or (
        _COMPOUND.fullmatch(word) is not None and all(map(is_common_word, NAME_PARTS.findall(word)))
    )
