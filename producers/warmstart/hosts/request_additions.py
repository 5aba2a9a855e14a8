"""For adapters that change requests and leave the history alone: sends each addition again exactly as it was.

Claude refuses a thinking block if anything before it has changed. So each reply of the model is stored with a note of
what was added to the request that it answered, and the note goes wherever the conversation does.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from warmstart.hosts.safe_client import Link
from warmstart.recent import Recent

NOTE = "warmstart"
"""The note's key in a reply's metadata."""

_SESSIONS, _HINTS = 2000, 4000
_Session = tuple[str, str | None]  # two users may choose the same id


class ToolResult(NamedTuple):
    call_id: str
    tool: str
    text: str


class Prompt(NamedTuple):
    """A message of the user's."""

    text: str


class Reply(NamedTuple):
    """A message of the model's, with whatever its metadata holds under NOTE."""

    note: Any = None


class _Note(msgspec.Struct, omit_defaults=True):
    briefing: str
    hints: dict[str, str]
    """By call id, for the results since the reply before. Some providers use the same ids in every turn."""
    example: str = ""
    """For the last prompt since the reply before."""


class Added(NamedTuple):
    briefing: str
    hints: dict[Any, str]
    """By the place of the result, or of the later prompt that has an example."""
    note: dict[str, Any]
    """To be stored with the reply."""


class Additions:
    def __init__(self, link: Link) -> None:
        self._link = link
        # For histories that come back without their notes, such as those rebuilt from plain dicts.
        self._briefings: Recent[_Session, str] = Recent(_SESSIONS)
        self._hints: Recent[tuple[object, ...], str] = Recent(_HINTS)

    def to_request(
        self,
        session_id: str,
        history: Mapping[Any, Reply | ToolResult | Prompt],
        tools: Iterable[Any] | None = None,
        user: str | None = None,
    ) -> Added:
        """`history` has the messages in order, under keys that tell the adapter where each is."""
        link, session = self._link.of(user), (session_id, user)
        briefing: str | None = None
        hints: dict[Any, str | None] = {}
        unanswered: dict[Any, ToolResult] = {}
        asked: tuple[Any, Prompt] | None = None
        for place, entry in history.items():
            if isinstance(entry, ToolResult):
                unanswered[place] = entry
            elif isinstance(entry, Prompt):
                asked = place, entry
            else:
                if note := _read(entry.note):
                    briefing = note.briefing
                for at, result in unanswered.items():
                    hints[at] = note.hints.get(result.call_id) if note else self._hints.get(_key(session, result))
                if asked:
                    hints[asked[0]] = note.example if note else self._hints.get((session, asked[0], hash(asked[1])))
                unanswered, asked = {}, None

        example = ""
        if not any(isinstance(entry, Reply) for entry in history.values()):
            briefing = link.brief(session_id, asked[1].text if asked else None, tools)
        else:
            if briefing is None and (briefing := self._briefings.get(session)) is None:
                briefing = link.first_briefing(session_id)
            if asked:
                # The client gives a session each example once, and a request that failed is made again.
                key = session, asked[0], hash(asked[1])
                example = self._hints.get(key) or link.follow_up(session_id, asked[1].text, tools)
                hints[asked[0]] = self._remembered(key, example)
        self._briefings.put(session, briefing)

        for at, result in unanswered.items():
            hints[at] = self._remembered(_key(session, result), link.hint(session_id, result.tool, result.text))
        new = {result.call_id: hint for at, result in unanswered.items() if (hint := hints[at])}
        to_store = msgspec.to_builtins(_Note(briefing, new, example))
        return Added(briefing, {at: hint for at, hint in hints.items() if hint}, to_store)

    def _remembered(self, key: tuple[object, ...], text: str) -> str:
        if text:
            self._hints.put(key, text)
        else:
            self._hints.drop(key)
        return text


def _key(session: _Session, result: ToolResult) -> tuple[object, ...]:
    return session, result.call_id, hash(result.text)


def _read(note: Any) -> _Note | None:
    try:
        return msgspec.convert(note, _Note)
    except msgspec.ValidationError:
        return None
