"""The commands, lines and clauses that several witnesses' examples share, with a slot where they differ."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Final

from msgspec.structs import replace

from warmstart_schemas.claims import Piece
from warmstart_schemas.items import SLOT
from warmstart_schemas.thresholds import LEAST_SHOWN, LIKE_PART, QUORUM, USUAL_PART
from warmstart_worker.kinds.template.wording import MORE, texts_of
from warmstart_worker.safety.origins import is_telling, plain_words
from warmstart_worker.safety.showing import holds_data, is_public, slot_for, uncommon_words
from warmstart_worker.voting.jury import Jury
from warmstart_worker.voting.likeness import Shown

_TOKEN = re.compile(r"<\w+>|\d?>&\d|\\[nt]|(?<![\w-])--?\w[\w-]*|\w+(?:-\w+)*|[<>=!|&]+")
_CLAUSE = re.compile(
    r"(?i)(?<!\s)(?=\s+(?<!left )(?<!inner )"
    r"(?:from|(?:left |inner )?join|where|group by|having|order by|limit|union)\s)"
)
_FILTER = re.compile(r"(?<!\s)(?=\s+\| [^'\"]*$)")
_IS_QUERY = re.compile(r"(?is)\bselect\s.*\bfrom\s")
_ALIAS = re.compile(r"\b([a-z]{1,3}\d?)\.[a-z_*]")
_SLOTS_IN_A_ROW = re.compile(r"<(\w+)>(?:[ .,/:-]{0,2}<\w+>)+")
_MORE_IN_A_ROW = re.compile(rf"{MORE}(?:\s*{MORE})+")
_LONGEST_PART: Final = 600
_MOST_SEEDS: Final = 4

Words = frozenset[str]


@lru_cache(maxsize=16384)
def _words(text: str) -> Words:
    return frozenset(token for token in _TOKEN.findall(text.lower()) if not SLOT.fullmatch(token))


@lru_cache(maxsize=4096)
def _parts(text: str) -> tuple[str, ...]:
    """They join up to the text again. Each has the space or line break before it."""
    if _IS_QUERY.search(text):
        return tuple(filter(None, _CLAUSE.split(text)))
    first, *rest = text.split("\n")
    return *filter(None, _FILTER.split(first[:_LONGEST_PART]) if len(first) <= _LONGEST_PART else [first]), *(
        f"\n{line}" for line in rest
    )


def _likeness(one: Words, other: Words) -> float:
    return len(one & other) / math.sqrt(len(one) * len(other) or 1)


class Vote:
    """Among some examples, each of another witness. With too few for a quorum, only well-known words are shown."""

    def __init__(self, members: Sequence[Shown], jury: Jury) -> None:
        self._members, self._jury = members, jury
        self._on_trust = len(members) < QUORUM
        self._usual = min(len(members), max(QUORUM, math.ceil(USUAL_PART * len(members))))
        self._places: dict[Hashable, dict[int, set[Words]]] = defaultdict(lambda: defaultdict(set))
        self._doers: dict[Hashable, set[int]] = defaultdict(set)
        for number, member in enumerate(members):
            for piece in member.pieces:
                for name in (piece.action, *((piece.tool, key) for key in piece.arguments)):
                    self._doers[name].add(number)
                self._places["paths"][number].update(map(_words, piece.paths))
                for place, text in _placed(piece):
                    self._places[place][number].update(map(_words, _parts(text)))

    def pieces(self) -> list[Piece]:
        """Each shared piece in its clearest version, in the order that the witnesses mostly kept."""
        found: list[tuple[int, int, float, Piece, Shown]] = []
        for member in self._members[:_MOST_SEEDS]:
            for at, piece in enumerate(member.pieces):
                if shared := self._piece(piece, member):
                    text = "\n".join(texts_of(shared))
                    worth = len(_words(text)) - 2 * len(SLOT.findall(text))
                    found.append((-worth, len(found), (at + 1) / len(member.pieces), shared, member))
        chosen: list[tuple[float, Piece]] = []
        said: dict[tuple[str, str], set[str]] = defaultdict(set)
        for _, _, place, piece, member in sorted(found, key=lambda one: one[:2]):
            sort, words = (
                (piece.role, "" if piece.role == "edit" else piece.action),
                _words(" ".join(piece.paths or texts_of(piece))),
            )
            if piece.role != "scene" and (sort not in said or (piece.role == "edit" and not words <= said[sort])):
                said[sort] |= words
                scenes = (
                    one for *_, one, of in found if of is member and one.role == "scene" and one.call <= piece.call
                )
                chosen += [
                    (place, replace(one, call=len(chosen)))
                    for one in (*(s for s in scenes if s.call == piece.call or not s.command), piece)
                ]
        return [
            piece for _, piece in sorted(chosen, key=lambda pair: (pair[1].role != "edit" and pair[0] > 0.5, pair[0]))
        ]

    def _piece(self, piece: Piece, seed: Shown) -> Piece | None:
        if piece.role == "edit":
            return self._edit(piece, seed)
        if len(self._doers[piece.action]) < self._usual:
            return None
        if not piece.command:
            return replace(piece, arguments=self._arguments(piece, seed), result="")
        command = self._text("command", piece.command, seed, _words(piece.action))
        return replace(piece, command=command, result="") if command and _says_enough(command) else None

    def _edit(self, piece: Piece, seed: Shown) -> Piece | None:
        """Whole if most of it is shared. Otherwise it only names its files."""
        paths = tuple(dict.fromkeys(filter(None, (self._part("paths", path, seed, least=1) for path in piece.paths))))
        if not paths:
            return None
        piece = replace(piece, paths=paths, result="")
        if not piece.command:
            arguments = self._arguments(piece, seed)
            return replace(piece, arguments=arguments)
        command = "" if piece.after_fetch else self._text("command", piece.command, seed)
        is_whole = _says_enough(command) and all(SLOT.split(path)[0] in command for path in paths)
        return replace(piece, command=command if is_whole else f"<edit> {' '.join(paths)}")

    def _arguments(self, piece: Piece, seed: Shown) -> dict[str, Any]:
        def voted(key: str, value: Any, place: tuple[str, ...]) -> Any:
            if isinstance(value, dict):
                keys = (one for one in value if self._on_trust or len(self._places[*place, one]) >= self._usual)
                return (
                    {one: voted(one, value[one], (*place, one)) for one in keys if self._may_name(one)} if value else {}
                )
            if isinstance(value, list):
                return list({str(found := voted(key, item, place)): found for item in value}.values())
            is_content = piece.role == "edit" and piece.after_fetch and "\n" in str(value)
            text = "" if is_content else self._text(place, str(value), seed)
            if text == str(value):
                return value
            return text if isinstance(value, str) and (_says_enough(text) or "/" in text) else slot_for(key)

        arguments: dict[str, Any] = voted("", piece.arguments, (piece.tool,))
        return arguments

    def _may_name(self, key: str) -> bool:
        return not self._on_trust or (len(plain_words(key)) <= 2 and not uncommon_words(key))

    def _text(self, place: Hashable, text: str, seed: Shown, names: Words = frozenset()) -> str:
        """A part that is not shared leaves a mark, unless it only trimmed a command's output."""
        free = frozenset(_ALIAS.findall(text.lower())) if _IS_QUERY.search(text) else frozenset[str]()
        kept = []
        for part in _parts(text):
            gap = part[: len(part) - len(part.lstrip())]
            shared = self._part(place, part, seed, names, free) if part.strip() else part
            kept.append(shared or ("" if part.lstrip().startswith("| ") else gap + MORE))
        return _MORE_IN_A_ROW.sub(MORE, "".join(kept))

    def _part(
        self,
        place: Hashable,
        part: str,
        seed: Shown,
        names: Words = frozenset(),
        free: Words = frozenset(),
        least: float = LEAST_SHOWN,
    ) -> str:
        """`names` are those of its program. `free` words, such as a table's alias, mean nothing outside the text."""
        own = _words(part) - free
        versions = {
            number: best
            for number, others in self._places[place].items()
            if others
            and _likeness(own, (best := max(others, key=lambda other: (_likeness(own, other), sorted(other)))) - free)
            >= LIKE_PART
        }
        if not own or len(versions) < self._usual:
            return "" if own else part
        is_a_path = "/" in part or place == "paths"

        def is_shared(word: str) -> bool:
            users = [self._members[number] for number, words in versions.items() if word in words]
            if self._on_trust:
                return is_public(word) and not (isinstance(place, tuple) and holds_data(place[-1]))
            return len(users) >= USUAL_PART * len(versions) and self._vouch(
                word, users, is_a_path and word not in names
            )

        shown = set(filter(is_shared, own))
        if len(shown) < min(least * len(own), len(own) if least < 1 else 1) and not self._on_trust:
            return ""
        return _with_slots(part, (shown | free).__contains__) if shown else ""

    def _vouch(self, word: str, users: Sequence[Shown], is_in_a_path: bool) -> bool:
        """A telling word needs witnesses who were not handed it, or named ones who found it in a record."""
        if self._jury.is_own or not (telling := [one for one in plain_words(word) if is_telling(one)]):
            return self._jury.agrees(one.session for one in users)
        if word.isdecimal():
            return False
        fair = (
            one.session
            for one in users
            if not any(
                part in one.example.borrowed or (part in one.example.found and not one.session.is_named)
                for part in telling
            )
        )
        return self._jury.agrees(fair, local=is_in_a_path or not word.isascii())


def _placed(piece: Piece) -> Iterator[tuple[Hashable, str]]:
    """Its texts, each with the place in which other witnesses must have used its words."""

    def inside(value: Any, place: tuple[str, ...]) -> Iterator[tuple[Hashable, str]]:
        if isinstance(value, dict):
            yield place, ""
            for key, item in value.items():
                yield from inside(item, (*place, key))
        elif isinstance(value, list):
            yield place, ""
            for item in value:
                yield from inside(item, place)
        else:
            yield place, str(value)

    return iter([("command", piece.command)]) if piece.command else inside(piece.arguments, (piece.tool,))


def _with_slots(text: str, is_shown: Callable[[str], bool]) -> str:
    def shown(token: re.Match[str]) -> str:
        word = token[0]
        if is_shown(word.lower()) or SLOT.fullmatch(word) or word[0] == "\\":
            return word
        return "<option>" if word[0] == "-" else "" if word == "2>&1" else "<value>"

    return _SLOTS_IN_A_ROW.sub(r"<\1>", _TOKEN.sub(shown, text)).rstrip(" ")


def _says_enough(text: str) -> bool:
    slots, words = len(SLOT.findall(text)), len(_TOKEN.findall(text))
    return words > 0 and words - slots >= LEAST_SHOWN * words
