"""Adds the hook command to a host's settings, and takes it out again."""

import difflib
import getpass
import json
import os
import shlex
import sys
from argparse import Namespace as Options
from importlib.resources import files
from pathlib import Path

from warmstart.files import check_inside
from warmstart.home import home
from warmstart.hosts.hook_settings import HOSTS, hooks_running, with_hooks
from warmstart.hosts.host_folders import host_folder
from warmstart.hosts.projects import chosen_namespace
from warmstart.hosts.repositories import checkout_root
from warmstart.hosts.servers import ChosenServer, ChosenServerFile, is_local, saved_choice
from warmstart.hosts.settings_file import SettingsFile, text_of, write_text
from warmstart.transport.address import resolve_address
from warmstart_schemas.hashing import stable_hash
from warmstart_schemas.keys import Keys

_PLUGIN_HEADING = "// Written by `warmstart connect opencode`"
_PLUGIN_COMMAND = '["warmstart", "hook", "opencode"]'


class ConnectError(Exception):
    """Nothing was changed, for the reason in the message."""


def connect(options: Options) -> str:
    """Makes the change, unless it is a dry run, and returns what to tell the user."""
    if options.host == "hermes":
        return _hermes_steps(options)
    path, project = _settings_path(options), None if options.scope == "user" else Path.cwd()
    try:
        if project:
            check_inside(path, checkout_root(project) or project)
        namespace = None if options.undo else Keys(chosen_namespace(options.namespace, ".") or "").namespace
        choice = None if options.undo else _choice(options)
    except (ValueError, OSError) as error:
        raise ConnectError(str(error)) from None
    try:
        before, after = _edit_settings(options, path) if HOSTS[options.host].events else _edit_plugin(options, path)
        if options.dry_run:
            lines = difflib.unified_diff(before.splitlines(), after.splitlines(), str(path), str(path), lineterm="")
            return "\n".join([*lines, "Dry run: nothing was changed."])
        if after != before:
            write_text(path, after) if after else path.unlink()
        if choice:
            ChosenServerFile(options.host, project).write(choice)
        elif options.undo:
            ChosenServerFile(options.host, project).remove()
        # Where 0.1.0 kept a URL with a password, for the command that has just been replaced.
        (home() / "urls" / stable_hash(os.path.realpath(path), 16)).unlink(missing_ok=True)
    except (ValueError, RecursionError) as error:
        raise ConnectError(f"cannot understand {path} ({error}). It was left as it is; mend it and retry.") from None
    except OSError as error:
        raise ConnectError(f"cannot update {error.filename or path}: {error.strerror}") from None
    if options.undo:
        return f"Removed warmstart's hooks from {path}." if after != before else f"{path} has no warmstart hooks."
    done = f"Added warmstart's hooks to {path}." if after != before else f"{path} already has the hooks."
    return "\n".join([done, *_advice(options, namespace, saved_choice(options.host, project))])


def _advice(options: Options, namespace: str | None, server: ChosenServer | None) -> list[str]:
    lines = [HOSTS[options.host].next_step]
    if options.scope == "shared":
        lines.append("The file can be committed. It works for whoever has `warmstart` on PATH, with their own server.")
    if not chosen_namespace(options.namespace, None):
        lines.append(f"Each project has its own namespace. This one's is {namespace}.")
    if server:
        token = ", with the token that is kept" if server.token else ", as kept"
        lines.append(f"Sessions go to {server!r}{token} in {home()} for you alone.")
    elif not os.environ.get("WARMSTART_URL"):
        lines.append("Keep `warmstart up` running, so that sessions are learnt from and briefed.")
    return lines


def _choice(options: Options) -> ChosenServer | None:
    """The server to save, if any. A hook takes one on this machine from WARMSTART_URL as it finds it."""
    url = options.url or os.environ.get("WARMSTART_URL", "").strip()
    token = _read_token(options.token_file) if options.token_file else None
    address = resolve_address(url, token)
    if not options.url and not address.token and is_local(url):
        return None
    if address.is_http and not address.token and not options.dry_run and sys.stdin.isatty():
        address = resolve_address(url, getpass.getpass(f"Token for {address!r} (Enter for none): "))
    return ChosenServer(url, address.token)


def _read_token(file: str) -> str:
    try:
        token = (sys.stdin.readline() if file == "-" else Path(file).read_text("utf-8-sig")).strip()
    except (OSError, ValueError):
        # The name is not quoted, in case it is the token itself.
        raise ValueError("--token-file must name a text file that can be read") from None
    if not token:
        raise ValueError("--token-file holds no token")
    return token


def _settings_path(options: Options) -> Path:
    host = HOSTS[options.host]
    if options.scope == "user":
        return host_folder(options.host) / host.file
    name = host.uncommitted_file if options.scope == "project" else None
    return (checkout_root(Path.cwd()) or Path.cwd()) / host.folder / (name or host.file)


def _command(options: Options) -> list[str]:
    # -P keeps the project's own files, where the host runs this, from being imported in place of ours.
    python = [Path(sys.executable).as_posix(), "-P", "-m", "warmstart.hosts"]
    named = ["--namespace", options.namespace] if options.namespace else []
    return [*(["warmstart"] if options.scope == "shared" else python), "hook", options.host, *named]


def _edit_settings(options: Options, path: Path) -> tuple[str, str]:
    """The file's text, before and after."""
    command = shlex.join(_command(options))
    if options.scope == "shared":  # not everyone who clones the project has warmstart
        command = f"if command -v warmstart >/dev/null; then {command}; fi"
    file = SettingsFile(path)
    values = with_hooks(file.values, {} if options.undo else hooks_running(command, HOSTS[options.host]))
    return file.text, file.text if values == file.values else file.rendered(values)


def _edit_plugin(options: Options, path: Path) -> tuple[str, str]:
    if (before := text_of(path)) and _PLUGIN_HEADING not in before:
        raise ValueError("warmstart did not write it")
    plugin = files("warmstart.hosts").joinpath("opencode_plugin.js").read_text("utf-8")
    return before, "" if options.undo else plugin.replace(_PLUGIN_COMMAND, json.dumps(_command(options)))


def _hermes_steps(options: Options) -> str:
    """Hermes keeps its settings in commented YAML, which is safest left to its own command."""
    said = "Nothing was changed: Hermes edits its own settings."
    if options.undo:
        return f"{said} Run:\n  hermes plugins disable warmstart"
    return (
        f"{said} Install warmstart in its Python environment, and run:\n"
        "  hermes plugins enable warmstart --no-allow-tool-override\n"
        f"Put any WARMSTART_URL, WARMSTART_TOKEN and WARMSTART_NAMESPACE in {host_folder('hermes') / '.env'}."
    )
