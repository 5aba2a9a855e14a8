"""The client that agents call."""

import math
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

import msgspec
import zstandard
from msgspec.structs import replace

from warmstart.arguments import (
    checked_outcome,
    checked_session_id,
    checked_share,
    checked_task_type,
    deadline_seconds,
    host_name,
    tool_names,
)
from warmstart.briefing import Briefing
from warmstart.choosing.catalogue import Catalogue, Shelf, template_for
from warmstart.choosing.prompts import word_hash
from warmstart.choosing.request import Request
from warmstart.hosts.projects import project_name
from warmstart.kept_briefings import Kept, KeptBriefings, reader_key
from warmstart.recent import Recent
from warmstart.rendering import estimate_tokens, hint_text
from warmstart.transport.address import resolve_address
from warmstart.transport.channel import PackedView
from warmstart.transport.connection import Deadline, UnavailableError
from warmstart.transport.open_channel import open_channel
from warmstart.transport.outbox import Outbox
from warmstart.transport.spool import client_folder
from warmstart_schemas.events import BriefingServed, HintServed, OutcomeReported, Usage
from warmstart_schemas.hashing import session_fraction
from warmstart_schemas.items import Lesson, Template
from warmstart_schemas.keys import DEFAULT_NAMESPACE
from warmstart_schemas.terms import FORMAT_VERSION, Reason
from warmstart_schemas.view import Serving, View
from warmstart_schemas.wire import unpack

Project = str | os.PathLike[str] | None

_USERS_KEPT = 256
_NO_VIEW = Shelf(View())


class Client:
    """Publishes sessions to one namespace and fetches briefings from it. Threads may share one.

    No method waits on the network for longer than `deadline` seconds in all, or raises for a dead, stalled or full
    server: reads come back empty, and events wait in a local spool for a later call.

    The arguments default to WARMSTART_URL, WARMSTART_NAMESPACE, WARMSTART_DEADLINE and WARMSTART_HOLDOUT, and then to
    the embedded server, "default", a quarter of a second and the namespace's own setting. The URL is that of Redis, or
    of `warmstart serve`, which takes a token: by default, WARMSTART_TOKEN.
    """

    def __init__(
        self,
        url: str | None = None,
        namespace: str | None = None,
        *,
        token: str | None = None,
        deadline: float | None = None,
        holdout: float | None = None,
    ) -> None:
        self.namespace = namespace or os.environ.get("WARMSTART_NAMESPACE") or DEFAULT_NAMESPACE
        self.deadline = deadline_seconds(deadline)
        self._holdout = checked_share(os.environ.get("WARMSTART_HOLDOUT") if holdout is None else holdout)
        address = resolve_address(url, token)
        self._channel, folder = open_channel(address, self.namespace), client_folder(address) / self.namespace
        if address.socket:  # no link to be slow
            self._outbox = Outbox(self._channel, folder)
        else:
            from warmstart.transport.slow_links import SlowLinkChannel

            self._channel = patient = SlowLinkChannel(self._channel, folder)
            self._outbox = Outbox(patient, folder, patient.wake)
        self._earlier_refusals, self._dropped_at_flush = self._outbox.spool.refusals(), 0
        self.kept = KeptBriefings(folder)
        self._shared, self._own = _NO_VIEW, Recent[str | None, Shelf](_USERS_KEPT)

    def start(
        self,
        session_id: str,
        task_type: str | None = None,
        prompt: str | None = None,
        tools: Iterable[Any] | None = None,
        project: Project = None,
        *,
        host: str | None = None,
        user: str | None = None,
        room: float = math.inf,
    ) -> Briefing:
        """Briefs a new session and records what it was served. With a `user`, it may hold their own earlier work.

        Later calls for it return the same briefing, less whatever has been paused or deleted since.
        `room` is the most bytes of text that the host takes whole.
        """
        session_id, request = checked_session_id(session_id), _request(task_type, prompt, tools, host, project)
        reader, deadline = reader_key(user), Deadline(self.deadline)
        if (kept := self.kept.recall(session_id)) is not None and kept.is_for(user):
            return self._still_standing(kept.briefing, reader, deadline)
        served = BriefingServed(
            version=FORMAT_VERSION,
            session_id=session_id,
            at=time.time(),
            reason="unavailable",
            task_type=request.task_type,
        )
        briefing = Briefing(reason="unavailable")
        if (catalogue := self._catalogue(reader, deadline)) is not None:
            serving = catalogue.view.serving
            chosen, owner, left_out = catalogue.choose(request, room)
            withheld = self._withheld(session_id, serving)
            briefing = Briefing(reason=withheld) if withheld else chosen
            if kept is None:
                self.kept.keep(session_id, Kept(briefing, reader if catalogue.owner else None))
            served = replace(
                served,
                reason=briefing.reason,
                arm=None if serving.paused or serving.shadow else "holdout" if withheld else "served",
                holdout=self._share(serving),
                epoch=serving.epoch,
                template_id=chosen.template.id if chosen.template else None,
                owner=owner,
                lesson_ids=tuple(lesson.id for lesson in chosen.lessons),
                tokens=chosen.tokens,
                fact_ids=tuple(fact.id for fact in chosen.facts),
                left_out=left_out,
                checksum=word_hash(chosen.text),
            )
        self._outbox.publish(served, deadline)
        return briefing

    def follow_up(
        self,
        session_id: str,
        prompt: str,
        task_type: str | None = None,
        tools: Iterable[Any] | None = None,
        project: Project = None,
        *,
        host: str | None = None,
        user: str | None = None,
        room: float = math.inf,
    ) -> Briefing:
        """A template for a later request of a running session, unless the session has had that one or is held out."""
        session_id, request = checked_session_id(session_id), _request(task_type, prompt, tools, host, project)
        deadline = Deadline(self.deadline)
        if (catalogue := self._catalogue(reader_key(user), deadline)) is None:
            return Briefing(reason="unavailable")
        if withheld := self._withheld(session_id, catalogue.view.serving, kept := self.kept.recall(session_id)):
            return Briefing(reason=withheld)
        kept = kept or Kept(Briefing(reason="empty"))
        briefing, owner, _ = catalogue.follow_up(request, [*kept.briefing.item_ids, *kept.followed], room)
        if briefing.template:
            self.kept.keep(session_id, replace(kept, followed=(*kept.followed, briefing.template.id)))
            event = HintServed(version=FORMAT_VERSION, session_id=session_id, at=time.time(), lesson_ids=())
            event = replace(event, tokens=briefing.tokens, checksum=word_hash(briefing.text))
            self._outbox.publish(replace(event, template_id=briefing.template.id, owner=owner), deadline)
        return briefing

    def settle(
        self,
        session_id: str,
        messages: Any,
        outcome: str | None = None,
        status: str | None = None,
        task_type: str | None = None,
        user: str | None = None,
        parent_id: str | None = None,
        *,
        correlation_id: str | None = None,
        host: str | None = None,
        model: str | None = None,
        usage: Usage | None = None,
        project: Project = None,
    ) -> None:
        """Publishes a session's messages, in any known format, as often as the host likes. The latest status wins.

        The status is `completed` unless it is given, or the messages show a fault or an interruption.
        Raises TranscriptError for an unknown format or input past a limit.
        """
        if not isinstance(usage, Usage | None):
            raise TypeError("usage must be a warmstart.Usage(input_tokens, output_tokens)")
        given = {
            "session_id": checked_session_id(session_id),
            "outcome": outcome,
            "status": status,
            "task_type": checked_task_type(task_type),
            "user": None if user is None else str(user),
            "parent_id": checked_session_id(parent_id) if parent_id else None,
            "correlation_id": None if correlation_id is None else str(correlation_id),
            "host": host,
            "model": model,
            "usage": usage,
            "project": project and os.fspath(project),
        }
        from warmstart.formats import read_messages  # slow to import, and a briefing needs none of it
        from warmstart.transcript import Transcript

        transcript = messages if isinstance(messages, Transcript) else read_messages(messages, host)
        transcript = replace(transcript, **{k: v for k, v in given.items() if v is not None})
        self._outbox.settle(transcript, Deadline(self.deadline))

    def report(self, session_id: str, outcome: str | bool = "success") -> None:
        """Tells a session's outcome, before or after it settles."""
        event = OutcomeReported(
            version=FORMAT_VERSION,
            session_id=checked_session_id(session_id),
            at=time.time(),
            outcome=checked_outcome(outcome),
        )
        self._outbox.publish(event, Deadline(self.deadline))

    def top(
        self, task_type: str | None = None, prompt: str | None = None, *, user: str | None = None
    ) -> Template | None:
        """The best template, whether or not a briefing would carry it. With no prompt or user it takes one round trip.

        With neither argument it is the best `code` one, else the best of any type.
        """
        request, deadline = _request(task_type, prompt), Deadline(self.deadline)
        if prompt or user:
            catalogue = self._catalogue(reader_key(user), deadline)
            return catalogue.best(request)[0] if catalogue else None
        try:
            packed = self._channel.top(request.task_type, deadline)
            template = template_for(packed, request) if packed else None
        except (UnavailableError, msgspec.DecodeError) as error:
            self._outbox.warn(error)
            return None
        self._outbox.flush(deadline)
        return template

    def preview(
        self,
        task_type: str | None = None,
        prompt: str | None = None,
        tools: Iterable[Any] | None = None,
        project: Project = None,
        *,
        host: str | None = None,
        user: str | None = None,
    ) -> Briefing:
        """The best briefing for such a session. It records nothing, and is never held out or paused."""
        request, deadline = _request(task_type, prompt, tools, host, project), Deadline(self.deadline)
        if (catalogue := self._catalogue(reader_key(user), deadline)) is None:
            return Briefing(reason="unavailable")
        self._outbox.flush(deadline)
        return catalogue.choose(request).briefing

    def hint(
        self,
        tool: str,
        error_text: str,
        session_id: str | None = None,
        *,
        user: str | None = None,
        project: Project = None,
    ) -> list[Lesson]:
        """The lessons for a call that has just failed. Give the session id, so that held-out sessions get none."""
        session_id = None if session_id is None else checked_session_id(session_id)
        deadline = Deadline(self.deadline)
        if (catalogue := self._catalogue(reader_key(user), deadline)) is None:
            return []
        lessons: list[Lesson] = []
        if not self._withheld(session_id, catalogue.view.serving, self.kept.recall(session_id) if session_id else None):
            lessons = catalogue.hints(tool, str(error_text), Request(project=project_name(project)))
        if lessons and session_id:
            ids = tuple(lesson.id for lesson in lessons)
            event = HintServed(version=FORMAT_VERSION, session_id=session_id, at=time.time(), lesson_ids=ids)
            text = hint_text(lessons)
            self._outbox.publish(replace(event, tokens=estimate_tokens(text), checksum=word_hash(text)), deadline)
        else:
            self._outbox.flush(deadline)
        return lessons

    def catalogue(self, user: str | None = None) -> Catalogue | None:
        """All that this user may be told, or None if the server does not answer."""
        return self._catalogue(reader_key(user), Deadline(self.deadline))

    def flush(self, seconds: float = 5.0) -> bool:
        """Sends what is in the spool, and returns whether all went. Call it before a machine goes away.

        Not all did if an event is still waiting, has been set aside since this client was made, or was dropped since
        the last flush.
        """
        with suppress(UnavailableError):
            self._outbox.drain(seconds)
        spool, dropped_before, self._dropped_at_flush = self._outbox.spool, self._dropped_at_flush, self.dropped
        return not spool and spool.refusals() <= self._earlier_refusals and self.dropped == dropped_before

    @property
    def dropped(self) -> int:
        """How many events this client could neither send nor spool."""
        return self._outbox.spool.dropped

    def close(self) -> None:
        """Closes idle connections. The client can still be used."""
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _catalogue(self, reader: str | None, deadline: Deadline) -> Catalogue | None:
        """The current views, each fetched only when its tag has changed."""
        known = self._shared, self._own.get(reader) or _NO_VIEW
        try:
            views = self._channel.views(reader, (known[0].tag, known[1].tag), deadline)
            self._shared, own = map(_brought_up_to_date, known, views)
        except (UnavailableError, msgspec.DecodeError, zstandard.ZstdError) as error:
            self._outbox.warn(error)
            return None
        if own is not known[1]:
            self._own.put(reader, own)
        return Catalogue(self._shared, own if own.tag else None)

    def _still_standing(self, kept: Briefing, reader: str | None, deadline: Deadline) -> Briefing:
        """A kept briefing, less what an operator has stopped since: its session id may be in use again."""
        if kept.reason != "served":
            return kept
        # In an outage, what was last heard stands.
        catalogue = self._catalogue(reader, deadline) or Catalogue(self._shared)
        return Briefing(reason="paused") if catalogue.view.serving.paused else kept.without(catalogue.withdrawn)

    def _share(self, serving: Serving) -> float:
        return serving.holdout if self._holdout is None else self._holdout

    def _withheld(self, session_id: str | None, serving: Serving, kept: Kept | None = None) -> Reason | None:
        """Why the session is told nothing, if so. One that is running stays in the arm that it started in."""
        if serving.paused or serving.shadow:
            return "paused" if serving.paused else "holdout"
        if kept is not None:
            return None if kept.briefing.reason in ("served", "empty") else kept.briefing.reason
        return "holdout" if session_id and session_fraction("holdout", session_id) < self._share(serving) else None


def _brought_up_to_date(known: Shelf, packed: PackedView) -> Shelf:
    if packed.tag == known.tag:
        return known
    return Shelf(unpack(packed.body, View), packed.tag) if packed.body else _NO_VIEW


def _request(
    task_type: str | None,
    prompt: str | None,
    tools: Iterable[Any] | None = None,
    host: str | None = None,
    project: Project = None,
) -> Request:
    if not isinstance(prompt, str | None):
        raise TypeError(f"the prompt must be text, not {type(prompt).__name__}")
    return Request(checked_task_type(task_type), prompt, tool_names(tools), host_name(host), project_name(project))
