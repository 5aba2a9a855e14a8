"""Commands that print lines for the server's ACL file."""

import re
import secrets
from typing import Annotated

import typer

from warmstart_worker.cli.options import UnusedNamespace, UnusedUrl, given_namespace
from warmstart_worker.cli.output import note, quote
from warmstart_worker.errors import RefusedError
from warmstart_worker.operations.acl import ADMIN_RULES, agent_rules, user_line, worker_rules

acl_app = typer.Typer(help="Print least-privilege users for the server's ACL file.", no_args_is_help=True)

NewPassword = Annotated[
    bool, typer.Option("--new-password", help="Make a password: its hash goes in the line, and it goes to stderr.")
]


@acl_app.command()
def agent(
    namespace: Annotated[str, typer.Argument(help="The only namespace that it may use.")],
    user: Annotated[str | None, typer.Option(help="The user's name. Default: agent-NAMESPACE.")] = None,
    new_password: NewPassword = False,
    _url: UnusedUrl = None,
    _namespace: UnusedNamespace = None,
) -> None:
    """A user that publishes sessions to one namespace and fetches its briefings, and can read no transcript."""
    if not (name := namespace and given_namespace(namespace)):
        raise RefusedError("Give the name of a namespace.")
    _print_user(user or f"agent-{name}", agent_rules(name), new_password)


@acl_app.command()
def worker(
    user: Annotated[str, typer.Option(help="The user's name.")] = "worker",
    new_password: NewPassword = False,
    _url: UnusedUrl = None,
    _namespace: UnusedNamespace = None,
) -> None:
    """A user for `dispatch`, `work`, `clock`, `serve` and the operator's commands."""
    _print_user(user, worker_rules(), new_password)


@acl_app.command()
def admin(new_password: NewPassword = False, _url: UnusedUrl = None, _namespace: UnusedNamespace = None) -> None:
    """The server's `default` user, behind a password. An ACL file without it leaves the server open to anyone."""
    _print_user("default", ADMIN_RULES, new_password)


def _print_user(user: str, rules: str, new_password: bool) -> None:
    if not re.fullmatch(r"[\w.-]+", user, re.ASCII):  # it has to be one word of the line, and fit in a URL
        raise RefusedError("A user's name takes letters, digits, '_', '.' and '-'.")
    password = secrets.token_hex(24) if new_password else None
    quote(user_line(user, rules, password))
    if password:
        note(f"The password of {user}, shown only now: {password}", "")
    else:
        note("Nobody can log in as this user until it has a password; --new-password makes one.")
