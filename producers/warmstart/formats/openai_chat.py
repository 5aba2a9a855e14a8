"""OpenAI chat messages."""

from warmstart.formats.builder import TranscriptBuilder, flag_of
from warmstart.formats.values import Row, list_of, row_of

ROLES = frozenset({"system", "developer", "user", "human", "assistant", "ai", "tool", "function"})
# A message with no other fields, and text for its content, is in no other format.
PLAIN_FIELDS = frozenset(
    {"role", "content", "name", "tool_calls", "tool_call_id", "is_error", "function_call"}
    | {"refusal", "annotations", "audio", "reasoning", "reasoning_content"}
)


def add(session: TranscriptBuilder, message: Row, role: str) -> None:
    if role == "tool" or role == "function":
        flag = flag_of(message.get("is_error", message.get("isError")))
        if flag is None and message.get("status") == "error":
            flag = "failed"
        session.result(message.get("tool_call_id"), message.get("content"), flag, message.get("name"))
    elif role == "assistant" or role == "ai":
        session.model_turn()
        add_calls(session, message)
    elif role == "user" or role == "human":
        session.user(message.get("content"))


def implied_role(message: Row) -> str | None:
    """Some programs have their own names for roles, such as `agent` and `ipython`. The fields still tell."""
    return "assistant" if message.get("tool_calls") else "tool" if message.get("tool_call_id") else None


def add_calls(session: TranscriptBuilder, message: Row) -> None:
    for item in list_of(message.get("tool_calls")):
        call = row_of(item)
        if function := row_of(call.get("function")):
            session.call(call.get("id"), function.get("name"), function.get("arguments"))
        elif custom := row_of(call.get("custom")):
            session.call(call.get("id"), custom.get("name"), {"input": custom.get("input")})
        elif "name" in call:
            session.call(call.get("id"), call["name"], call.get("arguments", call.get("args")))
    if message.get("function_call") and not message.get("tool_calls"):
        function = row_of(message["function_call"])
        session.call(None, function.get("name"), function.get("arguments"))
