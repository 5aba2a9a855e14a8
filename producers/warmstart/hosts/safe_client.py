"""What every adapter does with a client, made safe to call from inside an agent."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self, TypeVar

from msgspec.structs import replace

from warmstart.arguments import checked_task_type
from warmstart.briefing import Briefing
from warmstart.client import Client, Project
from warmstart.rendering import hint_text
from warmstart.transport.spool import log
from warmstart_schemas.items import SLOT, Lesson
from warmstart_schemas.terms import Status

if TYPE_CHECKING:
    from warmstart.async_client import AsyncClient

T = TypeVar("T")
User = str | Callable[[Any], object] | None
"""A name, or a function that finds one in the context that a framework gives each run."""

# Hermes and Claude Code take 10,000 characters. Codex takes 2,500 tokens, which it reckons at four bytes each.
HOOK_ROOM = 9_500

# The server is asked at every tool call, so a stalled one would otherwise cost a deadline for each.
_STALL_SECONDS = 30.0


@contextmanager
def harmless(doing: str) -> Iterator[None]:
    """Logs an error in place of raising it into the agent."""
    try:
        yield
    except Exception as error:  # noqa: BLE001 - no fault of ours or change in a host may stop an agent
        log().warning("warmstart could not %s (%s: %s)", doing, type(error).__name__, error)


def status_after(error: BaseException) -> Status:
    """Cancellation and Ctrl-C say nothing about the task, unlike an exception."""
    return "faulted" if isinstance(error, Exception) else "aborted"


async def off_loop(work: Callable[..., T], *args: Any) -> T:
    """Runs work in a thread. It is finished even if the task that awaits it is cancelled."""
    import asyncio  # already loaded by whoever awaits this, and slow to import for the hook command

    try:
        running = asyncio.get_running_loop().run_in_executor(None, work, *args)
    except RuntimeError:  # not an asyncio loop, or one that is shutting down
        return work(*args)
    return await asyncio.shield(running)


def followed_by(text: str | None, addition: str) -> str:
    return "\n\n".join(filter(None, (text, addition)))


def user_in(context: Any, user: User) -> str | None:
    """Unless the adapter was told how to find the user, it is the context's `user_id`."""
    found: object = None
    with harmless("name the user"):
        if user is not None:
            found = user(context) if callable(user) else user
        else:
            found = context.get("user_id") if isinstance(context, Mapping) else getattr(context, "user_id", None)
    return None if found is None else str(found) or None


class _Stall:
    """Whether the server has lately used up a whole deadline."""

    def __init__(self, deadline: float) -> None:
        self._deadline, self._until = deadline, 0.0

    def lasts(self) -> bool:
        return time.monotonic() < self._until

    def note_wait(self, began: float) -> None:
        if (now := time.monotonic()) - began >= self._deadline:
            self._until = now + _STALL_SECONDS


class Link:
    """Briefs, hints and settles for one host. Only the constructor raises: every other error is logged.

    `room` is the most bytes that the host takes whole. It would cut longer text in mid-sentence.
    """

    def __init__(
        self,
        host: str,
        client: "Client | AsyncClient | None" = None,
        task_type: str | None = None,
        room: float = math.inf,
        project: Project = None,
        user: str | None = None,
    ) -> None:
        self._host, self._room, self._project, self._user = host, room, project, user
        self._client = client if isinstance(client, Client) else client.sync if client else Client()
        self._about: dict[str, Any] = {"task_type": checked_task_type(task_type), "project": project}
        self._setting: dict[str, Any] = self._about | {"host": host, "room": room}
        self._stall = _Stall(self._client.deadline)

    def of(self, user: str | None) -> Self:
        """The same link, speaking for this user. It is cheap, so an adapter can take one for each run."""
        from copy import copy  # slow to import, and a hook has one user

        link = copy(self)
        link._user = user
        return link

    def start(self, session_id: str, prompt: str | None = None, tools: Iterable[Any] | None = None) -> Briefing:
        """Chosen once, and after that it only yields to a pause or a deletion."""
        with harmless("brief the session"):
            return self._client.start(session_id, prompt=prompt, tools=tools, user=self._user, **self._setting)
        return Briefing(reason="unavailable")

    def brief(self, session_id: str, prompt: str | None = None, tools: Iterable[Any] | None = None) -> str:
        return self.news_in(self.start(session_id, prompt, tools))

    def news_in(self, briefing: Briefing) -> str:
        """Its text, less what the agent has read in its project's AGENTS.md, which still counts as served."""
        if briefing.reason == "served" and self._project:
            from warmstart.agents_md import known_items  # most of a hook's events need none of it

            with harmless("read the project's instructions"):
                briefing = briefing.without(known_items(self._project, self._host))
        return self._text(briefing)

    def follow_up(self, session_id: str, prompt: str | None, tools: Iterable[Any] | None = None) -> str:
        """An example for a later request of the user's, or more often ""."""
        if prompt and not self._stall.lasts():
            with harmless("look for an example"):
                began = time.monotonic()
                briefing = self._client.follow_up(session_id, prompt, tools=tools, user=self._user, **self._setting)
                self._stall.note_wait(began)
                return briefing.text
        return ""

    def was_started(self, session_id: str) -> bool:
        """Whether this machine chose a briefing for the session, even an empty one, in any process."""
        return self._recall(session_id) is not None

    def first_briefing(self, session_id: str) -> str:
        """What this machine chose for the session, whatever has been withdrawn since. It starts no session."""
        return self._text(kept) if (kept := self._recall(session_id)) else ""

    def brief_subagent(self, root_id: str) -> str:
        """The root session's briefing, so that both are in one arm. Its template was chosen for another task.

        What AGENTS.md says stays in, since not every subagent is given that file.
        """
        return self._text(replace(self.start(root_id), template=None))

    def hint(self, session_id: str, tool: str, result: str) -> str:
        """Advice on a call's result, or "" if it reports no known error."""
        fitting: list[Lesson] = []
        if not self._stall.lasts():
            with harmless("look for a hint"):
                began = time.monotonic()
                lessons = self._client.hint(tool, result, session_id, user=self._user, project=self._project)
                if not lessons:
                    self._stall.note_wait(began)
                for lesson in lessons:
                    if self._has_room(hint_text([*fitting, lesson])):
                        fitting.append(lesson)
        return hint_text(fitting)

    def known_errors(self) -> list[str] | None:
        """All that have a hint, less their slots. None if the server does not say."""
        with harmless("list the known errors"):
            if not self._stall.lasts() and (catalogue := self._client.catalogue(self._user)):
                return [SLOT.sub(" ", error) for error in catalogue.known_errors]
        return None

    def settle(self, session_id: str, messages: Any, status: Status | None = None, **details: Any) -> None:
        """With no status, the messages decide it. `details` are further arguments of `Client.settle`."""
        from warmstart.formats import read_messages  # slow to import, and a session's start needs none of it

        with harmless("publish the session"):
            transcript = read_messages(messages, self._host) if isinstance(messages, list) else messages
            self._client.settle(session_id, transcript, status=status, user=self._user, **self._about, **details)

    def _recall(self, session_id: str) -> Briefing | None:
        with harmless("recall the briefing"):
            return kept.briefing if (kept := self._client.kept.recall(session_id)) and kept.is_for(self._user) else None
        return None

    def _text(self, briefing: Briefing) -> str:
        return briefing.within(lambda smaller: self._has_room(smaller.text)).text

    def _has_room(self, text: str) -> bool:
        return len(text.encode(errors="replace")) <= self._room
