"""How a session got past the failure of a tool that takes named arguments."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import takewhile

from warmstart_schemas.episodes import Cause, Fix
from warmstart_worker.mining.judging.calls import JudgedCall
from warmstart_worker.mining.judging.tools import is_known_tool, is_remote
from warmstart_worker.mining.lessons.error_lines import further_sentence
from warmstart_worker.mining.lessons.failures import Aftermath, Failure
from warmstart_worker.mining.lessons.masking import is_identifier, is_plain_literal, leaves, mask_error
from warmstart_worker.mining.lessons.safety import overrides_safeguard, steers
from warmstart_worker.mining.words import is_personal_key

_NAME_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PLACES = frozenset({"path", "file", "filename", "url", "uri", "repo", "number", "key", "name"})
_FILLER = frozenset({"id", "by", "of", "to", "the", "is", "in", "on", "not", "number", "total", "file", "mcp"})
_NARRATION = frozenset({"description", "explanation", "justification", "thought", "timeout"})
_NOT_FOUND = re.compile(r"not found|not exist|no such|could not (?:find|resolve)|^unknown ", re.IGNORECASE)
_RULE = re.compile(
    r"\b(?:cannot|can't|can only|must|should|not (?:allowed|supported|enough|available|eligible|match)|insufficient"
    r"|exceeds?|already|too (?:large|long|many))\b",
    re.IGNORECASE,
)
# A crash or a lost connection may be worded like a rule, and is none.
_BREAKDOWN = re.compile(
    r"^(?:Type|Attribute|Key|Index|Runtime)Error|[Cc]onnect|[Ss]erver|[Ss]ervice is|of (?:undefined|null)"
)
_TYPE_NAMES: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}
_SELECTORS = ("command", "action", "method", "operation", "op")
_BAD_CHOICE = re.compile(r"(?:unknown|unrecognized|invalid|unsupported) \W?(?:command|action|method|op)", re.IGNORECASE)
_MOST_UNBLAMED_CHANGES = 2
_MOST_STEPS = 3
_LONGEST_TARGET = 300


def tool_aftermath(failure: Failure) -> Aftermath:
    failed = failure.judged.call
    blamed = _blamed(failure)
    # One tool may do several things. `view` is no retry of `str_replace`, unless the error is about that choice.
    selector = _selector(failure.judged)
    if selector in blamed and _BAD_CHOICE.search(failure.line):
        selector = ""
    between: list[JudgedCall] = []
    tried: dict[tuple[str, str], Fix] = {}
    for later in failure.sequel():
        if later.call.tool != failed.tool or later.call.arguments.get(selector) != failed.arguments.get(selector):
            between.append(later)
        elif later.verdict in ("ok", "failed") and _same_intent(failure, later, blamed):
            fixes = _fixes(failure, later, between, blamed)
            if later.verdict == "ok":
                return Aftermath(fixes, True, *_cause(failure, blamed, repeatable=not fixes))
            if _same_error(failure, later):
                tried |= {(fix.how, fix.what): Fix(fix.how, fix.what, worked=False) for fix in fixes}
    return Aftermath((*tried.values(), *_switch(failure)), False, *_cause(failure, blamed, repeatable=False))


@lru_cache(maxsize=4096)
def _parts(name: str) -> frozenset[str]:
    return frozenset(part.lower().removesuffix("s") for part in _NAME_PARTS.findall(name)) - _FILLER


@lru_cache(maxsize=4096)
def _is_target(key: str) -> bool:
    """Whether the argument says what the call is about, rather than what to do with it."""
    parts = _NAME_PARTS.findall(key)
    return is_personal_key(key) or (bool(parts) and parts[-1].lower() in _PLACES)


def _selector(judged: JudgedCall) -> str:
    return next((key for key in _SELECTORS if isinstance(judged.call.arguments.get(key), str)), "")


def _targets(judged: JudgedCall) -> dict[str, object]:
    arguments = judged.call.arguments
    return {key: value for key, value in arguments.items() if isinstance(value, str | int) and _is_target(key)}


def _blamed(failure: Failure) -> list[str]:
    """The arguments whose value the error repeats, or failing that, whose name it uses."""
    arguments, said = failure.judged.call.arguments, _parts(failure.line)
    tokens = {token.strip("'\"`.,:()") for token in failure.line.split()}
    echoed = [key for key in arguments if any(len(v) > 2 and v in tokens for _, v in leaves({key: arguments[key]}))]
    named = [key for key in arguments if _parts(key) & said]
    return [key for key in echoed if key in named] or echoed or named


def _same_error(failure: Failure, later: JudgedCall) -> bool:
    result = (later.call.result or "")[:1000]
    return all(word in result for word in failure.line.split() if word.isalpha())


def _same_intent(failure: Failure, later: JudgedCall, blamed: Sequence[str]) -> bool:
    before, after = failure.judged.call.arguments, later.call.arguments
    targets = _targets(failure.judged)
    moved = [key for key in targets if key in after and after[key] != targets[key]]
    kept = [key for key in before if key in after and after[key] == before[key] and key not in _NARRATION]
    if not moved:
        if targets:
            return any(key in after for key in targets) or any(value in after.values() for value in targets.values())
        return 2 * len(kept) >= len(before) or any(
            _alike(value, new) for value in before.values() for new in after.values()
        )
    if all(_alike(targets[key], after[key]) for key in moved):
        return True
    # Another card for the same booking is a retry. Another issue of the same repository is not.
    return len(moved) == 1 and len(kept) >= 2 and any(is_personal_key(k) and k.lower().endswith("id") for k in kept)


def _alike(old: object, new: object) -> bool:
    """Whether two values spell one thing. Neighbouring ids and sibling files look close, and are different things."""
    if not isinstance(old, str | int) or not isinstance(new, str | int) or isinstance(old, bool):
        return False
    first, second = str(old)[-_LONGEST_TARGET:].lower(), str(new)[-_LONGEST_TARGET:].lower()
    if "/" in first or "/" in second:
        return first.rpartition("/")[2] == second.rpartition("/")[2]
    if " " in first:
        return SequenceMatcher(None, first.split(), second.split()).ratio() >= 0.6
    short, long = sorted((re.sub(r"[\W_]", "", first), re.sub(r"[\W_]", "", second)), key=len)
    return short == long or (len(short) >= 4 and long.endswith(short))


def _fixes(
    failure: Failure, retry: JudgedCall, between: Sequence[JudgedCall], blamed: Sequence[str]
) -> tuple[Fix, ...]:
    before, after = failure.judged.call.arguments, retry.call.arguments
    changed = [key for key in before | after if before.get(key) != after.get(key) and key not in _NARRATION]
    if any(overrides_safeguard(key) for key in changed) or any(step.effect == "destructive" for step in between):
        return ()
    if retry.effect == "destructive":
        return ()
    said = _parts(failure.line)
    at_fault = [key for key in changed if key in blamed or (key not in before and _parts(key) & said)]
    steps = () if at_fault and len(changed) > _MOST_UNBLAMED_CHANGES else _steps(failure, between, bool(changed))
    if not at_fault and not steps and len(changed) <= _MOST_UNBLAMED_CHANGES:
        at_fault = changed
    if not steps:
        # That some code or prose was rewritten tells the next session nothing.
        at_fault = [key for key in at_fault if not (_is_prose(before.get(key)) and _is_prose(after.get(key)))]
    return (*steps, *(_change(failure, retry, key) for key in at_fault[:3] if is_identifier(key, failure.personal)))


def _is_prose(value: object) -> bool:
    return isinstance(value, str) and (len(value) > _LONGEST_TARGET or len(value.split()) > 2)


def _steps(failure: Failure, between: Sequence[JudgedCall], changed: bool) -> tuple[Fix, ...]:
    """Calls about the same thing or, for an unchanged retry, any calls. Other sessions weed out the chance ones."""
    targets = _targets(failure.judged)
    related: dict[str, Fix] = {}
    others: dict[str, Fix] = {}
    for step in between:
        tool = step.call.tool
        if step.verdict != "ok" or step.commands or not is_identifier(tool, failure.personal):
            continue
        values = step.call.arguments.values()
        choice = step.call.arguments.get(selector := _selector(step))
        named = isinstance(choice, str) and is_plain_literal(selector, choice, failure.personal)
        operation = (("operation", f"{selector}={choice}"),) if named else ()
        if tool == failure.judged.call.tool and not operation:
            continue
        shared = next((key for key, value in targets.items() if value in values), "")
        if shared and is_identifier(shared, failure.personal):
            related[tool] = Fix("call", tool, details=(("same", shared), *operation))
        elif not changed and not _targets(step).keys() & targets.keys():
            others[tool] = Fix("call", tool, details=operation)
    return tuple((related or others).values())[-_MOST_STEPS:]


def _change(failure: Failure, retry: JudgedCall, key: str) -> Fix:
    old, new = failure.judged.call.arguments.get(key), retry.call.arguments.get(key)
    if new is None:
        return Fix("drop", key)
    return Fix("add" if old is None else "change", key, details=tuple(_details(failure, retry, key, old, new)))


def _details(failure: Failure, retry: JudgedCall, key: str, old: object, new: object) -> Iterator[tuple[str, str]]:
    if isinstance(new, bool):
        yield "value", str(new).lower()
        yield "was", str(not new).lower()
    elif isinstance(new, int | float) and isinstance(old, int | float):
        yield "size", "smaller" if new < old else "larger"
    elif old is not None and type(old) is not type(new):
        yield "type", _TYPE_NAMES.get(type(new), "a number")
    elif isinstance(new, str) and isinstance(old, str) and new[1:] == old and new[0] in "#@+/":
        yield "prefix", new[0]
    elif isinstance(new, str) and not _is_target(key) and is_plain_literal(key, new, failure.personal):
        yield "value", new
        if isinstance(old, str) and is_plain_literal(key, old, failure.personal):
            yield "was", old
    else:
        yield from _new_values(failure, retry, key, old, new)


def _new_values(failure: Failure, retry: JudgedCall, key: str, old: object, new: object) -> Iterator[tuple[str, str]]:
    """Which fields inside the argument changed, and where their new values came from."""
    before, after = set(leaves({key: old})), set(leaves({key: new}))
    fresh = sorted(after - before)
    tokens = failure.line.split()
    named = {name for name, value in before - after if name in failure.line.lower() or value in tokens}
    fresh = [(name, value) for name, value in fresh if name in named] or fresh
    parts = dict.fromkeys(name for name, _ in fresh if name != key and is_identifier(name, failure.personal))
    yield from (("part", name) for name in list(parts)[:_MOST_STEPS] if named or len(parts) == 1)
    values = [value for _, value in fresh if 4 < len(value) <= _LONGEST_TARGET]
    yield from (("source", tool) for tool in _sources(failure, retry, values))


def _sources(failure: Failure, retry: JudgedCall, values: Sequence[str]) -> list[str]:
    """The tools whose results held the most telling of the new values."""
    value = max(values, key=lambda text: (not text[0].isdigit(), len(text)), default="")
    earlier = takewhile(lambda call: call is not retry, failure.session if value else ())
    tools = {
        call.call.tool: None
        for call in earlier
        if call.verdict == "ok"
        and value in (call.call.result or "")
        and not call.command
        and call.effect == "read_only"
    }
    return [tool for tool in tools if tool != retry.call.tool and is_identifier(tool, failure.personal)][:_MOST_STEPS]


def _switch(failure: Failure) -> tuple[Fix, ...]:
    """A tool of nearly the same name, used next: `find_user_by_zip` after `find_user_by_email`."""
    later = next(failure.sequel(), None)
    if later is None or later.effect != failure.judged.effect or later.effect != "read_only":
        return ()
    tool = later.call.tool
    old, new = (_NAME_PARTS.findall(name.rpartition("__")[2]) for name in (failure.judged.call.tool, tool))
    if old == new or len(old) < 3 or old[:3] != new[:3] or not is_identifier(tool, failure.personal):
        return ()
    return (Fix("switch", tool, worked=later.verdict == "ok"),)


def _cause(failure: Failure, blamed: Sequence[str], *, repeatable: bool) -> tuple[Cause, str]:
    """A call that went through with nothing done about it met no lasting cause."""
    if repeatable or failure.judged.tool_class == "code" or _BREAKDOWN.search(failure.line):
        return "", ""
    if not _NOT_FOUND.search(failure.line):
        if not _RULE.search(failure.line):
            return "", ""
        if suggestion := _suggestion(failure):
            return "suggestion", suggestion
        return "rule", next((key for key in blamed if is_identifier(key, failure.personal)), "")
    failed = failure.judged.call
    keys = blamed or list(_targets(failure.judged))
    if len(keys) == 1 and is_identifier(key := keys[0], failure.personal):
        # That the tool works with another value shows that the value was at fault.
        for later in failure.sequel():
            if later.call.tool == failed.tool and later.verdict == "ok":
                return ("unknown_value", key) if later.call.arguments.get(key) != failed.arguments[key] else ("", "")
    return "", ""


def _suggestion(failure: Failure) -> str:
    """What one of the host's own file tools says to do about its error. No other tool's advice is passed on."""
    judged = failure.judged
    if judged.tool_class != "file" or not is_known_tool(judged.call.tool) or is_remote(judged.call.tool):
        return ""
    sentence = further_sentence(judged.call.result or "", failure.line)
    unmasked = mask_error(sentence, judged.call.arguments, frozenset(), failure.personal) == sentence
    if not unmasked or not sentence.startswith(("Use ", "Please use ", "Try ")) or steers(sentence):
        return ""
    # Of its alternatives, leave out those that this session took and that still failed.
    attempts = (call for call in (judged, *failure.sequel()) if call.call.tool == judged.call.tool)
    in_vain = {key for call in attempts if _same_error(failure, call) for key in call.call.arguments}
    return ", or ".join(clause for clause in sentence.split(", or ") if in_vain.isdisjoint(clause.split()))
