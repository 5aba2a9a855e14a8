"""Finds the exit code that a host wrote into a result's text."""

import re
from typing import Final

_HEAD_CHARS: Final = 400

_CODE = r"(-?\d{1,10})"
_HEADER = re.compile(
    rf"""<(?:returncode|return_code|exit_code)>\s?{_CODE}
       | (?:(?:Chunk\ ID|Wall\ time|Command):\ .*+\n){{1,3}}(?:Process\ exited\ with\ code|Exit\ code:)\ {_CODE}
       | Exit\ code:\ {_CODE}\n(?:Wall\ time|Output)""",
    re.VERBOSE,
)
_FOOTER = re.compile(
    r"(?i:[(\[<](?:(?:the )?(?:command|process|shellId: \w++) )?(?:(?:exited|finished|completed|failed) with )?"
    rf"(?:exit[_ ]?(?:code|status)|return[_ ]?code|(?<=with )code)[=: ] ?{_CODE}\.?[)\]>]\Z"
    rf"|(?:status:|command|process) (?:exited|failed) with (?:exit )?(?:code|status):? {_CODE}\.?\Z"
    rf"|<(?:returncode|return_code|exit_code)>{_CODE}</\w++>\Z)"
)
FAILURE_HEADER: Final = re.compile(rf"(?:Error: )?Exit code {_CODE}(?:\n|\Z)")
"""Its host writes it only for failures."""
STATEMENT: Final = (
    r"(?i:\[?(?:(?:error: )?(?:the )?(?:command|process|script) (?:exited|failed|finished|completed|terminated) "
    r"(?:with |\())?(?:exit[_ ]?(?:code|status)|return[_ ]?code|(?<=with )(?:code|status)|exit(?=[:=]))"
    rf"(?: ?[:=] ?| ){_CODE}\b)"
)
"""An exit code in plain words, which the command itself could have printed."""


def framed_exit_code(text: str) -> int | None:
    """A code in a header or footer of the kind that hosts put around output, and that programs do not print."""
    found = (
        _HEADER.match(text, 0, _HEAD_CHARS) or _FOOTER.match(text, text.rfind("\n") + 1) or FAILURE_HEADER.match(text)
    )
    return int(found[found.lastindex or 0]) if found else None


def is_exit_line(line: str) -> bool:
    if "code" not in (lowered := line.lower()) and "status" not in lowered and "exit" not in lowered:
        return False
    return bool(_FOOTER.match(line) or FAILURE_HEADER.match(line) or re.match(STATEMENT, line))
