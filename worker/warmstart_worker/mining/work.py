"""Mines the union of a session's settled events."""

import re
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256

import msgspec

from warmstart.arguments import host_name
from warmstart_schemas.claims import Claim, Episode, Example
from warmstart_schemas.digests import Noticed, Work
from warmstart_schemas.events import Call, SessionSettled
from warmstart_schemas.limits import MAX_CALLS
from warmstart_schemas.settings import Settings
from warmstart_worker.kinds import all_kinds
from warmstart_worker.kinds.command.claims import programs_found
from warmstart_worker.kinds.insight.noticing import continued
from warmstart_worker.kinds.template.moves import broken_actions
from warmstart_worker.mining.reading import Reading
from warmstart_worker.safety.showable_words import borrowed_words
from warmstart_worker.safety.slots import proposed_texts
from warmstart_worker.session.calls import CHARS_PER_TOKEN, JudgedCall, judge_calls
from warmstart_worker.session.task_types import task_type
from warmstart_worker.session.union import KEY_BYTES, Seen, canonical, turns_of, union_of

# Raise it when a change would mine the same events differently: the next rescore then mines the log again.
MINER_REVISION = 5

_MOST_ACTIONS = 64
_MOST_MARKS = 8
_ID_RUN = re.compile(r"[A-Za-z0-9]{9,}")


def miner_fingerprint(settings: Settings) -> str:
    """Changes exactly when the same events could give different work."""
    inputs = MINER_REVISION, list(settings.tools.items()), settings.error_markers, settings.secret_patterns
    return sha256(canonical((*inputs, settings.verbatim))).hexdigest()[:8]


def judge_session(events: Sequence[SessionSettled], settings: Settings) -> list[JudgedCall]:
    return judge_calls([seen.call for seen in union_of(events)], settings, _host(events))


def mine_work(
    events: Sequence[SessionSettled], settings: Settings, earlier: Work | None = None, has_failed: bool = False
) -> Work:
    """The same work for any order or repetition of the (scrubbed) events.

    `earlier` stands in for events that have left the log: its calls stay, and are not counted again if resent.
    A session that `has_failed` gives no example, so none is looked for. Mine it again if its outcome is taken back.
    """
    seen = union_of(events)
    if earlier is None:
        return _mine(seen, events, settings, has_failed)
    known = {earlier.call_keys[start : start + KEY_BYTES] for start in range(0, len(earlier.call_keys), KEY_BYTES)}
    fresh = [one for one in seen if one.key not in known]
    at = max([earlier.at, *(one.first_at for one in fresh)])
    if len(seen) - len(fresh) == len(known):
        whole = _mine(seen, events, settings, has_failed)
        return msgspec.structs.replace(whole, at=at, prompt=earlier.prompt or whole.prompt)
    if not fresh:
        return earlier
    later = _mine(fresh, events, settings, has_failed)
    return msgspec.structs.replace(
        earlier,
        at=at,
        calls=earlier.calls + later.calls,
        failed_calls=earlier.failed_calls + later.failed_calls,
        tokens=earlier.tokens + _tokens(fresh, ()),
        call_keys=earlier.call_keys + later.call_keys,
        actions=tuple(dict.fromkeys(earlier.actions + later.actions))[:_MOST_ACTIONS],
        examples=earlier.examples or later.examples,
        broken=later.broken,
        episodes=tuple({episode.lesson_id: episode for episode in later.episodes + earlier.episodes}.values()),
        claims=tuple({(claim.kind, claim.key): claim for claim in later.claims + earlier.claims}.values()),
        borrowed=None if earlier.borrowed is None else tuple(sorted({*earlier.borrowed, *(later.borrowed or ())})),
        marks=tuple(dict.fromkeys(earlier.marks + later.marks)),
        noticed=continued(earlier, later),
    )


def call_mark(call: Call) -> str | None:
    """What a call and its copy in a fork have in common. None unless its id is random: a counter's is everyone's."""
    if not any(
        len(set(run)) >= 8 and not run.isalpha() and not run.isdigit()
        for run in _ID_RUN.findall(call.id.replace("-", ""))
    ):
        return None
    return sha256(canonical((call.id, call.tool, call.arguments))).hexdigest()[:20]


def _host(events: Sequence[SessionSettled]) -> str:
    return host_name(max(((event.at, event.host) for event in events if event.host), default=(0, ""))[1])


def _mine(seen: Sequence[Seen], events: Sequence[SessionSettled], settings: Settings, has_failed: bool) -> Work:
    calls = [one.call for one in seen[:MAX_CALLS]]
    root = max(((event.at, event.folder) for event in events if event.folder), default=(0, ""))[1]
    session = Reading(calls, turns_of(events, seen), settings, _host(events), root, has_failed)
    judged, screen, turns = session.judged, session.screen, session.said
    found = [finding for kind in all_kinds() for finding in kind.mine(session)]
    episodes = tuple(one for one in found if isinstance(one, Episode))
    claims = tuple(one for one in found if isinstance(one, Claim))
    actions = Counter(action for one in judged if one.verdict == "ok" for action in one.actions)
    failed = [one.call for one in judged if one.failed]
    return Work(
        at=max((one.first_at for one in seen), default=min(event.at for event in events)),
        mined_with=miner_fingerprint(settings),
        task_type=task_type(judged),
        calls=len(seen),
        failed_calls=len(failed),
        tokens=_tokens(seen, turns),
        call_keys=b"".join(one.key for one in seen),
        actions=tuple(filter(dict(actions.most_common(_MOST_ACTIONS)).__contains__, actions)),
        format_2_steps=(),
        format_1_episodes=(),
        prompt=session.words_of(turns[0]) if turns else b"",
        episodes=episodes,
        claims=claims,
        programs=programs_found(judged, screen),
        borrowed=borrowed_words(proposed_texts(episodes, claims), judged, turns),
        marks=tuple(dict.fromkeys(filter(None, map(call_mark, [*calls[:1], *failed[:_MOST_MARKS]])))),
        examples=tuple(one for one in found if isinstance(one, Example)),
        broken=broken_actions(judged) if failed else (),
        noticed=next(one for one in found if isinstance(one, Noticed)),
    )


def _tokens(seen: Sequence[Seen], turns: Sequence[str]) -> int:
    return (sum(one.size + len(one.call.result or "") for one in seen) + sum(map(len, turns))) // CHARS_PER_TOKEN
