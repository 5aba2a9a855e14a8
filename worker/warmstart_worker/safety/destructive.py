"""Recognises commands that delete data, discard work, stop processes or run fetched code. In doubt, it says yes."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Final

from warmstart_worker.safety.destructive_text import code_destroys, patch_destroys, query_destroys
from warmstart_worker.session.shell.lexer import UNREADABLE
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import (
    DATABASE_CLIENTS,
    INTERPRETERS,
    NO_OPS,
    PROGRAMS,
    SHELLS,
    SUBCOMMAND_DEPTH,
    words,
)
from warmstart_worker.session.verbs import DESTROYING
from warmstart_worker.session.words import name_parts

_DESTRUCTIVE_WORDS: Final = DESTROYING | words(
    "rmi rb un autoremove unpublish flushall flushdb down stop clean cleanup distclean downgrade fresh strip"
)
_DESTRUCTIVE_FLAGS: Final = words(
    """-delete --del --remove --purge --remove-files --remove-source-files --destroy -destroy --wipe --drop
    --no-preserve-root --kill --erase --replicas=0"""
)
_DELETING_LETTERS: Final = {
    "crontab": "r",
    "dpkg": "rP",
    "pacman": "R",
    "rpm": "e",
    "fuser": "k",
    "iptables": "FX",
    "zip": "md",
    "hg": "C",
}
_TASK_SCRIPTS: Final = ("manage.py", "artisan", "console")
_NAMES_WHAT_TO_USE: Final = words("test install add")
_DISGUISED_NAME = re.compile(r"\$\(\.\.\.\)\Z|\\x|/.*[?*]")
_DELETING_REQUEST = re.compile(r"(?i)(?:-[a-z]*X|--(?:request|method)=)?delete|.*/(?:delete|destroy|purge)(?:[/?].*)?")
_DOWNLOADERS: Final = words("curl wget http xh nc Invoke-WebRequest iwr irm base64")
_EVALUATORS: Final = SHELLS | {"eval", "source", "."}
_TAKES_CODE: Final = (
    INTERPRETERS | DATABASE_CLIENTS | _EVALUATORS | words("awk gawk bun deno tsx rails docker kubectl alias")
)
_DEVICE = re.compile(r"/dev/(?:sd|hd|vd|xvd|nvme|mmcblk|disk|mapper/)")
_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]{0,40}")
_FILE_NAME = re.compile(r"(?<!\d)\.[A-Za-z]{1,5}\Z|\.[A-Za-z]{2,5}\Z")
_DELETES_ALL_LINES = re.compile(r"(?:1,\$)?d")
_TAKES_ONE_SIDE = re.compile(r"(?:--|-[Xs]|--strategy[\w-]*=)?(?:ours|theirs)")  # of a conflict, discarding the other
_MAX_VERBS: Final = 8
_SYSTEM_FOLDERS: Final = words("/ /* ~ ~/ $HOME /etc /usr /var /home /bin /lib")


def commands_destroy(commands: Sequence[Command]) -> bool:
    downloads = False
    for command in commands:
        if _destroys(command) or (downloads and _may_run_download(command)):
            return True
        downloads |= command.program in _DOWNLOADERS
    if not any(map(_runs_code, commands)):
        return False
    # Text that is echoed into an interpreter, or written to a script and then run, is code too.
    texts = [word for one in commands if one.program in ("echo", "printf") or _runs_code(one) for word in one.arguments]
    return code_destroys("\n".join(texts + [one.heredoc for one in commands if one.heredoc]))


def _runs_code(command: Command) -> bool:
    return command.program in _TAKES_CODE or command.program not in PROGRAMS


def _may_run_download(command: Command) -> bool:
    if command.program in _EVALUATORS or (command.program not in PROGRAMS and "/" in command.path):
        return True
    reads_stdin = command.operator == "|" and command.arguments[:1] in ((), ("-",))
    runs_substitution = "$(...)" in command.arguments[:2]
    return command.path == "$(...)" or (command.program in INTERPRETERS and (reads_stdin or runs_substitution))


def _destroys(command: Command) -> bool:
    program, arguments = command.program, command.arguments
    for operator, target in command.redirects:
        empties = operator == ">" and not target.startswith("/dev/") and _prints_nothing(command)
        if empties or (">" in operator and _DEVICE.match(target)):
            return True
    if program in NO_OPS:
        return False
    if not program:  # as in `X=rm; $X a`
        return any(code_destroys(f"{word} _") for word in command.prefix)
    if rule := _RULES.get(program):
        return rule(command)
    if (traits := PROGRAMS.get(program)) is None:
        return _unknown_destroys(command)
    tool_class, effect = traits
    if effect == "destructive" or (effect == "read_only" and program != "find"):
        return effect == "destructive"
    if _has_deleting_flag(command):
        return True
    if program in DATABASE_CLIENTS:
        return any(map(query_destroys, arguments)) or _has_deleting_verb([word.lower() for word in arguments])
    if program in INTERPRETERS:
        return bool(arguments) and arguments[0].endswith(_TASK_SCRIPTS) and _has_deleting_verb(arguments[1:])
    if program == "pytest" or (tool_class == "file" and program not in SUBCOMMAND_DEPTH):
        return False
    # After `test` or `install` come names, and a test may well be called `delete`.
    return _NAMES_WHAT_TO_USE.isdisjoint(arguments[:1]) and (_sends_delete(command) or _has_deleting_verb(arguments))


def _unknown_destroys(command: Command) -> bool:
    program, arguments = command.program, command.arguments
    if program == UNREADABLE or (arguments and _DISGUISED_NAME.match(command.path)):
        return True
    return (
        not DESTROYING.isdisjoint(name_parts(program))
        or _has_deleting_flag(command)
        or _has_deleting_verb(arguments)
        or _sends_delete(command)
        # It may be a wrapper, with options of its own before the command.
        or code_destroys(" ".join(arguments))
    )


def _prints_nothing(command: Command) -> bool:
    if command.program in ("echo", "printf"):
        return all(word in ("", "-n") for word in command.arguments)
    return command.program in ("", ":", "true") or "/dev/null" in command.arguments


def _has_deleting_flag(command: Command) -> bool:
    for word, following in pairwise((*command.arguments, "")):
        if word in _DESTRUCTIVE_FLAGS or f"{word}={following}" in _DESTRUCTIVE_FLAGS or word.startswith("--delete"):
            return True
    letters = _DELETING_LETTERS.get(command.program)
    return letters is not None and has_letter(command.arguments, letters)


def _has_deleting_verb(arguments: Sequence[str]) -> bool:
    operands = [word for word in arguments if word[:1] != "-" and _SUBCOMMAND.fullmatch(word)]
    return any(not _DESTRUCTIVE_WORDS.isdisjoint(name_parts(word)) for word in operands[:_MAX_VERBS])


def has_letter(arguments: Sequence[str], letters: str) -> bool:
    """Whether one of the letters is among the short flags, alone or in a cluster."""
    flags = [word for word in arguments if word[:1] == "-" and word[1:].isalpha()] if letters else ()
    return not set(letters).isdisjoint("".join(flags))


def _git(command: Command) -> bool:
    arguments, at = command.arguments, 0
    while at < len(arguments) and arguments[at].startswith("-"):
        at += 2 if arguments[at] in ("-C", "-c", "--git-dir", "--work-tree") else 1
    verb, rest = arguments[at] if at < len(arguments) else "", arguments[at + 1 :]
    # These take a command of their own, as does an alias defined with `-c`.
    carried = rest if verb in ("submodule", "rebase", "bisect") else arguments[:at]
    if code_destroys("\n".join((" ".join(carried), *carried)).strip()) or "--abort" in rest or "rm" in carried:
        return True
    if any(map(_TAKES_ONE_SIDE.fullmatch, rest)):
        return True
    forced = has_letter(rest, "f") or any(word.startswith("--force") for word in rest)
    match verb:
        case "rm" | "filter-branch" | "filter-repo" | "prune":
            return True
        case "clean":
            return not (has_letter(rest, "n") or "--dry-run" in rest)
        case "reset" | "read-tree":
            return any(word.startswith(("--h", "--me", "--reset")) and word != "--help" for word in rest)
        case "push":
            deletes = has_letter(rest, "d") or not {"--delete", "--mirror", "--prune"}.isdisjoint(rest)
            return forced or deletes or any(word.startswith(("+", ":")) for word in rest)
        case "checkout":
            names_files = any(word in ("--", ".") or _FILE_NAME.search(word[-8:]) for word in rest)
            names_files |= len(rest) > 1 and not any(word.startswith("-") for word in rest)
            return forced or has_letter(rest, "B") or (names_files and "-b" not in rest)
        case "restore":
            return "--staged" not in rest or "--worktree" in rest or has_letter(rest, "W")
        case "switch":
            return forced or "--discard-changes" in rest or has_letter(rest, "C")
        case "branch" | "tag" | "update-ref":
            return forced or has_letter(rest, "dDM") or "--delete" in rest
        case "gc":
            return any(word.startswith("--prune") for word in rest)
        case "stash" | "worktree" | "remote" | "reflog" | "submodule" | "notes" | "lfs":
            return not {"drop", "clear", "remove", "rm", "prune", "expire", "delete", "deinit"}.isdisjoint(rest[:1])
    return False


def _sends_delete(command: Command) -> bool:
    return any(map(_DELETING_REQUEST.fullmatch, (word[:400] for word in command.arguments)))


def _empties_file(command: Command) -> bool:
    return has_letter(command.arguments, "i") and any(map(_DELETES_ALL_LINES.fullmatch, command.arguments))


def _github(command: Command) -> bool:
    arguments = command.arguments
    drops_branch = arguments[:1] == ("pr",) and arguments[1:2] in (("merge",), ("close",)) and "-d" in arguments
    sends = arguments[:1] == ("api",) and _sends_delete(command)
    reads = arguments[1:2] in (("list",), ("view",)) or arguments[:1] == ("search",)
    return drops_branch or sends or _has_deleting_flag(command) or (not reads and _has_deleting_verb(arguments))


def _changes_whole_system(command: Command) -> bool:
    recursive = has_letter(command.arguments, "R") or "--recursive" in command.arguments
    return recursive and not _SYSTEM_FOLDERS.isdisjoint(command.arguments)


def _uses_device(command: Command) -> bool:
    return any(word == "/dev/null" or _DEVICE.match(word) for word in command.arguments)


def _patch_deletes(command: Command) -> bool:
    return any(map(patch_destroys, (*command.arguments, command.heredoc or "")))


_RULES: Final[dict[str, Callable[[Command], bool]]] = {
    "git": _git,
    "sed": _empties_file,
    "iex": lambda command: not {"iwr", "irm"}.isdisjoint(command.arguments) or command.operator == "|",
    "rclone": lambda command: "sync" in command.arguments or _has_deleting_verb(command.arguments),
    **dict.fromkeys(("gh", "glab"), _github),
    **dict.fromkeys(("curl", "wget", "http", "https", "xh"), _sends_delete),
    **dict.fromkeys(("chmod", "chown", "chgrp"), _changes_whole_system),
    **dict.fromkeys(("mv", "cp"), _uses_device),
    **dict.fromkeys(("apply_patch", "applypatch", "patch"), _patch_deletes),
    "tee": lambda command: any(map(_DEVICE.match, command.arguments)),
}
