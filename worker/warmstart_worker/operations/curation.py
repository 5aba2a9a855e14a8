"""Curation. Each decision is an event in the control stream, and is in effect when its function returns."""

import time
from typing import NamedTuple, TypedDict

import msgspec
from msgspec.structs import replace

from warmstart.briefing import Briefing
from warmstart.choosing.prompts import packed_words
from warmstart.outgoing import scrub_id
from warmstart_schemas import control
from warmstart_schemas.hashing import item_id as new_id
from warmstart_schemas.hashing import session_key
from warmstart_schemas.items import NOTE, SLOT, TEMPLATE, Fact, Learnt, Lesson, Template
from warmstart_schemas.keys import NAMESPACES
from warmstart_schemas.limits import MAX_TEMPLATE_STEPS
from warmstart_schemas.terms import FORMAT_VERSION, Version
from warmstart_schemas.thresholds import QUORUM
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sampling import read_sample
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.status import exists
from warmstart_worker.index.views import items_of, read_cues, read_items
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.kinds.template.kept import words_of
from warmstart_worker.pipeline.catch_up import catch_up, take_effect
from warmstart_worker.teaching import fit_to_serve
from warmstart_worker.voting.policy import Policy, wording_of
from warmstart_worker.voting.sample import Sample
from warmstart_worker.voting.view import view_of
from warmstart_worker.wording import command_in

_SHORTEST_PREFIX = 4
_LONGEST_NAME, _LONGEST_DESCRIPTION = 100, 500


class Stamp(TypedDict):
    version: Version
    at: float


class Deleted(NamedTuple):
    """A deleted item. Its kind and text are empty once no sessions are left to support it."""

    id: str
    kind: str
    text: str


def stamp() -> Stamp:
    return {"version": FORMAT_VERSION, "at": time.time()}


def require(space: Namespace) -> None:
    """Refuses a namespace that nothing was ever sent to, since its name is more likely a slip than a plan."""
    if not (space.server.sismember(NAMESPACES, space.name) or exists(space)):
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


def find_item(space: Namespace, reference: str) -> Learnt:
    """An item by its id, the start of its id, or a template's name."""
    require(space)
    items, wanted = read_items(space), reference.strip().casefold()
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
    for note in items_of(space, Fact):
        if (note.kind, note.text, note.tool, note.error) == (NOTE, text, tool, error):
            return note
    # The count keeps it apart from an earlier note that began with these words, and was reworded or deleted.
    note_id = new_id(NOTE, text, tool, error, str(len(space.policy().notes)))
    event = _checked(control.NoteAdded(**stamp(), item_id=note_id, text=text, tool=tool, error=error))
    space.open()
    _decide(space, event)
    return find_item(space, note_id)


def edit(space: Namespace, reference: str, text: str) -> Learnt:
    """Replaces a lesson's advice or a note's text. Under review, that approves the lesson."""
    item = find_item(space, reference)
    if (kind := kind_of(item)) not in ("lesson", NOTE):
        raise RefusedError(f"A {kind} is served as it ran, so it cannot be reworded. Delete it, and add a note.")
    return _decide_on(space, item, control.ItemEdited(**stamp(), item_id=item.id, text=_written(space, text, "text")))


def approve(space: Namespace, reference: str, seen: str | None = None) -> Learnt:
    """Approves an item's present wording. If `seen`, the `wording_of` what was read, is another, it refuses."""
    item = find_item(space, reference)
    if seen and seen != wording_of(item):
        raise RefusedError(f"The wording of {item.id} has changed since you read it. Read it again.")
    return _decide_on(space, item, control.ItemApproved(**stamp(), item_id=item.id, wording=wording_of(item)))


def awaiting_review(space: Namespace) -> list[Learnt]:
    return [item for item in read_items(space) if item.awaiting_review]


def pin(space: Namespace, reference: str) -> Learnt:
    """Returns the item as it now stands. Pass that to `caveats`, which says whether it can be served whole."""
    item = find_item(space, reference)
    if isinstance(item, Template):  # in the words that were read, whatever sessions go on to do
        earlier = space.policy().kept.get(item.id)
        is_shared = earlier.is_shared if earlier else not item.user and len(item.sources) >= QUORUM
        template = replace(item, user="", awaiting_review=False, why_held="")
        cues = read_cues(space, item) or (earlier.cues if earlier else ())
        space.decide(control.TemplateKept(**stamp(), template=template, cues=cues, is_shared=is_shared))
    return _decide_on(space, item, control.ItemPinned(**stamp(), item_id=item.id))


def caveats(space: Namespace, item: Learnt) -> list[str]:
    """Sentences on whatever keeps an item from being served whole. Show them after a pin, note, edit or approval."""
    serving, kind = space.policy().serving, kind_of(item)
    is_hint = not isinstance(item, Template) and bool(item.error) and not (isinstance(item, Lesson) and item.brief)
    found = []
    if item.awaiting_review:
        found.append("It is not served until it is approved.")
    if serving.paused or serving.shadow:
        found.append(
            f"Namespace {space.name} serves nothing while {'it is paused' if serving.paused else '`shadow` is set'}."
        )
    if (served_as := "hints" if is_hint else f"{kind}s") not in serving.kinds:
        found.append(f"The `kinds` setting leaves out {served_as}.")
    if isinstance(item, Template):
        found += [
            f"Step {number} is served only to a session that names its task type."
            for number, step in enumerate(item.steps, 1)
            if step.needs_type
        ]
    return found if is_hint else found + _over_budget(space, item, serving.budget)


def _over_budget(space: Namespace, item: Learnt, budget: int) -> list[str]:
    """Tries it beside the notes and the pinned lessons and commands, which are in every briefing that admits them."""
    said = [one for one in read_items(space) if not isinstance(one, Template) and not one.awaiting_review]
    owed: list[Learnt] = [one for one in said if one.pinned or kind_of(one) == NOTE]
    owed += [item] if all(one.id != item.id for one in owed) else []
    whole = Briefing(
        reason="served",
        template=item if isinstance(item, Template) else None,
        lessons=[one for one in owed if isinstance(one, Lesson)],
        facts=[one for one in owed if isinstance(one, Fact) and not one.error],
    )
    kept = whole.within(lambda smaller: smaller.tokens <= budget)
    left = next((one for one in (kept.template, *kept.lessons, *kept.facts) if one and one.id == item.id), None)
    if left == item:
        return []
    effect = "it is left out" if left is None else "it is shortened"
    if isinstance(left, Template) and isinstance(item, Template):
        effect = f"only {len(left.steps)} of its {len(item.steps)} steps are served"
    return [
        f"It does not fit the budget of {budget:,} tokens, so {effect}. A `budget` of {whole.tokens:,} would hold it."
    ]


def unpin(space: Namespace, reference: str) -> str:
    item_id = reference if reference in space.policy().pinned else find_item(space, reference).id
    _decide(space, control.ItemUnpinned(**stamp(), item_id=item_id))
    return item_id


def delete(space: Namespace, reference: str) -> str:
    if reference in space.policy().deleted:
        return reference
    item = find_item(space, reference)
    words = words_of(item) if isinstance(item, Template) else b""
    _decide(space, control.ItemDeleted(**stamp(), item_id=item.id, words=words))
    return item.id


def deleted_items(space: Namespace) -> list[Deleted]:
    """Their words are mined again for the asking. Stored with the deletion, they would outlive their sessions."""
    policy = space.policy()
    found: dict[str, Learnt] = {}
    if policy.deleted:
        as_if_pinned = replace(policy, deleted=set(), deleted_words={}, pinned=policy.pinned | policy.deleted)
        scored = view_of(read_sample(space, as_if_pinned), as_if_pinned, time.time())
        found = {offer.body.id: offer.body for offer in scored.offers}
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
    _decide(space, control.ItemRestored(**stamp(), item_id=found[0]))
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


def _decide_on(space: Namespace, item: Learnt, event: control.ControlEvent) -> Learnt:
    _decide(space, event)
    return next((one for one in read_items(space) if one.id == item.id), item)


def _decide(space: Namespace, event: control.ControlEvent) -> None:
    space.decide(_checked(event))
    take_effect(space)


def _checked(event: control.ControlEvent) -> control.ControlEvent:
    try:
        msgspec.json.decode(msgspec.json.encode(event), type=type(event))  # limits are checked only when decoding
    except (msgspec.ValidationError, UnicodeError) as error:
        raise RefusedError(str(error).replace("$.", "")) from None
    return event
