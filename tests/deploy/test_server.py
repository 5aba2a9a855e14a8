"""The shipped server configuration, and the manual's ways to back up and restore."""

import json
import shutil
import stat
import subprocess

import pytest
import redis

from tests.deploy.commands import run_each
from tests.deploy.deployment import DEPLOY, SESSIONS, Deployment
from tests.pipeline.harness import index_of, learn, publish, settled
from tests.servers import RedisServer, wait_until
from tests.sessions import READ, RECOVERY, WRITE, write_sessions
from warmstart import Client
from warmstart_worker.index.status import read_status
from warmstart_worker.operations.diagnosis import diagnose
from warmstart_worker.pipeline.catch_up import catch_up


def test_the_doctor_finds_nothing_wrong_with_the_configuration(deployment):
    assert {finding.check for finding in diagnose(deployment.login("worker"))} == {"workers", "dispatcher", "clock"}
    settings = deployment.login("default").config_get("bind", "appendfsync", "maxmemory")
    assert (settings["bind"], settings["appendfsync"]) == ("127.0.0.1", "always")
    assert int(settings["maxmemory"]) > 0


@pytest.mark.parametrize("user", ["default", "worker", "agent-default"])
def test_nobody_can_log_in_with_the_users_as_shipped(tmp_path, user):
    with RedisServer(tmp_path, "--aclfile", DEPLOY / "server" / "users.acl") as server:
        for password in (None, "resetpass", user):
            with pytest.raises(redis.AuthenticationError):
                redis.Redis.from_url(server.url, username=password and user, password=password, protocol=2).info()


def test_secrets_are_new_private_and_never_overwritten(tmp_path):
    first, second = Deployment(tmp_path / "first"), Deployment(tmp_path / "second")
    with first, second:
        secrets = [[*one.passwords.values(), one.tokens["admin"], one.tokens["metrics"]] for one in (first, second)]
    assert len({*secrets[0], *secrets[1]}) == 10
    assert not any(secret in first.acl_file.read_text() for secret in secrets[0])
    assert stat.S_IMODE(first.secrets.stat().st_mode) == 0o700

    before = first.acl_file.read_text()
    assert subprocess.run([DEPLOY / "make-secrets", first.secrets, "host:1"], capture_output=True).returncode == 1
    assert first.acl_file.read_text() == before


def test_a_copy_of_the_append_only_files_restores_the_index_and_the_backlog(deployment, tmp_path):
    space, admin = deployment.space(), deployment.login("default")
    learn(space, *(settled(f"s{n}", READ, *RECOVERY, WRITE) for n in range(3)))
    admin.bgrewriteaof()  # so that there is a base file as well as a tail
    wait_until(lambda: not admin.info("persistence")["aof_rewrite_in_progress"])
    learn(space, settled("after-the-rewrite", READ))
    with Client(deployment.url_of("agent-default"), deadline=30) as agent:
        agent.settle("in-the-backlog", SESSIONS[0]["messages"])

    admin.config_set("auto-aof-rewrite-percentage", 0)
    restored = Deployment(tmp_path / "restored")
    shutil.copytree(deployment.folder / "appendonlydir", restored.folder / "appendonlydir")
    admin.config_set("auto-aof-rewrite-percentage", 100)
    publish(space, settled("after-the-backup", READ))

    with restored:
        assert index_of(restored.space()) == index_of(space)
        catch_up(restored.space())
        assert read_status(restored.space()).sessions == 5


def test_an_export_restores_a_namespace_with_its_settings_and_curation(deployment, tmp_path):
    settings, backup = tmp_path / "settings.toml", tmp_path / "default.jsonl"
    settings.write_text("budget = 900\n")
    reading = ["list", "--json"], ["lessons", "--json"], ["settings", "show", "--json"]
    before = [
        ["learn", write_sessions(tmp_path / "sessions.jsonl", SESSIONS)],
        ["settings", "apply", settings],
        ["create", "s0", "--name", "house-style"],
        ["pin", "house-style"],
        ["forget", "s3"],
        ["export", "-o", backup],
    ]
    with Deployment(tmp_path / "restored") as restored:
        finished = run_each(
            *([*command, "--url", deployment.url] for command in before),
            *([*command, "--url", restored.url] for command in [["learn", backup], *reading]),
        )
        assert index_of(restored.space())["digests"] == index_of(deployment.space())["digests"]
        assert restored.space().policy() == deployment.space().policy()
    templates, lessons, applied = (json.loads(one.stdout) for one in finished[-3:])
    assert (templates[0]["name"], {lesson["sessions"] for lesson in lessons}) == ("house-style", {3})
    assert applied["budget"] == 900
