"""The one owner of what a session may propose to show. Whether enough witnesses share it is for `voting/jury.py`."""

import re
from collections.abc import Iterable, Sequence, Set
from itertools import filterfalse
from typing import Final

from msgspec import Struct

from warmstart_schemas.items import SLOT
from warmstart_worker.safety.remembering import remembered
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.shell.flags import KNOWN_FLAGS, KNOWN_VARIABLES
from warmstart_worker.session.shell.programs import KNOWN_SUBCOMMANDS, PROGRAMS, SYSTEM_CHANGERS, words
from warmstart_worker.session.words import ALSO_NAMES, NAME_PART, is_common_word, is_personal_key, name_parts

_PUBLIC: Final = frozenset(
    part
    for name in (*PROGRAMS, *KNOWN_FLAGS, *KNOWN_VARIABLES, *KNOWN_SUBCOMMANDS, *SYSTEM_CHANGERS)
    for part in name_parts(name)
)
_SHORTEST_WORD: Final = 3
_LONGEST_VALUE: Final = 48
_MOST_VALUE_WORDS: Final = 6

_NAME = re.compile(r"[-$_@]{0,2}[A-Za-z][\w.:+/-]{0,99}", re.ASCII)
_TECHNICAL = re.compile(r"(?i)(?:py|sha|md|base|utf|latin|[xh]|aes|rsa|iso|int|float)-?\d{1,4}(?!\d)|e2e|i18n|k8s|a11y")
# A serial number, letters and digits mixed as in a code, or capitals that spell nothing.
_CODE = re.compile(r"\d{3}|\d[A-Za-z]+\d|[A-Z].*\d|\d.*[A-Z]|[_.]\d+$")
_LITERAL = re.compile(r"[a-z]++(?:[A-Z][a-z]++)*+(?:[,: _-][a-z]++(?:[A-Z][a-z]++)*+)*+|[A-Z]++(?:_[A-Z]++)*+")
_REGION = r"(?:af|ap|ca|eu|me|sa|us)-(?:north|south|east|west|central){1,2}-?\d"
_TECHNICAL_VALUE = re.compile(rf"v\d{{1,2}}|\d\.\d{{1,2}}|{_REGION}|{_TECHNICAL.pattern[4:]}")
_PATH = re.compile(r"(?:\.{0,2}/)?(?:\.?[\w*][\w.*-]{0,39}/|\.\./){0,5}(?:\.?[\w*][\w.*-]{0,39}|\.{1,3})?", re.ASCII)
_HOME = re.compile(r"(?i)(?:^|/)(?:home|users|root)(?:/|$)")
_HOST_NAME = re.compile(r"(?i)\.(?:com|org|net|io|dev|edu|gov|local|internal|test|[a-z]{2}(?=/))(?:/|$)")
_TOKEN = re.compile(r"[^\W_]+")
_IS_A_PATH = re.compile(r"^[^@]*[./]")
_SMALL_NUMBER = re.compile(r"v?\d{1,4}(?:\.\d{1,3}){0,2}[a-z]?|-{1,2}|\+x", re.ASCII)
_KNOWN_FOLDER = re.compile(r"\$\{?(?:PWD|TMPDIR|\w*PATH)\b\}?")
_BETWEEN_PARTS = re.compile(r"[,:]|(?<=.)@")
_NAMES_A_PLACE = re.compile(r"(?i)(?:path|file|dir|directory|folder|cwd|workspace|project)$")

# Values under these names are the task's own data, however ordinary the word.
_DATA_NOUNS: Final = words(
    """path file filename dir directory folder cwd workdir url uri host content text body message title subject summary
    description prompt query pattern search string name owner repo repository org organization project team company code
    script comment note justification question thought token secret key auth credential pass passphrase origin
    destination location country nationality gender diagnosis booking reservation confirmation locator reference ref
    merchant employer vendor bank brand server hostname domain tenant workspace bucket database branch channel who whom
    to from for term keyword q"""
)
_SETTING_NOUNS: Final = words(
    """limit max min count top k n timeout page size depth tokens ms seconds retries context lines jobs workers level
    results tail maxdepth mindepth"""
)
# A setting's name has no other words than these: `max_results` tunes a call, `max_price` is somebody's budget.
_SETTING_WORDS: Final = _SETTING_NOUNS | words(
    "per num number of head output time yield wait sec secs after before batch line result token"
)
_LARGEST_SETTING: Final = 1_000_000


class Screen(Struct, frozen=True, gc=False):
    """Says what one session may propose. `personal` are the words that it shows to be somebody's.

    `own_files` are the names of the files that it wrote, which the next session will not find there.
    """

    personal: frozenset[str] = frozenset()
    own_files: Set[str] = frozenset()

    def for_text(self, text: str) -> "Screen":
        """One that says the same of this text. It is mostly the empty one, so what it says holds across sessions."""
        personal = filter(text.lower().__contains__, self.personal)
        return Screen(frozenset(personal), frozenset(filter(text.__contains__, self.own_files)))

    def name(self, name: str) -> bool:
        """For a tool, program, package, flag, argument or variable: software may be called anything but a code."""
        return _is_name(name) and not self.is_somebodys(name)

    def field(self, name: str) -> bool:
        """For a key inside a value, which in a map is data: so only everyday words will do."""
        is_everyday = not uncommon_words(name) and not name.isupper() and not name[-1:].isdigit()
        return is_everyday and self.name(name) and name.lower() not in self.personal and not _may_be_a_name(name)

    def value(self, key: str, value: object) -> bool:
        """For a choice from a fixed set (`OPEN`, `no longer needed`, `eu-west-1`), a switch, or a round setting."""
        if isinstance(value, bool):
            return True
        if isinstance(value, int):
            is_round = len(str(abs(value)).rstrip("0")) <= 2 or abs(value).bit_count() == 1
            return abs(value) <= _LARGEST_SETTING and is_round and _is_setting(key)
        if not isinstance(value, str) or len(value) > _LONGEST_VALUE or holds_data(key):
            return False
        return _is_choice(value) and not self.is_somebodys(value, even_common=True)

    def path(self, path: str) -> bool:
        """For a relative path or a script's name, or an absolute path of everyday words outside any home folder."""
        is_its_own = path.rpartition("/")[2] in self.own_files
        return not is_its_own and _is_path(path) and not self.is_somebodys(path, even_common=True)

    def word(self, key: str, word: str) -> bool:
        """For a word of a command. `key` is the flag or variable whose value it is, if any."""
        name, equals, value = word.partition("=")
        if equals and name:
            return self.variable(name) and self.word(name, value.lstrip("="))
        if (holds_data(key) and not _NAMES_A_PLACE.search(key)) or self.is_somebodys(word, even_common=True):
            return False
        word = word.replace(".", "/") if key.lower().endswith("module") else word  # `settings.test` is no host
        parts = filter(None, _BETWEEN_PARTS.split(_KNOWN_FOLDER.sub("", word)))
        return (" " not in word and self.value(key, word)) or all(
            _SMALL_NUMBER.fullmatch(part) or (self.path(part) if _IS_A_PATH.search(part) else self.name(part))
            for part in parts
        )

    def variable(self, name: str) -> bool:
        """Capitals are how variables are written, and no sign of a code."""
        return self.name(name.lower() if name.isupper() else name)

    def is_somebodys(self, text: str, even_common: bool = False) -> bool:
        """In a name, an everyday word is nobody's even if someone is called it."""
        if not (self.personal and (theirs := self.personal & _parts_of(text))):
            return False
        return even_common or not all(map(is_common_word, theirs - _PUBLIC))


@remembered
def uncommon_words(text: str) -> frozenset[str]:
    """Those that are neither everyday words nor parts of well-known programs and flags. Slots have none."""
    parts = set(map(str.lower, NAME_PART.findall(SLOT.sub(" ", text)))) - _PUBLIC
    return frozenset([part for part in filterfalse(is_common_word, parts) if len(part) >= _SHORTEST_WORD])


def is_public(word: str) -> bool:
    """Whether it is a well-known program, subcommand or flag, which says nothing of whoever used it."""
    return (
        word in PROGRAMS
        or word in KNOWN_SUBCOMMANDS
        or word in KNOWN_FLAGS
        or bool(re.fullmatch(r"-[a-z]{1,2}|[<>|&]+", word))
    )


def borrowed_words(proposed: Iterable[str], judged: Sequence[JudgedCall], user_turns: Sequence[str]) -> tuple[str, ...]:
    """The uncommon words of these texts that a user wrote, or that were fetched before the session used them."""
    if not (waiting := {word for text in proposed for word in uncommon_words(text)}):
        return ()
    found = _among(waiting, "\n".join(user_turns))
    waiting -= found
    outside = [at for at, each in enumerate(judged if waiting else ()) if each.call.result and each.brings_outside_text]
    for each in judged[: outside[-1] + 1] if outside else ():
        if not waiting:
            break
        waiting -= _among(waiting, f"{each.call.tool} {each.call.arguments}")
        if waiting and each.brings_outside_text:
            found |= _among(waiting, each.call.result or "")
            waiting -= found
    return tuple(sorted(found))


def slot_for(key: str) -> str:
    """A slot is named after its argument, unless that would show an uncommon word in a place that nobody checks."""
    return "<value>" if uncommon_words(key) or not name_parts(key) else f"<{'_'.join(name_parts(key)[:4])}>"


@remembered
def holds_data(key: str) -> bool:
    parts = name_parts(key)
    if parts[-1:] == ("name",) and parts[:-1] in (("tool",), ("function",), ("method",)):
        return False
    return is_personal_key(key) or any(
        noun in _DATA_NOUNS for part in parts[-1:] for noun in (part, part[:-1]) if noun == part or part[-1] == "s"
    )


def _among(wanted: set[str], text: str) -> set[str]:
    lowered = text.lower()
    if not (found := {word for word in wanted if word in lowered}):
        return found
    return found.intersection(map(str.lower, NAME_PART.findall(text)))


@remembered
def _is_name(name: str) -> bool:
    if name in PROGRAMS or name in KNOWN_FLAGS:
        return True
    if not _NAME.fullmatch(name) or _CODE.search(_TECHNICAL.sub("", name)) or ("/" in name and name[0] != "@"):
        return False
    # One capitalised word is as likely a person, and a longer run of capitals a booking's code.
    bare = name.lstrip("-")
    looks_personal = bare.isalpha() and ((bare.istitle() and len(bare) > 3) or (bare.isupper() and len(bare) > 4))
    return not (uncommon_words(name) and (looks_personal or _HOST_NAME.search(name)))


@remembered
def _is_choice(value: str) -> bool:
    if _TECHNICAL_VALUE.fullmatch(value):
        return True
    parts = name_parts(value)
    is_everyday = len(parts) <= _MOST_VALUE_WORDS and all(map(is_common_word, parts))
    return is_everyday and _LITERAL.fullmatch(value) is not None and not _may_be_a_name(value)


@remembered
def _is_path(path: str) -> bool:
    if not path or not _PATH.fullmatch(path) or _HOME.search(path) or _HOST_NAME.search(path):
        return False
    if any(_CODE.search(_TECHNICAL.sub("", part)) for part in path.split("/")):
        return False
    return not (path.startswith("/") and uncommon_words(path))


def _may_be_a_name(text: str) -> bool:
    parts = name_parts(text)
    return ALSO_NAMES.issuperset(parts) and (len(parts) > 1 or not text.islower())


@remembered
def _is_setting(key: str) -> bool:
    return _SETTING_WORDS.issuperset(parts := name_parts(key)) and not _SETTING_NOUNS.isdisjoint(parts)


@remembered
def _parts_of(text: str) -> frozenset[str]:
    return frozenset((text.lower(), *_TOKEN.findall(text.lower()), *name_parts(text)))
