"""`warmstart serve` as a real process, and the documented examples against the site."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx

from tests.pipeline.harness import spawn
from tests.servers import free_port, wait_until
from tests.sessions import READ, session
from tests.web.site import ADMIN_TOKEN, AGENT_TOKEN, API, bearer, http_client, teach
from warmstart_worker.index.status import read_status
from warmstart_worker.pipeline.catch_up import catch_up

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


def run_example(site, *command):
    settings = {"WARMSTART_HTTP": str(site.base_url).rstrip("/"), "WARMSTART_TOKEN": AGENT_TOKEN, "no_proxy": "*"}
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_it_starts_without_redis_logs_nothing_private_and_stops_cleanly(tmp_path):
    port, log = free_port(), tmp_path / "log"
    environment = {
        "PORT": str(port),
        "WARMSTART_URL": f"unix://:private-password@{tmp_path}/absent.sock",
        "WARMSTART_ADMIN_TOKEN": ADMIN_TOKEN,
        "WARMSTART_LOG_LEVEL": "debug",
    }

    def is_alive():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.ConnectError):
            return site.get("/livez").is_success

    with log.open("w") as output, http_client(port) as site:
        process = spawn("serve", log=output, **environment)
        try:
            wait_until(is_alive, what="the server to listen")
            assert site.get("/healthz").status_code == 503
            assert site.get("/private-path?token=private-token", headers=bearer("private-token")).status_code == 401
            site.headers.update(bearer(ADMIN_TOKEN))
            assert site.post(f"{API}/settle", json=session("s", READ, prompt="private-prompt")).status_code == 202
            assert site.post(f"{API}/settle", json=session("s", READ, outcome="private-word")).status_code == 422
            assert "private" not in site.get("/").text
            process.terminate()
            assert process.wait() == 0
        finally:
            process.kill()
    events = [json.loads(line)["event"] for line in log.read_text().splitlines()]
    assert {"process.started", "server.unavailable", "request.refused", "process.stopped"} <= set(events)
    assert "private-" not in log.read_text()
    assert ADMIN_TOKEN not in log.read_text()


def test_other_commands_do_not_load_the_web_stack():
    code = "import sys, warmstart_worker.cli.app as cli; cli.app_for(); print({'starlette', 'jinja2'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_curl_example(locked_site, space):
    teach(space)
    start, hint, settle, report = map(json.loads, run_example(locked_site, "sh", EXAMPLES / "curl.sh").splitlines())
    assert (start["reason"], settle, report) == ("served", {"accepted": True}, {"accepted": True})
    assert "pip install pytz" in hint["text"]
    catch_up(space)
    assert read_status(space).outcomes == {"success": 4}


def test_the_node_example_is_briefed_and_its_briefing_is_not_mined(locked_site, space):
    teach(space)
    printed = run_example(locked_site, "node", EXAMPLES / "producer.mjs")
    assert "pip install pytz" in printed
    assert printed.endswith("briefing: served; settled: true\n")
    catch_up(space)
    status = read_status(space)
    assert (status.sessions, status.calls, status.failed_calls) == (4, 12, 4)
