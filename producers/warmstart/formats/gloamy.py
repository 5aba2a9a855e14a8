"""gloamy's tool outcomes, and the tasks of its `tasks.db`."""

from itertools import dropwhile

from warmstart.formats.builder import TranscriptBuilder, flag_of
from warmstart.formats.values import Row, embedded_json, name_of, rows_of, texts_of, truth_of, word_of
from warmstart.transcript import Transcript, TranscriptError
from warmstart_schemas.terms import Status

_STATUSES: dict[str, Status] = {"failed": "faulted", "timed_out": "faulted", "cancelled": "aborted"}
# Paragraphs that gloamy puts before the user's words.
_PREAMBLES = ("[Memory context]", "[Lessons learned")


def is_outcome(row: Row) -> bool:
    return "tool_name" in row and "success" in row and "output" in row


def add_step(session: TranscriptBuilder, outcomes: list[Row]) -> None:
    """Adds the calls of one model turn. gloamy gives them no ids."""
    session.transcript.host = session.transcript.host or "gloamy"
    session.model_turn()
    for outcome in outcomes:
        session.call(None, outcome.get("tool_name"), outcome.get("arguments"))
        succeeded = truth_of(outcome.get("success"))
        session.result(None, outcome.get("output"), flag_of(None if succeeded is None else not succeeded))


def read_task(task: Row, checkpoints: list[Row]) -> Transcript:
    session = TranscriptBuilder("gloamy")
    # The resumable history has the user's own words; the other also has tool results in the user's role.
    histories = (rows_of(embedded_json(task.get(f"{name}_history_json"))) for name in ("resumable", "execution"))
    for message in next(filter(None, histories), []):
        if word_of(message.get("role")) == "user":
            session.user([_without_preambles(text) for text in texts_of(message.get("content"))])
    for checkpoint in checkpoints:
        items = embedded_json(checkpoint.get("items_json"))
        if not isinstance(items, list):
            raise TranscriptError("a checkpoint's `items_json` is not a JSON list")
        add_step(session, rows_of(items))
    session.used(task.get("model"))
    session.seen_at(task.get("updated_at"))
    transcript = session.finish()
    if len(transcript.user_turns) > 1:  # The history and the checkpoints are kept apart.
        transcript.turn_positions = []
    transcript.session_id = name_of(task.get("task_id"))
    transcript.correlation_id = name_of(task.get("thread_id"))
    transcript.status = _STATUSES.get(word_of(task.get("status")).replace(" ", "_"), "completed")
    return transcript


def _without_preambles(text: str) -> str:
    return "\n\n".join(dropwhile(lambda paragraph: paragraph.startswith(_PREAMBLES), text.split("\n\n")))
