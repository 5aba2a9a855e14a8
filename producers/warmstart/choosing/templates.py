"""Ranks the templates that a session could be given."""

from collections.abc import Iterator, Sequence
from typing import Final

from msgspec import Struct

from warmstart.choosing.prompts import similarities
from warmstart.choosing.request import Request
from warmstart_schemas.hashing import name_key
from warmstart_schemas.items import TEMPLATE
from warmstart_schemas.terms import MINED_TASK_TYPES
from warmstart_schemas.thresholds import NEAR_BEST
from warmstart_schemas.view import Breadth, Item, View

_MINED_TYPES: Final = frozenset(map(name_key, MINED_TASK_TYPES))
_FEWEST_WORDS: Final = 3  # of a task. A greeting has fewer, and gets nothing that is merely about the place.


class Candidate(Struct):
    """A template, and why a session should have it."""

    item: Item
    view: View
    why: str


class Templates:
    """One view's templates, which come best first."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.all = view.of_kind(TEMPLATE)
        self.pinned = [item for item in self.all if item.pinned]
        self.of_the_place = [item for item in self.all if item.breadth == Breadth.PLACE and item.worth]

    def suit(self, items: Sequence[Item], request: Request) -> Iterator[Item]:
        of_its_type = (item for item in items if request.type_key in ("", item.type_key))
        return (item for item in of_its_type if request.admits(item, self.view))

    def similar(self, request: Request) -> list[tuple[Item, float]]:
        """Those whose prompts are like this one. Of the closest few, the best ranked is first."""
        view, found = self.view, dict[int, float]()
        for entry, similarity in similarities(view.cues.index, request.words).items():
            place, bar = view.cues.entries[entry]
            if similarity >= max(bar, found.get(place, 0)) and any(self.suit([view.items[place]], request)):
                found[place] = similarity
        near = NEAR_BEST * max(found.values(), default=0)
        order = sorted(found, key=lambda place: (-min(found[place], near), place))
        return [(view.items[place], found[place]) for place in order]


def candidates(request: Request, shelves: Sequence[Templates], even_unlike: bool = False) -> Iterator[Candidate]:
    """Best first, and perhaps with repeats. `shelves` has the user's own templates before the shared ones.

    `even_unlike` goes on to those that are not worth a briefing's tokens.
    """
    similar = [(item, one.view, likeness) for one in shelves for item, likeness in one.similar(request)]
    similar.sort(key=lambda found: (not found[0].pinned, found[0].breadth))
    pins = [Candidate(item, one.view, "It is pinned.") for one in shelves for item in one.suit(one.pinned, request)]
    is_asked = request.names_its_type or (bool(request.task_type) and not request.prompt)
    yield from pins if is_asked and not any(item.pinned for item, _, _ in similar) else ()
    for item, view, likeness in similar:
        why = "It is pinned." if item.pinned else f"It did the work of a similar task (similarity {likeness:.2f})."
        yield from [Candidate(item, view, why)] if item.worth or is_asked or even_unlike else ()
    # A pin of a type that its caller names is for that task alone.
    yield from (pin for pin in pins if pin.item.type_key in _MINED_TYPES or not request.prompt or is_asked)
    if len(request.words) >= _FEWEST_WORDS or request.names_its_type:
        for one in shelves:
            usual = one.suit(one.of_the_place, request)
            yield from (Candidate(item, one.view, "Tasks here differ, but most take these steps.") for item in usual)
    if not (is_asked or even_unlike):
        return
    why = "It is the best of its type." if is_asked else "It is the best ranked, but is not of a similar task."
    # With a prompt, a whole example that is not like it is the last resort.
    for one in reversed(shelves) if request.prompt else shelves:
        best = one.suit(one.all if request.task_type else code_first(one.all), request)
        yield from (Candidate(item, one.view, why) for item in best)


def code_first(templates: Sequence[Item]) -> list[Item]:
    """The order where nothing is known of a session."""
    code = name_key("code")
    return sorted(templates, key=lambda item: (not item.pinned, item.type_key != code))
