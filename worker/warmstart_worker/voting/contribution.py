"""What one digest adds to the index: places in lists, and amounts in counters.

Both can be taken back exactly, so replacing a session's digest gives the same index as if it had always been so.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

from warmstart_schemas.claims import Claim
from warmstart_schemas.digests import Digest
from warmstart_schemas.hashing import item_id, session_key
from warmstart_schemas.limits import DAY
from warmstart_worker.voting.lift import arm_counts

# The names of the lists. Each is kept in order of time.
SETTLED = "a"  # every settled session
EXAMPLES = "x"  # sessions that propose an example, or count against those of like tasks by having failed
TRIALS = "t:"  # sessions that read a template and have an outcome: by its owner, if it has one
EXAMPLES_OF_TYPE = "y:"
OWN_SESSIONS = "o:"
WITNESSES_OF_ITEM = "l:"  # a lesson or a fact
TOLD = "b"  # sessions that were given a briefing or a hint, by the time of the latest
MET_ERROR = "e:"
SESSIONS_OF_USER = "u:"
KIN_OF = "k:"  # a session's children, and the sessions that share a first call
# A list of settled sessions or of witnesses, split by user or root, so that one's flood cannot bury the rest.
BY_FAMILY = "f:"
READ_WHOLE = (SESSIONS_OF_USER, KIN_OF)  # so their cold members must be found too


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
    reader: str
    at: float

    @classmethod
    def of(cls, posting: Posting) -> "Trial":
        template, succeeded, reader = posting.note.split(",")
        return cls(template, succeeded == "1", reader, posting.at)


class Contribution(NamedTuple):
    """One digest's share of the index."""

    postings: set[Posting]
    counters: dict[str, dict[str, int]]
    """By the name of the hash that they are in."""


def tally(item: str, name: str) -> str:
    """The counter of `served`, or of an outcome among those sessions, such as `served_success`."""
    return f"{item}:{name}"


def folded(postings: set[Posting]) -> Counter[str]:
    """What stands for a cold session's places: a part of the size of each list that is counted, and of each trend."""
    with_trend = [one for one in postings if one.list_name.startswith((SETTLED, WITNESSES_OF_ITEM, MET_ERROR))]
    counted = [*with_trend, *(one for one in postings if one.list_name.startswith(SESSIONS_OF_USER))]
    return Counter([*(one.list_name for one in counted), *(on_day(one.list_name, one.at // DAY) for one in with_trend)])


def on_day(list_name: str, day: float) -> str:
    return f"{list_name}|{day:.0f}"


def fact_id(digest: Digest, claim: Claim) -> str:
    return item_id(claim.kind, digest.project_key, claim.key)


def owners_of(digest: Digest | None) -> set[str]:
    """The users whose own views it has a part in."""
    return set(filter(None, (digest.owner, *(owner for _, owner in digest.templates_read)))) if digest else set()


def items_in(digest: Digest) -> list[str]:
    """The ids of the lessons and facts that it is a witness of."""
    work = digest.work
    return [*(one.lesson_id for one in work.episodes), *(fact_id(digest, one) for one in work.claims)] if work else []


def contribution_of(digest: Digest) -> Contribution:
    key, outcome, work, served = session_key(digest.session_id), digest.judged_outcome, digest.work, digest.served
    postings: set[Posting] = set()
    totals: dict[str, int] = {}
    tallies: dict[str, int] = defaultdict(int)

    if work:
        task_type, ending = digest.task_type, digest.outcome
        totals |= {"sessions": 1, "calls": work.calls, "failed_calls": work.failed_calls}
        totals |= {f"type:{task_type}": 1, f"outcome:{ending}": 1}
        if not digest.parent_key:
            totals["roots:named" if digest.user_key else "roots:unnamed"] = 1
        is_evidence = work.examples or (ending == "failure" and work.actions)
        lists = [EXAMPLES, EXAMPLES_OF_TYPE + task_type] if is_evidence else []
        lists += [OWN_SESSIONS + owner] if (owner := digest.owner) else []
        lists += [SESSIONS_OF_USER + user for user in digest.users]
        lists += [KIN_OF + kin for kin in (digest.parent_key, *work.marks[:1]) if kin]
        for failure in work.noticed.failures if work.noticed else ():
            lists.append(MET_ERROR + failure.id)
            tallies[tally(failure.id, "calls")] += failure.calls
            tallies[tally(failure.id, "tokens")] += failure.tokens
        postings.update(Posting(name, work.at, key) for name in lists)
        # Named users sort last, which is where a reader starts.
        family = f"s{digest.parent_key or key}" if digest.parent_key or not digest.user_key else f"u{digest.user_key}"
        for name in (SETTLED, *(WITNESSES_OF_ITEM + item for item in items_in(digest))):
            postings.add(Posting(name, work.at, key, family[:9]))
            postings.add(Posting(f"{BY_FAMILY}{name}:{family[:9]}", work.at, key))

    if tellings := digest.tellings:
        postings.add(Posting(TOLD, max(one.at for one in tellings), key))
    given = set(digest.hinted)
    if served:
        totals[f"briefings:{served.reason}"] = 1
        if served.reason == "served":
            given.update(served.lesson_ids, served.fact_ids)
    for template, owner in digest.templates_read:
        given.add(template)
        if outcome != "unknown" and (not owner or not digest.users or owner == digest.owner):
            at, note = (
                served.at if served else work.at if work else 0,
                f"{template},{outcome == 'success':d},{(digest.user_key or key)[:8]}",
            )
            postings.add(Posting(TRIALS + owner, at, key, note))
    for item in given:
        tallies[tally(item, "served")] += 1
        if outcome != "unknown":
            tallies[tally(item, f"served_{outcome}")] += 1
    arms = arm_counts(digest, served) if served else {}
    return Contribution(postings, {"totals": totals, "tallies": tallies, "arms": arms})
