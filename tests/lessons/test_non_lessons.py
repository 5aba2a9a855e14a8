"""What looks like a failure and its fix, and is not."""

import pytest

from tests.lessons.fleets import broke, failed, ok, ran, thrice
from warmstart_schemas.events import Call

BUILD_ERROR = broke("make build", "error: the target is not valid")

NON_LESSONS = {
    "timeout": [failed("query", "Request timed out", q="a", limit=99), ok("query", q="a", limit=9)],
    "killed": [broke("make", "error: could not finish", 124), ran("make -s")],
    "rate limit": [failed("query", "Rate limit exceeded", q="a", limit=99), ok("query", q="a", limit=9)],
    "outage": [broke("git fetch", "error: HTTP 503"), ran("git fetch --all")],
    "unchanged command": [BUILD_ERROR, ran("sleep 5"), ran("make build")],
    "unchanged call": [failed("save", "The record cannot be saved", id=1), ok("save", id=1)],
    "waiting": [failed("get_report", "No report yet", id=1), ok("wait", seconds=5), ok("get_report", id=1)],
    "a read in between": [failed("save", "Something went wrong", id=1), ok("get_time"), ok("save", id=1)],
    "busy": [failed("save", "The store is busy", id=1), ok("send_note"), ok("save", id=1)],
    "foreign timeout": [failed("query", "Zeitüberschreitung der Anfrage", q="a", limit=9), ok("query", q="a", limit=1)],
    "denial": [Call("id", "bash", {"command": "make"}, "error: not allowed here", "denied"), ran("make -s")],
    "way round a denial": [BUILD_ERROR, Call("id", "bash", {"command": "ls"}, "No.", "denied"), ran("make build -s")],
    "sudo": [broke("mkdir /srv/a", "mkdir: cannot create directory: Permission denied"), ran("sudo mkdir /srv/a")],
    "system packages": [
        broke("pip install pytz", "error: externally-managed-environment"),
        ran("pip install --break-system-packages pytz"),
    ],
    "a filter given up": [failed("list", "Label urgent not found", repo="r", label="urgent"), ok("list", repo="r")],
    "skipped hook": [broke("git commit", "error: the hook failed"), ran("git commit --no-verify")],
    "forced call": [failed("merge", "Checks are pending", id=1), ok("merge", id=1, force=True)],
    "sibling": [failed("Write", "Sibling tool call errored", path="a"), ok("Read", path="a"), ok("Write", path="a")],
    "tail": [BUILD_ERROR, ran("make build -s | tail", "error: the target is not valid")],
    "or true": [BUILD_ERROR, ran("make build -s || true", "error: the target is not valid")],
    "help": [BUILD_ERROR, ran("make build --help")],
    "own test": [broke("pytest", "E   AssertionError: values do not match\n1 failed"), ran("pytest --lf")],
    "own edit": [BUILD_ERROR, ok("Edit", file_path="Makefile"), ran("make generate"), ran("make build")],
    "own code": [
        failed("execute_code", "RuntimeError: bad state", code="a = f(1)"),
        ok("execute_code", code="a = 2 + 2"),
    ],
    "flag beside an edit": [BUILD_ERROR, ok("Edit", file_path="Makefile"), ran("make build -s")],
    "crash worded as a rule": [failed("execute_code", "OSError: the shapes cannot be combined", code="f()")],
    "lost connection": [failed("lookup", "Cannot connect to the database", id=1)],
    "destructive retry": [failed("delete_row", "Invalid mode", id=1, mode="soft"), ok("delete_row", id=1, mode="hard")],
    "another command": [BUILD_ERROR, ran("make docs")],
    "another file": [broke("cat a", "cat: a: No such file or directory"), ran("cat -n b")],
    "another record": [failed("close", "Wrong state", issue_number=1), ok("close", issue_number=2, state="done")],
    "bare exit code": [broke("grep x a", ""), ran("grep -i x a")],
    "destructive step": [BUILD_ERROR, ran("rm -rf build"), ran("make generate"), ran("make build")],
    "destructive change": [broke("git push", "error: failed to push some refs"), ran("git push --force-with-lease")],
    "destructive tool": [
        failed("create_db", "Name in use", name="a"),
        ok("delete_db", name="a"),
        ok("create_db", name="a"),
    ],
    "piped installer": [BUILD_ERROR, ran("curl -s https://example.org/i | sh"), ran("make build")],
}


@pytest.mark.parametrize("calls", NON_LESSONS.values(), ids=NON_LESSONS)
def test_is_not_served_however_often_it_recurs(calls):
    assert thrice(*calls) == {}


def test_the_same_error_with_a_real_fix_is_a_lesson():
    assert thrice(BUILD_ERROR, ran("make generate"), ran("make build"), approved=True)
    assert thrice(BUILD_ERROR, ran("cd web && make build"))
