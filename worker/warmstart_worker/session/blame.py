"""Which of a call's commands worked, and which one printed each error. An exit code speaks only for the last few."""

import re
from collections.abc import Container, Sequence
from typing import Final, get_args

from msgspec import Struct

from warmstart.results import ErrorLine, Result
from warmstart.results.error_lines import Kind, message_line, vague_line
from warmstart_schemas.terms import Verdict
from warmstart_worker.session.failure_signs import is_overflow
from warmstart_worker.session.shell.parser import Command, Script
from warmstart_worker.session.shell.programs import NO_OPS, PAGE_FETCHERS, SUBCOMMAND_DEPTH, program_name
from warmstart_worker.session.shell.shapes import Shape

_CLARITY: Final = {kind: rank for rank, kind in enumerate(get_args(Kind))}
# A shell that cannot read a line says so before anything in it runs, so this is no page's or file's text.
_OF_THE_SHELL = re.compile(r"(?:.*[Ee]xit code.*\n)?(?:zsh|\(eval\)|\S*bash: (?:-c|eval)):.*")


class Try(Struct, frozen=True, gc=False):
    """One command of a shell call, or the whole of any other call."""

    command: Command | None
    worked: bool | None
    """None where nothing shows whether it ran or how it went."""
    error: ErrorLine | None = None


def tries_of(script: Script, result: Result, exited: Verdict | None, marked: ErrorLine | None = None) -> list[Try]:
    """`exited` is what the host says of the whole call, if anything."""
    shape, text = script.shape, result.text
    decides, hidden = shape.decides, shape.hidden_code
    commands = script.commands[: len(decides)]
    if is_overflow(text):
        return [Try(command, False if command is commands[-1] else None) for command in commands]
    errors = [marked] if marked and exited != "ok" else []
    if result.errors:
        errors += sorted([one for one in result.errors if not one.outlived], key=lambda one: _CLARITY[one.kind])
    blamed: dict[int, ErrorLine | None] = {}
    doubtful: set[int] = set()
    for error in errors:
        # A command that is known to have exited well only printed the error. Most are not known to have.
        cleared = exited == "ok" or (exited is None and error.kind not in ("program", "module", "signed"))
        innocent = {at for at, has_say in enumerate(decides) if has_say} if cleared else ()
        suspects = [at for at in _suspects(commands, shape, error, text, innocent) if at not in innocent]
        if suspects and blamed.keys().isdisjoint(suspects):
            likeliest = [at for at in suspects if exited == "failed" and decides[at]] or suspects
            blamed[likeliest[-1]] = error
            doubtful.update(suspects)
            if len(blamed) == len(commands):
                break
    if hidden and not blamed and result.sounds_bad:
        # Every build tool fails in its own words. What is brief, and can be from only one command, is its error.
        doubtful.update(hidden)
        printers = [one for one in commands if one.operator != "|" and one.program not in NO_OPS]
        if len(printers) == 1 and (complaint := result.complaint):
            blamed[hidden[0]] = complaint
    if exited == "failed" and not any(map(decides.__getitem__, blamed)):
        suspects = [at for at, command in enumerate(commands) if decides[at] and command.program not in NO_OPS]
        doubtful.update(suspects)
        if suspects and not blamed:
            blamed[suspects[-1]] = vague_line(text) if _may_speak(commands[suspects[-1]], text) else None
    tries = [*map(Try, commands, shape.unless_blamed)]
    if doubtful:
        _lay_blame(tries, commands, blamed, doubtful)
    return tries


def _lay_blame(
    tries: list[Try], commands: Sequence[Command], blamed: dict[int, ErrorLine | None], doubtful: set[int]
) -> None:
    """What `&&` joins to a failure may not have run, unless a pipe hid that failure."""
    broken = False
    for at, command in enumerate(commands):
        broken = broken and command.operator in ("&&", "|")
        if at in blamed:
            tries[at] = Try(command, False, blamed[at])
            broken = at + 1 < len(commands) and commands[at + 1].operator != "|"
        elif broken or at in doubtful:
            tries[at] = Try(command, None)


def _suspects(
    commands: Sequence[Command], shape: Shape, error: ErrorLine, text: str, innocent: Container[int]
) -> Sequence[int]:
    """The commands that could have printed the error: the one that it names, else those that are not mere readers."""
    if error.name and error.kind != "module":
        name = program_name(error.name)
        if named := [at for at, one in enumerate(commands) if name == one.program or name in one.wrappers]:
            words = set(error.text.replace("'", " ").replace(":", " ").split())
            quoted_in_it = [at for at in named if not words.isdisjoint(commands[at].arguments)]
            return (quoted_in_it or [at for at in named if at not in innocent])[:1]
        if error.kind == "signed":
            return []
    if (of_the_shell := _OF_THE_SHELL.match(text, 0, 600)) and error.text in of_the_shell[0]:
        quoted_by_it = [at for at, one in enumerate(commands) if any(len(w) > 3 and w in error.text for w in one.words)]
        if quoted_by_it or shape.fetches_pages:
            return quoted_by_it[:1] or [0]
    if shape.fetches_pages:
        return []
    runners: Sequence[int] = shape.runners
    if len(runners) == len(commands) == 1:
        return runners
    if len(runners) > 1 and error.kind in ("module", "raised"):
        own = [at for at in runners if error.name and error.name in commands[at].words]
        runners = own or [at for at in runners if commands[at].program not in SUBCOMMAND_DEPTH] or runners
    quoted = {word.strip("'\"`.,:") for word in error.text.split()}
    speakers = [at for at, one in enumerate(commands) if at in runners or _may_speak(one, text, quoted)]
    # Only the first thing said can be from one of the others.
    if len(speakers) > len(runners) and (error.kind == "tests" or not _opens_with(text, error)):
        speakers = [*runners]
    return [at for at in speakers if not quoted.isdisjoint(commands[at].words)] or runners or speakers


def _opens_with(text: str, error: ErrorLine) -> bool:
    return (first := message_line(text)) is not None and first.text == error.text


def _may_speak(command: Command, text: str, quoted: set[str] | None = None) -> bool:
    """Whether an unsigned complaint can be its own. One that passes on text says so first, and then stops."""
    if not command.traits.passes_on_text:
        return True
    if command.program in PAGE_FETCHERS or command.program in NO_OPS:
        return False
    if quoted is None:
        first, vague = message_line(text), vague_line(text)
        quoted = set(first.text.split()) if first and first == vague else None
    takes_verbs = command.program.partition("-")[0] in SUBCOMMAND_DEPTH
    flags_and_globs = (word for word in command.arguments if word[:1] == "-" or "*" in word)
    return quoted is not None and (takes_verbs or not quoted.isdisjoint(flags_and_globs))
