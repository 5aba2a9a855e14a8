"""Reads a shell command as the simple commands it runs, looking through wrappers such as `sudo` and `bash -c`."""

import re
import shlex
from collections.abc import Sequence
from typing import Any, Final

from msgspec import Struct
from msgspec.structs import replace

from warmstart_worker.safety.remembering import remembered
from warmstart_worker.session.shell.lexer import MAX_DEPTH, UNREADABLE, Phrase, split_statements
from warmstart_worker.session.shell.programs import ORDINARY_WORDS, PROGRAMS, SHELLS, program_name, words
from warmstart_worker.session.shell.shapes import Shape, shape_of
from warmstart_worker.session.shell.traits import Traits, traits_of
from warmstart_worker.session.shell.wrappers import (
    CARRIERS,
    CONTAINER_TOOLS,
    KNOWN_WRAPPERS,
    RUNS_OTHERS,
    WRAPS_ON_TRIGGER,
    find_program,
)


class Command(Struct, frozen=True, gc=False, cache_hash=True):
    """One simple command. Words are unquoted, and a substitution inside one reads `$(...)`."""

    program: str
    """Without folder or version. Empty for a bare redirection or assignment."""
    arguments: tuple[str, ...]
    operator: str
    """What joins it to the command before: `&&`, `||`, `|`, `&` or `;` (also a line break). Empty for the first."""
    path: str
    """The program as it was written."""
    prefix: tuple[str, ...]
    """The words before the program: assignments, and wrappers with their own arguments."""
    wrappers: tuple[str, ...]
    """The programs in `prefix`."""
    redirects: tuple[tuple[str, str], ...]
    """Operator and target. A here-document or here-string is `("<<", "")`."""
    heredoc: str | None
    nested: bool
    """Whether another command runs it: a substitution, `find -exec`, `ssh`, `sudo sh -c`."""
    spelt: tuple[str, ...]
    """Each of `words` as it was written, with its quotes."""
    words: tuple[str, ...]
    """`prefix`, `path` and `arguments` together."""
    traits: Traits

    def changed(self, **parts: Any) -> "Command":
        """A copy with other parts, and with the words and traits that follow from them."""
        new = replace(self, **parts)
        traits = traits_of(new.program, new.arguments, new.operator, new.path, new.wrappers, new.redirects, new.nested)
        return replace(new, words=(*new.prefix, new.path, *new.arguments) if new.path else new.prefix, traits=traits)


class Script(Struct, frozen=True, gc=False):
    """Shell text, once it is read."""

    commands: tuple[Command, ...]
    statements: tuple[tuple[str, str, tuple[Command, ...]], ...]
    """The operator before each, its text, and its share of the commands."""
    shape: Shape


# `...` is what remains of a substitution when the word that held it is read as a script.
_KEYWORDS: Final = words("if then else elif fi do done while until esac { } ! ...")
_HEADINGS: Final = words("for case select")
_NO_SUBCOMMANDS: Final = words("find sudo shutdown halt")
_FIND_ACTIONS: Final = words("-exec -execdir -ok -okdir -x --exec -X --exec-batch")
_STANDS_ALONE: Final = frozenset(PROGRAMS) - KNOWN_WRAPPERS - RUNS_OTHERS
_SCRIPT_FLAG = re.compile(r"-[a-z]{0,4}c[a-z]{0,2}|(?i:-Command|/c)")
_ENCODED_FLAG = re.compile(r"(?i)-e(?:c|nc\w*)?")
_POWERSHELLS: Final = ("pwsh", "powershell")


def parse(script: str) -> tuple[Command, ...]:
    """The simple commands of a script, in order. Never raises; takes linear time."""
    return read_script(script).commands


@remembered
def read_script(text: str) -> Script:
    found: list[Command] = []
    statements = []
    for operator, statement, phrases in split_statements(text):
        start = len(found)
        for phrase in phrases:
            _add_phrase(found, phrase, 0)
        statements.append((operator, statement, tuple(found[start:])))
    return Script(tuple(found), tuple(statements), shape_of(tuple([command.traits for command in found])))


def _add_script(found: list[Command], script: str, operator: str, nested: bool, depth: int) -> None:
    for phrase in (one for _, _, phrases in split_statements(script, depth, nested) for one in phrases):
        if operator and not phrase.operator and phrase.nested == nested:
            phrase.operator = operator
        _add_phrase(found, phrase, depth)


def _add_argv(found: list[Command], argv: Sequence[str], nested: bool, depth: int) -> None:
    argv = list(argv) if depth <= MAX_DEPTH else [UNREADABLE]
    _add_phrase(found, Phrase("", nested, argv, [*map(shlex.quote, argv)]), depth)


def _add_phrase(found: list[Command], phrase: Phrase, depth: int) -> None:
    argv, spelt = tuple(phrase.words), tuple(phrase.spelt)
    program = path = argv[0] if argv else ""
    prefix: tuple[str, ...] = ()
    wrappers: tuple[str, ...] = ()
    # Most commands open with their program.
    if path not in _STANDS_ALONE and not (path in WRAPS_ON_TRIGGER and WRAPS_ON_TRIGGER[path].isdisjoint(argv[1:2])):
        start = 0
        while start < len(argv) and (argv[start] in _KEYWORDS or argv[start] == "function"):
            start += 2 if argv[start] == "function" else 1
        argv, spelt = argv[start:], spelt[start:]
        if argv[0] in _HEADINGS if argv else not phrase.redirects:
            return
        at, program, wrappers = find_program(argv)
        prefix, path = argv[:at], argv[at] if at < len(argv) else ""
    arguments, operator, redirects, nested = argv[len(prefix) + 1 :], phrase.operator, phrase.redirects, phrase.nested
    traits = traits_of(program, arguments, operator, path, wrappers, redirects, nested)
    said = argv if path else prefix
    command = Command(
        program, arguments, operator, path, prefix, wrappers, redirects, phrase.heredoc, nested, spelt, said, traits
    )
    if program in RUNS_OTHERS:
        _add_with_inner(found, command, depth + 1)
    elif wrappers and " " in path:  # as in `env -S "make test"`
        _add_script(found, " ".join(argv[len(prefix) :]), operator, nested, depth + 1)
    else:
        found.append(command)


def _add_with_inner(found: list[Command], command: Command, depth: int) -> None:
    program, arguments = command.program, command.arguments
    script = None
    if program in SHELLS or program == "cmd":
        flags = (i for i, word in enumerate(arguments[:-1]) if _SCRIPT_FLAG.fullmatch(word))
        if (flag := next(flags, None)) is not None:
            rest = arguments[flag + 1 + (arguments[flag + 1] == "--") :]
            script = " ".join(rest if program in ("cmd", *_POWERSHELLS) else rest[:1])
            if not command.prefix and not command.redirects and command.operator != "|":
                # Hosts wrap every command in `bash -lc`, which says nothing of the work.
                _add_script(found, script, command.operator, command.nested, depth)
                return
    found.append(command)
    if program in _POWERSHELLS and any(map(_ENCODED_FLAG.fullmatch, arguments)):
        _add_argv(found, [UNREADABLE], True, depth)
    elif program == "eval" or (program in _POWERSHELLS and script is None):
        script = " ".join(arguments)
    elif program in ("find", "fd"):
        _add_find_actions(found, arguments, depth)
    elif program in CARRIERS or (program in CONTAINER_TOOLS and not {"exec", "run"}.isdisjoint(arguments)):
        _add_carried(found, arguments, depth)
    script = script or command.heredoc
    if script and program not in CONTAINER_TOOLS:
        _add_script(found, script, "", True, depth)


def _add_find_actions(found: list[Command], arguments: tuple[str, ...], depth: int) -> None:
    start = None
    for at, word in enumerate((*arguments, ";")):
        if start is None and word in _FIND_ACTIONS:
            start = at + 1
        elif start is not None and word in (";", "+"):
            _add_argv(found, arguments[start:at], True, depth)
            start = None


def _add_carried(found: list[Command], arguments: tuple[str, ...], depth: int) -> None:
    for at, word in enumerate(arguments):
        if " " in word:
            _add_script(found, word, "", True, depth)
        elif (program_name(word) in PROGRAMS and word not in ORDINARY_WORDS) or word in _NO_SUBCOMMANDS:
            _add_argv(found, arguments[at:], True, depth)
            return
