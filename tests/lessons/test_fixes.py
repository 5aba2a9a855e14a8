"""Each kind of lesson is learnt, and its advice says what the sessions did."""

import json
import random

import pytest
from msgspec.structs import replace

from tests.lessons.fleets import all_unrelated, broke, episodes, failed, learn, ok, only, ran, thrice, witnesses
from warmstart.matching import matches
from warmstart_schemas.settings import Settings
from warmstart_worker.mining.lessons import merge_lesson
from warmstart_worker.mining.lessons.episodes import MOST_EPISODES


def no_module(name):
    return f"Traceback (most recent call last):\n  File \"a.py\", line 1\nModuleNotFoundError: No module named '{name}'"


def installs(module, package=None):
    return [broke("python a.py", no_module(module)), ran(f"pip install {package or module}"), ran("python a.py")]


SHELL_FIXES = [
    ([broke("wrap npm test", "error: unknown command 'npm'"), ran("npm test")], "without `wrap` in front"),
    ([broke("git log --fast", "fatal: unrecognized argument: --fast"), ran("git log")], "Leave `--fast` out"),
    (
        [broke("git push", "fatal: The current branch has no upstream branch."), ran("git push -u origin topic")],
        "Add `-u <value>` to the `git push` call.",
    ),
    ([broke("python a.py", "zsh: command not found: python", 127), ran("python3 a.py")], "Try `python3` instead."),
    ([broke("pytest", no_module("app")), ran("PYTHONPATH=src pytest")], "Run it as `PYTHONPATH=src pytest ...`."),
    ([broke("pytest", "bash: pytest: command not found", 127), ran("uv run pytest")], "`uv run pytest ...`"),
    (
        [broke("git push", "error: failed to push some refs"), ran("git pull --rebase"), ran("git push")],
        "Run `git pull --rebase` first, then retry `git push`.",
    ),
    (
        [broke("./go.sh", "bash: ./go.sh: Permission denied", 126), ran("chmod +x go.sh && ./go.sh")],
        "`chmod +x <path>`",
    ),
    (
        [broke("jq . a", "bash: line 3: jq: command not found", 127), ran("apt-get install -qy jq"), ran("jq . a")],
        "run `apt-get install -y jq` first",
    ),
    ([broke("timeout 5 make", "bash: timeout: command not found", 127)], "`timeout` may not be installed"),
    ([broke("ls --tree", "ls: unrecognized option '--tree'")], "Do not pass `--tree` to `ls`."),
    (installs("yaml", "PyYAML==6.0"), "run `pip install pyyaml` first"),
    (installs("inhouse", "inhouse --index-url https://example.org"), "a package index of its own"),
]

TOOL_FIXES = [
    (
        [
            failed("pay", "The amount is too low", order_id="W1", cards=[{"id": "c1", "amount": 5}]),
            ok("pay", order_id="W1", cards=[{"id": "c1", "amount": 9}]),
        ],
        "Retry with a different `amount` in `cards`.",
    ),
    (
        [failed("Write", "File has not been read yet.", path="a"), ok("Read", path="a"), ok("Write", path="a")],
        "Call `Read` with the same `path` first, then retry `Write`.",
    ),
    ([failed("get_order", "Order not found", order_id="W1234"), ok("get_order", order_id="#W1234")], "with `#`"),
    ([failed("search", "limit is too large", q="a", limit=900), ok("search", q="a", limit=9)], "a smaller `limit`"),
    (
        [failed("list", "Invalid state", repo="r", state="open"), ok("list", repo="r", state="OPEN")],
        "`state` to `OPEN`",
    ),
    ([failed("tag", "labels must be an array", id=7, labels="a"), ok("tag", id=7, labels=["a"])], "`labels` as a list"),
    ([failed("grep", "Unexpected parameter `n`", pattern="x", n=1), ok("grep", pattern="x")], "Leave `n` out"),
    (
        [
            failed("post", "The title is required", repo="r"),
            ok("post", repo="r", title="Fix the crash in the nightly export"),
        ],
        "Add `title`",
    ),
    (
        [failed("find_user_by_email", "User not found", email="a@b.org"), ok("find_user_by_zip", zip="90210")],
        "Try `find_user_by_zip` instead.",
    ),
    ([failed("cancel_order", "Delivered order cannot be cancelled", order_id="W1")], "Check that `order_id` meets"),
    (
        [
            ok("get_account", '{"cards": ["card_2222"]}', user_id="u1"),
            failed("pay", "Card card_1111 not found", user_id="u1", amount=5, card_id="card_1111"),
            ok("pay", user_id="u1", amount=5, card_id="card_2222"),
        ],
        "a different `card_id`, taken from what `get_account` returns",
    ),
    (
        [
            failed("editor", "ERROR:\nold_str did not appear in the file", command="replace", path="a", old_str="x"),
            ok("editor", command="view", path="a"),
            ok("editor", command="replace", path="a", old_str="y"),
        ],
        "Call `editor` (`command=view`) with the same `path` first, then retry with a different `old_str`.",
    ),
]


@pytest.mark.parametrize(("calls", "advice"), SHELL_FIXES + TOOL_FIXES)
def test_three_sessions_teach_a_fix_that_matches_their_error(calls, advice):
    (lesson,) = (lesson for lesson in thrice(*calls).values() if advice in lesson.advice)
    failure = next(call for call in calls if call.flag == "failed")
    assert matches(lesson, failure.tool, failure.result)
    assert lesson.sessions == 3


@pytest.mark.parametrize(("calls", "advice"), SHELL_FIXES + TOOL_FIXES)
def test_two_unrelated_sessions_teach_nothing(calls, advice):
    assert learn([calls] * 9, unrelated=lambda given: min(2, all_unrelated(given))) == {}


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


def test_an_install_that_failed_is_not_credited_with_a_later_success():
    session = [
        broke("python a.py", no_module("widget")),
        ran("pip install widget | tail", "ERROR: No matching distribution found for widget"),
        ran("pip install git+https://example.org/widget"),
        ran("python a.py"),
    ]
    advice = thrice(*session)["No module named 'widget'"].advice
    assert "its own repository" in advice
    assert "`pip install widget`" not in advice


def test_a_package_that_was_soon_uninstalled_is_not_advised():
    lesson = thrice(*installs("yaml", "ruamel"), ran("pip uninstall -y ruamel"))["No module named 'yaml'"]
    assert (lesson.kind, "`ruamel` did not work" in lesson.advice) == ("avoid", True)


def test_a_tools_own_advice_loses_the_part_that_failed():
    message = "The file exceeds the maximum size. Use a limit to read a part, or search it."
    lesson = only(thrice(failed("Read", message, path="a"), failed("Read", message, path="a", limit=5)))
    assert lesson.advice == "The tool's own advice: search it."


def test_the_fix_rate_counts_sessions_where_the_fix_was_not_enough():
    error = broke("npm run lint", "error: script failed")
    enough = [error, ran("npm run format"), ran("npm run lint")]
    not_enough = [error, ran("npm run format"), ok("Edit", file_path="a"), ran("npm run lint")]
    lesson = only(learn([enough] * 3 + [not_enough] * 2))
    assert lesson.fix_rate == 0.6
    assert "not always" in lesson.advice
    assert learn([enough] * 3 + [not_enough] * 9) == {}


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
    session = [broke("make", "building\nOOPS the cache is stale\nbye"), ran("make index"), ran("make")]
    assert learn([session] * 3) == {}
    assert "cache is stale" in only(learn([session] * 3, settings=Settings(error_markers=("^OOPS",)))).error


def test_a_retry_in_the_same_turn_is_no_answer_to_the_error():
    assert thrice(*(replace(call, turn=4) for call in TOOL_FIXES[1][0])) == {}


def test_the_order_of_witnesses_does_not_matter():
    sessions = [installs("yaml", package) for package in ["pyyaml", "ruamel"] * 4]
    for group in witnesses(sessions):
        lesson = merge_lesson(group, all_unrelated)
        assert lesson is not None
        for seed in range(10):
            assert merge_lesson(random.Random(seed).sample(group, len(group)), all_unrelated) == lesson


def test_episodes_are_bounded_and_keep_those_with_a_fix():
    noise = [broke(f"tool{letter} x", f"bash: tool{letter}: command not found", 127) for letter in "abcdefghijklmnop"]
    found = episodes(noise * 5 + installs("pytz"))
    assert len(found) == len({episode.lesson_id for episode in found}) == MOST_EPISODES
    assert "No module named 'pytz'" in {episode.error for episode in found}


def test_a_fix_that_failed_counts_against_it_though_another_then_worked():
    error = failed("list", "Too much to return", repo="r")
    paged = [error, ok("list", repo="r", page=1)]
    filtered = [error, failed("list", "Too much to return", repo="r", page=1), ok("list", repo="r", state="open")]
    assert only(learn([paged] * 3 + [filtered])).fix_rate == 0.75


def test_a_value_that_sessions_disagree_on_is_not_advised():
    def session(value):
        return [failed("deploy", "stage is required", app="a"), ok("deploy", app="a", stage=value)]

    assert only(learn([session("test"), session("live")] * 3)).advice == "Add `stage` to the `deploy` call."


def test_that_a_list_changed_somehow_is_no_advice():
    before, after = [{"kind": "a", "size": 1}], [{"kind": "b", "size": 2}]
    assert thrice(failed("pack", "Bad items", id=1, items=before), ok("pack", id=1, items=after)) == {}


def test_a_package_that_first_failed_to_build_is_not_advised_as_a_plain_install():
    error, install, retry = installs("speedy")
    unbuilt = broke("pip install speedy", "ERROR: Failed building wheel for speedy")
    lesson = thrice(error, unbuilt, ran("apt-get install -y g++"), install, retry)["No module named 'speedy'"]
    assert "A plain install of `speedy` did not work" in lesson.advice


def test_package_lists_fetched_before_the_error_are_part_of_the_install():
    calls = [ran("apt-get update"), broke("jq .", "jq: command not found", 127), ran("apt-get install jq"), ran("jq .")]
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
