"""A failed call, and the calls after it that could be its fix."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from warmstart_schemas.episodes import Cause, Fix
from warmstart_worker.mining.judging.calls import JudgedCall

# Further on, a success says more about the rest of the work than about this error.
LOOKAHEAD = 12


class Failure(Struct, frozen=True, gc=False):
    """One failed call in its session."""

    session: Sequence[JudgedCall]
    index: int
    line: str
    """The unmasked line that names the error."""
    personal: frozenset[str]

    @property
    def judged(self) -> JudgedCall:
        return self.session[self.index]

    def sequel(self) -> Iterator[JudgedCall]:
        """The calls made after the agent saw the error, up to any denial: what follows one may be a way round it."""
        turn = self.judged.call.turn
        for later in self.session[self.index + 1 : self.index + 1 + LOOKAHEAD]:
            if (turn is not None and later.call.turn == turn) or later.tool_class == "bookkeeping":
                continue
            if later.verdict == "denied" and not _is_cancelled_sibling(later):
                return
            yield later


class Aftermath(Struct, frozen=True, gc=False):
    """What the session made of a failure."""

    fixes: tuple[Fix, ...] = ()
    recovered: bool = False
    cause: Cause = ""
    subject: str = ""


def _is_cancelled_sibling(judged: JudgedCall) -> bool:
    head = (judged.call.result or "")[:80].lower()
    return "sibling" in head or "parallel tool call" in head
