import gzip
import json
import socket

from tests.sessions import READ, chat, session
from tests.web.site import API
from warmstart import Client
from warmstart_schemas.limits import MAX_EVENT_BYTES, MEGABYTE
from warmstart_worker.web import bodies

JSON = {"Content-Type": "application/json"}
GZIP = JSON | {"Content-Encoding": "gzip"}
PRIVATE = "private-words"


def outcome_of(answer):
    assert PRIVATE not in answer.text
    return answer.status_code, answer.json().get("error")


def padded(size):
    return json.dumps({"session_id": "s", "outcome": "success", "messages": chat(READ), "pad": " " * size}).encode()


def raw_answer(site, head):
    with socket.create_connection(("127.0.0.1", site.base_url.port), timeout=60) as connection:
        lines = [f"POST {API}/settle HTTP/1.1", "Host: localhost", "Content-Type: application/json", head, "", ""]
        connection.sendall("\r\n".join(lines).encode())
        return connection.recv(4096)


def test_each_mistake_gets_its_own_error_which_quotes_nothing(site, space):
    deep = {PRIVATE: 1}
    for _ in range(100):
        deep = {PRIVATE: deep}
    wrong_fields = [
        ("settle", [PRIVATE]),
        ("settle", {"messages": chat(READ, prompt=PRIVATE)}),
        ("settle", {"session_id": "s", "messages": PRIVATE}),
        ("settle", session(PRIVATE * 100, READ)),
        ("settle", session("s", READ, status=PRIVATE)),
        ("settle", session("s", READ, task_type=f"{PRIVATE}!")),
        ("settle", session("s", READ, usage={"input_tokens": PRIVATE})),
        ("start", {"session_id": "s", "format": PRIVATE}),
        ("start", {"session_id": "s", "tools": [{PRIVATE: PRIVATE}]}),
        ("start", {"session_id": "s", "tools": [{"functionDeclarations": 7}]}),
        ("report", {"session_id": "s", "outcome": f"{PRIVATE} - at {PRIVATE}"}),
        ("hint", {"tool": PRIVATE}),
    ]
    for call, body in wrong_fields:
        assert outcome_of(site.post(f"{API}/{call}", json=body)) == (422, "invalid_request"), body
    for messages in ([{PRIVATE: PRIVATE}], {PRIVATE: 1}, chat(("tool", deep, PRIVATE))):
        answer = site.post(f"{API}/settle", json={"session_id": "s", "messages": messages})
        assert outcome_of(answer) == (422, "invalid_transcript")
    for content in ("", f'{{"{PRIVATE}', "[" * 200_000, '{"a": ' + "9" * 5000 + "}"):
        assert outcome_of(site.post(f"{API}/settle", content=content, headers=JSON)) == (400, "invalid_json")
    for headers in ({"Content-Type": "text/plain"}, JSON | {"Content-Encoding": "br"}):
        assert outcome_of(site.post(f"{API}/settle", content="{}", headers=headers)) == (415, "unsupported_media_type")
    assert outcome_of(site.post(f"/v1/namespaces/@{PRIVATE}/settle", json={})) == (404, "not_found")
    assert outcome_of(site.post(f"{API}/{PRIVATE}", json={})) == (404, "not_found")
    assert outcome_of(site.get(f"{API}/settle")) == (405, "method_not_allowed")
    assert "session_id" in site.post(f"{API}/report", json={}).json()["message"]
    assert space.events.last_id() is None


def test_the_size_limit_holds_however_the_body_is_sent(site):
    def report(content, headers):
        return outcome_of(site.post(f"{API}/report", content=content, headers=headers))

    fits, too_large = padded(3 * MEGABYTE), padded(4 * MEGABYTE)
    for body, expected in ((fits, (202, None)), (too_large, (413, "too_large"))):
        assert report(body, JSON) == expected
        assert report(iter([body[:1000], body[1000:]]), JSON) == expected
        assert report(gzip.compress(body, 1), GZIP) == expected
    packed = gzip.compress(padded(10))
    for broken in (packed[:-4], packed + b"more", b"not gzip", b""):
        assert report(broken, GZIP) == (400, "invalid_body")
    assert raw_answer(site, f"Content-Length: {MAX_EVENT_BYTES + 1}").startswith(b"HTTP/1.1 413")


def test_a_50_megabyte_transcript_is_taken(site, space):
    line = session("s", *[("read_file", {"path": "log"}, "a line of a log\n" * 65536)] * 50)
    assert site.post(f"{API}/settle", json=line).status_code == 202
    assert space.events.last_id()


def test_large_bodies_share_a_budget_that_small_ones_are_outside(site, monkeypatch):
    monkeypatch.setattr(bodies, "_MOST_HELD_BYTES", 3 * MEGABYTE)
    for size, status in ((4, 503), (2, 202), (2, 202)):
        assert site.post(f"{API}/settle", content=padded(size * MEGABYTE), headers=JSON).status_code == status
    monkeypatch.setattr(bodies, "_MOST_HELD_BYTES", 0)
    assert site.post(f"{API}/settle", content=padded(10), headers=JSON).status_code == 202


def test_a_body_that_never_comes_is_given_up_on(site, monkeypatch):
    monkeypatch.setattr(bodies, "_UPLOAD_SECONDS", 0.05)
    assert raw_answer(site, "Content-Length: 10").startswith(b"HTTP/1.1 408")


def test_a_bug_is_a_500_that_keeps_its_message_to_itself(site, monkeypatch):
    def fail(*_):
        raise KeyError(PRIVATE)

    monkeypatch.setattr(Client, "report", fail)
    answer = site.post(f"{API}/report", json={"session_id": "s", "outcome": "success"})
    assert outcome_of(answer) == (500, "internal_error")
