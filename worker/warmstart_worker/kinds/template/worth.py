"""Whether a template could save its reader a call. One that could not is given only to those who ask for it."""

from collections.abc import Sequence

from warmstart_schemas.claims import Piece
from warmstart_schemas.items import SLOT
from warmstart_worker.kinds.template.wording import SOME_EDIT, texts_of
from warmstart_worker.session.calls import is_query
from warmstart_worker.session.shell.programs import DATABASE_CLIENTS, PROGRAMS
from warmstart_worker.session.words import is_common_word
from warmstart_worker.voting.likeness import Shown


def is_worth_telling(pieces: Sequence[Piece], sources: Sequence[Shown]) -> bool:
    deeds = [piece for piece in pieces if piece.role != "scene"]
    if all(map(_is_a_look_up, deeds)) and 2 * sum(_came_at_once(deeds, one) for one in sources) > len(sources):
        return False
    return any(map(_is_news, deeds))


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
    """Whether the session made such calls first of all, unaided, with no look or wrong guess."""
    actions = {piece.action for piece in shown}
    calls = {piece.call for piece in source.example.pieces if piece.action in actions or piece.role == "scene"}
    is_unaided = not source.session.digest.templates_read
    return is_unaided and not source.session.work.failed_calls and calls == set(range(len(calls)))


def _is_a_look_up(piece: Piece) -> bool:
    """SQL is more than that, since it shows the tables, and so is any call that comes with its result."""
    is_sql = any(map(is_query, texts_of(piece))) or not DATABASE_CLIENTS.isdisjoint(piece.action.split())
    return piece.role == "query" and not is_sql and not piece.result and "\n" not in piece.command
