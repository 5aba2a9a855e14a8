"""Which words of a text several witnesses share. The others become slots.

A word is shared if enough witnesses used it in the same place: in the same argument of the same tool, and beside the
same neighbour. So two agents agree on a line even if one wrote it with `sed` and the other with a script.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, Final

from warmstart_schemas.claims import Piece
from warmstart_schemas.items import SLOT
from warmstart_schemas.thresholds import LEAST_SHOWN, QUORUM, USUAL_PART
from warmstart_worker.kinds.template.wording import MORE
from warmstart_worker.safety.origins import is_telling, plain_words
from warmstart_worker.safety.showable_words import holds_data, is_public, uncommon_words
from warmstart_worker.voting.jury import Jury
from warmstart_worker.voting.likeness import Shown

Place = tuple[str, ...]
"""A tool and the names that lead to one of its arguments. For a shell, it is only the role of the command."""

PATHS: Final[Place] = ("", "path")

_TOKEN = re.compile(
    r"<\w+>|\\[nt]|(?<![\w-])--?[^\W_][\w-]*|[^\W_]+(?:-[^\W_]+)*|(?<![<>=!|&])(?:[<>!]=?|\|\|?|&&)(?=\s)"
)
_IS_QUERY = re.compile(r"(?i)\bselect\s[^;]{1,2000}?\sfrom\s")
_CLAUSE = re.compile(
    r"(?i)(?<!\s)(?<!left)(?<!inner)(?=\s+(?:from|(?:left |inner )?join|where|group by|order by|union)\s)"
)
_KEYWORD = re.compile(r"(?i)\s*(?:(?P<select>select(?![^(]*\(select))|select|from|where|group by|order by) ")
_VALUE_IN_A_QUERY = re.compile(r"'[^']*'|[=<>] ?<value>(?![\w.])")
_ALIAS = re.compile(r"\b([a-z]{1,3}\d?)\.[a-z_*]")
_LETTER = re.compile(r"(?<![\w/.-])(?:[a-z](?=[.=,)(/]| =)|\d+[ais](?=[ /\\]))")
_END_MARK = re.compile(r"""<<-? ?['"]?(E|EO[FT]|END|PY)\b""")
_SLOTS_IN_A_ROW = re.compile(r"<(value|option)>(?:[ .,/:_-]{0,2}<(?:value|option)>)+")
_MORE_IN_A_ROW = re.compile(rf"{MORE}(?:\s*{MORE})+")
_ID = re.compile(r"(?!\d\d?0+$)\d{4,}$|[a-z]*\d+[a-z]+\d|[a-z]+\d{3}")


class SharedWords:
    """Among some examples, each of another witness. With too few for a quorum, only well-known words are shown."""

    def __init__(self, members: Sequence[Shown], jury: Jury) -> None:
        self._members, self._jury = members, jury
        self._on_trust = len(members) < QUORUM
        self._usual = min(len(members), max(QUORUM, math.ceil(USUAL_PART * len(members))))
        self._users: dict[Hashable, list[Shown]] = defaultdict(list)
        for member in members:
            for used in {used for piece in member.pieces for used in _uses(piece)}:
                self._users[used].append(member)
        # Two halves with no deed in common did two jobs, and their steps must not be mixed.
        deeds = ({"" if one.role == "edit" else one.action for one in member.pieces} for member in members)
        self._is_one_job = 2 * max(Counter(chain(*deeds)).values(), default=0) > len(members)

    def has_action(self, action: str) -> bool:
        return self._is_one_job and len(self._users.get(action, ())) >= self._usual

    def has_argument(self, place: Place) -> bool:
        if len(users := self._users.get(place, ())) < self._usual:
            return False
        if self._on_trust:
            return len(plain_words(place[-1])) <= 2 and not uncommon_words(place[-1])
        return self._are_vouched_for(place[-1].lower(), users, is_local=False)

    def has_line(self, place: Place, line: str) -> bool:
        """Whether enough witnesses each wrote half of it. Words from here and there do not make a line."""
        pairs = set(_pairs(line, _free_words(line)))
        counts = Counter(id(one) for pair in pairs for one in self._users.get((place, pair), ()))
        return sum(2 * count >= len(pairs) for count in counts.values()) >= self._usual

    def text(self, place: Place, text: str, names: str = "") -> str:
        """A line or clause that would be mostly slots leaves only a mark. `names` are those of its program."""
        kept, is_query = [], _IS_QUERY.search(text) is not None
        for part in _parts(text):
            shared, gap = self.words(place, part, names, _free_words(text)), part[: len(part) - len(part.lstrip())]
            keyword = _KEYWORD.match(shared) if is_query else None
            # A reader can fill in a query's values, but not its tables and columns. Those it lists matter least.
            most_unknown = math.inf if not is_query else 1 if keyword and keyword["select"] else 2
            is_kept = shared == part or (says_enough(shared) and _unknown_names(shared) <= most_unknown)
            kept.append(shared if is_kept else (keyword[0] if keyword else gap) + MORE)
        return _MORE_IN_A_ROW.sub(MORE, "".join(kept))

    def words(self, place: Place, text: str, names: str = "", free: frozenset[str] = frozenset()) -> str:
        pairs = _pairs(text, free)
        shown = {word for pair in pairs for word in pair if self._is_shared(word, place, pair, text, names)}
        # In a line that is mostly shared, a word need not keep its neighbours.
        if 2 * len(shown) >= len(others := {word for word, _ in pairs}) - 1:
            shown |= {word for word in others - shown if self._is_shared(word, place, word, text, names)}

        def slotted(token: re.Match[str]) -> str:
            word = token[0].lower()
            is_shown = word in shown or word in free or word[0] == "\\" or SLOT.fullmatch(word)
            return token[0] if is_shown else "<option>" if word[0] == "-" else "<value>"

        return _SLOTS_IN_A_ROW.sub(r"<\1>", _TOKEN.sub(slotted, text))

    def _is_shared(self, word: str, place: Place, use: Hashable, text: str, names: str) -> bool:
        if not word or len(users := self._users.get((place, use), ())) < self._usual:
            return False
        if self._on_trust:
            return is_public(word) and not holds_data(place[-1])
        if self._jury.is_own or not is_telling(word):
            return True
        is_in_a_path = re.search(rf"(?i)/\S*{re.escape(word)}|{re.escape(word)}\S*[/.]\w", text[:600]) is not None
        is_local = (is_in_a_path or not word.isascii()) and word not in names.split()
        return not _ID.match(word) and self._are_vouched_for(word, users, is_local)

    def _are_vouched_for(self, text: str, users: Sequence[Shown], is_local: bool) -> bool:
        """A telling word needs witnesses who were not handed it, or named ones who found it in a record."""
        words = set() if self._jury.is_own else set(plain_words(text))
        fair = (
            one.session
            for one in users
            if words.isdisjoint(one.example.borrowed) and (one.session.is_named or words.isdisjoint(one.example.found))
        )
        return self._jury.agrees(fair, is_local)


def place_of(piece: Piece) -> Place:
    return ("", "edit" if piece.role == "edit" else "run") if piece.command else (piece.tool,)


def words_and_slots(text: str) -> tuple[int, int]:
    slots = len(SLOT.findall(text))
    return sum(token[0] != "\\" for token in _TOKEN.findall(text)) - slots, slots


def _unknown_names(clause: str) -> int:
    return len(SLOT.findall(_VALUE_IN_A_QUERY.sub("", clause)))


def says_enough(text: str) -> bool:
    words, slots = words_and_slots(text)
    return words > 0 and words >= LEAST_SHOWN * (words + slots)


def _uses(piece: Piece) -> Iterator[Hashable]:
    """All that other witnesses must have used too, for any of it to be shown."""

    def inside(value: Any, place: Place) -> Iterator[Hashable]:
        yield place
        if isinstance(value, dict):
            yield from (used for key, item in value.items() for used in inside(item, (*place, key)))
        elif isinstance(value, list):
            yield from (used for item in value for used in inside(item, place))
        else:
            text = str(value)
            pairs = {pair for part in _parts(text) for pair in _pairs(part, _free_words(text))}
            yield from ((place, used) for used in (*pairs, *{word for word, _ in pairs}))

    yield piece.action
    yield from inside(list(piece.paths), PATHS)
    yield from inside(piece.command or piece.arguments, place_of(piece))


@lru_cache(maxsize=4096)
def _parts(text: str) -> tuple[str, ...]:
    """Its clauses or lines, which join up to it again."""
    return tuple(filter(None, _CLAUSE.split(text) if _IS_QUERY.search(text) else re.split(r"(?=\n)", text)))


@lru_cache(maxsize=4096)
def _free_words(text: str) -> frozenset[str]:
    """A table's alias, a letter, or the word that ends a here-document: these mean nothing outside the text."""
    free = [*_ALIAS.findall(text.lower()), "left", "inner", "as"] if _IS_QUERY.search(text) else _LETTER.findall(text)
    return frozenset(map(str.lower, (*free, *_END_MARK.findall(text))))


@lru_cache(maxsize=16384)
def _pairs(text: str, free: frozenset[str]) -> tuple[tuple[str, str], ...]:
    """Each word with the next. "" stands for either end of a line."""
    words = ("" if word[0] == "\\" else word for word in _TOKEN.findall(text.lower()) if word not in free)
    return tuple(pairwise(("", *words, "")))
