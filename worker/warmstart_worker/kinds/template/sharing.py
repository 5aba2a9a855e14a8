"""The commands, lines and clauses that several witnesses' examples share, with a slot where they differ.

A word is shared if enough witnesses used it in the same place: in the same argument of the same tool, and beside the
same neighbour. So two agents agree on a line even if one wrote it with `sed` and the other with a script.
"""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, Final

from msgspec.structs import replace

from warmstart_schemas.claims import Piece
from warmstart_schemas.items import SLOT
from warmstart_schemas.thresholds import LEAST_SHOWN, QUORUM, USUAL_PART
from warmstart_worker.kinds.template.wording import MORE, is_only_named, only_named, texts_of
from warmstart_worker.safety.origins import is_telling, plain_words
from warmstart_worker.safety.showing import holds_data, is_public, slot_for, uncommon_words
from warmstart_worker.voting.jury import Jury
from warmstart_worker.voting.likeness import Shown

_TOKEN = re.compile(
    r"<\w+>|\\[nt]|(?<![\w-])--?[^\W_][\w-]*|[^\W_]+(?:-[^\W_]+)*|(?<![<>=!|&])(?:[<>!]=?|\|\|?|&&)(?=\s)"
)
_FIRST_PIPE = re.compile(r"""(?:[^'"|]++|'[^']*+'|"[^"]*+")*+(?=\| )""")
_IS_QUERY = re.compile(r"(?is)\bselect\s.*\bfrom\s")
_CLAUSE = re.compile(
    r"(?i)(?<!\s)(?<!left)(?<!inner)(?=\s+(?:from|(?:left |inner )?join|where|group by|order by|union)\s)"
)
_ALIAS = re.compile(r"\b([a-z]{1,3}\d?)\.[a-z_*]")
_LETTER = re.compile(r"(?<![\w/.-])[a-z](?=[.=,)(/]| =)")
_END_MARK = re.compile(r"""<<-? ?['"]?(E|EO[FT]|END|PY)\b""")
_SLOTS_IN_A_ROW = re.compile(r"<(value|option)>(?:[ .,/:_-]{0,2}<(?:value|option)>)+")
_MORE_IN_A_ROW = re.compile(rf"{MORE}(?:\s*{MORE})+")
_ID = re.compile(r"(?!\d\d?0+$)\d{4,}$|[a-z]*\d+[a-z]+\d|[a-z]+\d{3}")
_MOST_SEEDS: Final = 6
_LEAST_OF_AN_EDIT: Final = 0.4
_COMMAND, _PATH = "command", "path"

Pair = tuple[str, str]


class Vote:
    """Among some examples, each of another witness. With too few for a quorum, only well-known words are shown."""

    def __init__(self, members: Sequence[Shown], jury: Jury) -> None:
        self._members, self._jury = members, jury
        self._on_trust = len(members) < QUORUM
        self._usual = min(len(members), max(QUORUM, math.ceil(USUAL_PART * len(members))))
        self._users: dict[Hashable, list[Shown]] = defaultdict(list)
        for member in members:
            for used in {used for piece in member.pieces for used in _uses(piece)}:
                self._users[used].append(member)

    def pieces(self) -> list[Piece]:
        """The example of which most is shared, and from the others any shared command or file that it lacks."""
        versions = [
            [one for piece in seed.pieces if (one := self._piece(piece))] for seed in self._members[:_MOST_SEEDS]
        ]
        chosen, *others = map(_without_repeats, sorted(versions, key=lambda pieces: -sum(map(_worth, pieces))))
        for number, pieces in enumerate(others, 1):
            for at, piece in enumerate(pieces):
                known = [deed for one in chosen for deed in _deeds(one)]
                if piece.role == "scene" or all(deed in known for deed in _deeds(piece)):
                    continue
                later = {deed for one in pieces[at + 1 :] for deed in _deeds(one) if one.role != "edit"}
                place = next((at for at, one in enumerate(chosen) if not later.isdisjoint(_deeds(one))), len(chosen))
                scenes = [one for one in pieces[:at] if one.role == "scene" and one.call == piece.call]
                chosen[place:place] = [replace(one, call=-len(chosen) * number) for one in (*scenes, piece)]
        # That files of some sort were edited is worth saying only beside edits that show what went into them.
        if all(map(_is_vague, (one for one in chosen if one.role == "edit"))):
            return [one for one in chosen if not _is_vague(one)]
        return chosen

    def _piece(self, piece: Piece) -> Piece | None:
        piece = replace(piece, result="")
        if piece.role == "edit":
            paths = tuple(dict.fromkeys(filter(_names_a_place, (self._with_slots(_PATH, one) for one in piece.paths))))
            return self._edit(replace(piece, paths=paths)) if paths else None
        if not self._is_usual(piece.action):
            return None
        if not piece.command:
            arguments = self._value(piece.arguments, (piece.tool,))
            return (
                replace(piece, arguments=arguments) if piece.role != "scene" or arguments == piece.arguments else None
            )
        command = self._text(_COMMAND, piece.command, piece.action)
        head = _FIRST_PIPE.match(piece.command)
        if head and piece.action.partition(" ")[0] in head[0] and not command.endswith(piece.command[head.end() :]):
            command = self._text(
                _COMMAND, head[0].rstrip(), piece.action
            )  # each witness trimmed its output in their own way
        is_named = set(piece.action.split()) <= {*command.split(), *re.split(r"[\s/]", command)}
        return replace(piece, command=command) if is_named and _says_enough(command) else None

    def _edit(self, piece: Piece) -> Piece | None:
        """With its content, if much of that is shared. Otherwise it only names its files, unless they are new."""
        named = only_named(piece)
        if piece.command:
            shared = replace(piece, command=self._text(_COMMAND, piece.command))
        else:
            shared = replace(piece, arguments=self._value(piece.arguments, (piece.tool,)))
        before, after = ("\n".join(texts_of(one)).replace(piece.paths[0], "") for one in (piece, shared))
        is_much = len(_TOKEN.findall(SLOT.sub("", after))) >= _LEAST_OF_AN_EDIT * len(_TOKEN.findall(before))
        shows_its_files = all(SLOT.split(path)[0] in "\n".join(texts_of(shared)) for path in piece.paths)
        if is_much and shows_its_files and not piece.after_fetch and (piece.command or _says_enough(after)):
            return (
                shared
                if piece.command
                else replace(
                    shared,
                    arguments=shared.arguments
                    | {key: piece.paths[0] for key in named.arguments if key in piece.arguments},
                )
            )
        return named if not (piece.is_new and "/" not in piece.paths[0].lstrip("./")) else None

    def _value(self, value: Any, place: tuple[str, ...]) -> Any:
        if isinstance(value, dict):
            keys = (key for key in value if self._is_usual((*place, key)) and self._may_name(key))
            return {key: self._value(value[key], (*place, key)) for key in keys}
        if isinstance(value, list):
            return [*{str(voted := self._value(item, place)): voted for item in value}.values()]
        text = self._text(place, str(value), is_path="/" in str(value) and " " not in str(value))
        if text == str(value):
            return value
        return text if isinstance(value, str) and (_says_enough(text) or _names_a_place(text)) else slot_for(place[-1])

    def _may_name(self, key: str) -> bool:
        if self._on_trust:
            return len(plain_words(key)) <= 2 and not uncommon_words(key)
        return not any(word in one.example.borrowed for one in self._members for word in plain_words(key))

    def _is_usual(self, used: Hashable) -> bool:
        return len(self._users.get(used, ())) >= self._usual

    def _text(self, place: Hashable, text: str, names: str = "", is_path: bool = False) -> str:
        """A line or clause that would be mostly slots leaves only a mark. `names` are those of its program."""
        kept = []
        for part in _parts(text):
            shared = self._with_slots(place, part, names, _free_words(text))
            gap = part[: len(part) - len(part.lstrip())]
            kept.append(shared if is_path or shared == part or _says_enough(shared) else gap + MORE)
        return _MORE_IN_A_ROW.sub(MORE, "".join(kept))

    def _with_slots(self, place: Hashable, text: str, names: str = "", free: frozenset[str] = frozenset()) -> str:
        pairs = _pairs(text, free)
        shown = {word for pair in pairs for word in pair if self._is_shared(word, (place, pair), text, names)}
        # In a line that is mostly shared, a word need not keep its neighbours.
        if 2 * len(shown) >= len(others := {word for word, _ in pairs}) - 1:
            shown |= {word for word in others - shown if self._is_shared(word, (place, word), text, names)}

        def slotted(token: re.Match[str]) -> str:
            word = token[0].lower()
            is_shown = word in shown or word in free or word[0] == "\\" or SLOT.fullmatch(word)
            return token[0] if is_shown else "<option>" if word[0] == "-" else "<value>"

        return _SLOTS_IN_A_ROW.sub(r"<\1>", _TOKEN.sub(slotted, text))

    def _is_shared(self, word: str, use: tuple[Hashable, Hashable], text: str, names: str) -> bool:
        """A telling word needs witnesses who were not handed it, or named ones who found it in a record."""
        if not word or len(users := self._users.get(use, ())) < self._usual:
            return False
        if self._on_trust:
            return is_public(word) and not (isinstance(use[0], tuple) and holds_data(use[0][-1]))
        if self._jury.is_own or not (telling := [one for one in plain_words(word) if is_telling(one)]):
            return True
        fair = [
            one.session
            for one in users
            if all(part not in one.example.borrowed for part in telling)
            if one.session.is_named or all(part not in one.example.found for part in telling)
        ]
        is_in_a_path = re.search(rf"(?i)/\S*{re.escape(word)}|{re.escape(word)}\S*[/.]\w", text[:600]) is not None
        is_local = (is_in_a_path or not word.isascii()) and word not in names.split()
        return not _ID.match(word) and self._jury.agrees(fair, is_local)


def _uses(piece: Piece) -> Iterator[Hashable]:
    """All that other witnesses must have used too, for any of it to be shown."""

    def inside(value: Any, place: Hashable) -> Iterator[Hashable]:
        yield place
        if isinstance(value, dict) and isinstance(place, tuple):
            yield from (used for key, item in value.items() for used in inside(item, (*place, key)))
        elif isinstance(value, list):
            yield from (used for item in value for used in inside(item, place))
        else:
            text = str(value)
            pairs = (pair for part in _parts(text) for pair in _pairs(part, _free_words(text)))
            yield from ((place, used) for pair in pairs for used in (pair, pair[0]))

    yield piece.action
    yield from inside(list(piece.paths), _PATH)
    yield from inside(piece.command, _COMMAND) if piece.command else inside(piece.arguments, (piece.tool,))


@lru_cache(maxsize=4096)
def _parts(text: str) -> tuple[str, ...]:
    """Its clauses or lines, which join up to it again."""
    return tuple(filter(None, _CLAUSE.split(text) if _IS_QUERY.search(text) else re.split(r"(?=\n)", text)))


@lru_cache(maxsize=4096)
def _free_words(text: str) -> frozenset[str]:
    """A table's alias, a letter, or the word that ends a here-document: these mean nothing outside the text."""
    free = _ALIAS.findall(text.lower()) if _IS_QUERY.search(text) else _LETTER.findall(text)
    return frozenset(map(str.lower, (*free, *_END_MARK.findall(text))))


@lru_cache(maxsize=16384)
def _pairs(text: str, free: frozenset[str]) -> tuple[Pair, ...]:
    """Each word with the next. "" stands for either end of a line."""
    words = ("" if word[0] == "\\" else word for word in _TOKEN.findall(text.lower()) if word not in free)
    return tuple(pairwise(("", *words, "")))


def _deeds(piece: Piece) -> tuple[str, ...]:
    return piece.paths if piece.role == "edit" else (piece.action,)


def _worth(piece: Piece) -> int:
    text = "\n".join(texts_of(piece))
    return len(set(_TOKEN.findall(text))) - 2 * len(SLOT.findall(text)) + 10 * len(_deeds(piece))


def _without_repeats(pieces: Sequence[Piece]) -> list[Piece]:
    """Edits that differed may have come down to the same slots."""
    said = [(one.call, one.command) if one.role == "scene" else (one.tool, texts_of(one)) for one in pieces]
    return [piece for at, piece in enumerate(pieces) if said[at] not in said[:at]]


def _is_vague(piece: Piece) -> bool:
    return piece.role == "edit" and is_only_named(piece) and all(map(SLOT.search, piece.paths))


def _names_a_place(path: str) -> bool:
    """Whether its folder is shared, and enough of its name to tell what sort of file it is."""
    folder, _, name = path.removeprefix("<home>").rpartition("/")
    is_named = bool(folder) and "." in name if SLOT.search(name) else bool(name.strip("."))
    return is_named and not SLOT.search(folder) and " " not in path


def _says_enough(text: str) -> bool:
    slots, words = len(SLOT.findall(text)), len(_TOKEN.findall(text))
    return words > 0 and words - slots >= LEAST_SHOWN * words
