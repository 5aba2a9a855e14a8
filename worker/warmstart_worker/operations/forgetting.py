"""Erases a session or a user, wherever warmstart has kept anything of them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from warmstart.briefing import Briefing
from warmstart.kept_briefings import KeptBriefings
from warmstart.outgoing import scrub_id
from warmstart_schemas import control
from warmstart_schemas.hashing import session_key, user_key
from warmstart_schemas.items import Learnt, Template
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.purging import purge
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.views import read_items
from warmstart_worker.operations.curation import stamp
from warmstart_worker.operations.exports import is_forgotten
from warmstart_worker.pipeline.catch_up import catch_up
from warmstart_worker.pipeline.maintenance import maintenance
from warmstart_worker.pipeline.spools import erase_set_aside
from warmstart_worker.voting.contribution import SESSIONS_OF_USER


def forget_session(space: Namespace, session_id: str, kept: KeptBriefings | None = None) -> int:
    """Returns how many stored sessions were erased, with subagents and forks. The tombstone is left either way."""
    catch_up(space)
    return _forget(space, [control.SessionForgotten(**stamp(), tombstone=session_key(scrub_id(session_id)))], kept)


def forget_user(space: Namespace, user: str, kept: KeptBriefings | None = None) -> int:
    catch_up(space)
    # A user's id is published as a hash whenever it matches one of the secret patterns in force at the time.
    keys = sorted({user_key(scrub_id(user)), user_key(scrub_id(user, ("(?s).+",)))})
    listings = Sessions(space).postings.describe([SESSIONS_OF_USER + key for key in keys], 1)
    erased = _forget(space, [control.UserForgotten(**stamp(), tombstone=key) for key in keys], kept, user)
    return max(erased, sum(listing.size for listing in listings))


def _forget(
    space: Namespace, tombstones: Sequence[control.ControlEvent], kept: KeptBriefings | None, user: str | None = None
) -> int:
    stored, said = Sessions(space).count(), _wordings(read_items(space))
    space.decide(*tombstones)
    catch_up(space)
    erased = max(0, stored - Sessions(space).count())
    if kept:
        sessions, still_said = space.policy().forgotten_sessions, _wordings(read_items(space))

        def is_affected(key: str, briefing: Briefing) -> bool:
            """Its own, and any other that holds what can no longer be said without the erased sessions."""
            items = filter(None, (briefing.template, *briefing.lessons, *briefing.facts))
            return key in sessions or any(
                item.id not in said or still_said.get(item.id) != said[item.id] for item in items
            )

        kept.erase(is_affected, user)
    erase_set_aside(space.name, partial(is_forgotten, policy=space.policy(), erased=set()))
    with maintenance(space) as turn:
        purge(space, turn.keep)
    return erased


def _wordings(items: Sequence[Learnt]) -> dict[str, dict[str, object]]:
    """By id, then by user: several people's own items can share an id."""
    wordings: dict[str, dict[str, object]] = defaultdict(dict)
    for one in items:
        said = (one.heading, one.steps) if isinstance(one, Template) else getattr(one, "advice", None)
        wordings[one.id][one.user] = said or getattr(one, "text", None)
    return wordings
