"""Scrubs a settled event."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import is_

from msgspec.structs import replace

from warmstart.outgoing.arguments import collect_strings, scrub_arguments
from warmstart.outgoing.echoes import KnownSecrets
from warmstart.outgoing.text import scrub_id, scrub_text, unclean
from warmstart.rendering.labels import EXAMPLE_OPENING, is_example_call
from warmstart_schemas.events import Call, SessionSettled
from warmstart_schemas.limits import MAX_FOLDER_CHARS, MAX_NAME_CHARS, MAX_RESULT_CHARS, MAX_USER_TURN_CHARS


def scrub(
    event: SessionSettled, extra_patterns: tuple[str, ...] = (), known: KnownSecrets | None = None
) -> SessionSettled:
    """The event as it may be stored. Scrubbing the result changes nothing.

    `known` carries a session's secrets from one event to the next.
    Raises TranscriptError for arguments that are nested too deeply, and ValueError for an invalid pattern.
    """
    patterns = tuple(extra_patterns)
    known, turns = known or KnownSecrets(), dict[int, str]()
    for number, turn in enumerate(event.user_turns):
        scrubbed = scrub_text(turn, MAX_USER_TURN_CHARS, patterns)
        known.learn(turn, scrubbed)
        if scrubbed.strip() or scrubbed == turn:
            turns[number] = scrubbed
    real = _real_calls(event.calls, event.user_turns)
    calls = _scrub_calls(real, patterns)
    if known.secrets or calls is not real:
        calls = [_without_echoes(before, call, known, patterns) for before, call in zip(real, calls, strict=True)]
    for number, turn in turns.items() if known.secrets else ():
        if echoes := known.patterns_for(turn):
            turns[number] = scrub_text(turn, MAX_USER_TURN_CHARS, patterns + echoes)
    return replace(
        event,
        calls=tuple(calls),
        user_turns=tuple(turns.values()),
        turn_positions=_places(event, turns, len(real)),
        folder=_scrub_folder(event.folder, patterns + known.patterns_for(event.folder)),
        # Other events name a session by its id, so what an id becomes must not depend on a namespace's patterns.
        session_id=scrub_id(event.session_id),
        parent_id=scrub_id(event.parent_id) if event.parent_id else None,
        user=scrub_id(event.user, patterns) if event.user else None,
        correlation_id=scrub_id(event.correlation_id, patterns) if event.correlation_id else None,
        task_type=scrub_id(event.task_type) if event.task_type else None,
        host=_scrub_name(event.host, patterns),
        model=_scrub_name(event.model, patterns),
        project=scrub_id(event.project) if event.project else None,
    )


def _places(event: SessionSettled, kept: Iterable[int], real_calls: int) -> tuple[int, ...]:
    """The places of the turns with these numbers. A dropped call moves them, unless the calls give their positions."""
    places = event.turn_positions
    if len(places) != len(event.user_turns):
        return ()
    calls = event.calls if real_calls < len(event.calls) else ()
    dropped = [n for n, call in enumerate(calls) if call.position is None and is_example_call(call.id, call.result)]
    return tuple(places[number] - bisect_left(dropped, places[number]) for number in kept)


def _real_calls(calls: Sequence[Call], user_turns: Sequence[str]) -> Sequence[Call]:
    """The calls that the agent made, with turns counted as if nothing had been injected."""
    real = []
    injected_turns = set()
    for call in calls:
        if not is_example_call(call.id, call.result):
            real.append(call)
        elif call.turn is not None:
            injected_turns.add(call.turn)
    # Injected turns end with a reply from the assistant, which is a turn of its own.
    replies = any(isinstance(turn, str) and turn.startswith(EXAMPLE_OPENING) for turn in user_turns[:1])
    if not injected_turns and not replies:
        return real
    first, shift = min(injected_turns, default=0), len(injected_turns) + replies
    later = [call.turn for call in real if call.turn is not None and call.turn >= first]
    # A host may have merged or dropped some of those turns.
    shift = min(shift, min(later, default=first) - first)
    return [call if call.turn is None or call.turn < first else replace(call, turn=call.turn - shift) for call in real]


def _scrub_calls(calls: Sequence[Call], patterns: tuple[str, ...]) -> Sequence[Call]:
    """Most sessions hold no secret, so the strings of all calls are searched together first."""
    if patterns:  # They may be anchored, so they have to see each string alone.
        return [_scrub_call(call, patterns) for call in calls]
    strings: list[str] = []
    scrubbed, starts = [], [0]
    for call in calls:
        scrubbed.append(_collect(call, strings))
        starts.append(len(strings))
    if found := unclean(strings):
        return [
            call if found.isdisjoint(strings[start:end]) else _scrub_call(call, ())
            for call, (start, end) in zip(scrubbed, pairwise(starts), strict=True)
        ]
    return calls if all(map(is_, calls, scrubbed)) else scrubbed


def _collect(call: Call, strings: list[str]) -> Call:
    """Scrubs what needs it whatever it says (the overlong, the oddly typed), and adds the rest to `strings`."""
    identifier, tool, result = call.id, call.tool, call.result
    if not (
        type(identifier) is type(tool) is str
        and len(identifier) + len(tool) <= MAX_NAME_CHARS
        and (call.folder is None or (collect_strings(call.folder, strings) and len(call.folder) <= MAX_FOLDER_CHARS))
        and type(call.arguments) is dict
        and collect_strings(call.arguments, strings)
    ):
        return _scrub_call(call, ())
    strings += identifier, tool
    if type(result) is str and len(result) <= MAX_RESULT_CHARS:
        strings.append(result)
    elif result is not None:
        return replace(call, result=scrub_text(result, MAX_RESULT_CHARS))
    return call


def _without_echoes(before: Call, call: Call, known: KnownSecrets, patterns: tuple[str, ...]) -> Call:
    """Learns the secrets that scrubbing took out of this call, and takes out those known so far."""
    if call.arguments is not before.arguments:
        known.learn(before.arguments, call.arguments)
    if call.result is not before.result:
        known.learn(before.result, call.result)
    echoes = known.secrets and known.patterns_for(call.arguments, call.result, call.folder)
    return _scrub_call(call, patterns + echoes) if echoes else call


def _scrub_call(call: Call, patterns: tuple[str, ...]) -> Call:
    return replace(
        call,
        id=scrub_id(call.id, patterns),
        tool=scrub_text(call.tool, MAX_NAME_CHARS, patterns),
        arguments=scrub_arguments(call.arguments, patterns),
        result=None if call.result is None else scrub_text(call.result, MAX_RESULT_CHARS, patterns),
        folder=_scrub_folder(call.folder, patterns),
    )


def _scrub_folder(folder: str | None, patterns: tuple[str, ...]) -> str | None:
    """A path that has lost a part leads nowhere, so it counts as unknown."""
    return folder if folder and scrub_text(folder, MAX_FOLDER_CHARS, patterns) == folder else None


def _scrub_name(name: str | None, patterns: tuple[str, ...]) -> str | None:
    return (scrub_text(name, MAX_NAME_CHARS, patterns) or None) if name else None
