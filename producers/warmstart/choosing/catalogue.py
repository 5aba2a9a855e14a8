"""Chooses a template and lessons from a view."""

from collections.abc import Iterable, Sequence
from functools import cache
from heapq import nlargest
from operator import attrgetter, itemgetter

import msgspec

from warmstart.briefing import Briefing
from warmstart.choosing.lessons import LessonChooser
from warmstart.choosing.prompts import PromptSearch
from warmstart.choosing.sampling import chances_of_being_best, draw
from warmstart.rendering import fit_budget
from warmstart_schemas.items import Template
from warmstart_schemas.view import Candidate, Example, View

_SIMILAR_PROMPTS = 10
_EXAMPLES_PER_PROMPT = 8
_VOTERS = 20
_SIMILAR_ENOUGH = 0.05
_SHARPNESS = 2  # a vote is worth its similarity to this power
_TYPICAL_VOTE = 0.03  # the say of "what sessions usually do", which decides when no prompt is similar
_TYPICAL_CANDIDATES = 20
_CONTENDERS = 24
_NEAR_BEST = 0.8  # the share of the best fit that a template needs to be tried at all
_FIT_WORTH = 2.0  # losing a tenth of the best fit costs as much as 20 points of success rate

_SAME_TASK = 0.8  # the similarity at which whatever worked for a prompt is worth a try

Similar = list[tuple[tuple[int, ...], float]]
Neighbours = list[tuple[Example, float]]
Contenders = list[tuple[Candidate, float]]


class Request(msgspec.Struct, frozen=True):
    """What is known of a session as it starts."""

    task_type: str | None = None
    prompt: str | None = None
    tools: frozenset[str] | None = None


class Choice(msgspec.Struct, frozen=True):
    """A briefing, and how its template came to be chosen."""

    briefing: Briefing
    probability: float = 1.0
    rival_id: str | None = None


def _action_mask(actions: Iterable[int]) -> int:
    return sum(1 << action for action in actions)


def default_candidates(servable: Sequence[Candidate]) -> Sequence[Candidate]:
    """Where nothing is known of a session: the pinned templates, else those of type `code`, else all."""
    return _pinned(servable) or [c for c in servable if c.task_type == "code"] or servable


def _pinned(candidates: Iterable[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.state == "pinned"]


class Catalogue:
    """A view, ready to choose from. It never changes, so threads can share it."""

    def __init__(self, view: View) -> None:
        self.view = view
        self._search = PromptSearch(view.prompts)
        self.servable = [candidate for candidate in view.candidates if candidate.state in ("active", "pinned")]
        self._lessons = LessonChooser(view)
        self._by_typicality = sorted(self.servable, key=attrgetter("typicality"), reverse=True)
        self._mask = cache(_action_mask)

    def templates(self) -> list[Template]:
        """Every template, best first, with those that are not served."""
        return [_template(candidate) for candidate in self.view.candidates]

    def best(self, request: Request) -> tuple[Template | None, str]:
        """The template with the best lower bound, whatever the budget, and why."""
        briefing = self._pick(request, self._similar(request.prompt), None).briefing
        return briefing.template, briefing.why

    def choose(self, request: Request, fraction: float | None = None) -> Choice:
        """A whole briefing, with the best template or, given a uniform fraction, a sampled one."""
        similar = self._similar(request.prompt)
        choice = self._pick(request, similar, fraction)
        picked = choice.briefing
        lessons = self._lessons.choose(self._neighbours(similar), request.tools)
        template, lessons = fit_budget(picked.template, lessons, self.view.serving.budget)
        why = "The best template does not fit the token budget." if picked.template and not template else picked.why
        briefing = Briefing(
            reason="served" if template or lessons else "empty", template=template, lessons=lessons, why=why
        )
        return Choice(briefing, choice.probability, choice.rival_id) if template else Choice(briefing)

    def _pick(self, request: Request, similar: Similar, fraction: float | None) -> Choice:
        contenders, why = self._contenders(request, similar)
        if not contenders:
            return Choice(Briefing(reason="empty", why=why))
        if fraction is None or len(contenders) == 1:
            chosen, probability, rival = max(contenders, key=lambda pair: pair[0].score - pair[1])[0], 1.0, None
        else:
            chosen, probability, rival = _sample(contenders, fraction)
        return Choice(Briefing(reason="served", template=_template(chosen), why=why), probability, rival)

    def _similar(self, prompt: str | None) -> Similar:
        found = self._search.similar(prompt, _SIMILAR_PROMPTS) if prompt else []
        return [(numbers, similarity) for numbers, similarity in found if similarity >= _SIMILAR_ENOUGH]

    def _neighbours(self, similar: Similar) -> Neighbours:
        examples = self.view.examples
        return [(examples[n], similarity) for numbers, similarity in similar for n in numbers[:_EXAMPLES_PER_PROMPT]]

    def _contenders(self, request: Request, similar: Similar) -> tuple[Contenders, str]:
        """The templates worth serving, each with a handicap for fitting the prompt less well, and the reason."""
        eligible = self.servable
        if request.task_type:
            eligible = [candidate for candidate in eligible if candidate.task_type == request.task_type]
        if request.tools is not None:
            eligible = [candidate for candidate in eligible if request.tools.issuperset(candidate.tools)]
        if not eligible:
            return [], "No template has been learnt for this task type and these tools."
        voters = [(example, similarity) for example, similarity in self._neighbours(similar) if example.weight][
            :_VOTERS
        ]
        pinned = _pinned(eligible) if eligible[0].state == "pinned" else []  # they come first
        if voters:
            fits = self._fits(eligible, voters)
            best, fit = max(fits, key=itemgetter(1))
            if not (pinned := [candidate for candidate in pinned if candidate.task_type == best.task_type]):
                return self._with_alternatives(_near_best(fits), eligible, similar), (
                    f"It is close to what {len(voters)} past session(s) with similar prompts did "
                    f"(similarity up to {voters[0][1]:.2f}, best fit {fit:.2f})."
                )
        if pinned:
            return _near_best(self._fits(pinned, voters)), "It is pinned."
        if request.prompt:
            return _near_best(self._fits(eligible, [])), "No past prompt is similar, so it is one of the most typical."
        eligible = list(eligible if request.task_type else default_candidates(eligible))
        # The best so far, and those that could yet prove better.
        hopeful = nlargest(_CONTENDERS, eligible[1:], key=_hope)
        return [
            (candidate, 0.0) for candidate in (eligible[0], *hopeful)
        ], "With no prompt to match, it is chosen by score."

    def _with_alternatives(self, near: Contenders, eligible: Sequence[Candidate], similar: Similar) -> Contenders:
        """Lets outcomes overrule the consensus: a handicap is never more than the doubt left about a template."""
        if not self.view.has_trials:
            return near
        examples = (self.view.examples[n] for numbers, alike in similar if alike >= _SAME_TASK for n in numbers)
        proposed = {self.view.candidates[one.candidate].id for one in examples if one.weight and one.candidate >= 0}
        proposed -= {candidate.id for candidate, _ in near}
        others = nlargest(_CONTENDERS, (candidate for candidate in eligible if candidate.id in proposed), key=_hope)
        return [(c, min(handicap, c.spread)) for c, handicap in near] + [(c, c.spread) for c in others]

    def _fits(self, eligible: Sequence[Candidate], voters: Neighbours) -> list[tuple[Candidate, float]]:
        """How much each likely template overlaps with what the voters did."""
        votes: dict[int, float] = {}
        for example, similarity in voters:
            mask = self._mask(example.actions)
            votes[mask] = votes.get(mask, 0.0) + example.weight * similarity**_SHARPNESS
        total = sum(votes.values()) + _TYPICAL_VOTE
        ballots = [(mask, mask.bit_count(), 2 * vote) for mask, vote in votes.items()]
        proposed = {self.view.candidates[example.candidate].id for example, _ in voters if example.candidate >= 0}
        typical = self._by_typicality
        if eligible is not self.servable:
            typical = sorted(eligible, key=attrgetter("typicality"), reverse=True)
        proposed.update(candidate.id for candidate in typical[:_TYPICAL_CANDIDATES])
        fits = []
        for candidate in eligible:
            if candidate.id in proposed:
                own, size = self._mask(candidate.actions), len(candidate.actions)
                agreed = sum([vote * (own & mask).bit_count() / (size + count) for mask, count, vote in ballots])
                fits.append((candidate, (agreed + _TYPICAL_VOTE * candidate.typicality) / total))
        return fits


def _hope(candidate: Candidate) -> float:
    return candidate.mean + 2 * candidate.spread


def _template(candidate: Candidate) -> Template:
    return msgspec.msgpack.decode(candidate.template, type=Template)


def _near_best(fits: Sequence[tuple[Candidate, float]]) -> Contenders:
    ranked = nlargest(_CONTENDERS, fits, key=itemgetter(1))
    best = ranked[0][1]
    return [(c, _FIT_WORTH * (best - fit) / (best or 1)) for c, fit in ranked if fit >= _NEAR_BEST * best]


def _sample(contenders: Sequence[tuple[Candidate, float]], fraction: float) -> tuple[Candidate, float, str]:
    """The chosen template, its chance, and the id of the likeliest other."""
    chances = chances_of_being_best([(candidate.mean - cost, candidate.spread) for candidate, cost in contenders])
    chosen = draw(chances, fraction)
    rival = max((number for number in range(len(chances)) if number != chosen), key=chances.__getitem__)
    return contenders[chosen][0], chances[chosen], contenders[rival][0].id
