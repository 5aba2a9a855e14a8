"""Servers and proxies that will never take some request."""

import os
import random

import msgspec
import pytest

from tests.client.test_over_http import remote, site, stored  # noqa: F401
from tests.limited_proxy import limited_proxy
from tests.sessions import READ, chat
from warmstart import Client
from warmstart.transport.address import resolve_address
from warmstart.transport.spool import Spool, client_folder
from warmstart_schemas.wire import decode_event
from warmstart_worker.session.union import turns_of, union_of


def noise(seed, size=7000):
    """Text that compresses little, and holds no secret."""
    return "".join(random.Random(seed).choices("bcdfghlmnqrvwxz()+,/~!; ", k=size))


def write(number, files=1):
    return "write_files", {f"file{file}": noise(f"{number} {file}") for file in range(files)}, "ok"


def spool_of(url, token=None):
    return Spool(client_folder(resolve_address(url, token)) / "default")


def events_of(space, session_id):
    return [event for event in stored(space) if event.session_id == session_id]


@pytest.fixture
def port(site):  # noqa: F811
    return site.base_url.port


@pytest.mark.parametrize("manner", ["reads", "answers", "hangs up"])
def test_an_event_over_a_proxys_limit_arrives_whole_and_so_do_later_ones(manner, port, space, caplog):
    with limited_proxy(port, manner=manner) as proxy:
        far = remote(proxy.url)
        far.settle("large", chat(*(write(number, 3) for number in range(100))), "success")
        far.settle("later", chat(READ))
    assert (proxy.refused > 0, len(spool_of(proxy.url)), caplog.text) == (True, 0, "")
    events = events_of(space, "large")
    assert [seen.call.arguments for seen in union_of(events)] == [write(number, 3)[1] for number in range(100)]
    assert (sum(len(event.calls) for event in events), sum(len(event.user_turns) for event in events)) == (100, 1)
    assert ({event.outcome for event in events}, len(events_of(space, "later"))) == ({"success"}, 1)


def test_an_event_over_the_limit_of_redis_is_split_too(server, space):
    space.server.config_set("proto-max-bulk-len", "1mb")
    try:
        client = Client(server.url, deadline=30)
        client.settle("large", chat(*(write(number, 3) for number in range(100))))
    finally:
        space.server.config_set("proto-max-bulk-len", "512mb")
    assert (len(spool_of(server.url)), len(union_of(stored(space)))) == (0, 100)


def test_a_spooled_batch_over_the_limit_arrives_in_order(port, space):
    with limited_proxy(port, limit=10_000) as proxy:
        far, proxy.judge = remote(proxy.url), lambda body: 503
        for number in range(15):
            far.settle(str(number), chat(write(number)))
        proxy.judge = lambda body: None
        assert far.flush(30)
    assert [event.session_id for event in stored(space)] == list(map(str, range(15)))


def test_turns_that_are_too_large_together_keep_their_order(port, space):
    said = [noise(number).strip() for number in range(6)]
    messages = []
    for number, text in enumerate(said):
        call = {"id": str(number), "type": "function", "function": {"name": "look", "arguments": "{}"}}
        messages += {"role": "user", "content": text}, {"role": "assistant", "tool_calls": [call]}
    with limited_proxy(port, limit=10_000) as proxy:
        remote(proxy.url).settle("s", messages)
    events = stored(space)
    assert sorted(turns_of(events, union_of(events))) == list(enumerate(said))


def test_a_call_that_cannot_be_split_is_set_aside_once_and_can_be_sent_later(port, space, caplog):
    with limited_proxy(port, limit=10_000) as proxy:
        far, spool = remote(proxy.url), spool_of(proxy.url)
        far.settle("s", chat(READ, write(0, 5)))
        far.settle("s", chat(READ, write(0, 5)), "failure")
        assert (len(spool), spool.set_aside_in_all(), caplog.text.count("set aside")) == (0, 1, 1)
        assert (len(union_of(stored(space))), stored(space)[-1].outcome) == (1, "failure")
        for file in spool.set_aside_folder.iterdir():
            os.utime(file, (0, 0))
        (later := remote(proxy.url)).settle("s", chat(READ, write(0, 5)), "failure")
        assert (far.flush(30), later.flush(30)) == (False, False)
        proxy.limit *= 10
        for file in spool.set_aside_folder.iterdir():
            file.rename(file.parent.with_name("spool") / file.name)
        assert far.flush(30)
    assert len(union_of(stored(space))) == 2


@pytest.mark.parametrize("status", [400, 403, 422])
def test_any_refusal_of_one_event_lets_the_others_by(status, port, space):
    def names_bad(body):
        first = msgspec.msgpack.decode(body)[0]
        return any(isinstance(one, bytes) and decode_event({b"zstd": one}).session_id == "bad" for one in first)

    with limited_proxy(port) as proxy:
        far, proxy.judge = remote(proxy.url), lambda body: 503
        for name in ("a", "b", "bad", "c"):
            far.settle(name, chat(READ, READ))
        proxy.judge = lambda body: status if names_bad(body) else None
        assert [far.flush(30), far.flush(30), remote(proxy.url).flush(30)] == [False, False, True]
    assert ([event.session_id for event in stored(space)], spool_of(proxy.url).set_aside_in_all()) == (list("abc"), 1)


@pytest.mark.parametrize(("status", "manner"), [(400, "reads"), (403, "reads"), (413, "reads"), (413, "hangs up")])
def test_a_refusal_of_everything_is_an_outage(status, manner, port, space, caplog):
    with limited_proxy(port, manner=manner) as proxy:
        far, spool, proxy.judge = remote(proxy.url), spool_of(proxy.url), lambda body: status
        far.report("s")
        assert (len(spool), spool.set_aside_in_all(), "cannot use" in caplog.text) == (1, 0, True)
        proxy.judge = lambda body: None
        assert far.flush(30)
    assert (len(stored(space)), len(spool)) == (1, 0)


def test_a_spool_is_shared_by_one_holders_tokens_and_by_nobody_elses():
    def folder(holder, secret):
        return client_folder(resolve_address("http://127.0.0.1:1", f"wst_{holder * 12}_{secret * 48}"))

    assert folder("a", "1") == folder("a", "2") != folder("b", "1")
