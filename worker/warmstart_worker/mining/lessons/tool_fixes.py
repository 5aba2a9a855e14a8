"""How a session got past the failure of a tool that takes named arguments."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from warmstart_schemas.episodes import Fix
from warmstart_worker.mining.judging.calls import JudgedCall
from warmstart_worker.mining.lessons import names
from warmstart_worker.mining.lessons.arguments import LONGEST_TARGET, change_of, name_words, targets_of, words_of
from warmstart_worker.mining.lessons.failures import Aftermath, Diagnosis, Failure, with_attempts
from warmstart_worker.mining.lessons.safety import overrides_safeguard
from warmstart_worker.mining.lessons.steps import command_steps, could_have_helped
from warmstart_worker.mining.lessons.tool_causes import diagnose
from warmstart_worker.mining.words import is_personal_key

_NARRATION = frozenset({"description", "explanation", "justification", "thought", "timeout"})
_SELECTORS = ("command", "action", "method", "operation", "op")
_BAD_CHOICE = re.compile(r"(?:unknown|unrecognized|invalid|unsupported) \W?(?:command|action|method|op)", re.IGNORECASE)
_NO_SUCH_TOOL = re.compile(r"(?:no such|unknown) tool|\btool \S+ (?:not found|does not exist)", re.IGNORECASE)
_MOST_UNBLAMED_CHANGES = 2
_MOST_STEPS = 3
_MESSAGE_CHARS = 300


def tool_aftermath(failure: Failure) -> Aftermath:
    failed = failure.judged.call
    blamed = _blamed(failure)
    # One tool may do several things. `view` is no retry of `str_replace`, unless the error is about that choice.
    selector = _selector(failure.judged)
    if selector in blamed and _BAD_CHOICE.search(failure.line):
        selector = ""
    between: list[JudgedCall] = []
    tried: list[Fix] = []
    for later in failure.sequel():
        if later.call.tool != failed.tool or later.call.arguments.get(selector) != failed.arguments.get(selector):
            between.append(later)
        elif later.verdict in ("ok", "failed") and _same_intent(failure, later, blamed):
            if later.verdict == "ok":
                fixes = _fixes(failure, later, between, blamed)
                # A call that went through with nothing done about it met no lasting cause.
                return Aftermath(with_attempts(fixes, tried), True, diagnose(failure, blamed) if fixes else Diagnosis())
            if failure.recurs_in(later):
                tried += _fixes(failure, later, between, blamed)
    return Aftermath(with_attempts(_switch(failure), tried), False, diagnose(failure, blamed))


def _selector(judged: JudgedCall) -> str:
    return next((key for key in _SELECTORS if isinstance(judged.call.arguments.get(key), str)), "")


def _blamed(failure: Failure) -> list[str]:
    """The arguments whose value the error repeats or describes (`gift_card_7`), or else whose name it uses."""
    arguments, said, tokens = failure.judged.call.arguments, words_of(failure.line), failure.tokens()
    echoed = [
        key for key in arguments if any(v in tokens and len(v) > 2 for _, v in names.leaves({key: arguments[key]}))
    ]
    named = [key for key in arguments if name_words(key) & said]
    described = [key for key, value in targets_of(failure.judged).items() if len(words_of(str(value)) & said) > 1]
    return (
        [key for key in echoed if key in named] or echoed or [key for key in described if is_personal_key(key)] or named
    )


def _same_intent(failure: Failure, later: JudgedCall, blamed: Sequence[str]) -> bool:
    before, after = failure.judged.call.arguments, later.call.arguments
    targets = targets_of(failure.judged)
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
    if len(moved) != 1 or not any(is_personal_key(key) and key.lower().endswith("id") for key in kept):
        return False
    return len(kept) >= 2 or moved[0] in blamed


def _alike(old: object, new: object) -> bool:
    """Whether two values spell one thing. Neighbouring ids and sibling files look close, and are different things."""
    if not isinstance(old, str | int) or not isinstance(new, str | int) or isinstance(old, bool):
        return False
    first, second = str(old)[-LONGEST_TARGET:].lower(), str(new)[-LONGEST_TARGET:].lower()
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
    said, message = words_of(failure.line), (failure.judged.call.result or "")[:_MESSAGE_CHARS]
    at_fault = [key for key in changed if key in blamed or (key not in before and name_words(key) & said)]
    steps = () if at_fault and len(changed) > _MOST_UNBLAMED_CHANGES else _steps(failure, between, bool(changed))
    if not at_fault and not steps and len(changed) <= _MOST_UNBLAMED_CHANGES:
        at_fault = [key for key in changed if key in message] or changed
    # An argument that took over the value of the one at fault is its right name.
    misnamed = [before[key] for key in at_fault if key in before and key not in after]
    at_fault += [key for key in changed if key not in before and key not in at_fault and after[key] in misnamed]
    changes = [change_of(failure, retry, key) for key in at_fault[:3] if names.is_argument_name(key, failure.personal)]
    if not steps:
        # That some code or prose was rewritten tells the next session nothing.
        rewritten = [key for key in at_fault if _is_prose(before.get(key)) and _is_prose(after.get(key))]
        changes = [fix for fix in changes if fix.what not in rewritten or _is_explained(fix, message)]
    return (*steps, *changes)


def _is_explained(change: Fix, message: str) -> bool:
    return any(name == "value" or (name == "form" and change.what in message) for name, _ in change.details)


def _is_prose(value: object) -> bool:
    return isinstance(value, str) and (len(value) > LONGEST_TARGET or len(value.split()) > 2)


def _steps(failure: Failure, between: Sequence[JudgedCall], changed: bool) -> tuple[Fix, ...]:
    """Calls about the same thing or, for an unchanged retry, any calls. Other sessions weed out the chance ones."""
    targets = targets_of(failure.judged)
    related: dict[str, Fix] = {}
    others: dict[str, Fix] = {}
    for step in between:
        tool = step.call.tool
        if step.verdict != "ok" or not names.is_identifier(tool, failure.personal):
            continue
        if step.command:
            others |= {fix.what: fix for fix in (() if changed else command_steps(failure, step.commands, enough=True))}
            continue
        values = step.call.arguments.values()
        choice = step.call.arguments.get(selector := _selector(step))
        named = isinstance(choice, str) and names.is_plain_literal(selector, choice, failure.personal)
        operation = (("operation", f"{selector}={choice}"),) if named else ()
        if tool == failure.judged.call.tool and not operation:
            continue
        shared = next((key for key, value in targets.items() if value in values), "")
        if shared and names.is_identifier(shared, failure.personal):
            related[tool] = Fix("call", tool, details=(("same", shared), *operation))
        elif not changed and not _is_about_another(step, targets) and could_have_helped(failure, step):
            others[tool] = Fix("call", tool, details=operation)
    return tuple((related or others).values())[-_MOST_STEPS:]


def _is_about_another(step: JudgedCall, targets: dict[str, object]) -> bool:
    """Another file or record is other work, but the folder of this file is not."""
    own = targets_of(step)
    return any(not str(targets[key]).startswith(f"{str(own[key]).rstrip('/')}/") for key in own.keys() & targets.keys())


def _switch(failure: Failure) -> tuple[Fix, ...]:
    """The tool used next in its place: a sibling (`find_user_by_zip`, `find_user_by_email`), or one that exists."""
    later, failed = next(failure.sequel(), None), failure.judged
    if later is None or later.call.tool == failed.call.tool or later.effect == "destructive":
        return ()
    tool = later.call.tool
    if _NO_SUCH_TOOL.search(failure.line):
        stands_in = any(value in later.call.arguments.values() for value in failed.call.arguments.values())
    else:
        old, new = (names.NAME_PARTS.findall(name.rpartition("__")[2]) for name in (failed.call.tool, tool))
        stands_in = len(old) >= 3 and old[:3] == new[:3] and later.effect == failed.effect == "read_only"
    if not stands_in or not names.is_identifier(tool, failure.personal):
        return ()
    return (Fix("switch", tool, worked=later.verdict == "ok"),)
