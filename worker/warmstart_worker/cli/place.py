"""The way from --url and --namespace to a server and a namespace."""

import os
from contextlib import closing, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from redis import RedisError

from warmstart.hosts.namespace_change import carry_over_once
from warmstart.hosts.projects import named_namespace, project_namespace
from warmstart.hosts.servers import is_local
from warmstart.transport.address import Address, redis_address, resolve_address
from warmstart.transport.connection import Deadline, UnavailableError
from warmstart.transport.open_channel import open_channel
from warmstart_schemas.keys import DEFAULT_NAMESPACE, Keys
from warmstart_worker.cli.output import note
from warmstart_worker.errors import RefusedError, refusing_bad_values
from warmstart_worker.index.connection import Redis, connect
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.operations.diagnosis import refuse_unusable
from warmstart_worker.pipeline.catch_up import catch_up, has_workers
from warmstart_worker.pipeline.rebuild import upgrade
from warmstart_worker.pipeline.rescore import rescore_in_passing
from warmstart_worker.pipeline.spools import drain_spools
from warmstart_worker.servers import ensure_embedded
from warmstart_worker.wording import command_in

_DRAIN_SECONDS, _ASKING_SECONDS = 60, 5


class Place(NamedTuple):
    """The two options as they were given."""

    url: str | None
    namespace: str | None

    def name(self) -> str | None:
        """The namespace that the user chose, else that of the project in this folder, if it has one."""
        if (chosen := given_namespace(self.namespace)) and self.namespace != ".":
            return chosen
        if not (own := given_namespace(".")):
            return None
        with refusing_bad_values():
            if resolve_address(self.url).embedded:
                reach_server(self.url)
        if news := carry_over_once(str(Path.cwd()), own, self.url):
            note(news)
        if not chosen and (named_namespace(Path.cwd()) or _is_in_use(self.url, own)):
            note(f"Using this project's namespace, {own}.")
            return own
        return chosen

    def open(self) -> Namespace:
        given_namespace(self.namespace)  # a wrong name is refused before a server is started for it
        space = Namespace(open_server(self.url), self.name() or DEFAULT_NAMESPACE)
        if space.is_outdated():
            note(f"Upgrading namespace {space.name}, which an earlier release wrote. Agents are served meanwhile.")
            upgrade(space)
        return space

    def open_existing(self) -> Namespace:
        """For a command that would otherwise create a mistyped namespace, and report success."""
        check_exists(space := self.open())
        return space

    def open_for_reading(self) -> Namespace:
        """On a server of this machine's with no workers running, the backlog is worked off first."""
        space = self.open()
        if (
            is_local(self.url or "")
            and not has_workers(space)
            and (space.events.oldest_unfinished() or space.is_stale())
        ):
            catch_up(space)
        rescore_in_passing(space)
        return space


def address_of(url: str | None) -> Address:
    with refusing_bad_values():
        return redis_address(url)


def given_namespace(namespace: str | None) -> str | None:
    """The namespace that the user chose, if any."""
    name = namespace or os.environ.get("WARMSTART_NAMESPACE") or None
    with refusing_bad_values():
        return project_namespace(Path.cwd()) if name == "." else name and Keys(name).namespace


def _is_in_use(url: str | None, name: str) -> bool:
    if not (address := resolve_address(url)).is_http:
        with suppress(RedisError), closing(connect(address)) as server:
            return Namespace(server, name).exists()
    # An agent's rights show only the view.
    with suppress(UnavailableError), closing(open_channel(address, name)) as channel:
        return channel.views(None, (None, None), Deadline(_ASKING_SECONDS)).shared.tag is not None
    return False


def reach_server(url: str | None) -> Redis:
    """Connects, starting the embedded server if need be."""
    address = address_of(url)
    if address.embedded and ensure_embedded():
        note("Started the embedded server. It stays up for your agents; `warmstart down` stops it.")
    return connect(address)


def open_server(url: str | None) -> Redis:
    """A server that warmstart can run on, holding whatever this machine had spooled for it."""
    server = reach_server(url)
    refuse_unusable(server)
    drain_spools(address_of(url), _DRAIN_SECONDS)
    return server


def check_exists(space: Namespace, *, only_warn: bool = False) -> None:
    """Refuses a namespace that the server lacks. A reader that may await its first event is only warned."""
    if space.exists():
        return
    names = WholeServer(space.server).namespaces()
    if space.name == DEFAULT_NAMESPACE and not names:  # a new server, on which there is nothing to mistake it for
        return
    close = get_close_matches(space.name, names, 1)
    advice = f"Did you mean `--namespace {close[0]}`?" if close else "`warmstart namespaces` lists those that it has."
    message = f"The server has no namespace {space.name}. {advice}"
    if not only_warn:
        raise RefusedError(message)
    note(message, "yellow")


def nothing_learnt(space: Namespace, what: str) -> str:
    """Says so, and points at the likeliest reason."""
    if space.events.oldest_unfinished() and not has_workers(space):
        return f"Namespace {space.name} has events that no worker has read. `warmstart doctor` says what to start."
    if space.server.exists(space.keys.index.sessions):
        return f"Namespace {space.name} has no {what} yet."
    others = [name for name in WholeServer(space.server).namespaces() if name != space.name]
    elsewhere = f" Other namespaces (--namespace): {', '.join(others[:20])}." if others else ""
    return f"Namespace {space.name} has no sessions yet. Try {command_in(space.name, 'learn PATH')}.{elsewhere}"
