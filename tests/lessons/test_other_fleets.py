"""Small fleets of made-up tools and programs, whose values differ between sessions, through the whole pipeline."""

import json

import pytest

from tests.pipeline.harness import learn, namespace_on, settled
from tests.sessions import shell
from warmstart import Client
from warmstart_worker.operations.curation import approve, awaiting_review

NAMES = ["alpha", "bravo", "gamma", "omega"]
OK = '{"status": "ok"}'


def call(tool, result=OK, **arguments):
    return tool, arguments, result if isinstance(result, str) else json.dumps(result)


def corrected(tool, error, before, after, **kept):
    return [call(tool, error, **kept, **before), call(tool, **kept, **after)]


def tool_first(error, step, tool="list_invoices", **arguments):
    return [call(tool, error, **arguments), step, call(tool, **arguments)]


def rerun(command, error, retry):
    return [shell(command, error, 1), shell(retry)]


def run_first(command, error, step):
    return [shell(command, error, 1), shell(step), shell(command)]


def paying(error, before, after):
    before, after = (
        {"cards": [{"card_id": card, "amount": amount} for card, amount in each]} for each in (before, after)
    )
    return corrected("pay", error, before, after, order_id="W1@")


# Each `@` stands for a word that differs from session to session.
FLEETS = {
    "Set `reason` to `no longer needed`.": corrected(
        "cancel_order", "Error: invalid reason", {"reason": "found @ for less"}, {"reason": "no longer needed"}, id="7"
    ),
    "Add `region` with `eu-west-1`.": corrected(
        "deploy", "Error: region is required", {}, {"region": "eu-west-1"}, app="@"
    ),
    "Add `queue`.": corrected(
        "open_ticket", {"errors": [{"message": "queue is required"}]}, {}, {"queue": "@"}, title="It broke"
    ),
    "Pass `date` as `YYYY-MM-DD`.": corrected(
        "book", "Error: invalid date", {"date": "1/2/25"}, {"date": "2025-02-01"}, room="@"
    ),
    "Pass `path` as an absolute path.": corrected("load", "Error: bad path", {"path": "src/@"}, {"path": "/r/src/@"}),
    "Pass `path` instead of `file`.": corrected(
        "load", "Error: unknown parameter 'file'", {"file": "@"}, {"path": "@"}
    ),
    "Use a smaller `limit`, such as `5`.": corrected(
        "web_search", "Error: limit must be at most 5", {"limit": 10}, {"limit": 5}, query="@"
    ),
    "Pass `old` with more of the text around it.": corrected(
        "amend", "Error: old occurs twice", {"old": "x = @"}, {"old": "def f():\n  x = @"}, path="a.py"
    ),
    "Add `moneda` with `EUR`.": corrected("crear", "Error: falta el campo moneda", {}, {"moneda": "EUR"}, nota="@"),
    "Change `cards[].amount`.": paying(
        "Error: the amount should be 30", [("c_@", 10), ("d_@", 10)], [("c_@", 10), ("d_@", 20)]
    ),
    "Take `cards[].card_id` from what `get_wallet` returns.": [
        call("get_wallet", {"cards": ["d_@"]}),
        call("get_history", {"paid_with": "d_@"}),
        *paying("Error: card c_@ not found", [("c_@", 30)], [("d_@", 30)]),
    ],
    "Start `order_id` with `#W`.": corrected(
        "get_order", "Error: order not found", {"order_id": "123@"}, {"order_id": "#W123@"}
    ),
    "Use a smaller `lines`.": corrected(
        "show", "Error: lines is out of range", {"lines": [1, 300]}, {"lines": [1, 90]}, path="@"
    ),
    "Use `read_file` instead of `open_doc`.": [
        call("open_doc", "Error: No such tool available: open_doc", path="@"),
        call("read_file", path="@"),
    ],
    "Call `get_token` first.": tool_first("Error: not authenticated", call("get_token")),
    "Call `login` first.": tool_first("Error: 401 Unauthorized", call("login", team="@")),
    "Call `use_store` first.": tool_first({"error": "store_not_set"}, call("use_store")),
    "Call `sign_in` first.": tool_first({"error": "请先登录"}, call("sign_in")),
    "Call `make_folder` first.": tool_first(
        "Error: the parent folder does not exist", call("make_folder", path="out/@"), "save", path="out/@/a.txt"
    ),
    "Run `acme init` first.": run_first("acme build", "workspace is empty", "acme init"),
    "Run `cd <path>` first.": run_first("git status", "fatal: not a git repository", "cd @"),
    "Run `cd frontend` first.": rerun(
        "npm test", "npm error code ENOENT\nnpm error enoent Could not read package.json", "cd frontend && npm test"
    ),
    "Run `export ACME_PROFILE=dev` first.": run_first(
        "acme sync", "error: ACME_PROFILE is not set", "export ACME_PROFILE=dev"
    ),
    "Run `python manage.py migrate` first.": run_first(
        "pytest", "E   django.db.OperationalError: no such table: users\n1 failed", "python manage.py migrate"
    ),
    "`ruff` is not installed. Run `source .venv/bin/activate` first.": run_first(
        "ruff check", "bash: ruff: command not found", "source .venv/bin/activate"
    ),
    "Run `go mod tidy` first.": run_first("go build ./...", "@.go:4:2: missing entry for module a/@", "go mod tidy"),
    "`vite` is not installed. Run `npm install` first.": run_first(
        "npm run build", "sh: 1: vite: not found", "npm install"
    ),
    "`rg` is not installed. Use `grep` instead of `rg`.": rerun("rg @", "bash: rg: command not found", "grep -r @ ."),
    "`docker-compose` is not installed. Use `docker compose` instead of `docker-compose`.": rerun(
        "docker-compose up", "bash: docker-compose: command not found", "docker compose up"
    ),
    "Add `--env staging`.": rerun(
        "acme deploy @.zip", "error: missing required flag --env", "acme deploy @.zip --env staging"
    ),
    "Set `--format` to `yaml`.": rerun(
        "acme dump --format yml @.db", "error: invalid format 'yml'", "acme dump --format yaml @.db"
    ),
    "Do not use `checks` in `--json`.": rerun(
        "gh pr view 7 --json title,checks", 'Unknown JSON field: "checks"', "gh pr view 7 --json title"
    ),
    "Pass `--output` instead of `--out`.": rerun(
        "acme dump --out @.db", "error: unknown flag: --out", "acme dump --output @.db"
    ),
    "Pass `main` in its place.": rerun(
        "git push origin master", "error: src refspec master does not match any", "git push origin main"
    ),
    "Use `acme list` instead of `acme show`.": rerun("acme show", "error: unknown command 'show'", "acme list"),
}


def filled(calls, name):
    return [tuple(each) for each in json.loads(json.dumps(calls).replace("@", name))]


@pytest.mark.parametrize("advice", FLEETS)
def test_a_new_session_that_meets_the_error_is_told_the_shared_fix_once_all_is_approved(server, advice):
    space = namespace_on(server)
    learn(space, *(settled(name, *filled(FLEETS[advice], name)) for name in NAMES))
    for item in awaiting_review(space):
        approve(space, item.id)
    client = Client(url=server.url, deadline=10)
    hints = [hint for tool, _, result in filled(FLEETS[advice], "zulu") for hint in client.hint(tool, result)]
    assert [hint.advice for hint in hints] == [advice]
    assert not [name for name in NAMES if name in hints[0].error]
