"""Drives the pipeline from tests: in this process, or as real processes."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.servers import wait_until
from tests.sessions import chat
from warmstart.formats import read_messages
from warmstart.outgoing import to_event
from warmstart.transport.address import resolve_address
from warmstart_schemas.items import Lesson
from warmstart_schemas.wire import encode_event, entry_json
from warmstart_worker.index.connection import connect
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.status import read_status
from warmstart_worker.index.views import items_of, read_view
from warmstart_worker.pipeline.catch_up import catch_up

WARMSTART = str(Path(sys.executable).with_name("warmstart"))


def namespace_on(server, name="default"):
    return Namespace(connect(resolve_address(server.url)), name)


def settled(session_id, *calls, at=None, prompt="Fix the failing test", **fields):
    """A settled event, as a client would publish it."""
    transcript = read_messages(chat(*calls, prompt=prompt))
    for name, value in {"session_id": session_id, **fields}.items():
        setattr(transcript, name, value)
    return to_event(transcript, time.time() if at is None else at)


def publish(space, *events):
    space.publish([encode_event(event) for event in events])


def learn(space, *events):
    publish(space, *events)
    catch_up(space)


def lessons_of(space):
    return items_of(space, Lesson)


def index_of(space):
    """Everything in the index that must not depend on how its events arrived. Entry ids do, so they are left out."""
    server, keys = space.server, space.keys.index
    sorted_sets = keys.postings, keys.common_lessons, keys.recent_lessons
    return {
        "digests": {key: record.digest for page in Sessions(space).pages() for key, record in page.items()},
        "lists": [server.zrange(key, 0, -1, withscores=True) for key in sorted_sets],
        "counters": [server.hgetall(key) for key in (keys.totals, keys.tallies, keys.arms)],
        "view": read_view(space),
    }


def run(*arguments, check=True, **options):
    """Runs the `warmstart` command to its end."""
    done = subprocess.run([WARMSTART, *map(str, arguments)], capture_output=True, text=True, timeout=150, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def run_json(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def spawn(*arguments, log=subprocess.DEVNULL, program=WARMSTART, **environment):
    return subprocess.Popen([program, *map(str, arguments)], stderr=log, env=os.environ | environment)


@contextmanager
def running(server, *roles, log=subprocess.DEVNULL, **environment):
    """Real processes, by default a dispatcher and a worker."""
    processes = [spawn(role, "--url", server.url, log=log, **environment) for role in roles or ("dispatch", "work")]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def drained(space, seconds=90):
    """Waits for the workers to finish, and returns the status."""
    wait_until(lambda: read_status(space).backlog == 0, seconds, "the backlog to drain")
    return read_status(space)


def backdate(space, days, *events):
    """Adds entries as if they had arrived some days ago. The stream must hold nothing newer."""
    for event in events:
        space.server.xadd(
            space.keys.events, {"zstd": encode_event(event)}, id=f"{int((time.time() - days * 86_400) * 1000)}-*"
        )


def everything_stored(server):
    """The text of every key and value, unpacked."""
    readers = {
        b"string": lambda key: [server.get(key)],
        b"hash": lambda key: [part for pair in server.hgetall(key).items() for part in pair],
        b"set": server.smembers,
        b"zset": lambda key: server.zrange(key, 0, -1),
        b"list": lambda key: server.lrange(key, 0, -1),
        b"stream": lambda key: [value for _, fields in server.xrange(key) for value in fields.values()],
    }
    parts = [part for key in server.keys() for part in (key, *readers[server.type(key)](key))]  # noqa: SIM118
    return b"\n".join(entry_json({b"zstd": part}) if part.startswith(b"\x28\xb5\x2f\xfd") else part for part in parts)
