"""What lessons need to know of shell commands: which one failed, and how to name one without its values."""

from collections.abc import Sequence

from warmstart_worker.mining.command_traits import is_no_op, runs_script, subcommand_positions
from warmstart_worker.mining.lessons.masking import is_flag, is_software_name
from warmstart_worker.mining.programs import FILTERS, INTERPRETERS, PROGRAMS, words
from warmstart_worker.mining.shell import Command

_AFTER_A_PIPE = FILTERS | words("grep egrep rg tee sed awk jq")


def head(command: Command) -> list[str]:
    """The program and its subcommands. A script's own name is the session's data."""
    if runs_script(command):
        return ["<script>"]
    program = command.path if command.path in PROGRAMS else command.program
    return [program, *(command.arguments[at] for at in subcommand_positions(command))]


def action(command: Command, personal: frozenset[str]) -> str:
    """The command's head, or nothing where that cannot be shown."""
    program, *subcommands = head(command)
    if not is_software_name(program, personal) or not personal.isdisjoint(subcommands):
        return ""
    return " ".join([program, *subcommands])


def flags(command: Command) -> list[str]:
    return [word.partition("=")[0] for word in command.arguments if len(word) > 1 and word[0] == "-" and word != "--"]


def operands(command: Command) -> list[str]:
    skipped = subcommand_positions(command)
    return [word for at, word in enumerate(command.arguments) if at not in skipped and not word.startswith("-")]


def outline(command: Command, personal: frozenset[str]) -> str:
    """The command with its flags, and a slot for each run of values."""
    shown = action(command, personal).split()
    if not shown:
        return ""
    if command.wrappers and command.program not in PROGRAMS:
        return ""
    skipped = subcommand_positions(command)
    for at, word in enumerate(command.arguments):
        name, equals, _ = word.partition("=")
        if at in skipped:
            continue
        if is_flag(name, personal):
            shown.append(f"{name}=<value>" if equals else name)
        elif word in (".", "+x"):
            shown.append(word)
        elif shown[-1] != "<value>":
            shown.append("<value>")
    runner = list(command.prefix[-2:]) if command.prefix[-1:] in (("-m",), ("run",), ("exec",)) else []
    if command.prefix[-1:] in (("npx",), ("bunx",), ("uvx",)):
        runner = [command.prefix[-1]]
    return " ".join([*runner, *shown]) if not runner or runner[0] in PROGRAMS else ""


def terms(commands: Sequence[Command], personal: frozenset[str]) -> frozenset[str]:
    """The programs, subcommands and flags, which an error may repeat."""
    found: set[str] = set()
    for command in commands:
        found.update(action(command, personal).split())
        found.update(word for word in command.wrappers if is_software_name(word, personal))
        found.update(flag for flag in flags(command) if is_flag(flag, personal))
    return frozenset(found)


def is_working(command: Command) -> bool:
    return not is_no_op(command) and not (command.operator == "|" and command.program in _AFTER_A_PIPE)


def culprit(commands: Sequence[Command], line: str) -> Command | None:
    """The command that a compound failed in: the one the error has most words of, else the last."""
    said = {word.strip("'\"`.,:()") for word in line.split()}
    speaker = line.partition(":")[0]
    working = [command for command in commands if command.program == speaker or is_working(command)]
    if speaker.endswith(("Error", "Exception")):
        working = [command for command in working if command.program in INTERPRETERS] or working
    if len(working) < 2:
        return working[0] if working else None
    return max(reversed(working), key=lambda each: (each.program == speaker, len(said.intersection(each.words))))


def hides_status(commands: Sequence[Command], at: int) -> bool:
    """Whether the call succeeds even if this command fails, as with `| tail` or `|| true`."""
    return any(command.operator != "&&" for command in commands[at + 1 :] if not command.nested)


def hides_errors(command: Command) -> bool:
    return any(target == "/dev/null" for _, target in command.redirects)
