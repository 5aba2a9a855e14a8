"""Runs what the docs tell a user to paste."""

import os
import re
import subprocess
import sys
from pathlib import Path


def shell_block(page):
    text = (Path(__file__).parents[2] / "docs" / "hosts" / f"{page}.md").read_text()
    return re.search(r"```sh\n(.*?)```", text, re.DOTALL)[1]


def run_with_worker_extra(page, **variables):
    """The output of a page's first shell block, with the `warmstart` of the environment that runs the tests."""
    environment = os.environ | variables | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.check_output(["sh", "-ec", shell_block(page)], env=environment, text=True)
