"""Sets each recorded session against what a client would have been served at its start."""

from collections.abc import Callable, Sequence
from functools import partial

import msgspec

from warmstart import Briefing, Client
from warmstart.choosing.request import Request
from warmstart.hosts.projects import project_name
from warmstart.matching import matching
from warmstart.rendering import blocks, estimate_tokens, hint_text
from warmstart_schemas.events import SessionSettled
from warmstart_schemas.items import Lesson
from warmstart_schemas.settings import Settings
from warmstart_worker.errors import RefusedError
from warmstart_worker.evaluation.history import Replayed, call_identity
from warmstart_worker.evaluation.report import EARLY_TURNS, ErrorsByTurn, Point, Report
from warmstart_worker.evaluation.savings import Ledger
from warmstart_worker.kinds.lesson.attempts import LOOKAHEAD
from warmstart_worker.mining.digesting import digest_of
from warmstart_worker.mining.work import judge_session, mine_work
from warmstart_worker.session.calls import JudgedCall
from warmstart_worker.session.task_types import task_type

_MOST_POINTS = 200
_Hints = Callable[[str, str], list[Lesson]]


class Assessor:
    """Adds sessions up into a report."""

    def __init__(self, client: Client, settings: Settings, expected_sessions: int) -> None:
        self._client = client
        self._settings = settings
        self._report = Report()
        self._ledger = Ledger()
        self._point_every = 1 + expected_sessions // _MOST_POINTS

    def assess(self, events: Sequence[Replayed], family_calls: set[bytes], *, related: bool) -> None:
        """Takes all of one session's events. Calls in `family_calls` are copies, and its own are added to them."""
        if not (settled := [event for event in events if isinstance(event, SessionSettled)]):
            return
        report, judged = self._report, judge_session(settled, self._settings)
        told = digest_of(events[0].session_id, events, None)
        prompt = next((turn for event in settled for turn in event.user_turns), "")
        # Not `start`, which would credit the recorded outcome to a template that the session never saw.
        last = settled[-1]
        briefing = self._client.preview(prompt=prompt, project=last.project, host=last.host, user=last.user)
        # The view does not change while a session is assessed, so its hints need no round trip for each call.
        if (catalogue := self._client.catalogue(last.user)) is None:
            raise RefusedError("The throwaway server has stopped answering.")
        hints_for = partial(catalogue.hints, request=Request(project=project_name(last.project)))
        identities = [call_identity(one.call) for one in judged]
        own = [(place, one) for place, one in enumerate(judged) if identities[place] not in family_calls]
        family_calls.update(identities)

        report.sessions += 1
        report.related += related
        self._count_briefing(briefing)
        calls = [one for _, one in own]
        foretold = self._count_failures(calls, briefing, hints_for)
        if briefing.commands:
            mined = msgspec.structs.replace(told, work=mine_work(settled, self._settings))
            self._ledger.credit_commands(briefing, mined, calls, foretold)
        self._count_by_turn(told.task_type if told.told.task_type else task_type(judged), own)
        if report.sessions % self._point_every == 0:
            report.curve.append(self._point())

    def report(self) -> Report:
        return msgspec.structs.replace(
            self._report,
            decision=self._ledger.decision(self._report.all_calls.tokens / max(self._report.all_calls.calls, 1)),
            errors=dict(sorted(self._report.errors.items())),
            curve=list(dict.fromkeys([*self._report.curve, self._point()])),
        )

    def _point(self) -> Point:
        coverage = self._report.coverage
        return Point(self._report.sessions, coverage.failed, coverage.covered, coverage.by_briefing.calls)

    def _count_briefing(self, briefing: Briefing) -> None:
        injected, tokens = self._report.injected, estimate_tokens(briefing.text)
        injected.briefings += briefing.reason == "served"
        injected.briefing_tokens += tokens
        injected.largest_briefing = max(injected.largest_briefing, tokens)
        self._ledger.charge_briefing(briefing)
        if briefing.template:
            self._report.examples.sessions += 1
            self._report.examples.tokens += estimate_tokens(blocks.template_text(briefing.template))

    def _count_failures(self, calls: Sequence[JudgedCall], briefing: Briefing, hints_for: _Hints) -> int:
        """Returns how many of them the briefing foretold."""
        coverage, detour_end = self._report.coverage, 0
        foretold_before, hinted = coverage.by_briefing.calls, set[str]()
        for place, one in enumerate(calls):
            tool, result = one.call.tool, one.call.result or ""
            tokens = estimate_tokens(f"{tool} {msgspec.json.encode(one.call.arguments).decode()} {result}")
            self._report.all_calls.add(tokens)
            self._count_hints(one, hints := hints_for(tool, result))
            if one.failed:
                briefed, recovery = matching(briefing.lessons, tool, result), _recovery(calls, place)
                if briefed:
                    self._ledger.credit("lessons", briefed[0].id)
                if hints and (hints[0].id in hinted or recovery - place - 1 > (hints[0].kind == "step_first")):
                    self._ledger.credit("hints", hints[0].id)
                hinted.update(lesson.id for lesson in hints)
                if briefed or hints:
                    (coverage.by_briefing if briefed else coverage.by_hint_only).add(tokens)
                    detour_end = max(detour_end, recovery)
                    continue
                coverage.uncovered.add(tokens)
            if place < detour_end:
                coverage.detours.add(tokens)
        return coverage.by_briefing.calls - foretold_before

    def _count_hints(self, one: JudgedCall, hints: list[Lesson]) -> None:
        """Adapters ask after every call, so a hint on one that worked is a cost too."""
        injected = self._report.injected
        injected.hints += bool(hints)
        injected.needless_hints += bool(hints) and not one.failed
        injected.hint_tokens += estimate_tokens(hint_text(hints))
        self._ledger.charge_hint(hints)

    def _count_by_turn(self, kind: str, calls: Sequence[tuple[int, JudgedCall]]) -> None:
        errors = self._report.errors.setdefault(kind, ErrorsByTurn())
        turns = [(place if one.call.turn is None else one.call.turn, one.verdict) for place, one in calls]
        for span, early in ((errors.early, True), (errors.later, False)):
            verdicts = [verdict for turn, verdict in turns if (turn < EARLY_TURNS) == early]
            span.sessions += bool(verdicts)
            span.calls += len(verdicts)
            span.failed += verdicts.count("failed")


def _recovery(calls: Sequence[JudgedCall], place: int) -> int:
    """Where the same tool or program next worked, or `place` if it did not soon."""
    failed = calls[place]
    for later in range(place + 1, min(len(calls), place + 1 + LOOKAHEAD)):
        one = calls[later]
        if one.verdict == "ok" and one.call.tool == failed.call.tool and set(one.actions) & set(failed.actions):
            return later
    return place
