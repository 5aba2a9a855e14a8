"""What the client's calls cost an agent."""

import json
import time
from collections.abc import Sequence
from statistics import median
from typing import Any

from benchmarks.speed.bench import Report, bare_get, encoded, fresh_server, pipeline, publish_all, seconds
from benchmarks.workload import varied
from tests.sessions import chat, tool
from warmstart import Client
from warmstart.transcript import Transcript
from warmstart_worker.pipeline.catch_up import catch_up

_CALLS = 3000


def top(report: Report, originals: Sequence[Transcript]) -> None:
    with fresh_server() as (server, space):
        publish_all(space, encoded(varied(originals, 1500, seed=2)))
        catch_up(space)
        client = Client(server.url)
        template = client.top()
        assert template
        before = space.server.info("stats")["total_commands_processed"]
        took = median(seconds(client.top, template.task_type) for _ in range(_CALLS))
        commands = (space.server.info("stats")["total_commands_processed"] - before - 1) / _CALLS
        get = bare_get(space)
    measured = f"{took * 1e6:.0f} us and {commands:g} command, {took / get:.1f}x a bare GET's {get * 1e6:.0f} us"
    report.figure("top(type)", measured, "one round trip, at most 2x", commands == 1 and took <= 2 * get)


def settle(report: Report, conversations: Sequence[list[Any]]) -> None:
    """`conversations` are the messages as an agent would hold them."""
    with fresh_server() as (server, space):
        client = Client(server.url)

        def dump_and_add(messages: list[Any]) -> None:
            space.server.xadd("baseline", {"json": json.dumps(messages)})

        pairs = []
        for number in range(_CALLS):
            messages = conversations[number % len(conversations)]
            pairs.append((seconds(client.settle, f"s{number}", messages), seconds(dump_and_add, messages)))
        assert space.server.xlen(space.keys.events) >= _CALLS
    took, baseline = (median(column) for column in zip(*pairs, strict=True))
    measured = f"{took * 1e6:.0f} us, {took / baseline:.1f}x the {baseline * 1e6:.0f} us of json.dumps and XADD"
    report.figure("settle", measured, "at most 3x", took <= 3 * baseline)


def settle_to_served(report: Report, url: str, what: str) -> None:
    """With the pipeline running and idle."""
    client, waits = Client(url), []
    for number in range(10):
        time.sleep(1.5)
        started, task_type = time.perf_counter(), f"probe{number}"
        for copy in "abc":  # a step is served once three witnesses have used its tool
            client.settle(f"{task_type}{copy}", chat(tool("get_order")), task_type=task_type)
        while client.top(task_type) is None:
            time.sleep(0.005)
        waits.append(time.perf_counter() - started)
    measured = f"median {median(waits):.2f} s, worst {max(waits):.2f} s"
    report.figure(f"From settle to being served, {what}", measured, "at most 1 s", max(waits) <= 1)


def first_serving(report: Report) -> None:
    with fresh_server() as (server, _), pipeline(server):
        settle_to_served(report, server.url, "new namespace")
