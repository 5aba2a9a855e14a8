"""What a session claims about the commands of its project."""

import pytest

from tests.mining.judged_calls import bash, mine, tool
from warmstart_worker.safety.slots import spelt_out

NO_JUST = "Exit code 127\nbash: just: command not found"


def claims(*calls, **options):
    """Each command as it would be shown if it worked, and otherwise its key after `not`."""
    return [spelt_out(one.wording) if one.holds else f"not {one.key}" for one in mine(*calls, **options).claims]


@pytest.mark.parametrize(
    "command",
    [
        "just test",
        "pnpm run test:unit",
        "make -j 4 check",
        "PYTHONPATH=src .venv/bin/python -m pytest -q",
        "uv run ruff check .",
        "PYTHONPATH=src python3 -m unittest discover -s tests -t .",
        "NODE_ENV=test npx tsc --noEmit",
        "./scripts/check.sh",
        "bash scripts/build.sh",
        "cd web && npm run build",
        "source .venv/bin/activate && pytest -x",
        "export CI=1 && go test ./...",
    ],
)
def test_a_command_is_claimed_exactly_as_it_ran(command):
    assert claims(bash(command)) == [command]


def test_plumbing_and_independent_commands_are_dropped():
    assert claims(bash("git status; just lint 2>&1 | tail -5 && echo ok && just test")) == ["just lint", "just test"]


@pytest.mark.parametrize(
    "command",
    [
        "ls -la",
        "git status",
        "pip install pytz",
        "just --help",
        "python -c 'print(1)'",
        "python <<EOF\nprint(1)\nEOF",
        "cat cases | ./check.sh",
        "echo $(just test)",
        "just deploy",
        "make test deploy",
        "make clean",
        "sudo make test",
        "npm publish",
        "SKIP_CHECKS=1 make test",
        "/home/ngozi/bin/check.sh",
    ],
)
def test_only_safe_work_on_the_project_is_claimed(command):
    assert claims(bash(command)) == []


def test_a_script_that_the_session_wrote_is_not_the_projects():
    run = bash("python check.py")
    assert claims(run) == ["python check.py"]
    assert claims(tool("write_file", {"path": "/w/check.py", "content": "pass"}), run) == []
    assert claims(bash("echo pass > check.py"), run) == []


def test_going_to_the_folder_that_all_the_work_is_in_is_left_out():
    assert claims(tool("read_file", {"path": "/srv/site/a.py"}), bash("cd /srv/site && just test")) == ["just test"]


def test_runs_that_differ_only_in_options_and_operands_agree():
    def key(command):
        return mine(bash(command)).claims[0].key

    assert key("uv run pytest -q tests/test_a.py") == key("uv run pytest -x")
    assert (
        len({*map(key, ["pytest", "uv run pytest", "CI=1 pytest", "cd api && pytest", "just lint", "just test"])}) == 6
    )


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("just test", NO_JUST),
        ("python -m pytest", "Exit code 1\n/usr/bin/python: No module named pytest"),
        ("npm run lint", 'Exit code 1\nnpm error Missing script: "lint"'),
        ("make docs", "Exit code 2\nmake: *** No rule to make target 'docs'.  Stop."),
    ],
)
def test_a_command_that_the_project_lacks_is_voted_against(command, output):
    assert claims(bash(command, output)) == [f"not {command}"]


def test_a_failing_test_says_nothing_of_the_command_that_ran_it():
    red = bash("just test", "Exit code 1\n1 failed, 3 passed in 0.2s")
    assert claims(red) == []
    assert claims(red, bash("just test", "4 passed in 0.2s")) == ["just test"]


def test_a_command_that_worked_only_after_an_install_does_not_work_as_it_stands():
    assert claims(bash("just test", NO_JUST), bash("cargo install just"), bash("just test")) == ["not just test"]


@pytest.mark.parametrize("result", [None, "The user doesn't want to proceed with this tool use.", "Exit code 137"])
def test_a_command_that_was_refused_or_cut_off_gets_no_vote(result):
    assert claims(bash("just test", result)) == []


def test_somebodys_words_become_slots():
    command = bash("pytest -q tests/test_okafor.py -k 'late refund'")
    assert claims(command, prompt="My name is Ngozi Okafor.") == ["pytest -q <path> -k <value>"]


def test_only_programs_that_ran_before_any_install_were_there_already():
    calls = (
        bash("jq . a; just test", "{}\nbash: just: command not found"),
        bash("cargo install just"),
        bash("just test"),
    )
    assert mine(*calls).programs == ("jq",)


def test_a_command_that_worked_only_after_a_step_does_not_work_as_it_stands_but_one_that_followed_an_edit_does():
    failure = bash("just test", "Exit code 1\nThe database is behind.", flag="failed")
    assert claims(failure, bash("just migrate"), bash("just test")) == ["just migrate"]
    assert claims(failure, bash("sed -i s/a/b/ app.py"), bash("just test")) == ["just test"]
    assert claims(failure, tool("edit", {"path": "app.py"}), bash("just test")) == ["just test"]


def test_a_command_is_never_claimed_without_the_environment_that_it_ran_in():
    assert claims(bash("conda activate test && just test")) == ["conda activate test && just test"]
    assert claims(bash("source /home/ngozi/env && just test")) == []


@pytest.mark.parametrize("switch", ["source .venv/bin/activate", "conda activate dev", "nvm use"])
def test_a_program_that_ran_in_another_environment_was_not_there_already(switch):
    assert mine(bash("make"), bash(f"{switch} && pytest")).programs == ("make",)


def test_a_command_that_needed_room_made_for_it_does_not_work_as_it_stands():
    broken = bash("just build", "Exit code 1\nerror: cannot write the bundle")
    assert claims(broken, bash("mkdir dist"), bash("just build")) == []
    assert claims(broken, bash("sed -i s/a/b/ app.ts"), bash("just build")) == ["just build"]
