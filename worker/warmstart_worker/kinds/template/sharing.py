"""The commands, lines and clauses that several witnesses' examples share, with a slot where they differ."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Final

from msgspec.structs import replace

from warmstart_schemas.claims import Piece
from warmstart_schemas.items import SLOT
from warmstart_schemas.thresholds import LEAST_SHOWN
from warmstart_worker.kinds.template.moves import PATH_KEYS
from warmstart_worker.kinds.template.shared_words import (
    PATHS,
    Place,
    SharedWords,
    place_of,
    says_enough,
    words_and_slots,
)
from warmstart_worker.kinds.template.wording import MORE, is_only_named, only_named, texts_of
from warmstart_worker.safety.showable_words import slot_for
from warmstart_worker.voting.jury import Jury
from warmstart_worker.voting.likeness import Shown

_FIRST_PIPE = re.compile(r"""(?:[^'"|]++|'[^']*+'|"[^"]*+")*+(?=\| )""")
_QUOTED = re.compile(
    r"""(?s)(?P<triple>'{3}|"{3})(?P<long>.*?)(?P=triple)|(?P<quote>['"])(?P<short>(?:\\.|(?!(?P=quote))[^\\])*+)(?P=quote)"""
)
_ANOTHER_TEXT = re.compile(r""",\s*r?['"]""")  # as in `replace(old, new)`
_NO_TABLE = re.compile(r"(?i)\bselect\s[^;]{1,2000}?\sfrom <\w+>")
_SAYS_SOMETHING = re.compile(r"\w{3}\W.*?\w{3}|^([-=])\1{2,}$")  # two words, or the rule under a heading
_MOST_SEEDS: Final = 6
_NEARLY_ALL: Final = 0.8
_FEWEST_WORDS: Final = 4
_WORTH_OF_A_DEED: Final = 10  # words


def shared_pieces(members: Sequence[Shown], jury: Jury) -> list[Piece]:
    """The example of which most is shared, and from the others any shared command or edit that it lacks."""
    shared = SharedWords(members, jury)
    versions = [_version(seed, shared) for seed in members[:_MOST_SEEDS]]
    chosen, *others = sorted(versions, key=lambda pieces: -sum(map(_worth, pieces)))
    for pieces in others:
        for at, piece in enumerate(pieces):
            known = {deed for one in chosen if not _is_bare(one) or _is_bare(piece) for deed in _deeds(one)}
            if piece.role == "scene" or known.issuperset(_deeds(piece)):
                continue
            later = {one.action for one in pieces[at + 1 :] if one.role != "edit"}
            follows = (one.role == "run" if piece.role == "edit" else one.action in later for one in chosen)
            place = next((at for at, it_follows in enumerate(follows) if it_follows), len(chosen))
            scenes = [one for one in pieces[:at] if one.role == "scene" and one.call == piece.call]
            chosen[place:place] = [replace(one, call=-1 - len(chosen)) for one in (*scenes, piece)]
    # A check that only showed how things stood before the edits is of use after them.
    first_edit = next((at for at, one in enumerate(chosen) if one.role == "edit"), 0)
    is_in_order = any(one.role == "run" for one in chosen[first_edit:]) or "install" in str(chosen[:first_edit])
    return _tidied(chosen if is_in_order else chosen[first_edit:] + chosen[:first_edit])


def _tidied(pieces: Sequence[Piece]) -> list[Piece]:
    """Edits that differed may have come down to the same slots, or to the name of a file that another shows."""
    told = {path for one in pieces if one.role == "edit" and not _is_bare(one) for path in one.paths}
    # That files of some sort were edited is worth saying only beside edits that show what went into them.
    names_sorts = bool(told)
    kept: list[Piece] = []
    for piece in pieces:
        if _is_bare(piece):
            paths = tuple(path for path in piece.paths if path not in told and (names_sorts or not SLOT.search(path)))
            kept += [only_named(replace(piece, paths=paths))] if paths else []
            told.update(paths)
        elif (
            piece.role == "query"
            and SLOT.search(str(texts_of(piece)))
            and any(one.action == piece.action for one in kept)
        ):
            continue  # a second query of one sort was one witness's own idea
        elif piece.role == "scene" or all((one.tool, texts_of(one)) != (piece.tool, texts_of(piece)) for one in kept):
            kept.append(piece)
    return kept


def _version(seed: Shown, shared: SharedWords) -> list[Piece]:
    pieces: list[Piece] = []
    for piece in (replace(one, result="") for one in seed.pieces):
        pieces += _shared_edits(piece, shared) if piece.role == "edit" else filter(None, [_shared_call(piece, shared)])
    return pieces


def _shared_call(piece: Piece, shared: SharedWords) -> Piece | None:
    if not shared.has_action(piece.action):
        return None
    if not piece.command:
        arguments = _shared_value(piece.arguments, place_of(piece), shared)
        is_lost = (piece.role == "scene" and arguments != piece.arguments) or _NO_TABLE.search(str(arguments))
        return None if is_lost else replace(piece, arguments=arguments)
    command, head = shared.text(place_of(piece), piece.command, piece.action), _FIRST_PIPE.match(piece.command)
    if head and piece.action.partition(" ")[0] in head[0] and not command.endswith(piece.command[head.end() :]):
        # Each witness trimmed its output in their own way.
        command = shared.text(place_of(piece), head[0].rstrip(), piece.action)
    is_named = set(piece.action.split()) <= {*command.split(), *re.split(r"[\s/]", command)}
    return (
        replace(piece, command=command) if is_named and says_enough(command) and not _NO_TABLE.search(command) else None
    )


def _shared_edits(piece: Piece, shared: SharedWords) -> Iterator[Piece]:
    """As it ran, if nearly all of it is shared. Otherwise each file, with the shared lines that went into it."""
    paths = {path: shown for path in piece.paths if _names_a_place(shown := shared.words(PATHS, path))}
    if not paths:
        return
    files, place = tuple(dict.fromkeys(paths.values())), place_of(piece)
    if piece.command:
        whole = replace(piece, paths=files, command=shared.text(place, piece.command))
    else:
        its_file = {key: files[0] for key in PATH_KEYS if key in piece.arguments}
        whole = replace(piece, paths=files, arguments=_shared_value(piece.arguments, place, shared) | its_file)
    (before, _), (after, _) = (words_and_slots("\n".join(texts_of(one))) for one in (piece, whole))
    is_cut = any(MORE in text or SLOT.fullmatch(text) for text in texts_of(whole))
    if after >= (_NEARLY_ALL if piece.command or is_cut else LEAST_SHOWN) * before and not piece.after_fetch:
        yield whole
        return
    written = {} if piece.after_fetch or not piece.command else _written(piece)
    for path, shown in paths.items():
        named = only_named(replace(piece, paths=(shown,)))
        lines = [shared.text(place, line) for line in written.get(path, ()) if shared.has_line(place, line)]
        lines = [line for line in lines if _SAYS_SOMETHING.search(SLOT.sub("", line))]
        if words_and_slots("\n".join(lines))[0] >= _FEWEST_WORDS:
            yield replace(named, command="\n".join([f"{named.command}, with lines such as:", *lines]))
        elif not piece.is_new or "/" in shown.lstrip("./"):
            yield named


def _written(edit: Piece) -> dict[str, list[str]]:
    """By file, the lines that a command has for it, without the script or the program that put them there."""
    first, _, rest = edit.command.partition("\n")
    if "<<" in first and first.startswith(("cat ", "tee ")):
        return {edit.paths[0]: [line for line in dict.fromkeys(rest.split("\n")[:-1]) if line.strip()]}
    written: dict[str, list[str]] = {path: [] for path in edit.paths}
    lines, were_there = written[edit.paths[0]], list[str]()
    for found in _QUOTED.finditer(edit.command):
        text = found["long"] or found["short"] or ""
        if text in written:
            lines = written[text]
        elif " " in text and not edit.command.endswith(("=", "= "), 0, found.start()):  # which could be for any file
            is_replaced = _ANOTHER_TEXT.match(edit.command, found.end())
            its_lines = (line.rstrip("\\") for line in re.split(r"\n|\\n", text) if line.strip("\\ "))
            (were_there if is_replaced else lines).extend(its_lines)
    return {path: [one for one in dict.fromkeys(lines) if one not in were_there] for path, lines in written.items()}


def _shared_value(value: Any, place: Place, shared: SharedWords) -> Any:
    if isinstance(value, dict):
        return {
            key: _shared_value(item, (*place, key), shared)
            for key, item in value.items()
            if shared.has_argument((*place, key))
        }
    if isinstance(value, list):
        return [*{str(voted := _shared_value(item, place, shared)): voted for item in value}.values()]
    is_a_path = "/" in (text := str(value)) and " " not in text
    if (shown := shared.words(place, text) if is_a_path else shared.text(place, text)) == text:
        return value
    is_telling = _names_a_place(shown) if is_a_path else says_enough(shown)
    return shown if isinstance(value, str) and is_telling else slot_for(place[-1])


def _is_bare(piece: Piece) -> bool:
    return piece.role == "edit" and is_only_named(piece) and "\n" not in piece.command


def _deeds(piece: Piece) -> tuple[str, ...]:
    return piece.paths if piece.role == "edit" else (piece.action,)


def _worth(piece: Piece) -> int:
    words, slots = words_and_slots("\n".join(texts_of(piece)))
    return words - 2 * slots + _WORTH_OF_A_DEED * len(_deeds(piece))


def _names_a_place(path: str) -> bool:
    """Whether its folder is shared, and enough of its name to tell what sort of file it is."""
    folder, _, name = path.removeprefix("<home>").rpartition("/")
    is_named = bool(folder) and "." in name if SLOT.search(name) else bool(name.strip("."))
    return is_named and not SLOT.search(folder) and " " not in path
