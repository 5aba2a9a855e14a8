"""Brings the view up to date with the index."""

import math
import time
from collections import deque
from collections.abc import Callable

from msgspec.structs import replace

from warmstart_schemas.control import ServingPaused
from warmstart_schemas.terms import FORMAT_VERSION
from warmstart_schemas.thresholds import QUORUM
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.sampling import read_own_samples, read_sample
from warmstart_worker.index.sessions import Sessions
from warmstart_worker.index.status import read_lift
from warmstart_worker.index.views import publish_own_views, publish_view, stale_users, without_a_view
from warmstart_worker.logs import log
from warmstart_worker.voting.lift_words import difference_words, verdict_words
from warmstart_worker.voting.view import view_of

OWN_VIEWS_SECONDS = 1.5  # where workers will do the rest. With thousands of users, all of theirs take minutes
_USERS_AT_ONCE = 20


def refresh(
    space: Namespace,
    now: float | None = None,
    own_seconds: float = math.inf,
    on_progress: Callable[[], None] = lambda: None,
) -> None:
    """Returns once a view with everything committed before the call is being served. `now` is the time to score at.

    Users' own views get about `own_seconds`. Those that are left keep the namespace stale, for the next refresh.
    """
    _pause_if_it_hurts(space)
    sessions, until = Sessions(space), time.time() + own_seconds
    while True:
        started, state, (tip, policy) = time.time(), space.state(), space.policy_at_tip()
        at = started if now is None else now
        is_hurried = own_seconds < math.inf and bool(space.events.pending(1))
        waiting, is_current = _turns(space, is_hurried=is_hurried), True
        while waiting and is_current and time.time() < until:
            owners, is_whole = waiting.popleft()
            samples = read_own_samples(sessions, owners, None if is_whole else QUORUM)
            views = [view_of(own, policy, at) for own in samples]
            # One that is not whole counts as older than any change, so its user stays stale.
            is_current = publish_own_views(space, views, state if is_whole else replace(state, revision=-1), tip)
            on_progress()
        if not is_current:
            continue
        if waiting:
            space.mark_stale()
        scored = view_of(read_sample(sessions, policy), policy, at)
        seconds = time.time() - started
        if publish_view(space, scored, policy.settings, state, time.time(), seconds):
            log.info("view.published", items=len(scored.view.items), ms=int(seconds * 1000))
            return


def _turns(space: Namespace, *, is_hurried: bool) -> deque[tuple[list[str], bool]]:
    """Stale users, some at a time, each with whether the vote is on all their sessions.

    While events are waiting too, those with no view first get one from their last few: that costs the same for all.
    """
    owners = stale_users(space)
    first, rest = owners[:_USERS_AT_ONCE], owners[_USERS_AT_ONCE:]
    new = without_a_view(space, rest)
    done = set() if is_hurried else set(new)
    stages = (first, True), (new, not is_hurried), ([owner for owner in rest if owner not in done], True)
    return deque(
        (some[start : start + _USERS_AT_ONCE], is_whole)
        for some, is_whole in stages
        for start in range(0, len(some), _USERS_AT_ONCE)
    )


def _pause_if_it_hurts(space: Namespace) -> None:
    lift = read_lift(space)
    if lift.verdict == "hurts" and not lift.paused:
        found, (_, reason) = lift.measures[lift.basis], verdict_words(lift)
        gap, low, high = (difference_words(lift.basis, value) for value in (found.difference, found.low, found.high))
        figures = f"{gap} ({low} to {high}), over {lift.served} and {lift.holdout} sessions"
        cause = f"{reason.lower().rstrip('.')}: {figures}"
        space.decide(
            ServingPaused(version=FORMAT_VERSION, at=time.time(), epoch=lift.epoch, cause=cause, harm_shown=True)
        )
        log.error("serving.paused", cause=cause, remedy=f"warmstart resume --namespace {space.name}")
