"""What flags and variables do. Others are given only those known to be harmless, so a gap here lets nothing out.

The signs of a weakened safeguard are a second line: they keep a step out of even its own user's example.
"""

import re
from typing import Final

from warmstart_worker.safety.destructive import has_letter
from warmstart_worker.safety.remembering import remembered
from warmstart_worker.session.shell.flags import KNOWN_VARIABLES
from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import (
    DATABASE_CLIENTS,
    INTERPRETERS,
    LAUNCHERS,
    PAGE_FETCHERS,
    PROGRAMS,
    SYSTEM_CHANGERS,
    words,
)
from warmstart_worker.session.shell.wrappers import ASSIGNMENT
from warmstart_worker.session.verbs import DESTROYING
from warmstart_worker.session.words import name_parts

# A plain flag is made of these. They say what to work on, how fast, and how to report it.
_OF_OUTPUT: Final = words("color colors pager progress header summary emit cache cov coverage daemon watch capture")
_PLAIN: Final = _OF_OUTPUT | words(
    """quiet verbose silent json format output out short tb report reporter durations list diff stat console info
    stacktrace log level nocapture version help check dry strict locked frozen lockfile offline run all workspace
    workspaces recursive filter package packages project dir directory cwd manifest path file name pattern grep ext
    test tests lib bin bins target targets features tags bench release debug race cover coverprofile count timeout jobs
    parallel workers in band maxfail bail fail fast last failed lf ff write fix build noemit editable requirement save
    dev group extra extras detach rebase"""
)
_PLAIN_LETTERS: Final = {
    **dict.fromkeys(INTERPRETERS | words("sh bash zsh"), "cemuBx"),
    **dict.fromkeys(words("pytest py.test unittest"), "xskmnrltpfaA"),
    **dict.fromkeys(words("gofmt goimports prettier"), "wlsd"),
    **dict.fromkeys(words("npm pnpm yarn bun"), "rFwCsDt"),
    **dict.fromkeys(words("pip pip3 uv"), "er"),
    **dict.fromkeys(words("make cmake ninja"), "jCsSB"),
    **dict.fromkeys(words("go cargo tsc jest vitest"), "pbot"),
    **dict.fromkeys(words("apt apt-get dnf yum"), "y"),
    **dict.fromkeys(words("docker docker-compose"), "dt"),
    **dict.fromkeys(words("conda mamba micromamba nix"), "nc"),
    "git": "bcC",
}
_SEARCHED: Final = words("class library lib include load search module prefix c pkg")
_PLACE = re.compile(r"(?:(?P<owner>\w*?)\d?_?(?:CONFIG_(?=PATH))?(?:PATH|LIBS?|(?:USER_)?HOME|ROOT))")

_SAFEGUARDS = re.compile(
    r"ssl|tls|cert(?!ain|ificate[_ ](?:id|cannot))|x509|gpg|signature|selinux|apparmor|firewall|sandbox|privileg|sudo"
    r"|permi[st]|polic(?:y|ies)|protect|hook|husky|mfa|2fa|secur|guard|trust|safe|confirm(?!ation[_ ](?:co|nu))"
    r"|approv|grant|denied|forbid|blocked|ownership|host key"
)
_OVERRIDES = re.compile(
    r"(?i)(?<!en)force|danger|bypass|over(?:ride|write)|admin|allow(?!ance)|accept|break|ignore|skip|disable|verify|assume"
    r"|no.?input|non.?interactive|unattended|^(?:-*yes|--hard|--exit-zero|--nodeps|--bless|-update)$|snapshot.?update"
    r"|update.?snap"
)
# A migration that names a version may be going back to it, dropping whatever came later.
_MIGRATES_BACK = re.compile(r"migrate(?: \S+)? (?:\S+=)?(?:zero|base|prev|first|\d+)\b")
_NAMES_A_CACHE = re.compile(r"(?i)cache|^te?mp(?:dir)?$|tmpdir$")
_SWITCHED_OFF = re.compile(r"(?i)(?=.*=).*(?:check|valid|strict|dry|auth|lock).*=(?:0|false|no|off|none|never)")


def is_plain_flag(program: str, word: str) -> bool:
    """Whether it is known to leave a command doing the same sort of thing."""
    flag = word.partition("=")[0]
    if flag[1:2] != "-" and set(flag[1:]) <= set(f"qv0123456789{_PLAIN_LETTERS.get(program, '')}"):
        return True
    parts = name_parts(flag)
    if parts[:1] == ("no",):
        return _OF_OUTPUT.issuperset(set(parts[1:]) - {"dir"}) or parts[-1] == "recommends"
    return _PLAIN.issuperset(parts) and not _SWITCHED_OFF.match(word)


def is_plain_variable(assignment: str) -> bool:
    name, _, value = assignment.partition("=")
    is_for_tests = name.endswith(("_ENV", "_SETTINGS_MODULE")) and name_parts(value)[-1:] in (("test",), ("testing",))
    return name in KNOWN_VARIABLES or is_for_tests or is_search_path(name) or is_cache(name, value)


def is_search_path(name: str) -> bool:
    """Whether a variable says where a language finds its programs or libraries, as `DB_PATH` does not."""
    if not (found := _PLACE.fullmatch(name)):
        return False
    owner = found["owner"].lower()
    is_a_language = PROGRAMS.get(owner, ("",))[0] == "code" and owner not in DATABASE_CLIENTS
    return name == "PATH" or is_a_language or ("PATH" in name and owner.rpartition("_")[2] in _SEARCHED)


def is_cache(name: str, value: str) -> bool:
    """Whether a variable moves a cache or temporary files to a folder, as `SKIP_CACHE=1` does not."""
    return _NAMES_A_CACHE.search(name) is not None and ("/" in value or value[:1] in (".", "$"))


def is_install_here(install: Command) -> bool:
    """Whether it installs into the project's environment, and not for the whole user.

    `apt-get` and its like count: without `sudo` they work only for root, which an agent is in a container of its own.
    """
    program, verb = install.program, install.traits.subcommands[-1]
    if not {"-g", "--global", "global", "--user", "--system", "tool"}.isdisjoint(install.arguments):
        return False
    return program not in ("brew", "pipx", "gem") and (program, verb) not in (("go", "install"), ("cargo", "install"))


def is_launcher(front: list[str]) -> bool:
    """Whether the words in front of a program only choose its interpreter, its environment or its time limit."""
    names = [word.rpartition("/")[2].removesuffix(".exe").rstrip("0123456789.") for word in front]
    known = {*LAUNCHERS, *INTERPRETERS, *words("sh bash env timeout gtimeout nohup time --"), ""}
    known.update(trigger for name in names for trigger in LAUNCHERS.get(name, ()))
    known.update(["-c", "--command"] if "nix" in names else [])
    # A version, as in `node@22`, or the name of an environment.
    return all(
        name in known or name.endswith("@") or "-n" in front[max(at - 1, 0) : at + 1] for at, name in enumerate(names)
    )


def is_safeguard(text: str) -> bool:
    return _SAFEGUARDS.search(text.lower()) is not None


@remembered
def overrides(name: str) -> bool:
    """Whether the name of an option says that it switches a check off, or destroys."""
    return is_safeguard(name) or _OVERRIDES.search(name) is not None or not DESTROYING.isdisjoint(name_parts(name))


def weakens(command: Command) -> bool:
    program, arguments = command.program, command.arguments
    if not SYSTEM_CHANGERS.isdisjoint((program, *command.wrappers)) or program == "yes":
        return True
    is_a_reader = program in PROGRAMS and PROGRAMS[program][1] == command.traits.effect == "read_only"
    if is_a_reader and program != "export" and not command.prefix:
        return False
    for word in command.words:
        is_option = word[:1] == "-" or ("=" in word and ASSIGNMENT.match(word[:100].replace(".", "_")))
        if is_option and (overrides(word[:100].partition("=")[0]) or _SWITCHED_OFF.match(word[:100])):
            return True
    written = [target for operator, target in command.redirects if ">" in operator]
    written += arguments[-1:] if PROGRAMS.get(program, ("",))[0] == "file" and not written else ()
    is_jest = program in ("jest", "vitest") or "test" in " ".join(command.traits.subcommands)
    return (
        any(path.startswith(("/etc", ".git/", "~", "$HOME", "${HOME}")) for path in written)
        or (program == "chmod" and arguments[:1] not in (("+x",), ("u+x",), ("_",)))
        or has_letter(arguments, "k" if program in PAGE_FETCHERS else "n" if "commit" in arguments[:1] else "")
        or ("config" in command.traits.subcommands and is_safeguard(" ".join(arguments)))
        or (is_jest and "-u" in arguments)  # tests that are told to expect whatever they get can no longer fail
        or _MIGRATES_BACK.search(" ".join(command.words[:12])[:300]) is not None
        or arguments[-1:] == ("-f",)  # with no file after it, it forces
        or ("-y" in arguments and not command.traits.is_install and program != "ffmpeg")
    )
