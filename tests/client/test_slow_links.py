"""Links that are too slow for a deadline, or whose far end changes."""

import os
import random
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.servers import RedisServer, free_port, wait_until
from tests.sessions import READ, chat
from tests.slow_link import SlowLink
from tests.web.site import AGENT_TOKEN, TOKENS, serving, teach
from warmstart import Client
from warmstart.transport import connection, slow_links
from warmstart.transport.address import resolve_address
from warmstart.transport.channel import PackedView, Views
from warmstart_schemas.wire import decode_event

DEADLINE = 0.05


@pytest.fixture(autouse=True)
def brisk_trips(monkeypatch):
    monkeypatch.setattr(slow_links, "_PAUSE_SECONDS", 0.01)


def stored(space):
    return [decode_event(fields) for _, fields in space.server.xrange(space.keys.events)]


def spooled(tmp_path):
    return list(tmp_path.glob("**/spool/*"))


def long_session(count):
    noise = random.Random(1)
    return chat(*(("read_file", {"path": f"f{n}"}, noise.randbytes(1500).hex(" ")[:3000]) for n in range(count)))


def detached_of(home):
    """The detached processes that use this WARMSTART_HOME, on Linux."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_ours = slow_links.__name__.encode() in (process / "cmdline").read_bytes()
            if is_ours and f"={home}\0".encode() in (process / "environ").read_bytes():
                found.append(process)
    return found


def test_an_event_too_large_for_the_link_arrives_and_later_calls_do_not_wait(server, space, tmp_path, monkeypatch):
    with SlowLink(server.socket, bits_per_second=1_000_000) as link:
        client = Client(f"redis://127.0.0.1:{link.port}", deadline=DEADLINE)
        deadlines, waiting = [], connection.Deadline.waiting
        client.settle("long", long_session(100))
        monkeypatch.setattr(connection.Deadline, "waiting", lambda one: (deadlines.append(one.total), waiting(one))[1])
        client.report("long")
        wait_until(lambda: not spooled(tmp_path), what="the spool to empty")
    assert DEADLINE not in deadlines
    events = stored(space)
    assert sum(len(getattr(event, "calls", ())) for event in events) in (100, 200)  # the first try may arrive too
    assert type(events[-1]).__name__ == "OutcomeReported"


def test_a_growing_session_crosses_a_slow_link_once(server, space, tmp_path):
    with SlowLink(server.socket, round_trip=DEADLINE) as link:
        client = Client(f"redis://127.0.0.1:{link.port}", deadline=DEADLINE)
        for count in (1, 2, 3):
            client.settle("s", long_session(count))
            wait_until(lambda: not spooled(tmp_path), what="the spool to empty")
    assert [len(event.calls) for event in stored(space)] == [1, 1, 1]


def test_processes_that_end_at_once_deliver_and_are_briefed_and_leave_nothing_running(server, space, tmp_path):
    teach(space)
    program = "from warmstart import Client; print(Client(holdout=0).start('{}', 'code').reason)"
    with serving(server.url, TOKENS) as site, SlowLink(site.base_url.port, round_trip=0.14) as link:
        settings = os.environ | {"WARMSTART_URL": f"http://127.0.0.1:{link.port}", "WARMSTART_TOKEN": AGENT_TOKEN}
        reasons = []
        for name in ("first", "second"):
            reasons += subprocess.check_output([sys.executable, "-c", program.format(name)], env=settings).split()
            wait_until(lambda: not spooled(tmp_path), what="the spool to empty")
        wait_until(lambda: not detached_of(os.environ["WARMSTART_HOME"]), what="the detached processes to end")
    assert reasons == [b"unavailable", b"served"]
    assert [event.session_id for event in stored(space)][-2:] == ["first", "second"]


def test_a_saved_view_goes_stale(server, space, tmp_path):
    teach(space)
    with SlowLink(server.socket, round_trip=DEADLINE) as link:
        url = f"redis://127.0.0.1:{link.port}"
        wait_until(lambda: Client(url, deadline=DEADLINE).preview("code").reason == "served")
        server.stall()
        (saved,) = tmp_path.glob("**/view")
        wait_until(lambda: os.utime(saved, (0, 0)) or Client(url, deadline=DEADLINE).preview().reason == "unavailable")
        assert not saved.exists()
        server.kill()


class TooSlowForAgents:
    """Answers only those who can wait, with the view of whomever the token or else the request names."""

    def __init__(self, token):
        self.address = resolve_address("http://127.0.0.1:1", token)

    def views(self, user_key, known_tags, deadline):
        if deadline.total <= DEADLINE:
            raise connection.TooSlowError
        time.sleep(DEADLINE)
        user = {"team": None, "server": user_key}.get(self.address.token, self.address.token)
        return Views(PackedView(b"1", b"shared"), PackedView(b"1", user.encode()) if user else PackedView(None, None))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("server", "ann"), ("server", "bob")),
        (("server", "ann"), ("server", None)),
        (("server", "ann"), ("team", "ann")),
        (("ann", None), ("bob", None)),
        (("ann", "ann"), ("bob", "ann")),
    ],
)
def test_a_saved_view_of_ones_own_goes_to_nobody_else(first, second, tmp_path, monkeypatch):
    def ask(token, user_key):
        channel = slow_links.SlowLinkChannel(TooSlowForAgents(token), tmp_path)
        return channel.views(user_key, (None, None), connection.Deadline(DEADLINE))

    monkeypatch.setattr(slow_links.SlowLinkChannel, "wake", lambda _: None)
    with pytest.raises(connection.TooSlowError):
        ask(*first)
    slow_links.SlowLinkChannel(TooSlowForAgents(first[0]), tmp_path, first[1]).make_trip()
    assert ask(*first).own.body == b"ann"
    assert ask(*second) == Views(PackedView(b"1", b"shared"))


def test_a_refusal_that_only_the_background_hears_reaches_the_agents_log(server, caplog):
    with serving(server.url, TOKENS) as site, SlowLink(site.base_url.port, round_trip=DEADLINE) as link:
        url = f"http://127.0.0.1:{link.port}"
        wait_until(lambda: Client(url, token="unknown", deadline=DEADLINE).report("s") or "HTTP 401" in caplog.text)


def test_a_client_behind_one_address_leaves_a_demoted_primary(server, space, tmp_path):
    with RedisServer(tmp_path / "old") as old, SlowLink(old.socket) as link:
        client = Client(f"redis://127.0.0.1:{link.port}", deadline=30)
        client.settle("before", chat(READ))
        demote = ("REPLICAOF", "127.0.0.1", free_port())
        connection.Server(connection.Address(socket=str(old.socket))).call([demote], connection.Deadline(30))
        link.target = server.socket
        client.settle("after", chat(READ))
    assert ([event.session_id for event in stored(space)], spooled(tmp_path)) == (["after"], [])
