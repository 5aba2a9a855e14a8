"""Bad entries, bad deploys and too much of everything. Each takes a rig and a size, and says what happened."""

import json

import zstandard

from benchmarks.chaos.rig import Rig
from tests.pipeline.harness import namespace_on, publish, settled
from tests.sessions import READ, RUN
from warmstart.transport.address import resolve_address
from warmstart_schemas.limits import MAX_EVENT_BYTES, MEGABYTE
from warmstart_worker.index.dead_letters import dead_letters
from warmstart_worker.index.status import read_status
from warmstart_worker.pipeline.batches import BATCH_ENTRIES
from warmstart_worker.pipeline.spools import local_spool
from warmstart_worker.pipeline.supervisor import HALTED_EXIT_CODE


def poison(rig: Rig, size: int) -> str:
    """Entries that crash or hang their worker are isolated, and their batch-mates are indexed."""
    culprits = ["crashes", "hangs", "sticks"][: size + 1]
    for culprit in culprits:
        rig.publish(5)
        publish(rig.space, settled(culprit, READ))
    rig.publish(5)
    rig.run("dispatch")
    worker = rig.run("work", "poison", WARMSTART_JOB_SECONDS="1")
    same = rig.check_index(dead=len(culprits))
    assert {(letter.session_id, letter.cause) for letter in dead_letters(rig.space)} == {
        (culprit, "it crashed or hung its worker") for culprit in culprits
    }
    return f"buried {culprits} after {worker.restarts} restarts; {same}"


def bad_deploy(rig: Rig, size: int) -> str:
    """A worker that fails everything stops and says so, and the stream waits for a good one."""
    rig.publish(20 * size)
    rig.run("dispatch")
    rig.processes.remove(bad := rig.run("work", "everything"))
    assert bad.running.wait() == HALTED_EXIT_CODE
    status = read_status(rig.space)
    assert (status.dead, status.sessions) == (0, 0)
    assert "known to be good" in (status.halted_because or "")
    rig.run("work")
    same = rig.check_index()
    assert read_status(rig.space).halted_because is None
    return f"halted with exit code {HALTED_EXIT_CODE} and no dead letters; {same}"


def maxmemory(rig: Rig, size: int) -> str:
    """The log outgrows the server while no worker runs. Producers spool, then workers start and all recovers."""
    server, spool = rig.space.server, local_spool(resolve_address(rig.server.url), rig.space.name)
    server.config_set("maxmemory", server.info("memory")["used_memory"] + (4 + size) * MEGABYTE)
    while len(spool) < 50:
        rig.publish(100, turns=False, padding=4000)
    spooled = len(spool)
    assert "errorstat_OOM" not in server.info("errorstats"), "producers ran the server into its limit"
    for role in ("dispatch", "work"):
        rig.run(role)
    return f"{spooled} events spooled before any write was refused; {rig.check_index()}"


def over_the_limit(rig: Rig, size: int) -> str:
    """Something else takes all the memory, so RQ cannot run. The backlog drains all the same, and the log is kept."""
    rig.publish(30 * size)
    server = rig.space.server
    logged = server.xlen(rig.space.keys.events)
    server.set("ballast", bytes(20 * MEGABYTE))
    server.config_set("maxmemory", 15 * MEGABYTE)
    processes = [rig.run(role) for role in ("dispatch", "work")]
    rig.drain()
    assert server.xlen(rig.space.keys.events) == logged
    rig.publish(10)
    server.delete("ballast")
    same = rig.check_index()
    assert not any(process.restarts for process in processes), "a process exited"
    return same


def flood(rig: Rig, size: int) -> str:
    """One namespace's backlog does not hold up another's sessions."""
    # The quiet namespace goes through the queue twice, to be indexed and refreshed, behind five batches each time.
    rig.publish(flooding := (12 + size) * BATCH_ENTRIES, turns=False)
    rig.run("dispatch", WARMSTART_LEASE_SECONDS="60")
    slow = rig.run("work", "slow")
    rig.wait_for(lambda: read_status(rig.space).sessions, "the flood to start")
    publish(quiet := namespace_on(rig.server, "quiet"), settled("s", RUN))
    rig.wait_for(lambda: read_status(quiet).templates, "the quiet namespace to be served")
    left = flooding - read_status(rig.space).sessions
    assert left, "it was served only after the flood"
    slow.running.terminate()
    rig.run("work")
    return f"served with {left} of the flood's {flooding} sessions still waiting; {rig.check_index()}"


def bombs(rig: Rig, size: int) -> str:
    """Oversized, deeply nested and highly compressed events are refused by a worker capped at 1 GB."""
    event = {"type": "session_settled", "version": 1, "session_id": "bomb", "at": 1}
    deep = json.dumps(event | {"calls": [{"id": "1", "tool": "t", "arguments": {"a": "?"}}]})
    packer = zstandard.ZstdCompressor(level=1).compressobj()
    spaces = b" " * (16 * MEGABYTE)
    entries = [
        {"json": json.dumps(event | {"user_turns": ["x" * MAX_EVENT_BYTES]})},
        {"json": deep.replace('"?"', "[" * 10**6 + "]" * 10**6)},
        {"zstd": zstandard.compress(deep.replace('"?"', "[" * 10**6 + "]" * 10**6).encode())},
        {"zstd": b"".join(packer.compress(spaces) for _ in range(256)) + packer.flush()},
        # Inside the size limit, but twenty million objects once decoded.
        {"zstd": zstandard.compress(deep.replace('"?"', "[" + "{}," * 2 * 10**7 + "{}]").encode())},
    ]
    for fields in entries:
        rig.publish(2 * size)
        rig.space.server.xadd(rig.space.keys.events, fields)
    rig.run("dispatch", WARMSTART_LEASE_SECONDS="60")
    worker = rig.run("work", "memory-cap")
    same = rig.check_index(dead=len(entries))
    letters = dead_letters(rig.space)
    assert not worker.restarts, "the worker died"
    assert not any(letter.attempts for letter in letters), f"not all were refused at once: {letters}"
    return f"refused {[letter.cause for letter in letters]}; {same}"
