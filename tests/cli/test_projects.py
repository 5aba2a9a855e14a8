"""Commands know whose sessions they read, and which project they are run in."""

import json
import shutil
import time

import pytest

from tests.hosts.test_hook import claude_transcript
from tests.hosts.test_projects import clone, repository
from tests.pipeline.harness import learn, namespace_on, settled
from tests.sessions import READ, RECOVERY, session, write_sessions
from warmstart.hosts.projects import project_namespace, remember_project
from warmstart_schemas.hashing import user_key
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.operations import curation


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := clone(tmp_path / "shop", "git@git.example:team/shop"))
    monkeypatch.setenv("WARMSTART_USER", "ada")
    return folder


def users_in(space):
    return {one.digest.session_id: one.digest.user_key for page in Sessions(space).pages() for one in page.values()}


def test_inside_a_project_that_has_a_namespace_commands_mean_it_and_say_so(cli, server, space, shop, monkeypatch):
    learn(space, settled("s0", READ))
    assert (ran := cli("status", "--json")).json["sessions"] == 1
    assert "Using" not in ran.err

    learn(own := namespace_on(server, project_namespace(shop)), *(settled(f"s{n}", *RECOVERY) for n in range(4)))
    assert (ran := cli("lessons", "--json")).json
    assert f"namespace, {own.name}." in ran.err
    cli("learn", write_sessions(shop / "more.jsonl", [session("s4", READ)]))
    assert own.name in cli("report", "s1", "failure").out
    cli("forget", "s0")
    assert (sorted(users_in(own)), list(users_in(space))) == (["s1", "s2", "s3", "s4"], ["s0"])
    assert cli("status", "--json", "-n", "default").json["sessions"] == 1
    monkeypatch.setenv("WARMSTART_NAMESPACE", "default")
    assert cli("status", "--json").json["sessions"] == 1


def test_learn_names_only_the_sessions_that_name_nobody(cli, space, shop):
    file = write_sessions(shop / "fleet.jsonl", [session("s1", READ), session("s2", READ, user="cy")])
    cli("learn", file)
    assert users_in(space) == {"s1": None, "s2": user_key("cy")}
    cli("learn", file, "--user", "bo")
    assert users_in(space) == {"s1": user_key("bo"), "s2": user_key("cy")}


def test_a_session_that_a_hook_stored_with_no_user_gets_one_and_can_then_be_forgotten(cli, server, shop):
    own, file = namespace_on(server, project_namespace(shop)), claude_transcript(shop)
    cli("learn", file, "-n", own.name)
    assert users_in(own) == {"s1": None}
    cli("learn", "--from", "claude-code", file)
    assert users_in(own) == {"s1": user_key("ada")}
    cli("forget", "--user", "ada")
    assert users_in(own) == {}


def test_a_windows_transcript_does_not_join_the_project_that_it_is_read_in(cli, shop):
    file = claude_transcript(shop, cwd="C:\\dev\\blog")
    (learnt,) = cli("learn", "--from", "claude-code", file, "--json").json["namespaces"]
    assert learnt["namespace"].startswith("blog-")


def test_a_new_repository_gets_none_of_the_sessions_of_its_folders_last_one(cli, server, tmp_path):
    remember_project(folder := repository(tmp_path / "work"))
    old = namespace_on(server, project_namespace(folder))
    learn(old, settled("s0", READ))
    yesterday = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 86_400))
    file = claude_transcript(tmp_path, cwd=str(folder), timestamp=yesterday)
    shutil.rmtree(folder)
    (repository(folder) / ".git/config").write_text('[remote "origin"]\nurl = git@git.example:team/other')

    assert "nothing to carry over" in cli("learn", "--carry-over", folder).err
    cli("learn", "--from", "claude-code", file)
    assert (sorted(users_in(old)), users_in(namespace_on(server, project_namespace(folder)))) == (["s0", "s1"], {})


def test_merge_joins_sessions_curation_and_forgetting_and_can_be_repeated(cli, server):
    one, other = namespace_on(server, "one"), namespace_on(server, "other")
    learn(one, settled("a", *RECOVERY, user="ada"), settled("b", *RECOVERY, user="bo"), settled("x", READ, user="di"))
    learn(other, settled("c", *RECOVERY, user="cy"))
    curation.add_note(one, "Be brief.")
    cli("forget", "--user", "di", "-n", "other")

    assert [cli("merge", "one", "other").code for _ in range(2)] == [0, 0]

    assert sorted(users_in(other)) == ["a", "b", "c"]
    assert "pytz" in json.dumps(cli("lessons", "--json", "-n", "other").json)
    assert "Be brief." in cli("notes", "-n", "other").out
    refused = [cli("merge", *names).code for names in (("one", "one"), ("", "one"), ("one", ""), ("typo", "one"))]
    assert (refused, len(users_in(one))) == ([1] * 4, 3)
