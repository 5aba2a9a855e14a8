"""What the dashboard's buttons do. Each returns its result in words, or raises RefusedError with them."""

from warmstart_schemas.hashing import owner_key
from warmstart_schemas.items import Learnt
from warmstart_worker.errors import RefusedError
from warmstart_worker.index import dead_letters as dead
from warmstart_worker.index.views import read_items
from warmstart_worker.operations import curation, effects
from warmstart_worker.operations.curation import kind_of
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.web.banners import Banner
from warmstart_worker.web.visits import Visit
from warmstart_worker.wording import counted


def add(visit: Visit) -> Banner:
    note = curation.add_note(visit.space, visit.field("text"), visit.field("tool"), visit.field("error"))
    return _done(visit, "Added", note)


def edit(visit: Visit) -> Banner:
    return _done(visit, "Reworded", curation.edit(visit.space, visit.item, visit.field("text"), visit.field("seen")))


def restore_wording(visit: Visit) -> Banner:
    return _done(visit, "Restored the mined words of", curation.restore_wording(visit.space, visit.item))


def approve(visit: Visit) -> Banner:
    return _done(visit, "Approved", curation.approve(visit.space, visit.item, visit.field("seen")))


def withdraw(visit: Visit) -> Banner:
    return _done(visit, "Took back the approval of", curation.withdraw_approval(visit.space, visit.item))


def approve_ticked(visit: Visit) -> Banner:
    curation.approve_all(visit.space, ticked := _ticked(visit))
    return Banner(f"Approved {counted(len(ticked), 'item')} in namespace {visit.namespace}. Agents can now get them.")


def delete_ticked(visit: Visit) -> Banner:
    curation.delete_all(visit.space, ticked := [item for item, _ in _ticked(visit)])
    words = f"Refused {counted(len(ticked), 'item')} in namespace {visit.namespace}. The Deleted tab can restore them."
    return Banner(words, link=f"/ns/{visit.namespace}/deleted")


def pin(visit: Visit) -> Banner:
    return _done(visit, "Pinned", curation.pin(visit.space, visit.item))


def unpin(visit: Visit) -> Banner:
    item_id = curation.unpin(visit.space, visit.item)
    try:
        return _done(visit, "Unpinned", visit.find(item_id, visit.item.user))
    except RefusedError:
        return Banner(f"Unpinned the {kind_of(visit.item)} in namespace {visit.namespace}. No agent gets it any more.")


def delete(visit: Visit) -> Banner:
    item_id = curation.delete(visit.space, visit.item)
    words = f"Deleted the {kind_of(visit.item)} from namespace {visit.namespace}. No agent gets it any more."
    return Banner(
        f"{words} The Deleted tab can restore it.", link=f"/ns/{visit.namespace}/deleted?item={item_id}#item-{item_id}"
    )


def restore(visit: Visit) -> Banner:
    if visit.field("item") not in visit.space.policy().deleted:
        raise RefusedError(f"That item is no longer deleted in namespace {visit.namespace}.")
    curation.restore(visit.space, visit.field("item"))
    try:
        item = visit.item
    except RefusedError:
        return Banner(f"Restored in namespace {visit.namespace}. It is listed once enough sessions support it.")
    return _done(visit, "Restored", item)


def resume(visit: Visit) -> Banner:
    if not curation.resume(visit.space):
        raise RefusedError(f"Serving is not paused in namespace {visit.namespace}.")
    return Banner(f"Serving has resumed in namespace {visit.namespace}, and the comparison counts from now.")


def retry(visit: Visit) -> Banner:
    space, letters = visit.space, visit.letters
    # Seeing them through would mean working off the whole backlog first, which is no job for a web request.
    queued_behind = space.events.oldest_unfinished() is not None
    if not (retried := dead.retry(space, letters)):
        raise RefusedError(f"Someone else has just retried or dropped that in namespace {visit.namespace}.")
    which = f"{counted(len(retried), 'dead letter')} in namespace {visit.namespace}"
    if queued_behind:
        return Banner(f"Put {which} back at the end of the backlog.")
    catch_up(space)
    if again := dead.failed_again(space, retried):
        return Banner(f"Retried {which}, and {len(again):,} failed again.", "warn")
    return Banner(f"Retried {which}: processed this time.")


def drop(visit: Visit) -> Banner:
    dropped = dead.drop(visit.space, visit.letters)
    return Banner(f"Dropped {counted(dropped, 'dead letter')} from namespace {visit.namespace}.")


def _ticked(visit: Visit) -> list[tuple[Learnt, str]]:
    """Each box is named `tick-ID`, and holds the wording that was read and the item's user."""
    boxes = {name[5:]: value.partition(" ") for name, value in visit.fields.items() if name.startswith("tick-")}
    if not boxes:
        raise RefusedError(f"Nothing was ticked in namespace {visit.namespace}.")
    owners = sorted({owner_key(user) for _, _, user in boxes.values() if user})
    items = {item.id: item for item in read_items(visit.space, owners=owners)}
    return [(items.get(one) or visit.find(one, user), seen) for one, (seen, _, user) in boxes.items()]


def _done(visit: Visit, verb: str, item: Learnt) -> Banner:
    """Says who now gets the item, and warns of whatever stands in the way."""
    caveats = effects.caveats(visit.space, item, visit.field("text"))
    words = " ".join([f"{verb} the {kind_of(item)} in namespace {visit.namespace}.", effects.who_gets(item), *caveats])
    return Banner(words, "warn" if caveats else "good", visit.link(item), (item.id, item.user))
