"""Programs and modules that were not there, and the installs that got past that."""

import re
from collections.abc import Sequence

from msgspec import Struct

from warmstart_schemas.episodes import Cause, Fix
from warmstart_worker.mining.judging import JudgedCall
from warmstart_worker.mining.lessons.commands import culprit, head, hides_errors, is_working, operands
from warmstart_worker.mining.lessons.error_lines import naming_line
from warmstart_worker.mining.lessons.failures import Failure
from warmstart_worker.mining.lessons.masking import is_software_name
from warmstart_worker.mining.programs import PROGRAMS, words
from warmstart_worker.mining.shell import Command

_WORDINGS: tuple[tuple[Cause, str], ...] = (
    ("program", r"(?:\w+: )?(?P<error>(?P<name>[\w.+-]+): command not found)"),
    ("program", r"(?P<error>(?P<name>[\w.+-]+): not found)$"),
    ("program", r"(?P<error>command not found: (?P<name>[\w.+-]+))"),
    ("program", r"(?P<error>'(?P<name>[\w.+-]+)' is not recognized as an internal or external command)"),
    ("module", r"(?P<error>(?:ModuleNotFoundError|ImportError|\S*python[\d.]*): No module named '?(?P<name>[\w.]+)'?)"),
    ("module", r"(?P<error>(?:Error \[\w+\]: )?Cannot find (?:module|package) '(?P<name>[\w@][\w/.-]*)')"),
    ("module", r"(?P<error>there is no package called ['\u2018](?P<name>[\w.]+)['\u2019])"),
)
_PATTERNS = [(cause, re.compile(wording, re.ASCII)) for cause, wording in _WORDINGS]
_INTERPRETER = re.compile(r"^\S*python[\d.]*:")

_SYSTEM_INSTALLERS = words("apt apt-get apk yum dnf brew")
_INSTALLERS = _SYSTEM_INSTALLERS | words("pip pip3 pipx uv poetry conda mamba npm pnpm yarn bun gem cargo")
_KEPT_FLAGS = ("-y", "-g", "-D", "--user", "--break-system-packages")
_VALUED_FLAGS = words("-r -e -i -c -t -o --index-url --extra-index-url --target --python --timeout --channel")
_REQUIREMENT = re.compile(r"@?[\w./+-]+")
_MOST_PACKAGES = 4


class Missing(Struct, frozen=True, gc=False):
    cause: Cause
    name: str
    general_error: str
    """The error with a slot for the name."""

    @property
    def specific_error(self) -> str:
        return self.general_error.replace(f"<{self.cause}>", self.name)


def missing_thing(line: str) -> Missing | None:
    for cause, pattern in _PATTERNS:
        if found := pattern.match(line):
            error = (
                f"{line[found.start('error') : found.start('name')]}<{cause}>{line[found.end('name') : found.end()]}"
            )
            return Missing(cause, found["name"], _INTERPRETER.sub("<python>:", error))
    return None


def can_be_named(missing: Missing, failure: Failure) -> bool:
    """Output can hold anyone's text, so a program is named only if it is well known or the call ran it."""
    if not is_software_name(missing.name, failure.personal):
        return False
    return missing.cause == "module" or missing.name in PROGRAMS or _runs(failure.judged.commands, missing.name)


def installs_before_success(missing: Missing, failure: Failure) -> tuple[list[Command], bool]:
    """The installs that followed the failure, and whether the thing was then seen to work."""
    installs: list[Command] = []
    failed = culprit(failure.judged.commands, failure.line)
    for later in failure.sequel():
        for command in later.commands:
            if _is_install(command) or head(command)[1:] == ["update"]:
                installs.append(command)
            elif _uses(command, missing, failed) and _got_past(later, missing):
                return installs, True
        if not later.commands and later.call.tool == failure.judged.call.tool and _got_past(later, missing):
            return installs, missing.name in str(later.call.arguments)
    return installs, False


def install_fixes(missing: Missing, failure: Failure, commands: Sequence[Command], worked: bool) -> tuple[Fix, ...]:
    """One fix for each package that could have been the one. The last install is the one that counted."""
    installs = [command for command in commands if _is_install(command)]
    named = [command for command in installs if any(_resembles(name, missing.name) for name in _packages(command))]
    if not (named or (installs and worked)):
        return ()
    install = (named or installs)[-1]
    packages = [name for name in _packages(install) if not named or _resembles(name, missing.name)]
    if missing.name in packages:
        packages = [missing.name]
    installer = " ".join([*(["sudo"] if "sudo" in install.wrappers else []), _installer(install)])
    details = [("installer", installer)]
    if any(command.program in _SYSTEM_INSTALLERS and head(command)[1:] == ["update"] for command in commands):
        details.append(("refresh", "update"))
    usable = [name for name in packages if name in _WHOLE_PROJECT or is_software_name(name, failure.personal)]
    if len(packages) > _MOST_PACKAGES or not usable:
        usable = ["<package>"]
    return tuple(Fix("install", name, worked, tuple(details)) for name in usable)


def generalised(fixes: Sequence[Fix]) -> tuple[Fix, ...]:
    """The install without its package. A fix for one program or module says nothing of the rest."""
    installs = (fix for fix in fixes if fix.how == "install" and fix.what not in _WHOLE_PROJECT)
    return tuple(Fix("install", "<package>", fix.worked, fix.details) for fix in installs)[:1]


_WHOLE_PROJECT = ("-e .", ".", "-r <file>", "")


def _is_install(command: Command) -> bool:
    return command.program in _INSTALLERS and head(command)[-1] in ("install", "add", "ci")


def _installer(command: Command) -> str:
    module = command.prefix[-2:] if command.prefix[-1:] == ("-m",) and command.prefix[-2] in PROGRAMS else ()
    return " ".join([*module, *head(command), *(flag for flag in _KEPT_FLAGS if flag in command.arguments)])


def _packages(command: Command) -> list[str]:
    """What it installs, without versions. Nothing from another index is passed on, since the name means less there."""
    arguments = command.arguments
    if any("://" in word for word in arguments):
        return ["<package>"]
    valued = {arguments[at + 1] for at, word in enumerate(arguments[:-1]) if word in _VALUED_FLAGS}
    names = [name[0] for word in operands(command) if word not in valued and (name := _REQUIREMENT.match(word))]
    project = "-e ." if "-e" in arguments else "-r <file>" if "-r" in arguments else ""
    return [*names, project] if project or not names else names


def _resembles(package: str, name: str) -> bool:
    package, name = (word.lower().replace("_", "-") for word in (package, name.partition(".")[0]))
    return package == name or (min(len(package), len(name)) > 2 and (name in package or package in name))


def _runs(commands: Sequence[Command], program: str) -> bool:
    return any(program == command.path or program in command.wrappers for command in commands)


def _uses(command: Command, missing: Missing, failed: Command | None) -> bool:
    if hides_errors(command):
        return False
    if missing.cause == "program":
        return _runs((command,), missing.name)
    if failed is None or not is_working(command) or command.program.rstrip("23") != failed.program.rstrip("23"):
        return False
    same_script = operands(command)[:1] == operands(failed)[:1] and command.heredoc == failed.heredoc
    return same_script or any(missing.name in text for text in (*command.arguments, command.heredoc or ""))


def _got_past(later: JudgedCall, missing: Missing) -> bool:
    """The next error, such as the next missing module, shows as well as a success that this one is gone."""
    result = later.call.result or ""
    if later.verdict not in ("ok", "failed") or missing.specific_error.rpartition(">: ")[2] in result:
        return False
    if later.verdict == "ok":
        return True
    line = naming_line(result, (), shell=True)
    return line is not None and line.partition(":")[0].endswith("Error") and "Syntax" not in line
