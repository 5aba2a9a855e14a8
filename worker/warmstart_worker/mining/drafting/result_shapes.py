"""Says what a call returned without showing it: a shape, a short status, or a slot."""

import re
from typing import Final

from warmstart.results.fields import top_fields
from warmstart_schemas.claims import Proposal
from warmstart_worker.safety.showing import Screen
from warmstart_worker.safety.slots import kind_of
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.words import name_parts

_MAX_KEYS: Final = 8
_LIST_OF_OBJECTS = re.compile(r"\[\s*+(?=\{)")
_STATUS = re.compile(r"[A-Za-z][a-z]{1,14}(?: [a-z]{1,14}){0,2}[.!]?")
_STATUS_WORDS: Final = ("success", "done", "ok", "complete", "sent", "saved", "created", "updated", "accepted")


def is_fetched(judged: JudgedCall) -> bool:
    """Whether the result is text from outside, which anyone may have written."""
    untrusted = "<untrusted" in (judged.call.result or "")[:100]
    return untrusted or judged.effect == "network" or judged.tool_class == "research"


def draft_result(judged: JudgedCall, screen: Screen) -> str | Proposal:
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
        return _shape(text, "{}", "<object>", screen)
    if text.startswith("["):
        opening = _LIST_OF_OBJECTS.match(text)
        return _shape(text[opening.end() :], "[{}, ...]", "<list>", screen) if opening else "<list>"
    if _STATUS.fullmatch(text) and any(word in text.lower() for word in _STATUS_WORDS):
        plain = screen.value("", text.rstrip(".!").lower())
        return Proposal(text, "ok") if plain else "ok"
    return "<number>" if kind_of(text) == "number" else "<text>"


def _searches(tool: str) -> bool:
    return not {"grep", "glob", "search", "find", "list", "ls"}.isdisjoint(name_parts(tool))


def _shape(text: str, frame: str, slot: str, screen: Screen) -> str | Proposal:
    keys = list(top_fields(text))
    first = keys[:_MAX_KEYS]
    fields = [key for key in first if screen.field(key)]
    # Where most keys are data, the object is a map, and the rest only look like fields.
    if 2 * len(fields) <= len(first):
        return slot
    listed = ", ".join([*fields, "..."] if len(keys) > len(fields) else fields)
    return Proposal(frame.replace("{}", "{" + listed + "}"), slot)
