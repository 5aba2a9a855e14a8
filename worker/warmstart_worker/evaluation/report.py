"""What a replay found. Its only text from transcripts is task types and items, as briefings would serve them."""

from typing import Literal

from msgspec import Struct, field

Recommendation = Literal["briefings", "hints", "examples"]
"""Worked examples are part of each: with lessons or commands, with only hints, or alone."""

EARLY_TURNS = 30

CAVEAT = (
    "Each saving is a ceiling, not a measured gain. These sessions never saw a briefing, so a replay cannot tell "
    "whether an agent would have heeded one, and a hint comes only after its call has failed. "
    "To measure a gain, deploy with a holdout and read `warmstart lift`."
)
METHOD = (
    "Sessions are replayed by their own times where they have them, else in input order. Each is briefed from its "
    "first prompt, with only what was learnt before it or any of its parents, subagents and forks first appeared.",
    "What is served is refreshed after every session at first, then each time their number has grown by 4%, and at "
    "least every 100. A deployment refreshes sooner.",
    "A failed call is covered when a lesson in the briefing, or else a hint, matches its error. Its detour is the "
    "calls between it and the next success of the same tool or program, if that comes within 12 calls.",
    "A lesson could save each failed call that it foretold. A command could save one look at a build file, or one "
    "wrong guess, in a session that went on to run it. A hint could save one call where the session met the error "
    "again, or took longer than the fix to get past it. A saved call is worth the tokens of this fleet's average call.",
    "Worked examples are counted, but neither charged nor credited, since a replay cannot tell what one saves.",
    "Tokens are estimates from the text, with long results cut to head and tail. Each is counted once, although a "
    "model reads it again on every later turn.",
)


class Cost(Struct):
    """Some calls, and the tokens of their arguments and results."""

    calls: int = 0
    tokens: int = 0

    def add(self, tokens: int) -> None:
        self.calls += 1
        self.tokens += tokens


class Coverage(Struct):
    """The first three split the failed calls. `detours` are the other calls made in getting past a covered one."""

    by_briefing: Cost = field(default_factory=Cost)
    by_hint_only: Cost = field(default_factory=Cost)
    uncovered: Cost = field(default_factory=Cost)
    detours: Cost = field(default_factory=Cost)

    @property
    def covered(self) -> int:
        return self.by_briefing.calls + self.by_hint_only.calls

    @property
    def failed(self) -> int:
        return self.covered + self.uncovered.calls


class Injected(Struct):
    """What serving would have added to the sessions."""

    briefings: int = 0
    briefing_tokens: int = 0
    largest_briefing: int = 0
    hints: int = 0
    hint_tokens: int = 0
    needless_hints: int = 0
    """Those of the hints that followed a call which had not failed."""


class Examples(Struct):
    """The sessions that would have started with a worked example, and the tokens of all those examples."""

    sessions: int = 0
    tokens: int = 0


class Account(Struct):
    """`net` is the tokens of the calls that could have been saved, less the `tokens` that serving took."""

    served: int = 0
    tokens: float = 0
    calls_saved: int = 0
    net: int = 0


class ItemAccount(Account):
    """One item's account, and its text as it was last served."""

    kind: str = ""
    text: str = ""


class Decision(Struct):
    """What to serve, the line of a settings file that does so, and the accounts behind that."""

    recommendation: Recommendation = "examples"
    setting: str = 'kinds = ["templates", "notes"]'
    net: int = 0
    """That of the recommended briefings, or else of the recommended hints."""
    briefings_net: int = 0
    """That of lessons and commands together."""
    call_tokens: int = 0
    frame: Account = field(default_factory=Account)
    """The opening and closing lines of the briefings that had no worked example."""
    kinds: dict[str, Account] = {}
    items: list[ItemAccount] = []
    """Those that gained or lost most."""


class Errors(Struct):
    """Calls in a span of turns, and the sessions that made any."""

    sessions: int = 0
    calls: int = 0
    failed: int = 0


class ErrorsByTurn(Struct):
    """`early` is the first 30 model turns."""

    early: Errors = field(default_factory=Errors)
    later: Errors = field(default_factory=Errors)


class Point(Struct, frozen=True):
    """Running totals of failed calls, part of the way through the replay."""

    sessions: int
    failed: int
    covered: int
    by_briefing: int


class Report(Struct):
    """`related` counts the sessions that were a parent, subagent or fork of an earlier one."""

    decision: Decision = field(default_factory=Decision)
    sessions: int = 0
    related: int = 0
    all_calls: Cost = field(default_factory=Cost)
    coverage: Coverage = field(default_factory=Coverage)
    injected: Injected = field(default_factory=Injected)
    examples: Examples = field(default_factory=Examples)
    errors: dict[str, ErrorsByTurn] = {}
    curve: list[Point] = []
    refreshes: int = 0
    skipped: int = 0
    caveat: str = CAVEAT
    method: tuple[str, ...] = METHOD
