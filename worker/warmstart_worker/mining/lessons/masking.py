"""Masks the values in an error line. A word stays only if there is a reason to think that it is everyone's."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from warmstart.matching import SLOT
from warmstart_worker.mining.shell.programs import PROGRAMS, words
from warmstart_worker.mining.words import is_common_word, is_personal_key

LONGEST_ERROR = 160

_TOKEN = re.compile(
    r"""(?P<slot><\w+>)|(?<!\w)(?P<quote>['"`\u2018\u201c])(?P<quoted>[^'"`\u2019\u201d]*)(?P<unquote>['"`\u2019\u201d])"""
    r"""(?!\w)|(?P<group>\{.*\}?|\[[^\]]*[,='"][^\]]*\]?)|[\w~/\\$#@%*.+-](?:[\w~/\\$#@%*.+&=?-]|[:'](?=[\w/\\]))*"""
)
_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_COMPOUND = re.compile(r"[A-Za-z]+(?:[_'-][A-Za-z]+)*")
_IDENTIFIER = re.compile(r"[A-Za-z_][\w-]{0,127}", re.ASCII)
_FLAG = re.compile(r"--?[A-Za-z][A-Za-z-]{0,39}")
_NAME = re.compile(r"@?[A-Za-z][\w.+:/-]{0,39}", re.ASCII)
_CODE_LIKE = re.compile(r"\d{3}|\d\D+\d+\D|[A-Z].*\d|\d.*[A-Z]|^[A-Z]{5}|[_.]\d+$|://")
_NUMBER = re.compile(r"[$#+-]?\d[\d.,]*%?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d\S*")
_RUN_OF_SLOTS = re.compile(r"(<\w+>)(?:,? ?<\w+>)+")
_WORD = re.compile(r"[^\W_]+")
_PLAIN_WORD = re.compile(r"[a-z]{3,}")
# Capitalised inside a sentence, any other word may be part of a name: `Global Express`, `Main Street`.
_CAPITALISED_TERMS = words(
    """allowed api argument bad branch commit conflict content directory entity error exception failed field file found
    graphql http id input invalid issue json method module not object parameter path pull python repository request
    required resource response server status string type unprocessable url user validation value"""
)
_ALSO_NAMES = words(
    """best bill case cross day days fields gold good hand head key lock long marks may max page post price root
    street will"""
)
_LEAVES = 60


def mask_error(line: str, arguments: Mapping[str, object], terms: frozenset[str], personal: frozenset[str]) -> str:
    """The line with its values as slots. `terms` are the call's programs, subcommands and flags."""
    echoes = {value.lower(): key for key, value in leaves(arguments) if 1 < len(value) <= LONGEST_ERROR}
    line = SLOT.sub("<value>", line)
    for value, key in echoes.items():
        if " " in value and value in line.lower():
            line = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", _slot_for(key, personal), line, flags=re.IGNORECASE)
    terms = terms.union(key for key in arguments if is_identifier(key, personal))

    def mask(token: re.Match[str]) -> str:
        if token["slot"]:
            return token[0]
        if token["group"]:
            return "<value>"
        if token["quote"]:
            return token["quote"] + _quoted(token["quoted"], echoes, terms, personal) + token["unquote"]
        word = token[0].rstrip(".?")
        if word in terms or not word.strip("-*+"):
            return token[0]
        if (key := echoes.get(word.lower())) is not None:
            return _slot_for(key, personal) + token[0][len(word) :]
        before = line[max(0, token.start() - 24) : token.start()].rstrip()
        names_someone = word in _ALSO_NAMES and is_personal_key(before.rpartition(" ")[2])
        if not names_someone and _is_public(word, before[-1:] in ("", ":", ".", "]", "("), personal):
            return token[0]
        return _slot(word) + token[0][len(word) :]

    masked = _RUN_OF_SLOTS.sub(r"\1", _TOKEN.sub(mask, line))
    return masked if len(masked) <= LONGEST_ERROR else masked[:LONGEST_ERROR].rpartition(" ")[0]


def shape(error: str) -> str:
    """What two masked errors share when they are the same error."""
    return SLOT.sub("<>", error).lower().rstrip(".")


def says_enough(error: str) -> bool:
    """Whether enough words are left to recognise the error by."""
    return len(_PLAIN_WORD.findall(SLOT.sub("", error).lower())) >= 2


def leaves(arguments: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """The first scalar values at any depth, each with its nearest key."""
    pending = list(arguments.items())[:_LEAVES]
    for key, value in pending:
        if isinstance(value, dict):
            pending.extend(list(value.items())[: max(0, _LEAVES - len(pending))])
        elif isinstance(value, list):
            pending.extend((key, item) for item in value[: max(0, _LEAVES - len(pending))])
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            yield key, str(value)


def is_identifier(name: str, personal: frozenset[str]) -> bool:
    """Whether a tool or argument name can be shown. Some APIs key their arguments by a record's id."""
    return _IDENTIFIER.fullmatch(name) is not None and not re.search(r"\d{3}", name) and _nobodys(name, personal)


def is_flag(word: str, personal: frozenset[str]) -> bool:
    """A short flag may have a value joined to it (`-uruiz`), so only brief ones and ordinary words pass."""
    if _FLAG.fullmatch(word) is None or not _nobodys(word, personal):
        return False
    return word[1] == "-" or len(word) <= 4 or is_common_word(word[1:])


def is_software_name(name: str, personal: frozenset[str]) -> bool:
    """Whether a word that stands where a program or a package does looks like one, and not like a code or a name."""
    if name in PROGRAMS:
        return True
    if _NAME.fullmatch(name) is None or _CODE_LIKE.search(name) or ("/" in name and name[0] != "@"):
        return False
    return _nobodys(name, personal) and (not name.istitle() or is_common_word(name))


def is_plain_literal(key: str, value: str, personal: frozenset[str]) -> bool:
    """Whether a value looks like a choice from a fixed set, such as `OPEN` or `one_way`."""
    return len(value) <= 24 and not is_personal_key(key) and _all_common(value) and _nobodys(value, personal, True)


def _nobodys(name: str, personal: frozenset[str], even_common: bool = False) -> bool:
    if not personal:
        return True
    parts = [name.lower(), *_WORD.findall(name.lower())]
    return not any(part in personal and (even_common or not is_common_word(part)) for part in parts)


@lru_cache(maxsize=4096)
def _all_common(word: str) -> bool:
    if is_common_word(word):
        return True
    return _COMPOUND.fullmatch(word) is not None and all(map(is_common_word, _PARTS.findall(word)))


def _is_public(word: str, opens_sentence: bool, personal: frozenset[str]) -> bool:
    lowered = word.lower()
    if word[0] == "-":
        return is_flag(word, personal) and _all_common(word.lstrip("-"))
    if not (_all_common(word) or word in PROGRAMS) or not _nobodys(word, personal, even_common=True):
        return False
    if word.islower() or lowered in _CAPITALISED_TERMS:
        return True
    if word.istitle() and word.isalpha():
        return opens_sentence and lowered not in _ALSO_NAMES
    if word.isupper():
        return "_" in word or (word[0] == "E" and len(word) > 4) or (opens_sentence and lowered not in _ALSO_NAMES)
    return True


def _quoted(text: str, echoes: Mapping[str, str], terms: frozenset[str], personal: frozenset[str]) -> str:
    if text in terms or SLOT.fullmatch(text) or not text:
        return text
    if (key := echoes.get(text.lower())) is not None:
        return _slot_for(key, personal)
    is_field = text.islower() and "_" in text and is_plain_literal("", text, personal)
    return text if is_field or text in PROGRAMS else _slot(text)


def _slot_for(key: str, personal: frozenset[str]) -> str:
    return f"<{key.replace('-', '_')}>" if is_identifier(key, personal) else "<value>"


def _slot(value: str) -> str:
    if "://" in value:
        return "<url>"
    if _DATE.fullmatch(value):
        return "<date>"
    if _NUMBER.fullmatch(value):
        return "<number>"
    return "<path>" if "/" in value or "\\" in value else "<value>"
