"""What can be said of how an argument changed between a failed call and its retry."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile

from warmstart_schemas.episodes import Fix
from warmstart_worker.mining.judging.calls import JudgedCall
from warmstart_worker.mining.lessons import names
from warmstart_worker.mining.lessons.failures import Failure
from warmstart_worker.mining.words import is_personal_key

LONGEST_TARGET = 300

_PLACES = frozenset({"path", "file", "filename", "url", "uri", "repo", "number", "key", "name"})
_FILLER = frozenset({"id", "by", "of", "to", "the", "is", "in", "on", "not", "number", "total", "file", "mcp"})
_TYPE_NAMES: dict[type, str] = {str: "a string", list: "a list", dict: "an object", bool: "true or false"}
_FORMS = (
    (re.compile(r"\d{4}-\d\d-\d\d"), "as `YYYY-MM-DD`"),
    (re.compile(r"\d{4}-\d\d-\d\dT\d\d:\S+"), "as an ISO 8601 date and time"),
    (re.compile(r"/.+"), "as an absolute path"),
    (re.compile(r"https?://\S+"), "as a full URL"),
    (re.compile(r"\d+"), "in digits only"),
)
_PREFIX = re.compile(r"[#@+][A-Z]?|[A-Z]{1,3}-")
_FIGURE = re.compile(r"\d+(?:\.\d+)?")
_LARGEST_SETTING = 1000

Details = Iterator[tuple[str, str]]


@lru_cache(maxsize=4096)
def name_words(name: str) -> frozenset[str]:
    return words_of(name)


def words_of(text: str) -> frozenset[str]:
    """The telling words of a name or a sentence, in the singular."""
    return frozenset([part.lower().removesuffix("s") for part in names.NAME_PARTS.findall(text)]) - _FILLER


@lru_cache(maxsize=4096)
def is_target(key: str) -> bool:
    """Whether the argument says what the call is about, rather than what to do with it."""
    parts = names.NAME_PARTS.findall(key)
    return is_personal_key(key) or (bool(parts) and parts[-1].lower() in _PLACES)


def targets_of(judged: JudgedCall) -> dict[str, object]:
    arguments = judged.call.arguments
    return {key: value for key, value in arguments.items() if isinstance(value, str | int) and is_target(key)}


def echoed_field(failure: Failure, key: str) -> tuple[str, str] | None:
    """The first field inside this argument whose value the error repeats, and that value."""
    said = failure.tokens()
    inside = names.leaves({key: failure.judged.call.arguments.get(key)})
    return next(
        ((name, value) for name, value in inside if value in said and len(value) > 2 and not value.isdigit()), None
    )


def change_of(failure: Failure, retry: JudgedCall, key: str) -> Fix:
    old, new = failure.judged.call.arguments.get(key), retry.call.arguments.get(key)
    if new is None:
        return Fix("drop", key)
    if old is not None and type(old) is not type(new) and not (_is_number(old) and _is_number(new)):
        details = [("form", f"as {_TYPE_NAMES.get(type(new), 'a number')}")]
    elif isinstance(new, list | dict):
        details = list(_of_structure(failure, retry, key, old, new))
    else:
        details = list(_of_scalar(failure, retry, key, old, new))
    return Fix("add" if old is None else "change", key, details=tuple(details))


def source_of(failure: Failure, retry: JudgedCall, value: str) -> str:
    """The tool whose result held the value: the one called in answer to the error, else the first to show it."""
    if not 4 < len(value) <= LONGEST_TARGET:
        return ""
    since = takewhile(lambda call: call is not retry, failure.session[failure.index + 1 :])
    for call in (*since, *failure.session[: failure.index]):
        tool = call.call.tool
        held = call.verdict == "ok" and tool != retry.call.tool and value in (call.call.result or "")
        if held and not call.command and call.effect == "read_only" and call.tool_class != "bookkeeping":
            return tool if names.is_identifier(tool, failure.personal) else ""
    return ""


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _of_scalar(failure: Failure, retry: JudgedCall, key: str, old: object, new: object) -> Details:
    if isinstance(new, bool):
        yield "value", str(new).lower()
        yield "was", str(not new).lower()
        return
    yield "other", ""
    if isinstance(new, int | float) and not is_target(key):
        if isinstance(old, int | float):
            yield "size", "smaller" if new < old else "larger"
        if 0 <= new <= _LARGEST_SETTING and not is_personal_key(key):
            yield "value", str(new)
        return
    new = str(new)
    form = _form(old, new) if isinstance(old, str) else None
    if form:
        yield form
    if not is_target(key) and names.is_plain_literal(key, new, failure.personal):
        yield "value", new
        if isinstance(old, str) and names.is_plain_literal(key, old, failure.personal):
            yield "was", old
    elif not form and (source := source_of(failure, retry, new)):
        yield "source", source


def _form(old: str, new: str) -> tuple[str, str] | None:
    if old and new.endswith(old) and _PREFIX.fullmatch(prefix := new.removesuffix(old)):
        return "prefix", prefix
    if old[1:] == new and new and old[0] in "#@+$/":
        return "form", f"without the leading `{old[0]}`"
    if new in (old.upper(), old.lower()):
        return "form", f"in {'upper' if new.isupper() else 'lower'} case"
    if old in new and "\n" in new:
        return "form", "with more of the text around it"
    return next((("form", words) for form, words in _FORMS if form.fullmatch(new) and not form.fullmatch(old)), None)


def _of_structure(failure: Failure, retry: JudgedCall, key: str, old: object, new: object) -> Details:
    """Which field inside the argument changed, how, and where its new value came from."""
    before, after = list(names.leaves({key: old})), list(names.leaves({key: new}))
    shown = {name for name, _ in before + after if name == key or names.is_field_name(name, failure.personal)}
    fresh = [leaf for leaf in after if leaf not in before and leaf[0] in shown]
    if (echoed := echoed_field(failure, key)) and echoed[0] in shown:
        if echoed not in after:
            yield "without", echoed[0]
        yield from (("lower", name) for name in _lowered(echoed, old, new) if name in shown)
        fresh = [leaf for leaf in fresh if leaf[0] == echoed[0]]
    else:
        said = words_of(failure.line)
        fresh = [leaf for leaf in fresh if name_words(leaf[0]) & said] or fresh
    parts = list(dict.fromkeys(name for name, _ in fresh))
    yield from (("total", name) for name in parts if _adds_up(failure.line, [v for n, v in after if n == name]))
    if len(parts) == 1:
        yield ("other", "") if parts == [key] else ("part", parts[0])
        if source := source_of(failure, retry, fresh[0][1]):
            yield "source", source
    if isinstance(old, list) and isinstance(new, list) and not echoed:
        if not fresh and len(new) < len(old):
            yield "form", "with fewer items"
        elif len(new) == len(old) and all(map(_is_number, old + new)) and not is_target(key):
            yield "size", "smaller" if new < old else "larger"


def _lowered(mark: tuple[str, str], old: object, new: object) -> list[str]:
    """The numbers that fell in the one entry of a list that the error names."""
    was, now = (_entry(mark, entries) for entries in (old, new))
    return [name for name in was if _is_number(was[name]) and _is_number(now.get(name)) and now[name] < was[name]]


def _entry(mark: tuple[str, str], entries: object) -> dict[str, float]:
    found = entries if isinstance(entries, list) else ()
    return next((entry for entry in found if isinstance(entry, dict) and entry.get(mark[0]) == mark[1]), {})


def _adds_up(line: str, values: Sequence[str]) -> bool:
    if not all(map(_FIGURE.fullmatch, values)):
        return False
    total = sum(map(float, values))
    return any(abs(float(figure) - total) < 0.005 for figure in _FIGURE.findall(line.replace(",", "")))
