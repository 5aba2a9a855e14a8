"""Writes the fixture of format 2. Run it with release 0.2.0 (commit f6a1264), from the root of that checkout:

PYTHONPATH=. python path/to/write_format_2.py FOLDER

Use Redis 7.0, the oldest that is supported: a server cannot restore what a newer one dumped.
"""

import json
import os
import sys
import tempfile
import time
from base64 import b64encode
from pathlib import Path

from tests.pipeline.harness import backdate, learn, lessons_of, namespace_on, settled
from tests.servers import RedisServer
from tests.sessions import READ, RECOVERY, WRITE, chat, shell, tool
from warmstart import Client
from warmstart_schemas.settings import Settings
from warmstart_worker.index.views import read_items
from warmstart_worker.operations import curation
from warmstart_worker.operations.archiving import archive_now
from warmstart_worker.operations.exports import export_lines
from warmstart_worker.operations.forgetting import forget_session
from warmstart_worker.operations.settings import apply_settings
from warmstart_worker.pipeline.catch_up import catch_up

USERS = ("ada", "bob", "cat")
PROMPTS = {
    "docs": "Publish the manual",
    "proto": "Regenerate protobuf stubs",
    "schema": "Dump our database layout",
    "lint": "Tidy every style warning",
}
FOREVER = 36_500  # days, so that the fixture does not expire


def thrice(name, *calls, prompt="Fix the failing test", **fields):
    fields |= {"outcome": "success", "prompt": prompt}
    return [settled(f"{name}{n}", *calls, user=user, **fields) for n, user in enumerate(USERS)]


def chore(name, target):
    return thrice(name, READ, shell(f"make {target}"), prompt=PROMPTS[target])


def missing(program):
    return thrice(program, shell(f"{program} .", f"bash: {program}: command not found", 127))


def flag_added(program):
    """A fix that 0.2.0 served unasked."""
    refused = shell(f"{program} build", f"error: {program} found a stale index", 1)
    return thrice(program, refused, shell(f"{program} build --offline"))


def ids(space):
    """Of templates and of lessons, by the name of the sessions that they came from."""
    found = curation.templates_of(space), lessons_of(space)
    return [{one.sources[0].rstrip("012"): one.id for one in items} for items in found]


def curated(space):
    """It has sessions that only their digests know, others in the archive, and others in Redis."""
    apply_settings(space, Settings(budget=900, retention_days=FOREVER))
    order = settled("order0", tool("get_order"), prompt="Where is my parcel?", task_type="orders", user="ada")
    backdate(space, 40, *thrice("old", *RECOVERY), *chore("kept", "docs"), *chore("gone", "proto"), order)
    catch_up(space)
    space.events.trim(f"{int(time.time() - 86_400)}000-0")
    learn(space, *chore("archived", "schema"), *missing("jq"), *missing("tree"), *missing("ruff"))
    archive_now(space)
    learn(space, *thrice("new", READ, WRITE, shell("python -m pytest -q tests/", "3 passed")), *chore("noisy", "lint"))
    learn(space, *flag_added("cargo"), *flag_added("yarn"), *flag_added("gradle"), settled("erased", READ))
    templates, lessons = ids(space)
    curation.pin(space, curation.create(space, "order0", "Look up an order").id)
    curation.create(space, "archived0", "Update the schema")
    for item in (templates["kept"], templates["new"], lessons["jq"], lessons["cargo"]):
        curation.pin(space, item)
    for item in (templates["gone"], templates["noisy"], lessons["tree"]):
        curation.delete(space, item)
    curation.edit(space, lessons["ruff"], "Run `make lint` instead.")
    curation.edit(space, lessons["yarn"], "Add `--offline`, since the mirror is read-only.")
    forget_session(space, "erased")


def reviewed(space):
    apply_settings(space, Settings(review=True, retention_days=FOREVER))
    learn(space, *chore("approved", "docs"), *chore("unread", "proto"), *missing("jq"), *missing("tree"))
    learn(space, *flag_added("cargo"))
    templates, lessons = ids(space)
    for item in (templates["approved"], lessons["jq"], lessons["cargo"]):
        curation.approve(space, item)


def files_in(folder):
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): b64encode(file.read_bytes()).decode() for file in files}


def main(folder, work):
    os.environ |= {"WARMSTART_HOME": str(work / "home"), "WARMSTART_ARCHIVE": str(work / "archive")}
    with RedisServer(work / "redis") as server:
        curated(space := namespace_on(server))
        reviewed(strict := namespace_on(server, "reviewed"))
        curation.add_note(namespace_on(server, "notes"), "Deploys go through CI.")
        client = Client(server.url, deadline=30, holdout=0)
        told = client.start("running", prompt="Fix the failing test").text
        catch_up(space)
        for one in (space, strict):
            (folder / f"format_2_{one.name}.jsonl").write_bytes(b"".join(export_lines(one)))
        space.server.hset("warmstart:v1:@archive", "location", "archive")
        keys = {key.decode(): b64encode(space.server.dump(key)).decode() for key in sorted(space.server.keys())}
        pinned = sorted(item.id for item in read_items(space) if item.id in space.policy().pinned)
    client.settle("spooled", chat(shell("make spooled")), outcome="success", user="ada")
    (client_folder,) = work.glob("home/clients/*")
    stored = {"keys": keys, "archive": files_in(work / "archive"), "client": files_in(client_folder)}
    (folder / "format_2.json").write_text(json.dumps(stored | {"pinned": pinned, "told": told}, indent=0) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
