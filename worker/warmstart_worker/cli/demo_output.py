"""Tells the demo's story in the terminal."""

from collections.abc import Iterator
from itertools import count

from warmstart_worker.cli.output import counted, fields, listed, quote, say, table
from warmstart_worker.demo.story import Story

_MOST_LESSONS, _MOST_NEW_LESSONS = 6, 3
_PROMPT_CHARS, _INDENT = 300, 3


def tell(story: Story) -> None:
    numbers = count(1)

    def chapter(title: str, *parts: str) -> None:
        say(f"\n{next(numbers)}. {title}", "bold")
        for part in parts:
            quote("\n" + table(["~"], [[part]], _INDENT))

    server = "a throwaway Redis or Valkey" if story.server == "real" else "fakeredis, as no real server is on PATH"
    say(f"warmstart demo, on {server}. Nothing is kept.", "bold")
    if story.samples:
        say("The samples are sessions of a scripted agent, not a model. Its tools really ran, in a scratch project.")
    whose, prompt = "" if story.samples else ", as the last one did", story.prompt or ""
    asked = [("user", story.user or "none"), ("prompt", prompt[:_PROMPT_CHARS] + "..." * (len(prompt) > _PROMPT_CHARS))]
    chapter(
        f"A new session starts{whose}: client.start(...).text",
        fields(asked),
        story.briefing.text or "Nothing is worth telling it.",
    )
    if story.shared.text != story.briefing.text:
        chapter("Anyone else gets only what three users share", story.shared.text or "Nothing.")
    status = story.status
    chapter(
        f"Learnt from {counted(status.sessions, 'session')}: client -> stream -> dispatcher -> RQ worker -> index",
        f"{listed(status.task_types)}; {counted(status.calls, 'call')}, of which {status.failed_calls:,} failed. "
        "Nothing is shared until three users, or three unrelated sessions, have it.",
        table([">sessions", ">templates", ">lessons", "~just learnt"], _rounds(story)),
    )
    if redaction := story.redaction:
        chapter(
            "A planted fake secret " + ("REACHED the stream" if redaction.leaked else "never left the client"),
            fields([("a tool printed", redaction.printed), ("the stream has", redaction.logged)]),
        )
    templates = ((t.task_type, f"{t.score:.2f}", t.sessions, t.description) for t in story.top)
    chapter(
        "The top template of each task type",
        table(["type", ">score", ">sources", "~steps"], templates) if story.top else "None: no session was usable.",
    )
    commands = [(one.sessions, one.text) for one in story.commands[:_MOST_LESSONS]]
    if commands:
        chapter("The commands that work here", table([">sessions", "~command"], commands))
    lessons = [(one.kind.replace("_", " "), one.sessions, one.advice) for one in story.lessons[:_MOST_LESSONS]]
    chapter(
        "The lessons" if len(lessons) == len(story.lessons) else f"The top {len(lessons)} of {len(story.lessons)}",
        table(["kind", ">sessions", "~advice"], lessons) if lessons else "None: no error has recurred enough.",
    )
    if hint := story.hint:
        advice = [("hint", lesson.advice) for lesson in hint.lessons]
        chapter("When a call fails: client.hint(tool, error)", fields([(hint.tool, hint.error), *advice]))


def _rounds(story: Story) -> Iterator[tuple[int, int, int, str]]:
    for one in story.rounds:
        more = len(one.new_lessons) - _MOST_NEW_LESSONS
        named = one.new_lessons[:_MOST_NEW_LESSONS] + [f"and {more} more"] * (more > 0)
        yield one.sessions, one.templates, one.lessons, "\n".join(named)
