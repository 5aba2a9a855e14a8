import json
import re
import time

import pytest
from typer.main import get_command

from tests.pipeline.harness import learn, namespace_on, settled
from tests.servers import RedisServer, free_port
from tests.sessions import READ, RECOVERY, RUN, WRITE, tool
from tests.web.site import COMMAND, teach_command
from warmstart_schemas.hashing import session_key
from warmstart_schemas.keys import FORMAT
from warmstart_schemas.terms import STORE_FORMAT
from warmstart_worker.cli.app import app_for
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.whole_server import WholeServer


@pytest.fixture
def learnt(space):
    edits = (settled(f"e{n}", READ, WRITE, prompt="Reword the greeting") for n in range(3))
    learn(space, *(settled(f"s{n}", *RECOVERY, outcome="success") for n in range(3)), *edits)


def leaves(command, path=()):
    if not hasattr(command, "commands"):
        return [(path, command)]
    return [leaf for name, inner in command.commands.items() for leaf in leaves(inner, (*path, name))]


def test_every_command_has_help_and_takes_a_url_and_a_namespace():
    for path, command in leaves(get_command(app_for())):
        assert command.help, path
        assert {"--url", "--namespace"} <= {option for parameter in command.params for option in parameter.opts}, path


def test_reading_the_index(cli, learnt):
    (code,), (file,) = (cli("list", "--type", name, "--json").json for name in ("code", "File"))
    assert cli("top", "--json").json == cli("top", "code", "--json").json == code
    assert (
        cli("top", "--prompt", "reword the greeting", "--json").json == cli("show", file["name"], "--json").json == file
    )
    assert "similar task (similarity" in cli("top", "--prompt", "reword the greeting").out
    assert "ranks 1 of 1" in cli("show", code["id"][:5]).out
    assert [code["id"] in cli("list").out, file["id"] in cli("list").out] == [True, True]
    lesson = cli("lessons", "--json").json[0]
    for shown in (cli("lessons"), cli("show", lesson["id"])):
        assert "pip install pytz" in shown.out
    assert "add with `pip install`: `pytz`" in cli("preview").out
    assert "It has: code, file." in cli("top", "research").err


def test_an_empty_namespace_says_what_to_do(cli, learnt):
    assert (cli("list", "--json", "-n", "new").json, cli("top", "--json", "-n", "new").json) == ([], None)
    advice = "Try `warmstart learn PATH --namespace new`. Other namespaces (--namespace): default."
    assert advice in " ".join(cli("top", "-n", "new").err.split())
    assert "Nothing to compare yet" in cli("lift", "-n", "new").out
    assert [one["namespace"] for one in cli("namespaces", "--json").json] == ["default"]


def test_curating_by_name(cli, learnt):
    made = cli("create", "e0", "--name", "Edit a file", "--max-calls", 1, "--json").json
    assert cli("pin", "edit a file").code == 0
    assert cli("top", "--json").json["id"] == made["id"]
    assert [cli("unpin", made["id"]).code, cli("delete", "Edit a file").code, cli("show", made["id"]).code] == [0, 0, 1]
    assert "Erased 1 session" in cli("forget", "s0").out
    assert cli("lessons", "--json").json == []


def test_a_command_is_listed_shown_pinned_deleted_and_restored(cli, space):
    assert "three witnesses" in cli("commands").err
    teach_command(space, project="shop")
    (command,) = cli("commands", "--json").json
    item_id = command["id"]
    assert (command["text"], sorted(command["sources"])) == (COMMAND, ["past-run-0", "past-run-1", "past-run-2"])
    assert cli("show", item_id[:6], "--json").json == command
    assert all(words in cli("show", item_id).out for words in (COMMAND, "past-run-0"))
    assert [COMMAND in cli("preview", "--project", name).out for name in ("shop", "blog")] == [
        True,
        False,
    ]

    assert (cli("pin", item_id).code, f"{COMMAND} (pinned)" in cli("commands").out) == (0, True)
    assert (cli("unpin", item_id).code, cli("commands", "--json").json) == (0, [command])
    assert (cli("delete", item_id).code, cli("commands", "--json").json, cli("show", item_id).code) == (0, [], 1)
    assert cli("preview", "--project", "shop", "--json").json["facts"] == []
    assert (cli("restore", item_id).code, cli("commands", "--json").json) == (0, [command])


def test_one_users_own_items_are_listed_and_shown(cli, space):
    teach_command(space)
    learn(space, *(settled(f"s{n}", *RECOVERY, user="ada", outcome="success") for n in range(3)))
    lesson = cli("lessons", "--json").json[0]
    top = cli("top", "--user", "ada", "--prompt", "Fix the failing test", "--json").json
    assert (lesson["user"], top["user"], len(top["sources"]) > 0) == ("ada", "ada", True)
    assert "only for ada" in cli("show", lesson["id"]).out
    assert "It ranks 1 of" in cli("show", top["id"]).out


def test_users_text_is_neither_markup_nor_terminal_codes(cli, space):
    learn(space, settled("[red]x[/blue]\x1b]0;title\x07", RUN))
    assert "[red]x[/blue]\ufffd]0;title\ufffd" in cli("top").out


def test_dead_letters(cli, space):
    space.server.xadd(space.keys.events, {"json": "{"})
    assert cli("rescore").code == 0
    assert "invalid JSON" in cli("dead", "list").out
    assert (cli("dead", "retry").code, len(cli("dead", "list", "--json").json)) == (1, 1)
    assert [cli("dead", "drop").code, cli("dead", "drop", "1-1").code, cli("dead", "drop", "--all").code] == [1, 1, 0]
    assert cli("dead", "list", "--json").json == []


def test_rescore_and_rebuild_as_of_a_time(cli, learnt):
    assert cli("rescore", "--as-of", "2100-01-01", "--json").json[0]["sessions"] == 6
    aged = cli("list", "--json").json
    assert cli("rebuild", "--as-of", "2100-01-01T00:00Z", "--json").json["sessions"] == 6
    assert (cli("list", "--json").json, aged[0]["evidence"]["recency"]) == (aged, 0)


def test_settings_apply_to_what_was_already_learnt_and_can_be_shown(cli, space, tmp_path):
    calls = tool("compile"), ("probe", {}, "E42 the probe jammed")
    learn(space, settled("s", *calls, user="ada", outcome="success"))
    (file := tmp_path / "settings.toml").write_bytes(
        b'\xef\xbb\xbfRetention-Days = 7\r\nerror_markers = ["^E\\\\d+ "]\r\n\r\n'
        b'[tools]\r\ncompile = { class = "Code" }'
    )
    assert "Mined 1 session again" in cli("settings", "apply", file).out
    assert (
        cli("list", "--type", "code", "--json").json[-1]["sources"],
        cli("status", "--json").json["failed_calls"],
    ) == (["s"], 1)
    file.write_text(cli("settings", "show").out)
    cli("settings", "apply", file, "-n", "copy")
    assert cli("settings", "show", "--json", "-n", "copy").json == cli("settings", "show", "--json").json
    assert cli("settings", "show", "--json").json["retention_days"] == 7


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("budgit = 5", "'budgit' is not a setting.*Did you mean budget"),
        ("budget = 'lots'", "Expected `int`, got `str` - at `budget`"),
        ("holdout = 10", "<= 1.0 - at `holdout`"),
        ("budget = ", "line 1"),
        ("budget = 1\nBudget = 2", "given twice"),
        ("secret_patterns = ['(']", "secret_patterns: pattern 1 is not valid RE2"),
        ("error_markers = ['x*']", "matches the empty string"),
        ("[tools]\nrun = 'code'", "tools.run must be a table"),
        ("[tools.run]\neffect = 'readonly'", "tools.run.effect.*Did you mean read_only"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(cli, tmp_path, text, cause):
    (file := tmp_path / "settings.toml").write_text(text + "\n")
    ran = cli("settings", "apply", file)
    assert ran.code == 1
    assert re.match(f"{re.escape(str(file))}: .*{cause}", ran.err)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["top", "-n", "a:b"], "not a namespace"),
        (["top", "--url", "localhost"], "not of the form"),
        (["top", "--url", "unix:///nowhere.sock"], "Cannot reach the server"),
        (["show", "nothing"], "no namespace default"),
        (["learn"], "Give a file"),
        (["learn", "--from", "emacs"], "--from takes one of"),
        (["forget"], "either a session id or --user"),
        (["clock", "--at", "25:00"], "not a time of day"),
        (["rescore", "--as-of", "tomorrow"], "--as-of takes"),
    ],
)
def test_mistakes_get_a_message_and_exit_with_1(cli, arguments, message):
    ran = cli(*arguments)
    assert (ran.code, ran.out, message in ran.err) == (1, "", True)


def findings(cli):
    return {finding["check"]: finding["fix"] for finding in json.loads(cli("doctor", "--json").out)}


def test_doctor_names_the_fix_for_each_fault(cli, space, learnt):
    assert findings(cli).keys() == {"workers", "dispatcher", "clock", "users"}
    for role in ("work", "dispatch", "clock"):
        WholeServer(space.server).beat(f"{role} here 1", 600)
    assert (cli("doctor").code, list(findings(cli))) == (0, ["users"])
    space.server.config_set("maxmemory-policy", "allkeys-lru", "appendonly", "no")
    space.set_state(rescored_at=time.time() - 3 * 86_400)
    found = findings(cli)
    assert [
        "noeviction" in found["eviction"],
        "appendonly yes" in found["persistence"],
        "clock" in found["rescore"],
    ] == [True] * 3
    assert cli("doctor").code == 1


@pytest.mark.parametrize(
    ("info", "fix"),
    [({"redis_version": "6.2.14"}, "Upgrade to Redis 7.0"), ({"server_mode": "cluster"}, "single primary")],
)
def test_an_unusable_server_is_refused(cli, monkeypatch, info, fix):
    monkeypatch.setattr(WholeServer, "info", lambda *_: info)
    assert [fix in cli("work").err, fix in cli("doctor").out] == [True, True]


def test_a_real_cluster_is_refused(cli, tmp_path):
    with RedisServer(
        tmp_path / "cluster", "--cluster-enabled", "yes", "--bind", "127.0.0.1", "--cluster-port", free_port()
    ) as cluster:
        assert "RQ cannot use" in cli("dispatch", "--url", cluster.url).err


def test_a_newer_stored_format_is_left_alone(cli, space):
    space.server.set(FORMAT, STORE_FORMAT + 1)
    assert ["Upgrade warmstart" in cli("rebuild").err, "format" in findings(cli)] == [True, True]
    assert space.server.keys() == [FORMAT.encode()]


def test_a_team_teaches_it_from_the_terminal_and_every_answer_names_the_namespace(cli, server, tmp_path):
    space = namespace_on(server, "shop")
    (settings := tmp_path / "settings.toml").write_text('review = true\nkinds = ["Lessons", "notes"]')

    def answer(*arguments):
        ran = cli(*arguments, "-n", "shop")
        assert (ran.code, "shop" in ran.out + ran.err) == (0, True), ran
        return ran.out + ran.err

    answer("settings", "apply", settings)
    learn(space, *(settled(f"s{n}", *RECOVERY) for n in range(3)))
    lesson = next(one for one in cli("review", "-n", "shop", "--json").json if one.get("brief"))["id"]
    assert "(awaits review)" in cli("lessons", "-n", "shop").out
    assert "awaiting approval" in answer("preview")
    assert "not served until it is approved" in answer("pin", lesson)
    answer("approve", lesson)
    answer("edit", lesson, "Run `make deps`.")
    answer("add", "Be brief.")
    assert "leaves out hints" in answer("add", "Start the VPN.", "--tool", "bash", "--error", "unreachable")
    assert [one["text"] for one in cli("notes", "-n", "shop", "--json").json] == ["Be brief.", "Start the VPN."]
    assert "Run `make deps`.\n- Be brief.\n" in cli("preview", "-n", "shop").out
    assert f"warmstart restore {lesson} --namespace shop" in answer("delete", lesson)
    assert "Run `make deps`." in cli("deleted", "-n", "shop").out
    for command in (("restore", lesson), ("unpin", lesson), ("pause",), ("resume",), ("report", "s0", "False")):
        answer(*command)
    learn(space)
    assert Sessions(space).load([session_key("s0")])[0].digest.outcome == "failure"


@pytest.mark.parametrize("command", [["pause"], ["resume"], ["forget", "s"], ["pin", "abcd"], ["sync", "--check"]])
def test_a_mistyped_namespace_is_refused_and_not_created(cli, space, command):
    ran = cli(*command, "-n", "defualt")
    assert (ran.code, "no namespace defualt" in ran.err, space.server.keys("*defualt*")) == (1, True, [])


def test_a_report_fails_unless_the_server_has_it(cli):
    assert "an outcome is one of" in cli("report", "s", "green").err
    ran = cli("report", "s", "success", "--url", "unix:///nowhere.sock")
    assert (ran.code, "spool" in ran.err) == (1, True)
