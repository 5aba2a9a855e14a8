"""What one session proposes. None of it is served until enough witnesses have proposed the same."""

from typing import Any, Literal

from msgspec import Struct

from warmstart_schemas.terms import Effect


class Proposal(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """Text that is shown once three witnesses have used it in the same place. Until then its slot is."""

    literal: str
    slot: str
    provisional: bool = False
    """Whether it is shown anyway in a namespace with fewer than three witnesses in all."""
    place: str = ""
    local: bool = False
    """Whether it is a path or script name with uncommon words, which stays between named users or in one project."""


Wording = tuple[str | Proposal, ...]
"""A command, as pieces to be joined."""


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


class Claim(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A session's vote for or against a fact, such as that a command works. Sessions agree by `kind` and `key`."""

    kind: str
    key: str
    holds: bool = True
    wording: Wording = ()


# Ways past an error, from the most telling to the least. `kinds/lesson/wording.py` has the sentence for each.
How = Literal[
    "install", "unwrap", "launch", "variable", "rename", "use", "quote", "unquote", "prefix", "strip", "suffix", "form",
    "set", "without", "add", "lead", "drop", "smaller", "larger", "call", "run", "stated", "source", "other",
]  # fmt: skip

# What an error says of itself, where that is worth a warning even with no fix.
Cause = Literal["", "program", "module", "unsupported", "rule"]


class Fix(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One difference between a failing call and a later try. Sessions agree on a fix by `how` and `what`."""

    how: How
    what: str
    """The argument, flag, variable, wrapper, package or step."""
    to: str = ""
    """What it became. That needs three witnesses of its own."""
    worked: bool = True
    local: bool = False
    """As for a `Proposal`."""
    wording: Wording = ()
    """The whole command, for a step."""
    command: str = ""
    """The key of the command that the fix comes down to running, so that later runs of it can count against it."""


class Episode(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """An error that a session met, and what it did next. A session has at most one for each lesson."""

    lesson_id: str
    """Twelve hex digits, hashed from the tool and the masked error."""
    tool: str
    error: str
    """The line that names the error, with values masked."""
    action: str = ""
    """For a shell, the program and subcommand that failed."""
    fixes: tuple[Fix, ...] = ()
    ending: Literal["open", "passed", "unaided"] = "open"
    """Whether a later try got past the error, and whether it did so with nothing changed."""
    cause: Cause = ""
    subject: str = ""
    """What the cause is about: the missing thing, or the refused flag."""
    script: str = ""
    """The file that the failed command ran, if it may be shown."""
