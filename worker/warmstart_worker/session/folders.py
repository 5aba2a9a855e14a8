"""Where each of a session's calls began, relative to where the session did."""

import posixpath
from collections.abc import Sequence
from functools import lru_cache
from typing import Final

from warmstart.folders import relative_to
from warmstart_schemas.limits import MAX_FOLDER_CHARS
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.shell.parser import Command

_FOLDER_KEYS: Final = ("workdir", "cwd", "working_directory", "dir_path", "directory")
_PATHS_HEARD: Final = 200


def root_of(judged: Sequence[JudgedCall]) -> str:
    """For a host that does not say where a session began: the folder that it changed to, if nearly all is in there."""
    named: list[str] = []
    for each in judged:
        if "cd" in each.script.shape.programs:
            named += map(_target, each.commands)
        if stated := _stated(each):
            named.append(stated)
    folders = [one.rstrip("/") for one in named if one.startswith("/") and not one.startswith("/tmp")][:_PATHS_HEARD]
    if not folders:
        return ""
    files = [each.call.arguments.get(key) for each in judged for key in ("file_path", "path")]
    paths = [*folders, *[one for one in files if isinstance(one, str) and one.startswith("/")]][:_PATHS_HEARD]
    shortest = min(folders, key=len)
    return shortest if 5 * sum(f"{path}/".startswith(f"{shortest}/") for path in paths) >= 4 * len(paths) else ""


def folders_of(judged: Sequence[JudgedCall], root: str) -> list[str]:
    """For each call. The session's own folder is "". A shell stays where it was left, unless it shows otherwise."""
    folders, left_in, stays = [], "", True
    for each in judged:
        if left_in and each.worked and _starts_from_the_top(each, left_in):
            stays, left_in = False, ""
        stated = each.call.folder or _stated(each)
        folders.append(here := moved("", stated, root) if stated else left_in if each.commands else "")
        if (
            stays
            and not stated
            and "cd" in each.script.shape.programs
            and "(" not in (each.command or "").partition("cd ")[0][-2:]
        ):
            for one in each.tries:
                if one.command and one.worked is not False and (target := _target(one.command)):
                    here = moved(here, target, root)
            left_in = here
    return folders


@lru_cache(maxsize=256)
def moved(folder: str, target: str, root: str) -> str:
    """Where `cd` leads. It is "" too where only the shell could say."""
    if target == "-" or "$" in target or len(folder) + len(target) > MAX_FOLDER_CHARS:
        return ""
    path = posixpath.normpath(posixpath.join(folder, target))
    if (inside := relative_to(root, path)) and not inside.startswith(".."):
        path = inside
    return "" if path == "." else path


def _target(command: Command) -> str:
    return "".join(command.arguments[:1]) if command.program == "cd" and not command.nested else ""


def _stated(each: JudgedCall) -> str:
    if len(each.call.arguments) < 2 or not each.commands or each.call.arguments.keys().isdisjoint(_FOLDER_KEYS):
        return ""
    return next((one for one in map(each.call.arguments.get, _FOLDER_KEYS) if isinstance(one, str)), "")


def _starts_from_the_top(each: JudgedCall, folder: str) -> bool:
    """Whether it names the folder that it would already be in, as where each call gets a new shell."""
    top = folder.partition("/")[0]
    if not top or top not in (each.command or ""):
        return False
    words = (word for command in each.commands[:4] for word in command.words)
    return any(word.removeprefix("./").partition("/")[0] == top for word in words)
