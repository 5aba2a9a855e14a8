"""Chooses a briefing, or a hint, from the shared view and the user's own. It only filters, ranks and joins."""

import math
from collections import Counter
from collections.abc import Collection
from functools import cached_property
from typing import Final, NamedTuple

import msgspec
from msgspec.structs import replace

from warmstart.briefing import Briefing
from warmstart.choosing.forecast import forecast
from warmstart.choosing.request import Request
from warmstart.choosing.templates import Templates, candidates
from warmstart.matching import matching, quotes
from warmstart.rendering import budget
from warmstart_schemas.items import LESSON, NOTE, SLOT, TEMPLATE, Fact, Learnt, Lesson, Template
from warmstart_schemas.limits import MAX_BRIEFING_FACTS, MAX_BRIEFING_LESSONS, MAX_LEFT_OUT
from warmstart_schemas.thresholds import CHEAPEST_CALL_TOKENS, LEAST_CHANCE, PROMPTS_SAY
from warmstart_schemas.view import Item, View

_BODIES: Final[dict[str, type[Learnt]]] = {TEMPLATE: Template, LESSON: Lesson}


class Chosen(NamedTuple):
    """A briefing, and the key of the user whose own template it has, if it has one."""

    briefing: Briefing
    owner: str = ""
    left_out: tuple[str, ...] = ()
    """The ids of what was dropped or cut short for want of room."""


def body_of(kind: str, packed: msgspec.Raw | bytes) -> Learnt:
    return msgspec.msgpack.decode(packed, type=_BODIES.get(kind, Fact))


def template_for(packed: msgspec.Raw | bytes, request: Request) -> Template | None:
    """As this session may have it. None if no step is left."""
    template = msgspec.msgpack.decode(packed, type=Template)
    steps = request.steps_of(template)
    return replace(template, steps=steps, task_type=template.task_type or request.task_type or "") if steps else None


class Shelf:
    """One view, ready to choose from. It never changes, so threads can share it."""

    def __init__(self, view: View, tag: bytes | None = None) -> None:
        self.view, self.tag = view, tag

    @cached_property
    def templates(self) -> Templates:
        return Templates(self.view)

    @cached_property
    def lines(self) -> list[tuple[Item, float]]:
        """What a briefing can say in a line, each with the share of all sessions in which it comes up."""
        usual = self.view.forecasts.usual
        return [(item, usual.get(item.topic, 0)) for item in self.view.items if item.topic >= 0]

    @cached_property
    def hints(self) -> list[tuple[Item, Lesson]]:
        found = []
        for item in self.view.items:
            body = body_of(item.kind, item.body) if item.kind in (LESSON, NOTE) else None
            if isinstance(body, Fact) and body.error:
                body = Lesson(id=body.id, tool=body.tool, error=body.error, advice=body.text, kind=NOTE)
            if isinstance(body, Lesson) and body.is_hint:
                found.append((item, replace(body, pinned=item.pinned)))
        return found


class Catalogue:
    """All that one user may be told."""

    def __init__(self, shared: Shelf, own: Shelf | None = None) -> None:
        self.view = shared.view
        self.owner = own.view.owner if own else ""
        self._shelves = [shared, own] if own else [shared]

    def best(self, request: Request) -> tuple[Template | None, str]:
        """The best template, whether or not a briefing would carry it, and why."""
        for found in candidates(request, self._templates, even_unlike=True):
            if template := template_for(found.item.body, request):
                return template, found.why
        return None, "No template has been learnt for this task type and these tools."

    def choose(self, request: Request, room: float = math.inf) -> Chosen:
        """A whole briefing."""
        briefing, owner, _ = self._with_template(request)
        said = self._worthwhile(request, briefing.template)
        lessons = [one for one in said if isinstance(one, Lesson)]
        whole = replace(briefing, lessons=lessons, facts=[one for one in said if isinstance(one, Fact)])
        return self._fitted(whole, owner, room)

    def follow_up(self, request: Request, given: Collection[str], room: float = math.inf) -> Chosen:
        """Only a template, unless the best is one that the session was `given` already."""
        briefing, owner, _ = self._with_template(request)
        return self._fitted(briefing.without(given), owner, room)

    def hints(self, tool: str, result: str, request: Request | None = None) -> list[Lesson]:
        """The notes and lessons with something to add to this result. A particular lesson displaces a general one."""
        if "hints" not in self.view.serving.kinds:
            return []
        request, known = request or Request(), dict[str, Lesson]()
        for shelf in self._shelves:
            for item, lesson in shelf.hints:  # the error is proof enough that a shared one applies
                if not shelf.view.owner or request.admits(item, shelf.view):
                    known.setdefault(item.id, lesson)
        notes = [one for one in known.values() if one.kind == NOTE and quotes(one, tool, result)]
        found = matching((one for one in known.values() if one.kind != NOTE), tool, result)
        advice = {lesson.advice: lesson for lesson in reversed(found)}
        found = [lesson for lesson in found if advice[lesson.advice] is lesson]
        return [*notes, *([lesson for lesson in found if lesson.brief] or found)][:MAX_BRIEFING_LESSONS]

    def lines(self, request: Request) -> list[tuple[Item, float]]:
        """Every lesson and fact that such a session could be told, with the calls that it saves the usual one."""
        found: dict[str, tuple[Item, float]] = {}
        for shelf in self._shelves:
            for item, usual in shelf.lines:
                if request.admits(item, shelf.view):
                    found.setdefault(item.id, (item, usual * item.worth))
        return [*found.values()]

    @property
    def known_errors(self) -> list[str]:
        """All that have a hint."""
        return [lesson.error for shelf in self._shelves for _, lesson in shelf.hints]

    @property
    def withdrawn(self) -> set[str]:
        return {item for shelf in self._shelves for item in shelf.view.withdrawn}

    @property
    def _templates(self) -> list[Templates]:
        return [shelf.templates for shelf in reversed(self._shelves)]

    def _with_template(self, request: Request) -> Chosen:
        if not self.view.serving.briefs(TEMPLATE):
            return Chosen(Briefing(reason="served", why="The `kinds` setting leaves templates out of briefings."))
        for found in candidates(request, self._templates):
            if template := template_for(found.item.body, request):
                return Chosen(Briefing(reason="served", template=template, why=found.why), found.view.owner)
        return Chosen(Briefing(reason="served", why="No template is of a similar task, and worth its tokens."))

    def _fitted(self, whole: Briefing, owner: str, room: float) -> Chosen:
        def fits(one: Briefing) -> bool:
            return one.tokens <= self.view.serving.budget and (room == math.inf or len(one.text.encode()) <= room)

        briefing = whole.within(fits)
        if whole.template and not briefing.template:
            briefing = replace(briefing, why="Not even one step of the best template fits the token budget.")
        left_out = () if briefing is whole else tuple(one.id for one in whole.items if one not in briefing.items)
        return Chosen(briefing, owner if briefing.template else "", left_out[:MAX_LEFT_OUT])

    def _likely(self, request: Request) -> list[tuple[Item, float]]:
        """The lessons and facts that may come up, each with the tokens that it is expected to save, best first."""
        found: dict[str, tuple[Item, float]] = {}
        for shelf in self._shelves:
            view = shelf.view
            chances = forecast(view.forecasts, request) if shelf.lines else []
            price = max(view.call_tokens, CHEAPEST_CALL_TOKENS)
            for item, usual in shelf.lines:
                chance = PROMPTS_SAY * chances[item.topic] + (1 - PROMPTS_SAY) * usual
                is_likely = chance >= LEAST_CHANCE or chance * item.worth >= LEAST_CHANCE or _is_owed(item)
                if is_likely and self.view.serving.briefs(item.kind) and request.admits(item, view):
                    known, saving = found.get(item.id, (item, 0.0))
                    found[item.id] = known, max(saving, chance * item.worth * price)
        return sorted(found.values(), key=lambda pair: (not _is_owed(pair[0]), -pair[1]))

    def _worthwhile(self, request: Request, template: Template | None) -> list[Lesson | Fact]:
        """Those that are expected to save more tokens than they take, and that the template does not say already."""
        shown = SLOT.sub("<>", "\n".join(step.label for step in template.steps)) if template else ""
        said: list[Lesson | Fact] = []
        counts: Counter[str] = Counter()
        net, spent, is_framed = 0.0, 0, template is not None
        for item, saving in self._likely(request):
            owed, most = _is_owed(item), MAX_BRIEFING_LESSONS if item.kind == LESSON else MAX_BRIEFING_FACTS
            if counts[item.kind] >= most and not owed:
                continue
            body = body_of(item.kind, item.body)
            is_shown = isinstance(body, Fact) and shown and SLOT.sub("<>", body.text) in shown
            if isinstance(body, Template) or (is_shown and not owed):
                continue
            cost = budget.text_tokens([*said, body]) - spent
            if cost and (owed or saving > cost):
                said.append(body)
                counts[item.kind] += 1
                net, spent, is_framed = net + saving - cost, spent + cost, is_framed or owed
        return _without_repeats(said) if is_framed or net > budget.text_frame_tokens() else []


def _without_repeats(said: list[Lesson | Fact]) -> list[Lesson | Fact]:
    """Where two errors have the same fix, it is told once: on a shared line if it can be."""
    lessons = [one for one in said if isinstance(one, Lesson)]
    tellers: dict[str, Lesson] = {}
    for one in sorted(lessons, key=lambda one: not one.heading):
        tellers.setdefault(one.fix_key, one)
    repeats = [one for one in lessons if one.fix_key and not one.pinned and tellers[one.fix_key] is not one]
    return [one for one in said if one not in repeats]


def _is_owed(item: Item) -> bool:
    """Whether a person asked for it to be said, whatever it is reckoned to be worth."""
    return item.pinned or item.kind == NOTE
