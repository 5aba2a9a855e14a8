"""A failed call, and the calls after it that could be its fix."""

from collections.abc import Iterable, Iterator, Sequence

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

    def tokens(self) -> set[str]:
        return tokens_of(self.line)

    def recurs_in(self, later: JudgedCall) -> bool:
        """Whether a later result has the same error, perhaps about other values."""
        result = (later.call.result or "")[:1000]
        return all(word in result for word in self.line.split() if word.isalpha())

    def sequel(self) -> Iterator[JudgedCall]:
        """The calls made after the agent saw the error, up to any denial: what follows one may be a way round it."""
        turn = self.judged.call.turn
        for later in self.session[self.index + 1 : self.index + 1 + LOOKAHEAD]:
            if (turn is not None and later.call.turn == turn) or later.tool_class == "bookkeeping":
                continue
            if later.verdict == "denied" and not _is_cancelled_sibling(later):
                return
            yield later


class Diagnosis(Struct, frozen=True, gc=False):
    """What the error says of its cause. The fields are those of an episode."""

    cause: Cause = ""
    subject: str = ""
    lookup: str = ""


class Aftermath(Struct, frozen=True, gc=False):
    """What the session made of a failure."""

    fixes: tuple[Fix, ...] = ()
    recovered: bool = False
    diagnosis: Diagnosis = Diagnosis()


def tokens_of(line: str) -> set[str]:
    return {token.strip("'\"`.,:()") for token in line.split()}


def with_attempts(fixes: Iterable[Fix], attempts: Iterable[Fix]) -> tuple[Fix, ...]:
    """The fixes, and once each whatever else was tried in vain, which lowers that other fix's rate."""
    found = {(fix.how, fix.what): fix for fix in fixes}
    for attempt in attempts:
        found.setdefault((attempt.how, attempt.what), Fix(attempt.how, attempt.what, worked=False))
    return tuple(found.values())


def _is_cancelled_sibling(judged: JudgedCall) -> bool:
    head = (judged.call.result or "")[:80].lower()
    return "sibling" in head or "parallel tool call" in head
