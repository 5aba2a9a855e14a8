"""Says what a call returned without showing it: a shape, a short status, or a slot."""

import re
from collections.abc import Collection
from typing import Final

from warmstart_schemas.drafts import Proposal
from warmstart_worker.mining.drafting import literals
from warmstart_worker.mining.drafting.argument_slots import is_schema_key
from warmstart_worker.mining.judging.calls import JudgedCall
from warmstart_worker.mining.judging.envelopes import top_fields

_MAX_KEYS: Final = 8
_LIST_OF_OBJECTS = re.compile(r"\[\s*+(?=\{)")
_STATUS = re.compile(r"[A-Za-z][a-z]{1,14}(?: [a-z]{1,14}){0,2}[.!]?")
_STATUS_WORDS: Final = ("success", "done", "ok", "complete", "sent", "saved", "created", "updated", "accepted")


def is_fetched(judged: JudgedCall) -> bool:
    """Whether the result is text from outside, which anyone may have written."""
    untrusted = "<untrusted" in (judged.call.result or "")[:100]
    return untrusted or judged.effect == "network" or judged.tool_class == "research"


def draft_result(judged: JudgedCall, personal: Collection[str]) -> str | Proposal:
    text = (judged.call.result or "").strip()
    if judged.shell_input or judged.tool_class == "code":
        return "<output>"
    if is_fetched(judged):
        return "<fetched_content>"
    if not text:
        return "ok"
    if judged.tool_class == "file":
        reads = judged.effect == "read_only"
        return "ok" if not reads else "<matches>" if _searches(judged.call.tool) else "<file_contents>"
    if text.startswith("{"):
        return _shape(text, "{}", "<object>", personal)
    if text.startswith("["):
        opening = _LIST_OF_OBJECTS.match(text)
        return _shape(text[opening.end() :], "[{}, ...]", "<list>", personal) if opening else "<list>"
    if _STATUS.fullmatch(text) and any(word in text.lower() for word in _STATUS_WORDS):
        plain = literals.is_plain_literal(text.rstrip(".!").lower().replace(" ", "_"), personal)
        return Proposal(text, "ok") if plain else "ok"
    return "<number>" if literals.kind_of(text) == "number" else "<text>"


def _searches(tool: str) -> bool:
    return not {"grep", "glob", "search", "find", "list", "ls"}.isdisjoint(literals.short_parts(tool))


def _shape(text: str, frame: str, slot: str, personal: Collection[str]) -> str | Proposal:
    keys = list(top_fields(text))
    first = keys[:_MAX_KEYS]
    fields = [key for key in first if is_schema_key(key, personal)]
    # Where most keys are data, the object is a map, and the rest only look like fields.
    if 2 * len(fields) <= len(first):
        return slot
    listed = ", ".join([*fields, "..."] if len(keys) > len(fields) else fields)
    return Proposal(frame.replace("{}", "{" + listed + "}"), slot)
