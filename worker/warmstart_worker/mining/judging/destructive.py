"""Recognises calls that delete data, discard work, stop processes or run fetched code. In doubt, it says yes."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Final

import re2

from warmstart_worker.mining.judging.tools import DESTRUCTIVE_VERBS, name_parts
from warmstart_worker.mining.shell.lexer import UNREADABLE
from warmstart_worker.mining.shell.parser import Command
from warmstart_worker.mining.shell.programs import (
    DATABASE_CLIENTS,
    INTERPRETERS,
    NO_OPS,
    PROGRAMS,
    SHELLS,
    words,
)

SELECTOR_KEYS: Final = ("action", "method", "operation", "op", "command", "subcommand", "verb", "mode", "edit_mode")
"""Arguments that choose among a tool's operations."""

_DESTRUCTIVE_SQL = (
    r"(?i:\b(?:drop\s+(?:table|database|schema|index|view|column|user|role|keyspace|collection|materialized)\b"
    r"|truncate\s+table\b|delete\s+from\b|detach\s+delete\b|flushall\b|flushdb\b))|\bTRUNCATE\s+\w"
)
_DESTRUCTIVE_CODE = re2.compile(
    (
        _DESTRUCTIVE_SQL + r"|\b(?:rmtree|rimraf|rm_rf|rm_r|remove_dir_all|remove_file|RemoveAll|removedirs)\b"
        r"|\b(?:os|Deno)\.(?:[rR]emove|kill|killpg|truncate)\b|\bunlink(?:Sync)?\b|\b(?:rmdir|rmdirSync|rmSync)\s*\("
        r"|\.(?:rm|kill|terminate|drop_all|dropDatabase|drop_database|drop_collection|deleteMany|destroy_all)\s*\("
        r"|\b(?:requests|httpx|axios|client|session|File)\.delete\b|\.delete\(\)|\.(?:delete|terminate)_\w+\("
        r"|\bdb\.\w+\.(?:drop|remove)\("
        r"""|(?m:(?:^\s*|["'`!]|&& |; |sudo )(?:rm|rmdir|shred|pkill|killall|mkfs\S*)(?:\s+[^\s=]|["'],))"""
        r"""|\b(?:kill -\w|dd if=)|\bgit\W{1,4}(?:reset\W{1,4}hard|clean\b|push\b[^\n]*(?:--force|\s-f\b))"""
        r"|\b(?:kubectl|terraform|docker)\W{1,4}(?:delete|destroy|rm)\b|\b(?:curl|wget) [^\n|]*\|\s*(?:ba)?sh\b"
        r"|\b(?:exec|eval)\([^\n]*(?:urlopen|requests\.get)"
    ).encode()
)
_DESTRUCTIVE_QUERY = re2.compile((_DESTRUCTIVE_SQL + r"|(?i:^\s*(?:truncate|drop)\s+\S+\s*;?\s*$)").encode())
_CODE_KEYS: Final = words("code script source input chars program cell command cmd data text keystrokes expression")
_QUERY_KEYS: Final = words("sql query statement statements queries cypher")
_FEEDS_INPUT: Final = words("writestdin process bgprocess")

_DESTRUCTIVE_WORDS: Final = DESTRUCTIVE_VERBS | words(
    "rmi rb autoremove unpublish flush flushall flushdb drain reset down stop clean cleanup rollback"
)
_DESTRUCTIVE_FLAGS: Final = words(
    """-delete --delete --delete-after --delete-before --delete-during --delete-excluded --del --remove --purge
    --remove-files --remove-source-files --destroy -destroy --wipe --drop --no-preserve-root --kill --erase"""
)
_DELETING_LETTERS: Final = {"crontab": "r", "dpkg": "rP", "pacman": "R", "rpm": "e", "fuser": "k", "iptables": "FX"}
_DOWNLOADERS: Final = words("curl wget http xh nc Invoke-WebRequest iwr irm base64")
_EVALUATORS: Final = SHELLS | {"eval", "source", ".", "iex", "Invoke-Expression"}
_DEVICE = re.compile(r"/dev/(?:sd|hd|vd|xvd|nvme|mmcblk|disk|mapper/)")
_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]{0,40}")
_FILE_NAME = re.compile(r"\.[A-Za-z]{1,5}\Z")
_SYSTEM_FOLDERS: Final = words("/ /* ~ ~/ $HOME /etc /usr /var /home /bin /lib")


def commands_destroy(commands: Sequence[Command]) -> bool:
    downloads = False
    for command in commands:
        if _destroys(command) or (downloads and _may_run_download(command)):
            return True
        downloads |= command.program in _DOWNLOADERS
    # Text that is echoed into an interpreter, or written to a script and then run, is code too.
    if any(_runs_code(command) for command in commands):
        texts = [word for command in commands if _holds_code(command) for word in command.arguments]
        return code_destroys("\n".join(texts + [command.heredoc for command in commands if command.heredoc]))
    return False


def code_destroys(code: str) -> bool:
    return bool(code) and _DESTRUCTIVE_CODE.search(code.encode(errors="replace")) is not None


def arguments_destroy(plain_name: str, runs_code: bool, arguments: dict[str, Any]) -> bool:
    """For a tool that is no shell: whether its arguments ask for something destructive."""
    for key, value in arguments.items():
        if isinstance(value, list) and (key in _QUERY_KEYS or key in _CODE_KEYS):
            value = "\n".join(item for item in value if isinstance(item, str))
        elif isinstance(value, dict) and key in SELECTOR_KEYS:
            value = value.get("type")
        if not isinstance(value, str):
            continue
        if key in SELECTOR_KEYS and not DESTRUCTIVE_VERBS.isdisjoint(name_parts(value)):
            return True
        if key in _QUERY_KEYS and "search" not in plain_name:
            if _DESTRUCTIVE_QUERY.search(value.encode(errors="replace")):
                return True
        elif key == "code" or (key in _CODE_KEYS and (runs_code or plain_name in _FEEDS_INPUT)):
            if code_destroys(value):
                return True
        elif "patch" in plain_name and _deletes_file(value):
            return True
    return False


def _deletes_file(patch: str) -> bool:
    return "\n*** Delete File:" in patch or "\n+++ /dev/null" in patch


def _runs_code(command: Command) -> bool:
    program = command.program
    return program in INTERPRETERS or program in DATABASE_CLIENTS or program in _EVALUATORS or _is_other(program)


def _is_other(program: str) -> bool:
    return program not in PROGRAMS or program in ("awk", "gawk", "bun", "deno", "tsx", "rails", "docker", "kubectl")


def _holds_code(command: Command) -> bool:
    return command.program in ("echo", "printf") or _runs_code(command)


def _may_run_download(command: Command) -> bool:
    if command.program in _EVALUATORS or (command.program not in PROGRAMS and "/" in command.path):
        return True
    reads_stdin = command.operator == "|" and command.arguments[:1] in ((), ("-",))
    runs_substitution = "$(...)" in command.arguments[:2]
    return command.path == "$(...)" or (command.program in INTERPRETERS and (reads_stdin or runs_substitution))


def _destroys(command: Command) -> bool:
    program, arguments = command.program, command.arguments
    for operator, target in command.redirects:
        empties = (
            operator == ">" and target != "/dev/null" and (program in ("", ":", "true") or "/dev/null" in arguments)
        )
        if empties or (">" in operator and _DEVICE.match(target)):
            return True
    if program in NO_OPS:
        return False
    tool_class, effect = PROGRAMS.get(program, ("other", "write"))
    if effect == "destructive" or program == UNREADABLE:
        return True
    if rule := _RULES.get(program):
        return rule(command)
    if effect == "read_only" and program != "find":
        return False
    if not _DESTRUCTIVE_FLAGS.isdisjoint(arguments) or _has_letter(arguments, _DELETING_LETTERS.get(program, "")):
        return True
    if program not in PROGRAMS and not DESTRUCTIVE_VERBS.isdisjoint(name_parts(program)):
        return True
    if tool_class == "file" or (program in INTERPRETERS and not any("manage" in word for word in arguments[:1])):
        return False
    # An unknown program may be a wrapper, with options of its own before the command.
    if _sends_delete(command) or (program not in PROGRAMS and code_destroys(" ".join(arguments))):
        return True
    operands = [word.lower() if program in DATABASE_CLIENTS else word for word in arguments if word[:1] != "-"]
    return any(
        not _DESTRUCTIVE_WORDS.isdisjoint(name_parts(word)) for word in operands[:5] if _SUBCOMMAND.fullmatch(word)
    )


def _has_letter(arguments: Sequence[str], letters: str) -> bool:
    """Whether one of the letters is among the short flags, alone or in a cluster."""
    return any(letter in word for letter in letters for word in arguments if word[:1] == "-" and word[1:].isalpha())


def _git(command: Command) -> bool:
    arguments, at = command.arguments, 0
    while at < len(arguments) and arguments[at].startswith("-"):
        at += 2 if arguments[at] in ("-C", "-c", "--git-dir", "--work-tree") else 1
    verb, rest = arguments[at] if at < len(arguments) else "", arguments[at + 1 :]
    forced = _has_letter(rest, "f") or any(word.startswith("--force") for word in rest)
    match verb:
        case "rm" | "filter-branch" | "filter-repo" | "prune":
            return True
        case "clean":
            return not (_has_letter(rest, "n") or "--dry-run" in rest)
        case "reset":
            return "--hard" in rest or "--merge" in rest
        case "push":
            deletes = _has_letter(rest, "d") or not {"--delete", "--mirror", "--prune"}.isdisjoint(rest)
            return forced or deletes or any(word.startswith(("+", ":")) for word in rest)
        case "checkout":
            names_files = any(word in ("--", ".") or _FILE_NAME.search(word[-8:]) for word in rest)
            return forced or _has_letter(rest, "B") or (names_files and "-b" not in rest)
        case "restore":
            return "--staged" not in rest or "--worktree" in rest or _has_letter(rest, "W")
        case "switch":
            return forced or "--discard-changes" in rest or _has_letter(rest, "C")
        case "branch" | "tag" | "update-ref":
            return forced or _has_letter(rest, "dDM") or "--delete" in rest
        case "gc":
            return any(word.startswith("--prune") for word in rest)
        case "stash" | "worktree" | "remote" | "reflog" | "submodule" | "notes" | "lfs":
            return not {"drop", "clear", "remove", "rm", "prune", "expire", "delete", "deinit"}.isdisjoint(rest[:1])
    return False


def _sends_delete(command: Command) -> bool:
    return any(
        word.upper() in ("DELETE", "-XDELETE", "--REQUEST=DELETE", "--METHOD=DELETE") for word in command.arguments
    )


def _changes_whole_system(command: Command) -> bool:
    recursive = _has_letter(command.arguments, "R") or "--recursive" in command.arguments
    return recursive and not _SYSTEM_FOLDERS.isdisjoint(command.arguments)


def _uses_device(command: Command) -> bool:
    return any(word == "/dev/null" or _DEVICE.match(word) for word in command.arguments)


def _patch_deletes(command: Command) -> bool:
    return any(map(_deletes_file, (*command.arguments, command.heredoc or "")))


_RULES: Final[dict[str, Callable[[Command], bool]]] = {
    "git": _git,
    **dict.fromkeys(("curl", "wget", "http", "https", "xh"), _sends_delete),
    **dict.fromkeys(("chmod", "chown", "chgrp"), _changes_whole_system),
    **dict.fromkeys(("mv", "cp"), _uses_device),
    **dict.fromkeys(("apply_patch", "applypatch", "patch"), _patch_deletes),
    "tee": lambda command: any(map(_DEVICE.match, command.arguments)),
}
