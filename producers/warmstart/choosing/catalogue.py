"""Chooses a briefing, or a hint, from a view."""

from collections import Counter
from collections.abc import Callable, Hashable
from functools import cached_property
from itertools import accumulate
from typing import Final, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from warmstart.briefing import Briefing
from warmstart.choosing.forecast import Forecast, forecast
from warmstart.choosing.request import Request
from warmstart.choosing.templates import Contest, Field, contest, field_of, servable
from warmstart.choosing.veils import Unveiler, is_veiled, without_veils
from warmstart.matching import matching
from warmstart.recent import Recent
from warmstart.rendering import blocks, budget
from warmstart_schemas.items import NOTE, SLOT, Fact, Learnt, Lesson, Template
from warmstart_schemas.limits import MAX_BRIEFING_FACTS, MAX_BRIEFING_LESSONS
from warmstart_schemas.terms import MINED_TASK_TYPES
from warmstart_schemas.thresholds import CHEAPEST_CALL_TOKENS, LEAST_CHANCE, PROMPTS_SAY
from warmstart_schemas.view import Item, View

Body = TypeVar("Body", bound=Learnt)

_BODIES: Final[dict[str, type[Learnt]]] = {"template": Template, "lesson": Lesson}
_SCOPES_KEPT: Final = 64
_NO_TEMPLATES: Final = Contest([], "The `kinds` setting leaves templates out of briefings.")


class Chosen(NamedTuple):
    """A briefing, and how its template came to be chosen."""

    briefing: Briefing
    probability: float = 1.0
    rival_id: str | None = None


class Alternative(NamedTuple):
    """One of the briefings that a session could get, and the share of such sessions that get it."""

    briefing: Briefing
    chance: float


def body_of(item: Item) -> Learnt:
    return msgspec.msgpack.decode(item.body, type=_BODIES.get(item.kind, Fact))


def operators_body(item: Item) -> Learnt:
    """As a listing shows it, where no prompt can bring hidden words back."""
    return replace(_unveiled(body_of(item), without_veils), awaiting_review=item.awaiting_review)


def template_for(template: Template, request: Request) -> Template | None:
    """The whole template, with the words that only this reader may have. A step by an unnamed tool is of no use."""
    template = replace(_unveiled(template, request.unveil), task_type=template.task_type or request.task_type or "")
    steps = [step for step in template.steps if not is_veiled(step.tool)]
    return _unveiled(replace(template, steps=steps), without_veils) if steps else None


class Catalogue:
    """A view, ready to choose from. It never changes, so threads can share it."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.servable = servable(view)
        self._fields = Recent[Hashable, Field](_SCOPES_KEPT)
        self._released = [item for item in view.items if not item.awaiting_review]
        # Each with the part of its chance that no prompt changes, and the least chance at which it is considered.
        usual = view.forecasts.usual.shares
        self._briefable = [
            (item, (1 - PROMPTS_SAY) * usual.get(item.topic, 0), _least_chance(item))
            for item in self._released
            if item.topic >= 0 and blocks.can_say(item.kind) and view.serving.briefs(item.kind)
        ]

    def best(self, request: Request) -> tuple[Template | None, str]:
        """The best template, whether or not a briefing would carry it, and why."""
        found = self._contest(request, forecast(self.view.forecasts, request.prompt, request.type_key))
        templates = (template_for(_template(item), request) for item, _ in found.in_order())
        return next(filter(None, templates), None), found.why

    def choose(self, request: Request, fraction: float | None = None) -> Chosen:
        """A whole briefing. Given a uniform fraction, its template is sampled, if outcomes arrive to learn from."""
        expected = forecast(self.view.forecasts, request.prompt, request.type_key)
        found = self._contest(request, expected) if self.view.serving.briefs("template") else _NO_TEMPLATES
        template, probability, rival_id = self._template(found, request, fraction if self.view.has_trials else None)
        said = self._worthwhile(request, expected, is_framed=template is not None)
        lessons, facts = (
            [one for one in said if isinstance(one, Lesson)],
            [one for one in said if isinstance(one, Fact)],
        )
        whole = Briefing(reason="served", template=template, lessons=lessons, facts=facts, why=found.why)
        briefing = whole.within(lambda smaller: smaller.tokens <= self.view.serving.budget)
        if template and not briefing.template:
            briefing = replace(briefing, why="Not even one step of the best template fits the token budget.")
        return Chosen(briefing, probability, rival_id) if briefing.template else Chosen(briefing)

    def alternatives(self, request: Request) -> list[Alternative]:
        """Everything that `start` could give such a session, likeliest first. The chances add up to 1.

        Sessions differ by their ids, which decide who is held out and which template is tried.
        """
        serving = self.view.serving
        if serving.paused or serving.shadow:
            return [Alternative(Briefing(reason="paused" if serving.paused else "holdout"), 1.0)]
        found = self._contest(request, forecast(self.view.forecasts, request.prompt, request.type_key))
        shares = found.chances() if self.view.has_trials and found.is_wanted else [1.0]
        by_template: dict[str | None, Alternative] = {}
        for share, end in zip(shares, accumulate(shares), strict=True):
            briefing = self.choose(request, end - share / 2).briefing
            key = briefing.template.id if briefing.template else None
            before = by_template[key].chance if key in by_template else 0.0
            by_template[key] = Alternative(briefing, before + share * (1 - serving.holdout))
        every = [*by_template.values(), Alternative(Briefing(reason="holdout"), serving.holdout)]
        return sorted((one for one in every if one.chance > 0), key=lambda one: -one.chance)

    def hints(self, tool: str, result: str) -> list[Lesson]:
        """The notes and lessons with something to add to this result. A particular lesson displaces a general one."""
        if "hints" not in self.view.serving.kinds:
            return []
        notes = [note for note in self._error_notes if _is_about(note, tool, result)]
        unveil, (plain, veiled) = Unveiler((tool, result)), self._hints
        found = matching([*plain, *(_unveiled(lesson, unveil) for lesson in veiled)], tool, result)
        advice = {lesson.advice: lesson for lesson in reversed(found) if not is_veiled(lesson.advice)}
        found = [lesson for lesson in found if advice.get(lesson.advice) is lesson]
        return [*notes, *([lesson for lesson in found if lesson.brief] or found)][:MAX_BRIEFING_LESSONS]

    @cached_property
    def _error_notes(self) -> list[Lesson]:
        notes = (body_of(item) for item in self._released if item.kind == NOTE)
        return [
            Lesson(id=one.id, tool=one.tool, error=one.error, advice=one.text, kind=NOTE, pinned=one.pinned)
            for one in notes
            if isinstance(one, Fact) and one.error
        ]

    @cached_property
    def _hints(self) -> tuple[list[Lesson], list[Lesson]]:
        bodies = (body_of(item) for item in self._released if item.kind == "lesson")
        lessons = [one for one in bodies if isinstance(one, Lesson)]
        veiled = {lesson.id: lesson for lesson in lessons if lesson.is_hint and is_veiled(repr(lesson))}
        return [lesson for lesson in lessons if lesson.is_hint and lesson.id not in veiled], [*veiled.values()]

    def _contest(self, request: Request, expected: Forecast) -> Contest:
        if (field := self._fields.get(request.scope)) is None:
            runnable = [item for item in self.servable if request.admits(item, self.view.projects)]
            field = self._fields.keep(request.scope, field_of(runnable, request))
        return contest(field, request, expected, self.view.has_trials)

    def _template(
        self, found: Contest, request: Request, fraction: float | None
    ) -> tuple[Template | None, float, str | None]:
        """The winner, less the steps that the session has not asked for; its chance; and the likeliest other."""
        ranked = found.in_order(fraction) if found.is_wanted else []
        for place, (item, chance) in enumerate(ranked):
            whole = _unveiled(_template(item), request.unveil)
            steps = [
                one
                for one in whole.steps
                if not is_veiled(one.tool + one.label) and (not one.asks or request.asks.issuperset(one.asks))
            ]
            if not steps and request.task_type and (request.task_type not in MINED_TASK_TYPES or not request.prompt):
                steps = whole.steps  # a type of task that consists of nothing else asks for them
            if found.is_agreed and all(step.routine for step in steps):
                break
            if template := template_for(replace(whole, steps=steps), request):
                rival = (
                    next((other.id for other, _ in ranked if other is not item), None) if fraction is not None else None
                )
                return template, chance if not place else 1.0, rival
        return None, 1.0, None

    def _worthwhile(self, request: Request, expected: Forecast, is_framed: bool) -> list[Lesson | Fact]:
        """The lessons and facts that are expected to save more tokens than they take, best first."""
        price = max(self.view.call_tokens, CHEAPEST_CALL_TOKENS)
        likely = [
            (_is_owed(item), chance * item.worth * price, item)
            for item, usual, least in self._briefable
            if (chance := PROMPTS_SAY * expected.chances[item.topic] + usual) >= least
        ]
        said: list[Lesson | Fact] = []
        counts: Counter[str] = Counter()
        net, spent = 0.0, budget.text_tokens(said)
        for owed, saving, item in sorted(likely, key=lambda entry: (not entry[0], -entry[1])):
            most = MAX_BRIEFING_LESSONS if item.kind == "lesson" else MAX_BRIEFING_FACTS
            if (counts[item.kind] >= most and not owed) or not request.admits(item, self.view.projects):
                continue
            body = _unveiled(body_of(item), request.unveil)
            if isinstance(body, Template) or is_veiled(blocks.words_of(body)):
                continue
            cost = budget.text_tokens([*said, body]) - spent
            if cost and (owed or saving > cost):
                said.append(_unveiled(body, without_veils))
                counts[item.kind] += 1
                net, spent, is_framed = net + saving - cost, spent + cost, is_framed or owed
        return _without_repeats(said) if is_framed or net > budget.text_frame_tokens() else []


def _without_repeats(said: list[Lesson | Fact]) -> list[Lesson | Fact]:
    """Where two errors of one call have the same fix, it is told once: on a shared line if it can be."""
    told = [one for one in said if isinstance(one, Lesson) and (one.heading or one.pinned or not one.is_hint)]
    for one in said:
        if isinstance(one, Lesson) and not any(_says_it(other, one) for other in told):
            told.append(one)
    return [one for one in said if isinstance(one, Fact) or one in told]


def _says_it(told: Lesson, lesson: Lesson) -> bool:
    return (told.tool, told.action) == (lesson.tool, lesson.action) and told.advice.endswith(lesson.advice)


def _is_owed(item: Item) -> bool:
    """Whether a person asked for it to be said, whatever it is reckoned to be worth."""
    return item.pinned or item.kind == NOTE


def _least_chance(item: Item) -> float:
    return 0.0 if _is_owed(item) else LEAST_CHANCE / max(item.worth, 1)


def _is_about(note: Lesson, tool: str, result: str) -> bool:
    """A person quotes any part of an error, in any letter case, and perhaps with a slot for a value."""
    if note.tool.casefold() != tool.casefold():
        return False
    text, start = " ".join(result.casefold().split()), 0
    for fragment in SLOT.split(note.error.casefold()):
        if (start := text.find(fragment, start)) < 0:
            return False
        start += len(fragment)
    return True


def _template(item: Item) -> Template:
    return msgspec.msgpack.decode(item.body, type=Template)


def _unveiled(body: Body, unveil: Callable[[str], str]) -> Body:
    text = msgspec.json.encode(body).decode()
    return msgspec.json.decode(unveil(text), type=type(body)) if is_veiled(text) else body
