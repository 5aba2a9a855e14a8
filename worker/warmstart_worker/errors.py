"""Errors that end a command with a message."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class RefusedError(Exception):
    """What was asked cannot be done. The message says why, and what to do about it."""


class BrokenWorkerError(Exception):
    """This worker fails on a session that is known to be good, so the fault is in the deploy and not in the log."""


def describe(error: BaseException) -> str:
    """An unexpected error's type and place. Its message is left out, because it may quote a transcript."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" in {frames[-1].name} ({Path(frames[-1].filename).name}:{frames[-1].lineno})" if frames else ""
    return type(error).__name__ + place


@contextmanager
def refusing_bad_values() -> Iterator[None]:
    """The client raises ValueError for a bad URL, name or task type, in words that are fit to show."""
    try:
        yield
    except ValueError as error:
        raise RefusedError(str(error)) from None
