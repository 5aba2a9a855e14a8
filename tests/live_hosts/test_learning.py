"""The whole loop: a real host, a real server, and real dispatcher and worker processes."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.hosts.namespace import BRIEFING, FAILING, FIXED, HINT
from tests.live_hosts.cases import EVERY_HOST, blocks, on
from tests.live_hosts.scripted_model import Reply
from tests.servers import wait_until
from tests.sessions import chat
from warmstart import Client


@pytest.fixture
def pipeline(url):
    with ExitStack() as stack:
        for role in ("dispatch", "work"):
            command = [Path(sys.executable).with_name("warmstart"), role, "--url", url]
            process = stack.enter_context(subprocess.Popen(command))
            stack.callback(process.terminate)
        yield


@on(*EVERY_HOST)
def test_a_later_session_is_told_how_earlier_ones_recovered(host, model, url, pipeline):
    def recover(prompt):
        host.environment["WARMSTART_USER"] = f"user-{next(model.ids)}"
        script = model.play(host.runs(FAILING), host.runs(FIXED), Reply("The report is built."))
        host.session(prompt)
        assert len(script.requests) == 3
        return script.requests

    assert not blocks(recover("Build the sales report.")[0], BRIEFING)
    recover("Build the stock report, please.")
    recover("I need this week's report built.")
    with Client(url, host.namespace, deadline=5) as client:
        (learnt,) = wait_until(lambda: client.preview().lessons, what="a lesson")

    first, after_failure, _ = recover("Build the returns report.")

    (briefing,) = blocks(first, BRIEFING)
    assert "the following arguments are required" in briefing
    assert learnt.kind == "changed_arguments"
    assert learnt.advice == "Add `--format`."
    assert "add `--format`" in briefing
    assert len(blocks(after_failure, HINT)) == host.gives_hints


@on("claude-code", "codex", "gemini-cli", "opencode", "hermes/chat", "langchain", "openai-agents", "pydantic-ai")
def test_a_later_request_gets_an_example_once_and_keeps_it(host, model, url, pipeline):
    with Client(url, host.namespace, deadline=5) as client:
        call = host.tool, {host.argument: "python3 kiln.py --all > table.txt"}, "written"
        for user in ("ada", "bo", "cy"):
            client.settle(user, chat(call, prompt="Regenerate the glaze table."), outcome="success", user=user)
        client.settle("other", chat(prompt="Say hello."), user="di")
        wait_until(lambda: client.preview(prompt="Regenerate the glaze table.").template, what="a template")
    script = model.play(Reply("Noon."), host.runs("ls"), Reply("Regenerated."))

    host.session("What time is it?", "Regenerate the glaze table.")

    first, second, third = (blocks(request, BRIEFING) for request in script.requests)
    assert ("kiln.py" in str(first), str(second).count("kiln.py --all"), third) == (False, 1, second)
    assert "&gt;" not in str(second)
