"""The masked steps that 0.1.0 and 0.2.0 stored, in digests and in created templates. They are only ever read."""

from typing import Any, Final

from msgspec import Struct

from warmstart_schemas.claims import Proposal, Wording
from warmstart_schemas.terms import Effect

# The fields of the `view` hash that held the items, and how those began that held the best templates.
VIEW_BODIES: Final = ("items", "body")
VIEW_TOPS: Final = ("best:", "top:")


class Verbatim(Struct, frozen=True, array_like=True, gc=False):
    """Real values, which a draft holds only where the namespace has opted in."""

    arguments: dict[str, Any]
    result: str | None = None


class DraftStep(Struct, frozen=True, array_like=True, gc=False):
    """One step of the template that a session proposes."""

    tool: str
    actions: tuple[str, ...]
    """What the step does: its tool, or for a shell each program with its subcommand."""
    effect: Effect
    arguments: dict[str, Any] = {}
    """A slot for each argument. Null keeps the place of one whose name always needs three witnesses."""
    proposals: dict[str, Any] = {}
    """By argument, the value to show instead once three witnesses have proposed it."""
    command: Wording = ()
    result: str | Proposal = "<result>"
    position: int = 0
    """The step's index in its draft, which stays the same when other steps are dropped."""
    after: int = -1
    """The position of the latest step that must finish before this one starts."""
    verbatim: Verbatim | None = None
