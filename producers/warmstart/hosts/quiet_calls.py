"""Finds out, before anything slow is imported, that the hook has nothing to say about a call. It seldom has.

A hook that has asked the server leaves the words of each known error in a file. For a minute, a result that lacks
some word of every one of them needs no second look.
"""

# Importing pathlib, or finding warmstart's usual folder, would take longer than all of this.
# ruff: noqa: PTH103, PTH108, PTH111, PTH118, PTH123, PTH204

import json
import os
import re
import time
from binascii import crc32
from collections.abc import Iterable
from contextlib import suppress

_FRESH_SECONDS = 60
_AFTER_ANY_CALL = ("PostToolUse", "AfterTool")


def is_quiet(event: object) -> bool:
    if not isinstance(event, dict) or event.get("hook_event_name") not in _AFTER_ANY_CALL:
        return False
    with suppress(OSError, ValueError), open(_file(str(event.get("session_id"))), "rb") as file:
        result = json.dumps(event.get("tool_response"), ensure_ascii=False).casefold()
        return _is_fresh(file.name) and not any(all(word in result for word in error) for error in json.load(file))
    return False


def note_errors(session_id: str, errors: Iterable[str]) -> None:
    """`errors` are all that could bring this session a hint, less their slots."""
    words = {tuple(re.findall("[a-z]+", error.casefold())) for error in errors}
    with suppress(OSError):
        os.makedirs(_folder(), 0o700, exist_ok=True)
        with open(_file(session_id), "w") as file:  # a hook that reads half of it just takes the long way
            json.dump(list(words), file)
        for other in os.scandir(_folder()):
            if not _is_fresh(other.path):
                os.unlink(other)


def drop_errors(session_id: str) -> None:
    with suppress(OSError):
        os.unlink(_file(session_id))


def drop_all_errors() -> None:
    """For `forget`. A user's own lessons are among the errors, and a session that was killed leaves its file."""
    with suppress(FileNotFoundError):
        for file in os.scandir(_folder()):
            with suppress(FileNotFoundError):
                os.unlink(file)


def _is_fresh(path: str) -> bool:
    return abs(time.time() - os.path.getmtime(path)) < _FRESH_SECONDS


def _folder() -> str:
    folder = os.environ.get("WARMSTART_HOME") or f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/warmstart"
    return os.path.join(os.path.expanduser(folder), "known-errors")


def _file(session_id: str) -> str:
    return os.path.join(_folder(), f"{crc32(ascii(session_id).encode()):08x}")
