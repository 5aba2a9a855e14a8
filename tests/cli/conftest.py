import json
import sys
from typing import NamedTuple

import pytest

from warmstart_worker.cli.app import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(server, monkeypatch, capfd):
    """Runs a command in this process, against the test's server."""
    monkeypatch.setenv("WARMSTART_URL", server.url)

    def command(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["warmstart", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code or 0, *capfd.readouterr())

    return command
