"""What lessons need to know of shell commands: which one failed, and how to name one without its values."""

from collections.abc import Sequence

from warmstart_worker.mining.lessons.masking import is_flag, is_plain_literal, is_software_name
from warmstart_worker.mining.shell.command_traits import is_no_op, runs_script, subcommand_positions
from warmstart_worker.mining.shell.parser import Command
from warmstart_worker.mining.shell.programs import FILTERS, INTERPRETERS, PROGRAMS, words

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


def outlines(command: Command, personal: frozenset[str]) -> tuple[str, str]:
    """The command in brief, and with its flags. Values are slots, except a setting's name such as `user.email`."""
    name = action(command, personal)
    runner = _runner(command)
    if not name or (command.wrappers and not runner and command.program not in PROGRAMS):
        return "", ""
    brief, full = [*runner, name], [*runner, name]
    skipped = subcommand_positions(command)
    for at, word in enumerate(command.arguments):
        flag, equals, _ = word.partition("=")
        if at in skipped:
            continue
        if is_flag(flag, personal):
            full.append(f"{flag}=<value>" if equals else flag)
            continue
        is_setting = "config" in name and "." in word and is_plain_literal("", word.replace(".", "_"), personal)
        shown = word if word == "." or (is_setting and brief[-1] == name) else "<value>"
        for outline in (brief, full):
            if outline[-1] != shown:
                outline.append(shown)
    return " ".join(brief), " ".join(full)


def _runner(command: Command) -> tuple[str, ...]:
    """The words without which the program would not be found: `npx`, `uv run`, `python -m`."""
    last_two = command.prefix[-2:]
    if len(last_two) == 2 and last_two[0] in PROGRAMS and last_two[1] in ("-m", "run", "exec"):
        return last_two
    return last_two[-1:] if last_two[-1:] in (("npx",), ("bunx",), ("uvx",)) else ()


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
