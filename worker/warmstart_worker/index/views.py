"""Publishes and reads the views: the shared one, and each user's own."""

import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from hashlib import sha256
from heapq import nlargest
from itertools import islice
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from warmstart.choosing.catalogue import Catalogue, Shelf, body_of
from warmstart.choosing.prompts import packed_words
from warmstart.choosing.templates import code_first
from warmstart_schemas.hashing import owner_key
from warmstart_schemas.items import LESSON, TEMPLATE, Fact, Learnt, Lesson, Template
from warmstart_schemas.keys import NOTHING, STALE, VIEW_SECRET_PATTERNS, VIEW_SUMMARY, view_fields, view_top
from warmstart_schemas.settings import Settings
from warmstart_schemas.view import View
from warmstart_schemas.wire import pack, unpack
from warmstart_worker.index.connection import Word, run_script, write_essential
from warmstart_worker.index.namespace import Namespace, State
from warmstart_worker.voting.view import Scored, is_served

Kind = TypeVar("Kind", Template, Lesson, Fact)

_USERS_AT_ONCE = 200
_JUST_SETTLED = 20
_NOT_USERS = (b"", b"fields")


class Summary(msgspec.Struct, frozen=True):
    """What monitoring needs of the views, so that it does not have to unpack thousands."""

    templates: int = 0
    lessons: int = 0
    commands: int = 0
    notes: int = 0
    paused: bool = False
    waiting: int = 0
    waiting_fixes: int = 0
    waiting_sessions: int = 0
    """How many sessions have met the errors whose fixes wait."""


class _Entry(msgspec.Struct, frozen=True, array_like=True):
    kind: str
    id: str
    sources: list[str]
    task_type: str
    body: bytes
    """Empty where the view has it."""


class _Listing(msgspec.Struct, frozen=True, array_like=True):
    """What only operators may know of a view."""

    user: str = ""
    entries: list[_Entry] = []
    depends_on: list[str] = []


def publish_view(
    space: Namespace, scored: Scored, settings: Settings, read_at: State, now: float, seconds: float
) -> bool:
    """Whether a view at least this new is now served. It is not if a rebuild switched over while it was computed."""
    fields = dict(zip(view_fields(None), _tag_and_body(scored.view), strict=True))
    summary = {**_counts_with_own(space, scored), "paused": scored.view.serving.paused}
    fields[VIEW_SUMMARY] = msgspec.json.encode(msgspec.convert(summary, Summary))
    fields[VIEW_SECRET_PATTERNS] = msgspec.json.encode(settings.secret_patterns)
    templates, types = scored.view.of_kind(TEMPLATE), {offer.body.id: offer.task_type for offer in scored.offers}
    for item in templates:
        fields.setdefault(view_top(types[item.id]), bytes(item.body))
    fields |= {view_top(None): bytes(item.body) for item in code_first(templates)[:1]}
    arguments: list[Word] = [space.name, read_at.revision, read_at.generation, now, f"{seconds:.4f}", _listing(scored)]
    arguments += [word for pair in fields.items() for word in pair]
    keys = [space.keys.view, space.keys.state, STALE, space.keys.listings, space.keys.insights, NOTHING]
    return bool(run_script(space.server, "publish", keys, arguments, int))


def publish_own_views(space: Namespace, views: Sequence[Scored], read_at: State, control_tip: str) -> bool:
    """False if they came too late: a rebuild has switched over, or something has been decided."""
    arguments: list[Word] = [read_at.revision, read_at.generation, control_tip]
    for scored in views:
        view = scored.view
        tag, body = _tag_and_body(view) if view.items or view.withdrawn else (b"", b"")
        tag_field, body_field = view_fields(view.owner)
        arguments += view.owner, tag_field, tag, body_field, body, _listing(scored) if scored.user else b""
        arguments.append(msgspec.json.encode(dict(+_counts(scored))) if scored.offers else b"")
    keys = [space.keys.view, space.keys.state, space.keys.index.stale_users, space.keys.listings, space.keys.own_counts]
    return bool(run_script(space.server, "publish_own", [*keys, space.keys.control, NOTHING], arguments, int))


def stale_users(space: Namespace) -> list[str]:
    """Their keys. The few who have just settled come first. The rest are shuffled, so that each gets a turn."""
    changed_at = {
        key.decode(): int(at) for key, at in space.server.hscan_iter(space.keys.index.stale_users, count=1000)
    }
    latest = nlargest(_JUST_SETTLED, changed_at, key=changed_at.__getitem__)
    others = [*changed_at.keys() - latest]
    return latest + random.sample(others, len(others))


def without_a_view(space: Namespace, owners: Sequence[str]) -> list[str]:
    known = set(space.server.hkeys(space.keys.listings)) if owners else ()
    return [owner for owner in owners if owner.encode() not in known]


def mark_users_stale(space: Namespace, item_ids: Collection[str] | None = None) -> None:
    """Those whose own views have to do with any of these items, or all."""
    space.mark_stale()
    revision = space.state().revision
    for owners in _concerned_with(space, item_ids):
        write_essential(space.server, _marking(space, owners, revision))
    space.mark_stale()


def take_down_stale_views(space: Namespace, item_ids: Collection[str]) -> None:
    """The own views that may still hold these items. Until they are voted again, their users get the shared one."""
    if stale := set(stale_users(space)):
        revision = space.state().revision
        for owners in filter(None, map(stale.intersection, _concerned_with(space, item_ids))):
            fields = [field for owner in owners for field in view_fields(owner)]
            removals = ("HDEL", space.keys.view, *fields), ("HDEL", space.keys.listings, *owners)
            write_essential(space.server, *removals, _marking(space, owners, revision))
        space.mark_stale()


def read_view(space: Namespace, owner: str | None = None) -> View:
    body = space.server.hget(space.keys.view, view_fields(owner)[1])
    return unpack(body, View) if body else View()


def read_summary(space: Namespace) -> Summary:
    return msgspec.json.decode(space.server.hget(space.keys.view, VIEW_SUMMARY) or b"{}", type=Summary)


def read_catalogue(space: Namespace, user: str | None = None) -> Catalogue:
    return Catalogue(Shelf(read_view(space)), Shelf(read_view(space, owner_key(user))) if user else None)


def read_items(space: Namespace, owners: Sequence[str] | None = None) -> list[Learnt]:
    """As operators see them, with their sources and users. The shared ones come first, best first within each kind.

    Given the keys of some `owners`, it reads nobody else's own.
    """
    packed = space.server.hget(space.keys.listings, "")
    items = _items(unpack(packed, _Listing), read_view(space)) if packed else []
    shared, own = {item.id for item in items}, list[Learnt]()
    for page in _own_listings(space) if owners is None else [_listings_of(space, owners)]:
        page = {owner: listing for owner, listing in page.items() if listing.entries}
        bodies = space.server.hmget(space.keys.view, [view_fields(owner)[1] for owner in page]) if page else []
        for listing, body in zip(page.values(), bodies, strict=True):
            own += (item for item in _items(listing, unpack(body, View) if body else View()) if item.id not in shared)
    return items + sorted(own, key=lambda item: item.user)


def owners_with(space: Namespace, count: str, most: int) -> list[str]:
    """The keys of some users who have own items of a kind. `count` names a field of the summary."""
    every = space.server.hscan_iter(space.keys.own_counts, count=5 * _USERS_AT_ONCE)
    return [*islice((key.decode() for key, counts in every if key and f'"{count}"'.encode() in counts), most)]


def some_owners(space: Namespace, most: int) -> list[str]:
    """The keys of users who have an own view, even an empty one."""
    keys = (key.decode() for key, _ in space.server.hscan_iter(space.keys.listings) if key not in _NOT_USERS)
    return [*islice(keys, most)]


def read_cues(space: Namespace, template: Template) -> tuple[bytes, ...]:
    """The hashed words of the prompts that call for it."""
    view = read_view(space, owner_key(template.user) if template.user else None)
    entries = [at for at, (place, _) in enumerate(view.cues.entries) if view.items[place].id == template.id]
    words = view.cues.index.words
    return tuple(packed_words([word for word in words if entry in words[word][1]]) for entry in entries)


def items_of(space: Namespace, kind: type[Kind]) -> list[Kind]:
    return [item for item in read_items(space) if isinstance(item, kind)]


def _tag_and_body(view: View) -> tuple[bytes, bytes]:
    body = pack(view)
    return sha256(body).hexdigest()[:16].encode(), body


def _counts(scored: Scored) -> Counter[str]:
    """By the names of a summary's fields. A lesson or a fact may be in many views, so it is also counted by its id."""
    counts = Counter[str]()
    for offer in scored.offers:
        its = {f"{offer.kind}s": 1, "waiting": int(offer.body.awaiting_review)}
        if offer.kind == LESSON and offer.body.awaiting_review:
            its |= {"waiting_fixes": 1, "waiting_sessions": offer.body.sessions}
        counts.update(its)
        counts.update({f"{name} {offer.body.id}": count for name, count in its.items() if offer.kind != TEMPLATE})
    return counts


def _counts_with_own(space: Namespace, shared: Scored) -> Counter[str]:
    """Users' own copies of a shared item do not count again."""
    counts = _counts(shared)
    names = [*{*counts, *Summary.__struct_fields__}]
    for name, own in zip(names, space.server.hmget(space.keys.own_counts, [f"#{one}" for one in names]), strict=True):
        field, _, item_id = name.partition(" ")
        counts[field] += -int(own or 0) if item_id else int(own or 0)
    return counts


def _listing(scored: Scored) -> bytes:
    entries = [
        _Entry(
            one.kind,
            one.body.id,
            one.body.sources,
            one.task_type,
            b"" if is_served(one.body) else msgspec.msgpack.encode(one.body),
        )
        for one in scored.offers
    ]
    return pack(_Listing(scored.user, entries, sorted(scored.depends_on)))


def _concerned_with(space: Namespace, item_ids: Collection[str] | None) -> Iterator[list[str]]:
    for page in _own_listings(space):
        owners = [
            owner
            for owner, one in page.items()
            if item_ids is None
            or any(item in item_ids for item in (*one.depends_on, *(entry.id for entry in one.entries)))
        ]
        yield from [owners] if owners else ()


def _marking(space: Namespace, owners: Collection[str], revision: int) -> list[Word]:
    return ["HSET", space.keys.index.stale_users, *(word for owner in owners for word in (owner, revision))]


def _own_listings(space: Namespace) -> Iterator[dict[str, _Listing]]:
    cursor, seen = None, set(_NOT_USERS)
    while cursor != 0:
        cursor, page = space.server.hscan(space.keys.listings, cursor or 0, count=_USERS_AT_ONCE)
        yield {owner.decode(): unpack(packed, _Listing) for owner, packed in page.items() if owner not in seen}
        seen.update(page)


def _listings_of(space: Namespace, owners: Sequence[str]) -> dict[str, _Listing]:
    found = space.server.hmget(space.keys.listings, owners) if owners else []
    return {owner: unpack(packed, _Listing) for owner, packed in zip(owners, found, strict=True) if packed}


def _items(listing: _Listing, view: View) -> list[Learnt]:
    served, items = {item.id: item.body for item in view.items}, []
    for entry in listing.entries:
        if packed := entry.body or served.get(entry.id):  # unless the view has just been replaced
            body = replace(body_of(entry.kind, packed), sources=entry.sources, user=listing.user)
            items.append(replace(body, task_type=entry.task_type) if isinstance(body, Template) else body)
    return items
