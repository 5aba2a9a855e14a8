"""Notices that a project has left its folder's namespace, and has what was learnt there brought along."""

import os
import sys
from contextlib import closing, suppress

from warmstart.hosts.once_only import Mark
from warmstart.hosts.projects import folder_namespace
from warmstart.transport.address import resolve_address
from warmstart.transport.connection import Deadline, UnavailableError
from warmstart.transport.open_channel import open_channel

_ASKING_SECONDS = 0.25
# Hosts are told to wait for 10. A large namespace takes longer, and is finished in the background.
_WAITING_SECONDS = 6


def carry_over_once(folder: str, namespace: str, url: str | None) -> str:
    """Returns what to tell the user, if anything."""
    former, address = folder_namespace(folder), resolve_address(url)
    mark = Mark("carried", f"{address!r} {former} {namespace}")
    if former == namespace or address.is_http or mark.is_set():
        return ""
    try:
        with closing(open_channel(address, former)) as channel:
            exists = channel.views(None, (None, None), Deadline(_ASKING_SECONDS)).shared.tag is not None
    except UnavailableError:
        return ""
    if not mark.claim() or not exists:
        return ""
    moved = f"This project's namespace is now {namespace}."
    if not _carry_over(folder, url):
        return f"{moved} To bring along what {former} learnt, run `warmstart learn --carry-over` here."
    return f"{moved} What {former} learnt is copied to it. `warmstart drop {former}` deletes the old one."


def _carry_over(folder: str, url: str | None) -> bool:
    """Fails in the base install."""
    import subprocess

    command = [sys.executable, "-P", "-m", "warmstart.hosts", "learn", "--carry-over", folder]
    nowhere, environment = subprocess.DEVNULL, os.environ | ({"WARMSTART_URL": url} if url else {})
    process = subprocess.Popen(
        command, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=environment, start_new_session=True
    )
    with suppress(subprocess.TimeoutExpired):
        process.wait(_WAITING_SECONDS)
    return not process.returncode
