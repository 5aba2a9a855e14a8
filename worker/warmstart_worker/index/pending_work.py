"""Finds the few namespaces that need something among thousands that do not."""

from collections.abc import Callable, Iterator, Sequence
from enum import IntFlag

from warmstart_schemas.keys import GROUP
from warmstart_worker.index.connection import Redis, Word, run_script
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.streams import id_at

_NAMESPACES_PER_CALL = 250  # a few milliseconds of the server's time


class Need(IntFlag):
    """What a namespace needs of a dispatcher."""

    WATCHING = 1
    UNPARKING = 2
    ARCHIVING = 4


def needy(server: Redis, spaces: Sequence[Namespace], archive_before: float | None) -> list[tuple[Namespace, Need]]:
    arguments = [GROUP, "" if archive_before is None else id_at(archive_before)]
    found = _ask(server, "survey", spaces, lambda one: (one.keys.events, one.keys.control, one.keys.parked), arguments)
    return [(space, Need(answer)) for space, answer in found]


def owing_rescore(server: Redis, spaces: Sequence[Namespace], due_at: float) -> list[Namespace]:
    return [space for space, _ in _ask(server, "owing", spaces, lambda one: (one.keys.state,), [due_at])]


def _ask(
    server: Redis,
    script: str,
    spaces: Sequence[Namespace],
    keys_of: Callable[[Namespace], Sequence[str]],
    arguments: Sequence[Word],
) -> Iterator[tuple[Namespace, int]]:
    for start in range(0, len(spaces), _NAMESPACES_PER_CALL):
        some = spaces[start : start + _NAMESPACES_PER_CALL]
        answers = run_script(server, script, [key for space in some for key in keys_of(space)], arguments, list[int])
        yield from ((space, answer) for space, answer in zip(some, answers, strict=True) if answer)
