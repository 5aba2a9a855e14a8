"""Entries that could not be processed. They leave the log and wait here, whole but for secrets, with their cause."""

import json
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

import msgspec

from warmstart.outgoing import scrub_id
from warmstart.redaction import redact
from warmstart_schemas.hashing import session_key, user_key
from warmstart_schemas.keys import GROUP, NOTHING
from warmstart_schemas.limits import MAX_EVENT_BYTES
from warmstart_schemas.settings import Settings
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_schemas.wire import PACKED_FIELD, InvalidEventError, Refused, encode_event, entry_json
from warmstart_worker.index.connection import Word, run_script, write_essential
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.streams import Entry, order
from warmstart_worker.voting.policy import Policy

StreamName = Literal["events", "control"]

# The entry may not be valid JSON, yet `forget` must still find whose it is.
_OWNERS = [
    re.compile(rb'"%b"\s*:\s*("(?:[^"\\]|\\.){1,2000}"|\d+)' % key) for key in (b"session_id", b"user", b"parent_id")
]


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
    parent_key: str | None = None

    @property
    def entry_id(self) -> str:
        return self.id.rpartition(":")[2]

    def is_forgotten(self, policy: Policy) -> bool:
        keys = session_key(self.session_id) if self.session_id else "", self.parent_key or ""
        return any(policy.forgets(key, self.user_key) for key in keys)


class _Owner(msgspec.Struct):
    session_id: str | int | None = None
    user: str | int | None = None
    parent_id: str | int | None = None


def without_secrets(entry: Entry, settings: Settings) -> Entry:
    """Redacts a plain entry as text, which also reaches the fields that no schema knows."""
    if PACKED_FIELD in entry.fields or entry.size > MAX_EVENT_BYTES:
        return entry
    texts = {name: value.decode(errors="replace") for name, value in entry.fields.items()}
    redacted = {name: redact(text, settings.secret_patterns) for name, text in texts.items()}
    return entry if redacted == texts else Entry(entry.id, {name: text.encode() for name, text in redacted.items()})


def stand_in(payload: bytes, error: InvalidEventError, user: str | None) -> bytes:
    """For a token's invalid event. That is not kept: a later release might read it, and believe whom it names."""
    session_id, named, _ = _owner(_text(Entry("", {PACKED_FIELD: payload})))
    cause = f"a token's event of {len(payload):,} bytes was not kept, so it must be sent again: {error}"
    return encode_event(Refused(re.sub("[^ -~]", "?", cause), session_id, user or named))


def bury(space: Namespace, entry: Entry, cause: str, stream: StreamName = "events", attempts: int = 0) -> DeadLetter:
    """Moves an entry from its stream to the dead letters, in one step."""
    session_id, user, parent_id = _owner(_text(entry))
    letter = DeadLetter(
        id=_letter_id(stream, entry.id),
        stream=stream,
        cause=cause,
        at=time.time(),
        size=entry.size,
        attempts=attempts,
        session_id=session_id,
        user_key=user and user_key(user),
        parent_key=parent_id and session_key(parent_id),
    )
    keys = space.keys
    source = keys.events if stream == "events" else keys.control
    write_essential(
        space.server,
        (
            "HSET",
            keys.dead_payloads,
            letter.id,
            msgspec.msgpack.encode(without_secrets(entry, space.policy().settings).fields),
        ),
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
    return sorted(letters.values(), key=lambda letter: order(letter.entry_id))


def retry(space: Namespace, letters: Iterable[DeadLetter]) -> list[str]:
    """Puts each back at the end of its stream, once, however many callers ask.

    Returns, for each that this call moved, the id that it will have if it is set aside again.
    """
    keys, moved = space.keys, []
    for letter in letters:
        if packed := space.server.hget(keys.dead_payloads, letter.id):
            fields = msgspec.msgpack.decode(packed, type=dict[bytes, bytes])
            stream = keys.events if letter.stream == "events" else keys.control
            words: list[Word] = [letter.id, *(word for pair in fields.items() for word in pair)]
            script_keys = [NOTHING, stream, keys.dead, keys.dead_payloads]
            if entry_id := run_script(space.server, "retry", script_keys, words, bytes):
                moved.append(_letter_id(letter.stream, entry_id.decode()))
    if moved:
        space.set_state(buried_in_a_row=0)
    return moved


def failed_again(space: Namespace, retried: Iterable[str]) -> list[DeadLetter]:
    """Takes what `retry` returned, so that a letter which merely arrived meanwhile is not counted."""
    ids = set(retried)
    return [letter for letter in dead_letters(space) if letter.id in ids]


def drop(space: Namespace, letters: Iterable[DeadLetter]) -> int:
    """Returns how many were still there."""
    keys = space.keys
    deletions = ((("HDEL", keys.dead_payloads, letter.id), ("HDEL", keys.dead, letter.id)) for letter in letters)
    return sum(write_essential(space.server, *both) == 1 for both in deletions)


def _letter_id(stream: StreamName, entry_id: str) -> str:
    return entry_id if stream == "events" else f"{stream}:{entry_id}"


def _text(entry: Entry) -> bytes:
    if PACKED_FIELD in entry.fields:
        with suppress(InvalidEventError):
            return entry_json(entry.fields)
    return b"\n".join(entry.fields.values())


def _owner(text: bytes) -> list[str | None]:
    """The session, the user and the parent. Searching comes last, since a call's arguments can have those keys."""
    try:
        names = msgspec.structs.astuple(msgspec.json.decode(text, type=_Owner))
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        names = tuple(_first_value(pattern, text) for pattern in _OWNERS)
    return [None if name is None else scrub_id(str(name)) for name in names]


def _first_value(pattern: re.Pattern[bytes], text: bytes) -> object:
    if found := pattern.search(text):
        with suppress(ValueError):
            return json.loads(found[1])
    return None
