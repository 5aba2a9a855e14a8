import io
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hosts.namespace import ADVICE, lesson
from warmstart.home import home
from warmstart.hosts.command import main
from warmstart.hosts.servers import ChosenServer, server_for

_THEIRS = {"type": "command", "command": "notify-send 'warmstart is nice'"}
_SETTINGS = {"model": "é", "hooks": {"Stop": [{"hooks": [_THEIRS]}], "Notification": []}, "env": {"A": "1"}}


@pytest.fixture
def settings(tmp_path, project):
    (folder := tmp_path / "home" / ".claude").mkdir(parents=True)
    return folder / "settings.json"


def connect(*options, host="claude-code"):
    return main(["connect", host, *options])


def commands(path, event="Stop"):
    return [hook["command"] for group in json.loads(path.read_text())["hooks"][event] for hook in group["hooks"]]


@pytest.mark.parametrize(("indent", "newline"), [(2, "\n"), (4, "\r\n"), ("\t", "\n")])
def test_undo_restores_the_very_bytes(settings, indent, newline):
    before = (json.dumps(_SETTINGS, indent=indent, ensure_ascii=False) + "\n").replace("\n", newline).encode()
    settings.write_bytes(before)

    assert connect() == 0
    assert commands(settings)[0] == _THEIRS["command"]
    assert len(commands(settings)) == 2
    assert connect("--undo") == 0

    assert settings.read_bytes() == before


def test_connecting_again_changes_nothing_or_replaces_the_hook_in_place(settings, capsys):
    connect()
    values = json.loads(settings.read_text())
    values["hooks"]["Stop"].append({"hooks": [_THEIRS]})
    settings.write_text(compact := json.dumps(values))

    connect()
    assert settings.read_text() == compact
    assert "already has" in capsys.readouterr().out

    connect("--namespace", "team")
    ours, theirs = commands(settings)
    assert ours.endswith("--namespace team")
    assert theirs == _THEIRS["command"]


def test_undo_takes_a_handwritten_hook_out_of_a_shared_group(settings):
    ours = {"type": "command", "command": "/opt/bin/warmstart hook"}
    settings.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [ours, _THEIRS]}]}}))
    connect("--undo")
    assert commands(settings) == [_THEIRS["command"]]


@pytest.mark.parametrize("options", [["--dry-run", "--url", "redis://:hunter2@localhost"], ["--undo"]])
def test_a_dry_run_or_a_needless_undo_writes_nothing(tmp_path, project, options, capsys):
    assert connect(*options) == 0
    assert list(tmp_path.rglob("*")) == [project]
    assert ("UserPromptSubmit" in capsys.readouterr().out) == ("--dry-run" in options)


@pytest.mark.parametrize(
    "content",
    [b'{"a": 1,}', b"// note\n{}", b"[]", b'{"hooks": []}', b'{"hooks": {"Stop": {}}}', b'{"a": 1, "a": 2}', b"\xff"],
)
def test_settings_that_cannot_be_understood_are_left_alone(settings, content, capsys):
    settings.write_bytes(content)
    assert connect() == 1
    assert settings.read_bytes() == content
    assert f"cannot understand {settings}" in capsys.readouterr().err


@pytest.mark.parametrize("options", [["--url", "localhost"], ["--namespace", "no good"]])
def test_a_bad_option_is_refused(settings, options):
    assert connect(*options) == 1
    assert not settings.exists()


def test_a_link_and_its_targets_mode_are_kept(settings, tmp_path):
    (target := tmp_path / "dotfiles.json").write_text("{}")
    target.chmod(0o640)
    settings.symlink_to(target)

    connect()

    assert settings.is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert len(commands(target)) == 1


def test_a_failed_write_leaves_the_old_file_and_no_draft(settings, monkeypatch, capsys):
    def full(_):
        raise OSError(28, "No space left on device")

    settings.write_text("{}")
    monkeypatch.setattr(os, "fsync", full)

    assert connect() == 1

    assert {file: file.read_text() for file in settings.parent.iterdir()} == {settings: "{}"}
    assert "No space left" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("host", "file"), [("claude-code", ".claude/settings.local.json"), ("codex", ".codex/hooks.json")]
)
def test_a_password_stays_out_of_the_projects_settings(project, host, file, monkeypatch, capsys):
    (project / ".git").mkdir()
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")

    connect("--scope", "project", "--url", "redis://localhost?password=hunter2", host=host)

    assert "hunter2" not in (project / file).read_text() + capsys.readouterr().out
    assert server_for(host, str(project), None).url.endswith("hunter2")
    assert server_for(host, str(project.parent), None).url is None
    (saved,) = (home() / "servers").iterdir()
    assert stat.S_IMODE(saved.stat().st_mode) == 0o400
    connect("--scope", "project", "--undo", host=host)
    assert not saved.exists()


@pytest.mark.parametrize("source", ["variable", "file", "input"])
def test_a_token_is_saved_with_its_server_and_shown_nowhere(settings, tmp_path, source, monkeypatch, capsys):
    (file := tmp_path / "token").write_text("\ufeffhunter2\r\n")
    monkeypatch.setattr(sys, "stdin", io.StringIO("hunter2\n"))
    monkeypatch.setenv("WARMSTART_TOKEN", "hunter2" if source == "variable" else "")
    options = {"variable": [], "file": ["--token-file", str(file)], "input": ["--token-file", "-"]}[source]

    assert connect("--url", "https://team.invalid", *options) == connect() == 0

    assert "hunter2" not in settings.read_text() + capsys.readouterr().out
    monkeypatch.setenv("WARMSTART_URL", "https://other.invalid")
    assert server_for("claude-code", ".", "https://other.invalid") == ChosenServer("https://team.invalid", "hunter2")


def test_a_token_given_in_place_of_its_file_is_not_printed(settings, capsys):
    assert connect("--url", "https://team.invalid", "--token-file", "hunter2") == 1
    assert "hunter2" not in capsys.readouterr().err
    assert not settings.exists()


def test_shared_settings_hold_nothing_of_this_machine_and_are_quiet_without_warmstart(project, namespace, url):
    namespace.serve(lesson("Bash"))
    connect("--scope", "shared", "--url", url)
    (command,) = commands(file := project / ".claude" / "settings.json", "UserPromptSubmit")

    def run(path):
        event = '{"hook_event_name": "UserPromptSubmit", "session_id": "s1", "cwd": "."}'
        done = subprocess.run(
            command, shell=True, input=event, text=True, capture_output=True, env=os.environ | {"PATH": str(path)}
        )
        return done.returncode, done.stderr, ADVICE in done.stdout

    assert url not in file.read_text()
    assert sys.prefix not in file.read_text()
    assert [run(project), run(Path(sys.executable).parent)] == [(0, "", False), (0, "", True)]
    connect("--scope", "shared", "--undo")
    assert json.loads(file.read_text()) == {}


@pytest.mark.parametrize(
    ("host", "variable"),
    [("claude-code", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME"), ("gemini-cli", "GEMINI_CLI_HOME")],
)
def test_the_hosts_own_home_variable_is_honoured(tmp_path, host, variable, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))
    connect(host=host)
    assert commands(*(tmp_path / "elsewhere").rglob("*.json"), "SessionEnd")[0].endswith(f"hook {host}")


def test_gemini_cli_counts_its_timeouts_in_milliseconds(tmp_path, project):
    connect("--scope", "project", host="gemini-cli")
    hooks = json.loads((project / ".gemini" / "settings.json").read_text())["hooks"]
    assert {group["hooks"][0]["timeout"] for (group,) in hooks.values()} == {10_000}


def test_opencode_gets_a_plugin_which_never_replaces_someone_elses(project):
    plugin = project / ".opencode" / "plugins" / "warmstart.js"
    connect("--scope", "project", "-n", "team", host="opencode")
    assert (
        f'["{sys.executable}", "-P", "-m", "warmstart.hosts", "hook", "opencode", "--namespace"' in plugin.read_text()
    )
    connect("--scope", "project", "--undo", host="opencode")
    assert not plugin.exists()

    plugin.write_text("// mine")
    assert [connect("--scope", "project", *undo, host="opencode") for undo in ([], ["--undo"])] == [1, 1]
    assert plugin.read_text() == "// mine"


def test_the_command_works_from_an_odd_path_with_nothing_on_path(settings, project, namespace, url, monkeypatch):
    namespace.serve(lesson("Bash"))
    (odd := project / "it's a $venv").symlink_to(sys.prefix)
    (project / "msgspec.py").write_text("raise SystemExit('the project was imported')")
    monkeypatch.setattr(sys, "executable", str(odd / "bin" / "python"))
    connect("--url", url)
    monkeypatch.delenv("WARMSTART_URL")
    monkeypatch.setenv("PATH", "")

    event = '{"hook_event_name": "UserPromptSubmit", "session_id": "s1"}'
    output = subprocess.check_output(commands(settings, "UserPromptSubmit")[0], shell=True, input=event, text=True)

    assert ADVICE in output


def test_for_hermes_it_prints_the_steps(capsys):
    assert connect("--url", "redis://:hunter2@localhost", "--namespace", "team", host="hermes") == 0
    output = capsys.readouterr().out
    assert "hermes plugins enable warmstart" in output
    assert "WARMSTART_NAMESPACE" in output
    assert "hunter2" not in output


def test_claude_code_is_hooked_after_every_failure_but_only_after_a_shells_success(settings):
    connect()
    hooks = json.loads(settings.read_text())["hooks"]
    matchers = {event: group["matcher"] for event, (group,) in hooks.items() if "matcher" in group}
    assert matchers == {"SessionStart": "compact", "PostToolUse": "Bash|PowerShell"}
    assert commands(settings, "PostToolUse") == commands(settings, "PostToolUseFailure")


def test_connecting_again_widens_the_matcher_of_an_earlier_release(settings):
    connect()
    settings.write_text((current := settings.read_text()).replace("Bash|PowerShell", "Bash"))
    assert (connect(), settings.read_text()) == (0, current)


def test_a_projects_link_cannot_lead_connect_to_another_file(project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (project / ".claude").symlink_to(outside)
    assert (connect("--scope", "project"), list(outside.iterdir())) == (1, [])
