"""Names the person at this machine. The name decides whose examples a session gets, so no repository may choose it."""

from pathlib import Path

from warmstart.hosts.project_variables import account, own_variables
from warmstart.hosts.repositories import git_setting

_LOGIN_VARIABLES = ("LOGNAME", "USER", "USERNAME")
_GIT_VARIABLES = ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL")
_SYSTEM_CONFIG = Path("/etc/gitconfig")


def person(folder: str | Path | None) -> str | None:
    """WARMSTART_USER, else Git's `user.email` apart from the repository's own setting, else the login."""
    place = Path(folder or ".").absolute()
    variables = own_variables(place, ("WARMSTART_USER", *_GIT_VARIABLES, *_LOGIN_VARIABLES))
    if named := variables.get("WARMSTART_USER"):
        return named
    login, home = account()
    home = variables.get("HOME") or variables.get("USERPROFILE") or home
    files = [Path(variables.get("XDG_CONFIG_HOME") or f"{home}/.config", "git", "config"), Path(home, ".gitconfig")]
    files = [Path(only)] if (only := variables.get("GIT_CONFIG_GLOBAL")) else files
    email = git_setting("user.email", [_SYSTEM_CONFIG, *filter(Path.is_absolute, files)], place, Path(home))
    return email or next((variables[name] for name in _LOGIN_VARIABLES if name in variables), login)
