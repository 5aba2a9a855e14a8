"""The plain file, bad input, derived ids, and finding files."""

import json
import os
from pathlib import Path

import pytest

from tests.formats.samples import CHAT, answer, as_lines, ask, read_all, read_saved, sessions_in, user
from warmstart.formats import host_paths, json_values, read_file, walk
from warmstart_schemas.events import Usage
from warmstart_schemas.limits import MAX_CALLS

GOOD = as_lines([{"session_id": "good", "messages": CHAT}])


def plain(**fields):
    return json.dumps({"session_id": "private", "messages": [user("private")], **fields})


def test_the_plain_file_takes_what_is_known_of_a_session(tmp_path):
    names = {"user": "u", "parent_id": "p", "correlation_id": "c", "host": "h", "model": "m", "task_type": "Deploy"}
    usage = {"prompt_tokens": 3, "completion_tokens": 1}
    line = plain(session_id=12.0, outcome=" Failure", status="ABORTED", usage=usage, type="x", colour="red", **names)
    [session] = sessions_in(tmp_path, line)
    assert {key: getattr(session, key) for key in names} == names
    assert (session.session_id, session.outcome, session.status) == ("12", "failure", "aborted")
    assert session.usage == Usage(3, 1)


def test_what_python_writes_beyond_the_json_standard_is_read(tmp_path):
    [session] = sessions_in(tmp_path, plain(outcome=float("nan"), messages=[user("a\ud800\0\u2028b")]))
    assert (session.outcome, session.user_turns) == (None, ["a\ufffd\0\u2028b"])


BAD_LINES = {
    "cut short": plain()[:-9].encode(),
    "Expecting an object": b"private",
    "not UTF-8": plain().encode().replace(b"private", b"priv\xe9"),
    "nested more than": b'{"messages":' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    "too many digits": b'{"n":' + b"9" * 5000 + b"}",
    "expected an object with `messages`": b'{"session_id": "private"}',
    "`messages` must be a list": plain(messages="private").encode(),
    "no known format": plain(messages=[{"private": 1}]).encode(),
    "`outcome` must be one of": plain(outcome="private").encode(),
    "`status` must be one of": plain(status="private").encode(),
    "`task_type` must be": plain(task_type="private words").encode(),
    "`session_id` must be": plain(session_id=["private"]).encode(),
    "`session_id` is longer": plain(session_id="private" * 100).encode(),
}


@pytest.mark.parametrize("cause", BAD_LINES)
@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_bad_line_is_named_without_its_text_and_the_rest_is_read(tmp_path, cause, number):
    lines = [GOOD.encode()] * 2
    lines.insert(number - 1, BAD_LINES[cause] + b"\n")
    sessions, [problem] = read_saved(tmp_path, b"".join(lines))
    assert [session.session_id for session in sessions] == ["good", "good"]
    assert (problem.line, problem.stray) == (number, False)
    assert cause in problem.cause
    assert "priv" not in problem.cause


def test_bad_lines_in_a_row_do_not_hide_the_good_ones(tmp_path):
    sessions, problems = read_saved(tmp_path, '{"cut": \n[1, \n{oops\n' + GOOD * 2)
    assert (len(sessions), [problem.line for problem in problems]) == (2, [1, 2, 3])


def test_a_bad_item_of_an_array_is_named(tmp_path):
    [_], [problem] = read_saved(tmp_path, f"[{GOOD}, 5]")
    assert problem.cause.startswith("item 2 of the array: not a session")


def test_a_pretty_document_is_reported_once_at_its_fault(tmp_path):
    text = json.dumps(json.loads(GOOD), indent=2)
    [], [problem] = read_saved(tmp_path, text.replace('"messages":', "messages:"))
    assert (problem.line, problem.stray) == (3, False)
    [_], [problem] = read_saved(tmp_path, f"// exported\n{text}")
    assert problem.line == 1


def test_a_file_in_another_encoding_is_reported_once(tmp_path):
    [], [problem] = read_saved(tmp_path, (GOOD * 3).encode("utf-16"))
    assert (problem.cause, problem.stray) == ("not UTF-8 text; save the file as UTF-8", False)


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(json_values, "MAX_TRANSCRIPT_BYTES", 1000)
    large = {"messages": [user("x" * 600)] * 2}
    [_], [problem] = read_saved(tmp_path, as_lines([large]) + GOOD)
    assert problem.cause.startswith("the line is larger than")
    [], [problem] = read_saved(tmp_path, json.dumps(large, indent=2))
    assert problem.cause.startswith("the document is larger than")


def test_a_log_past_the_call_limit_is_refused_once(tmp_path):
    [], [problem] = read_saved(tmp_path, [ask("a")] * (MAX_CALLS + 5))
    assert (problem.line, problem.cause) == (MAX_CALLS + 1, "the session has more than 20,000 calls")


@pytest.mark.parametrize("content", ['{"agentType": "x"}', '{"hook": "a"}\n{"hook": "b"}', "[1]", "a,b\n1,2\n"])
def test_a_file_that_is_no_transcript_is_one_stray_naming_the_formats(tmp_path, content):
    [], [problem] = read_saved(tmp_path, content)
    assert problem.stray
    assert "Claude Code" in problem.cause


def test_empty_and_missing_files(tmp_path):
    [], [empty] = read_saved(tmp_path, "\n")
    [], [missing] = read_all(tmp_path / "missing")
    assert (empty.cause, empty.stray) == ("the file is empty", True)
    assert (str(missing), missing.stray) == (f"{tmp_path / 'missing'}: No such file or directory", False)


def test_sessions_stream_and_progress_adds_up_to_the_size(tmp_path):
    path, steps = tmp_path / "many.jsonl", []
    path.write_text(GOOD * 100, encoding="utf-8")
    reading = read_file(path, steps.append)
    next(reading)
    assert sum(steps) < path.stat().st_size / 10
    assert len(list(reading)) == 99
    assert sum(steps) == path.stat().st_size


def test_a_pipe_is_read():
    source, sink = os.pipe()
    os.write(sink, GOOD.encode())
    os.close(sink)
    [session], problems = read_all(Path(f"/dev/fd/{source}"))
    os.close(source)
    assert (session.session_id, problems) == ("good", [])


def test_a_derived_id_survives_growing_and_moving(tmp_path):
    def derived(folder, rows, name):
        folder.mkdir(exist_ok=True)
        return sessions_in(folder, rows, name)[0].session_id

    unique = [user(), ask("call_Zr81kQv0PwXa7LmN")]
    assert derived(tmp_path, unique, "a") == derived(tmp_path / "moved", [*unique, ask("b")], "renamed")
    assert derived(tmp_path, CHAT[:3], "a") == derived(tmp_path / "moved", CHAT, "a")
    assert derived(tmp_path, CHAT, "a") != derived(tmp_path, CHAT, "another attempt")
    assert derived(tmp_path, CHAT, "a") != derived(tmp_path, [user("Other."), *CHAT[2:]], "a")


def test_in_one_file_snapshots_share_an_id_and_attempts_do_not(tmp_path):
    opening = [user(), ask("a"), answer("a", "A")]
    lines = [{"messages": opening + rest} for rest in ([ask("b")], [ask("b"), ask("c")], [ask("x")])]
    first, grown, other = (session.session_id for session in sessions_in(tmp_path, lines))
    assert first == grown != other


def test_folders_are_walked_in_order_and_once(tmp_path):
    for name in ("b/z.ndjson", "a.JSONL", "c.db", "c.db-wal", "notes.md", "._a.jsonl", ".git/x.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    found = walk([tmp_path, tmp_path / "b", tmp_path / "notes.md"])
    assert [str(path.relative_to(tmp_path)) for path in found] == ["a.JSONL", "b/z.ndjson", "c.db", "notes.md"]


@pytest.mark.parametrize(
    ("host", "variable", "home", "place"),
    [
        ("hermes", "HERMES_HOME", ".hermes", "state.db"),
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude", "projects"),
        ("codex", "CODEX_HOME", ".codex", "sessions"),
    ],
)
def test_a_hosts_home_can_be_moved(tmp_path, monkeypatch, host, variable, home, place):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv(variable, raising=False)
    assert host_paths(host) == [tmp_path / home / place]
    monkeypatch.setenv(variable, "~/elsewhere")
    assert host_paths(host) == [tmp_path / "elsewhere" / place]


def test_an_unknown_host_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match="claude-code, codex, gemini-cli, opencode, hermes"):
        host_paths("other")


@pytest.mark.parametrize(("row", "problems"), [(ask("b"), []), (ask("b", "[" * 100_000), [2])], ids=["read", "refused"])
def test_a_whole_session_among_the_rows_of_another_is_read_too(tmp_path, row, problems):
    sessions, found = read_saved(tmp_path, as_lines([user(), row]) + GOOD + as_lines([ask("c")]))
    assert [problem.line for problem in found] == problems
    assert sessions[0].session_id == "good"
    assert [[call.id for call in one.calls] for one in sessions[1:]] == ([] if problems else [["b", "c"]])
