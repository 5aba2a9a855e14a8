import socket

import pytest

from tests.sessions import READ, session
from tests.web.site import ADMIN_TOKEN, AGENT_TOKEN, API, METRICS_TOKEN, bearer, teach
from warmstart.transport.address import resolve_address
from warmstart_worker.errors import RefusedError
from warmstart_worker.operations.curation import templates_of
from warmstart_worker.web import server as web_server
from warmstart_worker.web.dashboard import dashboard_routes
from warmstart_worker.web.tokens import ADMIN, METRICS, Grant, read_tokens

SECRET = "a-secret-of-quite-enough-length"


def test_each_token_opens_only_its_own_doors(locked_site, space):
    teach(space)
    doors = {
        "own": ("POST", f"{API}/settle"),
        "other": ("POST", "/v1/namespaces/default2/settle"),
        "metrics": ("GET", "/metrics"),
        "openapi": ("GET", "/v1/openapi.json"),
        "dashboard": ("GET", "/"),
    }
    opens = {
        ADMIN_TOKEN: set(doors),
        AGENT_TOKEN: {"own", "openapi"},
        METRICS_TOKEN: {"metrics", "openapi"},
        ADMIN_TOKEN[:-1]: set(),
    }
    for token, allowed in opens.items():
        for door, (method, path) in doors.items():
            answer = locked_site.request(method, path, json=session("s", READ), headers=bearer(token))
            assert answer.status_code in ((200, 202) if door in allowed else (403,) if allowed else (401,)), door

    form = {"item": templates_of(space)[0].id}
    for route in dashboard_routes(None):
        method, path = min(route.methods), route.path.format(namespace="default")
        assert locked_site.request(method, path, data=form).status_code == 401
        for token in (AGENT_TOKEN, METRICS_TOKEN):
            assert locked_site.request(method, path, data=form, headers=bearer(token)).status_code == 403
    assert space.control.last_id() is None


def test_a_token_counts_only_in_the_authorization_header(locked_site):
    assert locked_site.get("/", auth=("anyone", ADMIN_TOKEN)).status_code == 200
    assert locked_site.get("/").headers["WWW-Authenticate"].startswith("Basic")
    assert locked_site.get("/metrics").headers["WWW-Authenticate"].startswith("Bearer")
    assert locked_site.get("/", params={"token": ADMIN_TOKEN, "access_token": ADMIN_TOKEN}).status_code == 401
    for odd in (b"Bearer", b"Basic !!!", b"Basic \xff", b"Bearer \xff", ADMIN_TOKEN.encode()):
        assert locked_site.get("/", headers={"Authorization": odd}).status_code == 401
    for probe in ("/healthz", "/livez"):
        assert locked_site.get(probe).text == "ok\n"


def test_a_browser_that_gives_another_roles_token_is_asked_again(locked_site):
    for token in (AGENT_TOKEN, METRICS_TOKEN):
        answer = locked_site.get("/", auth=("me", token), headers={"Accept": "text/html"})
        assert (answer.status_code, answer.headers["WWW-Authenticate"][:5]) == (401, "Basic")
        assert "<h1>Sign in</h1>" in answer.text
    assert locked_site.get("/metrics", auth=("me", METRICS_TOKEN)).status_code == 200


def test_with_no_tokens_only_this_machines_own_names_are_answered(site):
    for host in ("localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:8734"):
        assert site.get("/", headers={"Host": host}).status_code == 200
    for host in ("rebound.example", "localhost.example", "127.0.0.1.example", "[", ""):
        for path in ("/", "/metrics"):
            assert site.get(path, headers={"Host": host}).json()["error"] == "unknown_host"
    assert site.get("/", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 403


def test_other_pages_can_neither_read_nor_change_anything(site, space):
    teach(space)
    form = {"item": templates_of(space)[0].id}
    foreign = [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "empty"},
    ]
    for headers in foreign:
        for answer in (
            site.get("/", headers=headers),
            site.options(f"{API}/settle", headers=headers),
            site.post(f"{API}/settle", json=session("s", READ), headers=headers),
            site.post("/ns/default/delete", data=form, headers=headers),
        ):
            assert answer.json()["error"] == "cross_origin"
            assert "Access-Control-Allow-Origin" not in answer.headers
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert site.post("/ns/default/delete", data=form, headers=link).status_code == 403
    assert site.get("/ns/default/delete", params=form, headers=link).status_code == 405
    policy = site.get("/", headers=link).raise_for_status().headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert space.control.last_id() is None


def test_with_tokens_it_works_behind_a_tls_proxy_and_by_address(locked_site, space):
    teach(space)
    form, origin = {"item": templates_of(space)[0].id}, {"Origin": "https://warm.example"} | bearer(ADMIN_TOKEN)
    for proxied in ({"Host": "warm.example"}, {"X-Forwarded-Host": "warm.example"}, {"Sec-Fetch-Site": "same-origin"}):
        answer = locked_site.post("/ns/default/pin", data=form, headers=origin | proxied)
        assert answer.headers["Location"].startswith("/ns/default/templates?")
    assert locked_site.post("/ns/default/pin", data=form, headers=origin | {"Host": "b.example"}).status_code == 403
    assert locked_site.get("/metrics", headers={"Host": "192.0.2.7:8734"} | bearer(METRICS_TOKEN)).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
def test_any_address_but_loopback_needs_tokens(host, monkeypatch):
    def never_listen(*_, **__):
        raise OSError("it got as far as listening")

    monkeypatch.setattr(socket, "create_server", never_listen)
    monkeypatch.setattr(web_server, "configure_logs", lambda: None)
    with pytest.raises(RefusedError, match="needs tokens"):
        web_server.serve(resolve_address(None), None, host, 8734)
    monkeypatch.setenv("WARMSTART_ADMIN_TOKEN", SECRET)
    with pytest.raises(RefusedError, match="as far as listening"):
        web_server.serve(resolve_address(None), None, host, 8734)


def test_tokens_come_from_the_environment_and_a_file(tmp_path):
    file = tmp_path / "tokens.toml"
    file.write_text(f'admin = "{SECRET}1"\nmetrics = "{SECRET}2"\n[agents]\n"a.b" = ["{SECRET}3", "{SECRET}4"]\n')
    tokens = read_tokens({"WARMSTART_ADMIN_TOKEN": f"{SECRET}0\n", "WARMSTART_TOKENS_FILE": str(file)})
    agent = Grant("agent", "a.b")
    assert [tokens.grant_of(f"{SECRET}{n}".encode()) for n in range(6)] == [ADMIN, ADMIN, METRICS, agent, agent, None]
    assert not read_tokens({"WARMSTART_ADMIN_TOKEN": ""})


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "Cannot read"),
        ("", "holds no tokens"),
        ('admin = "a-secret"', "at least 24"),
        (f"admin = {SECRET}", "not valid TOML .at line 1"),
        (f'{SECRET} = "admin"', "unknown key"),
        (f'[agents]\n"{SECRET}!" = "default"', "not a namespace"),
        (f'admin = "{SECRET}"\n[agents]\ndefault = "{SECRET}"', "two roles"),
    ],
)
def test_a_bad_tokens_file_is_refused_without_being_quoted(tmp_path, text, complaint):
    file = tmp_path / "tokens.toml"
    if text is not None:
        file.write_text(text)
    with pytest.raises(RefusedError, match=complaint) as refusal:
        read_tokens({"WARMSTART_TOKENS_FILE": str(file)})
    assert "a-secret" not in str(refusal.value)
