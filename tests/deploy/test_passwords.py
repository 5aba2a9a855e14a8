"""A password in a URL reaches no log and no error message."""

import traceback

import pytest

from tests.deploy.commands import run_each
from tests.pipeline.harness import spawn
from tests.servers import free_port, wait_until
from tests.sessions import READ, RUN, chat
from warmstart import Client
from warmstart.transport.address import resolve_address

SECRET = "hunter2hunter2"
MALFORMED = [
    f"redis://worker:{SECRET}",
    f"redis://worker:{SECRET}/more@127.0.0.1:1",
    f"redis://worker:{SECRET}@127.0.0.1:port",
    f"redis://worker:[{SECRET}]@127.0.0.1:1/db",
    f"redis+sentinel://worker:{SECRET}@127.0.0.1:1",
    f"http://worker:{SECRET}@127.0.0.1:1",
    f"worker:{SECRET}@127.0.0.1:1",
]


def failing_urls(deployment):
    return [
        f"redis://worker:{SECRET}@127.0.0.1:{deployment.port}",
        f"redis://127.0.0.1:{deployment.port}?password={SECRET}",
        f"unix://:{SECRET}@{deployment.socket}",
        f"redis://worker:{SECRET}@127.0.0.1:{free_port()}",
        f"redis+sentinel://worker:{SECRET}@127.0.0.1:{free_port()}/fleet?sentinel_password={SECRET}",
        f"redis+sentinel://127.0.0.1:{deployment.port}/fleet?sentinel_password={SECRET}",
    ]


def test_not_from_a_client(deployment, caplog):
    caplog.set_level("DEBUG")
    urls = failing_urls(deployment)
    for url in urls:
        with Client(url, deadline=30) as client:
            client.settle("first", chat(READ))
    assert caplog.text.count("warmstart cannot use") == len(urls)
    assert SECRET not in caplog.text


@pytest.mark.parametrize("url", MALFORMED)
def test_not_from_a_malformed_url(url):
    with pytest.raises(ValueError, match="not of the form") as raised:
        Client(url)
    assert SECRET not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("url", [f"unix://:a/{SECRET}@/run/redis.sock", f"redis://:1234#{SECRET}@127.0.0.1"])
def test_an_unescaped_password_is_not_taken_for_part_of_the_address(url):
    with pytest.raises(ValueError, match="not of the form"):
        resolve_address(url)


def test_not_from_a_command(deployment, monkeypatch):
    monkeypatch.setenv("WARMSTART_LOG_LEVEL", "debug")
    urls = failing_urls(deployment)
    commands = [
        *([name, "--url", url] for name in ("doctor", "up") for url in [*urls, MALFORMED[0]]),
        *([name, "--url", urls[0]] for name in ("dispatch", "work", "clock")),
    ]
    for finished in run_each(*commands, check=False):
        assert (finished.code, bool(finished.stderr)) == (1, True), finished
        assert SECRET not in finished.stdout + finished.stderr


def test_not_from_running_processes_through_an_outage_and_a_changed_password(deployment, tmp_path):
    log, port, worker = tmp_path / "log", free_port(), deployment.passwords["worker"]
    with log.open("w") as stream, Client(deployment.url_of("agent-default"), deadline=30) as agent:
        process = spawn("up", "--url", deployment.url, "--port", port, log=stream, WARMSTART_LOG_LEVEL="debug")
        try:
            agent.settle("first", chat(RUN))
            wait_until(agent.top, what="a template")
            deployment.kill()
            wait_until(lambda: "refused" in log.read_text(), what="the outage to be logged")
            deployment.acl_file.write_text(deployment.acl_file.read_text().replace("user worker", "user renamed"))
            deployment.start()
            wait_until(lambda: "invalid username-password" in log.read_text(), what="the refusal to be logged")
        finally:
            process.terminate()
            process.wait()
    assert f"127.0.0.1:{deployment.port}" in log.read_text()
    assert worker not in log.read_text()
