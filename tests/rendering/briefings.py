"""Briefings and conversations that the rendering and provider tests share."""

from warmstart.briefing import Briefing
from warmstart_schemas.items import Fact, Lesson, Step, Template

NATIVE_FORMATS = ("openai", "responses", "anthropic", "gemini", "bedrock")
PROMPT = "Fix the failing test."


def template(*steps):
    heading = "What did the work of similar tasks:"
    return Template(id="0123456789ab", name="fix", description="", task_type="code", steps=[*steps], heading=heading)


def lesson(number=0, advice="Read the file first, then write it."):
    error = "File <path> has not been read"
    brief = f'write (error: "{error}"): {advice}'
    return Lesson(id=f"{number:012x}", tool="write", error=error, advice=advice, kind="step_first", brief=brief)


def command(text="make check", number=0):
    return Fact(id=f"c{number:011x}", kind="command", text=text, heading="Works here", brief=f"`{text}`")


TEMPLATE = template(
    Step("read", {"path": "<path>"}, "<text>", "read_only", 'read(path="<path>")'),
    Step("grep", {"pattern": "<pattern>", "paths": ["<path>"]}, "", "read_only", 'grep(pattern="<pattern>")'),
    Step("bash", {"command": "pytest <path>"}, "exit code 0", "write", "pytest <path>"),
)
ODD_TOOLS = ("files.read", "files_read", "files:read", "3d-render", "読む", "x" * 70 + "a", "x" * 70 + "b", "-a")

FULL = Briefing(reason="served", template=TEMPLATE, lessons=[lesson()])
BRIEFINGS = {
    "full": FULL,
    "template only": Briefing(reason="served", template=TEMPLATE),
    "lessons only": Briefing(reason="served", lessons=[lesson(1), lesson(2, "先にファイルを読んでください。")]),
    "commands only": Briefing(reason="served", facts=[command(), command("mise run lint", 1)]),
    "odd tool names": Briefing(
        reason="served", template=template(*(Step(t, {}, " ", "write", f"{t}()") for t in ODD_TOOLS))
    ),
}

IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}
IMAGE_PROMPTS = {
    "openai": {"role": "user", "content": [IMAGE]},
    "responses": {"role": "user", "content": [{"type": "input_image", "image_url": "data:,", "detail": "auto"}]},
    "anthropic": {"role": "user", "content": [{"type": "image", "source": {"type": "url", "url": "data:,"}}]},
    "gemini": {"role": "user", "parts": [{"inline_data": {"mime_type": "image/png", "data": b"png"}}]},
    "bedrock": {"role": "user", "content": [{"image": {"format": "png", "source": {"bytes": b"png"}}}]},
}


def user_message(format_name, text=PROMPT):
    if format_name == "gemini":
        return {"role": "user", "parts": [{"text": text}]}
    return {"role": "user", "content": [{"text": text}] if format_name == "bedrock" else text}


def real_turn(format_name):
    """One call that the agent really made, and its result."""
    if format_name == "responses":
        return [
            {"type": "function_call", "call_id": "call_1", "name": "ls", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "call_1", "output": "a.py"},
        ]
    if format_name == "anthropic":
        return [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "call_1", "name": "ls", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call_1", "content": "a.py"}]},
        ]
    if format_name == "gemini":
        return [
            {"role": "model", "parts": [{"function_call": {"name": "ls", "args": {}}}]},
            {"role": "user", "parts": [{"function_response": {"name": "ls", "response": {"output": "a.py"}}}]},
        ]
    if format_name == "bedrock":
        return [
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": "call_1", "name": "ls", "input": {}}}]},
            {"role": "user", "content": [{"toolResult": {"toolUseId": "call_1", "content": [{"text": "a.py"}]}}]},
        ]
    call = {"id": "call_1", "type": "function", "function": {"name": "ls", "arguments": "{}"}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "call_1", "content": "a.py"}]
