import pytest

from tests.deploy.deployment import Deployment


@pytest.fixture
def deployment(tmp_path):
    with Deployment(tmp_path / "deployment") as running:
        yield running
