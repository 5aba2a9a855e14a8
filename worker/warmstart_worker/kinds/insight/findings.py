"""The rows that an operator is shown, most costly first."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Final

from msgspec import Struct

from warmstart.choosing.prompts import prompt_words
from warmstart.matching import fits, quotes
from warmstart_schemas.digests import Failure, Noticed
from warmstart_schemas.items import NOTE, SLOT, Fact, Learnt, Lesson, Template
from warmstart_schemas.thresholds import CHEAPEST_CALL_TOKENS, LIKE_TASK, QUORUM
from warmstart_worker.kinds.insight.contrasts import Comparison, Found, Kind
from warmstart_worker.kinds.insight.tables import difference
from warmstart_worker.kinds.insight.trends import Mark, Trend, counts_in, mark_of, period_bounds
from warmstart_worker.kinds.lesson.masking import shape
from warmstart_worker.safety.showable_words import uncommon_words
from warmstart_worker.session.shell.programs import PROGRAMS, words
from warmstart_worker.voting.jury import grouped
from warmstart_worker.voting.likeness import Likeness, groups_of
from warmstart_worker.voting.sample import Sampled
from warmstart_worker.wording import counted

ROWS_WITH_TRENDS: Final = 50
_MOST_CORRECTIONS: Final = 25
_MOST_NAMES: Final = 1000
_SOURCES_NAMED: Final = 5
_WORDINGS_SHOWN: Final = 4
_NAME_WEIGHT: Final = 4.0  # of `pnpm` beside an everyday word
# These make a turn a correction, and say nothing of which.
_OBJECTING: Final = words(
    "actually always again don dont here instead never nope said sorry stop told use uses using wait why wrong"
)
_ENDING = re.compile(r"(?<=\w{3})(?:ing|e?[ds]|e)$")


class Source(Struct, frozen=True):
    """A session behind a row, and the place in it to look at, counting calls from 0."""

    session_id: str
    call: int | None = None


class Row(Struct, frozen=True, kw_only=True):
    """What every row has. `sources` are the latest of its sessions."""

    sessions: int
    last_seen: float
    sources: list[Source]
    trend: Trend | None


class Error(Row, frozen=True, kw_only=True):
    """Calls that failed in one way."""

    id: str
    tool: str
    action: str
    error: str
    calls: int
    tokens: int
    mark: Mark = ""


class Contrast(Row, frozen=True, kw_only=True):
    """An association. Of the `sessions` that did `what`, so many `failed`; and so of the `others` of like tasks."""

    kind: Kind
    what: str
    action: str
    """The call to look at in a source, if it is not an error's."""
    tasks: list[str]
    failed: int
    others: int
    others_failed: int
    difference: float
    low: float
    high: float
    """These two bound the difference in failure rates, and are widened for the number of comparisons."""


class Correction(Row, frozen=True, kw_only=True):
    """One thing that users keep saying. The most typical of its `wordings` is first."""

    wordings: list[str]


class Insights(Struct, frozen=True):
    """What the latest `sessions` show, of which `outcomes` told theirs. Errors' figures are of all sessions."""

    sessions: int = 0
    outcomes: int = 0
    errors: list[Error] = []
    contrasts: list[Contrast] = []
    corrections: list[Correction] = []
    names: list[str] = []
    """The tools and programs that they called."""


def insights_of(sessions: Sequence[Sampled]) -> Insights:
    """`sessions` come newest first."""
    if not sessions:
        return Insights()
    rows = _Rows(sessions)
    can_compare = any(one.digest.judged_outcome == "failure" for one in sessions)
    comparison = Comparison(sessions, Likeness(sessions if can_compare else ()))
    contrasts = [rows.contrast(found, comparison) for found in comparison.found()]
    corrections = sorted(rows.corrections(), key=lambda one: -one.sessions)[:_MOST_CORRECTIONS]
    names = Counter(name for one in sessions for name in (*(one.work.noticed or Noticed()).tools, *one.work.actions))
    common = sorted(name for name, _ in names.most_common(_MOST_NAMES))
    return Insights(len(sessions), len(comparison.sessions), rows.errors(), contrasts, corrections, common)


def error_words(error: Error | Failure) -> str:
    is_signed = error.error.startswith(f"{error.action}:")
    return error.error if is_signed else f"{error.action or error.tool}: {error.error}"


def is_about(item: Learnt, error: Error) -> bool:
    """Whether it is a lesson or a hint for this error."""
    if isinstance(item, Template) or not item.error or item.tool.casefold() != error.tool.casefold():
        return False
    if isinstance(item, Fact):
        return quotes(as_hint(item), error.tool, error.error)
    return shape(item.error) == shape(error.error) or fits(item.error, error.error.lower())


def as_hint(item: Lesson | Fact) -> Lesson:
    if isinstance(item, Lesson):
        return item
    return Lesson(id=item.id, tool=item.tool, error=item.error, advice=item.text, kind=NOTE)


def captions(found: Insights) -> dict[str, tuple[str, str]]:
    """Each section's title, and what it holds or why it is empty: the same on a page and in a terminal."""
    errors = (
        f"{counted(len(found.errors), 'error')} that the latest {counted(found.sessions, 'session')} met, most costly "
        f"first: {counted(sum(one.calls for one in found.errors), 'failed call')} in all. A call costs the tokens of "
        f"its text, and at least {CHEAPEST_CALL_TOKENS}."
    )
    compared = f"the latest {counted(found.outcomes, 'session')} with an outcome"
    contrasts = (
        f"Commoner in failed sessions than in successful ones of like tasks, among {compared}. Each is an association, "
        "which need not be a cause. The intervals allow for the many comparisons."
    )
    no_contrasts = f"No call, order of calls or error stands out from chance among {compared}."
    return {
        "errors": (
            "Errors",
            errors if found.errors else f"No call failed in the latest {found.sessions:,} sessions.",
        ),
        "contrasts": (
            "What goes with failure",
            contrasts if found.contrasts else no_contrasts if found.outcomes else "No session has told its outcome.",
        ),
        "corrections": (
            "What people keep saying",
            "Corrections that users repeat. No agent is told of one unless you make it a note."
            if found.corrections
            else f"No correction has come up in {QUORUM} sessions.",
        ),
    }


class _Rows:
    def __init__(self, sessions: Sequence[Sampled]) -> None:
        self._noticed = [(one, one.work.noticed or Noticed()) for one in sessions]
        self._met = grouped((each.id, (one, each)) for one, noticed in self._noticed for each in noticed.failures)
        self._bounds = period_bounds(sessions[-1].work.at, sessions[0].work.at)
        self._sessions = counts_in(self._bounds, (one.work.at for one in sessions))

    def errors(self) -> list[Error]:
        ranked = sorted(self._met.values(), key=lambda met: (-sum(each.tokens for _, each in met), met[0][1].id))
        return [
            Error(
                id=met[0][1].id,
                tool=met[0][1].tool,
                action=_usual([each.action for _, each in met]),
                error=Counter(each.error for _, each in met).most_common(1)[0][0],
                calls=sum(each.calls for _, each in met),
                tokens=sum(each.tokens for _, each in met),
                sessions=len(met),
                last_seen=met[0][0].work.at,
                sources=[Source(one.digest.session_id, each.first_call) for one, each in met[:_SOURCES_NAMED]],
                trend=(trend := self._trend(one for one, _ in met) if rank < ROWS_WITH_TRENDS else None),
                mark=mark_of(trend, len(met)) if trend else "",
            )
            for rank, met in enumerate(ranked)
        ]

    def contrast(self, found: Found, comparison: Comparison) -> Contrast:
        kind, names = found.feature.kind, found.feature.names
        tables, did = [*found.tables.values()], comparison.did[found.feature] & comparison.failed
        worst = sorted(found.tables, key=lambda task: -found.tables[task].excess)
        failed = comparison.members(did & sum(comparison.tasks[task] for task in worst))
        calls = {one.key: each.first_call for one, each in self._met.get(names[0], ())}
        tasks = (task.place[1] or _task_words(comparison.members(comparison.tasks[task])) for task in worst)
        gap, low, high = (round(value, 3) for value in difference(tables, found.alpha))
        return Contrast(
            kind=kind,
            what=error_words(self._met[names[0]][0][1]) if kind == "error" else " before ".join(names),
            action="" if kind == "error" else names[-1],
            tasks=list(dict.fromkeys(filter(None, tasks)))[:_WORDINGS_SHOWN],
            sessions=sum(table.did for table in tables),
            failed=len(failed),
            others=sum(table.sessions - table.did for table in tables),
            others_failed=sum(table.failed - table.both for table in tables),
            difference=gap,
            low=low,
            high=high,
            last_seen=failed[0].work.at,
            sources=[Source(one.digest.session_id, calls.get(one.key)) for one in failed[:_SOURCES_NAMED]],
            trend=self._trend(failed),
        )

    def corrections(self) -> Iterator[Correction]:
        every = ((one, at, text, _gist(text)) for one, noticed in self._noticed for at, text in noticed.corrections)
        # The tersest lead the groups: a long wording has all of a short one's words, but few of another long one's.
        said = sorted((one for one in every if one[3]), key=lambda one: (len(one[3]) < 2, len(one[3])))
        for group in groups_of([gist for *_, gist in said], itemgetter(1), LIKE_TASK):
            turns = sorted((said[at] for at in group), key=lambda turn: -turn[0].work.at)
            places = {one.key: (one, at) for one, at, _, _ in turns}
            if len(places) < QUORUM:
                continue
            counts = Counter(word for *_, gist in turns for word in gist)
            typical = sorted(turns, key=lambda turn: -sum(2 * counts[word] - len(turns) for word in turn[3]))
            yield Correction(
                wordings=list(dict.fromkeys(text for _, _, text, _ in typical))[:_WORDINGS_SHOWN],
                sessions=len(places),
                last_seen=turns[0][0].work.at,
                sources=[Source(one.digest.session_id, at) for one, at in places.values()][:_SOURCES_NAMED],
                trend=self._trend(one for one, _ in places.values()),
            )

    def _trend(self, sessions: Iterable[Sampled]) -> Trend:
        met = counts_in(self._bounds, (one.work.at for one in sessions))
        return Trend(self._bounds[0], self._bounds[-1], self._sessions, met)


def _usual(texts: Sequence[str]) -> str:
    ((text, count),) = Counter(texts).most_common(1)
    return text if 2 * count > len(texts) else ""


def _task_words(sessions: Sequence[Sampled]) -> str:
    return next((each.task for one in sessions for each in one.work.examples if each.prompt == one.work.prompt), "")


def _gist(text: str) -> frozenset[tuple[str, float]]:
    """The stems of its words, each with its weight."""
    return frozenset(
        (_ENDING.sub("", word), _NAME_WEIGHT if word in PROGRAMS or uncommon_words(word) else 1.0)
        for word in prompt_words(SLOT.sub(" ", text))
        if word not in _OBJECTING
    )
