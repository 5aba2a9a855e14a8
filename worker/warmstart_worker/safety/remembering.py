"""A cache whose entries are bounded in size."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Final, TypeVar

T = TypeVar("T")

LONGEST_REMEMBERED: Final = 200  # short texts recur, and long ones would fill the memory


def remembered(function: Callable[[str], T]) -> Callable[[str], T]:
    cached = lru_cache(maxsize=16384)(function)
    return wraps(function)(lambda text: cached(text) if len(text) <= LONGEST_REMEMBERED else function(text))
