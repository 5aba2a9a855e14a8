"""How a session got past a failed shell command: by changing it, or by running something before it."""

import re
from collections.abc import Iterator, Sequence

from warmstart_schemas.episodes import Cause, Fix, How
from warmstart_worker.mining.judging.calls import JudgedCall
from warmstart_worker.mining.judging.destructive import commands_destroy
from warmstart_worker.mining.lessons import commands as shell
from warmstart_worker.mining.lessons.error_lines import lacks_execute_bit, reached_the_code
from warmstart_worker.mining.lessons.failures import Aftermath, Failure
from warmstart_worker.mining.lessons.masking import is_flag, is_identifier, is_software_name
from warmstart_worker.mining.lessons.safety import PAGE_FETCHERS, overrides_safeguard
from warmstart_worker.mining.shell.command_traits import effect_of
from warmstart_worker.mining.shell.parser import ASSIGNMENT, Command
from warmstart_worker.mining.shell.programs import INTERPRETERS, PROGRAMS, SHELLS, words

_EDITORS = words("sed cat tee patch apply_patch applypatch ed awk perl cp mv")
_INCIDENTAL_WRAPPERS = words("timeout gtimeout time nice nohup env command stdbuf")
_UNSUPPORTED = re.compile(
    r"unknown|unrecogni[sz]ed|not support|unsupported|unexpected argument|no such (?:option|command)"
    r"|(?:invalid|illegal) (?:option|choice|flag)|is not an? \w+ command|missing script",
    re.IGNORECASE,
)
_NO_STEPS = INTERPRETERS | SHELLS | PAGE_FETCHERS | words("chmod chown chgrp su")
_NOT_FOUND = "command not found"
_MOST_FIXES = 3


def shell_aftermath(failure: Failure, failed: Command) -> Aftermath:
    between: list[JudgedCall] = []
    tried: tuple[Fix, ...] = ()
    # Parsing is the costly part, and a retry has one of these in its text.
    program, last_word = failed.program.rstrip("23"), failed.words[-1]
    for later in failure.sequel():
        text = later.command or ""
        commands = later.commands if program in text or last_word in text else ()
        at = next((at for at, command in enumerate(commands) if _same_intent(failed, command)), None)
        if at is not None and _succeeded(failure, failed, later, at):
            # A change that has already failed once is not what made the difference.
            found = _fixes(failure, failed, between, later, at)
            fixes = [fix for fix in found if fix.how == "run" or _untried(fix, tried)]
            cause = _cause(failure, failed) if commands[at].words != failed.words else ("", "")
            return Aftermath((*fixes, *(fix for fix in tried if _untried(fix, fixes))), True, *cause)
        if at is not None and later.verdict == "failed" and _no_better(failure, later):
            attempt = _fixes(failure, failed, between, later, at)
            tried = tuple(Fix(fix.how, fix.what, worked=False) for fix in attempt) or tried
        between.append(later)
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
        # More or fewer values go with more or fewer flags, as in `git push` and `git push -u origin main`.
        return old == new or ((old < new or new < old) and shell.flags(failed) != shell.flags(retry))
    # `issue list --search X` and `search issues X` are about the same thing. `git push` and `git pull` are not.
    nouns = {word.removesuffix("s") for word in shell.head(retry)[1:]}
    renamed_verb = any(word.removesuffix("s") in nouns for word in shell.head(failed)[1:])
    moved_flag = any(flag.lstrip("-") in nouns for flag in shell.flags(failed))
    return bool(old & new) and renamed_verb and moved_flag


def _both_build(first: Command, second: Command) -> bool:
    return PROGRAMS.get(second.program, ("",))[0] == PROGRAMS.get(first.program, ("code",))[0] == "code"


def _succeeded(failure: Failure, failed: Command, later: JudgedCall, at: int) -> bool:
    """Behind `| tail` or `|| true`, a command's own status is lost."""
    if _repeats_error(failure, later) or shell.hides_status(later.commands, at):
        return False
    if later.verdict == "failed" and failed.path != later.commands[at].path and "not found" in failure.line:
        return reached_the_code(later.call.result or "")
    return later.verdict == "ok"


def _no_better(failure: Failure, later: JudgedCall) -> bool:
    """The same error, or one missing program for another."""
    return _repeats_error(failure, later) or all(_NOT_FOUND in text for text in (failure.line, later.call.result or ""))


def _repeats_error(failure: Failure, later: JudgedCall) -> bool:
    return failure.line[:60] in (later.call.result or "")


def _edits(command: Command) -> bool:
    may_edit = command.program in _EDITORS or command.program in ("echo", "printf") or command.heredoc is not None
    return may_edit and effect_of((command,)) != "read_only"


def _fixes(
    failure: Failure, failed: Command, between: Sequence[JudgedCall], later: JudgedCall, at: int
) -> tuple[Fix, ...]:
    retry = later.commands[at]
    changes = tuple(dict.fromkeys(_changes(failure, failed, retry))) if retry.words != failed.words else ()
    if len(changes) > _MOST_FIXES or (not changes and retry.arguments != failed.arguments):
        return ()
    if any(map(overrides_safeguard, set(_modifiers(retry)).difference(_modifiers(failed)))):
        return ()
    # Scripts fail for reasons of their own, so a step that helped one says nothing of another.
    if not changes and not shell.action(failed, failure.personal) and not lacks_execute_bit(failure.line):
        return ()
    repeated = {command.words for command in failure.judged.commands if command.heredoc is None}
    done = [(call, command) for call in between for command in call.commands]
    done += [(later, command) for command in later.commands[:at]]
    done = [(call, command) for call, command in done if command.words not in repeated]
    edited = any(_edits(command) for _, command in done) or any(
        not call.command and call.tool_class == "file" and call.effect != "read_only" for call in between
    )
    if not changes:
        steps = [command for call, command in done if call.verdict == "ok" or call is later]
        fixes = _steps(failure, steps, enough=not edited)
    elif edited:
        # The edit is the likelier fix, unless the error speaks of what changed.
        fixes = tuple(fix for fix in changes if fix.what.strip() in failure.line)
    else:
        fixes = changes
    # After a deletion, the deletion may be what worked, and the rest would be half a fix.
    return () if not fixes or commands_destroy([*(command for _, command in done), retry]) else fixes


def _steps(failure: Failure, steps: Sequence[Command], *, enough: bool) -> tuple[Fix, ...]:
    """The commands that changed something before the same command was run again."""
    if lacks_execute_bit(failure.line):
        return tuple(Fix("run", "chmod +x <path>") for step in steps if step.words[:2] == ("chmod", "+x"))[:1]
    found: dict[str, Fix] = {}
    for step in filter(_could_be_a_step, steps):
        brief, full = shell.outlines(step, failure.personal)
        if brief and not any(map(overrides_safeguard, _modifiers(step))):
            found[brief] = Fix("run", brief, enough, (("outline", full),) if full != brief else ())
    return tuple(found.values())[-_MOST_FIXES:]


def _could_be_a_step(command: Command) -> bool:
    if command.nested or not shell.is_working(command) or command.program in _NO_STEPS:
        return False
    return effect_of((command,)) != "read_only"


def _modifiers(command: Command) -> list[str]:
    return [*command.wrappers, *_variables(command), *shell.flags(command)]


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
    sides: tuple[tuple[How, Command, Command], ...] = (("drop", failed, retry), ("add", retry, failed))
    for how, these, those in sides:
        for launcher in _launchers(these):
            if launcher not in _launchers(those) and is_software_name(launcher.partition(" ")[0], personal):
                yield Fix(how, f"{launcher} ", details=program)
        for name in _variables(these):
            if name not in _variables(those) and name.isupper() and is_identifier(name, personal):
                yield Fix(how, f"{name}=<value> ", details=program)
        for flag in shell.flags(these):
            if flag not in shell.flags(those) and is_flag(flag, personal):
                yield Fix(how, flag, details=(("takes", "<value>"),) if _brings_value(flag, these, those) else ())


def _brings_value(flag: str, command: Command, other: Command) -> bool:
    if flag not in command.arguments:
        return True
    following = command.arguments[command.arguments.index(flag) + 1 :][:1]
    return any(not word.startswith("-") and word not in other.arguments for word in following)


def _cause(failure: Failure, failed: Command) -> tuple[Cause, str]:
    if _UNSUPPORTED.search(failure.line):
        said = {word.strip("'\"`.,:()") for word in failure.line.split()}
        for flag in shell.flags(failed):
            if flag in said and is_flag(flag, failure.personal):
                return "unsupported", flag
    return "", ""
