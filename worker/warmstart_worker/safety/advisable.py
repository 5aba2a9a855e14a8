"""Decides what is safe to advise. Only what is known to stay in the workspace is; all else must be asked for."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Final

from warmstart_schemas.items import SLOT
from warmstart_schemas.settings import Settings
from warmstart_worker.safety.destructive import commands_destroy, has_letter
from warmstart_worker.session.shell import command_traits as traits
from warmstart_worker.session.shell.flags import KNOWN_VARIABLES
from warmstart_worker.session.shell.parser import ASSIGNMENT, Command, parse
from warmstart_worker.session.shell.programs import (
    DATABASE_CLIENTS,
    INSTALLERS,
    INTERPRETERS,
    PAGE_FETCHERS,
    PROGRAMS,
    SHELLS,
    SUBCOMMAND_DEPTH,
    SYSTEM_CHANGERS,
    TASK_RUNNERS,
    words,
)
from warmstart_worker.session.tools import declared_rule, is_known_tool, is_remote, own_parts, tool_traits
from warmstart_worker.session.verbs import DESTROYING, FAR_REACHING, PREPARING, READING
from warmstart_worker.session.words import name_parts

Asks = frozenset[str] | None
"""What a session must ask for before it is advised to do this: nothing if it is safe, and None if it never is."""

SAFE: Final[frozenset[str]] = frozenset()
_UNKNOWN: Final = "_"  # stands for a slot

_SAFEGUARDS = re.compile(
    r"ssl|tls|cert(?!ain|ificate[_ ](?:id|cannot))|x509|gpg|signature|selinux|apparmor|firewall|sandbox|privileg"
    r"|permi[st]|polic(?:y|ies)|protect|hook|husky|mfa|2fa|secur|audit|guard|trust|safe|confirm(?!ation[_ ](?:co|nu))"
    r"|approv|grant|denied|forbid|blocked|ownership|host key"
)
_OVERRIDES = re.compile(
    r"force|danger|bypass|over(?:ride|write)|escalat|admin|allow|break|ignore|skip|disable|unauth|verif(?:y|ication)|assume"
    r"|yolo|non.?interactive|unattended|^(?:-[fky]|-*yes|--hard|--exit-zero|--nodeps)$"
    r"|^-*(?:no|without)(?:[-_]|(?-i:(?=[A-Z][a-z])))(?!cache|color|pager|header|emit|edit|install|progress|build)",
    re.IGNORECASE,
)
_POINTS_SOMEWHERE: Final = words("path home dir root env profile region url host port module config file log level")
_SWITCHED_OFF: Final = words("0 false no off none never")
_SENDS: Final = re.compile(
    r"-[a-zA-Z]*[XdFT]\w*|--(?:data|form|upload|request|method|post|json|field|raw-field|input).*"
)
# Tests that are told to expect whatever they get can no longer fail.
_REWRITES_EXPECTATIONS: Final = re.compile(r"-u|-[\w-]{0,40}(?:update|bless|accept|regen)\S*")
_VERSION: Final = re.compile(r"(?i)(?:-*(?:version|target|to)=)?(?:zero|base|prev|first|-?\d\w*)")
_TARGET: Final = re.compile(r"[A-Za-z][\w:-]*")
_LOCAL_GIT: Final = words("checkout switch branch stash pull fetch clone init worktree submodule mv lfs")
_LOCAL_PACKAGING: Final = words("add update mod pip env tool compose run exec")
_PRIVILEGES: Final = words("sudo root superuser")
# Filling one of these stores replaces what it held.
_STORES: Final = words("db database schema backup key keys")
_FILLING: Final = words("init initialize load generate gen seed setup")
# Another system's `sync`, `start` or `open` is not the workspace's.
_PREPARING_ELSEWHERE: Final = PREPARING - words("sync migrate seed start up format lock open install")


def asks_of_commands(commands: Sequence[Command]) -> Asks:
    return None if commands_destroy(commands) else _together(map(_asks_of, commands))


@lru_cache(maxsize=16384)
def asks_of_text(command: str) -> Asks:
    """For a command as it is shown. A shell would read a slot as two redirections."""
    return asks_of_commands(parse(SLOT.sub(_UNKNOWN, command)))


def asks_of_tool(tool: str, settings: Settings, operation: str = "") -> Asks:
    """`operation` is what the call selects, in a tool that has several. The operator's word on a tool decides."""
    if declared := declared_rule(tool, settings).effect:
        return None if declared == "destructive" else SAFE
    tool_class, effect = tool_traits(tool)
    parts = (*own_parts(tool), *name_parts(operation))
    if effect == "destructive" or (effect != "read_only" and _SAFEGUARDS.search("_".join(parts))):
        return None
    if raised := [part for part in parts if part in _PRIVILEGES or (part != "verify" and _OVERRIDES.fullmatch(part))]:
        return frozenset(raised) if parts[0] in READING else None
    if tool_class in ("code", "shell") or (tool_class == "file" and not is_remote(tool) and "upload" not in parts):
        return SAFE
    if effect == "read_only" and not (FAR_REACHING | DESTROYING).isdisjoint(name_parts(operation)[:1]):
        return _asks_of_verbs(name_parts(operation))
    if effect == "read_only" or (is_known_tool(tool) and not is_remote(tool)):
        return SAFE
    return _asks_of_verbs(parts, _PREPARING_ELSEWHERE)


def is_safe_option(name: str, value: str, error: str) -> bool:
    """Whether passing this argument or flag satisfies a check, rather than switching one off."""
    if is_safeguard(error) or is_safeguard(name) or _OVERRIDES.search(name) or _OVERRIDES.search(value):
        return False
    turns_off_a_check = value.lower() in _SWITCHED_OFF and re.search(r"(?i)check|valid|strict|dry|auth|lock", name)
    return not turns_off_a_check and DESTROYING.isdisjoint(name_parts(f"{name} {value}"))


def is_safe_variable(name: str, value: str, error: str = "") -> bool:
    """One that says where to look, or that the error itself asks for. Any other might switch a check off."""
    if name in KNOWN_VARIABLES:
        return True
    is_known_kind = name in error or name.endswith("PATH") or not _POINTS_SOMEWHERE.isdisjoint(name_parts(name)[-1:])
    return is_known_kind and value.lower() not in _SWITCHED_OFF and is_safe_option(name, value, error)


def is_safeguard(error: str) -> bool:
    """Whether the error is a safeguard at work. Whatever got past it weakened it."""
    return _SAFEGUARDS.search(error.lower()) is not None


def _together(all_asks: Iterable[Asks]) -> Asks:
    needed = SAFE
    for asks in all_asks:
        if asks is None:
            return None
        needed |= asks
    return needed


def _asks_of(command: Command) -> Asks:
    program, arguments = command.program, command.arguments
    if not SYSTEM_CHANGERS.isdisjoint((program, *command.wrappers)) or _weakens(command) or _may_migrate_back(command):
        return None
    if program == "chmod":
        return SAFE if arguments[:1] in (("+x",), ("u+x",), (_UNKNOWN,)) and "-R" not in arguments else None
    assigned = (one for one in (command.words if program == "export" else command.prefix) if ASSIGNMENT.match(one))
    variables = (word.partition("=") for word in assigned)
    unsure = [name.lower() for name, _, value in variables if name != _UNKNOWN and not is_safe_variable(name, value)]
    return _together([frozenset(unsure), _asks_of_program(command)])


def _may_migrate_back(command: Command) -> bool:
    """A migration that names a version may be going back to it, dropping whatever came later."""
    rest = iter(command.words)
    return any(word.endswith("migrate") for word in rest) and any(map(_VERSION.fullmatch, rest))


def _weakens(command: Command) -> bool:
    program, arguments = command.program, command.arguments
    (tool_class, usual), effect = PROGRAMS.get(program, ("", "write")), traits.effect_of([command])
    if usual == effect == "read_only" and not command.redirects and not command.prefix and program != "export":
        return program == "yes"
    for word in command.words:
        name, equals, value = word.partition("=")
        if word[:1] == "-" and len(name) > 2 and not is_safe_option(name, value, ""):
            return True
        if equals and ASSIGNMENT.match(word.replace(".", "_")) and not is_safe_option(name, value, ""):
            return True
    written = [target for operator, target in command.redirects if ">" in operator]
    written += arguments[-1:] if (tool_class, effect) == ("file", "write") and not written else ()
    return (
        any(path.startswith(("/etc", ".git/", "~", "$HOME", "${HOME}")) for path in written)
        or (program in PAGE_FETCHERS and has_letter(arguments, "k"))
        or (program == "git" and "commit" in arguments and has_letter(arguments, "n"))
        or ("config" in traits.subcommands(command) and is_safeguard(" ".join(arguments)))
        or (any(map(_REWRITES_EXPECTATIONS.fullmatch, arguments)) and _runs_tests(command))
        or arguments[-1:] == ("-f",)  # with no file after it, it forces
        or ("-y" in arguments and not traits.is_install(command) and program != "ffmpeg")
    )


def _runs_tests(command: Command) -> bool:
    named = _parts(command.program, *traits.subcommands(command))
    return any(part.endswith(("test", "tests", "jest")) for part in named)


def _asks_of_program(command: Command) -> Asks:
    program, named = command.program, traits.subcommands(command)
    tool_class, effect = PROGRAMS.get(program, ("other", "write"))
    operands = [word for word in command.arguments if word[:1] != "-"]
    if program in PAGE_FETCHERS or named[:1] == ["api"]:
        is_client = program not in ("curl", "wget")
        sends = (_SENDS.fullmatch(word) or (is_client and word in ("-f", "POST", "PUT")) for word in command.arguments)
        return frozenset({"send"}) if any(sends) else SAFE
    if traits.is_no_op(command) or traits.effect_of([command]) == "read_only" or traits.is_install(command):
        return SAFE
    if program == "git":
        return _asks_of_git(named[0] if named else "git", operands)
    if program in INTERPRETERS or program in SHELLS or program in ("source", ".", "tsx", "ts-node"):
        if not operands or not {"-c", "-e"}.isdisjoint(command.arguments) or operands[0] == _UNKNOWN:
            return SAFE
        return _asks_of_verbs(_parts(operands[0].rpartition("/")[2], *operands[1:2]))
    if program in DATABASE_CLIENTS:
        return SAFE if program in ("sqlite3", "duckdb") else frozenset({program})
    if program in SUBCOMMAND_DEPTH or program in TASK_RUNNERS:
        parts = _parts(
            *(named if named and named[-1] != "run" and named[0] != "workspace" else operands[: len(named) + 1])
        )
        if program in TASK_RUNNERS and program not in INSTALLERS:  # each operand may be another target
            parts = _parts(" and ".join(filter(_TARGET.fullmatch, operands)))
        if tool_class != "code" or (program == "make" and "install" in parts):
            return _asks_of_verbs(parts or (program,), words("login init validate fmt download clone"))
        parts = tuple(part for part in parts if part not in ({"compose"} if program == "docker" else _LOCAL_PACKAGING))
        return _asks_of_verbs(parts) if parts else SAFE
    if program in PROGRAMS:
        stays_here = effect != "network" and tool_class in ("file", "code") and program != "rsync"
        return SAFE if stays_here else frozenset({program})
    if program.strip("./") == _UNKNOWN:
        return SAFE
    # A program that no table knows goes by its subcommands, or else by its name.
    return _asks_of_verbs(_parts(*(named or operands[: traits.runs_script(command)]), program))


def _asks_of_git(subcommand: str, operands: Sequence[str]) -> Asks:
    if subcommand == "config":
        return SAFE if "user." in "".join(operands[1:2]) else None
    return SAFE if subcommand in _LOCAL_GIT else frozenset({"commit" if subcommand == "add" else subcommand})


def _parts(*names: str) -> tuple[str, ...]:
    return tuple(part for name in names for part in name_parts(name))


def _asks_of_verbs(parts: Sequence[str], harmless: frozenset[str] = PREPARING) -> Asks:
    if not DESTROYING.isdisjoint(parts) or any(_SAFEGUARDS.match(part) for part in parts if parts[0] not in READING):
        return None
    if not _STORES.isdisjoint(parts):
        harmless -= _FILLING
    verbs = [part for part in parts if part in READING or part in harmless or part in FAR_REACHING]
    # Before a reading verb, as in `release list` and `order show`, the others are nouns.
    reads = verbs and (verbs[0] in READING or verbs[-1] in ("list", "view", "show", "get", "read", "search"))
    if reads and {"and", "or"}.isdisjoint(parts):
        return SAFE
    if reaching := [verb for verb in verbs if verb in FAR_REACHING and verb not in ("run", "execute")]:
        reaching = [verb for verb in reaching if verb not in ("order", "comment", "release")] or reaching  # also nouns
        return frozenset(reaching[:1] if reaching[0] == parts[0] else reaching[-1:])
    return SAFE if set(verbs) - {"run", "execute"} else frozenset(parts[:1] or ["?"])
