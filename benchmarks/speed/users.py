"""What finding a user's own example costs, among many users."""

import random
from collections.abc import Sequence
from itertools import islice
from statistics import median, quantiles

from benchmarks.speed.bench import (
    Report,
    bare_get,
    encoded,
    fresh_server,
    pipeline,
    publish_all,
    seconds,
    wait_for_sessions,
)
from benchmarks.workload import varied
from warmstart import Client
from warmstart.transcript import Transcript
from warmstart_worker.index.views import read_summary

_SESSIONS_OF_A_USER = 10
_AT_ONCE = 5000
_STARTS = 3000


def users(report: Report, originals: Sequence[Transcript], sessions: int) -> None:
    """Each `start` repeats some user's earlier prompt. The users come at random, so their views are rarely cached."""
    people, asked = sessions // _SESSIONS_OF_A_USER, list[tuple[str | None, str]]()
    workload = varied([one for one in originals if one.user_turns], sessions, seed=5, users=people)
    with fresh_server() as (server, space):
        with pipeline(server):
            while some := list(islice(workload, _AT_ONCE)):
                asked += ((one.user, one.user_turns[0]) for one in some)
                publish_all(space, encoded(some))
                wait_for_sessions(space, len(asked))
        client, times, briefed = Client(server.url, holdout=0), [], 0
        for number, (user, prompt) in enumerate(random.Random(6).choices(asked, k=_STARTS)):
            times.append(seconds(client.start, f"start{number}", prompt=prompt, user=user))
            briefed += client.preview(prompt=prompt, user=user).template is not None
        took, get, templates = median(times), bare_get(space), read_summary(space).templates
    measured = f"median {took * 1e6:.0f} us, {took / get:.1f}x a bare GET's {get * 1e6:.0f} us"
    measured += f"; p99 {quantiles(times, n=100)[-1] * 1e3:.1f} ms; {briefed / _STARTS:.0%} got a template"
    what = f"start(prompt, user), {people:,} users and {templates:,} templates"
    report.figure(what, measured, "at most 12x", took <= 12 * get)
