"""Two people's clones of one repository, with no access to Redis, learn together through `warmstart serve`."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.hosts.namespace import BRIEFING, FAILING, FIXED
from tests.live_hosts.cases import blocks, on
from tests.live_hosts.hosts import ClaudeCode
from tests.live_hosts.scripted_model import Reply
from tests.pipeline.harness import drained, everything_stored, namespace_on, run
from tests.servers import free_port, wait_until
from tests.trust.test_erasure import in_files
from warmstart import Client
from warmstart.hosts.projects import remote_project

WARMSTART = Path(sys.executable).with_name("warmstart")
REMOTES = ("git@git.example:team/shop.git", "https://bo:private-password@git.example/team/shop")
NAMESPACE, TOKEN = remote_project(REMOTES[0]), "private-token-of-the-shop-team"


class Teammate(ClaudeCode):
    def follow_page(self):
        del self.environment["WARMSTART_URL"]
        self.environment["PATH"] = f"{self.bin}{os.pathsep}{self.environment['PATH']}"

    def join(self, remote, site, secret=TOKEN):
        self.run(["git", "init", "--quiet"])
        self.run(["git", "remote", "add", "origin", remote])
        (token := self.home / "token").write_text(secret)
        options = ["--scope", "shared", "--url", site, "--token-file", token]
        return self.run([self.bin / "warmstart", "connect", "claude-code", *options])

    def build(self, prompt):
        script = self.model.play(self.runs(FAILING), self.runs(FIXED), Reply("The report is built."))
        self.session(prompt)
        return blocks(script.requests[0], BRIEFING)


@pytest.fixture
def site(url, tmp_path, monkeypatch):
    monkeypatch.setenv("WARMSTART_ARCHIVE", str(tmp_path / "archive"))
    (tokens := tmp_path / "tokens.toml").write_text(f'[agents]\n{NAMESPACE} = "{TOKEN}"')
    environment = os.environ | {"WARMSTART_TOKENS_FILE": str(tokens), "PORT": str(port := free_port())}

    def is_alive():
        with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/livez"):
            return True

    with ExitStack() as stack:
        for role in ("dispatch", "work", "serve"):
            process = stack.enter_context(subprocess.Popen([WARMSTART, role, "--url", url], env=environment))
            stack.callback(process.terminate)
        wait_until(is_alive, what="the server to listen")
        yield f"http://127.0.0.1:{port}"


@on("claude-code")
def test_a_second_clone_is_briefed_with_what_the_first_learnt(host, model, url, site, tmp_path):
    for name in ("ann", "bo"):
        (tmp_path / name).mkdir()
    ann, bo = (Teammate(host.name, host.mode, tmp_path / name, model, url) for name in ("ann", "bo"))
    ann.join(REMOTES[0], site)
    shutil.copytree(ann.project / ".claude", bo.project / ".claude")
    assert "already has the hooks" in bo.join(REMOTES[1], site)
    settings = (bo.project / ".claude" / "settings.json").read_text()
    assert not any(word in settings for word in (TOKEN, site, str(tmp_path)))

    for name, prompt in (
        ("ann", "Build the sales report."),
        ("cy", "Build the stock report."),
        ("di", "Report, please."),
    ):
        ann.environment["WARMSTART_USER"] = name
        assert not ann.build(prompt)
    with Client(site, NAMESPACE, token=TOKEN, deadline=5) as client:
        wait_until(lambda: client.preview().lessons, what="a lesson")

    (briefing,) = bo.build("Build the returns report.")
    assert "add `--format`" in briefing
    run("sync", "--url", site, cwd=bo.project, env=os.environ | {"WARMSTART_TOKEN": TOKEN})
    assert "add `--format`" in (bo.project / "AGENTS.md").read_text()
    assert b"private-" not in subprocess.check_output([WARMSTART, "export", "--url", url, "-n", NAMESPACE])


@on("claude-code")
def test_two_people_each_get_their_own_example_and_one_can_be_forgotten(host, model, server, site, tmp_path):
    space, where, people = namespace_on(server, NAMESPACE), ("--url", server.url, "-n", NAMESPACE), {}
    space.server.config_set("rdbcompression", "no")  # so that whatever is in its files can be seen
    for name, word in (("ann", "quartz"), ("bo", "basalt")):
        (tmp_path / name).mkdir()
        person = people[word] = Teammate(host.name, host.mode, tmp_path / name, model, server.url)
        (person.home / ".gitconfig").write_text(f"[user]\nemail = {name}@example.org")
        (person.project / f"{word}.py").write_text("print('table written')")
        person.join(REMOTES[0], site, run("token", "create", "--user", f"{name}@example.org", *where).stdout)
        model.play(person.runs(f"python3 {word}.py --all"), Reply("Regenerated."))
        person.session("Regenerate the glaze table.")
    drained(space)

    def words_told(person, *prompts):
        script = model.play(*[Reply("Done.")] * len(prompts))
        person.session(*prompts)
        assert all(word not in str(script.requests) for word in people if people[word] is not person)
        return [[word for word in people if word in str(blocks(request, BRIEFING))] for request in script.requests]

    assert words_told(people["quartz"], "Regenerate the glaze table, please.") == [["quartz"]]
    assert words_told(people["basalt"], "What time is it?", "Regenerate the glaze table.") == [[], ["basalt"]]

    drained(space)
    run("archive", *where)
    space.server.save()
    assert all(b"quartz" in in_files(folder) for folder in (server.folder, tmp_path / "archive"))
    run("forget", "--user", "ann@example.org", *where)
    for left in (everything_stored(space.server), in_files(server.folder), in_files(tmp_path / "archive")):
        assert (b"quartz" in left, b"basalt" in left) == (False, True)
    assert words_told(people["quartz"], "Regenerate the glaze table.") == [[]]
