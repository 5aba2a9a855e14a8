"""Trouble between a process and what it talks to. Each takes a rig and a size, and says what happened."""

import os
import time
from collections import Counter
from functools import partial
from types import SimpleNamespace
from unittest import mock

import redis
from obstore.store import S3Store

from benchmarks.chaos.rig import Rig
from benchmarks.chaos.s3 import BUCKET, S3Server
from tests.pipeline.test_cold import bring_back
from tests.servers import RedisServer, free_port
from tests.slow_link import SlowLink
from warmstart_worker.index.archive import open_archive
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.status import read_status
from warmstart_worker.operations.dropping import drop_namespace
from warmstart_worker.pipeline.refresh import refresh


def moved_address(rig: Rig, size: int) -> str:
    """A primary and its replica swap roles behind one address, and open connections stay with the demoted one."""
    rig.archive_at(str(rig.folder / "archive"))
    ports = free_port(), free_port()
    loopback = ["--bind", "127.0.0.1", "--repl-diskless-sync-delay", 0]
    old = rig.cleanup.enter_context(RedisServer(rig.folder / "old", *loopback, "--port", ports[0]))
    follower = [*loopback, "--port", ports[1], "--replicaof", "127.0.0.1", ports[0]]
    new = rig.cleanup.enter_context(RedisServer(rig.folder / "new", *follower))
    rig.wait_for(lambda: redis.from_url(new.url).info()["master_link_status"] == "up", "the replica to sync")
    link = rig.cleanup.enter_context(SlowLink(ports[0]))
    rig.use(SimpleNamespace(url=f"redis://127.0.0.1:{link.port}"))
    processes = [rig.run(role) for role in ("dispatch", "work")]
    rig.wait_for(lambda: all(map(rig.is_up, processes)), "the processes to start")
    rig.produce(30 * size, pause=0.01)
    rig.wait_for(lambda: read_status(rig.space).sessions >= 5, "some sessions")
    redis.from_url(old.url).execute_command("FAILOVER")  # it waits for the replica, so nothing is lost
    rig.wait_for(lambda: redis.from_url(new.url).info()["role"] == "master", "the replica to take over")
    link.target = ports[1]
    rig.use(rig.server)
    rig.publish(10)
    same = rig.check_index()
    assert not any(process.restarts for process in processes), "a process exited"
    return f"{same}; {rig.check_rebuild()}"


def slow_link(rig: Rig, size: int) -> str:
    """A producer with large sessions is 140 ms and 4 Mbit/s from the server, and the workers are 20 ms from it."""
    rig.archive_at(str(rig.folder / "archive"))
    near = rig.server
    far, close = (rig.cleanup.enter_context(SlowLink(near.socket, *way)) for way in ((0.14, 4e6), (0.02, None)))
    rig.server = SimpleNamespace(url=f"redis://127.0.0.1:{close.port}")
    for role in ("dispatch", "work"):
        rig.run(role, WARMSTART_LEASE_SECONDS="10")
    rig.server = SimpleNamespace(url=f"redis://127.0.0.1:{far.port}")
    rig.produce(5 * size, pause=0.01, padding=4000)
    same = rig.check_index()
    return f"{far.bytes_sent['up'] / 1e6:.1f} MB sent; {same}; {rig.check_rebuild()}"


def archive_kills(rig: Rig, size: int) -> str:
    """SIGKILLs workers, dispatchers, the server and the S3 server while a file is on its way to the archive."""
    bucket = S3Server(rig.folder / "s3")
    bucket.start()
    rig.cleanup.callback(bucket.kill)
    others = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    rig.cleanup.enter_context(mock.patch.dict(os.environ, others | bucket.environment, clear=True))
    rig.archive_at(f"s3://{BUCKET}/chaos")
    server, keys = rig.space.server, rig.space.keys
    processes = {role: rig.run(role) for role in ("dispatch", "work")}
    killed: Counter[str] = Counter()
    for role in (
        one for _ in range(size) for one in rig.chance.sample(["work", "work", "dispatch", "server", "s3"], 5)
    ):

        def is_archiving() -> bool:
            if not rig.is_producing() and not server.xlen(keys.events):
                rig.produce(20, pause=0.05)
            until = time.monotonic() + 0.2
            while not (found := server.hexists(keys.state, "archiving")) and time.monotonic() < until:
                time.sleep(0.0005)
            return bool(found)

        listed = server.zcard(keys.segments)
        rig.wait_for(lambda listed=listed: (is_archiving(), server.zcard(keys.segments) > listed)[1], "a new file")
        rig.wait_for(is_archiving, "a file to be on its way")
        time.sleep(rig.chance.uniform(0, 0.005))
        victim = {"server": rig.server, "s3": bucket, **processes}[role]
        victim.kill()
        victim.start()
        killed[role] += 1
    same = f"{rig.check_index()}; {rig.check_rebuild()}"

    folder = open_archive(server).folder(rig.space.name)

    def files() -> set[bytes]:
        found = S3Store(BUCKET, prefix="chaos").list(folder).collect()
        return {one["path"].rpartition("/")[2].encode() for one in found}

    listed = set(server.zrange(keys.segments, 0, -1))
    assert files() == listed, "the bucket does not hold exactly the listed files"
    drop_namespace(rig.space)
    assert not files(), "files outlived their namespace"
    return f"{killed.total()} SIGKILLs {dict(killed)}, {len(listed)} files and no stray; {same}"


def cold_kills(rig: Rig, size: int) -> str:
    """SIGKILLs workers and the server while digests move to the archive, and their sessions keep coming back."""
    rig.archive_at(str(rig.folder / "archive"))
    server, keys = rig.space.server, rig.space.keys.index
    rig.run("dispatch")
    victims = [rig.run("work", "all-cold"), rig.run("work", "all-cold"), rig.server]

    def next_move(last: bytes | None) -> bool:
        if not rig.is_producing():
            rig.produce(4, pause=0.4)
        return server.hget(keys.directory, "cooled") != last

    for victim in victims * size:
        rig.wait_for(
            partial(next_move, rig.wait_for(lambda: [server.hget(keys.directory, "cooled")], "it")[0]), "a move"
        )
        time.sleep(rig.chance.uniform(0, 0.02))
        victim.kill()
        victim.start()
    rig.drain()
    for process in rig.processes:
        process.kill()
    rig.processes.clear()
    cold = Sessions(rig.space).count() - server.hlen(keys.sessions)
    bring_back(rig.space)  # so that the lists can be compared too
    refresh(rig.space)
    assert not server.exists(keys.folded), "the counters of cold sessions did not return to nothing"
    return f"{3 * size} SIGKILLs, {cold} sessions cold at the end; {rig.check_index()}"
