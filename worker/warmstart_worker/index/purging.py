"""Gets the bytes of erased entries out of the server's memory and files. XDEL only marks an entry as deleted."""

import time
from collections.abc import Callable
from contextlib import suppress

from redis import ResponseError

from warmstart.home import server_folder
from warmstart_schemas.keys import ARCHIVE, GROUP, NAMESPACES, STALE, Keys
from warmstart_worker.append_only import cut_tails
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.archive import is_embedded
from warmstart_worker.index.connection import Redis, Word, run_script, write_essential
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.stores import ArchiveError
from warmstart_worker.index.streams import BEGINNING
from warmstart_worker.index.whole_server import WholeServer

_COPIED_AT_ONCE = 64
_MOST_PASSES = 5
_POLL_SECONDS = 0.05
_FILES_REMAIN = (
    "Its bytes may remain in the server's own files, because the server did not run {}. Have an administrator do so, "
    "or allow it (`warmstart acl`). On a managed server, they go when the provider's snapshots and backups expire."
)


def purge(space: Namespace, on_progress: Callable[[], None]) -> None:
    """Does all that it can, then raises RefusedError if anything is left. The nightly rescore then tries again."""
    space.set_state(holds_erased=0)
    left = []
    try:
        try:
            wipe_archive(space, on_progress)
        except ArchiveError as error:
            left.append(f"Its bytes stay in the archive until a rescore can reach it. {error}")
        try:
            for stream in (space.keys.events, space.keys.control):
                _rewrite_stream(space, stream, on_progress)
        except ResponseError as error:
            left.append(f"Its bytes may remain in the server's memory until the next rescore: {error}.")
        left += _persist_afresh(space.server, on_progress)
        if left:
            raise RefusedError(" ".join(["It is erased, and is no longer served or exported.", *left]))
    except BaseException:
        space.set_state(holds_erased=1)
        raise


def wipe_archive(space: Namespace, on_progress: Callable[[], None]) -> None:
    """Takes erased events, and cold records that were erased or have come back, out of its files."""
    space.events.wipe_erased(on_progress)
    for cold in (Sessions(space).cold, Sessions(space, live=False).cold):
        cold.flush(on_progress)  # which leaves no deleted entry in the server's memory
        cold.log.wipe_erased(on_progress)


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
        keys.listings,
        keys.own_counts,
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


def unlist_archive(server: Redis) -> None:
    """Has the server do without its archive, whose files are left as they are. Digests stand for the events there."""
    every = [Keys(name) for name in WholeServer(server).namespaces()]
    logs = [log for keys in every for log in (keys, keys.index.cold, keys.staging.cold)]
    lists = [key for log in logs for key in (log.segments, log.erased, log.damaged)]
    lists += (keys.loose_segments for keys in every)
    write_essential(server, ("UNLINK", ARCHIVE), *(("UNLINK", key) for key in lists))
    for keys in every:
        server.hdel(keys.state, "archiving", "archive_error")


def rewrite_files(server: Redis, on_progress: Callable[[], None]) -> None:
    if left := _persist_afresh(server, on_progress):
        raise RefusedError(" ".join(["It is deleted.", *left]))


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


def _persist_afresh(server: Redis, on_progress: Callable[[], None]) -> list[str]:
    """Has the server write its files again. Returns what to tell the user if it would not."""

    def when_idle() -> dict[str, object]:
        while (now := server.info("persistence")) and any(
            now.get(busy) for busy in ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
        ):
            on_progress()
            time.sleep(_POLL_SECONDS)
        return dict(now)

    for file in cut_tails(server_folder()) if is_embedded(server) else ():
        file.unlink()
    # A rewrite that is under way began too early. A snapshot is taken only where the server already keeps one.
    try:
        state = when_idle()
    except ResponseError:
        return [_FILES_REMAIN.format("BGREWRITEAOF and BGSAVE")]  # it does not even say which files it keeps
    has_snapshot = state.get("rdb_saves") or (state.get("rdb_last_load_keys_loaded") and not state.get("aof_enabled"))

    def succeeds(command: str, status: str) -> bool:
        with suppress(ResponseError):
            server.execute_command(command)
            return when_idle().get(status) == "ok"
        return False

    rewrites = (
        (state.get("aof_enabled"), "BGREWRITEAOF", "aof_last_bgrewrite_status"),
        (has_snapshot, "BGSAVE", "rdb_last_bgsave_status"),
    )
    refused = [command for is_kept, command, status in rewrites if is_kept and not succeeds(command, status)]
    return [_FILES_REMAIN.format(" and ".join(refused))] if refused else []
