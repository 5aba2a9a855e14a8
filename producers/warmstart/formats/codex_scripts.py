"""What Codex's scripts did.

In code mode the model's only tool is `exec`, which takes JavaScript, and the script calls the real tools. The rollout
has an item for each of those calls. They are read as if the model had made them, so that both modes teach alike.
"""

import shlex
from urllib.parse import unquote

from warmstart.formats.builder import TranscriptBuilder
from warmstart.formats.host_text import shell_result
from warmstart.formats.values import Row, field_at, list_of, name_of, result_text, row_of, word_of
from warmstart_schemas.terms import Verdict

SCRIPT_TOOLS = ("exec", "wait")

_SCRIPT_FLAGS = ("-lc", "-c", "-command", "/c")
# The user typed the first. The second is input to a command that has an item of its own.
_NOT_THE_MODELS_COMMANDS = ("user_shell", "unified_exec_interaction")
_FLAGS: dict[str, Verdict] = {"completed": "ok", "failed": "failed", "declined": "denied"}


def add_action(session: TranscriptBuilder, item: Row) -> bool:
    """Adds the call that a completed item records, and says whether it records one."""
    call_id, flag = item.get("id"), _FLAGS.get(word_of(item.get("status")))
    match word_of(item.get("type")):
        case "commandexecution" if word_of(item.get("source")) not in _NOT_THE_MODELS_COMMANDS:
            session.call(call_id, "exec_command", _command(item, session.transcript.folder))
            # Codex calls any exit code but 0 a failure, even for a search with no match, so the code is left to speak.
            code = item.get("exit_code")
            output = shell_result(item.get("aggregated_output"), code)
            session.result(call_id, output, flag if flag == "denied" or code is None else None)
        case "filechange":
            session.call(call_id, "apply_patch", {"input": _patch(row_of(item.get("changes")))})
            session.result(call_id, item.get("stderr") or item.get("stdout"), flag)
        case "mcptoolcall":
            tool = f"mcp__{name_of(item.get('server'))}__{name_of(item.get('tool'))}"
            session.call(call_id, tool, row_of(item.get("arguments")))
            session.result(call_id, field_at(item, "error", "message") or field_at(item, "result", "content"), flag)
        case _:
            return False
    return True


def _command(item: Row, folder: str | None) -> Row:
    words = [word for word in list_of(item.get("command")) if isinstance(word, str)]
    is_wrapped = len(words) > 2 and words[-2].lower() in _SCRIPT_FLAGS
    arguments = {"cmd": words[-1] if is_wrapped else shlex.join(words)}
    place = name_of(item.get("cwd")) or ""
    place = unquote(place.removeprefix("file://")) if place.startswith("file://") else place
    if place and place.replace("\\", "/").strip("/") != (folder or "").replace("\\", "/").strip("/"):
        arguments["workdir"] = place
    return arguments


def _patch(changes: Row) -> str:
    lines = ["*** Begin Patch"]
    for path, change in changes.items():
        fields = row_of(change)
        lines.append(f"*** {word_of(fields.get('type')).title()} File: {path}")
        if word_of(fields.get("type")) == "add":
            lines += [f"+{line}" for line in result_text(fields.get("content")).splitlines()]
        else:
            lines += result_text(fields.get("unified_diff")).splitlines()
    return "\n".join([*lines, "*** End Patch"])
