"""Each kind of lesson is learnt, and its advice says what the sessions did."""

import json
import random
from functools import partial

import pytest
from msgspec.structs import replace

from tests.lessons import fleets
from tests.lessons.fleets import (
    DAY,
    START,
    broke,
    digest,
    episodes,
    failed,
    fleet,
    items,
    matches,
    ok,
    only,
    ran,
    view,
)
from warmstart_schemas.settings import Settings
from warmstart_worker.kinds.lesson.episodes import MOST_EPISODES

# Which fixes wait for a person is tested in test_waiting.py. Here all of them have been approved.
learn, thrice, hints = (partial(one, approved=True) for one in (fleets.learn, fleets.thrice, fleets.hints))


def no_module(name):
    return f"Traceback (most recent call last):\n  File \"a.py\", line 1\nModuleNotFoundError: No module named '{name}'"


def installs(module, package=None):
    return [broke("python a.py", no_module(module)), ran(f"pip install {package or module}"), ran("python a.py")]


SHELL_FIXES = [
    ([broke("timeout 9 make", "zsh: command not found: timeout", 127), ran("gtimeout 9 make")], "Use `gtimeout`"),
    ([broke("git log a", "fatal: ambiguous argument 'a'"), ran("git log -- a")], "Put `--` before"),
    (
        [
            broke("pip install pytz", "error: externally-managed-environment"),
            ran("python3 -m venv .venv && .venv/bin/pip install pytz"),
        ],
        "Run `python3 -m venv .venv` first and run it as `.venv/bin/pip`.",
    ),
    (
        [broke("wrap npm test", "error: unknown command 'npm'"), ran("npm test")],
        "Run `npm` directly, without `wrap` in front.",
    ),
    (
        [broke("git diff", "error: cannot run less: No such file or directory"), ran("git --no-pager diff")],
        "Put `--no-pager` before the subcommand.",
    ),
    (
        [broke("git pull", "fatal: Need to specify how to reconcile branches."), ran("git -c pull.rebase=true pull")],
        "Put `-c pull.rebase=true` before the subcommand.",
    ),
    (
        [broke("pytest", "error: settings are not configured"), ran("APP_SETTINGS_MODULE=config.settings.test pytest")],
        "Set `APP_SETTINGS_MODULE=config.settings.test`.",
    ),
    ([broke("git log --fast", "fatal: unrecognized argument: --fast"), ran("git log")], "Leave out `--fast`."),
    (
        [broke("git push", "fatal: The current branch has no upstream branch."), ran("git push -u origin topic")],
        "Add `-u origin` and add `topic`.",
    ),
    ([broke("python a.py", "zsh: command not found: python", 127), ran("python3 a.py")], "Run it as `python3`."),
    ([broke("pytest", no_module("app")), ran("PYTHONPATH=src pytest")], "Set `PYTHONPATH=src`."),
    ([broke("pytest", "bash: pytest: command not found", 127), ran("uv run pytest")], "Run it as `uv run pytest`."),
    (
        [broke("git push", "error: failed to push some refs"), ran("git pull --rebase"), ran("git push")],
        "Run `git pull --rebase` first.",
    ),
    (
        [broke("./go.sh", "bash: ./go.sh: Permission denied", 126), ran("chmod +x go.sh && ./go.sh")],
        "Run `chmod +x go.sh` first.",
    ),
    (
        [broke("jq . a", "bash: line 3: jq: command not found", 127), ran("apt-get install -qy jq"), ran("jq . a")],
        "Run `apt-get install -y jq` first.",
    ),
    ([broke("timeout 5 make", "bash: timeout: command not found", 127)], "`timeout` is not installed."),
    ([broke("ls --tree", "ls: unrecognized option '--tree'")], "`ls` does not take `--tree`."),
    (installs("yaml", "PyYAML==6.0"), "Run `pip install pyyaml` first."),
]

TOOL_FIXES = [
    (
        [
            failed("pay", "The amount does not add up", order_id="W1", cards=[{"id": "c1", "amount": 5}]),
            ok("pay", order_id="W1", cards=[{"id": "c1", "amount": 9}]),
        ],
        "Change `cards[].amount`.",
    ),
    (
        [failed("Write", "File has not been read yet.", path="a"), ok("Read", path="a"), ok("Write", path="a")],
        "Call `Read` with the same `path` first.",
    ),
    (
        [failed("get_order", "Order not found", order_id="W1234"), ok("get_order", order_id="#W1234")],
        "Start `order_id` with `#W`.",
    ),
    ([failed("search", "limit is too large", q="a", limit=900), ok("search", q="a", limit=9)], "a smaller `limit`"),
    (
        [failed("list", "Invalid state", repo="r", state="open"), ok("list", repo="r", state="OPEN")],
        "Pass `state` in upper case.",
    ),
    ([failed("tag", "labels must be an array", id=7, labels="a"), ok("tag", id=7, labels=["a"])], "`labels` as a list"),
    (
        [failed("get_stock", "The warehouse is required", sku="a"), ok("get_stock", sku="a", warehouse="normal")],
        "Add `warehouse` with `normal`.",
    ),
    ([failed("grep", "Unexpected parameter `n`", pattern="x", n=1), ok("grep", pattern="x")], "Leave out `n`."),
    (
        [
            failed("post", "The title is required", repo="r"),
            ok("post", repo="r", title="Fix the crash in the nightly export"),
        ],
        "Add `title`",
    ),
    (
        [failed("cancel_order", "Delivered order cannot be cancelled", order_id="W1")],
        "Check this before calling `cancel_order`",
    ),
    (
        [
            ok("get_account", '{"cards": ["card_2222"]}', user_id="u1"),
            failed("pay", "Card card_1111 not found", user_id="u1", amount=5, card_id="card_1111"),
            ok("pay", user_id="u1", amount=5, card_id="card_2222"),
        ],
        "Take `card_id` from what `get_account` returns.",
    ),
    (
        [
            failed("editor", "ERROR:\nold_str did not appear in the file", command="replace", path="a", old_str="x"),
            ok("editor", command="view", path="a"),
            ok("editor", command="replace", path="a", old_str="y"),
        ],
        "Call `editor` with `command=view` and the same `path` first.",
    ),
]


@pytest.mark.parametrize(("calls", "advice"), SHELL_FIXES + TOOL_FIXES)
def test_three_sessions_teach_a_fix_that_matches_their_error(calls, advice):
    (lesson,) = (lesson for lesson in thrice(*calls).values() if advice in lesson.advice)
    failure = next(call for call in calls if call.flag == "failed")
    assert matches(lesson, failure.tool, failure.result)
    assert lesson.sessions == 3


@pytest.mark.parametrize(("calls", "advice"), SHELL_FIXES + TOOL_FIXES)
def test_two_witnesses_teach_nothing(calls, advice):
    sessions = [digest(f"s{n}", calls, START + n * DAY, user=f"user{n % 2}") for n in range(9)]
    assert items(view(sessions), "lesson") == []


def test_kinds_and_needed_tools():
    step = only(thrice(*TOOL_FIXES[1][0]))
    assert (step.kind, step.needs, step.action, step.fix_rate) == ("step_first", ["Read"], "Write", 1.0)
    assert only(thrice(*SHELL_FIXES[0][0])).kind == "changed_arguments"
    avoid = only(thrice(broke("file a", "bash: file: command not found", 127)))
    assert (avoid.kind, avoid.fix_rate, avoid.action) == ("avoid", None, "file")


def test_a_module_is_named_where_three_share_it_and_is_a_slot_otherwise():
    lessons = learn([installs("pytz")] * 3 + [installs("arrow"), installs("attrs")])
    assert set(lessons) == {"No module named 'pytz'", "No module named '<module>'"}
    assert "`pip install <package>`" in lessons["No module named '<module>'"].advice
    assert lessons["No module named '<module>'"].sessions == 5


@pytest.mark.parametrize(
    "calls",
    [
        [ran("pip install widget | tail", "ERROR: No matching distribution found for widget"), ran("python a.py")],
        [ran("pip install widget --index-url https://example.org"), ran("python a.py")],
        [ran("pip install git+https://example.org/widget"), ran("python a.py")],
        [ran("pip install widget"), ran("python a.py"), ran("pip uninstall -y widget")],
    ],
    ids=["it failed", "another index", "a repository", "soon uninstalled"],
)
def test_an_install_is_advised_only_if_the_plain_one_worked(calls):
    lessons = fleets.thrice(broke("python a.py", no_module("widget")), *calls)
    assert not [lesson for lesson in lessons.values() if "pip install" in lesson.advice]


def test_each_change_is_credited_to_the_error_that_it_removed():
    lessons = thrice(
        failed("export", "Invalid format", kind="a", format="yml", limit=900),
        failed("export", "limit is too large", kind="a", format="yaml", limit=900),
        ok("export", kind="a", format="yaml", limit=50),
    )
    assert {error: lesson.advice for error, lesson in lessons.items()} == {
        "Invalid format": "Set `format` to `yaml`.",
        "limit is too large": "Use a smaller `limit`, such as `50`.",
    }


def test_a_fix_that_stops_working_is_replaced_within_a_few_sessions():
    error = broke("npm test", "Error: the cache is stale")
    old = [error, ran("make generate"), ran("npm test")]
    new = [error, ran("make generate"), error, ran("npm run setup"), ran("npm test")]
    assert hints([old] * 30 + [new], error)[0].startswith("Run `make generate` first.")
    assert hints([old] * 30 + [new] * 4, error) == ["Run `npm run setup` first."]


def test_a_missing_program_is_forgotten_once_it_is_there():
    missing, there = [broke("jq . a", "bash: jq: command not found", 127)], [ran("jq . a")]
    assert learn([missing] * 5)
    assert learn([missing] * 5 + [there] * 4) == {}


def test_an_outage_teaches_nothing():
    usual, during = [ok("lookup", id=1)], [failed("lookup", "The index cannot be opened", id=1)]
    assert learn([usual] * 5 + [during] * 20 + [usual] * 5, apart=120) == {}


def test_how_one_program_was_launched_is_not_advised_for_others():
    def launched(program):
        return [broke(f"{program} .", f"bash: {program}: command not found", 127), ran(f"uv run {program} .")]

    unseen = launched("mypy")[0]
    assert hints([launched("pytest")] * 4, unseen) == []
    assert hints([launched("pytest"), launched("ruff")] * 2, unseen) == [
        "Other missing programs here ran as `uv run <program>`."
    ]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: f"<returncode>127</returncode>\n<output>\n{text}\n</output>",
        lambda text: f"{text}\n\n(exit_code=127)",
        lambda text: f"Chunk ID: a1\nWall time: 0.1 seconds\nProcess exited with code 127\nOutput:\n{text}",
        lambda text: json.dumps({"output": text, "exit_code": 127, "error": None}),
        lambda text: json.dumps({"output": text, "metadata": {"exit_code": 127}}),
        lambda text: json.dumps({"output": "x\n" * 50 + text, "exit_code": 127}).replace("x\\nx", "x\n[cut]\nx", 1),
        lambda text: f"\x1b[31m{text}\x1b[0m\n[The command completed with exit code 127.]",
    ],
)
def test_every_hosts_envelope_gives_the_same_lesson(wrap):
    result = wrap("/bin/bash: line 1: rg: command not found")
    lesson = only(thrice(failed("bash", result, command="rg x")))
    assert lesson.error == "rg: command not found"
    assert matches(lesson, "bash", result)


def test_a_namespaces_marker_picks_the_line():
    session = [broke("make", "building\nOOPS the cache is stale\nbye"), ran("make generate"), ran("make")]
    assert learn([session] * 3) == {}
    assert "cache is stale" in only(learn([session] * 3, settings=Settings(error_markers=("^OOPS",)))).error


def test_a_retry_in_the_same_turn_is_no_answer_to_the_error():
    assert thrice(*(replace(call, turn=4) for call in TOOL_FIXES[1][0])) == {}


def test_the_order_of_witnesses_does_not_matter():
    sessions = [digest(f"s{n}", installs("yaml", package)) for n, package in enumerate(["pyyaml", "ruamel"] * 4)]
    assert items(view(sessions), "lesson")
    assert all(view(random.Random(seed).sample(sessions, 8)) == view(sessions) for seed in range(10))


def test_episodes_are_bounded_and_keep_those_with_a_fix():
    noise = [broke(f"tool{letter} x", f"bash: tool{letter}: command not found", 127) for letter in "abcdefghijklmnop"]
    found = episodes(noise * 5 + installs("pytz"))
    assert len(found) == len({episode.lesson_id for episode in found}) == MOST_EPISODES
    assert "No module named 'pytz'" in {episode.error for episode in found}


def test_a_fix_that_failed_counts_against_it_though_another_then_worked():
    error = failed("list", "Too much to return", repo="r")
    paged = [error, ok("list", repo="r", page=1)]
    filtered = [error, failed("list", "Too much to return", repo="r", page=1), ok("list", repo="r", state="open")]
    lesson = only(learn([paged] * 3 + [filtered]))
    assert 0.5 < lesson.fix_rate < 0.75
    assert lesson.advice.endswith("That is not always enough.")


def test_a_value_that_sessions_disagree_on_is_not_advised():
    def session(value):
        return [failed("deploy", "stage is required", app="a"), ok("deploy", app="a", stage=value)]

    assert only(learn([session("test"), session("live")] * 3)).advice == "Add `stage`."


def test_that_a_list_changed_somehow_is_no_advice():
    before, after = [{"kind": "a", "size": 1}], [{"kind": "b", "size": 2}]
    assert thrice(failed("pack", "Bad items", id=1, items=before), ok("pack", id=1, items=after)) == {}


def test_package_lists_fetched_before_the_error_are_part_of_the_install():
    calls = [
        ran("apt-get update"),
        broke("jq .", "jq: command not found", 127),
        ran("apt-get install -y jq"),
        ran("jq ."),
    ]
    assert "`apt-get update && apt-get install -y jq`" in thrice(*calls)["jq: command not found"].advice


def test_a_fleets_own_words_stay_in_its_errors():
    lesson = only(thrice(failed("defrost_hopper", "The hopper cannot be defrosted while pressurized")))
    assert lesson.error == "The hopper cannot be <value> while pressurized"


def test_source_echoed_over_several_lines_does_not_split_a_lesson():
    def session(old):
        error = f"ERROR:\nNothing was replaced, old `{old}` did not appear in the file."
        return [failed("amend", error, path="a", old=old), ok("Read", path="a"), ok("amend", path="a", old="x")]

    lesson = only(learn([session(old) for old in ("def f(x):\n  pass", "print('a')\nb", "import os\nimport re")]))
    assert lesson.error == "Nothing was replaced, old `<value>"
    assert matches(lesson, "amend", session("one line")[0].result)


def test_one_tools_errors_do_not_crowd_out_the_same_error_of_another():
    write = TOOL_FIXES[1][0]
    edit = [replace(call, tool="Edit") if call.tool == "Write" else call for call in write]
    assert {episode.tool for episode in episodes(write * 4 + edit)} == {"Write", "Edit"}


NEEDS_FORMAT = "report.py: error: the following arguments are required: --format"


def adding_a_format(command):
    return [broke(command, NEEDS_FORMAT), ran(f"{command} --format csv")]


@pytest.mark.parametrize("command", ["python3 report.py", "./scripts/report.sh", "node tools/report.js"])
def test_a_lesson_about_a_script_names_it(command):
    assert only(thrice(*adding_a_format(command))).brief.startswith(f"{command}: add `--format csv`, or it fails")


def test_a_script_is_not_named_where_witnesses_ran_different_ones():
    sessions = [adding_a_format(f"python3 {name}.py") for name in ("report", "export", "summary")]
    assert only(learn(sessions)).brief.startswith("python3: add")


def test_a_script_with_an_uncommon_name_is_named_only_within_a_project():
    sessions = [adding_a_format("python3 zorblat.py")] * 3
    assert "zorblat" not in repr(learn(sessions))
    assert only(learn(sessions, project="shop")).brief.startswith("python3 zorblat.py: add")


@pytest.mark.parametrize("header", ["Exit code 1", "Error: Exit code 1", "Error: Command failed with exit code 1"])
def test_a_line_that_only_gives_the_exit_code_does_not_hide_the_error_under_it(header):
    failure = failed("bash", f"{header}\n{NEEDS_FORMAT}", command="python3 report.py")
    assert only(thrice(failure, ran("python3 report.py --format csv"))).advice == "Add `--format csv`."


@pytest.mark.parametrize(
    "wrap",
    [
        "Error: Command failed: python3 report.py\n{}".format,
        "Command 'python3 report.py' returned non-zero exit status 2.\n{}".format,
        "Error: RuntimeError({!r})\n Please fix your mistakes.".format,
        "An error occurred while running the tool. Please try again. Error: {}".format,
    ],
)
def test_an_error_is_the_same_one_however_a_framework_reports_what_was_raised(wrap):
    failure, fix = adding_a_format("python3 report.py")
    assert thrice(replace(failure, result=wrap(NEEDS_FORMAT), flag=None), fix) == thrice(failure, fix)


def test_another_program_given_the_same_order_is_a_stand_in():
    lessons = thrice(broke("npm install", "npm error Unsupported URL Type"), ran("pnpm install"))
    assert only(lessons).brief == "Use `pnpm install` instead of `npm install`, or it fails with: Unsupported URL Type"


def test_it_is_a_step_if_the_failed_command_is_run_again():
    lessons = thrice(broke("make build", "error: the library is missing"), ran("cargo build"), ran("make build"))
    assert only(lessons).advice == "Run `cargo build` first."


def test_a_command_whose_pipe_ends_with_an_exception_is_not_said_to_work():
    piped = ran("python manage.py test 2>&1 | tail -1", "django.core.exceptions.ImproperlyConfigured: Set a database")
    assert not items(fleet([[piped]] * 3), "command")
    assert items(fleet([[replace(piped, result="OK")]] * 3), "command")


@pytest.mark.parametrize(
    "settings", ["-c core.hooksPath=none", "-c http.sslVerify=false", "-c a.mode=fast -c b.mode=all"]
)
def test_a_setting_before_the_subcommand_is_no_fix_if_it_weakens_a_safeguard_or_is_one_of_several(settings):
    assert fleets.thrice(broke("git pull", "fatal: the operation did not finish"), ran(f"git {settings} pull")) == {}
