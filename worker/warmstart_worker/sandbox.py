"""A server and a home folder for commands that keep nothing and must touch nothing of the user's."""

import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from warmstart import Client
from warmstart.transport.address import resolve_address
from warmstart_worker.index.connection import connect
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.servers import throwaway_server

# No agent is waiting, and on a busy machine a spooled event or an empty briefing would falsify the results.
PATIENT_DEADLINE = 120.0


class Sandbox(NamedTuple):
    """An empty namespace, a client of it that holds nothing out, and a folder for scratch files."""

    url: str
    folder: Path
    space: Namespace
    client: Client


@contextmanager
def sandbox(namespace: str) -> Iterator[Sandbox]:
    """For the main thread only. It hides the user's WARMSTART_ variables from the whole process meanwhile."""
    with (
        _unwinding_on_signals(),
        tempfile.TemporaryDirectory(prefix="warmstart-") as folder,
        _own_environment(folder),
        throwaway_server() as url,
        connect(resolve_address(url)) as server,
        Client(url, namespace, deadline=PATIENT_DEADLINE, holdout=0) as client,
    ):
        space = Namespace(server, namespace)
        space.open()
        yield Sandbox(url, Path(folder), space, client)


@contextmanager
def _own_environment(home: str) -> Iterator[None]:
    theirs = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("WARMSTART_")}
    ours = {"WARMSTART_HOME": home, "WARMSTART_LOG_LEVEL": theirs.get("WARMSTART_LOG_LEVEL", "warning")}
    os.environ.update(ours)
    try:
        yield
    finally:
        for name in ours:
            del os.environ[name]
        os.environ.update(theirs)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """By default these signals end the process at once, which would leave the server running."""
    before = {
        number: signal.signal(number, lambda received, _: sys.exit(128 + received))
        for number in (signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) == signal.SIG_DFL
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
