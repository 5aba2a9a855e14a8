"""How long `warmstart insights` and the dashboard's pages take as a namespace grows, and whether they agree.

Run it as `python -m benchmarks.speed.insights SESSIONS USERS [PATH...]`.
"""

import json
import sys
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.speed.bench import Report, encoded, fresh_server, publish_all, seconds
from benchmarks.workload import read_transcripts, varied
from tests.pipeline.harness import run
from tests.web.site import serving
from warmstart_worker.logs import configure_logs
from warmstart_worker.pipeline.batches import BATCH_ENTRIES, index_entries
from warmstart_worker.pipeline.catch_up import catch_up

_LOADED_AT_ONCE = 2000
_PAGES = ("", "/errors", "/templates", "/lessons", "/review")


def main(sessions: int, users: int, paths: list[Path]) -> int:
    configure_logs("ERROR")
    report, workload = Report(), varied(read_transcripts(paths), sessions, seed=5, users=users)
    with fresh_server() as (server, space), serving(server.url) as site:
        for size, more in ((sessions // 10, sessions // 10), (sessions, sessions - sessions // 10)):
            for done in range(0, more, _LOADED_AT_ONCE):
                publish_all(space, encoded(islice(workload, min(_LOADED_AT_ONCE, more - done))))
                while entries := space.events.take_new(BATCH_ENTRIES):
                    index_entries(space, entries)
                space.events.trim(space.events.last_id())  # digests are all that is read
            catch_up(space)
            times = {f"/ns/default{page}": (site.get, f"/ns/default{page}") for page in _PAGES}
            times |= {"--version": (run, "--version"), "insights": (run, "insights", "--json", "--url", server.url)}
            for name, call in times.items():
                took = median(seconds(*call) for _ in range(5))
                report.figure(f"{name}, {size:,} sessions", f"{took:.2f} s", "under 1 s", took < 1)
            errors = json.loads(run("insights", "--json", "--url", server.url).stdout)["errors"][:25]
            page = site.get("/ns/default/errors").text
            same = sum(f"{one['tokens']:,} tokens" in page and f"{one['calls']:,} call" in page for one in errors)
            report.figure("Rows that agree", f"{same} of {len(errors)}", "all", 0 < same == len(errors))
    return report.missed


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2]), [*map(Path, sys.argv[3:])]))
