"""What agents get of an item as it now stands, in words for whoever has just changed it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from warmstart.briefing import Briefing
from warmstart.rendering.blocks import lines_of, template_text
from warmstart_schemas.items import NOTE, Fact, Learnt, Lesson, Template
from warmstart_worker.index.insights import read_insights
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.operations.curation import items_for, kind_of
from warmstart_worker.voting.view import is_served


def words_for_agents(item: Learnt) -> str:
    if isinstance(item, Template):
        return template_text(item)
    hint = item.advice if isinstance(item, Lesson) else item.text
    return lines_of([replace(item, brief=hint) if _is_only_a_hint(item) else item])[0]


def who_gets(item: Learnt) -> str:
    """One sentence. `caveats` has the exceptions."""
    sessions = "its user's sessions" if item.user else "everyone's sessions"
    if not is_served(item):
        return "No agent gets it."
    if isinstance(item, Template):
        pinned = ", and to others of its type unless their prompt is like another template's" * item.pinned
        return f"It goes to {sessions} with a like prompt{pinned}."
    always = item.pinned or kind_of(item) == NOTE
    briefed = "in every briefing" if always else "in briefings where it is likely to save more than it costs"
    is_hint = item.is_hint if isinstance(item, Lesson) else bool(item.error)
    ways = [briefed] * (not _is_only_a_hint(item)) + ["when a call meets its error"] * is_hint
    return f"It goes to {sessions}: {', and '.join(ways)}."


def caveats(space: Namespace, item: Learnt, typed: str = "") -> list[str]:
    """Sentences on what keeps an item from being served whole, and on what it displaces. `typed` was to be its text."""
    serving, kind, is_hint = space.policy().serving, kind_of(item), _is_only_a_hint(item)
    found = []
    if item.awaiting_review:
        found.append("It is not served until it is approved.")
    if serving.paused or serving.shadow:
        found.append(
            f"Namespace {space.name} serves nothing while {'it is paused' if serving.paused else '`shadow` is set'}."
        )
    if (served_as := "hints" if is_hint else f"{kind}s") not in serving.kinds:
        found.append(f"The `kinds` setting leaves out {served_as}.")
    if " ".join(typed.split()) not in (item.advice if isinstance(item, Lesson) else getattr(item, "text", "")):
        found.append("Part of it looked like a secret or a marker, and was replaced. Read what was saved.")
    if isinstance(item, Fact) and item.tool and (names := read_insights(space).names):
        is_known = item.tool.casefold() in map(str.casefold, names)
        found += [] if is_known else ["No recent session called a tool of that name, so check its spelling."]
    others = [one for one in items_for(space, item.user) if one.id != item.id and is_served(one)]
    if isinstance(item, Template):
        found += _of_template(item, others)
    return found if is_hint else [*found, *_over_budget(item, others, serving.budget)]


def crowded_out(items: Sequence[Learnt], budget: int) -> set[str]:
    """The ids of the notes and pinned lines that no briefing has room for."""
    whole = _briefing_of(_owed(items))
    return {*whole.item_ids} - {*whole.within(lambda smaller: smaller.tokens <= budget).item_ids}


def _is_only_a_hint(item: Learnt) -> bool:
    return not isinstance(item, Template) and bool(item.error) and not (isinstance(item, Lesson) and item.brief)


def _of_template(template: Template, others: Sequence[Learnt]) -> Iterator[str]:
    for number, step in enumerate(template.steps, 1):
        if step.needs_type:
            yield f"Step {number} is served only to a session that names its task type."
    rivals = [
        one.id for one in others if isinstance(one, Template) and one.pinned and one.task_type == template.task_type
    ]
    if template.pinned and rivals:
        yield f"A briefing has one template, and the latest pin wins where both suit. Also pinned: {', '.join(rivals)}."


def _owed(items: Sequence[Learnt]) -> list[Learnt]:
    """What is in every briefing that admits it."""
    lines = (one for one in items if not isinstance(one, Template) and not _is_only_a_hint(one))
    return [one for one in lines if one.pinned or kind_of(one) == NOTE]


def _briefing_of(items: Sequence[Learnt]) -> Briefing:
    return Briefing(
        reason="served",
        template=next((one for one in items if isinstance(one, Template)), None),
        lessons=[one for one in items if isinstance(one, Lesson)],
        facts=sorted((one for one in items if isinstance(one, Fact)), key=lambda fact: fact.last_seen),
    )


def _over_budget(item: Learnt, others: Sequence[Learnt], budget: int) -> Iterator[str]:
    whole = _briefing_of([*_owed(others), item])
    kept = whole.within(lambda smaller: smaller.tokens <= budget)
    left = next((one for one in kept.items if one.id == item.id), None)
    remedy = f"A `budget` of {whole.tokens:,} would hold it all."
    if pushed := sorted({*whole.item_ids} - {*kept.item_ids, item.id} - crowded_out(others, budget)):
        yield f"It leaves no room in the budget for these notes or pins: {', '.join(pushed)}. {remedy}"
    if left != item:
        effect = "it is left out" if left is None else "it is shortened"
        if isinstance(left, Template) and isinstance(item, Template):
            effect = f"only {len(left.steps)} of its {len(item.steps)} steps are served"
        yield f"It does not fit the budget of {budget:,} tokens, so {effect}. {remedy}"
