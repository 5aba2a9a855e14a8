"""For a namespace with too few witnesses to share anything: which well-known tools and programs a session used."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec.structs import replace

from warmstart_schemas.claims import Example, Piece
from warmstart_schemas.digests import Work
from warmstart_schemas.limits import MAX_TEMPLATE_STEPS
from warmstart_worker.safety.showable_words import is_public, slot_for, uncommon_words
from warmstart_worker.session.tools import is_known_tool, tool_traits


def outline_of(pieces: Sequence[Piece]) -> list[Piece]:
    """Each sort of call once, with nothing but slots after its name."""
    return [*{piece.action: piece for piece in _outlines(pieces)}.values()]


def looks_of(work: Work) -> tuple[Example, ...]:
    """For a session that only looked at things, and so has no example."""
    tools = [one for one in work.actions if is_known_tool(one) and not is_public(one) and " " not in one]
    looks = [one for one in tools if tool_traits(one)[1] == "read_only"][:MAX_TEMPLATE_STEPS]
    pieces = tuple(Piece(at, tool, "query", "workspace", "read_only", tool, {}) for at, tool in enumerate(looks))
    return (Example("", b"", pieces, work.calls, work.tokens),) if pieces else ()


def _outlines(pieces: Sequence[Piece]) -> Iterator[Piece]:
    for at, piece in enumerate(one for one in pieces if one.role != "scene" and not one.after_fetch):
        bare = replace(piece, call=at, paths=(), result="")
        if not piece.command:
            yield replace(bare, arguments={key: slot_for(key) for key in piece.arguments if not uncommon_words(key)})
        elif piece.role != "edit" and (known := " ".join(takewhile(is_public, piece.action.split()))):
            yield replace(bare, action=known, command=f"{known} <value>")
