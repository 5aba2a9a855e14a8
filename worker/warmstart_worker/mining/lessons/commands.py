"""What lessons need to know of shell commands: which one failed, and how to name one without its values."""

from collections.abc import Sequence

from warmstart_worker.mining.lessons.failures import tokens_of
from warmstart_worker.mining.lessons.names import (
    holds_settings,
    is_flag,
    is_identifier,
    is_plain_literal,
    is_project_path,
    is_software_name,
)
from warmstart_worker.mining.shell.command_traits import effect_of, is_no_op, runs_script, subcommand_positions
from warmstart_worker.mining.shell.parser import ASSIGNMENT, Command
from warmstart_worker.mining.shell.programs import FILTERS, INTERPRETERS, PROGRAMS, SUBCOMMAND_DEPTH, words

SETS_THE_SCENE = words("cd export source .")
SCRIPT_ENDINGS = (".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".php")

_USER_FLAGS = words("-u -U -p")
_EDITORS = words("sed cat tee patch apply_patch applypatch ed awk perl echo printf")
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


def head_and_operands(command: Command) -> tuple[list[str], set[str]]:
    if command.program in PROGRAMS and command.program not in SUBCOMMAND_DEPTH:
        return [command.program], {word for word in command.arguments if word[:1] != "-"}
    return head(command), set(operands(command))


def variables(command: Command) -> dict[str, str]:
    """What is assigned in front of the command, or exported by it."""
    assigned = command.arguments if command.program == "export" else command.prefix
    return {name: value for name, _, value in (word.partition("=") for word in assigned if ASSIGNMENT.match(word))}


def modifiers(command: Command) -> list[str]:
    return [*command.wrappers, *variables(command), *flags(command)]


def flag_values(command: Command) -> dict[str, str]:
    """Each flag with the word after it or after its `=`. That word may turn out to be an operand."""
    values = {}
    for word, following in zip(command.arguments, (*command.arguments[1:], "-"), strict=False):
        if len(word) > 1 and word[0] == "-":
            flag, equals, value = word.partition("=")
            values[flag] = value if equals else "" if following.startswith("-") else following
    return values


def can_show(key: str, value: str, personal: frozenset[str]) -> bool:
    """Whether the value of this flag or variable, or an operand, is a plain setting and nobody's data."""
    if " " in value or not holds_settings(key) or key in _USER_FLAGS:
        return False
    return is_plain_literal(key, value, personal) or is_project_path(value, personal)


def outlines(command: Command, personal: frozenset[str]) -> tuple[str, str, str]:
    """The command three ways, for sessions to agree on the fullest: in brief, with its flags, and with plain values."""
    name = _name(command, personal)
    runner = _runner(command)
    if not name or (command.wrappers and not runner and command.program not in PROGRAMS):
        return "", "", ""
    brief, full, exact = ([*runner, name] for _ in range(3))
    skipped = subcommand_positions(command)
    key = ""
    for at, word in enumerate(command.arguments):
        if at in skipped:
            continue
        flag, equals, value = word.partition("=")
        is_variable = command.program == "export" and flag.isupper() and is_identifier(flag, personal)
        if is_variable or is_flag(flag, personal):
            full.append(f"{flag}=<value>" if equals else flag)
            exact.append(word if can_show(flag, value, personal) else full[-1])
            brief += full[-1:] * is_variable
            key = "" if equals else flag
            continue
        plain = can_show(key, word, personal)
        is_setting = "config" in name and "." in word and is_plain_literal("", word.replace(".", "_"), personal)
        names_the_work = brief[-1] == name and (is_setting or (plain and word.endswith(SCRIPT_ENDINGS)))
        slot = word if word == "." or names_the_work else "<folder>" if name == "cd" else "<value>"
        for outline, shown in ((brief, slot), (full, slot), (exact, word if plain else slot)):
            if outline[-1] != shown:
                outline.append(shown)
        key = word if is_setting else key if word.startswith("-") else ""
    return " ".join(brief), " ".join(full), " ".join(exact)


def _name(command: Command, personal: frozenset[str]) -> str:
    if command.program in SETS_THE_SCENE:
        return "source" if command.program == "." else command.program
    if runs_script(command):
        return command.path if is_project_path(command.path, personal) else ""
    return action(command, personal)


def edits(command: Command) -> bool:
    may_edit = command.program in _EDITORS or command.heredoc is not None
    return may_edit and effect_of((command,)) != "read_only"


def _runner(command: Command) -> tuple[str, ...]:
    """The words without which the program would not be found: `npx`, `uv run`, `python -m`."""
    last_two = command.prefix[-2:]
    if len(last_two) == 2 and last_two[0] in PROGRAMS and last_two[1] in ("-m", "run", "exec"):
        return last_two
    return last_two[-1:] if last_two[-1:] in (("npx",), ("bunx",), ("uvx",)) else ()


def terms(commands: Sequence[Command], line: str, personal: frozenset[str]) -> frozenset[str]:
    """The programs, subcommands and flags, which the error may repeat."""
    found: set[str] = set()
    for command in commands:
        found.update(action(command, personal).split())
        found.update(word for word in command.wrappers if is_software_name(word, personal))
        found.update(flag for flag in flags(command) if flag in line and is_flag(flag, personal))
    return frozenset(found)


def is_working(command: Command) -> bool:
    return not is_no_op(command) and not (command.operator == "|" and command.program in _AFTER_A_PIPE)


def culprit(commands: Sequence[Command], line: str) -> Command | None:
    """The command that a compound failed in: the one the error has most words of, else the last."""
    speaker = line.partition(":")[0]
    working = [command for command in commands if command.program == speaker or is_working(command)]
    if speaker.endswith(("Error", "Exception")):
        working = [command for command in working if command.program in INTERPRETERS] or working
    if len(working) < 2:
        return working[0] if working else None
    said = tokens_of(line)
    return max(reversed(working), key=lambda each: (each.program == speaker, len(said.intersection(each.words))))


def hides_status(commands: Sequence[Command], at: int) -> bool:
    """Whether the call succeeds even if this command fails, as with `| tail` or `|| true`."""
    return any(command.operator != "&&" for command in commands[at + 1 :] if not command.nested)


def hides_errors(command: Command) -> bool:
    return any(target == "/dev/null" for _, target in command.redirects)
