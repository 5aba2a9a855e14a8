"""Agents that reach `warmstart serve` through a proxy that allows 1 MB, and that comes and goes."""

import os
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from benchmarks.chaos.rig import Rig
from tests.limited_proxy import limited_proxy
from tests.web.site import ADMIN_TOKEN, TOKENS, serving
from warmstart.transport.address import resolve_address
from warmstart.transport.spool import Spool, client_folder
from warmstart_worker.index.status import read_status

_TURNS = 30


def size_limit(rig: Rig, size: int) -> str:
    """Sessions of 1.3 MB come among ordinary ones, and some wait in the spool through an outage."""
    proxy, direct = _behind_a_proxy(rig), rig.server
    rig.server = SimpleNamespace(url=proxy.url)
    rig.produce(2 * size, pause=0.1, large_calls=100, turns=False)
    rig.produce(10 * size, pause=0.02)
    rig.wait_for(lambda: proxy.refused, "a request to be too large")
    _outage(proxy, 1)
    rig.drain()
    rig.server = direct
    spool = Spool(client_folder(resolve_address(proxy.url)) / "default")
    assert not spool.set_aside_in_all(), "events were set aside"
    return f"{proxy.refused} requests refused, nothing set aside; {rig.check_index()}"


def typescript_client(rig: Rig, size: int) -> str:
    """The proxy goes away, and Redis is killed, while the TypeScript client settles after every turn."""
    proxy, sessions = _behind_a_proxy(rig), 3 * size
    command = ["node", Path(__file__).with_name("agent.mjs"), proxy.url, str(sessions), str(_TURNS)]
    agent = subprocess.Popen(command, stderr=rig.cleanup.enter_context((rig.folder / "agent.log").open("wb")))
    rig.cleanup.callback(agent.kill)
    rig.wait_for(lambda: read_status(rig.space).sessions or agent.poll(), "the first session")
    _outage(proxy, rig.chance.uniform(1, 3))
    time.sleep(rig.chance.uniform(5, 7))  # the client leaves a server alone for five seconds
    rig.server.kill()
    rig.server.start()
    rig.wait_for(lambda: agent.poll() is not None, "the agent to end")
    assert agent.returncode == 0, "the agent failed, or its flush did"
    rig.drain()
    status, calls = read_status(rig.space), sessions * _TURNS
    found = status.sessions, status.calls, status.failed_calls, status.dead
    assert found == (sessions, calls, calls // 5, 0), f"{found} sessions, calls, failed calls and dead letters"
    return f"{proxy.refused} requests refused; each of {calls} calls arrived once, in {sessions} sessions"


def _behind_a_proxy(rig: Rig) -> SimpleNamespace:
    for role in ("dispatch", "work"):
        rig.run(role)
    site = rig.cleanup.enter_context(serving(rig.server.url, TOKENS))
    # An admin's events are stored as they come, like those of the clean run.
    rig.cleanup.enter_context(mock.patch.dict(os.environ, WARMSTART_TOKEN=ADMIN_TOKEN))
    return rig.cleanup.enter_context(limited_proxy(site.base_url.port))


def _outage(proxy: SimpleNamespace, seconds: float) -> None:
    proxy.judge = lambda body: 502
    time.sleep(seconds)
    proxy.judge = lambda body: None
