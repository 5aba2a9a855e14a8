"""Tells the demo's story in the terminal."""

from functools import partial
from itertools import count

from warmstart_worker.cli.output import counted, fields, listed, quote, say, table
from warmstart_worker.demo.story import Story

_MOST_LESSONS = 6
_PROMPT_CHARS = 300
_table, _fields = partial(table, indent=3), partial(fields, indent=3)


def tell(story: Story) -> None:
    numbers = count(1)

    def chapter(title: str, *parts: str) -> None:
        say(f"\n{next(numbers)}. {title}\n", "bold")
        quote("\n\n".join(parts))

    server = "a throwaway Redis or Valkey" if story.server == "real" else "fakeredis, as no real server is on PATH"
    say(f"warmstart demo, on {server}. Nothing is kept.", "bold")
    if story.samples:
        say("The samples are sessions of a scripted agent, not a model. Its tools really ran, in a scratch project.")
    whose, prompt = "" if story.samples else ", as the last one did", story.prompt or ""
    asked = [("user", story.user or "none"), ("prompt", prompt[:_PROMPT_CHARS] + "..." * (len(prompt) > _PROMPT_CHARS))]
    chapter(
        f"A new session starts{whose}: client.start(...).text",
        _fields(asked),
        _prose(story.briefing.text or "Nothing is worth telling it."),
    )
    if story.shared.text != story.briefing.text:
        chapter("Anyone else gets only what three users share", _prose(story.shared.text or "Nothing."))
    status, rule = story.status, "Nothing is shared until three users, or three unrelated sessions, have it."
    calls = f"{counted(status.calls, 'call')}, of which {status.failed_calls:,} failed"
    chapter(
        f"Learnt from {counted(status.sessions, 'session')}: client -> stream -> dispatcher -> RQ worker -> index",
        _prose(f"{listed(status.task_types)}; {calls}. {rule}"),
    )
    if redaction := story.redaction:
        chapter(
            "A planted fake secret " + ("REACHED the stream" if redaction.leaked else "never left the client"),
            _fields([("a tool printed", redaction.printed), ("the stream has", redaction.logged)]),
        )
    if top := [(t.task_type, f"{t.score:.2f}", t.sessions, t.description) for t in story.top]:
        chapter("The top template of each task type", _table(["type", ">score", ">sources", "~steps"], top))
    if commands := [(one.sessions, one.text) for one in story.commands[:_MOST_LESSONS]]:
        chapter("The commands that work here", _table([">sessions", "~command"], commands))
    lessons = [(one.kind.replace("_", " "), one.sessions, one.advice) for one in story.lessons[:_MOST_LESSONS]]
    chapter(
        "The lessons" if len(lessons) == len(story.lessons) else f"The top {len(lessons)} of {len(story.lessons)}",
        _table(["kind", ">sessions", "~advice"], lessons) if lessons else _prose("None: no error has recurred enough."),
    )
    if hint := story.hint:
        advice = [("hint", lesson.advice) for lesson in hint.lessons]
        chapter("When a call fails: client.hint(tool, error)", _fields([(hint.tool, hint.error), *advice]))


def _prose(text: str) -> str:
    return _table(["~"], [[text]])
