"""Chooses a session's template."""

from collections.abc import Sequence
from heapq import nlargest
from operator import itemgetter
from typing import Final, NamedTuple

from warmstart.choosing.forecast import Forecast
from warmstart.choosing.request import Request
from warmstart.choosing.sampling import chances_of_being_best, draw
from warmstart_schemas.hashing import name_key
from warmstart_schemas.thresholds import AGREEMENT, FAMILIAR, FIT_WORTH, NEAR_BEST, PINNED_TYPE_SHARE
from warmstart_schemas.view import Item, Standing, View

_CONTENDERS: Final = 24


class Field(NamedTuple):
    """The templates that a session may get, whatever its prompt says, their actions, and where the pinned ones are."""

    templates: Sequence[Item]
    actions: list[tuple[int, ...]]
    pinned: list[int]


class Contest(NamedTuple):
    """The templates worth serving, each with a handicap for fitting the prompt less well."""

    contenders: list[tuple[Item, float]]
    why: str
    is_wanted: bool = True
    """Whether a briefing should carry the winner."""
    is_agreed: bool = False
    """Whether that is only because similar sessions agree on it."""

    def in_order(self, fraction: float | None = None) -> list[tuple[Item, float]]:
        """Each with its chance of being served. The first is the best or, given a uniform fraction, a sampled one."""
        ranked = self._ranked()
        if fraction is None or len(ranked) < 2:
            return [(item, float(not place)) for place, (item, _) in enumerate(ranked)]
        chances = self.chances()
        chosen = draw(chances, fraction)
        order = sorted(range(len(ranked)), key=lambda place: (place != chosen, -chances[place]))
        return [(ranked[place][0], chances[place]) for place in order]

    def chances(self) -> list[float]:
        """The shares into which sampling divides the fractions from 0 to 1, one for each contender."""
        if len(ranked := self._ranked()) < 2:
            return [1.0]
        return chances_of_being_best([(_standing(one).mean - cost, _standing(one).spread) for one, cost in ranked])

    def _ranked(self) -> list[tuple[Item, float]]:
        return sorted(self.contenders, key=lambda pair: pair[1] - _standing(pair[0]).score)


def servable(view: View) -> list[Item]:
    released = (item for item in view.items if not item.awaiting_review)
    return [item for item in released if item.standing and item.standing.state in ("active", "pinned")]


def default_templates(templates: Sequence[Item]) -> Sequence[Item]:
    """Where nothing is known of a session: the pinned templates, else those of type `code`, else all."""
    code = name_key("code")
    return (
        [one for one in templates if one.pinned] or [t for t in templates if _standing(t).type_key == code] or templates
    )


def field_of(runnable: Sequence[Item], request: Request) -> Field:
    """`runnable` are those that the session could run, best first."""
    eligible: Sequence[Item] = [
        item for item in runnable if not request.task_type or _standing(item).type_key == request.type_key
    ]
    if eligible and not request.prompt and (not request.task_type or eligible[0].pinned):
        eligible = default_templates(eligible)
    pinned = [place for place, item in enumerate(eligible) if item.pinned]
    return Field(eligible, [_standing(item).actions for item in eligible], pinned)


def contest(field: Field, request: Request, expected: Forecast, has_trials: bool) -> Contest:
    if not (eligible := field.templates):
        return Contest([], "No template has been learnt for this task type and these tools.")
    is_familiar, is_asked = expected.familiarity >= FAMILIAR, bool(request.task_type)
    best = max(overlaps := expected.fits(field.actions))
    pinned = [(eligible[place], overlaps[place]) for place in field.pinned]
    if request.prompt and is_familiar and not is_asked:
        pinned = [
            (one, fit)
            for one, fit in pinned
            if expected.chances[one.topic] >= PINNED_TYPE_SHARE or fit >= NEAR_BEST * best
        ]
    if pinned:
        return Contest(_near_best(pinned), "It is pinned.")
    is_wanted = is_asked or (is_familiar and best >= AGREEMENT)
    if not request.prompt or (is_asked and not is_familiar):
        # The best so far, and those that could yet prove better.
        hopeful = [(item, 0.0) for item in (eligible[0], *nlargest(_CONTENDERS, eligible[1:], key=_hope))]
        return Contest(hopeful, "With no similar prompt to go by, it is chosen by score.", is_wanted, not is_asked)
    near = _near_best([(eligible[place], fit) for place, fit in enumerate(overlaps) if fit >= NEAR_BEST * best])
    if has_trials:
        # Outcomes may overrule the consensus: a handicap is never more than the doubt left about a template.
        least = 0.0 if is_asked else NEAR_BEST * best / 2
        fits = zip(eligible, overlaps, strict=True)
        others = nlargest(_CONTENDERS, (one for one, fit in fits if least < fit < NEAR_BEST * best), key=_hope)
        near = [(one, min(cost, _standing(one).spread)) for one, cost in near] + [
            (one, _standing(one).spread) for one in others
        ]
    if not is_familiar:
        return Contest(near, "No past prompt is similar, so it is one of the most typical.", False)
    stance = "agree on it" if best >= AGREEMENT else "differ"
    why = f"Sessions with similar prompts {stance} (expected overlap {best:.2f})."
    return Contest(near, why, is_wanted, not is_asked)


def _standing(item: Item) -> Standing:
    assert item.standing is not None
    return item.standing


def _hope(item: Item) -> float:
    return _standing(item).mean + 2 * _standing(item).spread


def _near_best(fits: Sequence[tuple[Item, float]]) -> list[tuple[Item, float]]:
    ranked = nlargest(_CONTENDERS, fits, key=itemgetter(1))
    best = ranked[0][1]
    return [(item, FIT_WORTH * (best - fit) / (best or 1)) for item, fit in ranked if fit >= NEAR_BEST * best]
