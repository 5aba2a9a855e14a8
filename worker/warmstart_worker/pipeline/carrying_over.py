"""Keeps pins and deletions on the things that they were meant for, when mining again gives those other ids."""

import time
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

from warmstart_schemas.control import ControlEvent, ItemDeleted, ItemPinned
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_worker.index.postings import Postings
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.mining.upgrade import old_episodes
from warmstart_worker.voting.contribution import WITNESSES_OF_ITEM

_SESSIONS_COMPARED = 40


def carry_over_curation(rebuilt: Sessions) -> None:
    """Goes by what the sessions behind each item propose in the rebuilt index. Safe to repeat."""
    space, decisions = rebuilt.space, list[ControlEvent]()
    policy = space.policy()
    for item_id in sorted((policy.pinned | policy.deleted) - policy.kept.keys()):
        successors = Counter(_successors(rebuilt, item_id))
        for new_id in (one for one, times in successors.items() if 2 * times >= successors.total()):
            if new_id not in policy.pinned | policy.deleted:
                kind = ItemPinned if item_id in policy.pinned else ItemDeleted
                decisions.append(kind(version=FORMAT_VERSION, at=time.time(), item_id=new_id))
    if decisions:
        space.decide(*decisions)


def _successors(rebuilt: Sessions, item_id: str) -> Iterator[str]:
    live = Sessions(rebuilt.space)
    postings = Postings(live.space.server, live.keys)
    (witnesses,) = postings.describe([WITNESSES_OF_ITEM + item_id], _SESSIONS_COMPARED)
    keys = [posting.session_key for posting in witnesses.latest]
    before = live.digests(keys)
    for key, digest in rebuilt.digests(keys).items():
        if digest.work and key in before and (old := before[key].work):
            for was in (one for one in old_episodes(old.format_1_episodes) if one.lesson_id == item_id):
                now = {one.error: one.lesson_id for one in digest.work.episodes if one.tool == was.tool}
                yield from (now[error] for error in get_close_matches(was.error, now, 1, 0.7))
