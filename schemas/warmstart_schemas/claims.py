"""What one session proposes. None of it is served until enough witnesses have proposed the same."""

from typing import Any, Final, Literal

from msgspec import Struct

from warmstart_schemas.terms import Effect, Reach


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


# What a piece of work is for. A `scene` piece, such as `cd`, only changes how the rest of its call runs.
Role = Literal["scene", "edit", "run", "query"]

COMMAND_MARK: Final = "<$command>"
"""Where a shell call's arguments hold its command."""


class Piece(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One command of a shell call, or the whole of any other call. Ids and personal values are slots already."""

    call: int
    """The pieces of one call have the same number."""
    tool: str
    role: Role
    reach: Reach
    effect: Effect
    action: str
    """What it does: its tool, or its program with the subcommand or script."""
    arguments: dict[str, Any]
    command: str = ""
    operator: str = ""
    """What joined it to the command before."""
    paths: tuple[str, ...] = ()
    """The files that it edits or, for a run, the script that the session had to write for it."""
    is_new: bool = False
    """Whether it writes them whole."""
    after_fetch: bool = False
    """Whether the session may have read text from outside before it."""
    held_by: str = ""
    """The id of the fix that it carries out, if that needs a person's approval."""
    result: str = ""
    """The start of its result, where the namespace has set `verbatim`."""


class Example(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One request of a session, and the calls that did its work."""

    task: str
    """How the request began."""
    prompt: bytes
    """Its hashed words."""
    pieces: tuple[Piece, ...]
    calls: int = 0
    tokens: int = 0
    """These two are what the request cost, looks and wrong guesses included."""
    checked: bool | None = None
    """Whether the last thing that it built, tested or ran went well. Null if it ran nothing after its edits."""
    is_last: bool = False
    """Whether the session ended during it."""
    borrowed: tuple[str, ...] = ()
    """The uncommon words of its pieces that a user typed, or that were fetched."""
    found: tuple[str, ...] = ()
    """Those that it read in a record, such as a column's name."""
    is_verbatim: bool = False
    """Whether it holds real values and results, because the namespace had set `verbatim`."""
    rule: str = ""
    """What the user said in correcting it, if that holds for other tasks too. Only they are told of it."""
    has_gaps: bool = False
    """Whether a call that did some of its work is left out, since it may never be advised."""


class Claim(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A session's vote for or against a fact, such as that a command works. Sessions agree by `kind` and `key`."""

    kind: str
    key: str
    holds: bool = True
    wording: Wording = ()
    held_by: str = ""
    """As for a `Piece`."""


# Ways past an error, from the most telling to the least. `kinds/lesson/wording.py` has the sentence for each.
How = Literal[
    "syntax", "install", "unwrap", "launch", "variable", "rename", "use", "quote", "unquote", "prefix", "strip",
    "suffix", "form", "set", "without", "add", "lead", "require", "drop", "smaller", "larger", "call", "run", "stated",
    "source", "fallback", "other",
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
    borne_out: bool = False
    """Whether the session's values, which are not kept, showed what its words cannot: that the error named the option
    and a renamed one kept its value, that a prefix went on an id, or that a cache was given a folder."""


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
