"""What release 0.1.0 stored opens whole. `write_format_1.py` says what the fixture holds."""

import json
from base64 import b64decode
from pathlib import Path

import pytest

from tests.pipeline.harness import drained, index_of, learn, lessons_of, run, run_json, running, settled
from tests.servers import wait_until
from tests.sessions import MISSING_MODULE, READ, SEARCH, tool
from warmstart_worker.index.status import read_status
from warmstart_worker.operations.curation import templates_of

FOLDER = Path(__file__).parent


def restore(space):
    for key, dump in json.loads((FOLDER / "format_1.json").read_text()).items():
        space.server.restore(key, 0, b64decode(dump))


@pytest.fixture(params=["workers", "a command", "an export"])
def opened(request, server, space):
    if request.param == "an export":
        run("learn", FOLDER / "format_1_export.jsonl", "--url", server.url)
    else:
        restore(space)
    if request.param == "workers":
        with running(server):
            wait_until(lambda: not space.is_outdated() and not space.is_stale())
            drained(space)
    elif request.param == "a command":
        run("list", "--url", server.url)
    return space


def test_sessions_settings_pins_and_deletions_carry_over(opened, client, server):
    assert (read_status(opened).sessions, opened.policy().settings.budget) == (21, 900)
    assert "pip install pytz" in client.hint("bash", MISSING_MODULE)[0].advice  # from sessions that were trimmed
    assert [one["text"] for one in run_json("commands", "--url", server.url)] == ["python -m pytest -q"]
    pinned = {one.task_type: one.name for one in templates_of(opened) if one.state == "pinned"}
    assert "python -m pytest" in client.top("file").steps[-1].label
    assert (sorted(pinned), pinned["orders"]) == (["file", "orders"], "Look up an order")
    assert [one.error for one in lessons_of(opened) if one.pinned] == ["jq: command not found"]

    learn(opened, *(settled(f"again{n}", SEARCH) for n in range(3)), settled("erased", READ, tool("get_more")))
    listed = repr((templates_of(opened), lessons_of(opened)))
    assert [word for word in ("web_search", "get_status", "tree:", "ruff:", "erased") if word in listed] == []
    assert b"body" not in opened.server.hkeys(opened.keys.view)
    before = index_of(opened)
    run("rebuild", "--url", server.url)
    assert index_of(opened) == before
