"""Entries that could not be processed. They leave the log and wait here, whole, with their cause."""

import json
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

import msgspec

from warmstart.scrubbing import scrub_id
from warmstart_schemas.hashing import session_key, user_key
from warmstart_schemas.keys import GROUP
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_schemas.wire import PACKED_FIELD, InvalidEventError, entry_json
from warmstart_worker.index.connection import Word, write_essential
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.streams import Entry, order
from warmstart_worker.scoring.policy import Policy

StreamName = Literal["events", "control"]

# The entry may not be valid JSON, yet `forget` must still find whose it is.
_SESSION, _USER = (re.compile(rb'"%b"\s*:\s*("(?:[^"\\]|\\.){1,2000}"|\d+)' % key) for key in (b"session_id", b"user"))


class DeadLetter(msgspec.Struct, frozen=True, kw_only=True):
    """Why an entry was set aside. It holds none of the transcript."""

    version: int = FORMAT_VERSION
    id: str
    stream: StreamName
    cause: str
    at: float
    size: int
    attempts: int = 0
    session_id: str | None = None
    user_key: str | None = None

    def is_forgotten(self, policy: Policy) -> bool:
        forgotten = self.session_id is not None and session_key(self.session_id) in policy.forgotten_sessions
        return forgotten or self.user_key in policy.forgotten_users


def bury(space: Namespace, entry: Entry, cause: str, stream: StreamName = "events", attempts: int = 0) -> DeadLetter:
    """Moves an entry from its stream to the dead letters, in one step."""
    text = _text(entry)
    user = _named(_USER, text)
    letter = DeadLetter(
        id=entry.id if stream == "events" else f"{stream}:{entry.id}",
        stream=stream,
        cause=cause,
        at=time.time(),
        size=entry.size,
        attempts=attempts,
        session_id=_named(_SESSION, text),
        user_key=user and user_key(user),
    )
    keys = space.keys
    source = keys.events if stream == "events" else keys.control
    write_essential(
        space.server,
        ("HSET", keys.dead_payloads, letter.id, msgspec.msgpack.encode(entry.fields)),
        ("HSET", keys.dead, letter.id, msgspec.json.encode(letter)),
        ("HDEL", keys.attempts, entry.id),
        ("XDEL", source, entry.id),
        ("XACK", source, GROUP, entry.id),
    )
    # Checked afterwards, so that a `forget` either sees the letter or is seen here.
    if letter.is_forgotten(space.policy()):
        drop(space, [letter])
    return letter


def dead_letters(space: Namespace) -> list[DeadLetter]:
    """Oldest first."""
    letters = {
        key: msgspec.json.decode(text, type=DeadLetter) for key, text in space.server.hscan_iter(space.keys.dead)
    }
    return sorted(letters.values(), key=lambda letter: order(letter.id.rpartition(":")[2]))


def retry(space: Namespace, letters: Iterable[DeadLetter]) -> None:
    """Puts each back at the end of the stream that it came from."""
    for letter in letters:
        if packed := space.server.hget(space.keys.dead_payloads, letter.id):
            fields = msgspec.msgpack.decode(packed, type=dict[bytes, bytes])
            stream = space.keys.events if letter.stream == "events" else space.keys.control
            add: tuple[Word, ...] = ("XADD", stream, "*", *(word for pair in fields.items() for word in pair))
            write_essential(space.server, add, *_removal(space, letter))
    space.set_state(buried_in_a_row=0)


def drop(space: Namespace, letters: Iterable[DeadLetter]) -> None:
    for letter in letters:
        write_essential(space.server, *_removal(space, letter))


def _removal(space: Namespace, letter: DeadLetter) -> list[tuple[Word, ...]]:
    return [("HDEL", space.keys.dead, letter.id), ("HDEL", space.keys.dead_payloads, letter.id)]


def _text(entry: Entry) -> bytes:
    if PACKED_FIELD in entry.fields:
        with suppress(InvalidEventError):
            return entry_json(entry.fields)
    return b"\n".join(entry.fields.values())


def _named(pattern: re.Pattern[bytes], text: bytes) -> str | None:
    if found := pattern.search(text):
        with suppress(ValueError):
            return scrub_id(str(json.loads(found[1])))
    return None
