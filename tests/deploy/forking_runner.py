"""Runs each command line on stdin in a fork of its own, and prints its exit code and output as a line of JSON."""

import json
import multiprocessing
import os
import sys
from tempfile import TemporaryFile

from warmstart_worker.cli.app import main


def run(arguments, stdout, stderr):
    os.dup2(stdout.fileno(), 1)
    os.dup2(stderr.fileno(), 2)
    sys.argv = ["warmstart", *arguments]
    main()


for arguments in json.load(sys.stdin):
    with TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        child = multiprocessing.get_context("fork").Process(target=run, args=(arguments, stdout, stderr))
        child.start()
        child.join(60)
        child.terminate()  # if it has hung
        child.join()
        stdout.seek(0)
        stderr.seek(0)
        print(json.dumps([arguments, child.exitcode, stdout.read(), stderr.read()]), flush=True)
