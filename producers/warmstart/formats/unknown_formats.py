"""Tells a session in an unknown format, which must not be skipped in silence, from any other JSON."""

from collections import deque
from itertools import islice
from typing import Any

from warmstart.formats.values import Row, word_of
from warmstart.transcript import TranscriptError

KNOWN_FORMATS = (
    "the formats read are warmstart's plain JSONL, OpenAI chat, OpenAI Responses, openai-agents, Anthropic, Gemini, "
    "Bedrock Converse, Vercel AI SDK, pydantic-ai, LangChain, OpenTelemetry, gateways' request logs, ATIF, Hermes, "
    "Claude Code, Codex, Gemini CLI, opencode, OpenHands, induscode, pi, loom-agent and gloamy"
)

_MOST_VALUES = 2000
# Compared without case or separators.
_KEYS = frozenset(
    {"role", "speaker", "tool", "toolname", "toolcall", "toolcalls", "tooluse", "toolresult", "toolinvocations"}
    | {"functioncall", "trajectory", "turns", "conversation", "conversations", "observation", "exitcode"}
)
_TAGS = frozenset({"assistant", "human", "tooluse", "toolcall", "toolresult", "functioncall", "commandexecution"})
_LONGEST_WORD = 30


def refuse_foreign_calls(blocks: list[Row]) -> None:
    """Other formats share the roles but spell calls their own way. Reading on would silently lose every call."""
    kinds = (word_of(block.get("type")) for block in blocks)
    if any(kind.startswith(("tool", "function")) and not kind.endswith("tool_result") for kind in kinds):
        raise TranscriptError(f"a message holds tool calls in no known format; {KNOWN_FORMATS}")


def resembles_session(value: Any) -> bool:
    waiting = deque([value])
    for _ in range(_MOST_VALUES):
        if not waiting:
            break
        value = waiting.popleft()
        if isinstance(value, dict):
            if any(_plain(key) in _KEYS or _plain(item) in _TAGS for key, item in islice(value.items(), _MOST_VALUES)):
                return True
            value = list(value.values())
        if isinstance(value, list):
            waiting.extend(item for item in value[:_MOST_VALUES] if isinstance(item, dict | list))
    return False


def _plain(word: Any) -> str:
    is_word = isinstance(word, str) and len(word) <= _LONGEST_WORD
    return word.lower().replace("_", "").replace("-", "") if is_word else ""
