"""Plays sessions through the real client, with real `dispatch` and `work` processes on a real server."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from tests.pipeline.harness import drained, namespace_on, running
from tests.servers import RedisServer
from tests.sessions import chat, tool
from warmstart import Client
from warmstart_worker.operations.curation import add_note

PROMPT, TASK_TYPE = "Refund the damaged order and tell the customer", "orders"


@contextmanager
def stack() -> Iterator[RedisServer]:
    """A throwaway server with its processes, out of reach of the user's own settings and spool."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("WARMSTART_")}
        with (
            mock.patch.dict(os.environ, environment, clear=True, WARMSTART_HOME=str(Path(folder, "home"))),
            RedisServer(Path(folder, "redis")) as server,
            running(server),
        ):
            yield server


class Live:
    """One namespace of the real product. Its briefing is a note, which no outcome can retire as it would a template."""

    def __init__(self, server: RedisServer, namespace: str) -> None:
        # The deadline is long, so that a busy machine does not change the run.
        self.client = Client(server.url, namespace, deadline=30)
        self.space = namespace_on(server, namespace)
        self.options = ("--url", server.url, "--namespace", namespace)
        add_note(self.space, "Read the refund policy first.")

    def settle(self, session_id: str, succeeded: bool) -> None:
        messages = chat(tool("get_order"), tool("get_customer"), prompt=PROMPT)
        self.client.settle(session_id, messages, outcome="success" if succeeded else "failure", task_type=TASK_TYPE)

    def refresh(self) -> None:
        """Waiting for the workers keeps the view as fresh on a slow machine as on a fast one."""
        drained(self.space)
