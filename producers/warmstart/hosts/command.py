"""The `hook` and `connect` commands."""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

HOOK_HOSTS = ("claude-code", "codex")


def main(argv: Sequence[str]) -> int:
    """Runs `hook ...` or `connect ...`, and returns the exit code."""
    if argv and argv[0] == "hook":
        _hook(argv)
        return 0
    from warmstart.hosts.connect import ConnectError, connect

    options = _parser().parse_args(argv)
    try:
        print(connect(options.host, options.scope, options.url, options.namespace, options.undo, options.dry_run))
    except ConnectError as error:
        print(f"warmstart: {error}", file=sys.stderr)
        return 1
    return 0


def _hook(argv: Sequence[str]) -> None:
    """Never fails: hosts take exit code 2, which is argparse's too, as an order to block the prompt."""
    try:
        options = _parser().parse_args(argv)
        if sys.stdin.isatty():
            raise ValueError("it reads a host's event from standard input; set it up with `warmstart connect HOST`")
        from warmstart.hosts.hook import answer

        url = options.url_file.read_text().strip() if options.url_file else options.url
        if reply := answer(sys.stdin.buffer.read(), options.host, url, options.namespace):
            # Unbuffered, so that a closed pipe is met here and not while Python exits.
            os.write(sys.stdout.fileno(), reply)
    except SystemExit:  # argparse has said why
        pass
    except BaseException as error:  # noqa: BLE001
        with suppress(OSError, ValueError):
            print(f"warmstart hook: {type(error).__name__}: {error}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="warmstart")
    commands = parser.add_subparsers(required=True)
    hook = commands.add_parser("hook", description="Handles one hook event of an agent host, read from standard input.")
    hook.add_argument("host", nargs="?", choices=HOOK_HOSTS, help="default: recognised from the event")
    hook.add_argument("--url-file", type=Path, help="a file that holds the server's URL")
    connect = commands.add_parser("connect", description="Adds warmstart's hooks to an agent host's settings.")
    connect.add_argument("host", choices=(*HOOK_HOSTS, "hermes"))
    connect.add_argument(
        "--scope", choices=("user", "project"), default="user", help="all your projects (default), or only this one"
    )
    connect.add_argument("--dry-run", action="store_true", help="show the change without making it")
    connect.add_argument("--undo", action="store_true", help="remove the hooks")
    for command in (hook, connect):
        command.add_argument("--url", help="default: WARMSTART_URL, else the server of `warmstart up`")
        command.add_argument("--namespace", "-n", help="default: WARMSTART_NAMESPACE, else one for each project folder")
    return parser
