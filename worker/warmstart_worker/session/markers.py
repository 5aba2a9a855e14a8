"""A namespace's own patterns for errors, in RE2's syntax. `^` and `$` match at every line."""

from functools import lru_cache
from typing import Any

import re2

from warmstart.results.error_lines import ErrorLine, as_error, lines_of


def is_marked(text: str, markers: tuple[str, ...]) -> bool:
    encoded = text.encode(errors="replace")
    return any(marker.search(encoded) for marker in _compile(markers))


def marked_line(text: str, markers: tuple[str, ...]) -> ErrorLine | None:
    """The first line that one of them matches."""
    if not (markers and is_marked(text, markers)):
        return None
    return next((as_error(line) for line in lines_of(text) if is_marked(line, markers)), None)


@lru_cache(maxsize=64)
def _compile(patterns: tuple[str, ...]) -> list[Any]:
    options = re2.Options()
    options.log_errors = False
    markers = []
    for pattern in patterns:
        try:
            markers.append(re2.compile(b"(?m)" + pattern.encode(errors="replace"), options))
        except re2.error:
            continue  # Settings are checked when applied; a bad one in the log must not stop all mining.
    return markers
