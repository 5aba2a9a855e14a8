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
    sources: tuple[str, ...]
    """The tools whose results held the value that worked."""


class Advice(Struct, frozen=True, gc=False):
    text: str
    kind: LessonKind
    needs: tuple[str, ...] = ()
    adopts: tuple[str, ...] = ()
    drops: tuple[str, ...] = ()


def advise_avoiding(tool: str, action: str, cause: str, subject: str) -> Advice | None:
    """For an error with no agreed fix. Only one that states its own cause is worth telling."""
    if not subject and cause != "rule":
        return None
    if cause in ("program", "module"):
        return Advice(f"{_absence(cause, subject)} Check first, then install its package or do without it.", "avoid")
    if cause == "unsupported" and action:
        return Advice(f"Do not pass `{subject}` to `{action}`.", "avoid", drops=(f"{action} {subject}",))
    if cause == "unknown_value":
        return Advice(
            f"The `{subject}` given did not exist. Look it up or confirm it before calling `{tool}`.", "avoid"
        )
    if cause == "rule":
        checked = f"`{subject}`" if subject else "the request"
        return Advice(
            f"`{tool}` refuses such a call. Check {checked} for this beforehand, and do not repeat it unchanged.",
            "avoid",
        )
    if cause == "suggestion":
        return Advice(f"The tool's own advice: {subject[0].lower()}{subject[1:].rstrip('.')}.", "avoid")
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
        old = f"{main.what} {subject}" if cause == "unsupported" and subject else main.what
        text = f"Use `{new}` instead of `{old}`."
        if cause == "program" and subject:
            doubt = "" if fix_rate >= _RELIABLE else ", though that does not always work"
            text = f"{_absence(cause, subject)} Try `{new}` instead{doubt}."
        return Advice(text, "changed_arguments", adopts=(new,), drops=(old,))
    steps = [remedy for remedy in remedies if remedy.how in ("call", "run")]
    changes = [remedy for remedy in remedies if remedy.how in ("change", "add", "drop")]
    called = action or (tool if all(step.how == "call" for step in steps) else "")
    clauses = [f"{_steps(steps)} first"] if steps else []
    clauses.append(_changes(changes, action or tool) or (f"retry `{called}`" if called else "retry the command"))
    text = ", then ".join(clauses)
    hedge = "" if fix_rate >= _RELIABLE else " That is not always enough."
    sources = [source for change in changes for source in change.sources]
    return Advice(
        f"{text[0].upper()}{text[1:]}.{hedge}",
        "step_first" if main in steps else "changed_arguments",
        needs=tuple(dict.fromkeys([*(step.what for step in steps if step.how == "call"), *sources])),
        adopts=_usages(changes, action or tool, "add", "value"),
        drops=_usages(changes, action or tool, "drop", "was"),
    )


def _absence(cause: str, subject: str) -> str:
    return f"{'The module ' if cause == 'module' else ''}`{subject}` may not be installed here."


def _installing(tool: str, remedies: Sequence[Remedy], cause: str, subject: str) -> Advice | None:
    details = remedies[0].details
    if "installer" not in details:
        return advise_avoiding(tool, "", cause, subject)
    packages = [remedy.what for remedy in remedies if remedy.how == "install"]
    packages = packages[:1] if "<url>" in packages[0] else packages
    command = " ".join(filter(None, [details["installer"], details.get("flag"), *packages]))
    if "refresh" in details:
        command = f"{details['refresh']} && {command}"
    if not subject:
        return Advice(f"Install the package that provides it with `{command}`, then retry.", "step_first")
    where = " in the project's folder" if any(package.endswith(".") for package in packages) else ""
    return Advice(f"{_absence(cause, subject)} If you need it, run `{command}`{where} first.", "step_first")


def _steps(steps: Sequence[Remedy]) -> str:
    commands = [f"`{step.details.get('outline', step.what)}`" for step in steps if step.how == "run"]
    return f"run {' and '.join(commands)}" if commands else f"call {' and '.join(map(_call, steps))}"


def _call(step: Remedy) -> str:
    operation = f" (`{step.details['operation']}`)" if "operation" in step.details else ""
    same = f" with the same `{step.details['same']}`" if "same" in step.details else ""
    return f"`{step.what}`{operation}{same}"


def _is_prefix(change: Remedy) -> bool:
    return change.what.endswith(" ")


def _usages(changes: Sequence[Remedy], action: str, how: How, value: str) -> tuple[str, ...]:
    """The arguments that were added or dropped, and the values that were taken up or given up."""
    usages = []
    for change in changes:
        name, details = change.what, change.details
        usage = f"{name}{details.get('program', '')}" if _is_prefix(change) else f"{action} {name}"
        if change.how == how:
            usages.append(usage)
        if value in details:
            usages.append(f"{usage}={details[value]}")
    return tuple(usages)


def _changes(changes: Sequence[Remedy], action: str) -> str:
    worded = {change.what: _change(change, action) for change in changes}
    clauses = [clause for clause in worded.values() if clause]
    if unexplained := [f"`{name}`" for name, clause in worded.items() if not clause]:
        clauses.insert(0, f"retry with {' and '.join(unexplained)} changed")
    return " and ".join(clauses)


def _change(change: Remedy, action: str) -> str:
    """Empty where sessions agree only that the argument changed."""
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
        return f"add `{' '.join(filter(None, [name, details.get('takes')]))}` to the `{action}` call"
    if "size" in details:
        return f"use a {details['size']} `{name}`"
    if "type" in details:
        return f"pass `{name}` as {details['type']}"
    if "prefix" in details:
        return f"start `{name}` with `{details['prefix']}`"
    part = f"the `{details['part']}` in `{name}`" if "part" in details else ""
    if change.sources:
        tools = " or ".join(f"`{tool}`" for tool in change.sources)
        return f"retry with {part or f'`{name}`'} chosen from what {tools} returns"
    if part:
        return f"retry with {part} changed"
    return ""
