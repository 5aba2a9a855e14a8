"""Finds the program that a command runs, behind assignments and wrappers such as `sudo` and `uv run`."""

import re
from typing import Final

from msgspec import Struct

from warmstart_worker.session.shell.lexer import UNREADABLE
from warmstart_worker.session.shell.programs import LAUNCHERS, ORDINARY_WORDS, PROGRAMS, SHELLS, program_name, words

ASSIGNMENT: Final = re.compile(r"[A-Za-z_]\w*+\+?=")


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
WRAPS_ON_TRIGGER: Final = {name: it.trigger for name, it in _WRAPPERS.items() if it.trigger and "docker" not in name}

# These run a command that comes somewhere after options of their own.
CARRIERS: Final = words("ssh su runuser watch parallel tmux screen flock nsenter strace script adb vagrant trap")
CONTAINER_TOOLS: Final = words("docker podman docker-compose kubectl oc")
RUNS_OTHERS: Final = SHELLS | CARRIERS | CONTAINER_TOOLS | {"find", "fd", "eval", "cmd"}


def find_program(argv: tuple[str, ...]) -> tuple[int, str, tuple[str, ...]]:
    """Its position, its name, and the wrappers before it."""
    wrappers: list[str] = []
    at = 0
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


def _wrapped_at(program: str, argv: tuple[str, ...], at: int) -> int:
    """Where the command that `program` wraps begins: past the end, if it wraps none."""
    end = len(argv)
    if at == end or program == UNREADABLE:
        return end
    wrapper = _WRAPPERS.get(program)
    if wrapper is None:
        # A fleet's own wrapper shows itself by the well-known program that follows it.
        follows = argv[at]
        own = "." not in program and program not in RUNS_OTHERS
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
