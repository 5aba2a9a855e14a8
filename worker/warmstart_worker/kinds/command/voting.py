"""The vote on the commands that work in each project."""

from collections import Counter
from typing import Final

from warmstart_schemas.items import SLOT, Fact
from warmstart_schemas.thresholds import COMMAND_WORTH, LEAST_COMMAND_RATE
from warmstart_worker.kinds.command.claims import KIND, head_of
from warmstart_worker.safety.advisable import SAFE, asks_of_text
from warmstart_worker.session.shell.parser import parse
from warmstart_worker.session.shell.programs import INTERPRETERS, PROGRAMS, SHELLS, TASK_RUNNERS
from warmstart_worker.voting.ballot import Ballot, Offer
from warmstart_worker.voting.contribution import fact_id
from warmstart_worker.voting.jury import HIDDEN, grouped, recent_share
from warmstart_worker.voting.sample import iso_time, source_ids

_NAMED_BY_THE_PROJECT: Final = TASK_RUNNERS | INTERPRETERS | SHELLS


def offers(ballot: Ballot) -> list[Offer]:
    """Commonest first."""
    sample, jury, policy = ballot.sample, ballot.jury, ballot.policy
    everyone = sample.among(sample.sessions)
    claims = ((one, claim) for one in everyone for claim in one.work.claims if claim.kind == KIND)
    sizes = Counter(one.digest.project_key for one in sample.typical)
    found = []
    for item_id, votes in grouped((fact_id(one.digest, claim), (one, claim)) for one, claim in claims).items():
        members, project, key = sample.witnesses.get(item_id), votes[0][0].digest.project_key, votes[0][1].key
        good = [(one, claim.wording) for one, claim in votes if claim.holds]
        sessions, pinned = [one for one, _ in good], item_id in policy.pinned
        if members is None or item_id in policy.deleted or not jury.agrees(sessions) or not _is_particular(key):
            continue
        text = jury.command(good, project)
        works = pinned or recent_share((one, claim.holds) for one, claim in votes) >= LEAST_COMMAND_RATE
        guesses = len(SLOT.findall(text)) - text.count("<path>")
        is_whole = set(jury.shown(key).split()) <= set(text.split()) and guesses <= 1
        if works and is_whole and HIDDEN not in text and asks_of_text(text) == SAFE:
            fact = Fact(
                id=item_id,
                kind=KIND,
                text=text,
                heading="Works here",
                brief=f"`{text}`",
                sessions=members.size,
                sources=source_ids(sessions),
                last_seen=iso_time(members.newest),
                usage_count=sample.count(item_id, "served"),
                pinned=pinned,
            )
            # Its chance is reckoned over the whole namespace, but only its own project is told.
            found.append(Offer(KIND, fact, sessions, COMMAND_WORTH * len(sample.typical) / max(sizes[project], 1)))
    return sorted(found, key=lambda offer: (not offer.body.pinned, -offer.body.sessions, offer.body.id))


def _is_particular(key: str) -> bool:
    """Whether an agent that knew the language, but not the project, would not have guessed it."""
    if not (commands := parse(SLOT.sub("_", key))):
        return False
    *scene, command = commands
    is_named = command.program in _NAMED_BY_THE_PROJECT and bool(head_of(command).arguments)
    return bool(scene or command.prefix) or "/" in command.path or command.program not in PROGRAMS or is_named
