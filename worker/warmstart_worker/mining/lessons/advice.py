"""Words a lesson's advice. The sentences are fixed, and transcripts supply only the names in backticks."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from warmstart_schemas.episodes import How
from warmstart_schemas.terms import LessonKind
from warmstart_worker.mining.lessons.failures import Diagnosis
from warmstart_worker.mining.shell.programs import INTERPRETERS

_RELIABLE = 0.75
# How to word a changed argument, by the most telling detail that sessions agree on.
_WORDINGS = {
    "form": "pass `{name}` {form}",
    "prefix": "start `{name}` with `{prefix}`",
    "total": "make the `{total}` values in `{name}` add up to the total that the error asks for",
    "lower": "lower the `{lower}` of the entry in `{name}` that the error names",
    "without": "replace the `{without}` that the error names in `{name}` with another{taken}",
    "part": "retry with a different `{part}` in `{name}`{taken}",
    "was": "do not use `{was}` in `{name}`",
}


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


def advise_avoiding(tool: str, action: str, diagnosis: Diagnosis, futile_install: str) -> Advice | None:
    """For an error with no agreed fix. Only one that states its own cause is worth telling."""
    cause, subject, lookup = diagnosis.cause, diagnosis.subject, diagnosis.lookup
    needs = (lookup,) if lookup else ()
    if cause == "directory":
        return Advice(f"`{tool}` takes a file, not a folder. List the folder to find the file.", "avoid")
    if cause == "rule":
        checked = f"`{subject}`" if subject else "the request"
        against = f", going by what `{lookup}` returns" if lookup else ""
        text = f"Check that {checked} meets this rule before calling `{tool}`{against}. The same call will fail again."
        return Advice(text, "avoid", needs)
    if not subject:
        return None
    if cause in ("program", "module") and futile_install:
        text = f"A plain install of `{futile_install}` did not work, so check what else it needs or do without it."
        return Advice(f"{_absence(cause, subject)} {text}", "avoid")
    if cause in ("program", "module"):
        return Advice(f"{_absence(cause, subject)} Check first, then install its package or do without it.", "avoid")
    if cause == "unsupported" and action:
        return Advice(f"Do not pass `{subject}` to `{action}`.", "avoid", drops=(f"{action} {subject}",))
    if cause == "unknown_value":
        given = _listed([f"`{key}`" for key in subject.split()])
        instead = f"Take it from what `{lookup}` returns" if lookup else "Look it up or confirm it"
        return Advice(f"Nothing matched the {given} given. {instead} before calling `{tool}`.", "avoid", needs)
    if cause == "refused_entry":
        field, _, argument = subject.partition(" ")
        return Advice(f"Do not send the `{field}` that the error names in `{argument}` again: choose another.", "avoid")
    if cause == "suggestion":
        return Advice(f"The tool's own advice: {subject[0].lower()}{subject[1:].rstrip('.')}.", "avoid")
    return None


def advise_fixing(
    tool: str, action: str, remedies: Sequence[Remedy], diagnosis: Diagnosis, fix_rate: float
) -> Advice | None:
    """The first remedy is the best supported, and the others mostly came with it. None where it says too little."""
    main = remedies[0]
    if main.how == "install":
        return _installing(remedies, diagnosis)
    if main.how == "switch":
        return Advice(f"Try `{main.what}` instead.", "avoid", needs=(main.what,))
    if main.how == "replace":
        return _replacing(main, diagnosis, fix_rate)
    steps = [remedy for remedy in remedies if remedy.how in ("call", "run")]
    changes = [remedy for remedy in remedies if remedy.how in ("change", "add", "drop")]
    # A tool that is a step already need not be named again as a source.
    called_first = {("source", step.what) for step in steps}
    changes = [replace(each, details=dict(each.details.items() - called_first)) for each in changes]
    changing = _changes(changes, action or tool)
    if not steps and not changing:
        return None
    called = "" if action in INTERPRETERS else action or (tool if all(step.how == "call" for step in steps) else "")
    clauses = [f"{_steps(steps)} first"] if steps else []
    text = ", then ".join([*clauses, changing or (f"retry `{called}`" if called else "retry")])
    hedge = "" if fix_rate >= _RELIABLE else " That is not always enough."
    sources = [change.details["source"] for change in changes if "source" in change.details]
    return Advice(
        f"{text[0].upper()}{text[1:]}.{hedge}",
        "step_first" if main in steps else "changed_arguments",
        needs=tuple(dict.fromkeys([*(step.what for step in steps if step.how == "call"), *sources])),
        adopts=_usages(changes, action or tool, "add", "value"),
        drops=_usages(changes, action or tool, "drop", "was"),
    )


def _replacing(remedy: Remedy, diagnosis: Diagnosis, fix_rate: float) -> Advice | None:
    if (new := remedy.details.get("with")) is None:
        return None
    cause, subject = diagnosis.cause, diagnosis.subject
    old = f"{remedy.what} {subject}" if cause == "unsupported" and subject else remedy.what
    text = f"Use `{new}` instead of `{old}`."
    if cause == "program" and subject:
        doubt = "" if fix_rate >= _RELIABLE else ", though that does not always work"
        text = f"{_absence(cause, subject)} Try `{new}` instead{doubt}."
    return Advice(text, "changed_arguments", adopts=(new,), drops=(old,))


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _absence(cause: str, subject: str) -> str:
    return f"{'The module ' if cause == 'module' else ''}`{subject}` may not be installed here."


def _installing(remedies: Sequence[Remedy], diagnosis: Diagnosis) -> Advice | None:
    details, cause, subject = remedies[0].details, diagnosis.cause, diagnosis.subject
    if "installer" not in details:
        return None
    if remedies[0].what.endswith("<url>"):
        # An address is one fleet's data, and without it the command would fetch whatever has that name.
        origin = "a package index of its own" if " -" in remedies[0].what else "its own repository or download"
        text = (
            f"It came from {origin}, so find that address in its documentation and give it to `{details['installer']}`."
        )
        return Advice(f"{_absence(cause, subject)} {text}", "step_first") if subject else None
    packages = [remedy.what for remedy in remedies if remedy.how == "install" and "<url>" not in remedy.what]
    command = " ".join(filter(None, [details["installer"], details.get("flag"), *packages]))
    if "refresh" in details:
        command = f"{details['refresh']} && {command}"
    if not subject:
        return Advice(f"Install the package that provides it with `{command}`, then retry.", "step_first")
    where = " in the project's folder" if any(package.endswith(".") for package in packages) else ""
    return Advice(f"{_absence(cause, subject)} If you need it, run `{command}`{where} first.", "step_first")


def _steps(steps: Sequence[Remedy]) -> str:
    commands = [f"`{_outline(step)}`" for step in steps if step.how == "run"]
    return f"run {_listed(commands)}" if commands else f"call {_listed([_call(step) for step in steps])}"


def _outline(step: Remedy) -> str:
    return step.details.get("exact") or step.details.get("outline") or step.what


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
    plain = {change.how: change for change in changes if not _is_prefix(change)}
    if len(changes) == 2 and plain.keys() == {"add", "drop"}:
        return f"pass `{_added(plain['add'])}` instead of `{plain['drop'].what}` to `{action}`"
    worded = {change.what: _change(change, action) for change in changes}
    clauses = [clause for clause in worded.values() if clause]
    if others := [f"`{change.what}`" for change in changes if not worded[change.what] and "other" in change.details]:
        clauses.insert(0, f"retry with a different {' and '.join(others)}")
    return " and ".join(clauses)


def _added(change: Remedy) -> str:
    return " ".join(filter(None, [change.what, change.details.get("exact") or change.details.get("takes")]))


def _change(change: Remedy, action: str) -> str:
    """Empty where sessions agree only that the argument changed."""
    name, details = change.what, change.details
    if _is_prefix(change):
        program = details.get("program", "<command>")
        if change.how == "add":
            return f"run it as `{details.get('exact', name)}{program} ...`"
        return f"run `{program} ...` directly, without `{name.strip()}` in front"
    if change.how == "drop":
        return f"leave `{name}` out of the `{action}` call"
    if "size" in details:
        return f"use a {details['size']} `{name}`" + (f", such as `{details['value']}`" if "value" in details else "")
    if "value" in details and "was" in details and name.startswith("-"):
        return f"use `{details['value']}` instead of `{details['was']}` in `{name}`"
    if "value" in details:
        return f"set `{name}` to `{details['value']}`"
    source = f", taken from what `{details['source']}` returns" if "source" in details else ""
    if change.how == "add":
        return f"add `{_added(change)}` to the `{action}` call{source}"
    if wording := next((wording for detail, wording in _WORDINGS.items() if detail in details), None):
        return wording.format(name=name, taken=source, **details)
    return f"retry with a different `{name}`{source}" if source else ""
