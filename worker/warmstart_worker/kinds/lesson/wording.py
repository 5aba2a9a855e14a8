"""Words a lesson. The sentences are fixed, and transcripts supply only the names in backticks."""

from collections.abc import Sequence
from typing import Any, Final, NamedTuple

from warmstart_schemas.claims import Cause, How
from warmstart_schemas.thresholds import CONSTANT_SHARE, RELIABLE_FIX_RATE, WARNED_SHARE

# For each way past an error: its sentence where witnesses agree on what the thing became, and where they do not.
_SENTENCES: Final[dict[How, tuple[str, str | None]]] = {
    "syntax": ("write `{to}` in place of {what}", None),
    "install": ("run `{to} {bare}` first", "install the package {what} first"),
    "unwrap": ("run `{to}` directly, without {what} in front", "leave out {what} in front"),
    "launch": ("run it as `{to}`", "run it as {what}"),
    "variable": ("set `{to}`", "set {what}"),
    "rename": ("pass `{to}` instead of {what}", None),
    "use": ("use {what} instead of `{to}`", "use {what} instead"),
    "quote": ("put {what} in quotes",) * 2,
    "unquote": ("pass {what} without quotes",) * 2,
    "prefix": ("start {what} with `{to}`", None),
    "strip": ("leave `{to}` off {what}", None),
    "suffix": ("end {what} with `{to}`", None),
    "form": ("pass {what} {to}", None),
    "set": ("set {what} to `{to}`", None),
    "without": ("do not use `{to}` in {what}", None),
    "add": ("add {what} with `{to}`", "add {what}"),
    "lead": ("put `{bare} {to}` before the subcommand", "put {what} before the subcommand"),
    "require": ("add {what}",) * 2,
    "drop": ("leave out {what}",) * 2,
    "smaller": ("use a smaller {what}, such as `{to}`", "use a smaller {what}"),
    "larger": ("use a larger {what}, such as `{to}`", "use a larger {what}"),
    "call": ("call {what} with {to} first", "call {what} first"),
    "run": ("run `{to}` first",) * 2,
    "stated": ("correct {what}, going by the value that the error gives",) * 2,
    "source": ("take {what} from what `{to}` returns", None),
    "fallback": ("look it up with {what}, which takes {to}", "look it up with {what}"),
    "other": ("change {what}",) * 2,
}
_STEPS: Final = ("install", "call", "run")
_ONLY_AFTERWARDS: Final = ("stated", "other", "fallback")


class Remedy(NamedTuple):
    """A fix that witnesses agree on. `to` is empty unless they agree on that too."""

    how: How
    what: str
    to: str
    rate: float


class Subject(NamedTuple):
    """What witnesses agree that an error is about."""

    tool: str
    error: str
    action: str
    runs: str
    """The action with its script: advice about `python` alone would be taken for every script."""
    cause: Cause
    name: str
    share: float = 1.0
    """For a missing thing, how many of those who needed it found it missing."""


def can_word(remedy: Remedy) -> bool:
    return bool(remedy.to or _SENTENCES[remedy.how][1])


def lesson_words(subject: Subject, remedies: Sequence[Remedy]) -> dict[str, Any] | None:
    """The fields of a lesson that say things. The first remedy is the best supported; the others came with it."""
    if not remedies:
        return _warning(subject)
    main, in_order = remedies[0], sorted(remedies, key=lambda remedy: remedy.how not in _STEPS)
    advice = " and ".join(map(_sentence, in_order))
    is_for_any = main.how == "syntax" or f"`{subject.runs}`" in advice
    said = _capitalised(advice) if is_for_any else f"{subject.runs or subject.tool}: {advice}"
    words = {
        "advice": f"{_capitalised(advice)}.{'' if main.rate >= RELIABLE_FIX_RATE else ' That is not always enough.'}",
        "kind": "step_first" if main.how in _STEPS else "changed_arguments",
        "fix_rate": round(main.rate, 2),
        "brief": f"{said}, or it fails with: {subject.error.rstrip('.')}",
        "needs": [one.to if one.how == "source" else one.what for one in remedies if _names_a_tool(one, subject)],
        "adopts": [
            _usage(subject, one.to if one.how == "rename" else one.what)
            for one in remedies
            if one.how in ("add", "lead", "require", "rename", "use")
        ],
        "drops": [
            _usage(subject, one.to if one.how == "use" else one.what)
            for one in remedies
            if one.how in ("drop", "rename", "use")
        ],
    }
    if main.how in _ONLY_AFTERWARDS:
        return words | {"brief": ""}
    if subject.cause == "unsupported" and main.how == "use":
        instead = f"{_refusal(subject)}: use `{main.what}` for that"
        return words | {"advice": f"{instead}.", "brief": instead, "drops": [_usage(subject, subject.name)]}
    return words | _of_missing(subject, main, advice) if subject.cause in ("program", "module") else words


def _of_missing(subject: Subject, main: Remedy, advice: str) -> dict[str, str]:
    if not subject.name and main.how == "syntax":
        return {"advice": f"If the command has `{main.what}`, write `{main.to}` in its place.", "brief": ""}
    if not subject.name:
        did = f"were installed with `{main.to} <package>`" if main.how == "install" else f"ran as `{main.what}`"
        return {"advice": f"Other missing {subject.cause}s here {did}.", "brief": ""}
    if subject.cause == "module" and main.how != "install":
        return {}
    words = {"advice": f"{_absence(subject)}. {_capitalised(advice)}.", "brief": f"{_absence(subject)}: {advice}"}
    if main.how == "install" and main.to:
        package = "" if main.what.lower() == subject.name.lower() else f" (package `{main.what}`)"
        words |= {"heading": f"{_heading(subject)}; add with `{main.to}`", "brief": f"`{subject.name}`{package}"}
    elif main.how in ("use", "launch"):
        instead = main.to if main.how == "launch" and main.to else main.what
        words |= {"heading": _heading(subject), "brief": f"`{subject.name}` (use `{instead}`)"}
    return words | _only_if_met(subject)


def _warning(subject: Subject) -> dict[str, Any] | None:
    """With no fix, an error is worth telling only in advance, and only if it states its own cause."""
    words: dict[str, Any] = {"kind": "avoid", "is_hint": False}
    if subject.cause == "rule":
        rule = f"{subject.tool} refuses with: {subject.error.rstrip('.')}"
        advice = f"Check this before calling `{subject.tool}`: the same call fails again."
        return words | {"advice": advice, "brief": rule}
    # A part of a module may be missing from a version that is installed.
    if not subject.name or (subject.cause == "module" and "." in subject.name):
        return None
    if subject.cause == "unsupported":
        refusal = _refusal(subject)
        return words | {"advice": f"{refusal}.", "brief": refusal, "drops": [_usage(subject, subject.name)]}
    return (
        words
        | {"advice": f"{_absence(subject)}.", "heading": _heading(subject), "brief": f"`{subject.name}`"}
        | _only_if_met(subject)
    )


def _only_if_met(subject: Subject) -> dict[str, str]:
    """What is missing on only some machines is told to those who meet the error, and to nobody else."""
    return {"heading": "", "brief": ""} if subject.share < WARNED_SHARE else {}


def _sentence(remedy: Remedy) -> str:
    sentence = _SENTENCES[remedy.how][not remedy.to] or ""
    if remedy.how == "add" and remedy.what.startswith("-") and remedy.to:
        sentence = "add `{bare} {to}`"
    elif remedy.how == "add" and remedy.what == "--":
        sentence = "put `--` before the arguments that are not its own options"
    elif remedy.how == "set" and not remedy.what:
        sentence = "pass `{to}` in its place"
    return sentence.format(what=f"`{remedy.what}`" if remedy.what else "the argument", bare=remedy.what, to=remedy.to)


def _names_a_tool(remedy: Remedy, subject: Subject) -> bool:
    return remedy.how in ("call", "source", "fallback") or (remedy.how == "use" and remedy.to == subject.tool)


def _usage(subject: Subject, name: str) -> str:
    return f"{subject.action or subject.tool} {name}" if name.startswith("-") or not subject.action else name


def _refusal(subject: Subject) -> str:
    return f"{f'`{subject.runs}`' if subject.runs else 'The command'} does not take `{subject.name}`"


def _heading(subject: Subject) -> str:
    return "Not installed" if subject.share >= CONSTANT_SHARE else "Often not installed"


def _absence(subject: Subject) -> str:
    is_rare = subject.share < WARNED_SHARE
    return f"`{subject.name}` is {'not installed on some machines' if is_rare else _heading(subject).lower()}"


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
