"""Every build tool fails in its own words, and a pipe hides its exit code."""

import pytest

from tests.lessons.fleets import fleet, hints, items, ran
from tests.mining.judged_calls import bash, judge, mine
from warmstart_worker.safety.slots import spelt_out

FAILURES = [
    (
        "./gradlew test",
        "FAILURE: Build failed with an exception. \n\nBUILD FAILED in 1s",
    ),
    (
        "mvn test",
        "[INFO] BUILD FAILURE\n[ERROR] There is no POM here\n[ERROR] -> [Help 1]",
    ),
    ("pnpm test", ' ERR_PNPM_NO_SCRIPT  Missing script: test\n\nCommand "test" not found.'),
    ("pnpm test", " ELIFECYCLE  Command failed with exit code 1."),
    ("yarn test", 'error Command "test" not found.\ninfo See the docs'),
    ("yarn test", 'Usage Error: Couldn\'t find a script named "test".\n\n$ yarn run [--inspect]'),
    ("bun run test", 'error: Script not found "test"'),
    ("just test", "error: Justfile does not contain recipe `test`."),
    ("mise run test", "mise ERROR no task test found"),
    ("bundle exec rspec", "bundler: command not found: rspec\nInstall missing gem executables with `bundle install`"),
    ("bundle exec rspec", "Could not locate Gemfile or .bundle/ directory"),
    (
        "bin/rails test",
        "/w/config/boot.rb:3:in `require': cannot load such file -- bundler/setup (LoadError)\n\tfrom bin/rails:3",
    ),
    ("dotnet test", "MSBUILD : error MSB1003: Specify a project or solution file."),
    (
        "bazel test //...",
        "ERROR: no such package 'x': BUILD file not found\nFAILED: Build did NOT complete successfully",
    ),
    (".venv/bin/pytest", "bash: line 1: .venv/bin/pytest: No such file or directory"),
    ("./run_tests.sh", "bash: ./run_tests.sh: Permission denied"),
    ("./run_tests.sh", "zsh: permission denied: ./run_tests.sh"),
    ("./run_tests.sh", "zsh: no such file or directory: ./run_tests.sh"),
    ("python3 manage.py test", "python3: can't open file '/w/manage.py': [Errno 2] No such file or directory"),
    ("python3 manage.py test", "Unknown command: 'test'\nType 'manage.py help' for usage."),
    ("uv run pytest", "error: Failed to spawn: `pytest`\n  Caused by: No such file or directory (os error 2)"),
    ("uv run pytest", "  x No solution found when resolving dependencies:\n   Because x"),
    ("poetry run pytest", "Poetry could not find a pyproject.toml file in /w or its parents"),
    ("poetry run pytest", "Command not found: pytest"),
    ("python -m pytest tests/x", "ERROR: file or directory not found: tests/x\n\nno tests ran in 0.00s"),
    ("python -m pytest --cov", "ERROR: usage: pytest [options]\npytest: error: unrecognized arguments: --cov"),
    ("npx jest", "No tests found, exiting with code 1"),
    ("npx vitest run", "No test files found, exiting with code 1"),
    ("npx tsc -p x", "error TS5058: The specified path does not exist: 'x'."),
    (
        "npx eslint .",
        "Oops! Something went wrong! :(\n\nESLint: 9.1.0\n\nESLint couldn't find an eslint.config.(js|mjs|cjs) file.",
    ),
    ("go test ./x", "FAIL\t./x [setup failed]"),
    ("docker compose exec web pytest", 'service "web" is not running'),
    ("docker compose exec web pytest", "no configuration file provided: not found"),
    (
        "docker compose exec web pytest",
        "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?",
    ),
    ("tox -e lint", "lint: FAIL code 1 (0.1 seconds)\n  evaluation failed :( (0.2 seconds)"),
    ("cmake --build build", "Error: /w/build is not a directory"),
    (
        "cmake -S . -B build",
        "CMake Error at CMakeLists.txt:3 (project):\n  No CXX\n-- Configuring incomplete, errors occurred!",
    ),
    ("composer test", '  Command "test" is not defined.  '),
    ("mix test", "** (Mix) Could not find a Mix.Project"),
    ("rake test", "rake aborted!\nDon't know how to build task 'test'"),
    (
        "node scripts/test.js",
        "Error: Cannot find module '/w/scripts/test.js'\n    at x\n\nNode.js v20",
    ),
    ("./scripts/test.sh", "env: 'python': No such file or directory"),
    ("./scripts/test.sh", "Usage: ./scripts/test.sh <suite>"),
    ("swift test", "error: Could not find Package.swift in this directory"),
    ("make test", "make: Nothing to be done for 'test'."),
    (
        "python manage.py test",
        '  File "a.py", line 3\ndjango.core.exceptions.ImproperlyConfigured: Set the DATABASE_URL variable',
    ),
]
SUCCESSES = [
    ("npx tsc --noEmit", "Found 0 errors."),
    ("uv run mypy src", "Success: no issues found in 12 source files"),
    ("bundle exec rspec", "Finished in 0.1 seconds\n3 examples, 0 failures"),
    ("cargo test", "test result: ok. 3 passed; 0 failed; 0 ignored"),
    ("mvn test", "Tests run: 4, Failures: 0, Errors: 0\n[INFO] BUILD SUCCESS"),
    ("pytest", "tests/test_errors.py::test_missing_key PASSED\n3 passed in 0.1s"),
    ("go test ./...", "ok  \tshop/errors\t0.1s"),
    ("npm run build", "npm warn config cannot be read\nbuilt in 2s"),
    ("./gradlew test", "BUILD SUCCESSFUL in 3s"),
]


def first_part(command, output):
    return judge(bash(f"{command} 2>&1 | tail -20", output)).tries[0]


@pytest.mark.parametrize(("command", "output"), FAILURES)
def test_a_failure_is_never_taken_for_a_run_that_worked(command, output):
    assert not first_part(command, output).worked


@pytest.mark.parametrize(("command", "output"), SUCCESSES)
def test_a_success_that_speaks_of_errors_worked(command, output):
    assert first_part(command, output).worked


def test_a_brief_complaint_behind_a_pipe_teaches_a_lesson_and_gets_its_hint():
    stuck = ran("bundle exec rspec 2>&1 | tail", "Could not locate Gemfile\n(exit_code=0)")
    assert hints([[stuck, ran("cd api && bundle exec rspec")]] * 3, stuck) == ["Run `cd api` first."]


def test_powershells_parser_fails_the_whole_line():
    output = "At line:1 char:14\n+ dotnet build && dotnet test\n+    ~~\nThe token '&&' is not a valid separator."
    assert mine(bash("dotnet build && dotnet test", output, flag=None)).examples == ()


@pytest.mark.parametrize(
    "command",
    [
        "pnpm --filter web test",
        "yarn workspace api test:unit",
        "./gradlew :app:test",
        "make -C docs html",
        "docker compose exec -T web pytest -q",
    ],
)
def test_a_command_keeps_the_part_of_the_project_that_it_names(command):
    assert [spelt_out(claim.wording) for claim in mine(bash(command)).claims] == [command]


@pytest.mark.parametrize("command", ["docker compose exec db dropdb shop", "docker exec web pytest"])
def test_a_container_hides_no_risky_command(command):
    assert items(fleet([[ran(command)]] * 3), "command") == []
