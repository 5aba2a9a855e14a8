"""What one digest adds to the index: places in lists, and amounts in counters.

Both can be taken back exactly, so replacing a session's digest gives the same index as if it had always been so.
"""

from collections import Counter
from typing import NamedTuple

from warmstart_schemas.claims import Claim
from warmstart_schemas.digests import Digest
from warmstart_schemas.hashing import item_id, session_key
from warmstart_worker.mining.drafting.templates import template_id
from warmstart_worker.voting.lift import arm_counts

# The names of the lists. Each is kept in order of time.
SETTLED = "a"  # every settled session
EXAMPLES = "x"  # sessions that propose a template
TRIALS = "t"  # sessions that were served a template and have an outcome
EXAMPLES_OF_TYPE = "y:"
SOURCES_OF_TEMPLATE = "s:"
WITNESSES_OF_ITEM = "l:"  # a lesson or a fact
SESSIONS_OF_USER = "u:"
KIN_OF = "k:"  # a session's children, and the sessions that share a first call
# A list of settled sessions or of witnesses, split by user or root, so that one's flood cannot bury the rest.
BY_FAMILY = "f:"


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


def tally(item: str, name: str) -> str:
    """The counter of `served`, or of an outcome among `source` or `served` sessions, such as `source_success`."""
    return f"{item}:{name}"


def proposed_template(digest: Digest) -> str | None:
    """The id of the template that the session is evidence for or against.

    A session that repeats what it was served proposes nothing. It counts as a trial, or being served would be a merit.
    """
    if not (digest.work and digest.work.steps):
        return None
    proposed, served = template_id(digest.task_type, digest.work.steps), digest.served
    return None if served and served.reason == "served" and served.template_id == proposed else proposed


def fact_id(digest: Digest, claim: Claim) -> str:
    return item_id(claim.kind, digest.project_key, claim.key)


def contribution_of(digest: Digest | None) -> Contribution:
    postings, totals, tallies, arms = contribution = Contribution(set(), Counter(), Counter(), Counter())
    if digest is None:
        return contribution
    key, outcome, work, served = session_key(digest.session_id), digest.judged_outcome, digest.work, digest.served

    if work:
        totals.update({"sessions": 1, "calls": work.calls, "failed_calls": work.failed_calls})
        totals.update((f"type:{digest.task_type}", f"outcome:{digest.outcome}"))
        totals.update(() if digest.parent_key else (f"roots:{'named' if digest.user_key else 'unnamed'}",))
        lists = []
        if template := proposed_template(digest):
            if outcome != "unknown":
                tallies[tally(template, f"source_{outcome}")] += 1
            if digest.outcome != "failure":
                lists += [EXAMPLES, EXAMPLES_OF_TYPE + digest.task_type, SOURCES_OF_TEMPLATE + template]
        lists += [SESSIONS_OF_USER + user for user in digest.users]
        lists += [KIN_OF + kin for kin in (digest.parent_key, *work.marks[:1]) if kin]
        items = [*(episode.lesson_id for episode in work.episodes), *(fact_id(digest, one) for one in work.claims)]
        postings.update(Posting(name, work.at, key) for name in lists)
        # Named users sort last, which is where a reader starts.
        family = f"s{digest.parent_key or key}" if digest.parent_key or not digest.user_key else f"u{digest.user_key}"
        for name in (SETTLED, *(WITNESSES_OF_ITEM + item for item in items)):
            postings.add(Posting(name, work.at, key, family[:9]))
            postings.add(Posting(f"{BY_FAMILY}{name}:{family[:9]}", work.at, key))

    given = set(digest.hinted)
    if served:
        totals[f"briefings:{served.reason}"] += 1
        arms.update(arm_counts(digest, served))
        if served.reason == "served":
            given.update(served.lesson_ids, served.fact_ids)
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
