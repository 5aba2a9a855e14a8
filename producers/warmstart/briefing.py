"""What a new session gets."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from warmstart import rendering
from warmstart_schemas.items import NOTE, Fact, Learnt, Lesson, Template
from warmstart_schemas.terms import Reason


class Briefing(Struct, frozen=True, kw_only=True, dict=True):
    """At most one template, and a few lessons and facts. It is empty unless `reason` is `served`."""

    reason: Reason
    template: Template | None = None
    lessons: list[Lesson] = []
    facts: list[Fact] = []
    why: str = ""
    """Why this template was chosen, or none was, for people. It is never injected."""

    @property
    def commands(self) -> list[str]:
        """The commands that work in the project."""
        return [fact.text for fact in self.facts if fact.kind == "command"]

    @property
    def notes(self) -> list[str]:
        """What people wrote for every session."""
        return [fact.text for fact in self.facts if fact.kind == NOTE]

    @property
    def items(self) -> list[Learnt]:
        return [*filter(None, [self.template]), *self.facts, *self.lessons]

    @property
    def item_ids(self) -> list[str]:
        return [item.id for item in (self.template, *self._said) if item]

    @property
    def text(self) -> str:
        """A labelled block to put in a prompt, or "" when the briefing is empty."""
        return rendering.briefing_text(self.template, self._said)

    @cached_property
    def tokens(self) -> int:
        """A high estimate of the larger of `text` and what `inject` adds."""
        return rendering.briefing_tokens(self.template, self._said)

    def inject(self, messages: Sequence[Any], format: str = "text") -> list[Any]:  # noqa: A002
        """A new list, with `text` at the start of the first user message, which any provider takes.

        With a provider's format, the briefing is turns of its own after the system messages, with example tool calls.
        The messages come back as they were if the briefing is empty or they already hold one.
        A format that is not in `rendering.INJECT_FORMATS` raises ValueError.
        """
        return rendering.inject(self.template, self._said, messages, format)

    def within(self, fits: Callable[["Briefing"], bool]) -> "Briefing":
        """As much of it as fits a limit: pinned items first, then notes, the template, lessons and other facts.

        An item that is too long is shortened, and left out only if its shortest form is too long as well.
        """
        kept = self
        if not fits(self):
            kept = replace(self, template=None, lessons=[], facts=[])
            items = [*self._said, *filter(None, [self.template])]
            for item in sorted(items, key=_precedence):
                kept = next(filter(fits, kept._with_forms_of(item)), kept)
        return kept if kept.template or kept._said or self.reason != "served" else replace(kept, reason="empty")

    def without(self, item_ids: Collection[str]) -> "Briefing":
        """Less these items."""
        lessons = [lesson for lesson in self.lessons if lesson.id not in item_ids]
        facts = [fact for fact in self.facts if fact.id not in item_ids]
        template = None if self.template and self.template.id in item_ids else self.template
        return replace(self, template=template, lessons=lessons, facts=facts).within(lambda _: True)

    @property
    def _said(self) -> list[Lesson | Fact]:
        return [*self.lessons, *self.facts]

    def _with_forms_of(self, item: Learnt) -> Iterator["Briefing"]:
        """From the longest to the shortest. A template loses its last steps."""
        if isinstance(item, Fact):
            yield replace(self, facts=[*self.facts, item])
        elif isinstance(item, Lesson):
            for form in (item, replace(item, heading="", brief=f"{item.action or item.tool}: {item.advice}")):
                yield replace(self, lessons=[*self.lessons, form])
        else:
            for count in range(len(item.steps), 0, -1):
                yield replace(self, template=replace(item, steps=item.steps[:count]))


def _precedence(item: Learnt) -> tuple[bool, bool, bool]:
    return not item.pinned, not (isinstance(item, Fact) and item.kind == NOTE), not isinstance(item, Template)
