"""Mines the whole log again beside the live index, then switches over."""

from contextlib import suppress

import msgspec
import zstandard

from warmstart_schemas.digests import SessionRecord
from warmstart_schemas.wire import unpack
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.archive_check import damage_in
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.stores import ArchiveError
from warmstart_worker.index.streams import BEGINNING, order
from warmstart_worker.pipeline.carrying_over import carry_over_curation
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.pipeline.cooling import move_cold
from warmstart_worker.pipeline.damaged_files import keep_unreadable
from warmstart_worker.pipeline.ingest import Update, ingest, update_sessions
from warmstart_worker.pipeline.maintenance import Maintenance, maintenance
from warmstart_worker.pipeline.refresh import refresh

_CLOSE_ENOUGH = 64  # entries left for the workers to redo after the switch
_MOST_PASSES = 5


def rebuild(space: Namespace, turn: Maintenance, now: float | None = None, *, without_damaged: bool = False) -> None:
    """Agents are served and sessions committed throughout. If it stops early, the live index is untouched."""
    staging = Sessions(space, live=False)
    space.open()
    staging.clear()
    try:
        _carry_over_digests(staging, turn)
        if not without_damaged and Sessions(space).cold.log.damaged():
            raise ArchiveError(
                f"{damage_in(space)} Nothing was changed. Restore them, or add --without-damaged to give up the "
                "sessions whose digests were there and whose events have expired."
            )
        complete = BEGINNING
        for _ in range(_MOST_PASSES):
            complete, replayed = _replay(staging, complete, turn)
            if replayed < _CLOSE_ENOUGH:
                break
        keep_unreadable(staging, turn)
        carry_over_curation(staging)
    except BaseException:
        if turn.lease.is_held():
            staging.clear()
        raise
    # Entries that were never delivered are delivered all the same, so that the invalid ones become dead letters.
    resume_after = min(complete, space.events.progress().delivered, key=order)
    if not staging.go_live(resume_after, turn.lease):
        raise RefusedError("Another rescore or rebuild took over while this one was stalled. Nothing was changed.")
    space.events.delete_loose_files()  # the cold records of the index that was replaced
    catch_up(space)
    if now is not None:
        refresh(space, now)


def upgrade(space: Namespace) -> None:
    """Brings an index that an earlier release wrote up to today's format. If it stops early, nothing has changed."""
    if space.is_outdated():
        with maintenance(space) as turn:
            if space.is_outdated():
                rebuild(space, turn)


def _carry_over_digests(staging: Sessions, turn: Maintenance) -> None:
    """Sessions that have lost events to the retention are known only by their digests."""
    first_logged = staging.space.events.first_id()
    for page in Sessions(staging.space).packed_pages():
        updates = {}
        for key, packed in page.items():
            with suppress(msgspec.DecodeError, zstandard.ZstdError):  # a damaged record is rebuilt from the log
                if outlives_log(record := unpack(packed, SessionRecord), first_logged):
                    updates[key] = Update(adopted=record.digest)
        update_sessions(staging, updates)
        move_cold(staging, turn)
        turn.keep()


def outlives_log(record: SessionRecord, first_logged: str | None) -> bool:
    return record.partial or first_logged is None or order(record.entries[0]) < order(first_logged)


def _replay(staging: Sessions, after: str, turn: Maintenance) -> tuple[str, int]:
    """Replays up to the log's present end. Returns the last id and the number of entries."""
    replayed = 0
    for page in staging.space.events.pages(after, staging.space.events.last_id() or after):
        ingest(staging, page)
        move_cold(staging, turn)
        after, replayed = page[-1].id, replayed + len(page)
        turn.keep()
    return after, replayed
