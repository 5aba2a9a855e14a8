"""The kinds of thing that are learnt. Each is one module in this package, and nothing else needs to name it."""

from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Protocol, cast

from warmstart_schemas.items import LESSON

if TYPE_CHECKING:
    from warmstart_schemas.claims import Claim, Episode, Example
    from warmstart_schemas.digests import Noticed
    from warmstart_worker.mining.reading import Reading
    from warmstart_worker.voting.ballot import Ballot, Offer


class Kind(Protocol):
    """What a kind's module has. Both functions are pure."""

    def mine(self, session: "Reading") -> "Iterable[Claim | Episode | Example | Noticed]":
        """What one session proposes. Sessions whose claims have the same kind and key are listed together."""

    def offers(self, ballot: "Ballot") -> "Iterable[Offer]":
        """What the witnesses agree on, best first, in the words that agents will read."""


@cache
def all_kinds() -> list[Kind]:
    """Lessons go first, since they say which fixes the others must keep back."""
    names = sorted((found.name for found in iter_modules(__path__)), key=lambda name: (name != LESSON, name))
    return [cast(Kind, import_module(f"{__name__}.{name}")) for name in names]
