"""The builder that every reader fills: it pairs results with calls and enforces the limits."""

from collections.abc import Callable
from itertools import accumulate
from pathlib import PureWindowsPath
from typing import Any

from msgspec.structs import force_setattr

from warmstart.folders import relative_to
from warmstart.formats.host_text import failed_or_denied, is_cleared, is_interruption, users_words
from warmstart.formats.values import Row, arguments_of, count_of, name_of, result_text, seconds_of, texts_of, truth_of
from warmstart.hosts.projects import is_folder
from warmstart.transcript import Transcript, TranscriptError
from warmstart_schemas.events import Call, Usage
from warmstart_schemas.limits import MAX_CALLS, MAX_NAME_CHARS
from warmstart_schemas.terms import Verdict
from warmstart_schemas.text import well_formed

# How the shell tools of Codex, opencode and Gemini CLI are told where to run.
_FOLDER_ARGUMENTS = ("workdir", "working_directory", "dir_path", "directory")


def flag_of(is_error: Any) -> Verdict | None:
    """The verdict that an error flag stands for. An absent flag stands for none."""
    failed = truth_of(is_error)
    return None if failed is None else "failed" if failed else "ok"


def set_result(call: Call, result: str | None, flag: Verdict | None) -> None:
    # A call is frozen for its consumers. Until the session is finished, nobody but its builder holds it.
    force_setattr(call, "result", result)
    force_setattr(call, "flag", flag)


def keep_calls(transcript: Transcript, is_kept: Callable[[Call], bool]) -> None:
    """Drops the other calls. Each user turn keeps its place among those that are left."""
    kept_before = [0, *accumulate(map(is_kept, transcript.calls))]
    transcript.turn_positions = [kept_before[position] for position in transcript.turn_positions]
    transcript.calls = list(filter(is_kept, transcript.calls))


def not_empty(*transcripts: Transcript) -> list[Transcript]:
    return [transcript for transcript in transcripts if transcript.calls or transcript.user_turns]


def checked(transcript: Transcript) -> Transcript:
    """Every reading's last step: it refuses a session that no event could carry, and makes folders relative."""
    for field in ("session_id", "parent_id", "correlation_id", "user", "host", "model"):
        if len(getattr(transcript, field) or "") > MAX_NAME_CHARS:
            raise TranscriptError(f"`{field}` is longer than {MAX_NAME_CHARS} characters")
    if max(len(transcript.calls), len(transcript.user_turns)) > MAX_CALLS:
        raise TranscriptError(f"the session has more than {MAX_CALLS:,} calls or user turns")
    if not transcript.folder and is_folder(transcript.project):
        transcript.folder = transcript.project
    ways = {place: relative_to(transcript.folder, place) for call in transcript.calls if (place := call.folder)}
    for call in transcript.calls if ways else ():
        force_setattr(call, "folder", ways.get(call.folder or ""))
    return transcript


def _asked_folder(current: str, arguments: Row) -> str:
    """Where a command asks to be run. Any other tool's folder is only what it looks at."""
    asked = next(filter(None, map(name_of, map(arguments.get, _FOLDER_ARGUMENTS))), None)
    if not asked or arguments.keys().isdisjoint(("command", "cmd")):
        return current
    return asked if asked.startswith("~") or PureWindowsPath(asked).root else f"{current}/{asked}"


class TranscriptBuilder:
    """One session while it is being read. Its methods take values as they come, of any type."""

    def __init__(self, host: str | None = None) -> None:
        self.transcript = Transcript(host=host)
        self.folder: str | None = None
        """Where calls run for now, if the host records it."""
        self._waiting: dict[str, list[Call]] = {}
        self._turn = -1
        self._turn_is_open = False
        self._turn_id: str | None = None
        self._tokens: dict[str | int, tuple[int, int]] = {}

    def user(self, content: Any) -> None:
        """Adds what the user wrote in a message, if anything."""
        self._turn_is_open = False
        texts = [words for text in texts_of(content) if (words := users_words(text))]
        if texts and is_interruption(texts[-1]):
            self.transcript.status = "aborted"
        if prompt := "\n".join(text for text in texts if not is_interruption(text)):
            self.transcript.user_turns.append(well_formed(prompt))
            self.transcript.turn_positions.append(len(self.transcript.calls))

    def model_turn(self, message_id: str | None = None) -> None:
        """Starts a reply of the model, unless this is one more part of the reply with that id."""
        if message_id is None or message_id != self._turn_id:
            self._turn += 1
        self._turn_id = message_id
        self._turn_is_open = True
        # A fault or an interruption is over once the model answers again.
        self.transcript.status = "completed"

    def model_item(self) -> None:
        """For formats that do not delimit replies: one lasts until a result or a user message comes."""
        if not self._turn_is_open:
            self.model_turn()

    def call(self, call_id: Any, tool: Any, arguments: Any) -> Call:
        calls = self.transcript.calls
        if len(calls) == MAX_CALLS:
            raise TranscriptError(f"the session has more than {MAX_CALLS:,} calls")
        fields = arguments_of(arguments)
        folder = self.folder and _asked_folder(self.folder, fields)
        call = Call(name_of(call_id) or "", name_of(tool) or "unknown", fields, turn=self._turn, folder=folder)
        calls.append(call)
        waiting = self._waiting.get(call.id)
        # Ids repeat. A result answers the latest turn that used its id, and within that turn the earliest call.
        if waiting and waiting[0].turn == self._turn:
            waiting.append(call)
        else:
            self._waiting[call.id] = [call]
        return call

    def result(self, call_id: Any, content: Any, flag: Verdict | None = None, tool: Any = None) -> Call | None:
        """Answers the call with this id, and returns it. A result that no call waits for is dropped."""
        self._turn_is_open = False
        waiting = self._waiting.get(name_of(call_id) or "") or self._waiting.get("")
        if not waiting:
            return None
        index = next((i for i, call in enumerate(waiting) if call.tool == tool), 0) if len(waiting) > 1 else 0
        call = waiting.pop(index)
        text = well_formed(content if type(content) is str else result_text(content))
        if not is_cleared(text):
            set_result(call, text, failed_or_denied(text) if flag == "failed" else flag)
        return call

    def hosted_result(self, call_id: Any, content: Any, flag: Verdict | None = None) -> None:
        """Answers a call that the provider ran in the middle of a reply, so that what follows may depend on it."""
        self.result(call_id, content, flag)
        self.model_turn()

    def seen_at(self, time: Any) -> None:
        if time is not None and (seconds := seconds_of(time)):
            self.transcript.at = max(seconds, self.transcript.at or 0)

    def used(self, model: Any, spent: Any = None, made: Any = None, key: str | None = None) -> None:
        """Notes a model's tokens in and out. They add up, except that later ones replace those with the same key."""
        self.transcript.model = name_of(model) or self.transcript.model
        if (spent or made) and any(counts := (count_of(spent), count_of(made))):
            self._tokens[key or len(self._tokens)] = counts

    def finish(self) -> Transcript:
        transcript = self.transcript
        if self._tokens and transcript.usage is None:
            transcript.usage = Usage(*(count_of(*counts) for counts in zip(*self._tokens.values(), strict=True)))
        return transcript
