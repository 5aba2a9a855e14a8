"""The agent never suffers. Waiting is checked by adding up the timeouts granted, not by the clock on the wall."""

import logging
import socket
import threading
import time
from contextlib import suppress

import pytest

from tests.pipeline.harness import learn, run_json, settled
from tests.servers import free_port
from tests.sessions import MISSING_MODULE, READ, RUN, WRITE, chat, shell
from warmstart import Client
from warmstart.transport import connection
from warmstart.transport.spool import Spool
from warmstart_schemas.wire import decode_event
from warmstart_worker.index.status import read_status
from warmstart_worker.pipeline.catch_up import catch_up


@pytest.fixture
def waits(monkeypatch):
    """The timeouts of the socket operations that ran out."""
    ran_out = []

    class Socket(socket.socket):
        def recv(self, *arguments):
            try:
                return super().recv(*arguments)
            except TimeoutError:
                ran_out.append(self.gettimeout())
                raise

    monkeypatch.setattr(connection.socket, "socket", Socket)
    return ran_out


def every_call(client):
    return [
        lambda: client.start("s").reason == "unavailable" and client.start("s").text == "",
        lambda: client.top("code") is None,
        lambda: client.preview().reason == "unavailable",
        lambda: client.hint("bash", MISSING_MODULE, "s") == [],
        lambda: client.settle("s", chat(READ, WRITE)) is None,
        lambda: client.report("s", "success") is None,
    ]


def check_spool_arrives(client, space):
    client.deadline = 30
    client.top()
    catch_up(space)
    status = read_status(space)
    assert (status.sessions, status.calls, status.outcomes) == (1, 2, {"success": 1})
    assert status.briefings == {"unavailable": 1}


def test_with_the_server_down_calls_come_back_empty_and_events_arrive_later(server, space, caplog):
    client = Client(server.url)
    server.kill()
    assert all(call() for call in every_call(client))
    assert len([record for record in caplog.records if record.levelno >= logging.WARNING]) == 1
    server.start()
    check_spool_arrives(client, space)


def test_with_the_server_stalled_each_call_waits_no_longer_than_its_deadline(server, space, waits):
    client = Client(server.url)
    client.top()
    server.stall()
    calls = [lambda: client.start("s").reason == "unavailable", *every_call(client)[1:]]
    for call in calls:
        waits.clear()
        assert call()
        assert sum(waits) <= 0.25
    server.resume()
    check_spool_arrives(client, space)


def test_a_server_that_trickles_forever_cannot_hold_a_call():
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def trickle():
            with listener.accept()[0] as peer, suppress(OSError):
                peer.sendall(b"$1000000\r\n")
                for _ in range(1_000_000):
                    peer.sendall(b"x")
                    time.sleep(0.01)

        threading.Thread(target=trickle, daemon=True).start()
        assert Client(f"redis://127.0.0.1:{listener.getsockname()[1]}").top() is None


def test_a_name_lookup_that_hangs_cannot_hold_a_call(monkeypatch):
    release, lookups = threading.Event(), []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *where, **_: (lookups.append(where), release.wait(), [])[2])
    port = free_port()
    client = Client(f"redis://127.0.0.1:{port}")
    assert [client.start("s").reason, client.start("s").reason] == ["unavailable"] * 2
    assert lookups.count(("127.0.0.1", port)) == 1
    release.set()


def test_a_connection_that_the_server_dropped_is_replaced_within_the_call(server, client, space):
    learn(space, settled("old", RUN))
    assert client.top()
    server.kill()
    server.start()
    assert client.top()


def test_a_client_never_starts_a_server(tmp_path):
    Client().settle("s", chat(READ))
    assert {file.parent.name for file in tmp_path.rglob("*") if not file.is_dir()} == {"spool", "spooled"}


def test_a_command_drains_the_spool(server):
    server.kill()
    Client(server.url, "other").settle("s", chat(READ))
    server.start()
    run_json("status", "--url", server.url)
    assert run_json("status", "--url", server.url, "--namespace", "other")["unread"] == 1


def test_a_long_outage_spools_each_call_once(server, space, tmp_path):
    server.kill()
    calls = [shell(f"cat file{n}") for n in range(30)]
    for turn in range(1, 31):
        Client(server.url).settle("s", chat(*calls[:turn]))
    assert sum(len(decode_event({b"zstd": file.read_bytes()}).calls) for file in tmp_path.glob("**/spool/*")) == 30
    server.start()
    assert Client(server.url).flush(30)
    catch_up(space)
    assert read_status(space).calls == 30


def test_a_spool_drains_over_several_calls_on_a_link_too_slow_for_one(server, space, monkeypatch):
    server.kill()
    client = Client(server.url, deadline=30)
    for number in range(40):
        client.settle(f"s{number}", chat(READ))
    server.start()
    call = connection.Server.call

    def narrow(self, commands, deadline):
        if sum(command[0] == "XADD" for command in commands) > 5:
            raise connection.UnavailableError("timed out")
        return call(self, commands, deadline)

    monkeypatch.setattr(connection.Server, "call", narrow)
    for _ in range(8):
        client.top()
    assert space.server.xlen(space.keys.events) == 40


def test_a_full_spool_drops_counts_and_logs(tmp_path, caplog):
    spool = Spool(tmp_path, limit=3 * 4096)
    assert [spool.keep([b"event"]) for _ in range(5)] == [True, True, True, False, False]
    assert (len(spool), spool.dropped, Spool(tmp_path).dropped_in_all()) == (3, 2, 2)
    assert "dropped 2 event(s)" in caplog.text
    assert [list(batch.values()) for batch in spool.batches()] == [[b"event"], [b"event"] * 2]
    spool.remove_batch(next(spool.batches()))
    assert spool.keep([b"event"])


def test_an_unwritable_spool_does_not_break_the_agent_or_lose_later_turns(server, space, tmp_path, monkeypatch, caplog):
    (tmp_path / "a-file").touch()
    monkeypatch.setenv("WARMSTART_HOME", str(tmp_path / "a-file" / "home"))  # not even root can write there
    client = Client(server.url, deadline=30, holdout=0)
    server.kill()
    client.settle("s", chat(READ))
    assert (client.dropped, "dropped 1 event(s)" in caplog.text) == (1, True)
    server.start()
    assert not client.flush()
    client.settle("s", chat(READ, WRITE))
    assert client.flush()
    catch_up(space)
    assert read_status(space).calls == 2
    assert client.start("next") == client.start("next")


def test_a_damaged_spool_file_becomes_a_dead_letter_and_holds_up_nothing(server, space, tmp_path):
    server.kill()
    client = Client(server.url, deadline=30)
    client.settle("a", chat(READ))
    client.settle("b", chat(READ))
    min(tmp_path.glob("**/spool/*")).write_bytes(b"")
    server.start()
    assert client.flush(30)
    catch_up(space)
    assert (read_status(space).sessions, read_status(space).dead) == (1, 1)


def test_a_nearly_full_server_still_briefs_while_events_are_spooled(server, space):
    learn(space, settled("old", RUN))
    space.server.setrange("ballast", 8_000_000, "x")  # a large request's buffers would count, until they are freed
    space.server.config_set("maxmemory", int(space.server.info("memory")["used_memory"] * 1.05))
    client = Client(server.url, deadline=30, holdout=0)
    assert client.start("s", "code").reason == "served"
    client.settle("s", chat(READ))
    assert space.server.xlen(space.keys.events) == 1
    space.server.delete("ballast")
    assert client.flush(30)
    assert space.server.xlen(space.keys.events) == 3
