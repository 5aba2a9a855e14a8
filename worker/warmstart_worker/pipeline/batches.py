"""Works through delivered entries, and isolates those that fail, crash or hang their worker."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from redis import RedisError
from rq.timeouts import JobTimeoutException

from warmstart_schemas.wire import InvalidEventError, decode_event
from warmstart_worker.errors import BrokenWorkerError, describe
from warmstart_worker.index.attempts import Attempts
from warmstart_worker.index.dead_letters import bury
from warmstart_worker.index.delayed_entries import park, resting
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.stores import ArchiveError
from warmstart_worker.index.streams import Entry, order
from warmstart_worker.logs import log
from warmstart_worker.pipeline.ingest import ingest
from warmstart_worker.pipeline.long_session_delay import end_of_rest
from warmstart_worker.pipeline.miner_check import check_miner

BATCH_ENTRIES = 128  # RQ takes some milliseconds over each job
MOST_ATTEMPTS = 5
# Past this many with no session mined in between, the fault is more likely ours than the entries'.
MOST_BURIED_IN_A_ROW = 10


def index_batch(space: Namespace, entry_ids: Sequence[str]) -> None:
    """Indexes consecutive entries on their first delivery."""
    wanted = set(entry_ids)
    entries = [entry for entry in space.events.span(entry_ids[0], entry_ids[-1]) if entry.id in wanted]
    space.events.acknowledge(list(wanted.difference(entry.id for entry in entries)))
    _index_together(space, [entry.id for entry in entries], entries, resting(space))


def index_parked(space: Namespace, entry_ids: Sequence[str]) -> None:
    """Indexes entries that have waited for their sessions, of which there can be thousands."""
    ids = sorted(entry_ids, key=order)
    pages = (ids[start : start + BATCH_ENTRIES] for start in range(0, len(ids), BATCH_ENTRIES))
    _index_together(space, ids, (entry for page in pages for entry in space.events.fetch(page)), {})


def index_entries(space: Namespace, entries: Sequence[Entry]) -> None:
    _index_together(space, [entry.id for entry in entries], entries, {})


def _index_together(
    space: Namespace, entry_ids: Sequence[str], entries: Iterable[Entry], rests: Mapping[str, float]
) -> None:
    try:
        due = ingest(Sessions(space), entries, rests)
    except (RedisError, JobTimeoutException):
        raise  # the entries stay pending, and come back one by one
    except Exception as error:  # noqa: BLE001 - one entry's fault must not be its batch-mates'
        log.warning("batch.failed", entries=len(entry_ids), cause=describe(error))
        index_one_by_one(space, entry_ids)
    else:
        park(space, due)
        if indexed := len(entry_ids) - len(due):
            log.info("batch.indexed", entries=indexed)


def index_one_by_one(space: Namespace, entry_ids: Sequence[str], *, may_park: bool = False) -> None:
    """Indexes entries that have been tried before. Those with the fewest attempts go first, ahead of the culprit."""
    attempts, waiting_for_archive = Attempts(space), None
    for tried, _, entry_id in sorted(zip(attempts.of(entry_ids), map(order, entry_ids), entry_ids, strict=True)):
        if not space.events.pending(1, first=entry_id, last=entry_id):
            continue
        try:
            if not (found := space.events.fetch([entry_id])):
                space.events.acknowledge([entry_id])
                attempts.clear(entry_id)
            elif may_park and not tried and _parks(space, found[0]):
                attempts.add(entry_id, +1)  # it is parked only once, in case it is the culprit
            else:
                _index_alone(space, found[0])
        except ArchiveError as error:
            waiting_for_archive = error  # most sessions have nothing there, and can go ahead
    if waiting_for_archive:
        raise waiting_for_archive


def _parks(space: Namespace, entry: Entry) -> bool:
    """Its attempt has not been counted yet, so it is decoded only if some session is resting."""
    with suppress(InvalidEventError):
        if (rests := resting(space)) and (end := end_of_rest(rests, decode_event(entry.fields))):
            park(space, {entry.id: end})
            return True
    return False


def _index_alone(space: Namespace, entry: Entry) -> None:
    attempts, cause = Attempts(space), "it crashed or hung its worker"
    # Counted first, since an entry that kills its worker leaves no other trace.
    while attempts.add(entry.id, +1) <= MOST_ATTEMPTS:
        try:
            ingest(Sessions(space), [entry])
        except JobTimeoutException:
            raise
        except (RedisError, ArchiveError):
            attempts.add(entry.id, -1)
            raise
        except Exception as error:  # noqa: BLE001 - becomes the dead letter's cause
            cause = describe(error)
            try:
                check_miner()
            except BrokenWorkerError:
                attempts.add(entry.id, -1)
                raise
        else:
            return

    if space.state().buried_in_a_row >= MOST_BURIED_IN_A_ROW:
        # It stays pending and gets one more attempt with each lease, which a mended deploy will pass.
        attempts.set(entry.id, MOST_ATTEMPTS - 1)
        space.set_state(held_because=f"every session is failing, so entries are being held back: {cause}")
        log.error("entry.held", entry=entry.id, cause=cause)
        return
    space.count_buried()
    letter = bury(space, entry, cause, attempts=MOST_ATTEMPTS)
    log.error("entry.buried", entry=entry.id, session=letter.session_id, cause=cause)
