"""A template as one session proposes it, before other sessions have vouched for any of its literals."""

from typing import Any

from msgspec import Struct

from warmstart_schemas.terms import Effect


class Proposal(Struct, frozen=True, array_like=True, gc=False):
    """Text that is shown only once three unrelated sessions have proposed it. Until then its slot is."""

    literal: str
    slot: str
    provisional: bool = False
    """Whether it is shown anyway while fewer than three sessions have used the tool, and so could share it."""


class Verbatim(Struct, frozen=True, array_like=True, gc=False):
    """Real values, which a draft holds only where the namespace has opted in."""

    arguments: dict[str, Any]
    result: str | None = None


class DraftStep(Struct, frozen=True, array_like=True, gc=False):
    """One step of a draft."""

    tool: str
    actions: tuple[str, ...]
    """What the step does: its tool, or for a shell each program with its subcommand."""
    effect: Effect
    arguments: dict[str, Any] = {}
    """What may be shown on this session's word alone. Null keeps the place of a command, or of a proposal."""
    proposals: dict[str, Any] = {}
    """By argument, the value to show instead once three unrelated sessions have proposed it."""
    command: tuple[str | Proposal, ...] = ()
    """A shell call's command, as pieces to be joined."""
    result: str | Proposal = "<result>"
    position: int = 0
    """The step's index in its draft, which stays the same when other steps are dropped."""
    after: int = -1
    """The position of the latest step that must finish before this one starts."""
    verbatim: Verbatim | None = None
