"""Which of a call's commands worked, and which one printed each error. An exit code speaks only for the last few."""

import re
from collections.abc import Sequence
from typing import Final, get_args

from msgspec import Struct

from warmstart.results import ErrorLine, brief_complaint, error_lines, message_line, sounds_bad, vague_line
from warmstart.results.error_lines import Kind
from warmstart_schemas.terms import Verdict
from warmstart_worker.session.failure_signs import is_overflow
from warmstart_worker.session.shell.command_traits import class_of, passes_on_text, runs_script
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import FILTERS, NO_OPS, PAGE_FETCHERS, SUBCOMMAND_DEPTH, program_name

_CLARITY: Final = {kind: rank for rank, kind in enumerate(get_args(Kind))}
_PASSES_ERRORS_ON: Final = FILTERS - {"wc", "cut"} | {"tee"}
_MOST_COMMANDS: Final = 200
# A shell that cannot read a line says so before anything in it runs, so this is no page's or file's text.
_OF_THE_SHELL = re.compile(r"\A(?:.*[Ee]xit code.*\n)?(?:zsh|\(eval\)|\S*bash: (?:-c|eval)):.*")


class Try(Struct, frozen=True, gc=False):
    """One command of a shell call, or the whole of any other call."""

    command: Command | None
    worked: bool | None
    """None where nothing shows whether it ran or how it went."""
    error: ErrorLine | None = None


def hides_a_status(commands: Sequence[Command]) -> bool:
    """Whether one of them could fail and the call still exit with 0."""
    return any(command.nested or command.operator not in ("", "&&") for command in commands)


def tries_of(
    commands: Sequence[Command], text: str, exited: Verdict | None, marked: ErrorLine | None = None
) -> list[Try]:
    """`exited` is what the host says of the whole call, if anything."""
    commands = commands[:_MOST_COMMANDS]
    decides = _deciding(commands)
    errors = [marked] if marked and exited != "ok" else []
    errors += sorted((one for one in error_lines(text) if not one.outlived), key=lambda one: _CLARITY[one.kind])
    blamed: dict[int, ErrorLine | None] = {}
    doubtful: set[int] = set()
    for error in errors:
        # A command that is known to have exited well only printed the error. Most are not known to have.
        cleared = exited == "ok" or (exited is None and error.kind not in ("program", "module", "signed"))
        suspects = [at for at in _suspects(commands, error, text) if not (cleared and decides[at])]
        if suspects and blamed.keys().isdisjoint(suspects):
            likeliest = [at for at in suspects if exited == "failed" and decides[at]] or suspects
            blamed[likeliest[-1]] = error
            doubtful.update(suspects)
    hidden = [at for at, command in enumerate(commands) if not decides[at] and _runs_code(command)]
    if hidden and not blamed and sounds_bad(text):
        # Every build tool fails in its own words. What is brief, and can be from only one command, is its error.
        doubtful.update(hidden)
        printers = [one for one in commands if one.operator != "|" and one.program not in NO_OPS]
        if len(printers) == 1 and (complaint := brief_complaint(text)):
            blamed[hidden[0]] = complaint
    if exited == "failed" and not any(decides[at] for at in blamed):
        suspects = [at for at, command in enumerate(commands) if decides[at] and command.program not in NO_OPS]
        doubtful.update(suspects)
        if suspects and not blamed:
            blamed[suspects[-1]] = vague_line(text) if _may_speak(commands[suspects[-1]], text) else None
    if is_overflow(text):
        return [Try(command, False if command is commands[-1] else None) for command in commands]
    return _tries(commands, blamed, doubtful, decides)


def _tries(
    commands: Sequence[Command], blamed: dict[int, ErrorLine | None], doubtful: set[int], decides: Sequence[bool]
) -> list[Try]:
    tries, broken = [], False
    for at, command in enumerate(commands):
        broken = broken and command.operator in ("&&", "|")
        if at in blamed:
            tries.append(Try(command, False, blamed[at]))
            broken = not _is_piped(commands, at)
        else:
            unseen = command.operator == "||" or (not decides[at] and _is_silenced(commands, at))
            tries.append(Try(command, None if broken or unseen or at in doubtful else True))
    return tries


def _deciding(commands: Sequence[Command]) -> list[bool]:
    """For each command, whether its failure would have been the call's: it ends a pipeline in the closing `&&` run."""
    decides, reaches, following = [False] * len(commands), True, "&&"
    for at in reversed(range(len(commands))):
        if not commands[at].nested:
            reaches = reaches and following in ("&&", "|")
            decides[at], following = reaches and following == "&&", commands[at].operator
    return decides


def _runs_code(command: Command) -> bool:
    return not command.nested and (class_of([command]) == "code" or runs_script(command))


def _is_piped(commands: Sequence[Command], at: int) -> bool:
    return at + 1 < len(commands) and commands[at + 1].operator == "|"


def _discards_errors(command: Command) -> bool:
    operators = {operator for operator, _ in command.redirects}
    return not operators.isdisjoint(("2>", "2>>", "&>", "&>>")) or (
        "2>&" in operators and bool({">", ">>"} & operators)
    )


def _is_silenced(commands: Sequence[Command], at: int) -> bool:
    """Whether its errors could have gone unseen: into a file, through a filter such as `grep`, or to the background."""
    if _discards_errors(commands[at]):
        return True
    merged = ("2>&", "1") in commands[at].redirects
    while merged and _is_piped(commands, at):
        at += 1
        if commands[at].program not in _PASSES_ERRORS_ON:
            return True
    return at + 1 < len(commands) and commands[at + 1].operator == "&"


def _suspects(commands: Sequence[Command], error: ErrorLine, text: str) -> list[int]:
    """The commands that could have printed the error: the one that it names, else those that are not mere readers."""
    if error.name and error.kind != "module":
        name = program_name(error.name)
        named = [at for at, command in enumerate(commands) if name in (command.program, *command.wrappers)]
        words = set(error.text.replace("'", " ").replace(":", " ").split())
        if named := [at for at in named if not words.isdisjoint(commands[at].arguments)] or named:
            return named[:1]
        if error.kind == "signed":
            return []
    if error.text in "".join(_OF_THE_SHELL.findall(text, 0, 600)):
        quoted_by_it = [at for at, one in enumerate(commands) if any(len(w) > 3 and w in error.text for w in one.words)]
        if quoted_by_it or any(one.program in PAGE_FETCHERS for one in commands):
            return quoted_by_it[:1] or [0]
    runners = [at for at, command in enumerate(commands) if not passes_on_text(command) and command.program != "tee"]
    runners = [at for at in runners if not _discards_errors(commands[at])]
    if error.kind == "module" or error.kind == "raised":
        own = [at for at in runners if error.name and error.name in commands[at].words]
        runners = own or [at for at in runners if commands[at].program not in SUBCOMMAND_DEPTH] or runners
    if any(command.program in PAGE_FETCHERS for command in commands):
        return []
    quoted = {word.strip("'\"`.,:") for word in error.text.split()}
    is_first = error.kind != "tests" and (first := message_line(text)) is not None and first.text == error.text
    speakers = [at for at, one in enumerate(commands) if at in runners or (is_first and _may_speak(one, text, quoted))]
    return [at for at in speakers if not quoted.isdisjoint(commands[at].words)] or runners or speakers


def _may_speak(command: Command, text: str, quoted: set[str] | None = None) -> bool:
    """Whether an unsigned complaint can be its own. One that passes on text says so first, and then stops."""
    if not passes_on_text(command):
        return True
    if command.program in PAGE_FETCHERS or command.program in NO_OPS:
        return False
    if quoted is None:
        first, vague = message_line(text), vague_line(text)
        quoted = set(first.text.split()) if first and first == vague else None
    takes_verbs = command.program.partition("-")[0] in SUBCOMMAND_DEPTH
    flags_and_globs = (word for word in command.arguments if word[:1] == "-" or "*" in word)
    return quoted is not None and (takes_verbs or not quoted.isdisjoint(flags_and_globs))
