"""`Client` with the URL of `warmstart serve`."""

import asyncio
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import msgspec
import pytest

from tests.sessions import MISSING_MODULE, READ, WRITE, chat
from tests.web.site import AGENT_TOKEN, API, METRICS_TOKEN, TOKENS, bearer, serving, teach
from warmstart import AsyncClient, Client
from warmstart.transport.address import redis_address, resolve_address
from warmstart.transport.over_http import MEDIA_TYPE
from warmstart_schemas.keys import VIEW_SECRET_PATTERNS
from warmstart_schemas.wire import decode_event
from warmstart_worker.index.status import read_status
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.web import backend


@pytest.fixture
def site(server, monkeypatch):
    monkeypatch.setattr(backend, "_CLIENT_SECONDS", 30)
    with serving(server.url, TOKENS) as http:
        yield http


def remote(url, token=AGENT_TOKEN, namespace=None):
    return Client(str(url), namespace, token=token, deadline=30, holdout=0)


def stored(space):
    return [decode_event(fields) for _, fields in space.server.xrange(space.keys.events)]


@contextmanager
def answering(status, headers, body=b""):
    """A server that is not warmstart's. Yields its URL and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            asked.append(self.path)
            self.send_response_only(status, self.headers["Authorization"])
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{other.server_port}", asked
        other.shutdown()


def test_every_method_answers_as_it_does_from_redis(site, space, client, monkeypatch):
    teach(space)
    monkeypatch.setenv("WARMSTART_TOKEN", AGENT_TOKEN)
    far = remote(site.base_url, token=None)
    assert far.start("s", "code") == client.preview("code") == far.preview("code")
    assert far.top() == client.top() is not None
    assert far.hint("bash", MISSING_MODULE, "s") == client.hint("bash", MISSING_MODULE) != []
    far.settle("s", chat(READ, WRITE))
    asyncio.run(AsyncClient(str(site.base_url), token=AGENT_TOKEN, deadline=30).report("s", False))
    catch_up(space)
    status = read_status(space)
    assert (status.outcomes, status.briefings) == ({"success": 3, "failure": 1}, {"served": 1})


def test_only_new_calls_are_sent_and_they_are_redacted_before_they_leave(site, space):
    space.server.hset(space.keys.view, VIEW_SECRET_PATTERNS, '["ACME-[0-9]+"]')
    calls = [READ, ("read_file", {"path": "licence"}, "ACME-123456")]
    for turn in (1, 2):
        remote(site.base_url).settle("s", chat(*calls[:turn]))
    first, second = stored(space)
    assert (len(first.calls), [call.result for call in second.calls]) == (1, ["[REDACTED]"])


def test_events_wait_on_the_agents_machine_while_redis_is_away(site, server, space):
    far = remote(site.base_url)
    server.kill()
    assert far.start("s").reason == "unavailable"
    far.settle("s", chat(READ))
    server.start()
    assert far.flush(30)
    assert len(stored(space)) == 2


def test_a_refused_token_loses_nothing_and_is_written_nowhere(site, space, caplog, tmp_path):
    for token, namespace in [("an-unknown-token", None), (METRICS_TOKEN, None), (AGENT_TOKEN, "other")]:
        refused = remote(site.base_url, token, namespace)
        refused.report("s")
        assert refused.preview().reason == "unavailable"
        written = [str(file).encode() + file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
        assert token not in caplog.text + str(written)
    assert "HTTP 401" in caplog.text and "HTTP 403" in caplog.text
    assert stored(space) == []
    assert remote(site.base_url).flush(30)
    assert len(stored(space)) == 2


def test_the_relay_takes_only_a_clients_requests(site):
    def post(name, *arguments):
        headers = bearer(AGENT_TOKEN) | {"Content-Type": MEDIA_TYPE}
        return site.post(f"{API}/client/{name}", content=msgspec.msgpack.encode(arguments), headers=headers).status_code

    assert [post("views", None, (None, None)), post("close"), post("views")] == [200, 404, 422]
    assert [post("progress", ["a:events"]), post("publish", [], {"a:view": b""})] == [422, 422]


@pytest.mark.parametrize(
    ("status", "headers", "body"),
    [
        (307, {"Location": "/elsewhere"}, b""),
        (200, {"Content-Type": "text/html"}, b"Sign in"),
        (200, {"Content-Type": MEDIA_TYPE, "Content-Length": "1"}, b""),
        (502, {"Transfer-Encoding": "chunked"}, b"not a chunk"),
    ],
)
def test_no_other_answer_is_followed_quoted_or_taken_for_a_receipt(status, headers, body, caplog):
    with answering(status, headers, body) as (url, asked):
        far = remote(url)
        far.report("s")
        assert not far.flush(30)
    assert set(asked) == {f"{API}/client/publish"}
    assert AGENT_TOKEN not in caplog.text


def test_after_a_429_the_client_spools_and_stays_away_for_as_long_as_it_was_told(tmp_path):
    with answering(429, {"Retry-After": "60"}) as (url, asked):
        far = remote(url)
        far.report("a")
        far.report("b")
    assert (len(asked), len(list(tmp_path.glob("**/spool/*")))) == (1, 2)


@pytest.mark.parametrize(
    ("url", "token", "complaint"),
    [
        ("http://warmstart.invalid", "private", "use https://"),
        ("http://127.0.0.1.invalid", "private", "use https://"),
        ("https://me:private@warmstart.invalid", None, "in place of a password"),
        ("https://warmstart.invalid?token=private", None, "only the options"),
        ("https://warmstart.invalid", "private\r\nX: y", "ASCII"),
        ("redis://warmstart.invalid", "private", "needs an https"),
        *[
            (f"redis://warmstart.invalid?{option}", None, "rediss://")
            for option in ("ssl=true", "TLS=1", "sll=true", "ssl=", "ssl_cert_reqs=required", "ssl_ca_certs=private")
        ],
        ("rediss://warmstart.invalid?ssl_ca_cert=private", None, "ssl_ca_certs"),
    ],
)
def test_an_unsafe_address_is_refused_without_quoting_it(url, token, complaint):
    with pytest.raises(ValueError, match=complaint) as raised:
        resolve_address(url, token)
    assert "private" not in str(raised.value)


def test_http_addresses():
    assert repr(resolve_address("https://Warmstart.invalid/team/", "private")) == "https://warmstart.invalid:443/team"
    assert resolve_address("http://[::1]:8734", "private").hosts == (("::1", 8734),)
    assert resolve_address("http://warmstart.invalid?allow_plain_http=true", "private").token == "private"
    with pytest.raises(ValueError, match="needs Redis"):
        redis_address("https://warmstart.invalid")
