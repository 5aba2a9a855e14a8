"""The Procfile's processes and the operator's commands, logged in as the worker."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
import redis

from tests.deploy.commands import run_each
from tests.deploy.deployment import ROOT, SESSIONS
from tests.pipeline.harness import learn, settled
from tests.servers import free_port, wait_until
from tests.sessions import READ, write_sessions
from warmstart import Client
from warmstart_worker.index.status import read_status
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.operations.archiving import archive_now
from warmstart_worker.operations.dropping import drop_namespace
from warmstart_worker.pipeline.jobs import JobQueue
from warmstart_worker.pipeline.low_memory import shed_log


def test_the_procfile_runs_under_honcho_with_several_workers(deployment, tmp_path):
    port, log, programs = free_port(), tmp_path / "log", Path(sys.executable).parent
    environment = os.environ | deployment.environment | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    environment["WARMSTART_TOKENS_FILE"] = str(deployment.secrets / "tokens.toml")
    # honcho gives each kind of process the next hundred ports, and `web` is the fourth.
    command = [programs / "honcho", "start", "--env", os.devnull, "--concurrency", "work=3", "--port", str(port - 300)]
    space, fleet = deployment.space(), WholeServer(deployment.login("worker"))

    def page(path):
        token = {"Authorization": f"Bearer {deployment.tokens['admin']}"}
        try:
            with urlopen(Request(f"http://127.0.0.1:{port}{path}", headers=token), timeout=30) as response:
                return response.read().decode()
        except OSError:
            assert honcho.poll() is None, log.read_text()
            return ""

    with log.open("w") as stream, Client(deployment.url_of("agent-default"), deadline=30) as agent:
        honcho = subprocess.Popen(command, cwd=ROOT, env=environment, stdout=stream, stderr=stream)
        try:
            wait_until(lambda: page("/healthz"), what="the dashboard")
            wait_until(lambda: fleet.roles() >= Counter(dispatch=1, work=3, clock=1), what="every process")
            for number in range(20):
                agent.settle(f"s{number}", SESSIONS[0]["messages"])
            wait_until(lambda: read_status(space).sessions == 20 and agent.top(), what="the sessions")
            wait_until(lambda: read_status(space).last_rescore, what="the clock's rescore")
            assert "warmstart_backlog" in page("/metrics")
            assert "default" in page("/")
        finally:
            honcho.terminate()
            honcho.wait()
    assert fleet.processes() == [], log.read_text()
    assert deployment.refusals() == []


def test_the_worker_can_run_every_operator_command(deployment, tmp_path):
    settings, space = tmp_path / "settings.toml", deployment.space()
    settings.write_text('error_markers = ["^oops"]\n')

    def run(*lines, check=True):
        return run_each(*([*line.split(), "--url", deployment.url] for line in lines), check=check)

    created = run(f"learn {write_sessions(tmp_path / 'in.jsonl', SESSIONS)}", "create s0 --name mine --json")[-1]
    item = json.loads(created.stdout)["id"]
    space.server.xadd(space.keys.events, {"json": "not an event"})
    reading = "top", "preview", "list", "lessons", "commands", f"show {item}", "lift", "status", "namespaces", "export"
    curating = *(f"{verb} {item}" for verb in ("pin", "unpin", "delete", "restore")), "pause", "resume"
    erasing = "forget s1", "forget --user user2"
    repairing = f"settings apply {settings}", "settings show", "rescore", "rebuild", "dead list"
    unhappy = "dead retry", "doctor"  # the letter is still invalid, and no worker is running
    finished = run(*reading, *curating, *erasing, *repairing, *unhappy, "dead drop --all", check=False)

    assert [" ".join(one.arguments[:-2]) for one in finished if one.code] == list(unhappy)
    assert (read_status(space).sessions, read_status(space).dead) == (2, 0)
    assert deployment.refusals() == []


def test_the_worker_can_do_the_chores_that_come_up_rarely(deployment):
    space, admin = deployment.space(), deployment.login("default")
    space.open()
    jobs = JobQueue(space.server)
    jobs.add("index", "default", [])
    assert jobs.sweep(now=1e12) == 1

    for _ in range(40):
        space.server.xadd(space.keys.events, {"json": os.urandom(200_000)})
    space.events.acknowledge([entry.id for entry in space.events.take_new(40)])
    admin.config_set("maxmemory", admin.info("memory")["used_memory"])
    shed_log(WholeServer(space.server), [space])
    assert space.server.xlen(space.keys.events) < 40
    assert deployment.refusals() == []


def test_the_worker_can_use_an_archive_and_drop_a_namespace(deployment, tmp_path, monkeypatch):
    monkeypatch.setenv("WARMSTART_ARCHIVE", str(tmp_path / "archive"))
    learn(space := deployment.space(), *(settled(f"s{n}", READ) for n in range(3)))
    assert archive_now(space) == 3
    lines = "rebuild", "export", "forget s1", "rescore"
    run_each(*([*line.split(), "--url", deployment.url] for line in lines))
    assert drop_namespace(space) == 2
    assert deployment.refusals() == []


def test_the_worker_cannot_administer_the_server_or_touch_other_keys(deployment):
    worker = deployment.login("worker")
    for line in ("FLUSHALL", "CONFIG GET masterauth", "ACL LIST", "CLIENT LIST", "SCRIPT FLUSH", "GET other:key"):
        with pytest.raises(redis.exceptions.NoPermissionError):
            worker.execute_command(*line.split())
    with pytest.raises(redis.ResponseError, match=r"(?i)access|permission"):
        worker.eval("return redis.call('GET', 'other:key')", 0)
