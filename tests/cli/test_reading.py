"""`inspect` and `learn` read a file alike."""

import re

from tests.sessions import READ, WRITE, session, shell, write_sessions
from tests.traced import events_of


def test_inspect_counts_the_failures_that_learn_does(cli, tmp_path):
    hidden = shell("pytest -q | tail -5", "bash: pytest: command not found")
    file = write_sessions(tmp_path / "f.jsonl", [session("s", READ, hidden, shell("make", "no", 2))])
    cli("learn", file)
    assert cli("status", "--json").json["failed_calls"] == 2
    assert [call["failed"] for call in cli("inspect", file, "--json").json["calls"]] == [False, True, True]
    assert re.findall(r"\d+", cli("inspect", file).out) == ["3", "1", "2", "0", "0"]


def test_two_hosts_sessions_of_one_name_stay_apart(cli, tmp_path, space):
    sessions = [session("s1", READ, host="codex"), session("s1", WRITE, host="pi")]
    child = session("sub", READ, host="pi", parent_id="s1")
    one, other = (write_sessions(tmp_path / f"{n}.jsonl", rows) for n, rows in enumerate([sessions[:1], sessions[1:]]))
    both = write_sessions(tmp_path / "both.jsonl", [child, *reversed(sessions)])
    for files in ([one, other], [other], [both]):
        assert cli("learn", *files).code == 0
    found = {name: {(event.host, event.parent_id) for event in events} for name, events in events_of(space).items()}
    assert found == {"s1": {("codex", None)}, "pi:s1": {("pi", None)}, "sub": {("pi", "pi:s1")}}
    assert len(cli("inspect", both, "--json").out.splitlines()) == 3
