import os

import pytest


@pytest.fixture(autouse=True)
def private_environment(tmp_path, monkeypatch):
    """No test sees the developer's own server, spool or settings."""
    for name in [name for name in os.environ if name.startswith("WARMSTART_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WARMSTART_HOME", str(tmp_path / "warmstart-home"))


@pytest.fixture
def server(tmp_path):
    """A real server of the test's own."""
    from tests.servers import RedisServer

    with RedisServer(tmp_path / "redis") as running:
        yield running


@pytest.fixture
def space(server):
    """The namespace `default` on that server."""
    from tests.pipeline.harness import namespace_on

    return namespace_on(server)


@pytest.fixture
def client(server):
    """Its deadline is long, so that a busy test machine is not mistaken for a stalled server."""
    from warmstart import Client

    with Client(server.url, deadline=30, holdout=0) as connected:
        yield connected
