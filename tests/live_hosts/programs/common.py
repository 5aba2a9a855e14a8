"""Shared by the programs beside it, each of which is a user's agent, run in its host's own environment.

Usage: PROGRAM MODE PROMPT... Each prompt is one turn of one session.
"""

import asyncio
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

MODEL_URL = os.environ["SCRIPTED_MODEL_URL"]
MODE, *PROMPTS = sys.argv[1:]


def pasted(page, block=0, **names):
    """Runs a Python block of a host's page, as a user who pasted it would, and returns the names it leaves."""
    text = (Path(__file__).parents[3] / "docs" / "hosts" / f"{page}.md").read_text()
    exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[block], names)
    return names


def shell(command, failure):
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise failure(f"Exit code {done.returncode}\n{done.stdout}")
    return done.stdout


def run_async(session):
    """Ctrl-C cancels the session. That is set up here because a process in the background inherits it ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    asyncio.run(session())
