"""The `hook` and `connect` commands."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from warmstart.hosts.quiet_calls import is_quiet

if TYPE_CHECKING:
    from argparse import ArgumentParser

HOOK_HOSTS = ("claude-code", "codex", "gemini-cli", "opencode")
_CHUNK_BYTES = 1 << 20


def main(argv: Sequence[str]) -> int:
    """Runs `hook ...` or `connect ...`, and returns the exit code."""
    if argv and argv[0] == "hook":
        _hook(argv)
        return 0
    from warmstart.hosts.connect import ConnectError, connect

    try:
        print(connect(_parser().parse_args(argv)))
    except ConnectError as error:
        print(f"warmstart: {error}", file=sys.stderr)
        return 1
    return 0


def _hook(argv: Sequence[str]) -> None:
    """Never fails: hosts take exit code 2, which is argparse's too, as an order to block the prompt."""
    try:
        host, url, namespace = _hook_options(argv)
        if sys.stdin.isatty():
            raise ValueError("it reads a host's event from standard input; set it up with `warmstart connect HOST`")
        if is_quiet(event := _read_event(sys.stdin.fileno())):
            return
        _import_msgspec_alone()
        from warmstart.hosts.hook import answer

        if reply := answer(event, host, url, namespace):
            # Unbuffered, so that a closed pipe is met here and not while Python exits.
            os.write(sys.stdout.fileno(), reply)
    except SystemExit:  # argparse has said why, or given its help
        sys.stdout.flush()
    except BaseException as error:  # noqa: BLE001
        with suppress(OSError, ValueError):
            print(f"warmstart hook: {type(error).__name__}: {error}", file=sys.stderr)


def _read_event(descriptor: int) -> object:
    """It does not wait for the end: a host may leave the pipe open."""
    received = bytearray()
    while chunk := os.read(descriptor, _CHUNK_BYTES):
        received += chunk
        if chunk.rstrip().endswith(b"}"):
            with suppress(ValueError):  # a brace within the event, which goes on
                return json.loads(received.decode("utf-8-sig", "replace"), strict=False)
    raise ValueError("the event is invalid JSON, or not an object")


def _import_msgspec_alone() -> None:
    """It loads `typing_extensions` where that is installed, which no type of ours needs: a tenth of a hook's time."""
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            import msgspec  # noqa: F401
        finally:
            del sys.modules["typing_extensions"]


def _hook_options(argv: Sequence[str]) -> tuple[str | None, str | None, str | None]:
    match argv:  # the commands that `connect` writes need not wait for argparse
        case [_, host] if host in HOOK_HOSTS:
            return host, None, None
        case [_, host, "--namespace", namespace] if host in HOOK_HOSTS:
            return host, None, namespace
    options = _parser().parse_args(argv)
    return options.host, options.url, options.namespace


def _parser() -> "ArgumentParser":
    from argparse import ArgumentParser

    parser = ArgumentParser(prog="warmstart")
    commands = parser.add_subparsers(required=True)
    hook = commands.add_parser(
        "hook", description="Handles one hook event of an agent host, read from standard input.", allow_abbrev=False
    )
    hook.add_argument("host", nargs="?", choices=HOOK_HOSTS, help="default: recognised from the event")
    hook.add_argument("--url", help="the server, unless `connect` saved one")
    connect = commands.add_parser(
        "connect", description="Adds warmstart's hooks to an agent host's settings.", allow_abbrev=False
    )
    connect.add_argument("host", choices=(*HOOK_HOSTS, "hermes"))
    connect.add_argument(
        "--scope",
        choices=("user", "project", "shared"),
        default="user",
        help="all your projects (default), only this one, or this one in settings that can be committed",
    )
    connect.add_argument(
        "--url", help="Redis or `warmstart serve`; default: WARMSTART_URL, else that of `warmstart up`"
    )
    connect.add_argument(
        "--token-file",
        help="holds the token for an HTTP URL; `-` is standard input; default: WARMSTART_TOKEN, else ask",
    )
    connect.add_argument("--dry-run", action="store_true", help="show the change without making it")
    connect.add_argument("--undo", action="store_true", help="remove the hooks, and the saved server and token")
    for command in (hook, connect):
        command.add_argument("--namespace", "-n", help="default: WARMSTART_NAMESPACE, else one for each project")
    return parser
