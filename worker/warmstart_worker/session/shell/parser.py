"""Reads a shell command as the simple commands it runs, looking through wrappers such as `sudo` and `bash -c`."""

import re
import shlex
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Final

from msgspec import Struct
from msgspec.structs import replace

from warmstart_worker.session.shell.lexer import MAX_DEPTH, UNREADABLE, Phrase, split_statements
from warmstart_worker.session.shell.programs import LAUNCHERS, ORDINARY_WORDS, PROGRAMS, SHELLS, program_name, words


class Command(Struct, frozen=True, gc=False, cache_hash=True):
    """One simple command. Words are unquoted, and a substitution inside one reads `$(...)`."""

    program: str
    """Without folder or version. Empty for a bare redirection or assignment."""
    arguments: tuple[str, ...] = ()
    operator: str = ""
    """What joins it to the command before: `&&`, `||`, `|`, `&` or `;` (also a line break). Empty for the first."""
    path: str = ""
    """The program as it was written."""
    prefix: tuple[str, ...] = ()
    """The words before the program: assignments, and wrappers with their own arguments."""
    wrappers: tuple[str, ...] = ()
    """The programs in `prefix`."""
    redirects: tuple[tuple[str, str], ...] = ()
    """Operator and target. A here-document or here-string is `("<<", "")`."""
    heredoc: str | None = None
    nested: bool = False
    """Whether another command runs it: a substitution, `find -exec`, `ssh`, `sudo sh -c`."""
    spelt: tuple[str, ...] = ()
    """Each of `words` as it was written, with its quotes."""

    @property
    def words(self) -> tuple[str, ...]:
        return (*self.prefix, self.path, *self.arguments) if self.path else self.prefix

    def changed(self, **parts: Any) -> "Command":
        """A copy with other parts."""
        return replace(self, **parts)


class Script(Struct, frozen=True, gc=False):
    """Shell text, once it is read."""

    commands: tuple[Command, ...]
    statements: tuple[tuple[str, str, tuple[Command, ...]], ...]
    """The operator before each, its text, and its share of the commands."""


remembered: Final = lru_cache(maxsize=1024)
"""For what follows from a command alone. Every kind asks the same of it, and the commonest recur in every session."""


class _Wrapper(Struct, frozen=True):
    valued_flags: frozenset[str] = frozenset()
    operands: int = 0
    trigger: frozenset[str] = frozenset()
    """If given, the program is a wrapper only when one of these comes next."""


_LAUNCHER_FLAGS: Final = words(
    "--with --from --python --project --directory --group --extra --package --env-file -n --name -p --prefix"
)
_WRAPPERS: Final = {
    **dict.fromkeys(words("nohup setsid builtin unbuffer busybox caffeinate chronic command"), _Wrapper()),
    **dict.fromkeys(words("sudo doas"), _Wrapper(words("-u -g -h -p -C -D -R -T -U --user --group"))),
    **dict.fromkeys(words("timeout gtimeout"), _Wrapper(words("-s -k --signal --kill-after"), operands=1)),
    **dict.fromkeys(words("nice ionice stdbuf"), _Wrapper(words("-n -c -i -o -e"))),
    **dict.fromkeys(words("chroot taskset gosu"), _Wrapper(operands=1)),
    **{name: _Wrapper(_LAUNCHER_FLAGS, name == "direnv", trigger) for name, trigger in LAUNCHERS.items()},
    **dict.fromkeys(words("docker docker-compose"), _Wrapper(words("-u -w -e -v -p"), 1, words("exec run"))),
    "env": _Wrapper(words("-u -C --unset --chdir")),
    "exec": _Wrapper(words("-a")),
    "time": _Wrapper(words("-f -o")),
    "xargs": _Wrapper(words("-I -n -P -L -d -s -a -E")),
}
KNOWN_WRAPPERS: Final = frozenset(_WRAPPERS)

# `...` is what remains of a substitution when the word that held it is read as a script.
_KEYWORDS: Final = words("if then else elif fi do done while until esac { } ! ...")
_HEADINGS: Final = words("for case select")
# These run a command that comes somewhere after options of their own.
_CARRIERS: Final = words("ssh su runuser watch parallel tmux screen flock nsenter strace script adb vagrant trap")
_CONTAINER_TOOLS: Final = words("docker podman docker-compose kubectl oc")
_NO_SUBCOMMANDS: Final = words("find sudo shutdown halt")
_FIND_ACTIONS: Final = words("-exec -execdir -ok -okdir -x --exec -X --exec-batch")
_RUNS_OTHERS: Final = SHELLS | _CARRIERS | _CONTAINER_TOOLS | {"find", "fd", "eval", "cmd"}
_STANDS_ALONE: Final = frozenset(PROGRAMS) - KNOWN_WRAPPERS - _RUNS_OTHERS
_WRAPS_ON_TRIGGER: Final = {name: it.trigger for name, it in _WRAPPERS.items() if it.trigger and "docker" not in name}
_SCRIPT_FLAG = re.compile(r"-[a-z]{0,4}c[a-z]{0,2}|(?i:-Command|/c)")
_ENCODED_FLAG = re.compile(r"(?i)-e(?:c|nc\w*)?")
_POWERSHELLS: Final = ("pwsh", "powershell")
_LONGEST_REMEMBERED: Final = 300  # short commands recur, and long ones would fill the memory
ASSIGNMENT: Final = re.compile(r"[A-Za-z_]\w*+\+?=")


def parse(script: str) -> tuple[Command, ...]:
    """The simple commands of a script, in order. Never raises; takes linear time."""
    return read_script(script).commands


def read_script(text: str) -> Script:
    return _read_short(text) if len(text) <= _LONGEST_REMEMBERED else _read(text)


def _read(text: str) -> Script:
    found: list[Command] = []
    statements = []
    for operator, statement, phrases in split_statements(text):
        start = len(found)
        for phrase in phrases:
            _add_phrase(found, phrase, 0)
        statements.append((operator, statement, tuple(found[start:])))
    return Script(tuple(found), tuple(statements))


_read_short = lru_cache(maxsize=8192)(_read)


def _add_script(found: list[Command], script: str, operator: str, nested: bool, depth: int) -> None:
    for phrase in (one for _, _, phrases in split_statements(script, depth, nested) for one in phrases):
        if operator and not phrase.operator and phrase.nested == nested:
            phrase.operator = operator
        _add_phrase(found, phrase, depth)


def _add_argv(found: list[Command], argv: Sequence[str], nested: bool, depth: int) -> None:
    argv = list(argv) if depth <= MAX_DEPTH else [UNREADABLE]
    _add_phrase(found, Phrase("", nested, argv, [*map(shlex.quote, argv)]), depth)


def _add_phrase(found: list[Command], phrase: Phrase, depth: int) -> None:
    argv, start = phrase.words, 0
    name = argv[0] if argv else ""
    # Most commands need none of the searching below.
    if name in _STANDS_ALONE or (name in _WRAPS_ON_TRIGGER and _WRAPS_ON_TRIGGER[name].isdisjoint(argv[1:2])):
        rest = phrase.redirects, phrase.heredoc, phrase.nested, tuple(phrase.spelt)
        found.append(Command(name, tuple(argv[1:]), phrase.operator, name, (), (), *rest))
        return
    while start < len(argv) and (argv[start] in _KEYWORDS or argv[start] == "function"):
        start += 2 if argv[start] == "function" else 1
    if (start >= len(argv) and not phrase.redirects) or (start < len(argv) and argv[start] in _HEADINGS):
        return
    at, program, wrappers = _find_program(argv, start)
    command = Command(
        program,
        tuple(argv[at + 1 :]),
        phrase.operator,
        argv[at] if at < len(argv) else "",
        tuple(argv[start:at]),
        wrappers,
        phrase.redirects,
        phrase.heredoc,
        phrase.nested,
        tuple(phrase.spelt[start:]),
    )
    if program in _RUNS_OTHERS:
        _add_with_inner(found, command, depth + 1)
    elif " " in command.path and wrappers:  # as in `env -S "make test"`
        _add_script(found, " ".join(argv[at:]), phrase.operator, phrase.nested, depth + 1)
    else:
        found.append(command)


def _find_program(argv: list[str], at: int) -> tuple[int, str, tuple[str, ...]]:
    wrappers: list[str] = []
    while at < len(argv):
        word = argv[at]
        if "=" in word and ASSIGNMENT.match(word):
            at += 1
            continue
        program = program_name(word)
        inner = _wrapped_at(program, argv, at + 1) if program in _WRAPPERS or program not in PROGRAMS else len(argv)
        if inner >= len(argv):
            return at, program, tuple(wrappers)
        wrappers.append(program)
        at = inner
    return at, "", tuple(wrappers)


def _wrapped_at(program: str, argv: list[str], at: int) -> int:
    """Where the command that `program` wraps begins: past the end, if it wraps none."""
    end = len(argv)
    if at == end or program == UNREADABLE:
        return end
    wrapper = _WRAPPERS.get(program)
    if wrapper is None:
        # A fleet's own wrapper shows itself by the well-known program that follows it.
        follows = argv[at]
        own = "." not in program and program not in _RUNS_OTHERS
        return at if own and follows in PROGRAMS and follows not in ORDINARY_WORDS else end
    if program == "docker" and (argv[at] != "compose" or (at := at + 1) == end):
        return end  # only the project's own services are part of the workspace
    if wrapper.trigger:
        if argv[at] not in wrapper.trigger:
            return end
        at += 1
    elif program == "command" and argv[at] in ("-v", "-V"):
        return end
    while at < end and (argv[at].startswith("-") or (program == "mise" and "@" in argv[at])):  # as in `node@22`
        at += 2 if argv[at] in wrapper.valued_flags else 1
    return at + wrapper.operands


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
    elif program in _CARRIERS or (program in _CONTAINER_TOOLS and not {"exec", "run"}.isdisjoint(arguments)):
        _add_carried(found, arguments, depth)
    script = script or command.heredoc
    if script and program not in _CONTAINER_TOOLS:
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
