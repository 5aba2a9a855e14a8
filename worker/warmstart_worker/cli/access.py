"""Commands that make tokens for `warmstart serve`, and print lines for the server's ACL file."""

import re
import secrets
from typing import Annotated

import typer

from warmstart_worker.cli.options import Json
from warmstart_worker.cli.output import counted, note, print_json, quote, say, table
from warmstart_worker.cli.place import Place, given_namespace
from warmstart_worker.errors import RefusedError
from warmstart_worker.operations import issued_tokens
from warmstart_worker.operations.acl import ADMIN_RULES, agent_rules, user_line, worker_rules

token_app = typer.Typer(help="Make and revoke tokens for `warmstart serve`, with no restart.")
acl_app = typer.Typer(help="Print least-privilege users for the server's ACL file.")

NewPassword = Annotated[
    bool, typer.Option("--new-password", help="Make a password: its hash goes in the line, and it goes to stderr.")
]


@token_app.command()
def create(
    place: Place,
    user: Annotated[str, typer.Option(help="Its holder is this user, and nobody else.", metavar="NAME")] = "",
    server: Annotated[str, typer.Option(help="Its holder is a server that names its users.", metavar="NAME")] = "",
) -> None:
    """Print a new token for one namespace. It is shown only now."""
    if bool(user := user.strip()) == bool(server := server.strip()):
        raise RefusedError("Give either --user or --server.")
    space = place.open()
    token = issued_tokens.issue(space.server, space.name, "user" if user else "trusted", user or server)
    quote(token.decode())
    token_id = issued_tokens.token_id(issued_tokens.token_hash(token))
    note(f"Made token {token_id} for {user or server} in namespace {space.name}.")


@token_app.command("list")
def list_tokens(place: Place, as_json: Json = False) -> None:
    """The namespace's tokens, apart from those in `WARMSTART_TOKENS_FILE`."""
    space, columns = place.open(), ("id", "kind", "name")
    rows = [
        (issued_tokens.token_id(hashed), "user" if grant.sender == "user" else "server", grant.holder)
        for hashed, grant in issued_tokens.issued(space.server, space.name).items()
    ]
    if as_json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        quote(table(columns, rows))


@token_app.command()
def revoke(
    place: Place,
    name: Annotated[str, typer.Argument(help="A user or a server, for all of its tokens; or one token's id.")],
) -> None:
    """Stop a token from working, from its next request on."""
    space = place.open()
    if not (count := issued_tokens.revoke(space.server, space.name, name.strip())):
        raise RefusedError(f"Namespace {space.name} has no such token. `warmstart token list` shows those that it has.")
    say(f"Revoked {counted(count, 'token')} in namespace {space.name}.")


@acl_app.command()
def agent(
    only: Annotated[str, typer.Argument(metavar="NAMESPACE", help="The only namespace that it may use.")],
    user: Annotated[str | None, typer.Option(help="The user's name. Default: agent-NAMESPACE.")] = None,
    new_password: NewPassword = False,
) -> None:
    """A user that publishes sessions to one namespace and fetches its briefings, and can read no transcript."""
    if not (name := only and given_namespace(only)):
        raise RefusedError("Give the name of a namespace.")
    _print_user(user or f"agent-{name}", agent_rules(name), new_password)


@acl_app.command()
def worker(
    user: Annotated[str, typer.Option(help="The user's name.")] = "worker", new_password: NewPassword = False
) -> None:
    """A user for `dispatch`, `work`, `clock`, `serve` and the operator's commands."""
    _print_user(user, worker_rules(), new_password)


@acl_app.command()
def admin(new_password: NewPassword = False) -> None:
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
