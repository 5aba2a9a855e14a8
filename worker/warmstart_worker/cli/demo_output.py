"""Tells the demo's story in the terminal."""

from collections.abc import Iterator
from itertools import count

from rich.padding import Padding
from rich.table import Table

from warmstart_worker.cli.output import console, counted, fields, listed, say, table
from warmstart_worker.demo.story import Story

_MOST_LESSONS, _MOST_NEW_LESSONS = 6, 3
_PROMPT_CHARS = 300


def tell(story: Story) -> None:
    numbers = count(1)

    def chapter(title: str, *parts: Table | str) -> None:
        say(f"\n{next(numbers)}. {title}", "bold")
        for part in parts:
            console().print(Padding(part, (1, 0, 0, 3), expand=False))

    server = "a throwaway Redis or Valkey" if story.server == "real" else "fakeredis, as no real server is on PATH"
    say(f"warmstart demo, on {server}. Nothing is kept.", "bold")
    if story.samples:
        say("The samples are sessions of a scripted agent, not a model. Its tools really ran, in a scratch project.")
    status = story.status
    chapter(
        f"{counted(status.sessions, 'session')} settled: client -> stream -> dispatcher -> RQ worker -> index",
        f"{listed(status.task_types)}; {counted(status.calls, 'call')}, of which {status.failed_calls:,} failed. "
        "A lesson or a command needs three different users, or three unrelated sessions.",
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
        "The lessons" if len(lessons) == len(story.lessons) else f"The top {len(lessons)} of {status.lessons} lessons",
        table(["kind", ">sessions", "~advice"], lessons) if lessons else "None: no error has recurred enough.",
    )
    if hint := story.hint:
        advice = [("hint", lesson.advice) for lesson in hint.lessons]
        chapter("When a call fails: client.hint(tool, error)", fields([(hint.tool, hint.error), *advice]))
    whose, prompt = "" if story.samples else ", with the last session's prompt", story.prompt or ""
    chapter(
        f"A new session starts{whose}: client.start(...).text",
        fields([("prompt", prompt[:_PROMPT_CHARS] + "..." * (len(prompt) > _PROMPT_CHARS))]),
        story.briefing.text or "Nothing is worth telling it.",
    )


def _rounds(story: Story) -> Iterator[tuple[int, int, int, str]]:
    for one in story.rounds:
        more = len(one.new_lessons) - _MOST_NEW_LESSONS
        named = one.new_lessons[:_MOST_NEW_LESSONS] + [f"and {more} more"] * (more > 0)
        yield one.sessions, one.templates, one.lessons, "\n".join(named)
