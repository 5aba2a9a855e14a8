"""Takes off what a host puts around every result, so that markers meet the result's own first and last lines."""

import json
import re
from typing import Final

_TAIL_CHARS: Final = 1000
_MAX_QUOTED_CHARS: Final = 2000

_PREAMBLE = re.compile(
    r"""\s*+(?:
        <untrusted_tool_result[^>]{0,200}>\n?(?:.{0,400}\bDATA\b.{0,400}\n\n)?
      | OBSERVATION: | EXECUTION\ RESULT\ of\ \[\w{1,80}\]: | \[\w{1,80}(?:\ for\ .{0,400}?)?\]\ Result:
      | \#{1,3}\ Result\n
    )?\s*+""",
    re.VERBOSE,
)
_STATE_LINE = re.compile(
    r"[(\[](?:Jupyter )?(?:[Cc]urrent (?:working )?directory|Python interpreter|Open file): .*[)\]]|bash-\$"
)
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")


def unframe(result: str) -> str:
    text = _COLOUR.sub("", result) if "\x1b" in result else result
    preamble = _PREAMBLE.match(text)
    text = text[preamble.end() if preamble else 0 :].rstrip().removesuffix("</untrusted_tool_result>")
    if text.endswith("</environment_details>"):
        text = text.rpartition("<environment_details>")[0].rstrip()
    end = len(text)
    while len(text) - end < _TAIL_CHARS and (line_break := text.rfind("\n", 0, end)) >= 0:
        if not _STATE_LINE.fullmatch(text, line_break + 1, end):
            break
        end = line_break
    return _unquote(text[:end])


def _unquote(text: str) -> str:
    """Some hosts encode every reply as JSON, even a sentence."""
    if text.startswith('"') and text.endswith('"') and len(text) <= _MAX_QUOTED_CHARS:
        try:
            return str(json.loads(text))
        except ValueError:
            pass
    return text
