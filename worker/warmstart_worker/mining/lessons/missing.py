"""Programs and modules that were not there, and the installs that got past that."""

import re
from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct

from warmstart_schemas.episodes import Cause, Fix
from warmstart_worker.mining.judging.calls import JudgedCall
from warmstart_worker.mining.lessons.commands import culprit, head, hides_errors, is_working, operands
from warmstart_worker.mining.lessons.error_lines import reached_the_code
from warmstart_worker.mining.lessons.failures import Failure, with_attempts
from warmstart_worker.mining.lessons.names import is_software_name
from warmstart_worker.mining.shell.parser import Command
from warmstart_worker.mining.shell.programs import PROGRAMS, words

_WORDINGS: tuple[tuple[Cause, str], ...] = (
    ("program", r"(?:\w+: )?(?P<error>(?P<name>[\w.+-]+): command not found)"),
    ("program", r"(?P<error>(?P<name>[\w.+-]+): not found)$"),
    ("program", r"(?P<error>command not found: (?P<name>[\w.+-]+))"),
    ("program", r"(?P<error>'(?P<name>[\w.+-]+)' is not recognized as an internal or external command)"),
    ("module", r"(?P<error>No module named '(?P<name>[\w.]+)')"),
    ("module", r"(?P<error>(?:Error \[\w+\]: )?Cannot find (?:module|package) '(?P<name>[\w@][\w/.-]*)')"),
    ("module", r"(?P<error>there is no package called ['\u2018](?P<name>[\w.]+)['\u2019])"),
)
_PATTERNS = [(cause, re.compile(wording, re.ASCII)) for cause, wording in _WORDINGS]

_SYSTEM_INSTALLERS = words("apt apt-get apk yum dnf brew")
_INSTALLERS = _SYSTEM_INSTALLERS | words("pip pip3 pipx uv poetry conda mamba npm pnpm yarn bun gem cargo")
_ASKS_FIRST = words("apt apt-get yum dnf conda mamba")
_SCOPE_FLAGS = ("-g", "-D", "--user", "--break-system-packages")
_WHOLE_PROJECT = ("-e .", ".", "-r <file>", "")
_INSTALL_FAILED = re.compile(
    r"No matching distribution|Unable to locate package|no installation candidate|E404|externally-managed"
)
_BUILD_FAILED = re.compile(r"Failed (?:building|to build)|failed-wheel-build|subprocess-exited-with-error")
_INDEX_FLAGS = words("-i --index-url --extra-index-url --find-links --registry")
_VALUED_FLAGS = _INDEX_FLAGS | words("-r -e -c -t -o --target --python --timeout --channel")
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
    if " not " not in line and "module" not in line and "package" not in line:
        return None
    for cause, pattern in _PATTERNS:
        if found := pattern.match(line):
            error = (
                f"{line[found.start('error') : found.start('name')]}<{cause}>{line[found.end('name') : found.end()]}"
            )
            return Missing(cause, found["name"], error)
    return None


def can_be_named(missing: Missing, failure: Failure) -> bool:
    """Output can hold anyone's text, so a program is named only if it is well known or the call ran it."""
    if not is_software_name(missing.name, failure.personal):
        return False
    return missing.cause == "module" or missing.name in PROGRAMS or _runs(failure.judged.commands, missing.name)


def installs_after(missing: Missing, failure: Failure) -> tuple[tuple[Fix, ...], bool]:
    """The installs that were seen to work or to fail, and whether the session got past the error in any way."""
    failed = culprit(failure.judged.commands, failure.line)
    clues = (
        "install",
        " add ",
        "npm ci",
        missing.name,
        failed.program.rstrip("23") if failed else missing.name,
    )
    pending: list[Command] = []
    in_vain: list[Command] = []
    built = True
    for later in failure.sequel():
        if later.command is None and _imports(later, missing) and _got_past(later, missing):
            return _fixes(missing, failure, pending, later), True
        if not any(map((later.command or "").__contains__, clues)):
            continue
        for command in later.commands:
            if _is_install(command):
                result = later.call.result or ""
                (in_vain if _INSTALL_FAILED.search(result) else pending).append(command)
                built &= not (missing.name in command.arguments and _BUILD_FAILED.search(result))
            elif _uses(command, missing, failed):
                if _got_past(later, missing):
                    # A package that had to be coaxed into building did not work as the advice would give it.
                    fixes = _fixes(missing, failure, pending, later)
                    return with_attempts((fix for fix in fixes if built and not _undone(fix, failure)), fixes), True
                if later.verdict == "failed" and _recurs(later, missing):
                    in_vain, pending = in_vain + pending, []
    # An install that nothing put to the test is neither a success nor a failure.
    return _fixes(missing, failure, in_vain, None), False


def _fixes(
    missing: Missing, failure: Failure, installs: Sequence[Command], proof: JudgedCall | None
) -> tuple[Fix, ...]:
    """One fix for each package that could have been the one. Other sessions settle which."""
    worked = proof is not None
    named = [command for command in installs if any(_resembles(name, missing.name) for name in _packages(command))]
    if not (named or (installs and worked)):
        return ()
    install = installs[-1] if not named or _origin(installs[-1]).endswith("+<url>") else named[-1]
    packages = _packages(install)
    packages = [missing.name] if missing.name in packages else packages
    packages = [name for name in packages if _resembles(name, missing.name)] or packages
    details = [
        ("installer", _installer(install)),
        *(("flag", flag) for flag in _SCOPE_FLAGS if flag in install.arguments),
    ]
    if proof and install.program in _SYSTEM_INSTALLERS and _refreshed(failure, install.program, proof):
        details.append(("refresh", f"{'sudo ' * ('sudo' in install.wrappers)}{install.program} update"))
    usable = [name for name in packages if name in _WHOLE_PROJECT or is_software_name(name, failure.personal)]
    if len(packages) > _MOST_PACKAGES or not usable:
        usable = ["<package>"]
    if head(install)[-2].startswith("pip"):
        usable = [name.lower() for name in usable]
    if origin := _origin(install):
        usable = [f"{name} {origin}" for name in usable] if origin.startswith("-") else [origin]
    return tuple(Fix("install", name, worked, tuple(details) if worked else ()) for name in dict.fromkeys(usable))


def _refreshed(failure: Failure, installer: str, proof: JudgedCall) -> bool:
    """Whether the session had fetched the package lists, before the error or after it. A new one will have to."""
    earlier = takewhile(lambda call: call is not proof, failure.session)
    return any(f"{installer} update" in (call.command or "") for call in (*earlier, proof))


def _undone(install: Fix, failure: Failure) -> bool:
    """A package that the session soon uninstalled was the wrong one, though the error went away."""
    later = (call for call in failure.sequel() if "uninstall" in (call.command or ""))
    return any("uninstall" in head(each) and install.what in each.arguments for call in later for each in call.commands)


def generalised(fixes: Sequence[Fix]) -> tuple[Fix, ...]:
    """The install without its package. A fix for one program or module says nothing of the rest."""
    installs = (fix for fix in fixes if fix.how == "install" and fix.what not in _WHOLE_PROJECT)
    return tuple(Fix("install", "<package>", fix.worked, fix.details) for fix in installs)[:1]


def _is_install(command: Command) -> bool:
    return command.program in _INSTALLERS and head(command)[-1] in ("install", "add", "ci")


def _installer(command: Command) -> str:
    module = command.prefix[-2:] if command.prefix[-1:] == ("-m",) and command.prefix[-2] in PROGRAMS else ()
    sudo = ["sudo"] if "sudo" in command.wrappers else []
    return " ".join([*sudo, *module, *head(command), *(["-y"] if command.program in _ASKS_FIRST else [])])


def _origin(command: Command) -> str:
    """Where it installs from, if not the usual index. The same name may be a stranger's package there."""
    for word in command.arguments:
        if (flag := word.partition("=")[0]) in _INDEX_FLAGS:
            return f"{flag} <url>"
    urls = [word for word in command.arguments if "://" in word]
    return "" if not urls else "git+<url>" if urls[0].startswith("git+") else "<url>"


def _packages(command: Command) -> list[str]:
    """What it installs, without versions."""
    arguments = command.arguments
    valued = {arguments[at + 1] for at, word in enumerate(arguments[:-1]) if word in _VALUED_FLAGS}
    names = [name[0] for word in operands(command) if word not in valued and (name := _REQUIREMENT.match(word))]
    project = "-e ." if "-e" in arguments else "-r <file>" if "-r" in arguments else ""
    return [*names, project] if project or not names else names


def _resembles(package: str, name: str) -> bool:
    package, name = (word.lower().replace("_", "-") for word in (package, name.partition(".")[0]))
    return package == name or (min(len(package), len(name)) > 2 and (name in package or package in name))


def _runs(commands: Sequence[Command], program: str) -> bool:
    return any(program == command.path or program in command.wrappers for command in commands)


def _imports(later: JudgedCall, missing: Missing) -> bool:
    """For a tool that runs code without a shell."""
    texts = (value for value in later.call.arguments.values() if isinstance(value, str))
    return later.tool_class == "code" and any(missing.name in text for text in texts)


def _uses(command: Command, missing: Missing, failed: Command | None) -> bool:
    if hides_errors(command):
        return False
    if missing.cause == "program":
        # A project's script may be what runs the program.
        reruns = failed is not None and failed.program in _INSTALLERS and command.words == failed.words
        return reruns or _runs((command,), missing.name)
    if failed is None or not is_working(command) or command.program.rstrip("23") != failed.program.rstrip("23"):
        return False
    same_script = operands(command)[:1] == operands(failed)[:1] and command.heredoc == failed.heredoc
    return same_script or any(missing.name in text for text in (*command.arguments, command.heredoc or ""))


def _got_past(later: JudgedCall, missing: Missing) -> bool:
    """The next error, such as the next missing module, shows as well as a success that this one is gone."""
    if _recurs(later, missing):
        return False
    return later.verdict == "ok" or (later.verdict == "failed" and reached_the_code(later.call.result or ""))


def _recurs(later: JudgedCall, missing: Missing) -> bool:
    result = f"{later.call.result}\n"
    return missing.specific_error in result or f"No module named {missing.name}\n" in result
