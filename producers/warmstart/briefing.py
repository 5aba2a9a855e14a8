"""What a new session gets."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from warmstart import rendering
from warmstart_schemas.items import Lesson, Template
from warmstart_schemas.terms import Reason


class Briefing(Struct, frozen=True, kw_only=True):
    """At most one template and five lessons. It is empty unless `reason` is `served`."""

    reason: Reason
    template: Template | None = None
    lessons: list[Lesson] = []
    why: str = ""
    """Why this template was chosen, for people. It is never injected."""

    @property
    def text(self) -> str:
        """A labelled block to put in a prompt, or "" when the briefing is empty."""
        return rendering.briefing_text(self.template, self.lessons)

    @property
    def tokens(self) -> int:
        """A high estimate of the larger of `text` and what `inject` adds."""
        return rendering.briefing_tokens(self.template, self.lessons)

    def inject(self, messages: Sequence[Any], format: str = "openai") -> list[Any]:  # noqa: A002
        """A new list, with the briefing after the leading system messages, as turns in the provider's format.

        The messages come back as they were if the briefing is empty or they already hold one.
        A format that is not in `rendering.INJECT_FORMATS` raises ValueError.
        """
        return rendering.inject(self.template, self.lessons, messages, format)
