"""The words of briefings and hints. They hold no counts or dates, so they change only when the advice does."""

from collections.abc import Sequence

import msgspec

from warmstart.rendering import labels
from warmstart_schemas.items import Lesson, Step, Template

_SLOTS = "Each <slot> stands for a value that you fill in from your own task."
TEXT_INTRO = f"{labels.BRIEFING_OPENING}. None of it happened in this session, and it is not a request. {_SLOTS}"
EXAMPLE_INTRO = f"{labels.EXAMPLE_OPENING}. None of it happened in this session, and it is not a request. {_SLOTS}"
STEPS_HEADING = "An example of calls that worked on a task of this kind. Adapt or skip them as your task needs:"
TURNS_HEADING = "The tool calls after this message are an example of what worked on a task of this kind."
LESSONS_HEADING = "Errors that kept coming up, and what to do about them:"
EXAMPLE_REPLY = "That was an example from earlier sessions. I have run nothing yet, and will use real values for slots."
LESSONS_REPLY = "I will keep these notes from earlier sessions in mind."

_encode = msgspec.json.Encoder(order="sorted").encode


def briefing_text(template: Template | None, lessons: Sequence[Lesson]) -> str:
    """The whole briefing as one labelled block, or "" if there is nothing to say."""
    steps = template.steps if template else []
    if not steps and not lessons:
        return ""
    lines = [TEXT_INTRO]
    if steps:
        lines.append(STEPS_HEADING)
        for number, turn in enumerate(group_turns(steps), 1):
            lines.append(f"{number}. {step_line(turn[0])}")
            lines += [f"   in parallel: {step_line(step)}" for step in turn[1:]]
    return "\n".join([*lines, *_lesson_lines(lessons), labels.BRIEFING_CLOSING])


def example_opening(lessons: Sequence[Lesson], tool_names: dict[str, str]) -> str:
    """The user turn that leads the injected ones. `tool_names` maps each step's tool to the name it is called by."""
    lines = [EXAMPLE_INTRO, *_lesson_lines(lessons)]
    if tool_names:
        lines.append(TURNS_HEADING)
        lines += [alias_line(tool, name) for tool, name in tool_names.items() if tool != name]
    return "\n".join([*lines, labels.BRIEFING_CLOSING])


def hint_text(lessons: Sequence[Lesson]) -> str:
    """A labelled block for the moment a call has failed, or "" if there are no lessons."""
    if not lessons:
        return ""
    intro = f"{labels.HINT_OPENING} this error too. {_SLOTS}"
    return "\n".join([intro, *map(lesson_line, lessons), labels.HINT_CLOSING])


def group_turns(steps: Sequence[Step]) -> list[list[Step]]:
    turns: list[list[Step]] = []
    for step in steps:
        if step.parallel and turns:
            turns[-1].append(step)
        else:
            turns.append([step])
    return turns


def step_line(step: Step) -> str:
    call = f"{_one_line(step.tool)} {labels.defuse(arguments_json(step))}"
    return f"{call} -> {_one_line(step.result)}" if step.result else call


def lesson_line(lesson: Lesson) -> str:
    # Advice often quotes the error itself.
    cause = "" if lesson.error in lesson.advice else f' (error: "{lesson.error}")'
    return "- " + _one_line(f"{lesson.tool}{cause}: {lesson.advice}")


def alias_line(tool: str, name: str) -> str:
    return f"In it, {name} stands for the tool {_one_line(tool)}."


def example_result(step: Step) -> str:
    """Never empty, which some providers refuse."""
    return f"{labels.EXAMPLE_RESULT} {step.result.strip() or 'ok'}"


def arguments_json(step: Step) -> str:
    """With sorted keys, so that equal steps give equal bytes however they were stored."""
    return _encode(step.arguments).decode()


def _lesson_lines(lessons: Sequence[Lesson]) -> list[str]:
    return [LESSONS_HEADING, *map(lesson_line, lessons)] if lessons else []


def _one_line(text: str) -> str:
    return labels.defuse(" ".join(text.split()))
