"""Remembers which repositories a folder has held, so that a new one does not inherit an old one's sessions."""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from warmstart.files import write_whole
from warmstart.home import home
from warmstart.hosts.repositories import Origin, origin_of
from warmstart_schemas.hashing import stable_hash


class Occupant(msgspec.Struct):
    """A repository in a folder. A plain folder that is put under Git stays the same one."""

    origin: Origin
    suffix: str = ""
    """Sets its name apart from those of earlier occupants."""
    since: float = 0
    namespace: str = ""
    project: str = ""


def occupants(root: Path) -> list[Occupant]:
    """Those that this machine has seen there, ending with the present one."""
    origin = origin_of(root)
    try:
        *earlier, last = msgspec.json.decode(_note(root).read_bytes(), type=list[Occupant])
    except (OSError, ValueError):
        return [Occupant(origin)]
    if not any(origin):
        return [*earlier, last]
    if not any(last.origin) or any(now and now == then for now, then in zip(origin, last.origin, strict=True)):
        return [*earlier, msgspec.structs.replace(last, origin=origin)]
    newcomer = Occupant(origin, f" {origin.created or origin.first_commit}", origin.created or time.time())
    return [*earlier, last, newcomer]


def remember_occupant(root: Path, namespace: str, project: str) -> None:
    *earlier, last = occupants(root)
    text = msgspec.json.encode([*earlier, msgspec.structs.replace(last, namespace=namespace, project=project)])
    with suppress(OSError):
        if not (note := _note(root)).exists() or note.read_bytes() != text:
            write_whole(note, text, durable=True)


def _note(root: Path) -> Path:
    return home() / "folders" / stable_hash(os.fsencode(root).hex(), 16)
