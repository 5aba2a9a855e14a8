from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from deploy.checks.image import Image, build
from deploy.checks.rehearsal import Rehearsal


@pytest.fixture(scope="session")
def image(tmp_path_factory: pytest.TempPathFactory) -> Image:
    return build(tmp_path_factory.mktemp("image"))


@pytest.fixture
def rehearsal(tmp_path: Path, image: Image) -> Iterator[Rehearsal]:
    with closing(Rehearsal(tmp_path, image)) as rehearsing:
        yield rehearsing
