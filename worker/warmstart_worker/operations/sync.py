"""Writes a namespace's notes, lessons and commands into a file that agents read."""

import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Final, NamedTuple

from warmstart import agents_md
from warmstart.agents_md import Entry
from warmstart.choosing.catalogue import Catalogue, body_of
from warmstart.choosing.request import Request
from warmstart.files import ORDINARY, check_inside, replace_file
from warmstart.hosts.once_only import Mark
from warmstart.hosts.projects import project_name
from warmstart.hosts.repositories import checkout_root
from warmstart.rendering import blocks
from warmstart_schemas.control import BlockSynced
from warmstart_schemas.hashing import name_key
from warmstart_schemas.items import NOTE, Fact, Lesson, Template
from warmstart_schemas.view import Item
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.views import read_items
from warmstart_worker.operations.curation import stamp
from warmstart_worker.pipeline.catch_up import has_workers, take_effect

_MOST: Final = {"lesson": 8, "command": 6}  # apart from pinned ones
_KINDS: Final = (NOTE, *_MOST)
_INCUMBENCY: Final = 3  # in a full block, a newcomer must be worth this many times the item that it displaces


class Source(NamedTuple):
    """Where a block's items come from. A token gives no `space`."""

    catalogue: Catalogue
    space: Namespace | None
    name: str
    """Stands for the server, the namespace and the user."""

    def has_dropped(self, item_ids: frozenset[str]) -> frozenset[str]:
        """Those that it no longer has. The rest may be a teammate's own, or come from another server."""
        dropped = {item for item in item_ids if self.mark(item).is_set()} | self.catalogue.withdrawn
        if self.space and (written := {item for one in self.space.policy().synced for item in one.item_ids}):
            dropped |= written - {item.id for item in read_items(self.space)}
        return item_ids & dropped

    def mark(self, item_id: str) -> Mark:
        """Set once this person has synced the item."""
        return Mark("synced", f"{self.name} {item_id}")


class FileChange(NamedTuple):
    """A file as it is, and as it should be."""

    file: Path
    before: bytes
    after: bytes
    record: BlockSynced
    unknown: frozenset[str]
    """The items that stay in it though the source does not have them."""


def plan(source: Source, file: Path, *, prune: bool) -> FileChange:
    """Writes nothing."""
    place = Path(os.path.realpath(file.parent), file.name)
    if not place.parent.is_dir():
        raise RefusedError(f"{file}: its folder does not exist.")
    checkout = checkout_root(place.parent)
    request = Request(project=(project := project_name(checkout)))
    try:
        check_inside(file, _top_of(Path(os.path.abspath(file))))  # noqa: PTH100  (`resolve` would follow the link)
        old, present = agents_md.entries_in(before := agents_md.read_file(file)), agents_md.items_in(before)
        missing = present - {item.id for item, _ in source.catalogue.lines(request)}
        dropped = missing if prune else source.has_dropped(missing)
        kept = [entry for entry in old if entry.item_ids & missing and not entry.item_ids & dropped]
        entries = _merged(old, kept, _worth_keeping(source.catalogue, request, present))
        after = agents_md.with_block(before, entries)
    except ValueError as error:
        raise RefusedError(f"{file} was left as it is: {error}.") from None
    name, item_ids = name_key(str(place.relative_to(checkout or place.parent))), agents_md.items_in(after)
    # An item that this namespace never had must not pass later for one that it has dropped.
    theirs = {item.id for item in read_items(source.space)} if source.space and kept else set()
    known = tuple(sorted(item_ids - (missing - theirs)))
    record = BlockSynced(**stamp(), file=name, project=name_key(project), item_ids=known)
    return FileChange(file, before, after, record, item_ids & missing)


def carry_out(source: Source, change: FileChange) -> None:
    """Writes the file, and tells the namespace what its sessions now know without a briefing."""
    if change.after != change.before:
        try:
            replace_file(change.file, change.after, ORDINARY)
        except OSError as error:
            raise RefusedError(f"{change.file} was left as it is: {error.strerror}.") from None
    record = change.record
    for item_id in set(record.item_ids) - change.unknown:
        source.mark(item_id).claim()
    if space := source.space:
        earlier = [one for one in space.policy().synced if (one.project, one.file) == (record.project, record.file)]
        if record.item_ids != (earlier[-1].item_ids if earlier else ()):
            space.decide(record)
            if not has_workers(space):  # it bears only on later sessions, so nothing need wait for workers
                take_effect(space)


def _top_of(file: Path) -> Path:
    """The folder that a link must not lead out of."""
    here = checkout_root(Path.cwd())
    return here if here and file.is_relative_to(here) else checkout_root(file.parent) or file.parent


def _merged(old: list[Entry], kept: list[Entry], said: list[Lesson | Fact]) -> list[Entry]:
    """A line keeps its place, so that teammates who sync in turn do not reorder each other's."""
    by_line: dict[tuple[str, str], list[Lesson | Fact]] = {}
    for item in said:
        if not any(item.id in entry.item_ids for entry in kept):
            by_line.setdefault((item.heading, "" if item.heading else item.brief), []).append(item)
    fresh = [Entry(tuple(blocks.lines_of(items)), frozenset(one.id for one in items)) for items in by_line.values()]
    places = {item_id: at for at, entry in enumerate(old) for item_id in entry.item_ids}
    return sorted([*kept, *fresh], key=lambda entry: min(places.get(item, len(old)) for item in entry.item_ids))


def _worth_keeping(catalogue: Catalogue, request: Request, present: Collection[str]) -> list[Lesson | Fact]:
    """In an order that no count can change. Counts matter only where there are more items than places."""

    def claim(line: tuple[Item, float]) -> tuple[bool, float, str]:
        item, worth = line
        return (
            not item.pinned,
            -worth * (_INCUMBENCY if item.id in present else 1),
            "" if item.id in present else item.id,
        )

    counts: Counter[str] = Counter()
    kept: list[tuple[int, Lesson | Fact]] = []
    for item, _ in sorted((one for one in catalogue.lines(request) if one[0].kind in _KINDS), key=claim):
        body = body_of(item.kind, item.body)
        if isinstance(body, Template):
            continue
        has_place = item.pinned or item.kind == NOTE or counts[item.kind] < _MOST[item.kind]
        if has_place:
            counts[item.kind] += not item.pinned
            kept.append((_KINDS.index(item.kind), body))
    return [body for _, body in sorted(kept, key=lambda pair: (pair[0], pair[1].brief))]
