"""What one digest adds to the index: places in lists, and amounts in counters.

Both can be taken back exactly, so replacing a session's digest gives the same index as if it had always been so.
"""

from collections import Counter
from typing import NamedTuple

from warmstart_schemas.digests import Digest
from warmstart_schemas.hashing import session_key
from warmstart_worker.mining.drafting.templates import template_id
from warmstart_worker.scoring.lift import arm_counts

# The names of the lists. Each is kept in order of time.
SETTLED = "a"  # every settled session
EXAMPLES = "x"  # sessions that propose a template
TRIALS = "t"  # sessions that were served a template and have an outcome
EXAMPLES_OF_TYPE = "y:"
SOURCES_OF_TEMPLATE = "s:"
WITNESSES_OF_LESSON = "l:"
SESSIONS_OF_USER = "u:"


class Posting(NamedTuple):
    """A session's place in one list."""

    list_name: str
    at: float
    session_key: str
    note: str = ""


class Trial(NamedTuple):
    """A served template and how its session ended."""

    template_id: str
    succeeded: bool
    rival_id: str
    at: float

    @classmethod
    def of(cls, posting: Posting) -> "Trial":
        template, succeeded, rival = posting.note.split(",")
        return cls(template, succeeded == "1", rival, posting.at)


class Contribution(NamedTuple):
    """One digest's share of the index."""

    postings: set[Posting]
    totals: Counter[str]
    tallies: Counter[str]
    arms: Counter[str]


def tally(item_id: str, name: str) -> str:
    """The counter of `served`, or of an outcome among `source` or `served` sessions, such as `source_success`."""
    return f"{item_id}:{name}"


def proposed_template(digest: Digest) -> str | None:
    """The id of the template that the session is evidence for or against.

    A session that repeats what it was served proposes nothing. It counts as a trial, or being served would be a merit.
    """
    if not (digest.work and digest.work.steps):
        return None
    proposed, served = template_id(digest.task_type, digest.work.steps), digest.served
    return None if served and served.reason == "served" and served.template_id == proposed else proposed


def contribution_of(digest: Digest | None) -> Contribution:
    postings, totals, tallies, arms = contribution = Contribution(set(), Counter(), Counter(), Counter())
    if digest is None:
        return contribution
    key, outcome, work, served = session_key(digest.session_id), digest.outcome, digest.work, digest.served

    if work:
        totals.update({"sessions": 1, "calls": work.calls, "failed_calls": work.failed_calls})
        totals.update((f"type:{digest.task_type}", f"outcome:{outcome}"))
        lists = [SETTLED]
        if template := proposed_template(digest):
            if outcome != "unknown":
                tallies[tally(template, f"source_{outcome}")] += 1
            if outcome != "failure":
                lists += [EXAMPLES, EXAMPLES_OF_TYPE + digest.task_type, SOURCES_OF_TEMPLATE + template]
        lists += [SESSIONS_OF_USER + user for user in digest.users]
        postings.update(Posting(name, work.at, key) for name in lists)
        # The note lets a reader pass over one user's or parent's flood without loading its digests.
        family = (digest.user_key or digest.parent_key or "")[:8]
        postings.update(Posting(WITNESSES_OF_LESSON + e.lesson_id, work.at, key, family) for e in work.episodes)

    given = set(digest.hinted)
    if served:
        totals[f"briefings:{served.reason}"] += 1
        arms.update(arm_counts(digest, served))
        if served.reason == "served":
            given.update(served.lesson_ids)
            if served.template_id:
                given.add(served.template_id)
                if outcome != "unknown":
                    note = f"{served.template_id},{outcome == 'success':d},{served.rival_id or ''}"
                    postings.add(Posting(TRIALS, served.at, key, note))
    for item in given:
        tallies[tally(item, "served")] += 1
        if outcome != "unknown":
            tallies[tally(item, f"served_{outcome}")] += 1
    return contribution
