"""Whether a template could save its reader a call. One that could not is given only to those who ask for it."""

from collections.abc import Sequence

from warmstart_schemas.claims import Piece
from warmstart_schemas.items import SLOT
from warmstart_worker.kinds.template.wording import SOME_EDIT, texts_of
from warmstart_worker.session.calls import is_query
from warmstart_worker.session.shell.programs import PROGRAMS
from warmstart_worker.session.words import is_common_word
from warmstart_worker.voting.likeness import Shown


def is_worth_telling(pieces: Sequence[Piece], sources: Sequence[Shown]) -> bool:
    deeds = [piece for piece in pieces if piece.role != "scene"]
    return any(map(_is_news, deeds)) and not all(_came_at_once(deeds, source) for source in sources)


def _is_news(piece: Piece) -> bool:
    """Whether it says more than any agent would guess, from a tool's schema or from knowing the language."""
    if piece.reach == "beyond" or piece.command.startswith(SOME_EDIT):
        return False
    words = [word for text in texts_of(piece) for word in SLOT.sub(" ", text).split()]
    if piece.command:
        return any(len(word) > 2 and word not in PROGRAMS and any(map(str.isalpha, word)) for word in words)
    # A code, a name or a date is the task's own. A setting, a query or a filter shows how the tool is used.
    settings = (
        word.islower() or word in ("True", "False") or is_common_word(word) or word.isdecimal() for word in words
    )
    return sum(settings) > 1


def _came_at_once(shown: Sequence[Piece], source: Shown) -> bool:
    """Whether these are mere look-ups, which a session made unaided, with no look or wrong guess before them."""
    if source.session.digest.templates_read or any(piece.result for piece in shown):
        return False
    if any(piece.role != "query" for piece in shown):
        return False
    made = source.example.pieces
    is_only_the_start = any(piece.after_fetch for piece in made) and not any(piece.after_fetch for piece in shown)
    if is_only_the_start:
        early = {piece.call for piece in made if not piece.after_fetch}
        return early == set(range(len(early)))
    # A schema describes a tool's arguments, but not a program's flags or a database's tables.
    is_described = not any(piece.command or any(map(is_query, texts_of(piece))) for piece in shown)
    return is_described and source.example.calls <= len({piece.call for piece in made})
