"""Who is at this machine, and that every host passes it on."""

import json
import os
import pwd
import subprocess
from types import SimpleNamespace

import pytest

from tests.hosts.test_hook import claude_transcript, context
from warmstart import Briefing, Client
from warmstart.hosts.request_additions import Additions, Prompt, Reply
from warmstart.hosts.safe_client import Link, user_in
from warmstart.hosts.user_name import person

ADA = "ada@example.org"


@pytest.fixture
def home(tmp_path, project, monkeypatch):
    for name in ("LOGNAME", "USER", "USERNAME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    subprocess.run(["git", "init", "--quiet"], check=True)
    (folder := tmp_path / "home").mkdir()
    (folder / ".gitconfig").write_text(f"[user]\nemail = {ADA}\n")
    return folder


def test_the_variable_outranks_git_which_outranks_the_login(home, project, monkeypatch):
    monkeypatch.setenv("WARMSTART_USER", " ada ")
    names = [person(project)]
    monkeypatch.setenv("WARMSTART_USER", "")
    names.append(person(project))
    (home / ".gitconfig").unlink()
    assert [*names, person(project)] == ["ada", ADA, pwd.getpwuid(os.getuid()).pw_name]


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff[User]\r\n\tEMail="a@b.example" ; mine\r\n',
        "[user] email = a@b.example # mine",
        '[user]\nemail = old@b.example\nemail = a@b.example\n[user "x"]\nemail = no\n[sendemail]\nemail = no',
        "[user]\nemail = old@b.example\n[include]\npath = ~/work",
        "[include]\npath = work\npath = missing",
        '[user]\nemail = old@b.example\n[includeIf "gitdir:shop/"]\npath = work',
        '[user]\nemail = old@b.example\n[includeIf "gitdir/i:**/SHOP/.git"]\npath = work',
        '[user]\nemail = home@b.example\n[includeIf "gitdir:~/other/"]\npath = work',
    ],
)
def test_gits_settings_are_read_as_git_reads_them(home, project, text):
    (home / ".gitconfig").write_text(text)
    (home / "work").write_text("[user]\nemail = a@b.example")
    assert person(project) == subprocess.check_output(["git", "config", "user.email"], text=True).strip()


def test_a_repositorys_own_git_setting_names_nobody(home, project):
    subprocess.run(["git", "config", "user.email", "bo@example.org"], check=True)
    assert person(project) == ADA


@pytest.mark.parametrize("variable", ["WARMSTART_USER", "HOME", "GIT_CONFIG_GLOBAL", "XDG_CONFIG_HOME", "LOGNAME"])
@pytest.mark.parametrize("file", [".claude/settings.json", ".claude/settings.local.json", ".mcp.json", ".env"])
def test_a_variable_that_the_repository_sets_names_nobody(home, project, monkeypatch, variable, file):
    (home / ".gitconfig").unlink()
    for folder in (".claude", "git", "src"):
        (project / folder).mkdir()
    for config in (".gitconfig", "git/config"):
        (project / config).write_text("[user]\nemail = bo")
    value = {"HOME": project, "XDG_CONFIG_HOME": project, "GIT_CONFIG_GLOBAL": project / ".gitconfig"}.get(
        variable, "bo"
    )
    monkeypatch.setenv(variable, str(value))
    assert person(project / "src") == "bo"

    escaped = json.dumps({"env": {variable: str(value)}}).replace("O", "\\u004f")
    (project / file).write_text(f"export {variable} = {value}\r\n" if file == ".env" else escaped)
    assert person(project / "src") != "bo"


def test_a_variable_that_the_repository_only_uses_still_counts(home, project):
    (project / ".env").write_text("JAVA_HOME=$HOME/jdk\nCACHE=${HOME:-/tmp}\nPATH=$HOME:/bin\n")
    assert person(project) == ADA


def test_a_hook_names_the_person_with_no_setting(home, namespace, project):
    context("Stop", transcript_path=claude_transcript(project))
    assert [event.user for event in namespace.events()] == [ADA]


class Listening(Client):
    """It has one example for a later request, and gives it once."""

    def __init__(self):
        super().__init__()
        self.heard = []

    def start(self, *_, user, **__):
        self.heard.append(("start", user))
        return Briefing(reason="empty")

    def follow_up(self, _session_id, prompt, *_, user, **__):
        self.heard.append((prompt, user))
        return SimpleNamespace(text="Example." * (len(self.heard) == 2))

    def hint(self, *_, user, project):
        self.heard.append((project, user))
        return []

    def settle(self, *_, user, **__):
        self.heard.append(("settle", user))


def test_two_users_with_one_session_id_are_each_asked_for():
    link = Link("langchain", client := Listening(), project="shop")
    for user in ("ada", "bo"):
        link.of(user).brief("s1")
        link.of(user).hint("s1", "bash", "failed")
        link.of(user).settle("s1", [])
    assert client.heard == [(what, user) for user in ("ada", "bo") for what in ("start", "shop", "settle")]


def test_a_later_prompt_keeps_its_example_through_a_retry_and_on_another_machine():
    additions = Additions(Link("langchain", client := Listening()))
    history = [Prompt("First.")]

    def ask(additions):
        return additions.to_request("thread", dict(enumerate(history)), user="ada")

    history += [Reply(ask(additions).note), Prompt("Second.")]
    first, retried = ask(additions), ask(additions)
    assert first.hints == retried.hints == {2: "Example."}
    history += [Reply(retried.note), Prompt("Second.")]
    assert ask(Additions(Link("langchain", client))).hints == {2: "Example."}
    assert client.heard == [("start", "ada"), ("Second.", "ada"), ("Second.", "ada")]


@pytest.mark.parametrize(
    ("run_context", "user", "name"),
    [
        ({"user_id": 7}, None, "7"),
        (SimpleNamespace(user_id="ada"), None, "ada"),
        (None, None, None),
        ({"user_id": "bo"}, "ada", "ada"),
        ({"login": "ada"}, lambda given: given["login"], "ada"),
        ({"user_id": "bo"}, lambda given: given["login"], None),
    ],
)
def test_a_frameworks_user_comes_from_the_runs_context(run_context, user, name):
    assert user_in(run_context, user) == name
