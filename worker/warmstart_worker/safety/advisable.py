"""Decides which fixes may be served unasked: those in one of a few forms that cannot add power.

Every other fix waits for a person. Lessons are put to this test when they are voted on, so it holds for sessions that
an earlier release mined, and a session's own calls are put to it before any can become a command or a step.
"""

import re
from typing import Final, NamedTuple

from warmstart_schemas.claims import Fix
from warmstart_schemas.settings import Settings
from warmstart_worker.safety import options
from warmstart_worker.safety.error_signs import names, signs_in
from warmstart_worker.safety.steps import CHECKING, commands_in, only_reads, reach_of_commands, reach_of_tool
from warmstart_worker.session.shell.command_traits import packages_of
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import INSTALLERS, LAUNCHERS, program_name
from warmstart_worker.session.tools import own_parts, tool_traits
from warmstart_worker.session.verbs import BUILDING
from warmstart_worker.session.words import name_parts

# An option that holds a command back. Without it the command does more, whatever the error called it.
_RESTRAINS = re.compile(r"(?i)dry|check|lock|frozen|safe|simulat|preview|pretend|read.?only|^--no-")
_MARK = re.compile(r"[#@./:-]*|[A-Z#]{1,4}[-_]?|\w+=|https://")
_PLAIN_FORM = re.compile(r"(?:[^`]|`(?:[-_./\\:, ]+|YYYY[^`]*|HH:MM)`)*")
_MAKES_AN_ENVIRONMENT = re.compile(
    r"(?:venv|virtualenv) \S+|\w+ (?:sync|venv|restore|mod download|deps\.get)\b.*|ap\S+ update.*"
)

_WHY_IT_WAITS: Final = {
    **dict.fromkeys(("add", "lead"), "It adds an argument"),
    **dict.fromkeys(("drop", "without", "rename"), "It takes away an option that the error does not call unknown"),
    **dict.fromkeys(("launch", "unwrap", "use"), "It runs something else, and not just through a known launcher"),
    **dict.fromkeys(("call", "run"), "It adds a step that does more than read or check"),
    "variable": "It sets a variable that is not a search path or a cache",
    "install": "It installs outside the project's environment, or for an error that names nothing as missing",
}


class Trouble(NamedTuple):
    """The error that a fix is for."""

    tool: str
    error: str
    missing: str = ""
    """The program that the error says is not there, if it says so."""


def objection(fix: Fix, trouble: Trouble, settings: Settings) -> str:
    """Why a person must approve it, or nothing if it may be served. A step's whole command is in `to`."""
    if _is_safe(fix, trouble, settings):
        return ""
    return f"{_WHY_IT_WAITS.get(fix.how, 'It changes a value')}, which could make a call do more than was meant."


def _is_safe(fix: Fix, trouble: Trouble, settings: Settings) -> bool:
    what, to, error = fix.what, fix.to, trouble.error
    match fix.how:
        # The same value spelt differently, or the same line in the shell's own syntax.
        case "quote" | "unquote" | "syntax":
            return True
        case "form":
            return _PLAIN_FORM.fullmatch(to) is not None
        case "prefix" | "suffix" | "strip":
            return fix.borne_out or _MARK.fullmatch(to) is not None
        # What is missing, and where to find it.
        case "install":
            is_named = "absent" in signs_in(error) and not re.search("<value>|<path>", error)
            return is_named and (not to or _is_safe_step(f"{to} _", trouble, settings))
        case "variable":
            return options.is_search_path(what) or fix.borne_out or options.is_cache(what, to.partition("=")[2])
        case "launch":
            return options.is_launcher(what.split()[:-1]) and not options.is_safeguard(error)
        case "unwrap":
            is_at_fault = trouble.missing in what.split() or ("unknown" in signs_in(error) and to in error)
            return (is_at_fault or options.is_launcher(what.split())) and not options.is_safeguard(error)
        case "use":
            return _is_stand_in(fix, trouble, settings) and not options.is_safeguard(error)
        # A call that only reads or checks.
        case "run":
            return _is_safe_step(to or what, trouble, settings)
        case "call":
            return _checks(what, settings, to.partition("=")[2].partition("`")[0])
        case "source" | "fallback":
            return _checks(to if fix.how == "source" else what, settings)
        # What the error itself says of an option. These give no value, so the agent must still choose one.
        case "drop" | "without":
            return _is_called_unknown(fix, to or what, error) and not _RESTRAINS.search(to or what)
        case "rename":
            was, now = ("".join(name_parts(name)) for name in (what, to))
            is_same = (fix.borne_out and not _RESTRAINS.search(what)) or (len(was) > 2 and now.startswith(was))
            return is_same and _is_called_unknown(fix, what, error) and not options.overrides(to)
        case "require":
            return not options.overrides(what)
        case "stated" | "other":
            return "wrong sum" in signs_in(error) and bool(what) and not options.overrides(what)
    return False


def _is_called_unknown(fix: Fix, option: str, error: str) -> bool:
    return "unknown" in signs_in(error) and (fix.borne_out or names(error, option))


def _checks(tool: str, settings: Settings, operation: str = "") -> bool:
    parts = name_parts(operation) or own_parts(tool)
    is_reading = tool_traits(operation or tool)[1] == "read_only" or not CHECKING.isdisjoint(parts[:1])
    is_reading |= tool in settings.tools and settings.tools[tool].effect == "read_only"
    is_a_way_in = any(map(options.overrides, set(parts) - CHECKING))
    return is_reading and not is_a_way_in and reach_of_tool(tool, settings, operation) == "workspace"


def _is_stand_in(fix: Fix, trouble: Trouble, settings: Settings) -> bool:
    if fix.to == trouble.tool:
        is_peer = "unknown" in signs_in(trouble.error) and reach_of_tool(fix.what, settings) == "workspace"
        return is_peer or _checks(fix.what, settings)
    new, old = commands_in(fix.what), commands_in(fix.to)
    if not new or (reach := reach_of_commands(new, settings)) == "never":
        return False
    if trouble.missing:
        was, now = (re.sub(r"\W", "", program_name(name)) for name in (trouble.missing, fix.what))
        return reach == "workspace" or was in now or (reach == "unknown" and not new[-1].arguments)
    is_same_order = bool(old) and old[-1].arguments == new[-1].arguments and new[-1].program in LAUNCHERS
    is_renamed = "unknown" in signs_in(trouble.error) and not BUILDING.isdisjoint(name_parts(fix.what))
    return reach == "workspace" and (only_reads(new[-1]) or is_same_order or is_renamed)


def _is_safe_step(text: str, trouble: Trouble, settings: Settings) -> bool:
    commands = commands_in(text)
    is_understood = "<option>" not in text and "<variable>" not in text and bool(commands)
    return is_understood and all(adds_nothing(one, trouble, settings) for one in commands)


def adds_nothing(step: Command, trouble: Trouble, settings: Settings) -> bool:
    """Whether a command may be run first: it only reads, sets the scene, or fills the project's environment."""
    if step.program == "export":
        assigned = (word.partition("=") for word in step.arguments)
        return all(options.is_search_path(name) or options.is_cache(name, value) for name, _, value in assigned)
    if _MAKES_AN_ENVIRONMENT.fullmatch(" ".join((step.program, *step.arguments))):
        is_plain = all(options.is_plain_flag(step.program, word) for word in step.arguments if word[:1] == "-")
        reach = reach_of_commands([step], settings)
        return is_plain and reach != "never" and (step.program in INSTALLERS or reach == "workspace")
    if step.traits.is_install:
        is_elsewhere = any("://" in word or word.startswith("git+") for word in step.arguments)
        is_safe = not is_elsewhere and ("absent" in signs_in(trouble.error) or not packages_of(step))
    else:
        is_safe = step.traits.sets_scene or only_reads(step)
    return is_safe and reach_of_commands([step], settings) == "workspace"
