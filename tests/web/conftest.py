import pytest

from tests.web.site import TOKENS, serving
from warmstart_worker.web import backend


@pytest.fixture(autouse=True)
def patient_backend(monkeypatch, private_environment):
    """A busy test machine must not be mistaken for a stalled server, nor a session held out by chance."""
    monkeypatch.setattr(backend, "_CLIENT_SECONDS", 30)
    monkeypatch.setattr(backend, "_PING_SECONDS", 30)
    monkeypatch.setenv("WARMSTART_HOLDOUT", "0")


@pytest.fixture
def site(server):
    """With no tokens."""
    with serving(server.url) as client:
        yield client


@pytest.fixture
def locked_site(server):
    with serving(server.url, TOKENS) as client:
        yield client
