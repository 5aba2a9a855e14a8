import json
import os
import subprocess
import sys

import pytest

from tests.pipeline.harness import index_of, run
from tests.servers import wait_until
from tests.sessions import READ, RECOVERY, RUN, WRITE, session, shell, write_sessions
from warmstart.hosts.projects import folder_namespace, project_namespace


@pytest.fixture
def fleet(tmp_path):
    sessions = [session(f"s{n}", *RECOVERY, outcome="success") for n in range(3)]
    return write_sessions(tmp_path / "fleet.jsonl", [*sessions, session("f", READ, WRITE, outcome="failure")])


def test_learn_says_what_it_learnt(cli, fleet):
    ran = cli("learn", fleet)
    assert (ran.code, ran.err) == (0, "")
    assert "Read 4 sessions into namespace default: 4 new." in ran.out
    status = cli("status", "--json").json
    assert [status[name] for name in ("sessions", "calls", "failed_calls", "backlog", "dead")] == [4, 11, 3, 0, 0]


def test_learning_again_changes_nothing_even_if_the_file_was_touched(cli, fleet, space):
    os.utime(fleet, (1_700_000_000, 1_700_000_000))
    cli("learn", fleet)
    before, export = index_of(space), cli("export").out
    assert "4 already known" in cli("learn", fleet).out
    assert (index_of(space), cli("export").out) == (before, export)
    fleet.touch()
    cli("learn", fleet)
    assert (index_of(space), cli("export").out) == (before, export)


def test_a_later_line_for_a_session_wins(cli, tmp_path):
    for number, outcomes in enumerate([("success", "failure"), ("failure", "success")]):
        cli(
            "learn",
            write_sessions(tmp_path / "f.jsonl", [session("s", READ, outcome=one) for one in outcomes]),
            "-n",
            number,
        )
        assert cli("status", "--json", "-n", number).json["outcomes"] == {outcomes[1]: 1}


def test_bad_lines_are_reported_and_the_rest_is_learnt(cli, tmp_path):
    lines = [json.dumps(session("a", READ)), "{not json", "", json.dumps(session("b", READ, task_type="a b"))]
    (file := tmp_path / "mixed.jsonl").write_text(
        "\r\n".join([*lines, json.dumps(session("c", RUN)), '{"session_id": "cu'])
    )
    for command in ("learn", "inspect"):
        ran = cli(command, file, tmp_path / "missing.jsonl")
        assert ran.code == 1
        places = [line.partition(": ")[0] for line in ran.err.splitlines()]
        assert places == [f"{file}:2", f"{file}:4", f"{file}:6", str(tmp_path / "missing.jsonl")]
    assert cli("status", "--json").json["sessions"] == 2


def test_a_stray_file_is_passed_over_in_a_folder_but_refused_by_name(cli, fleet):
    (stray := fleet.with_name("package.json")).write_text('{"name": "app"}')
    assert cli("learn", fleet.parent, "--json").json["passed_over"] == [str(stray)]
    assert cli("learn", stray).code == 1


def test_a_namespace_for_each_file(cli, fleet):
    write_sessions(fleet.with_name("my other fleet.jsonl"), [session("x", RUN)])
    cli("learn", "--namespace-per-file", *fleet.parent.glob("*.jsonl"))
    found = {one["namespace"]: one["sessions"] for one in cli("namespaces", "--json").json}
    assert found == {"fleet": 4, "my-other-fleet": 1}


def test_a_hosts_projects_do_not_mix(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    for name in ("shop", "blog"):
        (tmp_path / name).mkdir()
        (folder := tmp_path / "claude" / "projects" / name).mkdir(parents=True)
        row = {"type": "user", "uuid": "1", "parentUuid": None, "sessionId": name, "cwd": str(tmp_path / name)}
        write_sessions(folder / f"{name}.jsonl", [row | {"message": {"role": "user", "content": "Hello"}}])
    learnt = cli("learn", "--from", "claude-code", "--json").json["namespaces"]
    assert {one["namespace"] for one in learnt} == {project_namespace(tmp_path / name) for name in ("shop", "blog")}
    monkeypatch.chdir(tmp_path / "shop")
    assert cli("status", "--json", "-n", ".").json["sessions"] == 1


def test_an_export_can_be_piped_into_another_namespace(cli, fleet):
    cli("learn", fleet)
    run("learn", "-", "--namespace", "copy", input=cli("export").out)
    assert cli("list", "--json", "-n", "copy").json == cli("list", "--json").json != []


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_bad_line_in_an_export_is_reported(cli, fleet, line_end):
    cli("learn", fleet)
    fleet.write_text("\ufeff" + cli("export").out.replace('"failure"', '"disaster"'), newline=line_end)
    ran = cli("learn", fleet, "-n", "copy")
    assert (ran.code, ran.err.strip()) == (1, f"{fleet}:4: unknown value at `$.outcome`")
    assert cli("status", "--json", "-n", "copy").json["sessions"] == 3


def test_inspect_has_one_line_for_a_session_that_a_file_holds_twice(cli, tmp_path):
    file = write_sessions(tmp_path / "f.jsonl", [session("s", READ), session("s", READ, WRITE, outcome="success")])
    found = cli("inspect", file, "--json").json
    assert (found["outcome"], len(found["calls"])) == ("success", 2)


def test_export_writes_through_a_link(cli, fleet):
    cli("learn", fleet)
    (link := fleet.with_name("link")).symlink_to(target := fleet.with_name("target"))
    cli("export", "-o", link)
    assert (link.is_symlink(), target.read_text()) == (True, cli("export").out)


def test_inspect_needs_no_server_and_lists_every_call(cli, server, tmp_path):
    server.kill()
    file = write_sessions(tmp_path / "f.jsonl", [session("s", RUN, shell("pytest", "1 failed", 1), (*RUN[:2], None))])
    assert cli("inspect", file, "--json").json == {
        "session_id": "s",
        "task_type": "code",
        "outcome": "unknown",
        "calls": [
            {"id": "c0", "tool": "execute_code", "verdict": "ok", "failed": False},
            {"id": "c1", "tool": "bash", "verdict": "failed", "failed": True},
            {"id": "c2", "tool": "execute_code", "verdict": "unknown", "failed": False},
        ],
    }


def test_a_session_in_an_unknown_format_is_named_even_in_a_folder(cli, fleet):
    (unknown := fleet.with_name("other.jsonl")).write_text('{"item": {"type": "command_execution", "command": "ls"}}')
    ran = cli("learn", fleet.parent)
    assert ran.code == 1
    assert f"{unknown}:1: a session in a format that warmstart lacks" in ran.err
    assert "4 new" in ran.out


def test_what_a_legacy_code_page_lacks_is_escaped(tmp_path):
    file = write_sessions(tmp_path / "f.jsonl", [session("陶芸-🏺", READ)])
    command = [sys.executable, "-m", "warmstart.hosts", "inspect", file]
    assert rb"\u9676\u82b8-\ud83c\udffa" in subprocess.check_output(
        command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )


@pytest.fixture
def moved(cli, fleet, tmp_path):
    """A project that learnt under its folder's namespace, and has a remote."""
    (folder := tmp_path / "shop").joinpath(".git").mkdir(parents=True)
    cli("learn", fleet, "-n", project_namespace(folder))
    cli("add", "Ask before deploying.", "-n", project_namespace(folder))
    (folder / ".git" / "config").write_text('[remote "origin"]\nurl = git@git.example:team/shop\n')
    return folder


def test_carrying_over_merges_once_and_keeps_the_teams_settings(cli, moved, tmp_path):
    shared = project_namespace(moved)
    cli("learn", write_sessions(tmp_path / "team.jsonl", [session("theirs", RUN)]), "-n", shared)
    cli("pause", "-n", folder_namespace(moved))
    cli("pause", "-n", shared)
    cli("resume", "-n", shared)

    assert cli("learn", "--carry-over", moved).code == 0
    export = cli("export", "-n", shared).out
    cli("learn", "--carry-over", moved)

    assert cli("export", "-n", shared).out == export
    assert cli("status", "--json", "-n", shared).json["sessions"] == 5
    assert (export.count("serving_paused"), export.count("Ask before deploying.")) == (1, 1)


def test_a_hook_carries_over_by_itself(cli, moved, monkeypatch):
    monkeypatch.setenv("WARMSTART_DEADLINE", "30")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "new", "cwd": str(moved)}
    assert (
        folder_namespace(moved)
        in json.loads(run("hook", "claude-code", input=json.dumps(event)).stdout)["systemMessage"]
    )
    wait_until(lambda: cli("status", "--json", "-n", project_namespace(moved)).out.count('"sessions":4'))


def test_forgetting_in_a_project_reaches_the_namespace_that_it_left(cli, moved, tmp_path, monkeypatch):
    cli("learn", write_sessions(tmp_path / "own.jsonl", [session("private", RUN)]), "-n", folder_namespace(moved))
    cli("learn", "--carry-over", moved)
    monkeypatch.chdir(moved)
    assert cli("forget", "private", "-n", ".").out.count("Erased 1 session") == 2
    assert "private" not in cli("export", "-n", folder_namespace(moved)).out + cli("export", "-n", ".").out
