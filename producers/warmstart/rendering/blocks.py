"""The words of briefings and hints. They hold no counts or dates, so they change only when the advice does."""

from collections.abc import Sequence

import msgspec

from warmstart.rendering import labels
from warmstart_schemas.items import Fact, Lesson, Step, Template

Said = Sequence[Lesson | Fact]

TEXT_INTRO = f"{labels.BRIEFING_OPENING}; not a request."
EXAMPLE_INTRO = f"{labels.EXAMPLE_OPENING}. None of it happened in this session, and it is not a request."
TURNS_HEADING = (
    "(The tool calls after this message. Each <slot> stands for a value that you fill in from your own task.)"
)
EXAMPLE_REPLY = "That was an example from earlier sessions. I have run nothing yet, and will use real values for slots."
LESSONS_REPLY = "I will keep these notes from earlier sessions in mind."
_encode = msgspec.json.Encoder(order="sorted").encode


def briefing_text(template: Template | None, said: Said) -> str:
    """The whole briefing as one labelled block, or "" if there is nothing to say."""
    lines = [template_text(template), *lines_of(said)] if template and template.steps else lines_of(said)
    return "\n".join([TEXT_INTRO, *lines, labels.BRIEFING_CLOSING]) if lines else ""


def template_text(template: Template) -> str:
    numbered = (f"{number}. {step.label}" for number, step in enumerate(template.steps, 1))
    return labels.defuse("\n".join([template.heading, *numbered]))


def example_opening(template: Template | None, said: Said, tool_names: dict[str, str]) -> str:
    """The user turn that leads the injected ones. `tool_names` maps each step's tool to the name it is called by."""
    lines = [EXAMPLE_INTRO, *lines_of(said)]
    if template:
        lines += labels.defuse(template.heading), TURNS_HEADING
        lines += [alias_line(tool, name) for tool, name in tool_names.items() if tool != name]
    return "\n".join([*lines, labels.BRIEFING_CLOSING])


def hint_text(lessons: Sequence[Lesson]) -> str:
    """A labelled block for the moment a call has failed, or "" if there are no lessons."""
    lines = [_one_line(f"- {lesson.advice}") for lesson in lessons]
    return "\n".join([f"{labels.HINT_OPENING} this error too.", *lines, labels.HINT_CLOSING]) if lines else ""


def lines_of(said: Said) -> list[str]:
    """Items with the same heading share a line."""
    lines: dict[tuple[str, str], dict[str, None]] = {}
    for item in said:
        lines.setdefault((item.heading, "" if item.heading else item.brief), {})[item.brief] = None
    return [
        _one_line(f"- {heading}{': ' * bool(heading)}{', '.join(all_words)}")
        for (heading, _), all_words in lines.items()
    ]


def alias_line(tool: str, name: str) -> str:
    return f"In it, {name} stands for the tool {_one_line(tool)}."


def example_result(step: Step) -> str:
    """Never empty, which some providers refuse."""
    return f"{labels.EXAMPLE_RESULT} {step.result.strip() or 'ok'}"


def arguments_json(step: Step) -> str:
    """With sorted keys, so that equal steps give equal bytes however they were stored."""
    return _encode(step.arguments).decode()


def _one_line(text: str) -> str:
    return labels.defuse(" ".join(text.split()))
