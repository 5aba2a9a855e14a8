"""The nightly job. Every step is a commit of its own, so it is safe to kill and to run beside the workers."""

import time
from typing import NamedTuple

from redis import RedisError, ResponseError
from rq.timeouts import JobTimeoutException

from warmstart_schemas.digests import SessionRecord
from warmstart_schemas.limits import DAY
from warmstart_worker.errors import RefusedError, describe
from warmstart_worker.index.archive import has_archive, is_embedded, uses_archive
from warmstart_worker.index.dead_letters import dead_letters, drop
from warmstart_worker.index.meters import prune_meters
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.purging import purge, wipe_archive
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.status import seconds_unrescored
from warmstart_worker.index.stores import ArchiveError
from warmstart_worker.index.streams import id_at, order, time_of
from warmstart_worker.index.views import mark_users_stale
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.logs import log
from warmstart_worker.mining.work import miner_fingerprint
from warmstart_worker.pipeline.archiving import archive_events
from warmstart_worker.pipeline.catch_up import recount_and_refresh
from warmstart_worker.pipeline.cooling import move_cold
from warmstart_worker.pipeline.ingest import Update, update_sessions
from warmstart_worker.pipeline.maintenance import Maintenance
from warmstart_worker.pipeline.rebuild import outlives_log, rebuild
from warmstart_worker.pipeline.timing import tail_seconds

# A session that never ends would hold the log forever. Past this, its digest alone keeps its oldest calls.
_MOST_RETENTIONS = 3


class Rescored(NamedTuple):
    """What a rescore did."""

    sessions: int
    remined: int
    trimmed: int


def rescore(space: Namespace, turn: Maintenance, now: float | None = None, *, archives: bool = True) -> Rescored:
    """Mines again what older settings mined, trims the log, and publishes scores as of `now`.

    `now` does not move the retention: scoring as of another time must not destroy events.
    """
    if space.is_outdated():
        rebuild(space, turn)
    started = time.time()
    sessions, settings = Sessions(space), space.policy().settings
    fingerprint, first_logged = miner_fingerprint(settings), space.events.first_id()
    retention = settings.retention_days * DAY
    horizon = cutoff = started - retention
    remined, is_any_aged, cold_after = 0, False, space.state().cold_due_after
    for page in sessions.pages(cold_after):
        outdated = []
        for key, record in page.items():
            is_any_aged = is_any_aged or _has_old_examples(record, cutoff)
            if not (record.entries and first_logged and order(record.entries[-1]) >= order(first_logged)):
                continue
            if record.digest.work and record.digest.work.mined_with != fingerprint:
                outdated.append(key)
            if time_of(record.entries[-1]) >= cutoff:
                horizon = min(horizon, max(time_of(record.entries[0]), started - _MOST_RETENTIONS * retention))
        remined += _remine(sessions, outdated, Update(remine=True), turn)
    expired = [letter for letter in dead_letters(space) if time_of(letter.entry_id) < cutoff]
    if expired or (first_logged and time_of(first_logged) < horizon):
        _want_files_rewritten(space)
    drop(space, expired)
    trimmed = space.events.trim(id_at(horizon), turn.keep)
    if (not is_any_aged or _expire_examples(sessions, cutoff, turn)) and not sessions.cold.log.damaged():
        space.set_state(cold_due_after=min(id_at(horizon), space.events.first_id() or id_at(horizon), key=order))
    mark_users_stale(space)  # their own items fade with time too
    recount_and_refresh(space, now, on_progress=turn.keep)
    turn.keep()
    if space.state().holds_erased:
        try:
            purge(space, turn.keep)
        except RefusedError as error:
            log.error("purge.refused", cause=str(error))
    if archives and uses_archive(space.server):
        try:
            wipe_archive(space, turn.keep)  # a damaged file may have been restored from before a `forget`
            archive_events(space, turn, tail_seconds())
        except ArchiveError as error:
            log.error("archive.failed", cause=str(error))
    prune_meters(space, started)
    space.set_state(rescored_at=started, rescore_wanted=int(miner_fingerprint(space.policy().settings) != fingerprint))
    seen = int(space.server.hget(sessions.keys.totals, "sessions") or 0)
    log.info("rescore.done", sessions=seen, remined=remined, trimmed=trimmed, seconds=round(time.time() - started, 2))
    return Rescored(seen, remined, trimmed)


def rescore_in_passing(space: Namespace) -> None:
    """For a command that runs where no process does. Without it, nothing would ever expire there."""
    waited = seconds_unrescored(space, space.state())
    # The log may be empty, or hold only new events, while a dead letter waits to expire.
    if not space.state().rescored_at and (letters := dead_letters(space)):
        waited = max(waited, time.time() - time_of(letters[0].entry_id))
    if waited > DAY and not WholeServer(space.server).processes():
        try:
            with Maintenance(space) as turn:
                if turn.take():  # it gives no shared server an archive that only this user has
                    rescore(space, turn, archives=has_archive(space.server))
        except (RefusedError, ResponseError) as error:  # the command has its own work to finish
            log.error("rescore.failed", cause=describe(error))


def _has_old_examples(record: SessionRecord, cutoff: float) -> bool:
    # A digest with no senders is from before 0.3.0. Its examples are made of masked steps, which never expired.
    work = record.digest.work if record.digest.senders else None
    quotes = work and (work.examples or (work.noticed and work.noticed.corrections))
    return bool(work and quotes and min([work.at, *map(time_of, record.entries[:1])]) < cutoff)


def _expire_examples(sessions: Sessions, cutoff: float, turn: Maintenance) -> bool:
    """An example is transcript text, so it goes with its events. Not sooner, or a rebuild would bring it back.

    Returns whether it failed on none.
    """
    space, first_logged, failed = sessions.space, sessions.space.events.first_id(), 0
    for page in sessions.pages(space.state().cold_due_after):
        if keys := [k for k, one in page.items() if _has_old_examples(one, cutoff) and outlives_log(one, first_logged)]:
            _want_files_rewritten(space)
        failed += len(keys) - _remine(sessions, keys, Update(expire=True), turn)
    return not failed


def _want_files_rewritten(space: Namespace) -> None:
    """The embedded server is too quiet ever to rewrite its append-only file by itself."""
    if is_embedded(space.server):
        space.set_state(holds_erased=1)


def _remine(sessions: Sessions, keys: list[str], update: Update, turn: Maintenance) -> int:
    """A session that today's miner fails on keeps its digest, and does not stop the others."""
    try:
        update_sessions(sessions, dict.fromkeys(keys, update))
    except (RedisError, ArchiveError, JobTimeoutException):
        raise
    except Exception as error:  # noqa: BLE001
        if len(keys) > 1:
            return sum(_remine(sessions, [key], update, turn) for key in keys)
        log.error("session.not_remined", session_key=keys[0], cause=describe(error))
        return 0
    if keys:
        move_cold(sessions, turn)  # or all that were cold would end up in Redis
    turn.keep()
    return len(keys)
