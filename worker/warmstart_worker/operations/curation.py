"""Curation. Each decision is an event in the control stream, and is in effect when its function returns."""

import time
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, TypedDict

import msgspec
from msgspec.structs import replace

from warmstart.choosing.prompts import packed_words
from warmstart.outgoing import scrub_id
from warmstart_schemas import control
from warmstart_schemas.hashing import item_id as new_id
from warmstart_schemas.hashing import owner_key, session_key
from warmstart_schemas.items import NOTE, SLOT, TEMPLATE, Fact, Learnt, Lesson, Template
from warmstart_schemas.keys import NAMESPACES
from warmstart_schemas.limits import MAX_TEMPLATE_STEPS
from warmstart_schemas.terms import FORMAT_VERSION, Version
from warmstart_schemas.thresholds import QUORUM
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sampling import read_own_samples, read_sample
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.views import items_of, read_cues, read_items, some_owners, take_down_stale_views
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.kinds.template.kept import words_of
from warmstart_worker.pipeline.catch_up import catch_up, take_effect
from warmstart_worker.teaching import fit_to_serve
from warmstart_worker.voting.policy import Policy, wording_of
from warmstart_worker.voting.sample import Sample
from warmstart_worker.voting.view import view_of
from warmstart_worker.wording import command_in

_SHORTEST_PREFIX = 4
_USERS_MINED = 20  # for the words of a deleted item that was somebody's own
_LONGEST_NAME, _LONGEST_DESCRIPTION = 100, 500

Reference = str | Learnt
"""What `find_item` takes. An item that has just been read spares a search among every user's own."""


class Stamp(TypedDict):
    version: Version
    at: float


class Deleted(NamedTuple):
    """A deleted item. Its kind and text are empty if no sessions that support it were found."""

    id: str
    kind: str
    text: str


def stamp() -> Stamp:
    return {"version": FORMAT_VERSION, "at": time.time()}


def require(space: Namespace) -> None:
    """Refuses a namespace that nothing was ever sent to, since its name is more likely a slip than a plan."""
    if not (space.server.sismember(NAMESPACES, space.name) or space.exists()):
        others = ", ".join(WholeServer(space.server).namespaces()[:20])
        raise RefusedError(
            f"There is no namespace {space.name}. " + (f"These exist: {others}." if others else "None exists yet.")
        )


def kind_of(item: Learnt) -> str:
    return item.kind if isinstance(item, Fact) else "lesson" if isinstance(item, Lesson) else "template"


def summary_of(item: Learnt) -> str:
    """Enough to recognise it, on one line."""
    if isinstance(item, Template):
        return f"{item.name}: " + " \u2192 ".join(step.label.partition("\n")[0] for step in item.steps)
    words = item.advice if isinstance(item, Lesson) else item.text
    return f'{item.tool} (error: "{item.error}"): {words}' if item.error else words


def templates_of(space: Namespace) -> list[Template]:
    """Best first."""
    return items_of(space, Template)


def items_for(space: Namespace, user: str) -> list[Learnt]:
    """The shared items, and this user's own if one is named."""
    return read_items(space, owners=[owner_key(user)] if user else [])


def find_item(space: Namespace, reference: Reference) -> Learnt:
    """An item by its id, the start of its id, or a template's name."""
    if not isinstance(reference, str):
        return reference
    require(space)
    wanted = reference.strip().casefold()
    items = [item for item in items_for(space, "") if item.id == wanted] or read_items(space)
    found = (
        [item for item in items if item.id == wanted]
        or [item for item in items if isinstance(item, Template) and item.name.casefold() == wanted]
        or [item for item in items if len(wanted) >= _SHORTEST_PREFIX and item.id.startswith(wanted)]
    )
    if len({item.id for item in found}) > 1:
        raise RefusedError(f"{reference!r} could be any of {', '.join(item.id for item in found[:10])}. Give the id.")
    if not found:
        raise RefusedError(
            f"Namespace {space.name} has no template, lesson, command or note {reference!r}. "
            f"{command_in(space.name, 'list')} shows its templates; so too `lessons`, `commands` and `notes`."
        )
    return found[0]


def create(
    space: Namespace, session_id: str, name: str, description: str = "", max_calls: int = MAX_TEMPLATE_STEPS
) -> Template:
    """Makes a named template from one session's work. It outlives the log, and a pin gives it to everyone."""
    require(space)
    catch_up(space)
    digest = Sessions(space).load([key := session_key(scrub_id(session_id))])[0].digest
    if digest is None or digest.work is None:
        raise RefusedError(f"Namespace {space.name} has no settled session {session_id!r}.")
    if digest.outcome == "failure":
        raise RefusedError(f"Session {session_id!r} failed, and templates come only from sessions that did not.")
    as_its_own = Sample({key: digest}, [key], {}, [], {}, False, owner=key)
    found = [
        one for one in view_of(as_its_own, Policy(space.policy().settings), time.time()).offers if one.kind == TEMPLATE
    ]
    if not found:
        raise RefusedError(f"Session {session_id!r} has no call that did its work and is safe to serve.")
    offer, name = max(found, key=lambda one: len(str(one.body))), " ".join(name.split())
    mined = offer.body
    assert isinstance(mined, Template)
    if not 0 < len(name) <= _LONGEST_NAME or len(description) > _LONGEST_DESCRIPTION:
        raise RefusedError(
            f"A name has 1 to {_LONGEST_NAME} characters, and a description at most {_LONGEST_DESCRIPTION}."
        )
    if any(other.name.casefold() == name.casefold() and other.id != mined.id for other in templates_of(space)):
        raise RefusedError(f"Another template is already named {name!r}.")
    template = replace(
        mined, name=name, description=" ".join(description.split()) or mined.description, steps=mined.steps[:max_calls]
    )
    cues = tuple(packed_words(cue.words) for cue in offer.cues)
    _decide(space, control.TemplateKept(**stamp(), template=template, cues=cues, is_named=True))
    return next(one for one in templates_of(space) if one.id == template.id)


def add_note(space: Namespace, text: str, tool: str | None = None, error: str | None = None) -> Learnt:
    """Writes a note for every briefing or, given a tool and an error, a hint. It creates the namespace if need be."""
    text, tool = _written(space, text, "note"), (tool or "").strip()
    error = _written(space, error, "error") if error and error.strip() else ""
    if bool(tool) != bool(error):
        raise RefusedError("A hint needs both its tool and its error. Give neither for a note in every briefing.")
    if error and not SLOT.sub("", error).strip():
        raise RefusedError("The error needs some words besides its slots, or it would match every result.")
    for note in items_for(space, ""):
        if isinstance(note, Fact) and (note.kind, note.text, note.tool, note.error) == (NOTE, text, tool, error):
            return note
    # The count keeps it apart from an earlier note that began with these words, and was reworded or deleted.
    note_id = new_id(NOTE, text, tool, error, str(len(space.policy().notes)))
    event = _checked(control.NoteAdded(**stamp(), item_id=note_id, text=text, tool=tool, error=error))
    space.open()
    _decide(space, event)
    return find_item(space, note_id)


def edit(space: Namespace, reference: Reference, text: str, seen: str | None = None) -> Learnt:
    """Replaces a lesson's advice or a note's text, which also approves a lesson. `seen` is as for `approve`."""
    item = _as_read(find_item(space, reference), seen)
    if (kind := kind_of(item)) not in ("lesson", NOTE):
        raise RefusedError(f"A {kind} is served as it ran, so it cannot be reworded. Delete it, and add a note.")
    return _decide_on(space, item, control.ItemEdited(**stamp(), item_id=item.id, text=_written(space, text, "text")))


def restore_wording(space: Namespace, reference: Reference) -> Learnt:
    item = find_item(space, reference)
    if not (isinstance(item, Lesson) and item.edited):
        raise RefusedError(f"{item.id} in namespace {space.name} is not a lesson that someone has reworded.")
    return _decide_on(space, item, control.WordingRestored(**stamp(), item_id=item.id))


def approve(space: Namespace, reference: Reference, seen: str | None = None) -> Learnt:
    """Approves an item's present wording. If `seen`, the `wording_of` what was read, is another, it refuses."""
    item = find_item(space, reference)
    return _decide_on(space, item, _approval(item, seen))


def approve_all(space: Namespace, read: Sequence[tuple[Learnt, str]]) -> None:
    """Each comes with what was `seen` of it. If one is refused, none is approved."""
    _decide(space, *(_approval(item, seen) for item, seen in read))


def is_approved(policy: Policy, item: Learnt) -> bool:
    """Whether it has an approval that can be taken back. That of a reworded lesson goes with its wording."""
    return item.id not in policy.edits and (item.id, wording_of(item)) in policy.approved


def withdraw_approval(space: Namespace, reference: Reference) -> Learnt:
    if not is_approved(space.policy(), item := find_item(space, reference)):
        raise RefusedError(
            f"{item.id} in namespace {space.name} has no approval to take back. "
            "If it was reworded, restore its mined words."
        )
    return _decide_on(space, item, control.ApprovalWithdrawn(**stamp(), item_id=item.id))


def awaiting_review(space: Namespace) -> list[Learnt]:
    return [item for item in read_items(space) if item.awaiting_review]


def pin(space: Namespace, reference: Reference) -> Learnt:
    """Returns the item as it now stands. A template goes to everyone, even if it was one user's own."""
    item = find_item(space, reference)
    if isinstance(item, Template):  # in the words that were read, whatever sessions go on to do
        earlier = space.policy().kept.get(item.id)
        is_shared = earlier.is_shared if earlier else not item.user and len(item.sources) >= QUORUM
        template = replace(item, user="", awaiting_review=False, why_held="")
        cues = read_cues(space, item) or (earlier.cues if earlier else ())
        space.decide(control.TemplateKept(**stamp(), template=template, cues=cues, is_shared=is_shared))
    return _decide_on(space, item, control.ItemPinned(**stamp(), item_id=item.id, vouches=False))


def unpin(space: Namespace, reference: Reference) -> str:
    is_listed = isinstance(reference, str) and reference in space.policy().pinned
    item_id = str(reference) if is_listed else find_item(space, reference).id
    _decide(space, control.ItemUnpinned(**stamp(), item_id=item_id))
    return item_id


def delete(space: Namespace, reference: Reference) -> str:
    if isinstance(reference, str) and reference in space.policy().deleted:
        return reference
    delete_all(space, [item := find_item(space, reference)])
    return item.id


def delete_all(space: Namespace, items: Sequence[Learnt]) -> None:
    words = {item.id: words_of(item) if isinstance(item, Template) else b"" for item in items}
    space.decide(*(control.ItemDeleted(**stamp(), item_id=one, words=words[one]) for one in words))
    take_effect(space, in_every_view=False)
    take_down_stale_views(space, words)


def deleted_items(space: Namespace) -> list[Deleted]:
    """Their words are mined again for the asking. Stored with the deletion, they would outlive their sessions."""
    policy = space.policy()
    found: dict[str, Learnt] = {}
    if policy.deleted:
        as_if_pinned = replace(policy, deleted=set(), deleted_words={}, pinned=policy.pinned | policy.deleted)
        sessions, owners = Sessions(space), some_owners(space, _USERS_MINED)
        for sample in chain([read_sample(sessions, as_if_pinned)], read_own_samples(sessions, owners)):
            found = {offer.body.id: offer.body for offer in view_of(sample, as_if_pinned, time.time()).offers} | found
            if policy.deleted <= found.keys():
                break
    return [
        Deleted(one, kind_of(found[one]), summary_of(found[one])) if one in found else Deleted(one, "", "")
        for one in sorted(policy.deleted)
    ]


def restore(space: Namespace, reference: str) -> str:
    """By id or the start of one. An item that was pinned is pinned again."""
    require(space)
    deleted, wanted = sorted(space.policy().deleted), reference.strip().lower()
    found = [item_id for item_id in deleted if len(wanted) >= _SHORTEST_PREFIX and item_id.startswith(wanted)]
    if len(found) != 1:
        raise RefusedError(
            f"Give the id of a deleted item of namespace {space.name}: {', '.join(deleted) or 'there are none'}."
        )
    space.decide(control.ItemRestored(**stamp(), item_id=found[0]))
    take_effect(space, in_every_view=False)
    return found[0]


def pause(space: Namespace, cause: str) -> None:
    require(space)
    _decide(space, control.ServingPaused(**stamp(), epoch=space.policy().epoch, cause=cause))


def resume(space: Namespace) -> bool:
    """Starts a new comparison, since the old one would pause serving again at once. False if it was not paused."""
    require(space)
    if (policy := space.policy()).pause is None:
        return False
    _decide(space, control.ServingResumed(**stamp(), epoch=policy.epoch + 1))
    return True


def _written(space: Namespace, text: str, what: str) -> str:
    if len(text) > control.MAX_WRITTEN_CHARS:
        raise RefusedError(f"The {what} has {len(text):,} characters, and the limit is {control.MAX_WRITTEN_CHARS:,}.")
    if not (written := fit_to_serve(text, space.policy().settings)):
        raise RefusedError(f"The {what} is empty.")
    return written


def _as_read(item: Learnt, seen: str | None) -> Learnt:
    if seen and seen != wording_of(item):
        raise RefusedError(f"The wording of {item.id} has changed since you read it. Read it again.")
    return item


def _approval(item: Learnt, seen: str | None) -> control.ItemApproved:
    return control.ItemApproved(**stamp(), item_id=item.id, wording=wording_of(_as_read(item, seen)))


def _decide_on(space: Namespace, item: Learnt, *events: control.ControlEvent) -> Learnt:
    _decide(space, *events)
    return next((one for one in items_for(space, item.user) if one.id == item.id), item)


def _decide(space: Namespace, *events: control.ControlEvent) -> None:
    space.decide(*map(_checked, events))
    take_effect(space)


def _checked(event: control.ControlEvent) -> control.ControlEvent:
    try:
        msgspec.json.decode(msgspec.json.encode(event), type=type(event))  # limits are checked only when decoding
    except (msgspec.ValidationError, UnicodeError) as error:
        raise RefusedError(str(error).replace("$.", "")) from None
    return event
