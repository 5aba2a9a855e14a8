"""A session's calls as moves: each statement of a shell call, and each other call, with what it was for."""

import re
import shlex
from collections.abc import Container, Iterator, Sequence
from typing import Final

from msgspec import Struct

from warmstart_schemas.claims import Role
from warmstart_worker.kinds.command.claims import is_misuse, script_of
from warmstart_worker.safety.steps import SELECTOR_KEYS
from warmstart_worker.session.blame import Try
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.shell.command_traits import READERS, asks_for_help
from warmstart_worker.session.shell.parser import Command, read_script
from warmstart_worker.session.shell.programs import DATABASE_CLIENTS, INTERPRETERS, PROGRAMS, SHELLS, words
from warmstart_worker.session.shell.traits import MAKES_ROOM
from warmstart_worker.session.tools import DELEGATES, TOOL_LOADERS, is_known_tool, own_parts, plain_name
from warmstart_worker.session.verbs import READING

PATH_KEYS: Final = ("file_path", "path", "filePath", "target_file", "notebook_path", "filename")

# Apart, because `re` finds a pattern that opens with fixed text many times as fast as a choice of several.
_WRITES_A_FILE: Final = (
    re.compile(r"write(?:File|(?<=\.write)(?:_text|_bytes|lines)\()"),
    re.compile(r"""pen\((?<=[oO]pen\()[^\n]{0,200}?, ?(?:mode=)?['"]r?[wa+]"""),
    re.compile(r"""\.(?:to_\w+|save\w*)\(['"]"""),
)
_PATCHED_FILE = re.compile(r"(?m)^(?:\*\*\* (?:Add|Update) File: |\+\+\+ (?:b/)?)(\S+)")
_QUOTED_FILE = re.compile(r"""['"]((?:[\w.-]*/)+[\w.-]+\.\w{1,5}|[\w-]{2,}\.[a-z]{1,4}|[A-Z]{5,12})['"]\s*[,);\n]""")
# These ask what there is to query. What they found out is in the query that came after them.
_ASKS_FOR_A_SCHEMA = re.compile(
    r"(?i)sqlite_(?:master|schema)|information_schema|pg_catalog|\bpragma|^\W*(?:show|describe)\b"
)
_NO_SUCH_TOOL = re.compile(r"(?i)(?:no such|unknown|not a valid) tool")
_ABOUT_THE_TOOLS: Final = words("schema schemas tables table fields columns help")
_COMPUTES: Final = words("awk gawk jq yq")
_MOST_PATHS: Final = 12


class Move(Struct, eq=False, gc=False):
    """`text` is the statement as it was written, and `operator` what came before it."""

    call: int
    judged: JudgedCall
    role: Role
    worked: bool
    commands: tuple[Command, ...] = ()
    text: str = ""
    operator: str = ""
    action: str = ""


def moves_of(call: int, each: JudgedCall) -> Iterator[Move]:
    """None for a look, or anything else that does no work."""
    if not each.shell_input:
        if role := _role_of_tool(each):
            yield Move(call, each, role, each.worked, action=_action_of_tool(each))
        return
    if (
        each.call.arguments.get("is_input") in (True, "true")
        or not each.tries
        or not any(map(_may_work, each.commands))
    ):
        return
    start = 0
    for operator, text, commands in _statements(each):
        tries, start = each.tries[start : start + len(commands)], start + len(commands)
        if found := _role_of_commands(commands, each):
            role, main = found
            yield Move(call, each, role, _worked(tries, role, each), commands, text, operator, action_of(main))


def action_of(command: Command) -> str:
    """The program, with the subcommands or the script that say what it does."""
    if command.traits.runs_script:
        return command.path
    return " ".join(filter(None, (command.program, *command.traits.subcommands, script_of(command))))


def broken_actions(judged: Sequence[JudgedCall]) -> tuple[str, ...]:
    """Those that were missing or refused, and never worked afterwards."""
    broken: dict[str, bool] = {}
    for each in judged:
        for one in each.tries:
            if one.worked is False and is_misuse(one) and not _is_of_its_own_code(one, each):
                broken[action_of(one.command) if one.command else _action_of_tool(each)] = True
            elif broken and one.worked:
                broken.pop(action_of(one.command) if one.command else _action_of_tool(each), None)
    return tuple(broken)[:_MOST_PATHS]


def _is_of_its_own_code(one: Try, each: JudgedCall) -> bool:
    """A module or a record that was not found says nothing against the interpreter or the tool."""
    if one.command is None:
        return not _NO_SUCH_TOOL.search(each.call.result or "")
    return (one.error is None or one.error.kind != "program") and action_of(one.command) == one.command.program


def _action_of_tool(each: JudgedCall) -> str:
    """With the operation that it selects, if it has several."""
    named = (each.call.arguments.get(key) for key in SELECTOR_KEYS)
    return " ".join([each.call.tool, *[one for one in named if isinstance(one, str) and one.isidentifier()][:1]])


def edited_paths(move: Move, looked_at: str) -> tuple[str, ...]:
    """`looked_at` is the text of the session's other commands, which tells a file's name from any other word."""
    arguments = move.judged.call.arguments
    if not move.commands:
        named = [path for key in PATH_KEYS if isinstance(path := arguments.get(key), str)]
        return tuple(named[:1] or _PATCHED_FILE.findall("\n".join(map(str, arguments.values())))[:_MOST_PATHS])
    found: list[str] = []
    for command in move.commands:
        found += (to for operator, to in command.redirects if operator in (">", ">>") and not to.startswith("/dev/"))
        if code := _inline_code(command):
            found += (path for path in _QUOTED_FILE.findall(code) if "/" in path or f" {path}" in looked_at)
        elif "patch" in command.program:
            found += _PATCHED_FILE.findall(move.text)
        elif not found and _edits(command):
            found += command.arguments[-1:]
    return tuple(dict.fromkeys(found))[:_MOST_PATHS]


def own_scripts(move: Move, written: Container[str]) -> tuple[str, ...]:
    """The names of the scripts that it runs, of those that the session wrote."""
    names = (script_of(command).rpartition("/")[2] for command in move.commands) if move.role == "run" else ()
    return tuple(name for name in names if name in written)


def writes_whole(move: Move) -> bool:
    has_content = not {"content", "file_text"}.isdisjoint(move.judged.call.arguments)
    return has_content or any(operator == ">" for command in move.commands for operator, _ in command.redirects)


def writes_files(code: str) -> bool:
    return any(way.search(code) for way in _WRITES_A_FILE)


def _statements(each: JudgedCall) -> Sequence[tuple[str, str, tuple[Command, ...]]]:
    assert each.shell_input is not None and each.script is not None
    text, script = each.shell_input.text, each.script
    if each.shell_input.form == "argv" and len(argv := shlex.split(text)) == 3 and argv[0].rpartition("/")[2] in SHELLS:
        text, script = argv[2], read_script(argv[2])
    is_whole = len(script.commands) != len(each.commands) or (len(each.commands) == 1 and text[:1] != "#")
    return [("", text.strip(), each.commands)] if is_whole else script.statements


def _worked(tries: Sequence[Try], role: Role, each: JudgedCall) -> bool:
    """An edit that nothing is known of went through, if what failed after it was a test."""
    if not tries or any(one.worked is False for one in tries):
        return False
    if all(one.worked for one in tries):
        return True
    if role in ("edit", "scene"):
        return all(one.error is not None and one.error.kind == "tests" for one in each.tries if one.worked is False)
    return not each.failed and not each.result.sounds_bad


def _may_work(command: Command) -> bool:
    """A quick test, which most calls fail: they only look at files."""
    if command.program not in PROGRAMS:  # but `acme proxy cat FILE` is as much a look as `cat FILE`
        return PROGRAMS.get("".join(command.arguments[1:2])) != READERS[0] or command.traits.runs_script
    if PROGRAMS[command.program] not in READERS or command.program in _COMPUTES:
        return True
    return (command.changed(wrappers=()) if command.wrappers else command).traits.effect != "read_only"


def _role_of_commands(commands: Sequence[Command], each: JudgedCall) -> tuple[Role, Command] | None:
    """The strongest of their roles, with the first command that has it."""
    outer = [command for command in commands if not command.nested]
    if outer and all(command.traits.sets_scene or not (command.program or command.redirects) for command in outer):
        return "scene", outer[0]
    strongest: tuple[Role, Command] | None = None
    for command in commands:
        if (role := _role_of_command(command, each)) == "run":
            return role, command
        if role and (strongest is None or (role, strongest[0]) == ("edit", "query")):
            strongest = role, command
    return strongest


def _role_of_command(command: Command, each: JudgedCall) -> Role | None:
    if not (command.program or command.redirects) or not _may_work(command) or asks_for_help(command):
        return None
    if code := _inline_code(command):
        return "edit" if writes_files(code) else "query"
    if _edits(command):
        return "edit"
    if command.program in DATABASE_CLIENTS and (query := each.query or "".join(command.arguments[-1:])[:1] == "."):
        return "query" if isinstance(query, str) and not _ASKS_FOR_A_SCHEMA.search(query) else None
    is_reading = not READING.isdisjoint(command.traits.subcommands[-1:]) and command.program not in PROGRAMS
    if command.program in _COMPUTES or is_reading or command.traits.tool_class == "research":
        return "query"
    return None if command.traits.passes_on_text else "run"


def _edits(command: Command) -> bool:
    is_in_place = command.program == "perl" and any(word[:1] == "-" and "i" in word for word in command.arguments[:2])
    makes_room = command.program in MAKES_ROOM and command.program != "git"
    return is_in_place or makes_room or (command.traits.edits and not command.traits.runs_script)


def _inline_code(command: Command) -> str:
    """The program that an interpreter is handed on its command line."""
    if command.program not in INTERPRETERS or command.arguments[:1] not in ((), ("-",), ("-c",), ("-e",)):
        return ""
    return command.heredoc or "".join(command.arguments[1:2])


def _role_of_tool(each: JudgedCall) -> Role | None:
    tool = each.call.tool
    if each.tool_class == "bookkeeping" or plain_name(tool) in DELEGATES:
        return None
    if query := each.query:
        return None if _ASKS_FOR_A_SCHEMA.search(query) else "query"
    if each.tool_class == "file" and (is_known_tool(tool) or each.effect != "read_only"):
        return None if each.effect == "read_only" else "edit"
    if plain_name(tool) in TOOL_LOADERS:
        return "scene" if each.call.arguments.get("query") else None
    if is_known_tool(tool) and each.tool_class == "other":
        return None
    if each.effect == "read_only" or each.tool_class == "research":
        return "query" if _ABOUT_THE_TOOLS.isdisjoint(own_parts(tool)[-1:]) else None
    return "run"
