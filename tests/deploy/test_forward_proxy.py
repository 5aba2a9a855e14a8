"""Agents behind HTTPS_PROXY. The proxy leads every tunnel to a site on loopback, so no name is looked up."""

import json
import os
import select
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from tests.hosts.test_hook import run_hook
from tests.web.site import AGENT_TOKEN, teach
from warmstart import Client
from warmstart.hosts.servers import ChosenServer, ChosenServerFile
from warmstart.transport.address import proxy_for, resolve_address
from warmstart.transport.connection import Deadline, TooSlowError
from warmstart.transport.open_channel import open_channel

SITE = "https://warmstart.invalid"
LOGIN = "Basic YW5uOnBAc3Mtd29yZA=="  # ann:p@ss-word


@pytest.fixture(autouse=True)
def no_inherited_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def proxy(https_port, monkeypatch):
    seen = SimpleNamespace(targets=[], passed=bytearray())

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            seen.targets.append(self.path)
            seen.passed += bytes(self.headers)
            if self.headers["Proxy-Authorization"] != LOGIN:
                self.send_error(407)
                return
            self.send_response_only(200)
            self.end_headers()
            with socket.create_connection(("127.0.0.1", https_port)) as site:
                other = {site: self.connection, self.connection: site}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                    seen.passed += data
                    other[ready].sendall(data)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
        seen.address = f"127.0.0.1:{relay.server_port}"
        monkeypatch.setenv("HTTPS_PROXY", f"http://ann:p%40ss-word@{seen.address}")
        yield seen
        relay.shutdown()


def test_requests_share_a_tunnel_that_the_proxy_cannot_read(proxy, space, certificates):
    teach(space)
    with Client(f"{SITE}?ssl_ca_certs={certificates / 'ca.crt'}", token=AGENT_TOKEN, deadline=30, holdout=0) as far:
        assert far.start("s", "code").reason == "served"
    assert proxy.targets == ["warmstart.invalid:443"]
    assert AGENT_TOKEN.encode() not in proxy.passed


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("ann:private@{}", "the proxy answered HTTP 407"),
        ("socks5://ann:private@{}", "HTTPS_PROXY is not of the form"),
        ("http://ann:private/@{}", "HTTPS_PROXY is not of the form"),
    ],
)
def test_a_proxy_that_will_not_do_is_named_without_its_password(proxy, setting, complaint, monkeypatch, caplog):
    monkeypatch.setenv("HTTPS_PROXY", setting.format(proxy.address))
    assert Client(SITE, deadline=30).preview().reason == "unavailable"
    assert complaint in caplog.text
    assert "private" not in caplog.text


def test_a_silent_proxy_costs_only_the_deadline(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{silent.getsockname()[1]}")
        channel, began = open_channel(resolve_address(SITE), "default"), time.monotonic()
        with pytest.raises(TooSlowError):
            channel.views(None, (None, None), Deadline(0.2))
        assert 0.2 <= time.monotonic() - began < 2


@pytest.mark.parametrize(
    ("url", "is_proxied"),
    [
        (SITE, True),
        ("https://a.inner.invalid", False),
        ("https://localhost", False),
        ("https://[::1]", False),
        ("http://warmstart.invalid", False),
        ("rediss://warmstart.invalid", False),
        (f"{SITE}?ssl_cert_reqs=none", False),
        (f"{SITE}?ssl_check_hostname=false", False),
    ],
)
def test_only_verified_https_to_another_machine_is_proxied(url, is_proxied, monkeypatch):
    for name in ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, "http://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", "other.invalid, .inner.invalid")
    assert proxy_for(resolve_address(url)) == ("http://127.0.0.1:1" if is_proxied else None)


def test_behind_a_proxy_a_hook_takes_an_authority_only_from_the_users_url(proxy, space, certificates, monkeypatch):
    def prompt(url):
        ChosenServerFile("codex", None).write(ChosenServer(url, AGENT_TOKEN))
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "s"}
        return run_hook(json.dumps(event).encode(), "codex").stderr.decode()

    monkeypatch.setenv("WARMSTART_DEADLINE", "30")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "ca.crt"))
    assert "CERTIFICATE_VERIFY_FAILED" in prompt(SITE)
    assert space.server.xlen(space.keys.events) == 0
    assert prompt(f"{SITE}?ssl_ca_certs={certificates / 'ca.crt'}") == ""
    assert space.server.xlen(space.keys.events) > 0
