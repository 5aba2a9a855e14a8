"""How a session got past a failed shell command: by changing it, or by running something before it."""

import re
from collections.abc import Iterator, Sequence

from warmstart_schemas.episodes import Cause, Fix
from warmstart_worker.mining.command_traits import effect_of
from warmstart_worker.mining.destructive import commands_destroy
from warmstart_worker.mining.judging import JudgedCall
from warmstart_worker.mining.lessons import commands as shell
from warmstart_worker.mining.lessons.error_lines import lacks_execute_bit
from warmstart_worker.mining.lessons.failures import Aftermath, Failure
from warmstart_worker.mining.lessons.masking import is_flag, is_identifier, is_software_name
from warmstart_worker.mining.lessons.safety import fetches_pages, overrides_safeguard
from warmstart_worker.mining.programs import INTERPRETERS, PROGRAMS, SHELLS, words
from warmstart_worker.mining.shell import ASSIGNMENT, Command

_EDITORS = words("sed cat tee patch apply_patch applypatch ed awk perl cp mv")
_INCIDENTAL_WRAPPERS = words("timeout gtimeout time nice nohup env command stdbuf")
_UNSUPPORTED = re.compile(
    r"unknown|unrecogni[sz]ed|not support|unsupported|unexpected argument|no such (?:option|command)"
    r"|(?:invalid|illegal) (?:option|choice|flag)|is not an? \w+ command|missing script",
    re.IGNORECASE,
)
_MOST_CHANGES = 3
_MOST_STEPS = 3


def shell_aftermath(failure: Failure, failed: Command) -> Aftermath:
    steps: list[Command] = []
    edited = unsafe = False
    tried: tuple[Fix, ...] = ()
    for later in failure.sequel():
        if not later.commands:
            edited |= later.effect != "read_only" and later.tool_class == "file"
            continue
        for at, command in enumerate(later.commands):
            if not _same_intent(failed, command):
                edited |= _edits(command)
                unsafe |= commands_destroy((command,))
                if _could_be_a_step(command, later):
                    steps.append(command)
                continue
            fixes = () if unsafe or later.destroys else _fixes(failure, failed, command, steps)
            if _succeeded(failure, later, at):
                # Where files were edited as well, the edit may be what worked.
                fixes = tuple(fix for fix in fixes if not (edited and fix.how == "run"))
                cause = _cause(failure, failed) if command.words != failed.words else ("", "")
                return Aftermath((*fixes, *(fix for fix in tried if _untried(fix, fixes))), True, *cause)
            if later.verdict == "failed" and _repeats_error(failure, later):
                tried = tuple(Fix(fix.how, fix.what, worked=False) for fix in fixes)
    return Aftermath(tried, False, *_cause(failure, failed))


def _untried(fix: Fix, fixes: Sequence[Fix]) -> bool:
    return not any((fix.how, fix.what) == (other.how, other.what) for other in fixes)


def _same_intent(failed: Command, retry: Command) -> bool:
    """The same thing done to the same values, though the program, a subcommand or the flags may differ."""
    if retry.words == failed.words:
        return retry.heredoc == failed.heredoc or failed.program in INTERPRETERS
    renamed = retry.program != failed.program
    if renamed:
        related = retry.program.rstrip("23") == failed.program.rstrip("23")
        return (
            bool(failed.arguments) and retry.arguments == failed.arguments and (related or _both_build(failed, retry))
        )
    if {"--help", "-h", "--version", "--dry-run"}.intersection(retry.arguments).difference(failed.arguments):
        return False
    old, new = set(shell.operands(failed)), set(shell.operands(retry))
    if shell.head(failed) == shell.head(retry):
        return old == new or (bool(old & new) and (old < new or new < old))
    # `issue list --search X` and `search issues X` are about the same thing. `git push` and `git pull` are not.
    nouns = {word.removesuffix("s") for word in shell.head(retry)[1:]}
    renamed_verb = any(word.removesuffix("s") in nouns for word in shell.head(failed)[1:])
    moved_flag = any(flag.lstrip("-") in nouns for flag in shell.flags(failed))
    return bool(old & new) and renamed_verb and moved_flag


def _both_build(first: Command, second: Command) -> bool:
    return PROGRAMS.get(second.program, ("",))[0] == PROGRAMS.get(first.program, ("code",))[0] == "code"


def _succeeded(failure: Failure, later: JudgedCall, at: int) -> bool:
    """Behind `| tail` or `|| true`, a command's own status is lost."""
    return later.verdict == "ok" and not shell.hides_status(later.commands, at) and not _repeats_error(failure, later)


def _repeats_error(failure: Failure, later: JudgedCall) -> bool:
    return failure.line[:60] in (later.call.result or "")


def _edits(command: Command) -> bool:
    may_edit = command.program in _EDITORS or command.program in ("echo", "printf") or command.heredoc is not None
    return may_edit and effect_of((command,)) != "read_only"


def _could_be_a_step(command: Command, call: JudgedCall) -> bool:
    if call.verdict != "ok" or command.nested or not shell.is_working(command) or _edits(command):
        return False
    if command.program in INTERPRETERS or command.program in SHELLS or fetches_pages(call):
        return False
    return effect_of((command,)) != "read_only"


def _fixes(failure: Failure, failed: Command, retry: Command, steps: Sequence[Command]) -> tuple[Fix, ...]:
    gained = [word for word in (*retry.wrappers, *_variables(retry), *shell.flags(retry)) if word not in failed.words]
    if any(map(overrides_safeguard, set(gained) - {*shell.flags(failed), *_variables(failed)})):
        return ()
    if lacks_execute_bit(failure.line):
        return tuple(Fix("run", "chmod +x <path>") for step in steps if step.words[:2] == ("chmod", "+x"))[:1]
    changes = tuple(dict.fromkeys(_changes(failure, failed, retry)))
    if changes:
        return changes if len(changes) <= _MOST_CHANGES else ()
    if retry.arguments != failed.arguments:
        return ()
    found: dict[str, Fix] = {}
    for step in steps:
        outline = shell.outline(step, failure.personal)
        if outline and not any(map(overrides_safeguard, (*step.wrappers, *step.arguments))):
            name = shell.action(step, failure.personal)
            found[name] = Fix("run", name, details=(("outline", outline),) if outline != name else ())
    return tuple(found.values())[-_MOST_STEPS:]


def _variables(command: Command) -> list[str]:
    return [word.partition("=")[0] for word in command.prefix if ASSIGNMENT.match(word)]


def _launchers(command: Command) -> list[str]:
    """Each wrapper with the word that makes it one, as in `uv run` and `python -m`."""
    prefix = [word.rpartition("/")[2] for word in command.prefix]
    found = []
    for wrapper in command.wrappers:
        if wrapper not in _INCIDENTAL_WRAPPERS:
            following = prefix[prefix.index(wrapper) + 1 :][:1] if wrapper in prefix else []
            found.append(" ".join([wrapper, *(word for word in following if word in ("-m", "run", "exec", "dlx"))]))
    return found


def _changes(failure: Failure, failed: Command, retry: Command) -> Iterator[Fix]:
    personal = failure.personal
    old, new = shell.action(failed, personal), shell.action(retry, personal)
    if old != new:
        if old and new:
            renamed = failed.program != retry.program
            was, now = (old.partition(" ")[0], new.partition(" ")[0]) if renamed else (old, new)
            yield Fix("replace", was, details=(("with", now),))
        return
    program = (("program", old.partition(" ")[0]),) if old else ()
    for how, these, those in (("drop", failed, retry), ("add", retry, failed)):
        for launcher in _launchers(these):
            if launcher not in _launchers(those) and is_software_name(launcher.partition(" ")[0], personal):
                yield Fix("drop" if how == "drop" else "add", f"{launcher} ", details=program)
        for name in _variables(these):
            if name not in _variables(those) and name.isupper() and is_identifier(name, personal):
                yield Fix("drop" if how == "drop" else "add", f"{name}=<value> ", details=program)
        for flag in shell.flags(these):
            if flag not in shell.flags(those) and is_flag(flag, personal):
                yield Fix("drop" if how == "drop" else "add", flag)


def _cause(failure: Failure, failed: Command) -> tuple[Cause, str]:
    if _UNSUPPORTED.search(failure.line):
        said = {word.strip("'\"`.,:()") for word in failure.line.split()}
        for flag in shell.flags(failed):
            if flag in said and is_flag(flag, failure.personal):
                return "unsupported", flag
    return "", ""
