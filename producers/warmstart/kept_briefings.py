"""Keeps each session's briefing, so that it is the same bytes on every call, from any process on this machine."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from warmstart.briefing import Briefing
from warmstart.files import write_whole
from warmstart.hosts.quiet_calls import drop_all_errors
from warmstart.recent import Recent
from warmstart.transport.spool import SAVED_VIEW, file_names, namespace_folders
from warmstart_schemas.hashing import owner_key, session_key
from warmstart_schemas.limits import DAY
from warmstart_schemas.text import well_formed

_IN_PROCESS = 2000
# Files are spread over 256 folders, so that tidying one takes little time. About 50,000 are kept in all.
_PER_FOLDER = 200
_DAYS_KEPT = 30


class Kept(msgspec.Struct, frozen=True):
    """What one session was given."""

    briefing: Briefing
    user_key: str | None = None
    """Whose own items the briefing may hold. Nobody else is given it, whatever session id they name."""
    followed: tuple[str, ...] = ()
    """The ids of the templates that its later requests were given."""

    def is_for(self, user: str | None) -> bool:
        return self.user_key is None or self.user_key == reader_key(user)


def reader_key(user: object) -> str | None:
    return None if user is None or user == "" else owner_key(well_formed(str(user)))


def _decoded(packed: bytes) -> Kept:
    with suppress(msgspec.ValidationError):
        return msgspec.msgpack.decode(packed, type=Kept)
    # 0.1.0 and 0.2.0 kept the briefing alone, and worded its lines as they showed it. 0.1.0 kept session ids with it.
    old = msgspec.msgpack.decode(packed, type=Briefing)
    lessons = [replace(one, sources=[], brief=one.brief or f"{one.error}: {one.advice}") for one in old.lessons]
    facts = [
        replace(one, brief=f"`{one.text}`", heading="Works here")
        if one.kind == "command"
        else replace(one, brief=one.text)
        for one in old.facts
    ]
    if template := old.template:
        steps = [replace(step, label=step.label or step.tool) for step in template.steps]
        template = replace(template, sources=[], steps=steps, heading="What worked:")
    return Kept(replace(old, template=template, lessons=lessons, facts=facts))


class KeptBriefings:
    """The briefings of the latest sessions. If the disk cannot be written, it still serves this process."""

    def __init__(self, folder: Path) -> None:
        self._namespace, self._folder = folder.name, folder / "briefings"
        # Nothing else is held in memory, where a `forget` by another process could not reach it.
        self._unwritten = Recent[str, Kept](_IN_PROCESS)
        self._next_sweep = 0.0

    def recall(self, session_id: str) -> Kept | None:
        if unwritten := self._unwritten.get(key := session_key(session_id)):
            return unwritten
        try:
            with open(self._file(key), "rb") as file:  # noqa: PTH123
                return _decoded(file.read())
        except (OSError, msgspec.DecodeError):
            return None

    def keep(self, session_id: str, kept: Kept) -> None:
        key = session_key(session_id)
        try:
            write_whole(self._file(key), msgspec.msgpack.encode(kept))
        except OSError:
            self._unwritten.put(key, kept)
            return
        self._unwritten.drop(key)
        with suppress(OSError):
            if key.endswith("0") and len(names := file_names(folder := self._folder / key[:2])) > _PER_FOLDER:
                by_age = sorted((folder / name for name in names), key=lambda old: old.stat().st_mtime)
                for old in by_age[:-_PER_FOLDER]:
                    old.unlink()
            self._expire(time.time())

    def erase(self, is_affected: Callable[[str, Briefing], bool], user: str | None = None) -> None:
        """Deletes this user's briefings, those that `is_affected` picks by session key and content, and all caches.

        It covers the namespace under every address, since one server may be reached both directly and over HTTP.
        """
        drop_all_errors()
        for folder in namespace_folders(self._namespace):
            (folder / SAVED_VIEW).unlink(missing_ok=True)
            for file in folder.glob("briefings/*/*"):
                with suppress(msgspec.DecodeError, FileNotFoundError):
                    kept = _decoded(packed := file.read_bytes())
                    # An older release's file holds more than is read from it, such as the ids of other sessions.
                    is_understood = msgspec.msgpack.encode(kept) == packed
                    is_theirs = user and kept.user_key == reader_key(user)
                    if is_understood and not is_theirs and not is_affected(file.name, kept.briefing):
                        continue
                file.unlink(missing_ok=True)

    def _expire(self, now: float) -> None:
        """Once a day. A briefing may hold a user's own work, which the server does not keep for ever either."""
        if now < self._next_sweep:
            return
        self._next_sweep, swept = now + DAY, self._folder / ".swept"
        if not swept.exists() or swept.stat().st_mtime < now - DAY:
            swept.touch()
            for file in self._folder.glob("*/*"):
                if file.stat().st_mtime < now - _DAYS_KEPT * DAY:
                    file.unlink()

    def _file(self, key: str) -> str:
        """Not a Path, which takes longer to make than the file takes to look for."""
        return f"{self._folder}/{key[:2]}/{key}"
