"""Looks for several patterns in one pass over a text, in linear time. `re` would try each at every character."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import re2

from warmstart_worker.safety.remembering import remembered

Name = TypeVar("Name")


def sign_finder(patterns: Mapping[Name, str]) -> Callable[[str], tuple[Name, ...]]:
    """A function that gives the names of those that occur in a text. They are for RE2, which has no lookaround."""
    names, signs = [*patterns], re2.Set.SearchSet()
    for pattern in patterns.values():
        signs.Add(pattern)
    signs.Compile()
    return remembered(lambda text: tuple(map(names.__getitem__, signs.Match(text.encode(errors="replace")) or ())))
