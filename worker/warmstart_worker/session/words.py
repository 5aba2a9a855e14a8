"""Which words are everyone's, and which ones a session shows to be somebody's."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.resources import files
from itertools import islice
from typing import Literal

from warmstart_schemas.events import Call
from warmstart_worker.safety.remembering import remembered
from warmstart_worker.session.shell.programs import words

NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
"""One word of a name in any style."""
VOCABULARY = frozenset(files(__package__).joinpath("common_words.txt").read_text(encoding="utf-8").split())
# Common words that are names too. `personal_words` catches others where a session uses them as one.
ALSO_NAMES = words(
    """best bill case cross day days downs fields gold good hand head key keys lock long marks may max means page post
    price root street will"""
)
_SURNAMES_THAT_INFLECT = frozenset({"banks", "gates", "harding", "manning", "masters", "powers", "wells", "wills"})
# `-er` is left out because it makes surnames: Walker, Turner, Porter.
_INFLECTIONS = (
    ("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ied", "y"), ("ing", ""), ("ing", "e"), ("ly", ""),
)  # fmt: skip
_ENDINGS = tuple(ending for ending, _ in _INFLECTIONS)
_SHORTEST_STEM = 3

_MAX_NAME_CHARS = 200
_PEOPLE = words(
    """applicant assignee attendee author beneficiary buyer cardholder client committer contact creator customer
    employee guest holder member owner passenger patient payee payer person people recipient reporter reviewer seller
    sender student subscriber traveler traveller user"""
)
_NAMES = words("firstname fullname lastname login nickname surname username")
_NAME_QUALIFIERS = _PEOPLE | words("display family first full given last legal maiden middle nick real")
_RECORDS = words(
    """account addr address bcc birth birthdate birthday cc city cvv dob email guid iban id imei latitude longitude
    mobile mrn passport password phone pin pnr postal postcode ssn street tel telephone uid uuid vin zip zipcode"""
)
_NUMBERED = _PEOPLE | words(
    """booking card case claim confirmation invoice licence license order payment policy reservation routing serial
    ticket tracking transaction"""
)
_NUMBERS = words("code no num number ref reference")
_SHARED_LOGINS = words(
    """admin agent app bot default dev developer git guest me name node none null public root runner shared system
    test ubuntu unknown user username"""
)

_WORD = re.compile(r"[^\W_]{2,}")
_TOKEN = re.compile(r"[\w.+@-]{2,}")
# Apart, because `re` finds a pattern that opens with fixed text many times as fast as a choice of several.
_HOMES = re.compile(r"/home/\\?([\w.]{1,40})"), re.compile(r"Users(?<=[/\\-]Users)[/\\-]\\?([\w.]{1,40})")
_MAILBOX = re.compile(r"[\w.+-]{1,64}$")
_MAIL_HOST = re.compile(r"@[A-Za-z][\w-]{0,62}\.[A-Za-z]{2}")
_NAME_FIELD = re.compile(r"""ame\\?["']: ?\\?["']([^"'\\\n]{2,60})""")
_FIELD_START = re.compile(r"\w{0,24}$")
_INTRODUCTION = re.compile(
    r"(?:ame is|ame's|ame:|I am|I'm|I\u2019m|his is|Mrs?\.?|Ms\.?|Dr\.?) ([^\W\d_]{2,30})(?: ([^\W\d_]{2,30}))?"
)
# People introduce themselves, and paths repeat, so the start of a text is enough.
_INTRODUCTION_CHARS = 400
_TEXT_CHARS = 1500
_MOST_ADDRESSES = 32
_LONGEST_VALUE = 200
_DEEPEST = 6

_Holds = Literal["name", "record"]


@remembered
def name_parts(name: str) -> tuple[str, ...]:
    """The lower-cased words of a name in any style: `getUserID` is get, user, id."""
    return tuple(map(str.lower, NAME_PART.findall(name, 0, _MAX_NAME_CHARS)))


@lru_cache(maxsize=16384)
def is_common_word(word: str) -> bool:
    """Whether this is one everyday English or technical word, in any letter case, or a simple inflection of one."""
    word = word.lower()
    if word in VOCABULARY:
        return True
    return word.endswith(_ENDINGS) and word not in _SURNAMES_THAT_INFLECT and not VOCABULARY.isdisjoint(_stems(word))


def _stems(word: str) -> Iterator[str]:
    for ending, restored in _INFLECTIONS:
        if word.endswith(ending) and len(stem := word.removesuffix(ending) + restored) >= _SHORTEST_STEM:
            yield stem
            if ending in ("ed", "ing") and stem[-1] == stem[-2]:
                yield stem[:-1]
    if word in ("ids", "prs"):
        yield word[:-1]


def is_personal_key(name: str) -> bool:
    """Whether an argument or field of this name holds a person or a record: `lastName`, `order_id`, `--assignee`."""
    return _holds(name) is not None


@lru_cache(maxsize=4096)
def _holds(key: str) -> _Holds | None:
    parts = [part if part.endswith("ss") else part.removesuffix("s") for part in name_parts(key)]
    if not parts:
        return None
    last, before = parts[-1], parts[-2] if len(parts) > 1 else ""
    if last in _NAMES or last in _PEOPLE or (last == "name" and before in _NAME_QUALIFIERS):
        return "name"
    if last == "addresse" or not _RECORDS.isdisjoint(parts) or (last in _NUMBERS and before in _NUMBERED):
        return "record"
    return None


def personal_words(calls: Sequence[Call], user_turns: Sequence[str]) -> frozenset[str]:
    """The lower-cased words that this session shows to be names, ids, addresses or logins.

    A compound such as `ana_ruiz_41` is given both whole and in parts. A common word counts only where it is used as
    a name, so `gift_card_77` does not make `card` personal.
    """
    found: set[str] = set()
    texts = [turn[:_TEXT_CHARS] for turn in user_turns]
    for call in calls:
        _from_fields(call.arguments, None, found, texts, 0)
        if call.result:
            texts.append(call.result[:_TEXT_CHARS])
    text = "\n".join(texts)
    for login in {login for home in _HOMES for login in home.findall(text)}:
        found.update(_words_of(login, "name"))
    for host in islice(_MAIL_HOST.finditer(text), _MOST_ADDRESSES):
        if mailbox := _MAILBOX.search(text, max(0, host.start() - 64), host.start()):
            found.update(_words_of(mailbox[0], "record"))
    _from_name_fields(text, found)
    for turn in user_turns:
        for pair in _INTRODUCTION.findall(turn, 0, _INTRODUCTION_CHARS):
            _from_introduction(pair, found)
    return frozenset(found)


def _from_fields(
    fields: dict[str, object], holds: _Holds | None, found: set[str], texts: list[str], depth: int
) -> None:
    for key, value in fields.items():
        inner = "name" if holds == "name" and key == "name" else _holds(key)
        if inner is None and type(value) is str:  # nearly every field
            texts.append(value[:_LONGEST_VALUE])
            continue
        for item in value if type(value) is list else (value,):
            if type(item) is str:
                if inner and len(item) <= _LONGEST_VALUE:
                    found.update(_words_of(item, inner))
                else:
                    texts.append(item[:_LONGEST_VALUE])
            elif type(item) is dict or type(item) is list:
                if depth < _DEEPEST:
                    _from_fields(item if type(item) is dict else {key: item}, inner, found, texts, depth + 1)
            elif inner and type(item) is int:
                found.add(str(item))


def words_under(key: str, value: str) -> frozenset[str]:
    """Those that are personal for being the value of this flag or column."""
    holds = _holds(key)
    return frozenset(_words_of(value[:_LONGEST_VALUE], holds) if holds else ())


@lru_cache(maxsize=1024)
def _words_of(value: str, holds: _Holds) -> tuple[str, ...]:
    parts = _TOKEN.findall(value.lower()) + _WORD.findall(value.lower())
    if holds == "name":
        return tuple(word for word in parts if word not in _SHARED_LOGINS)
    return tuple(word for word in parts if not is_common_word(word))


def _from_name_fields(text: str, found: set[str]) -> None:
    for field in _NAME_FIELD.finditer(text):
        start = field.start()
        # Most are a bare `"name"`, which is as often a file's or a label's.
        if text[start - 2 : start - 1] in "\"'":
            continue
        key = _FIELD_START.search(text, max(0, start - 12), start)
        if key and _holds(key[0] + "ame") == "name":
            found.update(_words_of(field[1], "name"))


def _from_introduction(pair: tuple[str, str], found: set[str]) -> None:
    """Takes `I'm Ana Page` and `my name is ana ruiz`, but not `I'm looking for`."""
    first, second = pair
    if first.istitle() or not is_common_word(first):
        found.add(first.lower())
        if second and (second.istitle() or not is_common_word(second)):
            found.add(second.lower())
