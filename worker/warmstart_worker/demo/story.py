"""Runs the demo, and records what happened."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from warmstart import Briefing
from warmstart.matching import fits, reported_errors
from warmstart.transcript import Problem, Transcript
from warmstart_schemas.events import Call, SessionSettled
from warmstart_schemas.items import Fact, Lesson, Template
from warmstart_schemas.settings import Settings
from warmstart_worker.demo.in_one_process import Crew
from warmstart_worker.demo.secret import Redaction
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.dead_letters import dead_letters
from warmstart_worker.index.status import Status, read_status
from warmstart_worker.index.views import Kind, items_of
from warmstart_worker.mining.work import judge_session
from warmstart_worker.operations.learning import Learner
from warmstart_worker.operations.sources import Found, Sources
from warmstart_worker.sandbox import Sandbox

NEW_SAMPLE_PROMPT, SAMPLE_USER = "Add a Swedish locale to the shop.", "dev-1"

_FAILURES_KEPT = 200


class Hint(Struct, frozen=True):
    """A failed call's error line, and the lessons that it gets."""

    tool: str
    error: str
    lessons: list[Lesson]


class Story(Struct, frozen=True, kw_only=True):
    """What the demo shows. `briefing` is what `user` gets for `prompt`, and `shared` what anyone else does."""

    samples: bool
    server: str
    status: Status
    redaction: Redaction | None
    top: list[Template]
    commands: list[Fact]
    lessons: list[Lesson]
    hint: Hint | None
    prompt: str | None
    user: str | None
    briefing: Briefing
    shared: Briefing
    problems: list[str]


class Demo:
    """Sends sessions through the client, as agents would, and has real workers learn them."""

    def __init__(self, box: Sandbox) -> None:
        self.crew = Crew(box.space)
        self._box = box
        self._learner = Learner(box.space)
        self._failures: deque[Call] = deque(maxlen=_FAILURES_KEPT)
        self._latest: tuple[str | None, str | None] = None, None
        """The last session's prompt and user."""

    def publish(self, sources: Sources, progress: Callable[[int], None]) -> Iterator[str]:
        """Yields each problem as it is met. Everything else is indexed by the end."""
        for found in sources.read(progress):
            if problem := found if isinstance(found, Problem) else self._publish(found):
                yield str(problem)
        self._learner.send()
        self.crew.work_off()
        yield from (f"session {letter.session_id}: {letter.cause}" for letter in dead_letters(self._box.space))

    def story(self, redaction: Redaction | None, problems: Sequence[str] = ()) -> Story:
        """Starts a new session. Only the samples come with a redaction to show."""
        client, status = self._box.client, read_status(self._box.space)
        if not status.sessions:
            raise RefusedError("No sessions were found there.")
        prompt, user = (NEW_SAMPLE_PROMPT, SAMPLE_USER) if redaction else self._latest
        briefing = client.start("warmstart-demo", prompt=prompt, user=user)
        self.crew.work_off()
        return Story(
            samples=redaction is not None,
            server="real" if self._box.url.startswith("unix:") else "fakeredis",
            status=status,
            redaction=redaction,
            top=[template for task_type in status.task_types if (template := client.top(task_type))],
            commands=self._shared(Fact),
            lessons=self._shared(Lesson),
            hint=self._hint(),
            prompt=prompt,
            user=user,
            briefing=briefing,
            shared=client.preview(prompt=prompt),
            problems=[*problems],
        )

    def _publish(self, found: Found) -> Problem | None:
        if isinstance(event := found.scrubbed(Settings()), Problem):
            return event
        if isinstance(event, SessionSettled):
            self._failures += (one.call for one in judge_session([event], Settings()) if one.verdict == "failed")
            self._latest = (event.user_turns[0], event.user) if event.user_turns else self._latest
        if not isinstance(found.item, Transcript):
            return self._learner.add(found)  # a line of an export, which no client could have sent
        try:
            self._box.client.settle(found.item.session_id or "", found.item)
        except ValueError as error:
            return found.problem(error)
        return None

    def _shared(self, kind: type[Kind]) -> list[Kind]:
        return [one for one in items_of(self._box.space, kind) if not one.user and not one.awaiting_review]

    def _hint(self) -> Hint | None:
        """For the latest failure that gets one."""
        for call in reversed(self._failures):
            if lessons := self._box.client.hint(call.tool, call.result or ""):
                lines = reported_errors(call.result or "")
                error = next((line for line in lines if fits(lessons[0].error, line.lower())), lessons[0].error)
                return Hint(call.tool, error, lessons)
        return None
