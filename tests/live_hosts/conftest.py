import pytest

from tests.hosts.namespace import Namespace
from tests.live_hosts.hosts import ENVIRONMENTS, KINDS, Host
from tests.live_hosts.scripted_model import ScriptedModel


def pytest_collection_modifyitems(items):
    """Marks each test with its host, which is how `run` selects them."""
    for item in items:
        if case := getattr(item, "callspec", None) and item.callspec.params.get("host"):
            item.extra_keyword_matches.add(f"host:{case.partition('/')[0]}:")


@pytest.fixture
def url(server):
    return server.url


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def host(request, tmp_path, model, url):
    """Parametrised as `name/mode`."""
    name, _, mode = request.param.partition("/")
    assert (ENVIRONMENTS / name).is_dir(), f"there is no environment for {name}: use tests/live_hosts/run {name}"
    return KINDS.get(name, Host)(name, mode or "async", tmp_path, model, url)


@pytest.fixture
def namespace(host, url):
    return Namespace(url, host.namespace)
