"""Writes a namespace's notes, lessons and commands into a file that agents read."""

import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Final, NamedTuple

from warmstart import synced
from warmstart.choosing.catalogue import Catalogue, body_of
from warmstart.choosing.request import Request
from warmstart.files import ORDINARY, replace_file
from warmstart.hosts.projects import checkout_root, project_name
from warmstart.rendering import blocks
from warmstart_schemas.control import BlockSynced
from warmstart_schemas.hashing import name_key
from warmstart_schemas.items import NOTE, Fact, Lesson, Template
from warmstart_schemas.view import Item
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.views import read_catalogue
from warmstart_worker.operations.curation import require, stamp
from warmstart_worker.pipeline.catch_up import take_effect

_MOST: Final = {"lesson": 8, "command": 6}  # apart from pinned ones
_KINDS: Final = (NOTE, *_MOST)
_INCUMBENCY: Final = 3  # in a full block, a newcomer must be worth this many times the item that it displaces


class FileChange(NamedTuple):
    """A file as it is, and as it should be."""

    file: Path
    before: bytes
    after: bytes
    record: BlockSynced


def plan(space: Namespace, file: Path) -> FileChange:
    """Writes nothing."""
    require(space)
    place = Path(os.path.realpath(file.parent), file.name)
    if not place.parent.is_dir():
        raise RefusedError(f"{file}: its folder does not exist.")
    checkout = checkout_root(place.parent)
    project = project_name(checkout)
    try:
        before = synced.read_file(file)
        said = _worth_keeping(read_catalogue(space), Request(project=project), synced.items_in(before))
        item_ids = tuple(sorted(item.id for item in said))
        after = synced.with_block(before, blocks.lines_of(said), item_ids)
    except ValueError as error:
        raise RefusedError(f"{file} was left as it is: {error}.") from None
    name = name_key(str(place.relative_to(checkout or place.parent)))
    return FileChange(
        file, before, after, BlockSynced(**stamp(), file=name, project=name_key(project), item_ids=item_ids)
    )


def carry_out(space: Namespace, change: FileChange) -> None:
    """Writes the file, and tells the namespace what its sessions now know without a briefing."""
    if change.after != change.before:
        try:
            replace_file(change.file, change.after, ORDINARY)
        except OSError as error:
            raise RefusedError(f"{change.file} was left as it is: {error.strerror}.") from None
    record = change.record
    earlier = [one for one in space.policy().synced if (one.project, one.file) == (record.project, record.file)]
    if record.item_ids != (earlier[-1].item_ids if earlier else ()):
        space.decide(record)
        take_effect(space)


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
