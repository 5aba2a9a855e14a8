"""Gets the bytes of erased entries out of the server's memory and files. XDEL only marks an entry as deleted."""

import time
from collections.abc import Callable

from redis import ResponseError

from warmstart.home import server_folder
from warmstart_schemas.keys import ARCHIVE, GROUP, NAMESPACES, STALE, Keys
from warmstart_worker.append_only import cut_tails
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.archive import is_embedded
from warmstart_worker.index.connection import Redis, Word, run_script, write_essential
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.stores import ArchiveError
from warmstart_worker.index.streams import BEGINNING
from warmstart_worker.index.whole_server import WholeServer

_COPIED_AT_ONCE = 64
_MOST_PASSES = 5
_POLL_SECONDS = 0.05


def purge(space: Namespace, on_progress: Callable[[], None]) -> None:
    """Raises RefusedError, naming what is left to do, if the server will not. The nightly rescore then tries again."""
    space.set_state(holds_erased=0)
    try:
        for stream in (space.keys.events, space.keys.control):
            _rewrite_stream(space, stream, on_progress)
        _persist_afresh(space.server, on_progress)
        space.events.wipe_erased(on_progress)
    except BaseException as error:
        space.set_state(holds_erased=1)
        if isinstance(error, ResponseError):
            raise RefusedError(
                f"Nothing erased is served or exported, but its bytes may remain in the server's files: {error}. "
                "Have an administrator run BGREWRITEAOF and BGSAVE, or allow them (`warmstart acl`) and forget again."
            ) from None
        if isinstance(error, ArchiveError):
            raise ArchiveError(
                f"Nothing erased is served or exported, but its bytes stay in the archive until a rescore. {error}"
            ) from None
        raise


def delete_namespace(space: Namespace, on_progress: Callable[[], None]) -> int:
    """Deletes every key but the caller's maintenance lease, and returns how many sessions there were."""
    server, keys = space.server, space.keys
    sessions = int(server.hget(keys.index.totals, "sessions") or 0)
    # In one step, so that no dispatcher finds half of it and opens it again, and no job in hand can commit to it.
    at_once = (
        keys.events,
        keys.control,
        keys.state,
        keys.view,
        keys.segments,
        *map(keys.fresh_copy, (keys.events, keys.control)),
    )
    unlisted = (("SREM", listing, space.name) for listing in (NAMESPACES, STALE))
    write_essential(server, *(("UNLINK", key) for key in (*at_once, *keys.index.all())), *unlisted)
    cursor, spared = None, {*at_once[:2], keys.lease("maintenance")}  # the streams, if they are back, are new ones
    while cursor != 0:
        cursor, found = server.scan(cursor or 0, match=keys.pattern, count=2000)
        if left := [key for key in found if key.decode(errors="replace") not in spared]:
            server.unlink(*left)
        on_progress()
    return sessions


def abandon_archive(server: Redis) -> None:
    """Has the server do without its archive, whose files are left as they are. Digests stand for the events there."""
    every = [Keys(name) for name in WholeServer(server).namespaces()]
    lists = (key for keys in every for key in (keys.segments, keys.loose_segments, keys.erased))
    write_essential(server, ("UNLINK", ARCHIVE), *(("UNLINK", key) for key in lists))
    for keys in every:
        server.hdel(keys.state, "archiving", "archive_error")


def rewrite_files(server: Redis, on_progress: Callable[[], None]) -> None:
    try:
        _persist_afresh(server, on_progress)
    except ResponseError as error:
        raise RefusedError(
            f"It is deleted, but its bytes may remain in the server's files: {error}. "
            "Have an administrator run BGREWRITEAOF and BGSAVE."
        ) from None


def _rewrite_stream(space: Namespace, stream: str, on_progress: Callable[[], None]) -> None:
    """For a moment, the server holds the stream twice."""
    copy = space.keys.fresh_copy(stream)
    for _ in range(_MOST_PASSES if space.server.exists(stream) else 0):
        space.server.unlink(copy)
        reached = BEGINNING
        try:
            while reached not in ("done", "again"):
                step: list[Word] = [GROUP, reached, _COPIED_AT_ONCE]
                reached = run_script(space.server, "copy", [stream, copy], step, bytes).decode()
                on_progress()
        finally:
            space.server.unlink(copy)
        if reached == "done":
            return
    if space.server.exists(stream):
        raise ResponseError("the log kept changing while it was being copied")


def _persist_afresh(server: Redis, on_progress: Callable[[], None]) -> None:
    def when_idle() -> dict[str, object]:
        while (now := server.info("persistence")) and any(
            now.get(busy) for busy in ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
        ):
            on_progress()
            time.sleep(_POLL_SECONDS)
        return dict(now)

    # A rewrite that is under way began too early. A snapshot is taken only where the server already keeps one.
    state = when_idle()
    has_snapshot = state.get("rdb_saves") or (state.get("rdb_last_load_keys_loaded") and not state.get("aof_enabled"))
    for is_kept, command, status in (
        (state.get("aof_enabled"), "BGREWRITEAOF", "aof_last_bgrewrite_status"),
        (has_snapshot, "BGSAVE", "rdb_last_bgsave_status"),
    ):
        if is_kept:
            server.execute_command(command)
            if when_idle().get(status) != "ok":
                raise ResponseError(f"{command} failed")
    for file in cut_tails(server_folder()) if is_embedded(server) else ():
        file.unlink()
