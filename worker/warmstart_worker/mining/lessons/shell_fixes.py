"""How a session got past a failed shell command: by changing it, or by running something before it."""

import re
from collections.abc import Iterator, Sequence

from warmstart_schemas.episodes import Fix, How
from warmstart_worker.mining.judging.calls import JudgedCall
from warmstart_worker.mining.judging.destructive import commands_destroy
from warmstart_worker.mining.lessons import commands as shell
from warmstart_worker.mining.lessons.error_lines import lacks_execute_bit, reached_the_code
from warmstart_worker.mining.lessons.failures import Aftermath, Diagnosis, Failure, with_attempts
from warmstart_worker.mining.lessons.names import is_flag, is_identifier, is_software_name
from warmstart_worker.mining.lessons.safety import overrides_safeguard
from warmstart_worker.mining.lessons.steps import command_steps, could_have_helped
from warmstart_worker.mining.shell.parser import Command
from warmstart_worker.mining.shell.programs import INTERPRETERS, PROGRAMS, words

_INCIDENTAL_WRAPPERS = words("timeout gtimeout time nice nohup env command stdbuf")
_UNSUPPORTED = re.compile(
    r"unknown|unrecogni[sz]ed|not support|unsupported|unexpected argument|no such (?:option|command)"
    r"|(?:invalid|illegal) (?:option|choice|flag)|is not an? \w+ command|missing script",
    re.IGNORECASE,
)
_REJECTED = re.compile(r"invalid|unknown|unsupported|not (?:a )?(?:valid|supported)", re.IGNORECASE)
_TAKES_CODE = words("-c -e -")
_ONLY_ASKS = words("--help -h --version --dry-run help")
_STAND_INS = {"rg": "grep", "ag": "grep", "fd": "find", "tree": "find", "bat": "cat", "docker-compose": "docker"}
_NOT_FOUND = "command not found"
_MOST_FIXES = 3


def shell_aftermath(failure: Failure, failed: Command) -> Aftermath:
    between: list[JudgedCall] = []
    tried: list[Fix] = []
    # Parsing is the costly part, and a retry has one of these in its text.
    program, last_word = failed.program.rstrip("23"), failed.words[-1]
    stand_in = _STAND_INS.get(failed.program, program) if _NOT_FOUND in failure.line else program
    # Only after a missing program can a retry that fails in another way show anything.
    may_fail_anew = "not found" in failure.line
    for later in failure.sequel():
        text = later.command or ""
        if not (program in text or last_word in text or stand_in in text) or (
            later.verdict != "ok" and not may_fail_anew and not _repeats_error(failure, later)
        ):
            between.append(later)
            continue
        commands = later.commands
        at = _place_of_retry(failure, failed, commands)
        if at is not None and _succeeded(failure, failed, later, at):
            # A change that has already failed once is not what made the difference.
            in_vain = [(fix.how, fix.what) for fix in tried if fix.how in ("add", "drop", "replace")]
            fixes = [fix for fix in _fixes(failure, failed, between, later, at) if (fix.how, fix.what) not in in_vain]
            diagnosis = _diagnose(failure, failed) if commands[at].words != failed.words else Diagnosis()
            return Aftermath(with_attempts(fixes, tried), True, diagnosis)
        if at is not None and later.verdict == "failed" and _no_better(failure, later):
            tried += _fixes(failure, failed, between, later, at)
        between.append(later)
    return Aftermath(with_attempts((), tried[-_MOST_FIXES:]), False, _diagnose(failure, failed))


def _place_of_retry(failure: Failure, failed: Command, commands: Sequence[Command]) -> int | None:
    for at, command in enumerate(commands):
        if _same_intent(failure, failed, command):
            return at
    return None


def _same_intent(failure: Failure, failed: Command, retry: Command) -> bool:
    """The same thing done to the same values, though the program, a subcommand or the flags may differ."""
    if retry.program != failed.program:
        return _stands_in(failure, failed, retry)
    if retry.arguments == failed.arguments:
        return retry.heredoc == failed.heredoc or failed.program in INTERPRETERS
    if failed.program in INTERPRETERS and set(failed.arguments).intersection(retry.arguments) <= _TAKES_CODE:
        return False
    if _ONLY_ASKS.intersection(retry.arguments).difference(failed.arguments):
        return False
    (was, old), (now, new) = shell.head_and_operands(failed), shell.head_and_operands(retry)
    if was == now:
        # More or fewer values go with more or fewer flags, as in `git push` and `git push -u origin main`.
        regrouped = (old < new or new < old) and shell.flags(failed) != shell.flags(retry)
        return (
            old == new
            or regrouped
            or bool(_corrected_flag(failure, failed, retry) or _corrected_word(failure, failed, retry))
        )
    if old == new and _UNSUPPORTED.search(failure.line) and set(was).difference(now) & failure.tokens():
        return True
    # `issue list --search X` and `search issues X` are about the same thing. `git push` and `git pull` are not.
    nouns = {word.removesuffix("s") for word in now[1:]}
    renamed_verb = any(word.removesuffix("s") in nouns for word in was[1:])
    return bool(old & new) and renamed_verb and any(flag.lstrip("-") in nouns for flag in shell.flags(failed))


def _stands_in(failure: Failure, failed: Command, retry: Command) -> bool:
    if _STAND_INS.get(failed.program) == retry.program and _NOT_FOUND in failure.line:
        return retry.operator != "|"
    if not failed.arguments or retry.arguments != failed.arguments:
        return False
    return retry.program.rstrip("23") == failed.program.rstrip("23") or _both_build(failed, retry)


def _only_difference(failed: Command, retry: Command) -> tuple[str, str] | None:
    if len(failed.arguments) != len(retry.arguments):
        return None
    pairs = [pair for pair in zip(failed.arguments, retry.arguments, strict=True) if pair[0] != pair[1]]
    return pairs[0] if len(pairs) == 1 else None


def _corrected_flag(failure: Failure, failed: Command, retry: Command) -> tuple[str, str, str] | None:
    """The one flag whose value changed, where the error speaks of it, with the parts given up and taken up."""
    if _only_difference(failed, retry) is None:
        return None
    old, new = shell.flag_values(failed), shell.flag_values(retry)
    changed = [flag for flag in old if new.get(flag) and old[flag] and new[flag] != old[flag]]
    if not changed:
        return None
    flag = changed[0]
    before, after = old[flag].split(","), new[flag].split(",")
    was, now = (",".join(part for part in a if part not in b) for a, b in ((before, after), (after, before)))
    said = failure.tokens()
    # After a short flag the word may be an operand, and another operand is another intent.
    names_flag = flag in said or flag[2:].lower() in failure.line.lower().replace(":", " ").split()
    return (
        (flag, was, now) if names_flag or (flag[1] == "-" and was in said and _REJECTED.search(failure.line)) else None
    )


def _corrected_word(failure: Failure, failed: Command, retry: Command) -> Fix | None:
    """A subcommand's one plain operand that the error rejects, for another: `git checkout master`, then `main`."""
    pair = _only_difference(failed, retry)
    if pair is None or pair[0] not in failure.tokens() or len(shell.head(failed)) < 2:
        return None
    if any(word.startswith("-") or not shell.can_show("", word, failure.personal) for word in pair):
        return None
    was, now = (shell.outlines(command, failure.personal)[2] for command in (failed, retry))
    return Fix("replace", was, details=(("with", now),)) if was != now else None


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


def _fixes(
    failure: Failure, failed: Command, between: Sequence[JudgedCall], later: JudgedCall, at: int
) -> tuple[Fix, ...]:
    retry = later.commands[at]
    changes = tuple(dict.fromkeys(_changes(failure, failed, retry))) if retry.words != failed.words else ()
    if len(changes) > _MOST_FIXES or (not changes and retry.arguments != failed.arguments):
        return ()
    if any(map(overrides_safeguard, set(shell.modifiers(retry)).difference(shell.modifiers(failed)))):
        return ()
    # A script with a name of its own fails for reasons of its own, so a step that helped it helps no other.
    if not changes and not shell.outlines(failed, failure.personal)[0] and not lacks_execute_bit(failure.line):
        return ()
    if not changes and not between and not at:
        return ()
    repeated = {command.words for command in failure.judged.commands if command.heredoc is None}
    done = [(call, command) for call in between for command in call.commands]
    done += [(later, command) for command in later.commands[:at]]
    done = [(call, command) for call, command in done if command.words not in repeated]
    edited = any(shell.edits(command) or command.program in ("cp", "mv") for _, command in done) or any(
        not call.command and call.tool_class == "file" and call.effect != "read_only" for call in between
    )
    if not changes:
        steps = [command for call, command in done if call.verdict == "ok" or call is later]
        fixes = _steps(failure, steps, between, enough=not edited)
    elif edited:
        # The edit is the likelier fix, unless the error speaks of what changed.
        fixes = tuple(fix for fix in changes if fix.what.strip() in failure.line)
    else:
        fixes = changes
    # After a deletion, the deletion may be what worked, and the rest would be half a fix.
    if not fixes or any(call.effect == "destructive" for call in between if not call.command):
        return ()
    return () if commands_destroy([*(command for _, command in done), retry]) else fixes


def _steps(
    failure: Failure, steps: Sequence[Command], between: Sequence[JudgedCall], *, enough: bool
) -> tuple[Fix, ...]:
    """The commands, or failing that the other tools, that changed something before the same command was run again."""
    if lacks_execute_bit(failure.line):
        return tuple(Fix("run", "chmod +x <path>") for step in steps if step.words[:2] == ("chmod", "+x"))[:1]
    tools = (
        call.call.tool
        for call in between
        if call.verdict == "ok" and not call.command and call.tool_class == "other" and could_have_helped(failure, call)
    )
    return (
        command_steps(failure, steps, enough=enough)
        or tuple(Fix("call", tool, enough) for tool in dict.fromkeys(tools) if is_identifier(tool, failure.personal))[
            -_MOST_FIXES:
        ]
    )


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
            was, now = old, new
            if failed.program != retry.program:
                # `docker-compose` becomes two words. Any other program becomes one, whatever its subcommand.
                was, length = failed.program, 2 if failed.program.startswith(f"{retry.program}-") else 1
                now = " ".join(new.split()[:length])
            yield Fix("replace", was, details=(("with", now),))
        return
    if corrected := _corrected_flag(failure, failed, retry):
        flag, was, now = corrected
        if is_flag(flag, personal):
            values = (("value", now), ("was", was))
            shown = [(name, value) for name, value in values if value and shell.can_show(flag, value, personal)]
            yield Fix("change", flag, details=(("other", ""), *shown))
        return
    if reworded := _corrected_word(failure, failed, retry):
        yield reworded
        return
    program = (("program", old.partition(" ")[0]),) if old else ()
    sides: tuple[tuple[How, Command, Command], ...] = (("drop", failed, retry), ("add", retry, failed))
    for how, these, those in sides:
        for launcher in _launchers(these):
            if launcher not in _launchers(those) and is_software_name(launcher.partition(" ")[0], personal):
                yield Fix(how, f"{launcher} ", details=program)
        for name, value in shell.variables(these).items():
            if name not in shell.variables(those) and name.isupper() and is_identifier(name, personal):
                exact = (("exact", f"{name}={value} "),) if shell.can_show(name, value, personal) else ()
                yield Fix(how, f"{name}=<value> ", details=program + exact)
        for flag, value in shell.flag_values(these).items():
            if flag not in shell.flags(those) and is_flag(flag, personal):
                brings_value = value and value not in those.arguments
                details = [("takes", "<value>")] if brings_value else []
                if brings_value and how == "add" and shell.can_show(flag, value, personal):
                    details.append(("exact", value))
                yield Fix(how, flag, details=tuple(details))


def _diagnose(failure: Failure, failed: Command) -> Diagnosis:
    if "-" in failure.line:
        said = failure.tokens()
        for flag in shell.flags(failed):
            if flag in said and is_flag(flag, failure.personal) and _UNSUPPORTED.search(failure.line):
                return Diagnosis("unsupported", flag)
    return Diagnosis()
