"""Which commands are given, and in what words. Also what is said of things that are missing."""

import pytest

from tests.lessons.fleets import approving, broke, by_users, items, ok, ran, scored, waiting
from warmstart.choosing.catalogue import Catalogue, Shelf
from warmstart.choosing.request import Request
from warmstart_worker.voting.policy import Policy

ASKED = {"user_turns": ("Mend the kiln",), "outcome": "success"}


def commands(*sessions, policy=None):
    return sorted(one.text for one in items(scored(by_users(*sessions), policy).view, "command"))


def briefing(*sessions):
    return Catalogue(Shelf(scored(by_users(*sessions, **ASKED)).view)).choose(Request(prompt="Mend the kiln")).briefing


def test_a_go_projects_usual_commands_are_found_inside_compound_lines_in_their_widest_form():
    def session(name):
        return [
            ran(f"go test ./internal/{name}/ -run Test{name.title()} -v 2>&1 | tail -20", "ok"),
            ran(f"gofmt -w {name}.go {name}_test.go && go vet ./... && go build ./... 2>&1 | head"),
            ran("go test ./... 2>&1 | tail -5; git status --short", "ok"),
            ran("go get example.org/a"),
        ]

    found = commands(*map(session, ("cart", "stock", "price")))
    assert found == ["go build ./...", "go test ./...", "go vet ./...", "gofmt -w <path>"]


def test_a_command_that_could_be_guessed_is_given_only_where_it_is_usual():
    assert commands(*[[ran("go test ./...")]] * 3, *[[ran("ls")]] * 12) == []
    assert commands(*[[ran("pytest -q")]] * 3) == []


@pytest.mark.parametrize(
    "command",
    ["pnpm --filter @shop/web test", "pnpm -F web test:e2e", "pnpm -r build", "pnpm --filter=web exec vitest run"],
)
def test_a_workspace_filter_stays(command):
    assert commands(*[[ran(f"{command} 2>&1 | tail -30")]] * 3) == [command]


def test_what_witnesses_differ_on_is_a_slot_or_is_left_out():
    def session(name, flags):
        return [ran(f"pnpm --filter {name} test {flags}")]

    found = commands(session("web", "--silent"), session("api", "--reporter dot"), session("docs", "--run --bail"))
    assert found == ["pnpm --filter <value> test"]


def test_a_command_keeps_its_folder():
    assert commands(*[[ran("cd web"), ran("npm run test:unit"), ran("cd .. && make lint")]] * 3) == [
        "cd web && npm run test:unit",
        "make lint",
    ]


def test_a_command_with_an_unknown_flag_waits_unless_enough_ran_it_without():
    odd, plain = [ran("./gradlew build -x test")], [ran("./gradlew build")]
    assert commands(*[odd] * 5, *[plain] * 3) == ["./gradlew build"]
    assert commands(*[odd] * 3) == []
    assert "./gradlew build -x test" in [getattr(one, "text", "") for one in waiting(by_users(*[odd] * 3))]
    assert commands(*[odd] * 3, policy=approving(by_users(*[odd] * 3))) == ["./gradlew build -x test"]


def test_a_deleted_command_does_not_come_back_in_a_template():
    digests = by_users(*[[ran("mise run lint"), ran("mise run test:unit")]] * 3, **ASKED)
    lint = next(one for one in items(scored(digests).view, "command") if "lint" in one.text)
    left = repr(items(scored(digests, Policy(deleted={lint.id})).view, "template"))
    assert "test:unit" in left
    assert "mise run lint" not in left


def test_what_some_machines_lack_is_a_hint_and_no_warning():
    lacks = [broke("python3 -m pytest", "bash: python3: command not found", 127), ran("py -m pytest")]
    sessions = [lacks, [ran("python3 -m pytest")], [ran("python3 -m pytest")]] * 3
    lesson = items(scored(by_users(*sessions)).view, "lesson")[0]
    assert lesson.advice == "`python3` is not installed on some machines. Use `py` instead of `python3`."
    assert "installed" not in briefing(*sessions).text


def test_one_step_for_two_errors_is_said_once():
    def session(script, module):
        bad = broke(script, f"ModuleNotFoundError: No module named '{module}'")
        return [bad, ran("pip install -e ."), ran(script, "x" * 4000)]

    assert len(briefing(*[session("python a.py", "shop"), session("pytest", "stock")] * 3).lessons) == 1


def test_a_look_at_the_file_is_no_stand_in():
    calls = [broke("file a.bin", "bash: file: command not found", 127), ran("head -c 64 a.bin")]
    assert [one.brief for one in items(scored(by_users(*[calls] * 3)).view, "lesson")] == ["`file`"]


@pytest.mark.parametrize(("path", "is_own"), [("lib/shop/cart.py", True), (".venv/site-packages/shop/a.py", False)])
def test_a_module_of_the_projects_own_is_not_called_missing(path, is_own):
    calls = [ok("Read", file_path=path), broke("pytest", "ModuleNotFoundError: No module named 'shop'")]
    assert ("not installed" in repr(items(scored(by_users(*[calls] * 3)).view, "lesson"))) != is_own
