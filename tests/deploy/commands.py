"""Runs `warmstart` command lines in forks of one process, since importing takes longer than most commands do."""

import multiprocessing
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["warmstart_worker.cli.app", "warmstart_worker.cli.curating", "pytest"])


class Finished(NamedTuple):
    arguments: list[str]
    code: int
    stdout: str
    stderr: str


def run_each(*commands, check=True):
    finished = [_run([str(word) for word in command]) for command in commands]
    failed = [one for one in finished if one.code]
    assert not (check and failed), failed
    return finished


def _run(arguments):
    with TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        child = _forks.Process(target=_become_command, args=(arguments, dict(os.environ), outputs))
        child.start()
        child.join(60)
        if child.is_alive():
            child.terminate()
            child.join()
            raise AssertionError(f"{arguments[0]} did not finish")
        return Finished(arguments, child.exitcode, *(file.read_text() for file in outputs))


def _become_command(arguments, environment, outputs):
    from warmstart_worker.cli.app import main

    os.environ.clear()
    os.environ.update(environment)
    for descriptor, file in enumerate(outputs, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["warmstart", *arguments]
    main()
