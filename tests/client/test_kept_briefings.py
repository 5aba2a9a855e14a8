import os
import time

import msgspec

from tests.hosts.namespace import lesson
from warmstart.briefing import Briefing
from warmstart.home import home
from warmstart.hosts.quiet_calls import note_errors
from warmstart.kept_briefings import Kept, KeptBriefings, reader_key

KEPT = Kept(Briefing(reason="empty"))


def test_a_briefing_leaves_the_disk_after_a_month(tmp_path):
    KeptBriefings(tmp_path).keep("old", KEPT)
    long_ago = time.time() - 31 * 86_400
    for file in tmp_path.rglob("*"):
        os.utime(file, (long_ago, long_ago))
    KeptBriefings(tmp_path).keep("new", KEPT)
    assert [KeptBriefings(tmp_path).recall(name) for name in ("old", "new")] == [None, KEPT]


def kept_under(address, namespace="shop"):
    return KeptBriefings(home() / "clients" / address / namespace)


def test_an_older_releases_briefing_opens_but_does_not_outlast_a_forget():
    (kept := kept_under("redis")).keep("s", KEPT)
    (file,) = home().glob("**/briefings/*/*")
    old = msgspec.structs.replace(lesson("bash"), sources=["anns-session"])
    file.write_bytes(msgspec.msgpack.encode(Briefing(reason="served", lessons=[old])))
    assert kept.recall("s").briefing.lessons == [lesson("bash")]
    kept.erase(lambda *_: False)
    assert not file.exists()


def test_a_forgotten_users_briefings_go_under_every_address_and_from_running_clients():
    running = [kept_under("redis"), kept_under("http"), kept_under("http", "another")]
    for kept in running:
        for user in ("ann", "bob"):
            kept.keep(user, Kept(Briefing(reason="served", lessons=[lesson("bash")]), reader_key(user)))
    kept_under("redis").erase(lambda *_: False, "ann")
    assert [[user for user in ("ann", "bob") if kept.recall(user)] for kept in running] == [
        ["bob"],
        ["bob"],
        ["ann", "bob"],
    ]


def test_a_forget_clears_the_hooks_known_errors():
    note_errors("killed", ["no ledger for Okafor"])
    (file,) = home().glob("known-errors/*")
    assert "okafor" in file.read_text()
    kept_under("redis").erase(lambda *_: False)
    assert not file.exists()
