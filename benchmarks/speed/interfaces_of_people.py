"""Times what people use: the dashboard and the command line."""

import subprocess
import sys
from functools import partial
from urllib.parse import urlencode

from benchmarks.speed.bench import seconds
from benchmarks.speed.interfaces_site import BASELINE, Site, Times, typical
from benchmarks.workload import varied
from tests.pipeline.harness import run
from tests.sessions import chat, write_sessions
from warmstart_schemas.hashing import session_key
from warmstart_schemas.items import Template
from warmstart_worker.index.views import read_items

_FEWEST_IN_A_FILE, _MOST_IN_A_FILE = 10, 200
FILE_SIZES = f"{_FEWEST_IN_A_FILE} / {_MOST_IN_A_FILE} sessions"

_FORM = "application/x-www-form-urlencoded"
_PAGES = {"list": "templates", "insights": "", "dead list": "dead"} | {
    name: name for name in ("lessons", "commands", "notes", "review", "lift", "errors", "told")
}


def dashboard(site: Site) -> Times:
    (session_id, user, prompt), requests = site.sessions[0], site.requests("dashboard")
    item = _own_templates(site)[0]
    with site.connection() as ask:

        def post(action: str, **fields: str) -> bytes:
            return ask(f"/ns/default/{action}", urlencode(fields), _FORM)

        paths = {BASELINE: "/livez", "status": "/"}
        paths |= {name: f"/ns/default/{page}".rstrip("/") for name, page in _PAGES.items()}
        paths["session"] = f"/ns/default/session?key={session_key(session_id)}"
        times = {name: typical(lambda _, path=path: ask(path), requests) for name, path in paths.items()}
        times["preview"] = typical(lambda _: post("try", prompt=prompt, user=user), requests)
        times["add"] = seconds(post, "add", text="Keep commits small.")
        for action in ("pin", "unpin", "delete"):
            times[action] = seconds(post, action, item=item.id, owner=item.user)
        times["deleted"] = seconds(ask, "/ns/default/deleted")
        times["restore"] = seconds(post, "restore", item=item.id, owner=item.user)
    return times


def cli(site: Site) -> Times:
    """Each command runs once, since many change what the next would find."""
    (session_id, user, prompt), item = site.sessions[-1], _own_templates(site)[-1].id
    size = _FEWEST_IN_A_FILE if len(site.sessions) < _MOST_IN_A_FILE else _MOST_IN_A_FILE
    lines = (
        {"session_id": one.session_id, "messages": chat(*calls, prompt=one.user_turns[0]), "user": user}
        for one in varied(site.originals, size, seed=8)
        for calls in [[(call.tool, call.arguments, call.result) for call in one.calls]]
    )
    file = write_sessions(site.folder / "more.jsonl", lines)
    reading = "top", "list", "lessons", "commands", "notes", "review", "insights", "lift", "status", "namespaces"
    commands: dict[str, list[object]] = {name: name.split() for name in (*reading, "dead list", "doctor", "sync")}
    commands |= {
        "preview": ["preview", "--prompt", prompt, "--user", user],
        "show": ["show", item],
        "settings show": ["settings", "show"],
        "token create": ["token", "create", "--user", user],
        "token revoke": ["token", "revoke", user],
        "add": ["add", "Run the tests first."],
        "pin": ["pin", item],
        "unpin": ["unpin", item],
        "delete": ["delete", item],
        "deleted": ["deleted"],
        "restore": ["restore", item],
        "pause": ["pause"],
        "resume": ["resume"],
        "report": ["report", session_id, "success"],
        "inspect FILE": ["inspect", file],
        "evaluate FILE": ["evaluate", file],
        "learn FILE": ["learn", file],
        "forget": ["forget", session_id],
        "export": ["export", "--output", site.folder / "export.jsonl"],
    }
    warmstart = partial(run, cwd=site.folder)
    where = "--url", site.url, "--namespace", site.space.name
    warmstart("learn", file, "--url", site.url, "--namespace", "other")  # which also fills the cache of bytecode
    times = {BASELINE: typical(lambda _: subprocess.run([sys.executable, "-c", "pass"]), site.requests("cli"))}
    times["--version"] = seconds(warmstart, "--version")
    for name, words in commands.items():
        # With no workers running, `doctor` finds fault.
        times[name] = seconds(warmstart, *words, *where, check=name != "doctor")
    return times | {"merge FILE's namespace": seconds(warmstart, "merge", "other", site.space.name, *where)}


def _own_templates(site: Site) -> list[Template]:
    """Among many users, these are the hardest items to find."""
    return [one for one in read_items(site.space) if isinstance(one, Template) and one.user]
