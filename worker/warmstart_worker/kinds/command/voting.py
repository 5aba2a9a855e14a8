"""The vote on the commands that work in each project."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Final

from msgspec.structs import replace

from warmstart_schemas.claims import Claim
from warmstart_schemas.items import SLOT, Fact
from warmstart_schemas.thresholds import COMMAND_WORTH, LEAST_COMMAND_RATE, USUAL_COMMAND
from warmstart_worker.kinds.command.claims import KIND, head_places
from warmstart_worker.safety.slots import spelt_out
from warmstart_worker.safety.steps import commands_in, reach_of_commands
from warmstart_worker.session.shell.programs import INTERPRETERS, PROGRAMS, SHELLS, TASK_RUNNERS
from warmstart_worker.session.verbs import BUILDING
from warmstart_worker.voting.ballot import Ballot, Offer
from warmstart_worker.voting.contribution import fact_id
from warmstart_worker.voting.jury import HIDDEN, grouped, recent_share
from warmstart_worker.voting.sample import Sampled, iso_time, source_ids

_NAMED_BY_THE_PROJECT: Final = TASK_RUNNERS | INTERPRETERS | SHELLS
_UNSHARED_OPTION = re.compile(r" <option>(?:[= ]<value>)?")
_WITH_A_HIDDEN_PART = re.compile(rf"(?<= )(?!-)\S*{HIDDEN}\S*")
_WHY_IT_WAITS: Final = "It has a program, flag or variable that is not known to keep it within the workspace."


def offers(ballot: Ballot) -> list[Offer]:
    """Commonest first."""
    sample, jury, policy = ballot.sample, ballot.jury, ballot.policy
    everyone = sample.among(sample.sessions)
    claims = ((one, claim) for one in everyone for claim in one.work.claims if claim.kind == KIND)
    sizes = Counter(one.digest.project_key for one in sample.typical)
    by_id = grouped((fact_id(one.digest, claim), (one, claim)) for one, claim in claims)
    found = []
    for item_id, votes in by_id.items():
        members, project, key = sample.witnesses.get(item_id), votes[0][0].digest.project_key, votes[0][1].key
        pinned = item_id in policy.pinned
        good = [
            (one, it) for one, it in votes if it.holds and (pinned or not it.held_by or it.held_by in ballot.released)
        ]
        sessions = [one for one, _ in good]
        if members is None or item_id in policy.deleted or not jury.agrees(sessions):
            continue
        text = _wording(good, project, ballot)
        works = pinned or recent_share((one, claim.holds) for one, claim in votes) >= LEAST_COMMAND_RATE
        is_whole = set(key.split()) <= set(text.split()) and text.count("<") - text.count("<path>") <= 1
        if not (works and is_whole and _is_worth_saying(text, len(sessions) >= USUAL_COMMAND * sizes[project])):
            continue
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
        reach, is_vouched_for = (
            reach_of_commands(commands_in(text), ballot.settings),
            pinned or ballot.is_approved(fact),
        )
        if reach != "never" and (is_vouched_for or not (reach == "beyond" or ballot.holds_back([text]))):
            fact = fact if is_vouched_for or reach == "workspace" else replace(fact, why_held=_WHY_IT_WAITS)
            # Its chance is reckoned over the whole namespace, but only its own project is told.
            found.append(Offer(KIND, fact, sessions, COMMAND_WORTH * len(sample.typical) / max(sizes[project], 1)))
    for item_id in policy.deleted & by_id.keys():  # or it would come back inside a template
        ballot.hold_back(by_id[item_id][0][1].key.rpartition("&& ")[2].split())
    return sorted(found, key=lambda offer: (not offer.body.pinned, -offer.body.sessions, offer.body.id))


def _wording(good: Sequence[tuple[Sampled, Claim]], project: str, ballot: Ballot) -> str:
    """As it was run by those whose every word is understood, if they are enough. Options that few used are left out."""
    versions = [(one, claim.wording) for one, claim in good]
    texts = {wording: spelt_out(wording) for _, wording in versions}
    reaches = {wording: reach_of_commands(commands_in(text), ballot.settings) for wording, text in texts.items()}
    plain = [(one, wording) for one, wording in versions if reaches[wording] == "workspace"]
    text = ballot.jury.command(plain if ballot.jury.agrees(one for one, _ in plain) else versions, project)
    return re.sub(r"( <path>)+", " <path>", _UNSHARED_OPTION.sub("", _WITH_A_HIDDEN_PART.sub("<value>", text)))


def _is_worth_saying(text: str, is_usual: bool) -> bool:
    """Whether only the project could tell an agent of it, or it is how the project is usually built or checked."""
    if not (commands := commands_in(text)):
        return False
    *scene, command = commands
    is_named = command.program in _NAMED_BY_THE_PROJECT and bool(head_places(command))
    if scene or command.prefix or "/" in command.path or command.program not in PROGRAMS or is_named:
        return True
    says_more = bool(set(SLOT.sub("", text).split()[1:]) - {"-q", "-v"})
    return is_usual and says_more and (BUILDING | {"check", "run"}).issuperset(command.traits.subcommands[-1:])
