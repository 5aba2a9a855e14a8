"""Divides a session into requests. A correction, an answer or a "go ahead" belongs to the request before it."""

import re
from collections.abc import Sequence
from typing import Final, NamedTuple

from warmstart.choosing.prompts import prompt_words
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.words import is_personal_key

_OBJECTS = re.compile(
    r"""(?ix)\W*(?:(?:oh|hm+|ah|ok|sorry|but|please)\W+)*
    (?: no(?:pe)?\b(?!\ problem|\ worries) | stop\W*[.,!] | wait\b | actually\b | wrong\b | undo\b | revert\ (?:th|it)
      | do\ ?n[o'\u2019]?t\b | never\b | not\ (?:th|like|quite|what) | why\ (?:did|are)\ you
      | i\ (?:said|meant|told|asked) | you\ (?:forgot|missed|should|did\ ?n|broke)
      | (?:th(?:at|is)|it)(?:[\u2019']s|\ is|\ was|\ looks|\ does|\ did)?\ ?
        (?:not\b|n[\u2019']t|wrong|incorrect|too\ |still\b)
    )"""
)
_CONTRASTS = re.compile(
    r"(?i)\b(?:not|never|instead of|rather than|don[\u2019']?t (?:use|run)) (?:the |with |use )?[`'\"]?([\w./-]{2,})"
)
_ASSENTS = re.compile(
    r"(?i)\W*(?:y(?:es|ep|eah)?|sure|go (?:ahead|on)|continue|proceed|do it|sounds good|option \w|\d)\b"
)
_LONGEST_REMARK: Final = 600  # a longer turn is a task, whatever it says along the way
_FEWEST_WORDS: Final = 3
_CALLS_HEARD: Final = 30
_WORD = re.compile(r"\w+")
_NEARLY_ALL: Final = 0.9


class Request(NamedTuple):
    """One task that the user gave, and the calls made for it, by their numbers."""

    prompt: str
    """Empty if it is not known which of several turns the calls were for."""
    calls: range
    standing: range
    """Those that came after the user's last correction."""
    corrections: tuple[str, ...] = ()


def requests_of(turns: Sequence[tuple[int | None, str]], judged: Sequence[JudgedCall]) -> list[Request]:
    """`turns` are as `turns_of` gives them."""
    whole = range(len(judged))
    placed = sorted(((at, text) for at, text in turns if at is not None), key=lambda turn: turn[0])
    if len(turns) < 2 or not placed:
        tasks = [text for number, (_, text) in enumerate(turns) if not (number and _ASSENTS.match(text))]
        return [Request(tasks[0] if len(tasks) == 1 else "", whole, whole)]
    requests: list[Request] = []
    for (start, text), end in zip(placed, (*(at for at, _ in placed[1:]), len(judged)), strict=True):
        calls = range(start, end)
        if not requests:
            requests.append(Request(text, calls, calls))
            continue
        last = requests[-1]
        before, after = judged[max(last.standing.start, start - _CALLS_HEARD) : start], judged[start:end][:_CALLS_HEARD]
        longer = range(last.calls.start, end)
        if last.calls and (is_correction(text, before) or _narrows_a_query(before, after)):
            requests[-1] = Request(last.prompt, longer, calls, (*last.corrections, text))
        elif _goes_on(text, before, after):
            prompt = last.prompt if last.calls else f"{last.prompt}\n{text}"
            requests[-1] = Request(prompt, longer, range(last.standing.start, end), last.corrections)
        else:
            requests.append(Request(text, calls, calls))
    return requests


def is_correction(text: str, before: Sequence[JudgedCall]) -> bool:
    """Whether it opens by objecting, or rules out something that these calls used."""
    if _OBJECTS.match(text):
        return True
    refused = _CONTRASTS.findall(text) if len(text) <= _LONGEST_REMARK else ()
    return any(word.rstrip(".") in command.words for word in refused for each in before for command in each.commands)


def _goes_on(text: str, before: Sequence[JudgedCall], after: Sequence[JudgedCall]) -> bool:
    if len(text) > _LONGEST_REMARK:
        return False
    if _ASSENTS.match(text):
        return True
    is_about_a_record = any(map(_names_a_record, before)) and (not after or any(map(_names_a_record, after)))
    if is_about_a_record and all(each.effect == "read_only" for each in before):  # nothing was done about it yet
        return True
    # "Commit this" says what is to be done. "Fix this" does not.
    return (not after or any(map(_edits, after))) and len(prompt_words(text)) < _FEWEST_WORDS


def _edits(each: JudgedCall) -> bool:
    return any(each.edits(one.command) for one in each.tries)


def _names_a_record(each: JudgedCall) -> bool:
    return not each.commands and any(map(is_personal_key, each.call.arguments))


def _narrows_a_query(before: Sequence[JudgedCall], after: Sequence[JudgedCall]) -> bool:
    """Whether the last query was asked again with more to it. A new question would have changed its values."""
    if not (now := _last_query(after)) or not (was := _last_query(before)):
        return False
    old, new = set(_WORD.findall(was.lower())), set(_WORD.findall(now.lower()))
    values = {word.lower() for value in re.findall(r"'([^']*)'|(\d+)", was) for word in _WORD.findall("".join(value))}
    return bool(old and new - old) and values <= new and len(old & new) >= _NEARLY_ALL * len(old)


def _last_query(calls: Sequence[JudgedCall]) -> str:
    return next((each.query for each in reversed(calls) if each.query), "")
