"""Times what agents call: the Python client, the HTTP API, the TypeScript client and the MCP tools."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.speed.bench import bare_get
from benchmarks.speed.interfaces_site import BASELINE, FEWEST_RUNS, SECONDS_EACH, Site, Times, typical
from tests.pipeline.harness import WARMSTART
from tests.sessions import RECOVERY
from tests.spans import agent_run, export
from warmstart import Client

_API = "/v1/namespaces/default"
_BUILT_CLIENT = Path(__file__).parents[2] / "producers/typescript/dist/src/index.js"


def python(site: Site) -> Times:
    with Client(site.url) as client:
        calls = {
            "start": lambda one: client.start(one["id"], prompt=one["prompt"], user=one["user"]),
            "follow-up": lambda one: client.follow_up(one["id"], prompt=one["prompt"], user=one["user"]),
            "preview": lambda one: client.preview(prompt=one["prompt"], user=one["user"]),
            "top": lambda _: client.top(),
            "hint": lambda one: client.hint(one["tool"], one["error"], user=one["user"]),
            "settle, short": lambda one: client.settle(one["id"], site.short),
            "settle, long": lambda one: client.settle(one["id"], site.long),
            "settle, long, again": lambda _: client.settle("again", site.long),
            "report": lambda one: client.report(one["id"], "success"),
        }
        return {BASELINE: bare_get(site.space)} | _timed(site, "python", calls)


def http(site: Site) -> Times:
    with site.connection() as ask:

        def post(call: str, one: dict[str, str], **fields: Any) -> bytes:
            return ask(f"{_API}/{call}", {"session_id": one["id"], "user": one["user"]} | fields)

        calls = {
            BASELINE: lambda _: ask("/livez"),
            "start": lambda one: post("start", one, prompt=one["prompt"]),
            "follow-up": lambda one: post("follow-up", one, prompt=one["prompt"]),
            "hint": lambda one: post("hint", one, tool=one["tool"], error_text=one["error"]),
            "settle, short": lambda one: post("settle", one, messages=site.short),
            "settle, long": lambda one: post("settle", one, messages=site.long),
            "settle, long, again": lambda _: post("settle", {"id": "http", "user": "ann"}, messages=site.long),
            "report": lambda one: post("report", one, outcome="success"),
            "OTLP, 3 calls": lambda one: ask(f"{_API}/v1/traces", export(*agent_run(one["id"], *RECOVERY))),
            "metrics": lambda _: ask("/metrics"),
        }
        return _timed(site, "http", calls)


def typescript(site: Site) -> Times:
    if not (shutil.which("node") and _BUILT_CLIENT.exists()):
        print("TypeScript is left out. It needs Node.js, and `make test-typescript` to build it.", file=sys.stderr)
        return {}
    given = {"url": f"http://127.0.0.1:{site.port}", "short": site.short, "long": site.long, "baseline": BASELINE}
    given |= {"requests": site.requests("typescript"), "seconds": SECONDS_EACH, "fewest": FEWEST_RUNS}
    times = subprocess.check_output(
        ["node", Path(__file__).with_name("interfaces.mjs")], input=json.dumps(given).encode()
    )
    site.discard_events()
    return json.loads(times)


def mcp(site: Site) -> Times:
    """In plain JSON-RPC, since the SDK's client takes longer than the server."""
    command = [WARMSTART, "mcp", "--url", site.url, "--namespace", site.space.name]
    environment = os.environ | {"WARMSTART_USER": site.sessions[0][1]}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, env=environment, cwd=site.folder, **pipes) as server:

        def ask(method: str, **parameters: Any) -> None:
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}), file=server.stdin)
            answer = json.loads(server.stdout.readline())
            assert "result" in answer and not answer["result"].get("isError"), answer

        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "1"})
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin)
        calls = {
            BASELINE: lambda _: ask("ping"),
            "start": lambda one: ask("tools/call", name="briefing", arguments={"prompt": one["prompt"]}),
            "hint": lambda one: ask(
                "tools/call", name="hint", arguments={"tool": one["tool"], "error_text": one["error"]}
            ),
        }
        return _timed(site, "mcp", calls)


def _timed(site: Site, interface: str, calls: dict[str, Any]) -> Times:
    times = {name: typical(call, site.requests(f"{interface} {name}")) for name, call in calls.items()}
    site.discard_events()
    return times
