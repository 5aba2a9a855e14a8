"""What one simple command does. Few of its words bear on that, so most commands share their traits with many others."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Final

from msgspec import Struct

from warmstart_schemas.terms import Effect, ToolClass
from warmstart_worker.session.shell.programs import (
    COMMAND_GROUPS,
    INSTALLERS,
    KNOWN_SUBCOMMANDS,
    LAUNCHERS,
    NO_OPS,
    PROGRAMS,
    SCENE_SETTERS,
    SUBCOMMAND_DEPTH,
    words,
)
from warmstart_worker.session.shell.wrappers import KNOWN_WRAPPERS
from warmstart_worker.session.words import is_common_word

SCRIPT: Final = "<script>"
"""The action of running a file or a computed name, which is the session's own data."""
MAKES_ROOM: Final = words("mkdir touch chmod cp ln git")

_PROGRAM_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_+-]{0,31}")
_SUBCOMMAND = re.compile(r"[a-z]{2,16}(?:[:_-][a-z]{1,16}){0,3}")
_SEPARATORS = re.compile(r"[:_-]")
_VALUED_GLOBAL_FLAGS: Final = words(
    "-C -c -n -R -f -F --namespace --context --repo --prefix --cwd --dir --filter --workspace --profile"
)
_CONTAINER_GROUPS: Final = words("compose image container volume network system")
_UNKNOWN_PROGRAM_DEPTH: Final = 2
_LONGEST_NAMES: Final = 100

_READS: Final = words(
    """status log diff show blame grep ls-files ls-tree rev-parse rev-list cat-file describe shortlog merge-base reflog
    list ls freeze version info ps images logs inspect search policy"""
)
_LISTS_WHEN_BARE: Final = words("branch tag remote")
_LISTING_FLAGS: Final = words("-a -r -v -vv --show-current")
_CONNECTS: Final = words("clone fetch pull push ls-remote install download publish login")
_WRITING_FLAGS: Final = {
    "sed": ("-i", "--in-place", "-Ei", "-ri", "-ni"),
    "yq": ("-i", "--inplace"),
    "sort": ("-o", "--output"),
    "find": ("-fprint",),
    "xxd": ("-r",),
    "awk": ("-i",),
    "gawk": ("-i",),
}
_WHATEVER_THE_ARGUMENTS: Final = frozenset(PROGRAMS).difference(SUBCOMMAND_DEPTH, _WRITING_FLAGS, LAUNCHERS)


class Traits(Struct, frozen=True, gc=False, cache_hash=True, kw_only=True):
    """`program`, `operator` and `nested` are as in its command."""

    program: str
    operator: str
    nested: bool
    tool_class: ToolClass
    effect: Effect
    """Never `destructive`, which `safety` decides."""
    subcommands: tuple[str, ...]
    """The arguments that say what the program is to do. They are everyday words; any other word is a value."""
    subcommand_positions: tuple[int, ...]
    actions: tuple[str, ...]
    """The program with its subcommands. A fleet's own wrapper counts as a program."""
    runs_script: bool
    """Whether the program is a file or a variable, not a name on the PATH."""
    is_no_op: bool
    is_install: bool
    switches_environment: bool
    """Whether other programs may be found after it, as after `source`, `conda activate` or `nvm use`."""
    sets_scene: bool
    edits: bool
    """Whether it changes what a file says. Making room for the work, as `mkdir` does, is a step and not an edit."""
    passes_on_text: bool
    """Whether what it prints is somebody's text, such as a file, a log or a page, in which an error is only content."""
    discards_errors: bool
    merges_errors: bool
    """Whether they go the way of its output, as with `2>&1`."""


def traits_of(
    program: str,
    arguments: tuple[str, ...],
    operator: str,
    path: str,
    wrappers: tuple[str, ...],
    redirects: tuple[tuple[str, str], ...],
    nested: bool,
) -> Traits:
    """From the parts of a command."""
    streams = _streams(redirects) if redirects else (False, False, False)
    if program in _WHATEVER_THE_ARGUMENTS and not wrappers:
        return _remembered(program, operator, nested, streams)
    runs_script = program not in PROGRAMS and not _PROGRAM_NAME.fullmatch(path)
    start, named = (0, ()) if runs_script else _subcommands(program, arguments)
    writes = (flags := _WRITING_FLAGS.get(program)) is not None and any(word.startswith(flags) for word in arguments)
    lists = bool(named) and named[0] in _LISTS_WHEN_BARE and _LISTING_FLAGS.issuperset({*arguments} - {named[0]})
    switches = program in LAUNCHERS and arguments[:1] in (("activate",), ("use",))
    read = _remembered if len("".join(wrappers)) + len(program) <= _LONGEST_NAMES else _traits
    return read(program, operator, nested, streams, wrappers, runs_script, start, named, writes, lists, switches)


def _traits(
    program: str,
    operator: str,
    nested: bool,
    streams: tuple[bool, bool, bool],
    wrappers: tuple[str, ...] = (),
    runs_script: bool = False,
    start: int = 0,
    named: tuple[str, ...] = (),
    has_writing_flag: bool = False,
    only_lists: bool = False,
    switches: bool = False,
) -> Traits:
    writes_file, discards_errors, merges_errors = streams
    tool_class, effect = usual = (PROGRAMS.get(program) or _relative(program)) if program else ("other", "read_only")
    is_no_op = not program or program in NO_OPS
    own_wrappers = [one if _PROGRAM_NAME.fullmatch(one) else SCRIPT for one in wrappers if one not in KNOWN_WRAPPERS]
    asked = _subcommand_effect(program, named, only_lists) if program in SUBCOMMAND_DEPTH else effect
    passes_on_text = tool_class == "research" or asked == "read_only"
    if effect == "write":
        effect = asked
    if effect == "destructive" or (effect == "read_only" and (writes_file or has_writing_flag or own_wrappers)):
        effect = "write"
    if is_no_op:
        tool_class = "file" if writes_file else "other"
    elif program in PROGRAMS:
        # In `ps | grep x`, grep reads no file.
        tool_class = "other" if operator == "|" and usual == ("file", "read_only") else tool_class
    elif runs_script or any(PROGRAMS.get(wrapper, ("",))[0] == "code" for wrapper in wrappers):
        tool_class = "code"
    switches = switches or program in ("source", ".")
    return Traits(
        program=program,
        operator=operator,
        nested=nested,
        tool_class=tool_class,
        effect=effect,
        subcommands=named,
        subcommand_positions=tuple(range(start, start + len(named))),
        actions=() if is_no_op else (*own_wrappers, SCRIPT if runs_script else " ".join([program, *named])),
        runs_script=runs_script,
        is_no_op=is_no_op,
        is_install=program in INSTALLERS and named[-1:] in (("install",), ("add",), ("ci",)),
        switches_environment=switches,
        sets_scene=switches or program in SCENE_SETTERS,
        edits=program not in MAKES_ROOM and (tool_class, effect) == ("file", "write"),
        passes_on_text=passes_on_text,
        discards_errors=discards_errors,
        merges_errors=merges_errors,
    )


_remembered = lru_cache(maxsize=4096)(_traits)


def after_flags(arguments: Sequence[str]) -> int:
    """Where the flags end that come before any subcommand."""
    at = 0
    while at < len(arguments) and arguments[at].startswith("-"):
        at += 2 if arguments[at] in _VALUED_GLOBAL_FLAGS else 1
    return at


def _subcommands(program: str, arguments: tuple[str, ...]) -> tuple[int, tuple[str, ...]]:
    """With the position of the first."""
    known = program in PROGRAMS
    if not (depth := SUBCOMMAND_DEPTH.get(program, 0) if known else _UNKNOWN_PROGRAM_DEPTH):
        return 0, ()
    at = after_flags(arguments) if known else 0
    if at >= len(arguments) or not _is_subcommand(arguments[at]):
        return 0, ()
    groups = _CONTAINER_GROUPS if program in ("docker", "podman") else COMMAND_GROUPS
    has_two = (depth == 2 or arguments[at] in groups) and at + 1 < len(arguments) and _is_subcommand(arguments[at + 1])
    return at, arguments[at : at + 1 + has_two]


def _is_subcommand(word: str) -> bool:
    if word in KNOWN_SUBCOMMANDS:
        return True
    return len(word) <= 40 and bool(_SUBCOMMAND.fullmatch(word)) and all(map(is_common_word, _SEPARATORS.split(word)))


def _relative(program: str) -> tuple[ToolClass, Effect]:
    """A program such as `arm-none-eabi-gcc` or `git-lfs` is like the one it is named after, but may write."""
    for part in (program.rpartition("-")[2], program.partition("-")[0]):
        if part in SUBCOMMAND_DEPTH or PROGRAMS.get(part, ("",))[0] == "code":
            return PROGRAMS[part]
    return "other", "write"


def _subcommand_effect(program: str, named: tuple[str, ...], only_lists: bool) -> Effect:
    if not named or program in ("make", "just") or named[0] == "run":
        return "write"
    if named[-1] in _CONNECTS and named[0] != "stash":
        return "network"
    return "read_only" if named[-1] in _READS or only_lists else "write"


@lru_cache(maxsize=256)
def _streams(redirects: tuple[tuple[str, str], ...]) -> tuple[bool, bool, bool]:
    """Whether these write a file, whether they send errors out of sight, and whether they add them to the output."""
    writes_file = False
    for operator, target in redirects:
        if ">" in operator and not target.startswith("/dev/") and not (operator.endswith("&") and len(target) == 1):
            writes_file = True
    operators = dict(redirects).keys()
    follow_the_output = "2>&" in operators and not operators.isdisjoint((">", ">>"))
    discards = follow_the_output or not operators.isdisjoint(("2>", "2>>", "&>", "&>>"))
    return writes_file, discards, ("2>&", "1") in redirects
