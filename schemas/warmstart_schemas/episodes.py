"""One session's encounter with one error: the raw material of a lesson. Nothing here is served until it is shared."""

from typing import Literal

from msgspec import Struct

# `change`, `add` and `drop` name an argument, a flag or a wrapper. `replace` names a program with its subcommand.
# `call` and `run` are a tool and a command that came before the retry, and `switch` is a tool used in its place.
How = Literal["change", "add", "drop", "replace", "call", "run", "install", "switch"]

# What an error says, where that is worth telling even without a fix.
Cause = Literal[
    "", "program", "module", "unsupported", "rule", "suggestion", "unknown_value", "refused_entry", "directory"
]


class Fix(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One thing that a session tried. Sessions agree on a fix when `how` and `what` are equal."""

    how: How
    what: str
    worked: bool = True
    details: tuple[tuple[str, str], ...] = ()
    """Named refinements, such as where a corrected value came from. Each needs its own three witnesses."""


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
    recovered: bool = False
    """Whether a retry with the same intent got past the error, by any means."""
    cause: Cause = ""
    subject: str = ""
    """What the cause is about: the missing thing, the refused flag, the argument at fault, or the tool's advice."""
    lookup: str = ""
    """The tool whose result shows what the argument at fault should be."""
