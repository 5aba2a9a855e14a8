"""Lets a command wait for the backlog, and work it off itself when no worker does."""

import math
import time
from collections.abc import Callable

from warmstart_worker.errors import RefusedError
from warmstart_worker.index.delayed_entries import unpark
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.stores import ArchiveError
from warmstart_worker.index.streams import Stream, order
from warmstart_worker.index.subagents import count_subagents, has_reminders
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.logs import log
from warmstart_worker.pipeline.archiving import archive_in_passing
from warmstart_worker.pipeline.batches import BATCH_ENTRIES, index_entries, index_one_by_one, index_parked
from warmstart_worker.pipeline.decisions import apply_decisions
from warmstart_worker.pipeline.refresh import OWN_VIEWS_SECONDS, refresh

# Workers that make no headway for this long get help. A commit is safe to repeat, so helping can do no harm.
_PATIENCE_SECONDS = 2.0


def has_workers(space: Namespace) -> bool:
    roles = WholeServer(space.server).roles()
    return bool(roles["dispatch"] and roles["work"])


def catch_up(space: Namespace, on_progress: Callable[[], None] | None = None) -> None:
    """Returns once everything published before the call is indexed, scored and being served."""
    space.open()
    apply_all_decisions(space)
    # Twice, because an entry that held a secret is replaced by a copy at the end of the stream.
    for _ in range(2):
        if target := space.events.last_id():
            _finish_up_to(space, target, on_progress)
    take_effect(space)
    if not has_workers(space):
        archive_in_passing(space)


def take_effect(space: Namespace, *, in_every_view: bool = True) -> None:
    """Returns once every control event so far has been carried out and shows in the views.

    Unless it must show `in_every_view`, the own views that a moment is not enough for are left to any workers.
    """
    apply_all_decisions(space)
    recount_and_refresh(space, own_seconds=math.inf if in_every_view or not has_workers(space) else OWN_VIEWS_SECONDS)
    apply_all_decisions(space)  # the refresh may have paused serving
    if space.is_stale() and not has_workers(space):
        recount_and_refresh(space)


def recount_and_refresh(
    space: Namespace,
    now: float | None = None,
    own_seconds: float = math.inf,
    on_progress: Callable[[], None] = lambda: None,
) -> None:
    """In that order, because a refresh pauses serving on what `lift` says."""
    try:
        count_subagents(space)
    except ArchiveError as error:  # the reminders stay, and the view need not wait for them
        log.error("archive.failed", cause=str(error))
    refresh(space, now, own_seconds, on_progress)
    if has_reminders(space):
        space.mark_stale()  # which asks for another turn


def apply_all_decisions(space: Namespace) -> None:
    space.control.ensure_group()
    while ids := space.control.pending(1000) or [entry.id for entry in space.control.take_new(1000)]:
        apply_decisions(space, ids)


def _finish_up_to(space: Namespace, target: str, on_progress: Callable[[], None] | None) -> None:
    helping, waiting_on, since = not has_workers(space), None, time.monotonic()
    while oldest := _unfinished_up_to(space.events, target):
        if oldest != waiting_on:
            waiting_on, since = oldest, time.monotonic()
        if parked := unpark(space, early=True):
            index_parked(space, parked)
        elif helping := helping or time.monotonic() - since > _PATIENCE_SECONDS:
            _work_off_some(space, target)
        else:
            time.sleep(0.05)
        if on_progress:
            on_progress()


def _unfinished_up_to(stream: Stream, target: str) -> str | None:
    oldest = stream.oldest_unfinished()
    return oldest if oldest and order(oldest) <= order(target) else None


def _work_off_some(space: Namespace, target: str) -> None:
    unread = space.events.next_id(space.events.progress().delivered)
    if unread and order(unread) <= order(target):
        index_entries(space, space.events.take_new(BATCH_ENTRIES))
    elif pending := space.events.pending(BATCH_ENTRIES, last=target):
        index_one_by_one(space, pending)
        if (cause := space.state().held_because) and space.events.pending(BATCH_ENTRIES, last=target) == pending:
            raise RefusedError(f"Stopped: {cause}. Nothing is lost; the entries are still in the log.")
