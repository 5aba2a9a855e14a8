"""Mines the union of a session's settled events."""

from collections import Counter
from collections.abc import Sequence
from hashlib import sha256

import msgspec

from warmstart.choosing.prompts import stored_features
from warmstart_schemas.digests import Work
from warmstart_schemas.events import SessionSettled
from warmstart_schemas.limits import MAX_CALLS
from warmstart_schemas.settings import Settings
from warmstart_worker.mining.drafting.templates import draft_steps
from warmstart_worker.mining.judging.calls import JudgedCall, judge_calls
from warmstart_worker.mining.judging.task_types import task_type
from warmstart_worker.mining.lessons import find_episodes
from warmstart_worker.mining.union import KEY_BYTES, Seen, canonical, union_of
from warmstart_worker.mining.words import personal_words

# Raise it when a change would mine the same events differently: the next rescore then mines the log again.
MINER_REVISION = 1

_MOST_ACTIONS = 64
_CHARS_PER_TOKEN = 4


def miner_fingerprint(settings: Settings) -> str:
    """Changes exactly when the same events could give different work."""
    inputs = MINER_REVISION, list(settings.tools.items()), settings.error_markers, settings.secret_patterns
    return sha256(canonical((*inputs, settings.verbatim))).hexdigest()[:8]


def judge_session(events: Sequence[SessionSettled], settings: Settings) -> list[JudgedCall]:
    return judge_calls([seen.call for seen in union_of(events)], settings)


def mine_work(events: Sequence[SessionSettled], settings: Settings, earlier: Work | None = None) -> Work:
    """The same work for any order or repetition of the (scrubbed) events.

    `earlier` stands in for events that have left the log: its calls stay, and are not counted again if resent.
    """
    seen = union_of(events)
    if earlier is None:
        return _mine(seen, events, settings)
    known = {earlier.call_keys[start : start + KEY_BYTES] for start in range(0, len(earlier.call_keys), KEY_BYTES)}
    fresh = [one for one in seen if one.key not in known]
    at = max([earlier.at, *(one.first_at for one in fresh)])
    if len(seen) - len(fresh) == len(known):
        whole = _mine(seen, events, settings)
        return msgspec.structs.replace(whole, at=at, prompt=earlier.prompt or whole.prompt)
    if not fresh:
        return earlier
    later = _mine(fresh, events, settings)
    return msgspec.structs.replace(
        earlier,
        at=at,
        calls=earlier.calls + later.calls,
        failed_calls=earlier.failed_calls + later.failed_calls,
        tokens=earlier.tokens + _tokens(fresh, ()),
        call_keys=earlier.call_keys + later.call_keys,
        actions=tuple(dict.fromkeys(earlier.actions + later.actions))[:_MOST_ACTIONS],
        steps=earlier.steps or later.steps,
        episodes=tuple({episode.lesson_id: episode for episode in later.episodes + earlier.episodes}.values()),
    )


def _mine(seen: Sequence[Seen], events: Sequence[SessionSettled], settings: Settings) -> Work:
    calls = [one.call for one in seen[:MAX_CALLS]]
    in_order = sorted((event.at, event.user_turns) for event in events)
    turns = list(dict.fromkeys(turn for _, user_turns in in_order for turn in user_turns))
    judged, personal = judge_calls(calls, settings), personal_words(calls, turns)
    actions = Counter(action for one in judged if one.verdict == "ok" for action in one.actions)
    return Work(
        at=max((one.first_at for one in seen), default=in_order[0][0]),
        mined_with=miner_fingerprint(settings),
        task_type=task_type(judged),
        calls=len(seen),
        failed_calls=sum(one.verdict == "failed" for one in judged),
        tokens=_tokens(seen, turns),
        call_keys=b"".join(one.key for one in seen),
        actions=tuple(action for action, _ in actions.most_common(_MOST_ACTIONS)),
        steps=draft_steps(judged, personal, settings),
        episodes=find_episodes(judged, personal, settings),
        prompt=stored_features(turns[0]) if turns else b"",
    )


def _tokens(seen: Sequence[Seen], turns: Sequence[str]) -> int:
    return (sum(one.size + len(one.call.result or "") for one in seen) + sum(map(len, turns))) // _CHARS_PER_TOKEN
