"""Words a lesson's advice. The sentences are fixed, and transcripts supply only the names in backticks."""

from collections.abc import Sequence

from msgspec import Struct

from warmstart_schemas.episodes import How
from warmstart_schemas.terms import LessonKind

_RELIABLE = 0.75


class Remedy(Struct, frozen=True, gc=False):
    """A fix that sessions agree on, with the details that they agree on too."""

    how: How
    what: str
    details: dict[str, str]


class Advice(Struct, frozen=True, gc=False):
    text: str
    kind: LessonKind
    needs: tuple[str, ...] = ()
    adopts: tuple[str, ...] = ()
    drops: tuple[str, ...] = ()


def advise_avoiding(tool: str, action: str, cause: str, subject: str) -> Advice | None:
    """For an error with no agreed fix. Only one that states its own cause is worth telling."""
    if cause in ("program", "module"):
        return Advice(f"{_absence(cause, subject)} Check for it first, then install it or do without it.", "avoid")
    if cause == "unsupported" and action:
        return Advice(f"Do not pass `{subject}` to `{action}`.", "avoid", drops=(f"{action} {subject}",))
    if cause == "unknown_value":
        return Advice(
            f"The `{subject}` given did not exist. Look it up or confirm it before calling `{tool}`.", "avoid"
        )
    if cause == "rule":
        return Advice(f"`{tool}` refuses the call in this case. Check for it before calling.", "avoid")
    return None


def advise_fixing(
    tool: str, action: str, remedies: Sequence[Remedy], cause: str, subject: str, fix_rate: float
) -> Advice | None:
    """The first remedy is the best supported. The others mostly came with it."""
    main = remedies[0]
    if main.how == "install":
        return _installing(tool, remedies, cause, subject)
    if main.how == "switch":
        return Advice(f"Try `{main.what}` instead.", "avoid", needs=(main.what,))
    if main.how == "replace":
        if (new := main.details.get("with")) is None:
            return advise_avoiding(tool, action, cause, subject)
        # Another lesson may rightly advise the old command for work that does not meet this error.
        text = f"Use `{new}` instead of `{main.what}`{f' with `{subject}`' if cause == 'unsupported' else ''}."
        return Advice(text, "changed_arguments", adopts=(new,), drops=(main.what,))
    steps = [remedy for remedy in remedies if remedy.how in ("call", "run")]
    changes = [remedy for remedy in remedies if remedy.how in ("change", "add", "drop")]
    retry = f"`{action or tool}`" if action or all(step.how == "call" for step in steps) else "the command"
    clauses = [f"{' and '.join(map(_step, steps))} first"] if steps else []
    clauses.append(" and ".join(_change(change, action or tool) for change in changes) or f"retry {retry}")
    text = ", then ".join(clauses)
    hedge = "" if fix_rate >= _RELIABLE else " That is not always enough."
    sources = [change.details["source"] for change in changes if "source" in change.details]
    return Advice(
        f"{text[0].upper()}{text[1:]}.{hedge}",
        "step_first" if main in steps else "changed_arguments",
        needs=tuple(dict.fromkeys([*(step.what for step in steps if step.how == "call"), *sources])),
        adopts=tuple(_usage(change, action or tool) for change in changes if change.how == "add"),
        drops=tuple(_usage(change, action or tool) for change in changes if change.how == "drop"),
    )


def _absence(cause: str, subject: str) -> str:
    if not subject:
        return f"A {cause} that you expect may not be installed here."
    return f"{'The module ' if cause == 'module' else ''}`{subject}` may not be installed here."


def _installing(tool: str, remedies: Sequence[Remedy], cause: str, subject: str) -> Advice | None:
    details = remedies[0].details
    if (installer := details.get("installer")) is None:
        return advise_avoiding(tool, "", cause, subject)
    command = " ".join([installer, *(remedy.what for remedy in remedies if remedy.how == "install")]).strip()
    if "refresh" in details and " install" in installer:
        command = f"{installer.partition(' install')[0]} update && {command}"
    if not subject:
        return Advice(
            f"Install the package that provides the {cause or 'name'} with `{command}`, then retry.", "step_first"
        )
    return Advice(f"{_absence(cause, subject)} If you need it, run `{command}` first.", "step_first")


def _step(step: Remedy) -> str:
    if step.how == "run":
        return f"run `{step.details.get('outline', step.what)}`"
    same = step.details.get("same")
    return f"call `{step.what}`{f' with the same `{same}`' if same else ''}"


def _is_prefix(change: Remedy) -> bool:
    return change.what.endswith(" ")


def _usage(change: Remedy, action: str) -> str:
    return f"{change.what}{change.details.get('program', '')}" if _is_prefix(change) else f"{action} {change.what}"


def _change(change: Remedy, action: str) -> str:
    name, details = change.what, change.details
    if _is_prefix(change):
        program = details.get("program", "<command>")
        if change.how == "add":
            return f"run it as `{name}{program} ...`"
        return f"run `{program} ...` directly, without `{name.strip()}` in front"
    if change.how == "drop":
        return f"leave `{name}` out of the `{action}` call"
    if "value" in details:
        return f"set `{name}` to `{details['value']}`"
    if change.how == "add":
        return f"add `{name}` to the `{action}` call"
    if "size" in details:
        return f"use a {details['size']} `{name}`"
    if "type" in details:
        return f"pass `{name}` as {details['type']}"
    if "prefix" in details:
        return f"start `{name}` with `{details['prefix']}`"
    if "part" in details:
        return f"correct the `{details['part']}` in `{name}` and retry"
    if "source" in details:
        return f"retry with `{name}` corrected from what `{details['source']}` returns"
    return f"correct `{name}` and retry"
