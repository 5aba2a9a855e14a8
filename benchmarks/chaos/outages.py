"""Processes and servers that die, stall or lose their state. Each takes a rig and a size, and says what happened."""

import signal
import subprocess
import time
from collections import Counter
from types import SimpleNamespace

import redis

from benchmarks.chaos.producer import follow
from benchmarks.chaos.rig import LEASE_SECONDS, Process, Rig
from tests.servers import RedisServer, free_port, server_program
from warmstart_schemas.keys import GROUP
from warmstart_worker.index.status import read_status

_ROLES = ("work", "dispatch", "server", "producer", "work", "clock")


def kills(rig: Rig, size: int) -> str:
    """SIGKILLs everything in turn, at random moments, while producers publish with duplicates."""
    for role in ("dispatch", "dispatch", "work", "work", "clock"):
        rig.run(role)
    killed: Counter[str] = Counter()
    in_flight = 0
    while killed.total() < 12 * size:
        for role in rig.chance.sample(_ROLES, len(_ROLES)):
            while len(producers := [p for p in rig.processes if p.role == "producer" and p.running.poll() != 0]) < 2:
                rig.produce(100, pause=0.01)
            peers = producers if role == "producer" else [p for p in rig.processes if p.role == role]
            victim = rig.chance.choice(peers) if peers else None
            if victim and role != "producer":  # killing a process that is still importing would prove nothing
                rig.wait_for(lambda victim=victim: rig.is_up(victim), f"a {role} process to start")
            time.sleep(rig.chance.uniform(0, 0.3))
            in_flight += _wait_for_work_in_flight(rig)
            if victim is None:
                rig.server.kill()
                rig.server.start()
            elif victim.running.poll() is None:
                victim.kill()
                victim.start()
            else:
                continue
            killed[role] += 1
    return f"{killed.total()} SIGKILLs {dict(killed)}, {in_flight} with entries pending; {rig.check_index()}"


def _wait_for_work_in_flight(rig: Rig) -> bool:
    until = time.monotonic() + 0.5
    while not (pending := rig.space.events.progress().pending) and time.monotonic() < until:
        time.sleep(0.002)
    return bool(pending)


def _caught_mid_batch(rig: Rig, sessions: int) -> Process:
    """A slow worker that has a batch in hand."""
    rig.publish(sessions)
    worker = rig.run("work", "slow")
    rig.wait_for(lambda: rig.is_up(worker), "the worker to start")
    rig.run("dispatch", WARMSTART_LEASE_SECONDS=str(5 * LEASE_SECONDS))
    rig.wait_for(lambda: rig.space.server.keys("rq:execution:*"), "a job to start")
    return worker


def paused_worker(rig: Rig, size: int) -> str:
    """A worker is stopped past its lease, others redo its batch, and then it goes on."""
    paused = _caught_mid_batch(rig, 30 * size)
    paused.running.send_signal(signal.SIGSTOP)
    rig.run("work")
    rig.publish(10)
    rig.drain()
    logged = paused.log.stat().st_size
    paused.running.send_signal(signal.SIGCONT)
    rig.wait_for(lambda: b"batch.indexed" in paused.log.read_bytes()[logged:], "the paused worker to commit")
    return rig.check_index()


def sigterm(rig: Rig, size: int) -> str:
    """SIGTERM finishes the batch in hand."""
    worker = _caught_mid_batch(rig, 30 * size)
    worker.running.terminate()
    assert worker.running.wait() == 0
    finished = read_status(rig.space).sessions
    assert finished, "the batch in hand was dropped"
    assert not rig.space.server.keys("rq:execution:*"), "a job was left half done"
    rig.run("work")
    return f"exited with 0 after committing {finished} sessions; {rig.check_index()}"


def lost_state(rig: Rig, size: int) -> str:
    """Scripts are flushed, the consumer group is deleted and RQ's queue is emptied, again and again."""
    for role in ("dispatch", "work"):
        rig.run(role)
    rig.produce(60 * size, pause=0.01)
    server, done = rig.space.server, Counter()
    faults = {
        "scripts flushed": server.script_flush,
        "group deleted": lambda: server.xgroup_destroy(rig.space.keys.events, GROUP),
        "queue emptied": lambda: server.delete(*server.keys("rq:*") or ["rq:none"]),
    }
    rig.wait_for(lambda: read_status(rig.space).sessions, "the first session")
    while rig.is_producing() or not done:
        for name in rig.chance.sample(list(faults), len(faults)):
            faults[name]()
            done[name] += 1
            time.sleep(rig.chance.uniform(0.1, 0.4))
    return f"{dict(done)}; {rig.check_index()}"


def failover(rig: Rig, size: int) -> str:
    """The primary dies under load and Sentinel promotes its replica. Whatever was not replicated is published again."""
    primary_port, replica_port, sentinel_port = free_port(), free_port(), free_port()
    loopback = ["--bind", "127.0.0.1", "--repl-diskless-sync-delay", 0]
    primary = rig.cleanup.enter_context(RedisServer(rig.folder / "primary", *loopback, "--port", primary_port))
    follower = [*loopback, "--port", replica_port, "--replicaof", "127.0.0.1", primary_port]
    replica = rig.cleanup.enter_context(RedisServer(rig.folder / "replica", *follower))
    rig.wait_for(lambda: redis.from_url(replica.url).info()["master_link_status"] == "up", "the replica to sync")
    (configuration := rig.folder / "sentinel.conf").write_text(
        f"bind 127.0.0.1\nport {sentinel_port}\ndir {rig.folder}\nsentinel monitor main 127.0.0.1 {primary_port} 1\n"
        "sentinel down-after-milliseconds main 1500\nsentinel failover-timeout main 3000\n"
    )
    sentinel = subprocess.Popen([server_program(), configuration, "--sentinel"], stdout=subprocess.DEVNULL)
    rig.cleanup.callback(sentinel.wait)
    rig.cleanup.callback(sentinel.kill)
    rig.wait_for(lambda: redis.Redis("127.0.0.1", sentinel_port).sentinel_slaves("main"), "Sentinel to see the replica")

    rig.use(SimpleNamespace(url=f"redis+sentinel://127.0.0.1:{sentinel_port}/main"))
    workers = [rig.run(role) for role in ("dispatch", "work")]
    rig.produce(80 * size, pause=0.01)
    rig.wait_for(lambda: read_status(rig.space).sessions >= 10, "some sessions")
    primary.kill()
    rig.drain()
    lost = rig.scripts[0].sessions - read_status(rig.space).sessions
    follow(rig.scripts[0], rig.server.url)
    assert not any(process.restarts for process in workers), "a process exited"
    return f"{lost} sessions lost to replication before publishing again; {rig.check_index()}"
