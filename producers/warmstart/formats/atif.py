"""Documents in the Agent Trajectory Interchange Format."""

from warmstart.formats.builder import TranscriptBuilder, flag_of
from warmstart.formats.values import TOO_DEEP, Row, count_of, list_of, name_of, result_text, row_of, rows_of, word_of
from warmstart.transcript import Transcript, TranscriptError
from warmstart_schemas.events import Usage
from warmstart_schemas.limits import MAX_NESTING
from warmstart_schemas.terms import Verdict

# ATIF has no error field. Harbor's converters keep the host's flag in `extra`, and end the result with this line.
_FAILURE_LINE = "[error] tool reported failure"


def recognises(document: Row) -> bool:
    return "steps" in document and word_of(document.get("schema_version")).startswith("atif")


def read(document: Row, parent: Transcript | None = None, depth: int = 0) -> list[Transcript]:
    """The trajectory, then those of the subagents that it embeds."""
    if depth > MAX_NESTING:
        raise TranscriptError(f"subagent trajectories are {TOO_DEEP}")
    if not isinstance(document.get("steps"), list | tuple):
        raise TranscriptError("`steps` must be a list")
    agent = row_of(document.get("agent"))
    session = TranscriptBuilder(name_of(agent.get("name")))
    session.used(agent.get("model_name"))
    for step in rows_of(document["steps"]):
        if not step.get("is_copied_context"):
            _add_step(session, step)
    transcript = session.finish()
    _identify(transcript, document, parent)
    transcript.project = name_of(next(iter(list_of(row_of(agent.get("extra")).get("cwds"))), None))
    totals = row_of(document.get("final_metrics"))
    if spent := count_of(totals.get("total_prompt_tokens")):
        transcript.usage = Usage(spent, count_of(totals.get("total_completion_tokens")))
    subagents = rows_of(document.get("subagent_trajectories"))
    return [transcript, *(child for subagent in subagents for child in read(subagent, transcript, depth + 1))]


def _identify(transcript: Transcript, document: Row, parent: Transcript | None) -> None:
    # The documents of one run may share its `session_id`; only `trajectory_id` tells them apart.
    run = name_of(document.get("session_id")) or (parent.correlation_id if parent else None)
    parts = dict.fromkeys(filter(None, (run, name_of(document.get("trajectory_id")))))
    transcript.session_id, transcript.correlation_id = ":".join(parts) or None, run
    if parent:
        transcript.parent_id = parent.session_id
        if transcript.session_id == parent.session_id:
            transcript.session_id = None


def _add_step(session: TranscriptBuilder, step: Row) -> None:
    session.seen_at(step.get("timestamp"))
    source = word_of(step.get("source"))
    if source == "user":
        session.user(step.get("message"))
    if source not in ("agent", "assistant"):
        return
    session.model_turn()
    metrics = row_of(step.get("metrics"))
    session.used(step.get("model_name"), metrics.get("prompt_tokens"), metrics.get("completion_tokens"))
    ids = [
        session.call(call.get("tool_call_id"), call.get("function_name"), call.get("arguments")).id
        for call in rows_of(step.get("tool_calls"))
    ]
    results = rows_of(row_of(step.get("observation")).get("results"))
    # Results that name no call answer the step's last calls: a terminal shows one screen after a batch of commands.
    unnamed = iter(ids[-len(results) :])
    for result in results:
        if call_id := result.get("source_call_id") or next(unnamed, None):
            text = result_text(result.get("content"))
            flag = _flag(row_of(result.get("extra"))) or (_flag(row_of(step.get("extra"))) if len(ids) == 1 else None)
            session.result(call_id, text, flag or ("failed" if text.endswith(_FAILURE_LINE) else None))


def _flag(extra: Row) -> Verdict | None:
    nested = row_of(extra.get("tool_result_metadata"))
    return flag_of(extra.get("tool_result_is_error", extra.get("is_error", nested.get("is_error"))))
