"""Notes: what people wrote, for every briefing or as a hint on one error."""

from warmstart_schemas.items import NOTE, Fact
from warmstart_worker.mining.reading import Reading
from warmstart_worker.teaching import fit_to_serve
from warmstart_worker.voting.ballot import Ballot, Offer
from warmstart_worker.voting.sample import iso_time


def mine(session: Reading) -> tuple[()]:
    return ()


def offers(ballot: Ballot) -> list[Offer]:
    """Pinned ones first, then the oldest. They are redacted again, for patterns that were set since."""
    policy = ballot.policy
    notes = [
        Fact(
            id=note.item_id,
            kind=NOTE,
            text=(text := fit_to_serve(policy.edits.get(note.item_id, note.text), policy.settings)),
            brief=text,
            tool=note.tool,
            error=fit_to_serve(note.error, policy.settings),
            last_seen=iso_time(note.at),
            usage_count=ballot.sample.count(note.item_id, "served"),
            pinned=note.item_id in policy.pinned,
        )
        for note in policy.notes.values()
        if note.item_id not in policy.deleted and not ballot.sample.owner
    ]
    return [Offer(NOTE, note, (), float(not note.error)) for note in sorted(notes, key=lambda note: not note.pinned)]
