"""rediss:// and redis+sentinel:// URLs, through the client, the workers and the commands."""

import json
import re
import subprocess
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
import redis

from tests.deploy.commands import run_each
from tests.deploy.deployment import ROOT, Deployment
from tests.pipeline.harness import running
from tests.servers import free_port, server_program, wait_until
from tests.sessions import READ, RUN, chat
from tests.slow_link import SlowLink
from tests.web.site import AGENT_TOKEN, teach
from warmstart import Client
from warmstart_schemas.keys import Keys

SENTINEL_PASSWORD, SENTINEL_ADMIN_PASSWORD = "only-for-asking", "between-sentinels"
ASKING_RULES = re.search(r">ASKING_PASSWORD (.+)", (ROOT / "docs" / "access.md").read_text())[1]


def tls_options(certificates, port, client_certificates="no"):
    files = {"cert": "server.crt", "key": "server.key", "ca-cert": "ca.crt"}
    named = [word for kind, name in files.items() for word in (f"--tls-{kind}-file", str(certificates / name))]
    return ["--port", "0", "--tls-port", str(port), "--tls-auth-clients", client_certificates, *named]


def tls_deployment(folder, certificates, client_certificates="no"):
    deployment = Deployment(folder)
    deployment.options += tuple(tls_options(certificates, deployment.port, client_certificates))
    return deployment


def tls_url(deployment, user, authority):
    return deployment.url_of(user).replace("redis:", "rediss:") + f"?ssl_ca_certs={authority}"


@contextmanager
def sentinel_for(deployment, folder, certificates=None):
    """Yields its port."""
    port, configuration = free_port(), folder / "sentinel.conf"
    configuration.write_text(
        f"bind 127.0.0.1\nport {port}\ndir {folder}\n"
        f"user default on >{SENTINEL_PASSWORD} {ASKING_RULES}\n"
        f"user sentinel on >{SENTINEL_ADMIN_PASSWORD} &* +@all\n"
        f"sentinel sentinel-user sentinel\nsentinel sentinel-pass {SENTINEL_ADMIN_PASSWORD}\n"
        f"sentinel monitor fleet 127.0.0.1 {deployment.port} 1\n"
        f"sentinel auth-pass fleet {deployment.passwords['default']}\n"
    )
    secure = [*tls_options(certificates, port), "--tls-replication", "yes"] if certificates else []
    log = folder / "sentinel.log"
    process = subprocess.Popen([server_program(), configuration, "--sentinel", "--logfile", log, *secure])
    try:
        wait_until(lambda: process.poll() is not None or (log.exists() and "+monitor" in log.read_text()))
        assert process.poll() is None
        yield port
    finally:
        process.kill()
        process.wait()


def sentinel_url(deployment, user, port, scheme="redis", password=SENTINEL_PASSWORD):
    """Its first sentinel is down."""
    sentinels = f"127.0.0.1:{free_port()},127.0.0.1:{port}"
    return f"{scheme}+sentinel://{user}:{deployment.passwords[user]}@{sentinels}/fleet/0?sentinel_password={password}"


def assert_everything_works(agent_url, worker_url):
    with running(SimpleNamespace(url=worker_url)), Client(agent_url, deadline=30) as agent:
        agent.settle("first", chat(RUN), outcome="success")
        assert wait_until(agent.top, what="the workers to serve a template").steps[0].tool == "execute_code"
    (status,) = run_each(["status", "--json", "--url", worker_url])
    assert json.loads(status.stdout)["sessions"] == 1


def assert_refused(deployment, caplog, urls):
    """By the client and by the commands. `urls` are the worker's, and each has the words that its error must hold."""
    finished = run_each(*(["status", "--url", url] for url in urls), check=False)
    for (url, reason), command in zip(urls.items(), finished, strict=True):
        caplog.clear()
        with Client(url, deadline=30) as client:
            client.settle("refused", chat(READ))
        assert "spooled" in caplog.text
        assert command.code == 1
        assert reason in caplog.text.lower()
        assert reason in command.stderr.lower()
        for password in (*deployment.passwords.values(), SENTINEL_PASSWORD):
            assert password not in caplog.text + command.stderr
    inside = redis.Redis(unix_socket_path=str(deployment.socket), password=deployment.passwords["default"])
    assert not inside.exists(Keys("default").events)


def test_tls_with_client_certificates(tmp_path, certificates):
    identity = f"&ssl_certfile={certificates / 'server.crt'}&ssl_keyfile={certificates / 'server.key'}"
    with tls_deployment(tmp_path, certificates, client_certificates="yes") as deployment:
        agent, worker = (tls_url(deployment, user, certificates / "ca.crt") for user in ("agent-default", "worker"))
        with Client(agent, deadline=30) as anonymous:
            assert anonymous.preview().reason == "unavailable"
        assert_everything_works(agent + identity, worker + identity)


def test_a_certificate_from_another_authority_or_for_another_name_is_refused(tmp_path, certificates, caplog):
    with tls_deployment(tmp_path, certificates) as deployment:
        right = tls_url(deployment, "worker", certificates / "ca.crt")
        wrong = {
            tls_url(deployment, "worker", certificates / "other-ca.crt"): "certificate verify failed",
            right.partition("?")[0]: "certificate verify failed",
            right.replace("127.0.0.1", "localhost"): "hostname mismatch",
        }
        assert_refused(deployment, caplog, wrong)


@pytest.mark.parametrize("scheme", ["redis", "rediss"])
def test_sentinels_with_a_password(tmp_path, certificates, scheme):
    secure = scheme == "rediss"
    trust = f"&ssl_ca_certs={certificates / 'ca.crt'}" if secure else ""
    with ExitStack() as stack:
        deployment = stack.enter_context(tls_deployment(tmp_path, certificates) if secure else Deployment(tmp_path))
        port = stack.enter_context(sentinel_for(deployment, tmp_path, certificates if secure else None))
        assert_everything_works(
            *(sentinel_url(deployment, user, port, scheme) + trust for user in ("agent-default", "worker"))
        )


def test_a_sentinel_tells_only_those_with_its_password_and_takes_no_orders_from_them(deployment, tmp_path, caplog):
    with sentinel_for(deployment, tmp_path) as port:
        wrong = sentinel_url(deployment, "worker", port, password=SENTINEL_PASSWORD + "-mistyped")
        unknown_service = sentinel_url(deployment, "worker", port).replace("/fleet/", "/other/")
        assert_refused(deployment, caplog, dict.fromkeys((wrong, unknown_service), "no sentinel knows the primary"))
        with pytest.raises(redis.exceptions.NoPermissionError):
            redis.Redis("127.0.0.1", port, password=SENTINEL_PASSWORD).execute_command("SENTINEL", "REMOVE", "fleet")


def test_https_is_verified_and_a_handshake_longer_than_the_deadline_is_finished(
    https_port, space, certificates, caplog
):
    teach(space)
    before = space.server.xlen(space.keys.events)
    with SlowLink(https_port, 0.05) as link:

        def client(authority, deadline):
            url = f"https://127.0.0.1:{link.port}?ssl_ca_certs={certificates / authority}"
            return Client(url, token=AGENT_TOKEN, deadline=deadline)

        assert client("other-ca.crt", 30).top() is None
        assert "CERTIFICATE_VERIFY_FAILED" in caplog.text
        hurried = client("ca.crt", 0.1)
        assert hurried.start("s", "code").reason == "unavailable"
        wait_until(lambda: space.server.xlen(space.keys.events) > before)
        wait_until(lambda: hurried.preview("code").reason == "served")
