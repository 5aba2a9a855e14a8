"""Masks the values in an error line. A word stays only if there is a reason to think that it is everyone's."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from importlib.resources import files
from itertools import filterfalse, islice
from operator import itemgetter

from warmstart_schemas.events import Call
from warmstart_schemas.items import SLOT
from warmstart_worker.safety.showable_words import Screen, slot_for
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import PROGRAMS, words
from warmstart_worker.session.words import ALSO_NAMES, VOCABULARY, is_common_word, is_personal_key, name_parts

LONGEST_ERROR = 160
_LEAVES = 60

_TOKEN = re.compile(
    r"""(?P<slot><\w+>)|(?<!\w)(?P<quote>['"`\u2018\u201c])(?P<quoted>[^'"`\u2019\u201d]*)(?P<unquote>['"`\u2019\u201d])"""
    r"""(?!\w)|(?P<group>\{.*\}?|\[[^\]]*[,='"][^\]]*\]?)|[\w~/\\$#@%*.+-](?:[\w~/\\$#@%*.+&=?-]|[:'](?=[\w/\\]))*"""
)
# A shell echoes a pattern whole, and its brackets and marks would split one error into many.
_UNMATCHED = "no matches found: "
_EVERYDAY = VOCABULARY - ALSO_NAMES | {"s"}
_NUMBER = re.compile(r"[$#+-]?\d[\d.,]*%?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d\S*")
_DATE_FORMAT = re.compile(r"(?:YYYY|MM|DD)(?:[/.-](?:YYYY|MM|DD)){1,2}")
_RUN_OF_SLOTS = re.compile(r"(<\w+>)(?:,? ?<\w+>)+")
_PLAIN_WORD = re.compile(r"[^\W\d_]{2,}")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]")
_LETTERS = re.compile(r"[A-Za-z]+(?:[_-][A-Za-z]+)*")
_TYPES = words("array boolean dict float int integer list null number object str string")
_BEFORE_A_FIELD = re.compile(r"\b(?:field|parameter|argument|property|option)s?:? $", re.IGNORECASE)
_AFTER_A_FIELD = (" is required", " is a required", " is missing", " must ", " parameter", " field", " argument")
# Capitalised inside a sentence, any other word may be part of a name: `Global Express`, `Main Street`.
_CAPITALISED_TERMS = words(
    """allowed api argument bad branch commit conflict content directory entity error exception failed field file found
    graphql http id input invalid issue json method missing module not object parameter path pull python repository
    request required resource response server status string type unauthorized unprocessable url user validation value"""
)
# Endings and prefixes that make words, and hardly ever surnames.
_DERIVED = re.compile(
    r"[a-z]{3,}(?:ations?|i[sz](?:ed|ing)|at(?:ed|ing)|if(?:ied|ying)|ility|ible)"
    r"|(?:un|re|non|pre|sub|mis|over|auto)-?(?P<stem>[a-z]{5,})"
)

# The words that errors are made of in other languages. None is a common surname, so their case does not matter.
_FOREIGN = frozenset(files(__package__).joinpath("foreign_words.txt").read_text(encoding="utf-8").split())
# Chinese and Japanese are read as the longest known word at each place. Whatever lies between is a value.
_UNSPACED_WORD = re.compile(f"({'|'.join(sorted(filter(_UNSPACED.search, _FOREIGN), key=len, reverse=True))})|.")


def mask_error(line: str, call: Call, command: Command | None, screen: Screen) -> str:
    """The line with its values as slots. It may keep a tool's name and keys, or a command's programs and flags."""
    line = f"{_UNMATCHED}<value>" if line.startswith(_UNMATCHED) else SLOT.sub("<value>", line)
    if "`" in line:
        line = _without_code(line)
    own = [command.program, *command.wrappers, *command.traits.subcommands] if command else [call.tool]
    own += filter(line.__contains__, flags_of(command) if command else call.arguments)
    lowered = line.lower()
    echoes = {
        value.lower(): slot_for(key) if screen.field(key) else "<value>"
        for key, value in (() if command else _leaves(call.arguments))
        if 1 < len(value) <= LONGEST_ERROR and value.lower() in lowered
    }
    return _masked(line, tuple(echoes.items()), frozenset(filter(screen.name, own)), screen.for_text(line))


def flags_of(command: Command | None) -> list[str]:
    return [word.partition("=")[0] for word in command.arguments if word[:1] == "-"] if command else []


def shown_action(actions: Sequence[str], screen: Screen) -> str:
    """The last of these programs with its subcommand, if they may be shown."""
    return actions[-1] if actions and all(map(screen.name, actions[-1].split())) else ""


@lru_cache(maxsize=4096)
def _masked(line: str, echoed: tuple[tuple[str, str], ...], terms: frozenset[str], screen: Screen) -> str:
    """An error recurs within a session and across them, and both lessons and insights ask for it."""
    echoes = dict(echoed)
    for value, slot in echoed:
        if " " in value:
            line = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", slot, line, flags=re.IGNORECASE)

    def mask(token: re.Match[str]) -> str:
        kind, text = token.lastgroup, token[0]
        if text in _EVERYDAY and text not in echoes and text not in screen.personal:
            return text
        if kind == "slot":
            return text
        if kind == "group":
            return "<value>"
        if kind:
            return token["quote"] + _quoted(token, echoes, terms, screen) + token["unquote"]
        word = text.rstrip(".?")
        if word in terms or not word.strip("-*+"):
            return text
        return (echoes.get(word.lower()) or _word(word, token, terms, screen)) + text[len(word) :]

    masked = _RUN_OF_SLOTS.sub(itemgetter(1), _TOKEN.sub(mask, line))
    return masked if len(masked) <= LONGEST_ERROR else masked[:LONGEST_ERROR].rpartition(" ")[0]


def shape(error: str) -> str:
    """What two masked errors share when they are the same error."""
    return SLOT.sub("<>", error).lower().rstrip(".")


@lru_cache(maxsize=4096)
def says_enough(error: str) -> bool:
    """Whether enough is left to recognise the error by: two words, or a long one such as `Unauthorized`."""
    left = _PLAIN_WORD.findall(SLOT.sub(" ", error))
    letters = "".join(left)
    return len(letters) >= (3 if _UNSPACED.search(letters) else 6 if len(left) > 1 else 9)


def _leaves(arguments: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """The first scalar values at any depth, each with its nearest key."""
    pending = list(arguments.items())[:_LEAVES]
    for key, value in pending:
        if isinstance(value, dict | list):
            inside = value.items() if isinstance(value, dict) else ((key, item) for item in value)
            pending.extend(islice(inside, _LEAVES - len(pending)))
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            yield key, str(value)


def _is_everyday(word: str, terms: frozenset[str]) -> bool:
    """Alone, or joined as in `one_way`. So are the words in a fleet's own names, as `refuel` is in `refuel_data`."""
    if is_common_word(word):
        return True
    return bool(_LETTERS.fullmatch(word)) and _parts_of(terms).issuperset(filterfalse(is_common_word, name_parts(word)))


def _without_code(line: str) -> str:
    """Editors echo source between backticks. It has quotes of its own, and may run on past the end of the line."""
    pieces = line.split("`")
    if len(pieces) == 2 and pieces[1].count("'") == 1 and " " not in pieces[1].partition("'")[0]:
        return line  # GNU tools quote a word as `this'.
    for at in range(1, len(pieces), 2):
        if at == len(pieces) - 1 or "'" in pieces[at] or '"' in pieces[at]:
            pieces[at] = "<value>"
    return "`".join(pieces)


def _word(word: str, token: re.Match[str], terms: frozenset[str], screen: Screen) -> str:
    if not word.isascii() and _UNSPACED.search(word):
        return _UNSPACED_WORD.sub(lambda found: found[1] or "<value>", word)
    before = token.string[max(0, token.start() - 24) : token.start()].rstrip()
    if word in ALSO_NAMES and is_personal_key(before.rpartition(" ")[2]):
        return "<value>"
    return word if _is_public(word, before[-1:] in ("", ":", ".", "]", "(", "*"), terms, screen) else _slot(word)


def _is_public(word: str, opens_sentence: bool, terms: frozenset[str], screen: Screen) -> bool:
    lowered = word.lower()
    if word[0] == "-":
        return screen.name(word) and _is_everyday(word.lstrip("-"), frozenset())
    if screen.is_somebodys(word, even_common=True):
        return False
    if not (word in PROGRAMS or _is_everyday(word, terms)):
        return lowered in _FOREIGN or _is_derived(word) or _DATE_FORMAT.fullmatch(word) is not None
    is_plain = word.islower() and word.isalpha()
    if is_plain or lowered in _CAPITALISED_TERMS or (lowered in terms and lowered in PROGRAMS):
        return True
    if ALSO_NAMES.issuperset(name_parts(word)):
        return False
    if word.istitle():
        return opens_sentence or lowered in _FOREIGN
    return not word.isupper() or "_" in word or (word[0] == "E" and len(word) > 4) or opens_sentence


def _is_derived(word: str) -> bool:
    found = _DERIVED.fullmatch(word)
    return found is not None and (found["stem"] is None or is_common_word(found["stem"]))


@lru_cache(maxsize=1024)
def _parts_of(terms: frozenset[str]) -> frozenset[str]:
    parts = (part for term in terms if term[0] != "-" for part in name_parts(term))
    return frozenset(part for part in parts if len(part) > 2)


def _quoted(token: re.Match[str], echoes: Mapping[str, str], terms: frozenset[str], screen: Screen) -> str:
    text, line = token["quoted"], token.string
    if text in terms or text in _TYPES or SLOT.fullmatch(text) or not text:
        return text
    if slot := echoes.get(text.lower()):
        return slot
    program, _, rest = text.partition(" ")
    if text in PROGRAMS or (program in terms and rest.islower() and screen.value("", rest)):
        return text
    is_field = (
        "_" in text or _BEFORE_A_FIELD.search(line, 0, token.start()) or line.startswith(_AFTER_A_FIELD, token.end())
    )
    return text if is_field and not rest and text[0].islower() and screen.value("", text) else _slot(text)


def _slot(value: str) -> str:
    if "://" in value:
        return "<url>"
    if _DATE.fullmatch(value):
        return "<date>"
    if _NUMBER.fullmatch(value):
        return "<number>"
    return "<path>" if "/" in value or "\\" in value else "<value>"
