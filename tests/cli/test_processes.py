"""The embedded server and the long-running processes, for real."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
import redis
from rq import Queue
from rq.job import Callback
from rq.serializers import JSONSerializer

from tests.pipeline.harness import drained, namespace_on, run, run_json, running, spawn
from tests.servers import wait_until
from tests.sessions import RUN, chat, session, shell, write_sessions
from warmstart import Client
from warmstart.home import server_socket
from warmstart_worker import servers
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.pipeline.worker import Worker


@pytest.fixture
def embedded():
    yield lambda: redis.Redis(unix_socket_path=str(server_socket()))
    servers.stop_embedded()


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize("home", ["home", "long" * 40], ids=["usual", "too deep for a socket"])
def test_learn_then_top_works_with_no_configuration_and_after_a_reboot(embedded, tmp_path, monkeypatch, home):
    monkeypatch.setenv("WARMSTART_HOME", str(tmp_path / home))
    Client().settle("spooled", chat(RUN))
    run("learn", write_sessions(tmp_path / "f.jsonl", [session("s", RUN)]))
    assert Client(deadline=30).top("code").sessions == 2
    os.kill(pid := embedded().info()["process_id"], signal.SIGKILL)
    wait_until(lambda: not is_running(pid))
    Client().settle("while it was off", chat(RUN))
    assert run_json("top", "code")["sessions"] == 3
    assert server_socket().stat().st_mode & 0o077 == server_socket().parent.stat().st_mode & 0o077 == 0


def test_commands_that_start_at_once_share_one_server(embedded, tmp_path):
    assert [process.wait() for process in [spawn("list") for _ in range(3)]] == [0] * 3
    (log,) = tmp_path.rglob("server.log")
    assert log.read_text().lower().count("server initialized") == 1


def test_with_no_server_installed_a_command_that_keeps_data_prints_the_install_line(monkeypatch):
    monkeypatch.setattr(servers, "server_program", lambda: None)
    with pytest.raises(RefusedError, match="apt-get install redis-server"):
        servers.ensure_embedded()


def test_up_supervises_everything_and_ctrl_c_leaves_nothing_behind(embedded):
    def pids():
        try:
            return {int(name.split()[2]): name.split()[0] for name in WholeServer(embedded()).processes()}
        except redis.ConnectionError:
            return {}

    up = spawn("up", "--no-dashboard", WARMSTART_LEASE_SECONDS="1")
    try:
        wait_until(lambda: len(pids()) == 3, what="every process to start")
        os.kill(next(pid for pid, role in pids().items() if role == "work"), signal.SIGKILL)
        os.kill(embedded().info()["process_id"], signal.SIGKILL)
        client = Client(namespace="brand-new")
        client.settle("s", chat(RUN))
        wait_until(lambda: client.top("code"), what="the session to be served")
        everyone = [*pids(), embedded().info()["process_id"]]
    finally:
        up.send_signal(signal.SIGINT)
    assert up.wait() == 0
    wait_until(lambda: not any(map(is_running, everyone)), what="every process to end")


@pytest.mark.parametrize("fault", ["token needs at least", "Cannot listen"])
def test_up_refuses_a_dashboard_that_cannot_start_and_leaves_the_server_alone(embedded, cli, monkeypatch, fault):
    monkeypatch.delenv("WARMSTART_URL")
    servers.ensure_embedded()
    if "token" in fault:
        monkeypatch.setenv("WARMSTART_ADMIN_TOKEN", "short")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = cli("up", "--port", taken.getsockname()[1])
    assert (ran.code, fault in ran.err, "dashboard is at" in ran.err, embedded().ping()) == (1, True, False, True)


def test_the_last_up_to_leave_stops_the_server(embedded):
    first, second = ExitStack(), ExitStack()
    for one in (first, second):
        one.enter_context(servers.sharing_embedded())
    pid = embedded().info()["process_id"]
    first.close()
    assert embedded().info()["process_id"] == pid
    second.close()
    assert not servers.stop_embedded()


def test_a_stalled_server_is_neither_waited_for_nor_replaced(embedded, monkeypatch):
    servers.ensure_embedded()
    os.kill(pid := embedded().info()["process_id"], signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(servers, "_PROBE_SECONDS", 0.001)
            servers.revive_embedded()
            # Enough to fill the queue of connections that it has not accepted.
            assert not any(servers.ensure_embedded() for _ in range(530))
    finally:
        os.kill(pid, signal.SIGCONT)
    assert embedded().info()["process_id"] == pid


def test_a_producer_that_only_xadds_json_is_indexed_and_logs_hold_none_of_its_text(server, tmp_path):
    space = namespace_on(server, "from-rust")
    call = {"id": "1", "tool": "bash", "arguments": {"command": "pytest -q -x -k zebraquartz"}, "result": "zebraquartz"}
    event = {"type": "session_settled", "version": 1, "session_id": "r1", "at": 1.7e9, "calls": [call]}
    with (tmp_path / "log").open("wb") as log, running(server, log=log, WARMSTART_LOG_LEVEL="debug"):
        space.server.xadd(space.keys.events, {"json": json.dumps(event)})
        space.server.xadd(space.keys.events, {"json": json.dumps(event | {"status": "zebraquartz"})})
        status = drained(space)
    assert (status.sessions, status.templates, status.dead) == (1, 1, 1)
    records = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    (mined,) = (record for record in records if record["event"] == "session.mined")
    assert (mined["namespace"], mined["session"], mined["job"][:10]) == ("from-rust", "r1", "warmstart-")
    assert "zebraquartz" not in json.dumps(records)


def test_learn_leaves_the_work_to_running_workers(server, space, tmp_path):
    with running(server):
        wait_until(lambda: len(WholeServer(space.server).processes()) == 2)
        sessions = [session(f"s{n}", shell("pytest")) for n in range(100)]
        run("learn", write_sessions(tmp_path / "f.jsonl", sessions), "--url", server.url)
        assert run_json("top", "code", "--url", server.url)["sessions"] == 100


def test_a_worker_runs_nothing_but_its_own_jobs(space, tmp_path):
    queue = Queue("warmstart", connection=space.server, serializer=JSONSerializer)
    queue.enqueue("os.mkdir", str(tmp_path / "ran"), on_success=Callback("sys.exit"), on_failure=Callback("sys.exit"))
    Worker(space.server).work(burst=True)
    assert (queue.count, queue.finished_job_registry.count, (tmp_path / "ran").exists()) == (0, 1, False)


def test_without_the_worker_extra_the_command_prints_the_line_that_installs_it():
    program = "import sys; sys.modules['typer'] = None; from warmstart._command import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "demo"], capture_output=True, text=True)
    assert (done.returncode, "pip install 'warmstart[worker] @ file://" in done.stderr) == (1, True)
