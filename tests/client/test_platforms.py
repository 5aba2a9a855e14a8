"""The base install where RE2 has no wheel, and without what only POSIX has. Both are simulated."""

import os
import random
import socket
import subprocess
import sys
import uuid

import pytest

from tests.client.test_redaction import FRAGMENTS, PASSWORD, PLACES, TOKENS
from tests.sessions import READ, chat
from tests.slow_link import SlowLink
from warmstart import Client
from warmstart.outgoing import scrub_id
from warmstart.redaction import REDACTED, engine, matchers, redact


@pytest.fixture
def without_re2(monkeypatch):
    """Call it to switch."""

    def forget_rules():
        engine._built_in.cache_clear()
        engine._extra_rules.cache_clear()

    yield lambda: (monkeypatch.setattr(matchers, "has_re2", lambda: False), forget_rules())
    forget_rules()


def test_the_built_in_rules_redact_the_same_without_re2(without_re2):
    chance = random.Random(0)
    texts = [*TOKENS, *(place.replace("§", PASSWORD) for place in PLACES)]
    texts += ["".join(chance.choices(FRAGMENTS, k=8)) for _ in range(1000)]
    expected = list(map(redact, texts))
    without_re2()
    assert list(map(redact, texts)) == expected


@pytest.mark.parametrize(
    "pattern",
    [r"ÉMP-\d+", r"(?i)émp-\d+", r"\bID\w+", r"\p{Greek}+", r"(?m)^key \S+$", "x*", "ID[[:digit:]]+", "I(?i)d3"],
)
def test_an_operators_pattern_redacts_the_same_without_re2(pattern, without_re2):
    text = "é \ud800 ÉMP-12, éID34 and αβγ\nkey 密码\nxx"
    expected = redact(text, (pattern,))
    without_re2()
    assert redact(text, (pattern,)) == expected != text


@pytest.mark.parametrize("pattern", [r"\QID\E1", "ID{,2}", "ID{e}", r"\x{49}D"])
def test_a_pattern_that_needs_re2_hides_everything_and_says_so(pattern, without_re2, caplog):
    without_re2()
    assert redact("badge <ID1\n", (pattern,)) == REDACTED
    assert "secret pattern 1 without RE2" in caplog.text


@pytest.mark.parametrize(
    ("text", "patterns"),
    [("eyJ" * 20_000 + ".", ()), ("curl " * 12_000 + "-", ()), ("a" * 80 + "!c", ("(a|aa)+c",))],
    ids=range(3),
)
def test_text_that_makes_the_search_backtrack_is_hidden_whole(text, patterns, without_re2, monkeypatch):
    without_re2()
    monkeypatch.setattr(matchers, "_SECONDS_PER_BYTE", 0)
    assert redact(f"{text} password={PASSWORD}", patterns) == REDACTED


def test_without_unix_sockets_or_user_ids_a_url_works_and_the_default_spools(server, space, tmp_path, monkeypatch):
    monkeypatch.setenv("WARMSTART_HOME", str(tmp_path / ("deep" * 30)))
    with monkeypatch.context() as windows:
        windows.delattr(os, "getuid")
        windows.delattr(socket, "AF_UNIX")
        client = Client()
        assert client.start("s").reason == "unavailable"
        assert not client.flush()
    program = (
        "import os, socket, sys; del os.getuid, os.fork, socket.AF_UNIX; sys.modules.update(fcntl=None, pwd=None);"
        "from warmstart import Client; client = Client(sys.argv[1], deadline=30);"
        f"client.start('s'); client.settle('s', {chat(READ)})"
    )
    with SlowLink(server.socket) as link:
        subprocess.run([sys.executable, "-c", program, f"redis://127.0.0.1:{link.port}"], check=True)
    assert space.server.xlen(space.keys.events) == 2


def test_no_rule_changes_a_uuid_which_is_why_the_client_need_not_look():
    chance = random.Random(0)
    ids = [str(uuid.UUID("".join(chance.choices(digits, k=32)))) for digits in ("0123456789abcdef", "0145") * 2000]
    assert list(map(scrub_id, ids)) == ids


def test_a_briefing_loads_no_reader_redaction_or_http(server):
    program = (
        f"import sys; from warmstart import Client; Client(sys.argv[1], deadline=30).start('{uuid.UUID(int=1)}');"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program, server.url], text=True).split()
    slow = {"warmstart.formats", "warmstart.redaction", "http.client", "logging", "subprocess", "hashlib"}
    assert not slow & set(loaded)
