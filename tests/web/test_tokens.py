"""Tokens for one user, and for a server that speaks for its users."""

import msgspec
import pytest

from tests.cli.conftest import cli  # noqa: F401
from tests.pipeline.harness import everything_stored, learn, settled
from tests.sessions import READ, chat, session
from tests.spans import agent_run, export
from tests.web.site import ADMIN_TOKEN, AGENT_TOKEN, API, bearer
from warmstart import Client
from warmstart.transport.address import resolve_address
from warmstart.transport.connection import Deadline
from warmstart.transport.open_channel import open_channel
from warmstart_schemas.events import OutcomeReported, SessionSettled
from warmstart_schemas.hashing import owner_key, session_key
from warmstart_schemas.keys import view_fields
from warmstart_schemas.wire import decode_event, encode_event, pack
from warmstart_worker.index.dead_letters import dead_letters
from warmstart_worker.operations.issued_tokens import issue


@pytest.fixture
def tokens(space):
    made = {name: issue(space.server, "default", "user", name).decode() for name in ("ada", "bo")}
    shop = issue(space.server, "default", "trusted", "shop").decode()
    return made | {"server": shop, "team": AGENT_TOKEN, "admin": ADMIN_TOKEN}


def channel(site, token):
    return open_channel(resolve_address(str(site.base_url), token), "default")


def logged(space, kind):
    events = (decode_event(fields) for _, fields in space.server.xrange(space.keys.events))
    return [event for event in events if isinstance(event, kind)]


@pytest.mark.parametrize("server_has", ["site", "locked_site"])
def test_a_token_is_made_and_revoked_with_no_restart(cli, space, request, server_has):  # noqa: F811
    site = request.getfixturevalue(server_has)

    def status(token, api=API):
        return site.post(f"{api}/start", json={"session_id": "s"}, headers=bearer(token)).status_code

    old, new, other = (cli("token", "create", "--user", name).out.strip() for name in ("ada", "ada", "bo"))
    assert [status(old), status(old + "0"), status(old, "/v1/namespaces/other")] == [200, 401, 403]
    assert site.get("/metrics", headers=bearer(old)).status_code == 403
    assert old[-20:].encode() not in everything_stored(space.server)

    (bos,) = (row["id"] for row in cli("token", "list", "--json").json if row["name"] == "bo")
    assert "Revoked 1 token" in cli("token", "revoke", bos).out
    assert [status(old), status(new), status(other)] == [200, 200, 401]
    assert [cli("token", "revoke", "ada", "-n", name).code for name in ("other", "default")] == [1, 0]
    assert [status(old), status(new), cli("token", "create").code] == [401, 401, 1]


def test_in_an_outage_a_token_that_was_in_use_can_still_spool(locked_site, server, tokens):
    def status(name):
        return locked_site.post(f"{API}/settle", json=session("s", READ), headers=bearer(tokens[name])).status_code

    assert status("ada") == 202
    server.kill()
    assert (status("ada"), status("bo")) == (202, 503)


@pytest.mark.parametrize("route", ["settle", "inside the messages", "relay", "traces"])
def test_the_token_decides_who_sent_a_session(locked_site, space, tokens, route):
    for name, token in tokens.items():
        said = session(name, READ, user="cy", sender="trusted")
        if route == "relay":
            event = settled(name, READ, user="cy", sender="team" if name == "admin" else "trusted")
            channel(locked_site, token).publish([encode_event(event)], {}, Deadline(30))
        elif route == "traces":
            spans = agent_run(name, READ, on_all={"user.id": "cy", "gen_ai.conversation.id": name})
            locked_site.post(f"{API}/v1/traces", json=export(*spans), headers=bearer(token))
        else:
            body = said if route == "settle" else {"session_id": name, "messages": said}
            locked_site.post(f"{API}/settle", json=body, headers=bearer(token))
    assert {(event.session_id, event.user, event.sender) for event in logged(space, SessionSettled)} == {
        ("ada", "ada", "user"),
        ("bo", "bo", "user"),
        ("team", "cy", "team"),
        ("server", "cy", "trusted"),
        ("admin", "cy", "trusted"),
    }


def test_an_event_that_cannot_be_read_is_not_kept_for_a_release_that_can(locked_site, space, tokens):
    future = encode_event(msgspec.structs.replace(settled("s", READ, user="ada"), version=99))
    channel(locked_site, tokens["team"]).publish([future, b"junk"], {}, Deadline(30))
    assert b"session_settled" not in everything_stored(space.server)
    learn(space)
    assert sorted(letter.session_id or "" for letter in dead_letters(space)) == ["", "s"]


def test_the_token_decides_whose_own_view_is_read(locked_site, space, tokens):
    for name in ("ada", "bo"):
        space.server.hset(space.keys.view, mapping=dict.fromkeys(view_fields(owner_key(name)), pack(name)))

    def own(token, key):
        return channel(locked_site, token).views(key, (None, None), Deadline(30)).own.body

    ada, bo = pack("ada"), pack("bo")
    assert {name: [own(token, key) for key in (owner_key("ada"), None)] for name, token in tokens.items()} == {
        "ada": [ada, ada],
        "bo": [bo, bo],
        "team": [None, None],
        "server": [ada, None],
        "admin": [ada, None],
    }


def test_a_cursor_is_shown_only_to_its_writer(locked_site, space, tokens):
    with Client(str(locked_site.base_url), token=tokens["ada"], deadline=30) as ada:
        ada.settle("s", chat(READ))
        ada.settle("s", chat(READ))
    assert [len(event.calls) for event in logged(space, SessionSettled)] == [1, 0]
    cursors = {name: channel(locked_site, tokens[name]).progress([session_key("s")], Deadline(30)) for name in tokens}
    assert [name for name in cursors if cursors[name].cursors] == ["ada"]


def test_a_user_cannot_tell_the_outcome_of_anothers_session(locked_site, space, tokens):
    learn(space, settled("s", READ, user="ada"))
    body, url = {"session_id": "s", "outcome": "failure"}, str(locked_site.base_url)
    with Client(url, token=tokens["bo"], deadline=30) as bo:
        bo.report("s", "failure")
        assert bo.flush()
    assert locked_site.post(f"{API}/report", json=body, headers=bearer(tokens["bo"])).status_code == 403
    assert logged(space, OutcomeReported) == []
    for name in ("ada", "team", "server"):
        assert locked_site.post(f"{API}/report", json=body, headers=bearer(tokens[name])).status_code == 202
